"""How a parameter is defined, listed and overridden."""

from __future__ import annotations

import dataclasses
import difflib
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from d4l_ros.errors import InputError

Value = TypeVar('Value')
Groups = TypeVar('Groups')


@dataclass(frozen=True)
class Definition:
    default: Any  # its type is the parameter's: bool, int, float, str or a tuple of floats
    description: str
    unit: str = ''
    limits: tuple[float, float] | None = None  # inclusive
    choices: tuple[str, ...] = ()
    group_of: int = 1  # a list's length is a multiple of this
    max_length: int = 64
    live: bool = False  # it can be changed while the learner runs
    flaw: Callable[[Any], str] = lambda value: ''  # the cure for a value that is within the limits, yet impossible

    def checked(self, name: str, value: object) -> Any:
        """Return `value` as this parameter's type, or say what is wrong with it."""
        typed = self._typed(name, value)
        if cure := self.flaw(typed):
            raise InputError(f'Parameter {name} is {list(typed) if isinstance(typed, tuple) else typed!r}; {cure}.')
        return typed

    def _typed(self, name: str, value: object) -> Any:
        if isinstance(self.default, bool):
            if not isinstance(value, bool):
                raise InputError(f'Parameter {name} is {value!r}; write true or false.')
            return value
        if isinstance(self.default, str):
            if not isinstance(value, str):
                raise InputError(f'Parameter {name} is {value!r}; write it as text, in quotes.')
            if not value.isprintable():
                raise InputError(f'Parameter {name} is {value!r}; remove the line break or invisible character.')
            if self.choices and value not in self.choices:
                raise InputError(f'Parameter {name} is {value!r}; choose one of {", ".join(self.choices)}.')
            return value
        if isinstance(self.default, tuple):
            if not isinstance(value, list | tuple) or len(value) % self.group_of or len(value) > self.max_length:
                count = self.group_of if self.group_of == self.max_length else f'up to {self.max_length}'
                groups = f' in groups of {self.group_of}' if 1 < self.group_of < self.max_length else ''
                raise InputError(f'Parameter {name} is {value!r}; write a list of {count} numbers{groups}.')
            return tuple(self._number(name, item) for item in value)
        number = self._number(name, value)
        if isinstance(self.default, int):
            if not number.is_integer():
                raise InputError(f'Parameter {name} is {value!r}; write a whole number.')
            return int(number)
        return number

    def _number(self, name: str, value: object) -> float:
        # Going through text admits `1e-3`, which YAML 1.1 reads as a string, and refuses booleans.
        try:
            number = float(str(value))
        except ValueError:
            number = math.nan
        if not math.isfinite(number):
            raise InputError(f'Parameter {name} is {value!r}; write a number, such as 0.5, without a unit.')
        if self.limits and not self.limits[0] <= number <= self.limits[1]:
            low, high = self.limits
            raise InputError(f'Parameter {name} is {value!r}; keep it between {low:g} and {high:g}.')
        return number


def parameter(default: Value, description: str, **details: Any) -> Value:
    """Define a field of a group of parameters; `details` are those of `Definition`."""
    definition = Definition(default, description, **details)
    return dataclasses.field(default=default, metadata={'definition': definition})


def walk(parameters: Any) -> Iterator[tuple[str, Definition, Any]]:
    """Yield each parameter's dotted name, definition and present value."""
    for group in dataclasses.fields(parameters):
        values = getattr(parameters, group.name)
        for field in dataclasses.fields(values):
            yield f'{group.name}.{field.name}', field.metadata['definition'], getattr(values, field.name)


def override(parameters: Groups, overrides: Mapping[str, object]) -> Groups:
    """Return a copy with checked values under these dotted names."""
    definitions = {name: definition for name, definition, _ in walk(parameters)}
    changes: dict[str, dict[str, object]] = {}
    for name, value in overrides.items():
        if name not in definitions:
            raise InputError(f'There is no parameter {name!r}; the nearest is {_nearest(name, list(definitions))}.')
        group, field = name.split('.')
        changes.setdefault(group, {})[field] = definitions[name].checked(name, value)
    present: Any = parameters
    groups = {group: dataclasses.replace(getattr(present, group), **values) for group, values in changes.items()}
    result: Groups = dataclasses.replace(present, **groups)
    return result


def _nearest(name: str, names: list[str]) -> str:
    def likeness(known: str) -> float:
        # People also forget the group.
        return max(difflib.SequenceMatcher(None, name, form).ratio() for form in (known, known.split('.')[1]))

    return max(names, key=likeness)
