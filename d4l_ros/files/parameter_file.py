"""Reads and writes ROS parameter files, for the nodes and the `d4l` command alike."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterator, Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import yaml

from d4l_ros.errors import InputError
from d4l_ros.parameters import Parameters, override, walk

MAX_FILE_BYTES = 256 * 1024
MAX_ENTRIES = 200_000  # with aliases expanded
NODES = ('radio_bridge', 'dmd_tracker', 'd4l')

_MARKER = 'ros__parameters'
_GROUPS = {group.name for group in fields(Parameters)}
_ROS_OWN = ('use_sim_time', 'qos_overrides', 'start_type_description_service')

_log = logging.getLogger(__name__)


def load_parameters(
    path: Path | None, *, namespace: str = '', node: str | None = 'd4l', overrides: Mapping[str, object] | None = None
) -> Parameters:
    """Return the defaults, changed by what the file tells this node and then by `overrides`.

    With `node=None` the sections of all our nodes apply, as a replay stands for all of them.
    """
    parameters = Parameters()
    if path is not None:
        document = read_yaml(path)
        try:
            sections = _our_sections(document)
            names = [f'/{namespace}/{name}' for name in (NODES if node is None else [node])]
            applying = [pattern for pattern in sections if any(_matches(pattern, name) for name in names)]
            # A mistake is reported on every robot, not only on the one whose section has it.
            for values in sections.values():
                override(parameters, values)
        except InputError as error:
            raise InputError(f'{path}: {error}') from None
        if sections and not applying and node is None:
            _log.warning('%s has no section for %s, which keeps the defaults.', path, namespace)
        for pattern in sorted(applying, key=_specificity):
            parameters = override(parameters, sections[pattern])
    return override(parameters, overrides or {})


def dump_parameters(parameters: Parameters, *, changed_only: bool = False, namespace: str = '') -> str:
    """Return a ROS parameter file for every node, or for those in one namespace."""
    groups: dict[str, dict[str, object]] = {}
    for name, definition, value in walk(parameters):
        # ROS cannot read an empty list, which has no type.
        if value != definition.default or not (changed_only or value == ()):
            group, key = name.split('.')
            groups.setdefault(group, {})[key] = _Text(value) if isinstance(value, str) else value
    nodes = f'/{namespace}/**' if namespace else '/**'
    return yaml.dump({nodes: {_MARKER: groups}}, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


def read_yaml(path: Path) -> object:
    """Return a YAML file's content, or say in one sentence why it cannot be read."""
    try:
        with path.open(encoding='utf-8-sig') as file:
            text = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f'Cannot read {path} ({error.strerror}); check the path.') from None
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8 text; save it as UTF-8.') from None
    if len(text) > MAX_FILE_BYTES:
        raise InputError(f'{path} is past the limit of {MAX_FILE_BYTES // 1024} KiB; check that it is the right file.')
    text = text.replace('\N{NO-BREAK SPACE}', ' ')  # as pasted from a web page
    try:
        _check_entries(path, yaml.compose(text, yaml.SafeLoader))
        return yaml.safe_load(text)
    except yaml.MarkedYAMLError as error:
        line = f', line {error.problem_mark.line + 1},' if error.problem_mark else ''
        cure = 'use spaces, not tabs' if r"'\t'" in str(error.problem) else 'check the indentation, colons and quotes'
        raise InputError(f'{path}{line} is not valid YAML ({error.problem}); {cure}.') from None
    except (yaml.YAMLError, ValueError, RecursionError):
        raise InputError(f'{path} holds characters or values that YAML cannot read; check the file.') from None


def _check_entries(path: Path, root: yaml.Node | None) -> None:
    """Refuse a repeated key, of which PyYAML would silently keep the last, and aliases that multiply without end."""
    pending, count = [root], 0
    while pending:
        node = pending.pop()
        count += 1
        if count + len(pending) > MAX_ENTRIES:
            raise InputError(f'{path} is past the limit of {MAX_ENTRIES} entries; use fewer aliases.')
        if isinstance(node, yaml.SequenceNode):
            pending += node.value
        elif isinstance(node, yaml.MappingNode):
            seen = set()
            for key, value in node.value:
                if isinstance(key, yaml.ScalarNode):
                    if key.value in seen:
                        raise InputError(f'{path}, line {key.start_mark.line + 1}, repeats {key.value}; merge the two.')
                    seen.add(key.value)
                pending += key, value


