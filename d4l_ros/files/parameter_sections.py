"""The sections of a ROS parameter file, and which node of which robot each is meant for."""

from __future__ import annotations

import difflib
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, fields
from typing import Any

from d4l_ros.errors import InputError
from d4l_ros.parameters import Definition, Parameters, override, walk

NODES = ('radio_bridge', 'dmd_tracker', 'd4l')
MARKER = 'ros__parameters'

_DEFAULTS = {name: definition.default for name, definition, _ in walk(Parameters())}
_GROUPS = {group.name for group in fields(Parameters)}
_ROS_OWN = ('qos_overrides', 'start_type_description_service')
_SIM_TIME = Definition(False, "ROS's own.")
_WILDCARDS = ('*', '**')
# The groups that only one node reads.
_READERS = {
    **dict.fromkeys(('labels', 'model', 'learning', 'map'), 'd4l'),
    **dict.fromkeys(('traction', 'scene'), 'dmd_tracker'),
    'radio': 'radio_bridge',
}


@dataclass
class Section:
    pattern: str
    values: dict[str, object] = field(default_factory=dict)  # by dotted name
    use_sim_time: bool | None = None

    @property
    def parts(self) -> list[str]:
        return [part for part in self.pattern.split('/') if part]

    @property
    def specificity(self) -> tuple[int, bool]:
        """A section for one robot beats one for a node on every robot, which beats one for everything."""
        *namespace, node = self.parts
        return sum(part not in _WILDCARDS for part in namespace), node in NODES

    def matches(self, namespace: str, nodes: Collection[str] = NODES) -> bool:
        """As in ROS: from the root, `*` for one whole name, and `**` for any number of them.

        Beyond ROS, a bare `d4l` holds in any namespace.
        """
        parts = self.parts if '/' in self.pattern else ['**', self.pattern]
        names = [part for part in namespace.split('/') if part]
        return any(_fits(parts, [*names, node]) for node in nodes)

    def remarks(self, namespaces: Collection[str]) -> Iterator[str]:
        """Why some of it has no effect on the robots in these namespaces."""
        *namespace, node = self.parts
        if not any(map(self.matches, namespaces)):
            if any('*' in part and part not in _WILDCARDS for part in namespace):
                cure = 'a * stands only for a whole name, as in /*/d4l'
            else:
                meant = '/'.join(part for part in namespace if part not in _WILDCARDS)
                nearest = max(namespaces, key=lambda name: difflib.SequenceMatcher(None, meant, name).ratio())
                cure = f'the nearest is {nearest}' if nearest else 'this one is taken to have no namespace'
            yield f'The section {self.pattern} matches no robot here, so it is not used; {cure}.'
        elif node in NODES:
            for name, _, value in walk(override(Parameters(), self.values)):
                if value != _DEFAULTS[name] and (reader := _READERS.get(name.split('.')[0], node)) != node:
                    yield f'On a robot {name} has no effect under {self.pattern}, as {reader} reads it; move it to /**.'


def our_sections(document: object) -> list[Section]:
    """Those that can mean one of our nodes, checked, with the most specific last."""
    if document is not None and not isinstance(document, dict):
        raise InputError(f'This is no parameter file; begin with "/**:", and "{MARKER}:" indented below it.')
    sections: dict[str, Section] = {}
    foreign = []
    for keys, value in _leaves(document or {}):
        pattern, name = _split(keys)
        if pattern.split('/')[-1] not in (*NODES, *_WILDCARDS):
            if name in _DEFAULTS:
                raise InputError(f'There is no node {pattern}; write /** or one of {", ".join(NODES)}.')
            foreign.append(pattern)
            continue
        section = sections.setdefault(pattern, Section(pattern))
        if name in section.values:
            raise InputError(f'Parameter {name} is set twice under {pattern}; keep one.')
        # A heading is left empty when all below it is commented out.
        if name.split('.')[0] in _ROS_OWN or (value is None and name in ('', *_GROUPS)):
            continue
        if value is None:
            raise InputError(f'{name} has no value; give it one, or remove the line.')
        if name == 'use_sim_time':
            section.use_sim_time = _SIM_TIME.checked(name, value)
        else:
            section.values[name] = value
    if foreign and not sections:
        raise InputError(f'There is no section for our nodes, only for {foreign[0]}; name the node /** or d4l.')
    # A mistake is reported on every robot, not only on the one whose section has it.
    for section in sections.values():
        override(Parameters(), section.values)
    return sorted(sections.values(), key=lambda section: section.specificity)


def _fits(parts: list[str], names: list[str]) -> bool:
    """A regular expression would take exponential time over many `**`."""
    used = {0}  # how many of the names the parts so far can stand for
    for part in parts:
        if part == '**':
            used = set(range(min(used, default=len(names) + 1), len(names) + 1))
        else:
            used = {count + 1 for count in used if count < len(names) and part in ('*', names[count])}
    return len(names) in used


def _leaves(mapping: dict[Any, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    for key, value in mapping.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*above, str(key)))
        else:
            yield (*above, str(key)), value


def _split(keys: tuple[str, ...]) -> tuple[str, str]:
    """Split a value's keys into its node's name and its own."""
    if MARKER in keys:
        at = keys.index(MARKER)
        # People also name the learner's node after its executable.
        return re.sub(r'\bd4l_node$', 'd4l', '/'.join(keys[:at])) or '/**', '.'.join(keys[at + 1 :])
    if len(keys) > 1 and (keys[0].startswith('/') or keys[0] in NODES or any('param' in key for key in keys[:-1])):
        raise InputError(f'{".".join(keys)} is not under "{MARKER}:"; put that, with two underscores, below the node.')
    return '/**', '.'.join(keys)  # a plain file of parameters, with no node
