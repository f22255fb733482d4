"""What one robot saw and published through a replay, packed for the page's time slider."""

from __future__ import annotations

from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np

from d4l_ros.report.grounds import SAME_KIND, Grounds, Swatch
from d4l_ros.report.maps import raster
from d4l_ros.report.overlay import shrink
from d4l_ros.report.page import data_url, to_json
from d4l_ros.values import KNOWN, Array, Maps, Prediction, Reason

TEAM_BYTES = 36_000_000  # of the page, for any team and any length of run
MAPS_SHARE = 0.15
MAX_SIDE = 480  # pixels

Frame = TypeVar('Frame')


class Reel(Generic[Frame]):
    """A frame a second until the budget is spent, then every two seconds throughout, then every four."""

    def __init__(self, budget: float) -> None:
        self.period = 1.0
        self._budget = budget  # bytes
        self._slots: dict[int, tuple[Frame, int]] = {}  # by the number of periods since the start, with their sizes
        self._size = 0

    @property
    def frames(self) -> list[Frame]:
        return [frame for frame, _ in self._slots.values()]

    def wants(self, seconds: float) -> bool:
        return seconds // self.period not in self._slots

    def add(self, seconds: float, frame: Frame, size: int) -> None:
        self._slots[int(seconds // self.period)] = frame, size
        self._size += size
        while self._size > self._budget and len(self._slots) > 1:
            self.period, slots, self._slots = 2 * self.period, self._slots, {}
            for number, kept in slots.items():
                self._slots.setdefault(number // 2, kept)
            self._size = sum(size for _, size in self._slots.values())


class Shot(NamedTuple):
    seconds: float
    json: str
    swatches: list[Swatch | None]  # for each of its prototypes
    known: tuple[int, int]  # patches, as slippery and as firm
    borrowed: tuple[int, int]  # those of them that it knew from ground which only teammates had felt


class Film:
    def __init__(self, name: str, grounds: Grounds, n_robots: int) -> None:
        self.shots = Reel[Shot]((1 - MAPS_SHARE) * TEAM_BYTES / n_robots)
        self.maps = Reel[str](MAPS_SHARE * TEAM_BYTES / n_robots)
        self._name, self._grounds = name, grounds

    def add_prediction(self, prediction: Prediction, seconds: float) -> None:
        if not self.shots.wants(seconds):
            return
        small = shrink(prediction, MAX_SIDE)
        rows, nearest = np.unique(prediction.nearest, return_inverse=True)
        felt = [self._felt(prediction, row) for row in rows.tolist()]
        foreign = np.array([bool(about and about['foreign']) for about, _ in felt], bool)[nearest]
        known, slippery = prediction.confidence >= KNOWN, prediction.probability > 0.5
        shot = {
            'seconds': round(seconds, 2),
            'picture': data_url(small.image.pixels, 'jpeg'),
            'size': small.image.pixels.shape[1::-1],
            'side': round(small.patch_size, 1),
            'centres': _whole(small.centres + 0.5),
            'ground': _whole(100 * prediction.ground),  # cm
            'probability': _whole(100 * prediction.probability),
            'traction': _whole(100 * np.nan_to_num(prediction.traction, nan=-0.01)),
            'known': _whole(known),
            'slippery': _whole(slippery),
            'reason': _whole(np.where(known, np.where(slippery, Reason.SLIPPERY, Reason.FIRM), prediction.reason)),
            'nearest': nearest.tolist(),
            'felt': [about for about, _ in felt],
        }
        counts = ((int(np.sum(each & slippery)), int(np.sum(each & ~slippery))) for each in (known, known & foreign))
        text = to_json(shot)
        self.shots.add(seconds, Shot(seconds, text, [swatch for _, swatch in felt], *counts), len(text))

    def add_maps(self, maps: Maps, seconds: float) -> None:
        if self.maps.wants(seconds):
            picture, box = raster(maps.slip, maps.felt, seen=maps.confidence)
            text = to_json({'seconds': round(seconds, 2), 'picture': picture, 'box': [round(at, 2) for at in box]})
            self.maps.add(seconds, text, len(text))

    def _felt(self, prediction: Prediction, row: int) -> tuple[dict[str, Any] | None, Swatch | None]:
        """What the page says of a prototype, and the patches that show it, unless it came with a starting model."""
        if row < 0:
            return None, None
        prototypes = prediction.prototypes
        author, slip, statistics = (
            str(prototypes.author[row]),
            bool(prototypes.slippery[row]),
            prototypes.statistics[row],
        )
        swatch, distance = self._grounds.nearest(author, slip, statistics)
        own = min(self._grounds.nearest(self._name, either, statistics)[1] for either in (False, True))
        about = {'author': author, 'slip': slip, 'foreign': author != self._name and own > SAME_KIND}
        return about, swatch if distance <= SAME_KIND else None


def _whole(values: Array) -> Any:
    return np.rint(values).astype(int).tolist()
