"""Voteview's Senate files, as votes by seat. A senator keeps one of the state's two seats from Congress to Congress."""

from __future__ import annotations

import csv
import gzip
import math
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.values import Array

VACANT = -1
_VOTES = np.array([0, 1, 1, 1, -1, -1, -1, 0, 0, 0])  # by Voteview's cast code


class Senator(NamedTuple):
    name: str
    state: str
    party: int  # 100 for a Democrat and 200 for a Republican


@dataclass(frozen=True)
class Congress:
    number: int
    senators: dict[int, Senator]  # by ICPSR number
    votes: Array  # (roll calls, seats) +1, -1, or 0 for absent
    holders: Array  # (roll calls, seats) ICPSR numbers, or VACANT
    n_dropped: int  # third votes from one state

    @property
    def year(self) -> int:
        return 1787 + 2 * self.number


def read_congresses(vote_files: list[Path]) -> list[Congress]:
    """Each `Snnn_votes.csv`, which may be gzipped, has its `Snnn_members.csv` beside it."""
    files = [_read(path) for path in vote_files]
    states = sorted({senator.state for _, senators, _ in files for senator in senators.values()})
    seats = [state for state in states for _ in range(2)]
    congresses, holders = [], [VACANT] * len(seats)
    for number, senators, casts in sorted(files, key=lambda file: file[0]):
        congresses.append(_seat(number, senators, casts, seats, holders))
        holders = congresses[-1].holders[-1].tolist()
    return congresses


def _read(path: Path) -> tuple[int, dict[int, Senator], dict[int, Array]]:
    """Return the Congress's number, its senators, and each one's votes (roll calls,)."""
    try:
        members = _columns(
            path.with_name(path.name.replace('_votes', '_members')),
            *('congress', 'chamber', 'icpsr', 'bioname', 'state_abbrev', 'party_code'),
        )
        number, senators = 0, {}
        for congress, chamber, member, name, state, party in members:
            if chamber == 'Senate':
                number, senators[int(float(member))] = int(float(congress)), Senator(name, state, int(float(party)))
        # Some files write whole numbers as `1.0`.
        rolls, voters, codes = np.array([*_columns(path, 'rollnumber', 'icpsr', 'cast_code')], float).astype(int).T
        votes = _VOTES[codes]
    except (ValueError, IndexError, EOFError, zlib.error, gzip.BadGzipFile, csv.Error) as error:
        raise InputError(f"{path} or its members' file is not as Voteview wrote it; download both again.") from error
    numbers, rolls = np.unique(rolls, return_inverse=True)
    casts = {icpsr: np.zeros(len(numbers), np.int8) for icpsr in senators}
    for icpsr, cast in casts.items():
        cast[rolls[voters == icpsr]] = votes[voters == icpsr]
    return number, senators, {icpsr: cast for icpsr, cast in casts.items() if cast.any()}


def _columns(path: Path, *names: str) -> Iterator[list[str]]:
    with (gzip.open if path.suffix == '.gz' else open)(path, 'rt', encoding='utf-8-sig', newline='') as file:
        rows = csv.reader(file)
        indices = list(map(next(rows, []).index, names))
        yield from ([row[index] for index in indices] for row in rows if row)


def _seat(
    number: int, senators: dict[int, Senator], casts: dict[int, Array], seats: list[str], incumbents: list[int]
) -> Congress:
    """Whoever votes without a seat takes it from the colleague who will stay away longest.

    The files give no dates of office, and credit some senators with votes before or after their term.
    """
    n_rolls = max(map(len, casts.values()), default=1)
    holders = np.tile([icpsr if icpsr in casts else VACANT for icpsr in incumbents], (n_rolls, 1))

    def absence(icpsr: int, roll: int) -> float:
        if icpsr == VACANT:
            return math.inf
        return int(next(iter(np.flatnonzero(casts[icpsr][roll:])), n_rolls))

    ballots = sorted((roll, icpsr) for icpsr, cast in casts.items() for roll in np.flatnonzero(cast).tolist())
    seated = set(incumbents)
    for roll, icpsr in ballots:
        if icpsr not in seated:
            first = seats.index(senators[icpsr].state)
            away = [absence(holder, roll) for holder in holders[roll, first : first + 2]]
            if max(away):
                holders[roll:, first + np.argmax(away)] = icpsr
                seated = set(holders[roll].tolist())
    votes = np.zeros(holders.shape, np.int8)
    for icpsr, cast in casts.items():
        votes += (holders == icpsr) * cast[:, None]
    n_dropped = sum(map(np.count_nonzero, casts.values())) - np.count_nonzero(votes)
    return Congress(number, senators, votes, holders, int(n_dropped))
