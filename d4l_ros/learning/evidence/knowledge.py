"""The team's log at one moment, and what it says of ground in view."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from d4l_ros.learning.evidence import log
from d4l_ros.learning.evidence.log import Entry, Subject
from d4l_ros.learning.evidence.prototypes import Prototypes, closeness, same_kind
from d4l_ros.learning.evidence.thinning import coordinates, covering
from d4l_ros.learning.evidence.verdict import Verdict, weigh
from d4l_ros.learning.likeness import IMPORTANCE
from d4l_ros.values import Array
from d4l_ros.values.arrays import checked
from d4l_ros.values.team import Trouble

GRIP_LIFETIME = 6 * 3600.0  # s, less than a night
SLIP_LIFETIME = 8 * 3600.0  # s of running, after which ground is unknown, so that it can be tried again
MAX_WEIGHED = 384  # prototypes of each class, which bounds a review's cost in any team
MAX_CONSULTED = 128  # and an image's
MIN_STANDING = 0.3  # with less, a prototype does not make ground known
REACH = 1.3  # of a slip against weights that call it firm, which had better be too far
MISSED = (0.3, 0.5)  # probabilities of slip at such a prototype, between which its objection fades


class Estimate(NamedTuple):
    """What the evidence says of n patches. How near to a prototype is near enough is left to `Support`."""

    probability: Array  # (n,) of slip, as corrected
    objection: Array  # (n,) from 0 to 1: how far slips forbid calling each firm
    firm: Prototypes  # those that make ground like them known as firm
    slippery: Prototypes  # and as slippery


@dataclass(frozen=True, eq=False)
class Evidence:
    entries: tuple[Entry, ...] = ()
    now: float = 0.0
    holder: str = ''  # the robot whose view it is
    epoch: float = 0.0  # the calendar's seconds since 1970 when `now` was 0, or 0 if unknown
    live: bool = False  # a file does not know what day it is, so only on a robot does idle time spoil a grip

    @cached_property
    def prototypes(self) -> Prototypes:
        """Everyone's, the newest first."""
        everyone = Prototypes.of(self.entries)
        return everyone[np.lexsort((everyone.number, everyone.author, -everyone.felt))]

    @cached_property
    def weighed(self) -> Prototypes:
        """All of them, or in a large team a bounded number that cover them, the holder's first."""
        everyone = self.prototypes
        everyone = everyone[np.argsort(everyone.author != self.holder, kind='stable')]
        return everyone[_of_each_class(everyone, coordinates(everyone, self.now), MAX_WEIGHED)]

    @cached_property
    def verdict(self) -> Verdict:
        """On the `weighed`."""
        guessing = [name for name, trouble in self.troubles.items() if trouble & Trouble.GUESSING]
        return weigh(self.weighed, self.holder, guessing)

    @cached_property
    def troubles(self) -> dict[str, int]:
        """What each author last said of itself."""
        notices = [entry for entry in self.entries if entry.subject == Subject.NOTICE]
        notices.sort(key=lambda entry: (not entry.idle, entry.felt, entry.number))
        return {entry.author: entry.body[0] for entry in notices}

    @cached_property
    def consulted(self) -> Prototypes:
        """Those that make ground known, or a bounded number that cover them."""
        weighed, verdict = self.weighed, self.verdict
        age = self.now - weighed.felt
        fresh = np.where(
            weighed.slippery, age < SLIP_LIFETIME, age + (weighed.idle if self.live else 0) < GRIP_LIFETIME
        )
        believed = np.where(weighed.slippery, np.maximum(verdict.taught, verdict.changed), verdict.standing)
        chosen = weighed[fresh & (believed > MIN_STANDING)]
        return chosen[_of_each_class(chosen, chosen.statistics * IMPORTANCE, MAX_CONSULTED)]

    def judge(self, statistics: Array, probability: Array, predict: Callable[[Array], Array] | None) -> Estimate:
        """`predict` gives the weights' probability for any statistics; a model that reads pixels has none.

        The weights take seconds to learn that ground has changed, and may never learn what teammates outvote.
        """
        own, (slips, standing, changed) = self.consulted, self._slips
        probability = np.maximum(probability, _felt(statistics, slips, changed))
        theirs, missed = own.slippery.astype(float), np.zeros(len(slips))
        if predict and len(own) + len(slips):
            theirs, at_slips = np.split(predict(np.vstack([own.statistics, slips.statistics])), [len(own)])
            theirs = np.maximum(theirs, _felt(own.statistics, slips, changed))
            missed = standing * np.interp(at_slips, MISSED, (1, 0))
        agreed, active = (theirs > 0.5) == own.slippery, missed > 0.01
        objection = (closeness(statistics, slips.statistics[active], REACH) * missed[active]).max(axis=1, initial=0)
        return Estimate(probability, objection, own[agreed & ~own.slippery], own[agreed & own.slippery])

    def has_changed_since(self, earlier: Evidence) -> bool:
        """Whether a kind of ground has turned slippery that had not then."""
        (slips, _, changed), (before, _, already) = self._slips, earlier._slips
        return bool((_felt(slips.statistics[changed > 0.5], before, already) <= 0.25).any())

    def to_arrays(self) -> dict[str, Array]:
        saved = self.epoch + self.now if self.epoch else 0.0
        return log.to_arrays(self.entries, self.now) | {'holder': np.array([self.holder]), 'saved': np.array(saved)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Evidence:
        saved = float(checked(arrays, 'saved', (), float))
        return cls(tuple(log.from_arrays(arrays)), 0.0, ''.join(log.checked_names(arrays, 'holder')), saved)

    @cached_property
    def _slips(self) -> tuple[Prototypes, Array, Array]:
        """Those that stand, how far, and how far their ground has changed."""
        weighed, verdict = self.weighed, self.verdict
        rows = np.flatnonzero(weighed.slippery & (verdict.standing > 0.1))
        points = np.column_stack([weighed.statistics * IMPORTANCE, verdict.standing, 2 * verdict.changed])
        rows = rows[covering(points[rows], MAX_CONSULTED)]
        return weighed[rows], verdict.standing[rows], verdict.changed[rows]


def _felt(statistics: Array, slips: Prototypes, changed: Array) -> Array:
    """For each look, the least probability of slip that changed ground of its kind leaves it."""
    active = changed > 0.1
    return (same_kind(statistics, slips.statistics[active]) * changed[active]).max(axis=1, initial=0)


def _of_each_class(prototypes: Prototypes, points: Array, most: int) -> Array:
    classes = (np.flatnonzero(prototypes.slippery == slip) for slip in (False, True))
    return np.concatenate([rows[covering(points[rows], most)] for rows in classes])
