"""The one rule for whether ground is known. `docs/sight.md` explains it.

Ground is known if it looks like ground that was felt, once light and camera are allowed for. Firm needs a close
likeness, and no closer one to slippery ground or to firm ground that has been wetted. Slippery needs only a loose one.

A random search fitted the constants to two sets of real images and to simulated worlds. They were then rounded.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from d4l_ros.learning.constants import OVER_STATISTICS
from d4l_ros.learning.evidence.knowledge import Estimate
from d4l_ros.learning.evidence.prototypes import Prototypes
from d4l_ros.learning.features import CONTRAST_PER_FINENESS, STATISTICS
from d4l_ros.learning.likeness import plain_distances
from d4l_ros.values import KNOWN, Array, Reason
from d4l_ros.values.arrays import checked
from d4l_ros.values.kernels import inlined, kernel

DOUBTED = 0.8 * KNOWN  # the confidence in ground that looks firm, but may be wet or slippery, or is barely so
_UNEVENNESSES = (8, 9)  # their places among the statistics
_FAR = 99.0  # tolerances


class Allowance(NamedTuple):
    """What light and camera may change at no cost. Light is in natural logarithms, patch minus prototype."""

    darker: float = 0.12  # automatic exposure wanders by this much; wet ground is darker still
    brighter: float = 0.4  # more would let frost and snow pass for the paving under them
    white_balance: float = 0.15  # of red against blue, either way
    tint: float = 0.02  # of green against both, either way
    # Sun is warm and shade is blue. Each unit of red against blue explains this much brightness, in its own direction.
    daylight: float = 5.0
    sun: float = 0.25  # the most red against blue that it adds
    shade: float = 1.9  # the most brightness that it takes
    shade_blueness: float = 0.5  # that it may add for each unit of brightness that it takes
    shade_magenta: float = 0.1  # likewise
    softer: float = 2.2  # in standardised fineness; a blur of one pixel, or hard compression
    sharper: float = 0.85
    evener: float = 1.2  # in both standardised unevennesses; a patch far away averages over more ground
    wet_least: float = 0.3  # water takes this much brightness, or up to `wet_most`, and leaves the colour
    wet_most: float = 0.9


class Verdict(NamedTuple):
    confidence: Array  # (n,) from 0 to 1
    reason: Array  # (n,) each a `Reason`
    nearest: Array  # (n,) the row in `prototypes` of the likest felt ground of the predicted class, or -1
    prototypes: Prototypes


@dataclass(frozen=True)
class Support:
    """A model file carries its own."""

    allowance: Allowance = Allowance()
    # The least tolerance in each standardised statistic. Those that compression changes most are wide.
    tolerance: tuple[float, ...] = (0.18, 0.55, 0.3, 0.4, 0.8, 1.4, 2.4, 3.5, 0.5, 0.75, 5.0)
    # The rest of it is the scatter of the prototypes around, within this plain distance. Real ground scatters more.
    scatter_reach: float = 2.2
    slippery_radius: float = 3.0  # tolerances; firm has 1
    # Tolerances by which wet or slippery ground must be the nearer, so that shade that was gripped on stays firm.
    wet_margin: float = 0.15
    undecided: float = 0.4  # of slip; between this and one half lies half of the slippery ground that is taken for firm

    def judge(self, statistics: Array, estimate: Estimate) -> Verdict:
        """`statistics` (n, STATISTICS) are those of patches, each pooled with the like ones around it."""
        firm, n_patches = estimate.probability <= 0.5, len(statistics)
        distance, wet, nearest = np.empty(n_patches), np.full(n_patches, _FAR), np.empty(n_patches, np.int64)
        distance[firm], wet[firm], nearest[firm] = self._nearest(statistics[firm], estimate.firm, firm=True)
        loose, _, rows = self._nearest(statistics[~firm], estimate.slippery, firm=False)
        distance[~firm], nearest[~firm] = loose / self.slippery_radius, rows + len(estimate.firm) * (rows >= 0)
        slippery = np.full(n_patches, _FAR)
        slippery[firm] = self._nearest(statistics[firm], estimate.slippery, firm=True)[0]
        nearer = np.minimum(distance - self.wet_margin, 1)
        caps = {
            Reason.MAY_BE_WET: np.where(wet < nearer, DOUBTED, 1),
            Reason.UNFAMILIAR: 1 / (1 + distance**6),
            Reason.CONTESTED: np.minimum(1 - firm * estimate.objection, np.where(slippery < nearer, DOUBTED, 1)),
            Reason.UNDECIDED: np.where(firm & (estimate.probability > self.undecided), DOUBTED, 1),
        }
        known = np.where(firm, Reason.FIRM, Reason.SLIPPERY)
        reason = np.select([cap < KNOWN for cap in caps.values()], list(caps), known).astype(np.int8)
        return Verdict(
            np.minimum.reduce(list(caps.values())), reason, nearest, _joined(estimate.firm, estimate.slippery)
        )

    def to_arrays(self) -> dict[str, Array]:
        return {name: np.array(value, float) for name, value in self._constants().items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Support:
        values: dict[str, Any] = {
            name: checked(arrays, name, np.shape(example), float, limits=(1e-3, 1e3)).tolist()
            for name, example in cls()._constants().items()
        }
        allowance = Allowance(*(values.pop(name) for name in Allowance._fields))
        return cls(allowance, tuple(values.pop('tolerance')), **values)

    def _constants(self) -> dict[str, Any]:
        return self.allowance._asdict() | {name: value for name, value in vars(self).items() if name != 'allowance'}

    def _nearest(self, statistics: Array, prototypes: Prototypes, *, firm: bool) -> tuple[Array, Array, Array]:
        """In tolerances, the distance to the nearest prototype and to the nearest wetted one; and the former's row."""
        limit, centres = OVER_STATISTICS.limit, prototypes.statistics.astype(float)
        weights = prototypes.count * np.exp(-np.square(plain_distances(centres, centres) / self.scatter_reach) / 2)
        weights /= weights.sum(axis=1, keepdims=True)
        scatter = weights @ np.square(centres) - np.square(weights @ centres)
        scatter[:, :2] = 0  # brightness and warmth are for light to explain, or two grounds would vouch for a third
        precisions = 1 / (np.square(self.tolerance) + scatter)
        points = statistics.astype(float).clip(-limit, limit)  # the range of a prototype, which lush grass is beyond
        units = OVER_STATISTICS.spread.astype(float)
        return _search(points, centres.clip(-limit, limit), precisions, units, self.allowance, firm)


