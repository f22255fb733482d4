"""The team file: who exists, their addresses, who neighbours whom, and the byte budget."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from d4l_ros.errors import InputError
from d4l_ros.files.parameter_file import read_yaml
from d4l_ros.parameters import Definition
from d4l_ros.parameters.radio import MIN_BYTES_PER_SECOND
from d4l_ros.values import MAX_TEAM_SIZE, Member, Roster
from d4l_ros.values.team import MIN_PAYLOAD_BYTES

VERSION = 1

# These only check a value; the defaults are those of `Roster`.
_SETTINGS = {
    'link': Definition('', 'What carries the blocks.', choices=('xbee', 'udp', 'dds')),
    'bytes_per_second': Definition(0.0, "The whole team's budget.", limits=(MIN_BYTES_PER_SECOND, 1e7)),
    'payload_bytes': Definition(0, 'The longest packet.', limits=(MIN_PAYLOAD_BYTES, 65507)),
}
_COORDINATE = Definition(0.0, 'One number of a start pose.')


def load_team(path: Path) -> Roster:
    content = read_yaml(path)
    try:
        return _team(content)
    except InputError as error:
        raise InputError(f'{path}: {error}') from None


def require_member(team: Roster, name: str) -> None:
    if name not in team.names:
        raise InputError(
            f'The robot {name!r} is not in the team file, which lists {_listed(team.names)}; '
            "add it, or correct the robot's namespace."
        )


def _team(content: object) -> Roster:
    fields = _fields(content, 'The team file', ('robots', 'neighbours', *_SETTINGS, 'version'))
    if str(fields.get('version', VERSION)) != str(VERSION):
        raise InputError(f'The team file is not of version {VERSION}; install the release that it was written for.')
    if isinstance(fields.get('link'), str):
        fields['link'] = fields['link'].lower()  # people write XBee and UDP
    settings = {key: setting.checked(key, fields[key]) for key, setting in _SETTINGS.items() if key in fields}
    members = _members(fields.get('robots'), settings.get('link'))
    names = [member.name for member in members]
    neighbours = _graph(fields['neighbours'], names) if 'neighbours' in fields else Roster.complete(names).neighbours
    team = Roster(members, neighbours, **settings)
    _require_connected(team)
    return team


def _fields(content: object, what: str, keys: Sequence[str]) -> dict[str, Any]:
    """The entries of a mapping, less those left blank."""
    if not isinstance(content, dict):
        raise InputError(f'{what} has no `{keys[0]}:` entry; follow the example in config/team.yaml.')
    for key in content:
        if key not in keys:
            raise InputError(f'{what} has the unknown entry {key!r}; use only {", ".join(keys)}.')
    return {key: value for key, value in content.items() if value is not None}


def _members(robots: object, link: str | None) -> tuple[Member, ...]:
    if not isinstance(robots, list) or not robots:
        raise InputError('There is no list of robots; under `robots:`, begin each with `- name:`.')
    if len(robots) > MAX_TEAM_SIZE:
        raise InputError(f'There are {len(robots)} robots; keep a team to {MAX_TEAM_SIZE}.')
    members = tuple(_member(robot, link) for robot in robots)
    _require_distinct('name', (member.name for member in members))
    _require_distinct('address', (member.address for member in members if member.address))
    return members


def _member(robot: object, link: str | None) -> Member:
    entry = robot if isinstance(robot, dict) else {'name': robot}
    fields = _fields(entry, 'A robot', ('name', 'address', 'start_pose'))
    name = _name(fields.get('name'))
    return Member(name, _address(fields.get('address'), name, link), _pose(fields.get('start_pose'), name))


def _name(value: object) -> str:
    name = value.strip().strip('/') if isinstance(value, str) else ''
    if not name or not name.isprintable():
        raise InputError("A robot's name is missing or is not text; write its namespace, such as 'a200_0001'.")
    return name


def _address(value: object, name: str, link: str | None) -> str:
    # YAML reads some addresses as numbers, and not always as the number that they spell.
    text = value.strip() if isinstance(value, str) else ''
    if link == 'xbee':
        digits = re.sub('^0X|[ :-]', '', text.upper())
        if not re.fullmatch('[0-9A-F]{16}', digits):
            raise InputError(
                f'{name} has no XBee address; write the 16 hexadecimal digits that `d4l radio` prints, in quotes.'
            )
        return digits
    if link == 'udp':
        match = re.fullmatch(r'((?:[\w-]{1,63}\.)*[\w-]{1,63}):(\d{1,5})', text, re.ASCII)
        if not match or not 0 < int(match[2]) < 2**16:
            raise InputError(f'{name} has no UDP address; write an IPv4 host and a port, such as 192.168.1.11:47400.')
        return f'{match[1].lower()}:{int(match[2])}'
    if link is None and value is not None:
        raise InputError(f'{name} has an address but the file names no link; add `link: xbee` or `link: udp`.')
    return ''


def _pose(value: object, name: str) -> tuple[float, float, float] | None:
    if value is None:
        return None
    if not isinstance(value, list) or len(value) != 3:
        raise InputError(f'The start_pose of {name} is not three numbers; write [x, y, yaw] in metres and degrees.')
    x, y, yaw = (_COORDINATE.checked(f'start_pose of {name}', number) for number in value)
    return x, y, math.radians(yaw)


def _graph(pairs: object, names: list[str]) -> dict[str, tuple[str, ...]]:
    if not isinstance(pairs, list) or not all(isinstance(pair, list) and len(pair) == 2 for pair in pairs):
        raise InputError('The neighbours are not a list of pairs; write each on a line as `- [one, other]`.')
    adjacent: dict[str, set[str]] = {name: set() for name in names}
    for pair in pairs:
        one, other = map(_name, pair)
        for name in (one, other):
            if name not in adjacent:
                raise InputError(f'The neighbour {name!r} is not among the robots; add it, or correct its name.')
        if one == other:
            raise InputError(f'{one} is paired with itself; pair it with another robot.')
        adjacent[one].add(other)
        adjacent[other].add(one)
    return {name: tuple(other for other in names if other in adjacent[name]) for name in names}


def _require_connected(team: Roster) -> None:
    first = team.names[0]
    reached, frontier = {first}, {first}
    while frontier:
        frontier = {other for name in frontier for other in team.neighbours[name]} - reached
        reached |= frontier
    if apart := [name for name in team.names if name not in reached]:
        raise InputError(
            f'The team is disconnected, as no chain of neighbours joins {first} to {_listed(apart)}; '
            'add a pair that does.'
        )


def _require_distinct(what: str, values: Iterable[str]) -> None:
    for value, count in Counter(values).items():
        if count > 1:
            raise InputError(f'The {what} {value} is repeated; give each robot its own.')


def _listed(names: list[str], most: int = 6) -> str:
    return ', '.join(names[:most]) + (f' and {len(names) - most} more' if len(names) > most else '')
