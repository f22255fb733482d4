"""All that one robot has seen and felt in one frame."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Mapping

import numpy as np

from d4l_ros.mapping.footprint import Sighting
from d4l_ros.mapping.layers import FOOTPRINT, Layers, Window, footprint_cells, spread
from d4l_ros.mapping.tiles import CONFIDENCE, GRIPPED, PROBABILITY, SEEN, SIDE, SLIPPED, TRACTION, WEIGHT, Key, Tiles
from d4l_ros.sensing.pose import Pose
from d4l_ros.values import Array
from d4l_ros.values.arrays import checked

MEMORY = 3.0  # earlier views weigh at most this many times a new one, so that the map follows the model
FORGOTTEN = 60.0  # s, after which earlier views weigh nothing against a new one
MAX_DISPLACED = 20_000  # labels that later ones replaced in their cells, and an undo can bring back; an hour of them
_AROUND = [(dx, dy) for dx in (-FOOTPRINT, FOOTPRINT) for dy in (-FOOTPRINT, FOOTPRINT)]


class SlipMap:
    """Times are seconds above 0 on the caller's clock, which never goes back."""

    def __init__(self, resolution: float, megabytes: float) -> None:
        self.resolution = resolution
        self.dropped = 0.0  # m² of tiles that had to make room
        self._max_bytes = 1e6 * megabytes
        self._tiles = Tiles()
        # Up to these times no sighting counts, and no firm one. After a restart the team's log renews the second.
        self._doubted = self._firm_doubted = 0.0
        self._displaced: deque[tuple[Key, tuple[int, int, int], float, float]] = deque(maxlen=MAX_DISPLACED)

    @property
    def n_bytes(self) -> int:
        return self._tiles.n_bytes

    def add(self, sighting: Sighting, now: float) -> None:
        if not len(sighting.cells):
            return
        for tile, inside, rows, columns in self._tiles.edit_cells(sighting.cells):
            cells, weight = tile[:, rows, columns], sighting.weight[inside]
            earlier = np.minimum(cells[WEIGHT], MEMORY * weight) * (cells[SEEN] > now - FORGOTTEN) * self._counts(cells)
            for plane, values in zip((PROBABILITY, CONFIDENCE, TRACTION), sighting[1:4], strict=True):
                cells[plane] += weight / (earlier + weight) * (values[inside] - cells[plane])
            cells[WEIGHT], cells[SEEN] = earlier + weight, now
            tile[:, rows, columns] = cells
        self._make_room()

    def add_moved(self, sighting: Sighting, resolution: float, pose: Pose, now: float) -> None:
        """Add one that was made on a lattice of that resolution, whose frame has that pose in ours."""
        if not len(sighting.cells):
            return
        ours = Window.around(pose.to_world((sighting.cells + 0.5) * resolution), self.resolution)
        theirs = Window.around(pose.to_local(ours.corners()), resolution)
        table, offsets = np.full(theirs.size[::-1], -1), sighting.cells - theirs.corner
        table[offsets[:, 1], offsets[:, 0]] = np.arange(len(offsets))
        # Each of our cells asks for one of theirs, which leaves no holes.
        sources = table.take(ours.lookup(theirs, pose.inverse()))
        chosen = sources[sources >= 0]
        cells = np.argwhere(sources >= 0)[:, ::-1] + ours.corner
        self.add(Sighting(cells, *(values[chosen] for values in sighting[1:])), now)

    def feel(self, x: float, y: float, now: float, *, slip: bool) -> None:
        """Take a label, and where the robot's centre was."""
        (key_x, column), (key_y, row) = (divmod(int(value // self.resolution), SIDE) for value in (x, y))
        tile, cell = self._tiles.edit((key_x, key_y)), (SLIPPED if slip else GRIPPED, row, column)
        if 0 < tile[cell] < now:
            self._displaced.append(((key_x, key_y), cell, tile[cell], now))
        tile[cell] = max(tile[cell], now)
        for dx, dy in _AROUND:  # its footprint may reach into these
            self._tiles.edit((int((x + dx) // self.resolution) // SIDE, int((y + dy) // self.resolution) // SIDE))
        self._make_room()

    def doubt(self, now: float, *, only_firm: bool = False) -> None:
        """Make unknown all that was predicted so far, or only what looked firm."""
        self._firm_doubted = now
        if not only_firm:
            self._doubted = now

    def take_back(self, since: float, until: float = math.inf) -> None:
        """Forget the labels between these times, and bring back those that they displaced."""
        since = max(since, 0)
        for key in self.tiles():
            if self._tiles.peek(key)[SLIPPED : GRIPPED + 1].max() > since:
                felt = self._tiles.edit(key)[SLIPPED : GRIPPED + 1]
                felt[(felt > since) & (felt <= until)] = 0
        for key, cell, earlier, later in self._displaced:
            if earlier <= since < later <= until:
                tile = self._tiles.edit(key)
                tile[cell] = max(tile[cell], earlier)
        standing = (each for each in self._displaced if not since < each[3] <= until)
        self._displaced = deque(standing, MAX_DISPLACED)

    def forget_sightings(self, since: float) -> None:
        since = max(since, 0)
        for key in self.tiles():
            if self._tiles.peek(key)[SEEN].max() > since:
                tile = self._tiles.edit(key)
                seen = tile[SEEN] > since
                tile[PROBABILITY, seen] = tile[CONFIDENCE, seen] = tile[SEEN, seen] = 0

    def tiles(self) -> list[Key]:
        return self._tiles.keys()

    def read(self, window: Window) -> Layers:
        """The window is on this map's own lattice."""
        pad = 2 * footprint_cells(self.resolution) + 1  # labels reach in from outside, and are overruled from further
        planes = self._tiles.read(window.corner - pad, window.size + 2 * pad)
        spread(planes[SLIPPED], planes[GRIPPED], self.resolution)
        if self._firm_doubted:
            planes[CONFIDENCE] *= self._counts(planes)
        return Layers(*planes[:, pad:-pad, pad:-pad])

    def read_moved(self, window: Window, pose: Pose) -> Layers:
        """The window is in a frame that has that pose in ours."""
        ours = Window.around(pose.to_world(window.corners()), self.resolution)
        sources = window.lookup(ours, pose)
        return Layers(*(layer.take(sources) for layer in self.read(ours)))

    def gripped_lately(self, points: Array, seconds: float, now: float) -> bool:
        """Whether it did at all these points (n, 2), which lie near each other."""
        window = Window.around(points, self.resolution)
        columns, rows = (np.floor(points / self.resolution).astype(int) - window.corner).T
        return bool((self.read(window).gripped[rows, columns] > now - seconds).all())

    def snapshot(self) -> dict[str, Array]:
        numbers = {'resolution': self.resolution, 'doubted': self._doubted, 'dropped': self.dropped}
        return self._tiles.snapshot() | {name: np.array(number, float) for name, number in numbers.items()}

    @classmethod
    def restored(cls, snapshot: Mapping[str, Array], megabytes: float, now: float) -> SlipMap:
        """`now` is when the snapshot was taken."""
        restored = cls(float(checked(snapshot, 'resolution', (), float, limits=(0.05, 2))), megabytes)
        restored._doubted = float(checked(snapshot, 'doubted', (), float, limits=(0, now)))
        restored._firm_doubted = restored._doubted
        restored.dropped = float(checked(snapshot, 'dropped', (), float, limits=(0, 1e18)))
        restored._tiles = Tiles.restored(snapshot, now)
        return restored

    def _counts(self, planes: Array) -> Array:
        return planes[SEEN] > np.where(planes[PROBABILITY] < 0.5, self._firm_doubted, self._doubted)

    def _make_room(self) -> None:
        while self._tiles.n_bytes > self._max_bytes:
            self._tiles.drop_oldest()
            self.dropped += (SIDE * self.resolution) ** 2