def _joined(first: Prototypes, second: Prototypes) -> Prototypes:
    names = [field.name for field in dataclasses.fields(first)]
    return Prototypes(*(np.concatenate([getattr(first, name), getattr(second, name)]) for name in names))


@kernel
def _search(
    points: Array, centres: Array, precisions: Array, units: Array, allow: Allowance, firm: bool
) -> tuple[Array, Array, Array]:
    """`units` turn the standardised brightness, red against blue and green back into logarithms."""
    dry, wet, rows = np.full(len(points), _FAR**2), np.full(len(points), _FAR**2), np.full(len(points), -1)
    change = np.empty(STATISTICS)
    for n in range(len(points)):
        for m in range(len(centres)):
            precision = precisions[m]
            for i in range(STATISTICS):
                change[i] = points[n, i] - centres[m, i]
            # Sharpness moves fineness and contrast together. Take the amount that explains most.
            slope = CONTRAST_PER_FINENESS * precision[3]
            focus = (slope * change[3] + precision[4] * change[4]) / (slope * CONTRAST_PER_FINENESS + precision[4])
            focus = min(max(focus, -allow.softer), allow.sharper)
            change[3] -= CONTRAST_PER_FINENESS * focus
            change[4] -= focus
            for i in _UNEVENNESSES:
                change[i] -= min(max(change[i], -allow.evener), 0)
            texture = 0.0
            for i in range(3, STATISTICS):
                texture += precision[i] * change[i] * change[i]

            brightness, warmth, green = change[0] * units[0], change[1] * units[1], change[2] * units[2]
            # Any light may explain slippery ground. For firm, the colour must bear the light out, since mud is
            # warmer and darker than the paving beside it.
            shade = min(max(-brightness - allow.darker, 0), allow.shade)
            sun, warmest = allow.daylight * allow.sun, allow.sun
            if firm:
                shade = min(shade, allow.daylight * max(-warmth, 0))
                sun = min(sun, allow.daylight * max(warmth, 0))
                warmest = max(warmest + min(brightness, 0), allow.white_balance)
            bluest, least_green = (
                allow.white_balance + allow.shade_blueness * shade,
                allow.tint + allow.shade_magenta * shade,
            )
            squared = (
                texture
                + precision[0] * _beyond(brightness, -allow.darker - shade, allow.brighter + sun, units[0])
                + precision[1] * _beyond(warmth, -bluest, warmest, units[1])
                + precision[2] * _beyond(green, -least_green, allow.tint, units[2])
            )
            if squared < dry[n]:
                dry[n], rows[n] = squared, m
            squared = (
                texture
                + precision[0] * _beyond(brightness, -allow.wet_most, -allow.wet_least, units[0])
                + precision[1] * _beyond(warmth, -allow.white_balance, allow.white_balance, units[1])
                + precision[2] * _beyond(green, -allow.tint, allow.tint, units[2])
            )
            wet[n] = min(wet[n], squared)
    return np.sqrt(dry), np.sqrt(wet), rows


@inlined
def _beyond(value: float, low: float, high: float, unit: float) -> float:
    """The square of how far the value lies outside these limits, in that unit."""
    return ((value - min(max(value, low), high)) / unit) ** 2
