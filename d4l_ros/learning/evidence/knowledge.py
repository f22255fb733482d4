"""What the evidence says about ground: what to rehearse on, where the weights must give way, and what is known."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from d4l_ros.learning.evidence import ledger
from d4l_ros.learning.evidence.doubt import Doubts
from d4l_ros.learning.evidence.ledger import Entry
from d4l_ros.learning.evidence.prototypes import Prototypes
from d4l_ros.learning.likeness import plain_distances
from d4l_ros.values import Array

MAX_CONSULTED = 128  # prototypes of each class, which bounds an image's cost in any team
MIN_SUPPORT = 0.25  # below it lie single labels, and prototypes that their own author contradicts
# Distances at which a prototype has half its say.
LOCAL = 1.0  # over the patches of its ground
REACH = 1.3  # for a slip against the weights, which had better reach too far
SAME_GROUND, SURROUNDINGS = 0.6, 1.5  # over another prototype: of the very same ground, and of that or one like it
# A few seconds of skidding show a ground's colour but not all of its textures, so a change spreads further in those.
WHOLE_GROUND = np.array([0.5, 1, 0.75, *[0.22] * 8], np.float32)
OVERLAPPING = (0.22, 0.45)  # of its surroundings lie on gripped ground: from no conflict to a whole one
SPILL = (6.0, 13.0)  # slip labels on gripped ground; at every border up to four land on the wrong side
# The log odds of slip that a changed ground demands at its prototypes, since its patches scatter by as much round them.
INSISTENCE = 3.0
SIMULTANEOUS = 0.5  # s; ages are rounded on the radio, so closer times have no order
# Probabilities of slip at a slippery prototype, between which its objection to firm ground nearby fades.
MISSED = (0.3, 0.5)
TOLD_APART = (0.6, 0.8)  # where that ground has also been gripped on
# A slip stops insisting once its look has been gripped on for this long afterwards, by its author or by anyone.
FORGIVEN_BY_AUTHOR, FORGIVEN_BY_TEAM = 300.0, 1800.0  # s


class Estimate(NamedTuple):
    """What the evidence says of n patches. How near to a prototype is near enough is left to `Support`."""

    probability: Array  # (n,) of slip, as corrected
    objection: Array  # (n,) from 0 to 1: how far slips forbid calling each firm
    firm: Prototypes  # those that make ground like them known as firm
    slippery: Prototypes  # and as slippery


@dataclass(frozen=True, eq=False)
class Evidence:
    """The team's entries at one moment, and who was doubted."""

    entries: tuple[Entry, ...] = ()
    now: float = 0.0
    doubts: Doubts = field(default_factory=Doubts)

    @cached_property
    def prototypes(self) -> Prototypes:
        """Everyone's."""
        return Prototypes.of(sorted(self.entries))

    @cached_property
    def consulted(self) -> Prototypes:
        """Those that are believed, or in a large team a bounded number that cover them."""
        believed = self._believed
        rows = [np.flatnonzero(believed.slippery == slip) for slip in (False, True)]
        return believed[np.concatenate([each[covering(believed[each], MAX_CONSULTED)] for each in rows])]

    @cached_property
    def unexpired_slips(self) -> Array:
        """Which of the consulted are slips that no later grip has outlived."""
        own, firm = self.consulted, self._believed[~self._believed.slippery]
        firm = firm[firm.felt > own.felt.min(initial=np.inf) + FORGIVEN_BY_AUTHOR]
        patience = np.where(own.author[:, None] == firm.author, FORGIVEN_BY_AUTHOR, FORGIVEN_BY_TEAM)
        outlived = (firm.felt > own.felt[:, None] + patience) & (
            plain_distances(own.statistics, firm.statistics) < LOCAL
        )
        return own.slippery & ~outlived.any(axis=1)

    @cached_property
    def on_gripped_ground(self) -> Array:
        """From 0 to 1 for each of the consulted: how far it is a slip on ground that has also gripped."""
        return self._on_ground_of(~self.consulted.slippery)

    @cached_property
    def credit(self) -> Array:
        """From 0 to 1 for each of the consulted: its support, unless it may have spilled over a border."""
        spilled = self.on_gripped_ground * np.interp(self._slips_around.sum(axis=1), SPILL, (1, 0))
        return self.consulted.support * (1 - spilled)

    def logit_offsets(self, probabilities: Array) -> Array:
        """For each of the consulted, the log odds to add around it, given the weights' probability of slip there.

        Where ground that gripped has begun to slip, the slip wins at once. The lift goes as the weights learn.
        """
        return self._changed * np.maximum(INSISTENCE - logit(probabilities.clip(1e-6, 1 - 1e-6)), 0)

    def lift(self, statistics: Array, logit_offsets: Array) -> Array:
        """The log odds to add for each patch."""
        return spread(statistics * WHOLE_GROUND, self.consulted.statistics * WHOLE_GROUND, logit_offsets, REACH / 2)

    def judge(self, statistics: Array, probability: Array, predict: Callable[[Array], Array] | None) -> Estimate:
        """`predict` gives the weights' probability for any statistics; a model that reads pixels has none."""
        own = self.consulted
        if not len(own):
            return Estimate(probability, np.zeros(len(statistics)), own, own)
        if predict is None:
            theirs, objections = own.slippery.astype(float), self._contested
        else:
            logit_offsets = self.logit_offsets(theirs := predict(own.statistics))
            probability = _lifted(probability, self.lift(statistics, logit_offsets))
            theirs = _lifted(theirs, self.lift(own.statistics, logit_offsets))
            missed = self.unexpired_slips * self.credit * np.interp(theirs, MISSED, (1, 0))
            objections = np.maximum(missed, self._contested * np.interp(theirs, TOLD_APART, (1, 0)))
        agreed = (theirs > 0.5) == own.slippery
        unopposed = 1 - spread(statistics, own.statistics, objections, REACH)
        unopposed *= 1 - spread(statistics, self._heeded.statistics, self._heeded.support, REACH)
        return Estimate(probability, 1 - unopposed, own[agreed & ~own.slippery], own[agreed & own.slippery])

    def to_arrays(self) -> dict[str, Array]:
        doubts = {name: np.array(sorted(names), str) for name, names in vars(self.doubts).items()}
        return ledger.to_arrays(self.entries, self.now) | doubts

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Evidence:
        doubts = {name: frozenset(ledger.checked_names(arrays, name)) for name in vars(Doubts())}
        return cls(tuple(ledger.from_arrays(arrays)), 0.0, Doubts(**doubts))

    @cached_property
    def _believed(self) -> Prototypes:
        everyone = self.prototypes
        return everyone[(everyone.support >= MIN_SUPPORT) & ~np.isin(everyone.author, list(self.doubts.distrusted))]

    @cached_property
    def _heeded(self) -> Prototypes:
        everyone = self.prototypes
        slips = everyone[everyone.slippery & np.isin(everyone.author, list(self.doubts.heeded))]
        return slips[covering(slips, MAX_CONSULTED)]

    @cached_property
    def _contested(self) -> Array:
        return self.unexpired_slips * self.credit * self.on_gripped_ground

    @cached_property
    def _changed(self) -> Array:
        own = self.consulted
        earlier = own.felt < own.since[:, None] + SIMULTANEOUS
        return self.unexpired_slips * self.credit * self._on_ground_of(~own.slippery & earlier)

    @cached_property
    def _slips_around(self) -> Array:
        own = self.consulted
        return closeness(own.statistics, own.statistics, SURROUNDINGS) * own.slippery * own.count * own.purity

    def _on_ground_of(self, grips: Array) -> Array:
        """From 0 to 1 for each of the consulted: how far it is a slip on the ground of those marked.

        Look-alike grounds touch only at their fringes, so each prototype is judged together with those around it.
        """
        own = self.consulted
        gripped = (closeness(own.statistics, own.statistics, SAME_GROUND) * grips).max(axis=1, initial=0)
        share = self._slips_around @ gripped / np.maximum(self._slips_around.sum(axis=1), 1e-9)
        return own.slippery * np.interp(share, OVERLAPPING, (0, 1))


