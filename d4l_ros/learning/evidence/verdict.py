"""Weighs the slips against the grips. This is the whole rule, which `docs/team.md` gives in words."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from d4l_ros.learning.evidence.log import PAGE, Subject
from d4l_ros.learning.evidence.own_prototypes import SPAN
from d4l_ros.learning.evidence.prototypes import SAME_LOOK, Prototypes, closeness, same_kind
from d4l_ros.values import Array

# Each pair is where something begins to count, and where it counts in full.
BELIEVED = (0.0, 3.0)  # labels in a streak; mistakes are scattered, and real ground gives labels in runs
CONVINCING = (4.0, 8.0)  # likewise for slips against grips; up to four labels spill over every border
# Likewise for grips against slips, where a lone label's streak counts half. Grips that spill onto mud show some of the
# gravel beside it and share in its streak, and a slow radio relays just such odd ones first.
PROVEN = (8.0, 13.0)
# Of a spell of slips, the share that look just like a grip. Two grounds that merely look alike overlap
# at their fringes, and must not be taken for one that has changed.
OVERLAPPING = (0.22, 0.45)
UNRELIABLE = (0.25, 0.4)  # of an author's recent labels are slips on ground that grips

OWN_PATIENCE, PATIENCE = 30.0, 300.0  # s after a slip, from which its author's grips lift it, and anyone's
RECENT = 60.0  # s; labels this close are concurrent, and an author is judged by about so much of its latest driving
PRIOR = 20.0  # labels of agreement with which every author starts


class Verdict(NamedTuple):
    """Each array has a number from 0 to 1 for each prototype."""

    taught: Array  # its weight in learning, which is the same on every robot
    standing: Array  # how far it holds on this robot: a slip that no grip has lifted, a grip that no slip overrules
    changed: Array  # how far it is a standing slip on a kind of ground that has gripped
    reliability: dict[str, float]  # of each author
    witnesses: dict[str, list[str]]  # who grips where each author slips


def weigh(prototypes: Prototypes, holder: str = '', guessing: Collection[str] = ()) -> Verdict:
    """As the robot `holder` sees them. The labels of those who are `guessing` may be noise."""
    is_slip, sound = prototypes.slippery, ~np.isin(prototypes.author, list(guessing))
    pairs = _Pairs(prototypes[is_slip], prototypes[~is_slip], sound[~is_slip])
    slips, grips, gripped = pairs.slips, pairs.grips, pairs.gripped
    reliability, witnesses = _reliability(pairs)
    reliability |= dict.fromkeys(guessing, 0.0)
    trust = np.where(slips.subject == Subject.MARKED, 1, [reliability[name] for name in slips.author.tolist()])
    ours = slips.author == holder

    strength = gripped * _ramp(slips.streak, CONVINCING) + (1 - gripped) * _ramp(slips.streak, BELIEVED)
    unlifted = strength * (1 - _most(pairs.against * (pairs.after > np.where(pairs.own, OWN_PATIENCE, PATIENCE))))
    outvoted = (1 - trust) * ~ours * pairs.contradicted
    taught, standing, changed = np.zeros((3, len(prototypes)))
    for shares, of_slips in (taught, unlifted * trust), (standing, unlifted * (1 - outvoted)):
        overruled = _most(pairs.same_ground.T * of_slips)
        shares[is_slip], shares[~is_slip] = of_slips, _ramp(grips.streak, BELIEVED) * sound[~is_slip] * (1 - overruled)
    changed[is_slip] = gripped * unlifted * np.maximum(trust, ours)
    return Verdict(taught, standing, changed, reliability, witnesses)


class _Pairs:
    """Matrices have a row for each slip and a column for each grip."""

    def __init__(self, slips: Prototypes, grips: Prototypes, sound: Array) -> None:
        self.slips, self.grips = slips, grips
        convincing = _ramp(grips.streak * np.minimum(grips.count / 2.8, 1), PROVEN) * sound
        alike = closeness(slips.statistics, grips.statistics, SAME_LOOK)
        # A spell is one author's slips on one kind of ground at about one time.
        together = (slips.author[:, None] == slips.author) & (slips.idle[:, None] == slips.idle)
        together &= np.abs(slips.felt[:, None] - slips.felt) < RECENT
        spell = same_kind(slips.statistics, slips.statistics) * together
        self.gripped = _ramp(spell @ (slips.count * _most(alike * convincing)) / (spell @ slips.count), OVERLAPPING)
        self.same_ground = np.maximum(alike, self.gripped[:, None] * same_kind(slips.statistics, grips.statistics))
        self.against = self.same_ground * convincing
        self.own = slips.author[:, None] == grips.author
        self.after = _seconds_after(slips, grips, self.own)
        self.witnessed = self.against * ~self.own * (self.after > 0) * _ramp(slips.streak, CONVINCING)[:, None]
        self.contradicted = _most(spell * _most(self.witnessed))  # a teammate gripped there during or after its spell


def _reliability(pairs: _Pairs) -> tuple[dict[str, float], dict[str, list[str]]]:
    """One step of Dawid and Skene's estimate, for one kind of error, as every known fault shows as slip.

    A slip is wrong if it is contradicted. A grip is right unless it came between the author's own slips on its ground.
    """
    slips, grips, reliability, witnesses = pairs.slips, pairs.grips, {}, {}
    for name in np.union1d(slips.author, grips.author).tolist():
        rows, columns = np.flatnonzero((slips.author == name) & (slips.subject == Subject.SLIP)), grips.author == name
        reliability[name] = 1.0
        if pairs.contradicted[rows].max(initial=0) > 0.1:
            own, felt = slips[rows], grips.felt[columns]
            beside, later = pairs.same_ground[np.ix_(rows, columns)].T, own.felt - felt[:, None]
            between = np.minimum(
                *(_most(beside * (np.abs(later - side) < RECENT / 2)) for side in (-RECENT / 2, RECENT / 2))
            )
            latest = felt.max(initial=own.felt.max())
            wrong = own.count * np.exp((own.felt - latest) / RECENT) @ pairs.contradicted[rows]
            right = grips.count[columns] * np.exp((felt - latest) / RECENT) @ (1 - between)
            reliability[name] = float(1 - _ramp(wrong / (wrong + right + PRIOR), UNRELIABLE))
            witnesses[name] = np.unique(grips.author[_most(pairs.witnessed[rows].T) > 0.3]).tolist()
    return reliability, witnesses


def _seconds_after(slips: Prototypes, grips: Prototypes, own: Array) -> Array:
    """By how much each grip is surely later than each slip; minus infinity where their order is unknown.

    A grip that has lain in a file looks younger than it is, so it has an order only within its own run.
    """
    same_run = own & (slips.number[:, None] // PAGE == grips.number // PAGE)
    known = (grips.idle == 0) | (same_run & (slips.number[:, None] < grips.number))
    return np.where(known, grips.felt - slips.felt[:, None] - SPAN, -np.inf)


def _ramp(values: Array, limits: tuple[float, float]) -> Array:
    return np.clip((values - limits[0]) / (limits[1] - limits[0]), 0, 1).astype(np.float32)


def _most(matrix: Array) -> Array:
    return matrix.max(axis=1, initial=0)
