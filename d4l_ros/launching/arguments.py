"""Reads the `name:=value` words of a launch line into one of the classes in `parameters/launch.py`."""

from __future__ import annotations

import dataclasses
import difflib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from d4l_ros.parameters import Definition

_TRUTH = {'true': True, 'false': False}


def definitions(arguments_type: type) -> dict[str, Definition]:
    return {field.name: field.metadata['definition'] for field in dataclasses.fields(arguments_type)}


def read_arguments(arguments_type: type, texts: Mapping[str, str]) -> Any:
    values = {}
    for name, definition in definitions(arguments_type).items():
        text = texts[name]
        value = _TRUTH.get(text.lower(), text) if isinstance(definition.default, bool) else text
        values[name] = definition.checked(name, value)
    return arguments_type(**values)


def misspellings(arguments_type: type, words: Iterable[str]) -> Iterator[str]:
    """`ros2 launch` accepts any name. They cannot be refused, since a file that includes ours may have its own."""
    ours = definitions(arguments_type)
    for name in (word.partition(':=')[0] for word in words):
        if name not in ours and (nearest := difflib.get_close_matches(name, ours, 1, cutoff=0.7)):
            yield f'd4l_ros has no launch argument {name}, and ignores it; did you mean {nearest[0]}?'