def _our_sections(document: object) -> dict[str, dict[str, object]]:
    """Return the values, by dotted name, under each node name or pattern that can mean one of our nodes."""
    if document is not None and not isinstance(document, dict):
        raise InputError(f'This is no parameter file; begin with "/**:", and "{_MARKER}:" indented below it.')
    sections: dict[str, dict[str, object]] = {}
    foreign = []
    for keys, value in _leaves(document or {}):
        pattern, name = _split(keys)
        group = name.split('.')[0]
        if pattern.split('/')[-1] not in (*NODES, '*', '**'):
            if group in _GROUPS and name in {known for known, _, _ in walk(Parameters())}:
                raise InputError(f'There is no node {pattern}; write /** or one of {", ".join(NODES)}.')
            foreign.append(pattern)
            continue
        values = sections.setdefault(pattern, {})
        if name in values:
            raise InputError(f'Parameter {name} is set twice under {pattern}; keep one.')
        # A heading is left empty when all below it is commented out.
        if group in _ROS_OWN or (value is None and name in ('', *_GROUPS)):
            continue
        if value is None:
            raise InputError(f'{name} has no value; give it one, or remove the line.')
        values[name] = value
    if foreign and not sections:
        raise InputError(f'There is no section for our nodes, only for {foreign[0]}; name the node /** or d4l.')
    return sections


def _leaves(mapping: dict[Any, Any], above: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], object]]:
    for key, value in mapping.items():
        if isinstance(value, dict):
            yield from _leaves(value, (*above, str(key)))
        else:
            yield (*above, str(key)), value


def _split(keys: tuple[str, ...]) -> tuple[str, str]:
    """Split a value's keys into its node's name and its own."""
    if _MARKER in keys:
        at = keys.index(_MARKER)
        # People also name the learner's node after its executable.
        return re.sub(r'\bd4l_node$', 'd4l', '/'.join(keys[:at])) or '/**', '.'.join(keys[at + 1 :])
    if len(keys) > 1 and (keys[0].startswith('/') or keys[0] in NODES or any('param' in key for key in keys[:-1])):
        raise InputError(f'{".".join(keys)} is not under "{_MARKER}:"; put that, with two underscores, below the node.')
    return '/**', '.'.join(keys)  # a plain file of parameters, with no node


def _matches(pattern: str, name: str) -> bool:
    """Match as ROS does, except that a relative name, such as a bare `d4l`, holds in any namespace."""
    parts = [part for part in pattern.split('/') if part]
    if not pattern.startswith('/'):
        parts.insert(0, '**')
    # Offline, the robot in /fleet/one goes by the name fleet_one.
    expression = ''.join({'**': '(/.*)?', '*': '/[^/]+'}.get(part, f'[/_]{re.escape(part)}') for part in parts)
    return re.fullmatch(expression, re.sub('/+', '/', name)) is not None


def _specificity(pattern: str) -> tuple[int, int]:
    """A section for one robot beats one for a node on every robot, which beats one for everything."""
    *namespace, node = pattern.split('/')
    return sum(part not in ('', '*', '**') for part in namespace), node in NODES


class _Text(str):
    """A value that is written in quotes, because ROS would read a bare `y` as true."""


class _Dumper(yaml.SafeDumper):
    """Writes text in quotes and lists on one line."""


_Dumper.add_representer(_Text, lambda dumper, text: dumper.represent_scalar('tag:yaml.org,2002:str', str(text), "'"))
_Dumper.add_representer(tuple, lambda dumper, items: dumper.represent_sequence('tag:yaml.org,2002:seq', items, True))
