"""Reads and writes ROS parameter files, for the nodes and the `d4l` command alike."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import yaml

from d4l_ros.errors import InputError
from d4l_ros.files.parameter_sections import MARKER, NODES, our_sections
from d4l_ros.parameters import Parameters, override, walk

MAX_FILE_BYTES = 256 * 1024
MAX_ENTRIES = 200_000  # with aliases expanded


class ParameterFile:
    """A file that has been checked for every robot in it. No file is as good as an empty one."""

    def __init__(self, path: Path | None) -> None:
        self._path = path
        document = read_yaml(path) if path else None
        try:
            self._sections = our_sections(document)
        except InputError as error:
            raise InputError(f'{path}: {error}') from None

    def values(self, namespace: str, nodes: Collection[str] = NODES, *, alias: str = '') -> dict[str, object]:
        """What it tells these nodes. Offline, a robot also answers to the `alias` that names its results."""
        values: dict[str, object] = {}
        for section in self._sections:
            by_alias = alias and (alias in section.parts or not namespace) and section.matches(alias, nodes)
            if by_alias or section.matches(namespace, nodes):
                values |= section.values
        return values

    def uses_sim_time(self, namespace: str) -> bool:
        """Whether it sets that for any of our nodes there, which share one clock."""
        by_node = {
            node: section.use_sim_time
            for section in self._sections
            for node in NODES
            if section.use_sim_time is not None and section.matches(namespace, [node])
        }
        return any(by_node.values())

    def remarks(self, namespaces: Collection[str]) -> list[str]:
        """A sentence for each part that has no effect on the robots in these namespaces."""
        return [f'{self._path}: {remark}' for section in self._sections for remark in section.remarks(namespaces)]


def load_parameters(
    path: Path | None, *, namespace: str = '', node: str | None = 'd4l', overrides: Mapping[str, object] | None = None
) -> Parameters:
    """Return the defaults, changed by what the file tells this node, or with None any of ours, then by `overrides`."""
    values = ParameterFile(path).values(namespace, [node] if node else NODES)
    return override(Parameters(), {**values, **(overrides or {})})


def dump_parameters(parameters: Parameters, *, changed_only: bool = False, namespace: str = '') -> str:
    """Return a ROS parameter file for every node, or for those in one namespace."""
    groups: dict[str, dict[str, object]] = {}
    for name, definition, value in walk(parameters):
        # ROS cannot read an empty list, which has no type.
        if value != definition.default or not (changed_only or value == ()):
            group, key = name.split('.')
            groups.setdefault(group, {})[key] = _Text(value) if isinstance(value, str) else value
    nodes = f'/{namespace}/**' if namespace else '/**'
    return yaml.dump({nodes: {MARKER: groups}}, Dumper=_Dumper, sort_keys=False, allow_unicode=True)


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
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f', line {error.problem_mark.line + 1},' if error.problem_mark else ''
        cure = 'use spaces, not tabs' if r"'\t'" in str(error.problem) else 'check the indentation, colons and quotes'
        cure = 'correct the value' if isinstance(error, yaml.constructor.ConstructorError) else cure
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


class _Loader(yaml.SafeLoader):
    """Names the line of a value that does not fit its tag, such as `!!bool maybe`."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError, TypeError):
            problem = f'{str(node.value)[:40]!r} is no {node.tag.rpartition(":")[2]}'
            raise yaml.constructor.ConstructorError(problem=problem, problem_mark=node.start_mark) from None


class _Text(str):
    """A value that is written in quotes, because ROS would read a bare `y` as true."""


class _Dumper(yaml.SafeDumper):
    """Writes text in quotes and lists on one line."""


_Dumper.add_representer(_Text, lambda dumper, text: dumper.represent_scalar('tag:yaml.org,2002:str', str(text), "'"))
_Dumper.add_representer(tuple, lambda dumper, items: dumper.represent_sequence('tag:yaml.org,2002:seq', items, True))
