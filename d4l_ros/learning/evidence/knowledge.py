"""What the evidence says about ground: what to rehearse on, where the weights must give way, and what is known."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from scipy.special import expit, logit

from d4l_ros.learning.evidence import ledger
from d4l_ros.learning.evidence.doubt import Doubts
from d4l_ros.learning.evidence.ledger import Entry
from d4l_ros.learning.evidence.prototypes import Prototypes
from d4l_ros.learning.likeness import distances, familiarity, plain_distances
from d4l_ros.values import Array

MAX_CONSULTED = 128  # prototypes of each class
MIN_SUPPORT = 0.25
LOCAL = 1.0  # the distance at which a prototype has half its say over a patch
INSISTENCE = 1.0  # the log odds of slip that a slippery prototype demands
LIFT_GAIN = 2.0
# A slip stops insisting once its look has been gripped on for this long afterwards, by its author or by anyone.
FORGIVEN_BY_AUTHOR, FORGIVEN_BY_TEAM = 300.0, 1800.0  # s
ONE_CLASS_CAUTION = 1.3  # stretches distances while nothing shows where firm ground ends
INSEPARABLE = 0.4  # prototypes this near are of one look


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
    def insisting(self) -> Array:
        """Which of the consulted are slips that no later grip has outlived."""
        own, firm = self.consulted, self._believed[~self._believed.slippery]
        firm = firm[firm.felt > own.felt.min(initial=np.inf) + FORGIVEN_BY_AUTHOR]
        patience = np.where(own.author[:, None] == firm.author, FORGIVEN_BY_AUTHOR, FORGIVEN_BY_TEAM)
        outlived = (firm.felt > own.felt[:, None] + patience) & (
            plain_distances(own.statistics, firm.statistics) < LOCAL
        )
        return own.slippery & ~outlived.any(axis=1)

    def lifts(self, probabilities: Array) -> Array:
        """For each of the consulted, the log odds to add around it, given the weights' probability of slip there.

        Where the weights can tell slip from the grip beside it, there is nothing to add. Where they cannot, or have
        not yet learned to, the slip wins.
        """
        shortfall = np.maximum(INSISTENCE - logit(probabilities.clip(1e-6, 1 - 1e-6)), 0)
        return self.insisting * self.consulted.support**2 * (shortfall + np.minimum(shortfall * (LIFT_GAIN - 1), 2))

    def lift(self, statistics: Array, lifts: Array) -> Array:
        """The log odds to add for each patch."""
        active = lifts > 0
        return (closeness(statistics, self.consulted.statistics[active]) * lifts[active]).max(axis=1, initial=0)

    def judge(
        self, statistics: Array, probability: Array, predict: Callable[[Array], Array] | None
    ) -> tuple[Array, Array]:
        """The patches' probability of slip as corrected, and the confidence in it.

        `predict` gives the weights' probability for any statistics; a model that reads pixels has none.
        """
        own, caution = self.consulted, self._heeded
        if not len(own):
            return probability, np.zeros(len(statistics))
        if predict is None:
            slips, firm = own.statistics[self.insisting], own.statistics[~own.slippery]
            caution = np.vstack([caution, slips[(plain_distances(slips, firm) < INSEPARABLE).any(axis=1)]])
            agreed = np.ones(len(own), bool)
        else:
            theirs = predict(own.statistics)
            lifts = self.lifts(theirs)
            probability = _lifted(probability, self.lift(statistics, lifts))
            agreed = (_lifted(theirs, self.lift(own.statistics, lifts)) > 0.5) == own.slippery
        confidence = np.zeros(len(statistics))
        for slip in (False, True):
            rows = (probability > 0.5) == slip
            apart = distances(statistics[rows], own.statistics[agreed & (own.slippery == slip)])
            confidence[rows] = familiarity(
                apart.min(axis=1, initial=99) * (1 if own.slippery.any() else ONE_CLASS_CAUTION)
            )
        confidence *= np.where(probability > 0.5, 1, 1 - closeness(statistics, caution).max(axis=1, initial=0))
        return probability, confidence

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
    def _heeded(self) -> Array:
        everyone = self.prototypes
        slips = everyone[everyone.slippery & np.isin(everyone.author, list(self.doubts.heeded))]
        return slips.statistics[covering(slips, MAX_CONSULTED)]


def closeness(statistics: Array, prototypes: Array) -> Array:
    """(n, m) from 1 to 0: whether a patch is of a prototype's own ground, in the same light."""
    squares = np.square(plain_distances(statistics, prototypes) / LOCAL)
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