def spread(statistics: Array, prototypes: Array, strengths: Array, reach: float = LOCAL) -> Array:
    """For each patch, the most that any prototype's strength comes to at its distance."""
    active = strengths > 0.01
    return (closeness(statistics, prototypes[active], reach) * strengths[active]).max(axis=1, initial=0)


def closeness(statistics: Array, prototypes: Array, reach: float = LOCAL) -> Array:
    """(n, m) from 1 to 0: whether a patch is of a prototype's own ground, in the same light."""
    squares = np.square(plain_distances(statistics, prototypes) / reach)
    return 1 / (1 + squares * squares * squares)


def covering(prototypes: Prototypes, most: int) -> Array:
    """The rows of at most so many, each the farthest from those before it, favouring the well supported."""
    if len(prototypes) <= most:
        return np.arange(len(prototypes))
    rows, gaps, support = [], np.full(len(prototypes), 99.0), prototypes.support
    for _ in range(most):
        rows.append(row := (gaps * support).argmax())
        gaps = np.minimum(gaps, plain_distances(prototypes.statistics, prototypes.statistics[[row]])[:, 0])
        gaps[row] = -1
    return np.sort(rows)


def _lifted(probability: Array, lift: Array) -> Array:
    return np.where(lift > 0, expit(logit(probability.clip(1e-6, 1 - 1e-6)) + lift), probability)
