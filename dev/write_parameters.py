"""Writes the commented parameter file and the reference page from the definitions: `make parameters`."""

from __future__ import annotations

import dataclasses
import inspect
import json
import textwrap
from collections.abc import Iterator
from pathlib import Path

from d4l_ros.parameters import Definition, Parameters, launch

LAUNCH_FILES = {
    'husky': launch.HuskyArguments,
    'sim': launch.SimArguments,
    'replay': launch.ReplayArguments,
    'monitor': launch.MonitorArguments,
}

FILE_HEAD = """\
# Every parameter, at its default. Copy what you change into a file of your own, and give that to
# husky.launch.py as params_file:= or to `d4l` as --config. `make parameters` writes this file.
/**:
  ros__parameters:"""

PAGE_HEAD = """\
# Parameters

One ROS parameter file serves the nodes (`params_file:=`) and the `d4l` command (`--config`, or `--set KEY=VALUE`).
[`config/d4l.yaml`](../config/d4l.yaml) is a commented one. A misspelt name is refused, with the nearest right one.

You can change those marked *live* on the running node, as in `ros2 param set /a200_0001/d4l map.slip_speed 20`. The
change lasts until the node stops, and leaves earlier labels as they are. With `record:=true` it is written to the bag's
`parameters.yaml`, so a replay uses the last value. `make parameters` writes this page.

```yaml
/**:
  ros__parameters:
    labels:
      gamma: 0.15
```"""


def files() -> dict[str, str]:
    return {'config/d4l.yaml': '\n'.join(_file()) + '\n', 'docs/parameters.md': '\n\n'.join(_page()) + '\n'}


def _file() -> Iterator[str]:
    yield FILE_HEAD
    for name, group in _groups().items():
        yield f'\n{_comment(inspect.getdoc(group), 4)}\n    {name}:'
        for key, definition in _definitions(group).items():
            details = ', '.join(filter(None, (_values(definition), definition.unit)))
            yield _comment(definition.description + (f' ({details})' if details else ''), 6)
            hidden = '# ' if definition.default == () else ''  # ROS cannot read an empty list
            yield f'      {hidden}{key}: {json.dumps(definition.default)}'


def _page() -> Iterator[str]:
    yield PAGE_HEAD
    for name, group in _groups().items():
        yield from (f'## `{name}`', inspect.getdoc(group), _table(group, f'{name}.'))
    yield '## Launch arguments'
    for name, arguments in LAUNCH_FILES.items():
        yield from (f'### `{name}.launch.py`', inspect.getdoc(arguments), _table(arguments, ''))


def _table(group: type, prefix: str) -> str:
    rows = [('Name', 'Default', 'Values', 'Meaning'), ('---',) * 4]
    for key, definition in _definitions(group).items():
        default = '' if definition.default in ('', ()) else f'`{json.dumps(definition.default)}`'.replace('"', '')
        values = ' '.join(filter(None, (_values(definition), definition.unit)))
        name = f'`{prefix}{key}`' + ' (*live*)' * definition.live
        rows.append((name, default, values, definition.description.replace('|', r'\|')))
    return '\n'.join(f'| {" | ".join(row)} |' for row in rows)


def _values(definition: Definition) -> str:
    if definition.limits:
        return ' to '.join(f'{limit:.10g}' for limit in definition.limits)
    return ', '.join(definition.choices)


def _comment(text: str, indent: int) -> str:
    return textwrap.fill(text, 116, initial_indent=f'{" " * indent}# ', subsequent_indent=f'{" " * indent}# ')


def _groups() -> dict[str, type]:
    return {field.name: type(field.default) for field in dataclasses.fields(Parameters)}


def _definitions(group: type) -> dict[str, Definition]:
    return {field.name: field.metadata['definition'] for field in dataclasses.fields(group)}


if __name__ == '__main__':
    for name, text in files().items():
        (Path(__file__).resolve().parents[1] / name).write_text(text, encoding='utf-8')
