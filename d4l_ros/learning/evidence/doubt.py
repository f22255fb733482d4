"""Finds the robot that contradicts its teammates. `docs/team.md` gives the rules in words, and their limits."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from d4l_ros.learning.evidence.prototypes import Prototypes
from d4l_ros.learning.likeness import plain_distances
from d4l_ros.values import Array

SHARED = 0.7  # two robots' prototypes of one ground are mostly this near, and those of look-alikes seldom
AGE_ERROR = 0.07  # of an age that has crossed the radio
LATER = 10.0  # s; a flat tyre grips now and then between its slips
MIN_LABELS = 10  # that are contradicted
MOST, FEW = 2 / 3, 1 / 3  # of the ground that it shares: to be doubted, and to be cleared
MIN_SHARE, WIDE_SHARE = 0.2, 0.4  # of all its ground; the second for a robot that can tell slip from grip
RARELY = 0.25  # of its labels are grip, on a robot that slips everywhere
PROVEN_GRIPS = 60  # labels; a robot that has given so many could feel grip, and its ground may have changed since
DISCERNING_GRIPS = 5  # labels on ground that it has never slipped on; a flat tyre grips only between its slips
# Texture changes with range, so only colour tells one ground from two. Brightness also changes with shade.
COLOUR_IMPORTANCE = np.array([0.8, 1.2, 1.0])
APART = 0.25  # of all pairs of labels, which takes a second ground with a seventh of them
MAX_WITNESSES = 512  # prototypes, which bounds the cost in any team


@dataclass(frozen=True)
class Doubts:
    distrusted: frozenset[str] = frozenset()  # their teaching is left out
    heeded: frozenset[str] = frozenset()  # those of them whose slips may yet be true, and keep ground from being firm
    disputing: frozenset[str] = frozenset()  # they contradict each other, and nobody can say who is right


@dataclass(frozen=True)
class _Case:
    contradicted: float  # of the ground that it shares
    extent: float  # of all its ground
    labels: float
    two_grounds: bool  # are contradicted
    never_gripped: bool  # on several grounds
    grips_now: bool
    opponents: frozenset[str]
    discerns: bool = True  # it has ground on which it grips and does not slip

    @property
    def is_clear(self) -> bool:
        return self.contradicted >= MOST and self.labels >= MIN_LABELS and self.extent >= MIN_SHARE

    @property
    def is_strong(self) -> bool:
        wide = self.two_grounds and (self.extent >= WIDE_SHARE or not self.grips_now)
        return self.is_clear and (wide or self.never_gripped)

    @property
    def stands(self) -> bool:
        wide = self.two_grounds and self.extent >= FEW
        return self.contradicted >= FEW and (wide or not self.discerns)


def judge(
    prototypes: Prototypes, now: float, team: Collection[str], before: Doubts, troubled: Collection[str] = ()
) -> Doubts:
    """Only the `team` is judged, or has a say. Whoever was doubted `before` stays so until it agrees again.

    For a robot that reports itself `troubled`, one conflict is enough.
    """
    prototypes = prototypes[np.isin(prototypes.author, list(team))]
    names = np.unique(prototypes.author).tolist()
    distrusted = {name for name in before.distrusted if name not in team}
    heeded, disputing = distrusted & before.heeded, set[str]()
    doubted = before.distrusted | before.disputing
    current = prototypes[np.lexsort((prototypes.slot, -prototypes.felt))]
    while len(names) > 1:
        witnesses = current[np.flatnonzero(np.isin(current.author, names) & (current.purity > 0.5))[:MAX_WITNESSES]]
        suspects = [name for name in names if name in doubted] + _opposed(prototypes, witnesses)
        cases = {
            name: _case(prototypes[prototypes.author == name], witnesses[witnesses.author != name], now)
            for name in sorted(set(suspects).intersection(names))
        }
        cases = {
            name: case
            for name, case in cases.items()
            if case.is_strong or (name in doubted and case.stands) or (name in troubled and case.is_clear)
        }
        if not cases:
            break
        # Every fault that we know of shows as slip.
        name = max(cases, key=lambda name: (not cases[name].grips_now, cases[name].contradicted, cases[name].extent))
        case = cases[name]
        rivals = [other for other in case.opponents if other in cases and cases[other].grips_now == case.grips_now]
        if len(names) == 2 or (len(case.opponents) == 1 and rivals):
            disputing |= {name, *case.opponents}
            names = [other for other in names if other not in disputing]
            continue
        names.remove(name)
        distrusted.add(name)
        if case.grips_now or not (case.two_grounds or name in before.distrusted - before.heeded):
            heeded.add(name)
    return Doubts(frozenset(distrusted), frozenset(heeded), frozenset(disputing))


def superseded(own: Prototypes) -> Array:
    """Which of one robot's prototypes lie where it has since felt the opposite."""
    later = (own.slippery[:, None] != own.slippery) & (own.felt[:, None] + LATER < own.felt)
    return (later & (own.support > 0.9) & (plain_distances(own.statistics, own.statistics) < 1.3 * SHARED)).any(axis=1)


