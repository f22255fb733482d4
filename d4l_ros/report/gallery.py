"""Picks a robot's best and worst images, by what it felt when it drove over their ground."""

from __future__ import annotations

from dataclasses import dataclass, field

from d4l_ros.report.overlay import shrink
from d4l_ros.values import KNOWN, LabelledPatches, Prediction

MAX_SIDE = 424  # pixels
SPACING = 0.5  # s between candidates
MAX_WAITING = 32  # candidates whose ground may yet be driven over


@dataclass
class Hindcast:
    """The patches of one image that turned out to be of one class."""

    slip: bool
    n_patches: int = 0
    credit: float = 0.0  # the sum of the probabilities that they gave to this class

    @property
    def probability(self) -> float:
        """The mean probability of slip that these patches were given."""
        mean = self.credit / self.n_patches
        return mean if self.slip else 1 - mean

    @property
    def merit(self) -> float:
        """The mean credit, drawn towards a half so that one lucky patch does not win."""
        return (self.credit + 1) / (self.n_patches + 2)


@dataclass(frozen=True, eq=False)
class Example:
    prediction: Prediction
    seconds: float  # into the replay
    hindcasts: dict[bool, Hindcast] = field(default_factory=dict)  # by whether the robot slipped

    @property
    def is_known(self) -> bool:
        return bool(2 * (self.prediction.confidence >= KNOWN).sum() > len(self.prediction.confidence))


class Gallery:
    def __init__(self) -> None:
        self.latest: Example | None = None
        self._waiting: dict[int, Example] = {}  # by stamp, oldest first
        self._winners: list[Example] = []

    def see(self, prediction: Prediction, seconds: float) -> None:
        if self.latest is not None and seconds < self.latest.seconds + SPACING:
            return
        self.latest = self._waiting[prediction.image.stamp_ns] = Example(shrink(prediction, MAX_SIDE), seconds)
        if len(self._waiting) > MAX_WAITING:
            oldest = self._waiting.pop(next(iter(self._waiting)))
            self._winners = [example for _, example, _ in _judge([*self._winners, oldest])]

    def add_label(self, labelled: LabelledPatches) -> None:
        slip = labelled.label.slip
        for stamp_ns, probability in zip(labelled.seen_ns.tolist(), labelled.probability.tolist(), strict=True):
            if example := self._waiting.get(stamp_ns):
                hindcast = example.hindcasts.setdefault(slip, Hindcast(slip))
                hindcast.n_patches += 1
                hindcast.credit += probability if slip else 1 - probability

    def winners(self) -> list[tuple[str, Example, Hindcast]]:
        """The 'Best' and the 'Worst' image of each class that the robot has felt."""
        return _judge([*self._winners, *self._waiting.values()])


def _judge(examples: list[Example]) -> list[tuple[str, Example, Hindcast]]:
    winners = []
    for slip in (True, False):
        entries = [(example, example.hindcasts[slip]) for example in examples if slip in example.hindcasts]
        # Of unknown ground the robot claimed nothing, so it is shown only for want of anything else.
        entries = [entry for entry in entries if entry[0].is_known] or entries
        entries.sort(key=lambda entry: entry[1].merit)
        if entries:
            winners.append(('Best', *entries[-1]))
        if entries and entries[0][0] is not entries[-1][0]:
            winners.append(('Worst', *entries[0]))
    return winners