def _opposed(prototypes: Prototypes, witnesses: Prototypes) -> list[str]:
    """The authors that may have a case to answer, which spares a healthy team the rest."""
    near = plain_distances(prototypes.statistics, witnesses.statistics) < SHARED
    opposed = prototypes[(near & (prototypes.slippery[:, None] != witnesses.slippery)).any(axis=1)]
    authors, rows = np.unique(opposed.author, return_inverse=True)
    names: list[str] = authors[np.bincount(rows, opposed.count, len(authors)) >= MIN_LABELS].tolist()
    return names


def _case(record: Prototypes, others: Prototypes, now: float) -> _Case:
    own = record[~superseded(record)]
    weights = own.count * own.purity
    near = plain_distances(own.statistics, others.statistics) < SHARED
    same = own.slippery[:, None] == others.slippery
    # Each was felt after the other began; otherwise the ground may simply have changed.
    overlap = np.minimum(own.felt[:, None] - others.since, others.felt - own.since[:, None])
    opposing = near & ~same & (overlap > AGE_ERROR * (now - np.minimum(own.felt[:, None], others.felt)))
    # Each teammate has one vote on each prototype.
    voters, voter = np.unique(others.author, return_inverse=True)
    ballots = (voter[:, None] == np.arange(len(voters))).astype(np.float32)
    backers = (near & same) @ ballots > 0
    opponents = (opposing @ ballots > 0) & ~backers
    contradicted = opponents.sum(axis=1) > backers.sum(axis=1)
    labels = weights[contradicted].sum()
    if not labels:
        return _Case(0, 0, 0, two_grounds=False, never_gripped=False, grips_now=True, opponents=frozenset())
    # What it felt before the conflict began says nothing about its health since.
    weights = weights * (contradicted | (own.felt >= np.median(own.since[contradicted])))
    grips = record.count[~record.slippery].sum()
    discerns = _grips_apart(record) >= DISCERNING_GRIPS
    rarely_grips = grips < min(PROVEN_GRIPS, RARELY * record.count.sum()) and not discerns
    return _Case(
        labels / weights[contradicted | backers.any(axis=1)].sum(),
        labels / weights.sum(),
        labels,
        two_grounds=_two_grounds(own.statistics, weights * contradicted),
        never_gripped=rarely_grips and _two_grounds(own.statistics, weights),
        grips_now=discerns or weights[~own.slippery].sum() > RARELY * weights.sum(),
        opponents=frozenset(voters[weights * contradicted @ opponents > FEW / 2 * labels].tolist()),
        discerns=discerns,
    )


def _grips_apart(own: Prototypes) -> float:
    """A robot's grips on ground where they far outnumber its slips."""
    firm = own[~own.slippery]
    around = (plain_distances(firm.statistics, own.statistics) < 1.3 * SHARED) * own.count
    return float(firm.count[around @ own.slippery < RARELY * around.sum(axis=1)].sum())


def _two_grounds(statistics: Array, weights: Array) -> bool:
    colours = statistics[:, :3] * COLOUR_IMPORTANCE
    apart = np.square(colours[:, None] - colours).sum(axis=2) > 1
    return bool(weights @ apart @ weights > APART * weights.sum() ** 2)
