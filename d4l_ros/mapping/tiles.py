"""An endless lattice of cells, of which only the tiles that were written take memory, and most of those little."""

from __future__ import annotations

import itertools
import zlib
from collections import OrderedDict
from collections.abc import Iterator, Mapping

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.values import Array
from d4l_ros.values.arrays import checked

SIDE = 64  # cells; large enough to compress well, and small enough to follow a track
# The planes of a tile. The three times are seconds on the map's clock, and 0 for never.
PROBABILITY, CONFIDENCE, SEEN, SLIPPED, GRIPPED, TRACTION, WEIGHT = range(7)
N_PLANES = WEIGHT + 1
MAX_OPEN = 40  # tiles of 0.2 MB; a window of the default size lies on 25 at most
MAX_TILES = 250_000  # more than fit the largest map.memory
MAX_INDEX = 2**31
_STEPS = np.array([200, 200, 2, 2, 2, 200])[:, None, None]  # to a unit, when packed; the weight is not kept
_UNPACKED_BYTES = 4 * len(_STEPS) * SIDE**2
_OVERHEAD = 300  # bytes that Python spends on a packed tile

Key = tuple[int, int]


class Tiles:
    def __init__(self) -> None:
        self.n_bytes = 0  # of those that are packed
        self._packed: OrderedDict[Key, bytes] = OrderedDict()  # the longest unchanged first
        self._open: OrderedDict[Key, Array] = OrderedDict()  # the longest unused first
        self._changed: set[Key] = set()  # since they were packed

    def keys(self) -> list[Key]:
        return sorted(self._packed.keys() | self._changed)

    def edit(self, key: Key) -> Array:
        """The tile (N_PLANES, SIDE, SIDE), to be changed before any other is asked for."""
        self._changed.add(key)
        return self._opened(key)

    def edit_cells(self, cells: Array) -> Iterator[tuple[Array, Array, Array, Array]]:
        """For the cells (n, 2) that lie near each other: each tile, which of them it holds, their rows and columns."""
        keys, (columns, rows) = cells // SIDE, (cells % SIDE).T
        for key in _keys_between(keys.min(axis=0), keys.max(axis=0)):
            if (inside := (keys[:, 0] == key[0]) & (keys[:, 1] == key[1])).any():
                yield self.edit(key), inside, rows[inside], columns[inside]

    def read(self, corner: Array, size: Array) -> Array:
        """A copy (WEIGHT, rows, columns) of `size` cells along x and y, from the cell `corner` on."""
        planes = np.zeros((WEIGHT, size[1], size[0]))
        for key in _keys_between(corner // SIDE, (corner + size - 1) // SIDE):
            if key in self._packed or key in self._changed:
                start = np.array(key) * SIDE
                low, high = np.maximum(start, corner), np.minimum(start + SIDE, corner + size)
                planes[_span(low - corner, high - corner)] = self._opened(key)[:WEIGHT][
                    _span(low - start, high - start)
                ]
        return planes

    def peek(self, key: Key) -> Array:
        """A tile that exists, only to be read."""
        return self._open[key] if key in self._open else _unpack(self._packed[key])

    def drop_oldest(self) -> None:
        """Of the few that have lain unchanged longest, one without slips for choice."""
        oldest = list(itertools.islice(self._packed, 8))
        key = next((key for key in oldest if not self.peek(key)[SLIPPED].any()), oldest[0])
        for spared in oldest[: oldest.index(key)]:
            self._packed.move_to_end(spared)
        self.n_bytes -= len(self._packed.pop(key)) + _OVERHEAD
        if key not in self._changed:
            self._open.pop(key, None)

    def snapshot(self) -> dict[str, Array]:
        packed = {**self._packed, **{key: _pack(self._open[key]) for key in sorted(self._changed)}}
        return {
            'keys': np.array(list(packed), np.int64).reshape(-1, 2),
            'lengths': np.array([len(data) for data in packed.values()], np.int64),
            'data': np.frombuffer(b''.join(packed.values()), np.uint8),
        }

    @classmethod
    def restored(cls, snapshot: Mapping[str, Array], latest: float) -> Tiles:
        """No time in it may be after `latest`."""
        keys = checked(snapshot, 'keys', (None, 2), np.int64, limits=(-MAX_INDEX, MAX_INDEX))
        if len(keys) > MAX_TILES:
            raise InputError('its map is larger than any that a robot keeps')
        lengths = checked(snapshot, 'lengths', (len(keys),), np.int64, limits=(1, 2 * _UNPACKED_BYTES))
        data, tiles = checked(snapshot, 'data', (int(lengths.sum()),), np.uint8, limits=(0, 255)), cls()
        for (x, y), end, length in zip(keys.tolist(), lengths.cumsum().tolist(), lengths.tolist(), strict=True):
            packed = data[end - length : end].tobytes()
            try:
                tile = _unpack(packed)
                sound = tile[[PROBABILITY, CONFIDENCE, TRACTION]].max() <= 1 and tile[SEEN:].max() <= latest + 1
            except (zlib.error, ValueError):
                sound = False
            if not sound:
                raise InputError('its map is damaged')
            tiles._store((x, y), packed)
        return tiles

    def _opened(self, key: Key) -> Array:
        if key not in self._open:
            self._open[key] = _unpack(self._packed[key]) if key in self._packed else np.zeros((N_PLANES, SIDE, SIDE))
            if len(self._open) > MAX_OPEN:
                closing, tile = self._open.popitem(last=False)
                if closing in self._changed:
                    self._changed.remove(closing)
                    self._store(closing, _pack(tile))
        self._open.move_to_end(key)
        return self._open[key]

    def _store(self, key: Key, packed: bytes) -> None:
        before = self._packed.pop(key, None)
        self.n_bytes += len(packed) + (_OVERHEAD if before is None else -len(before))
        self._packed[key] = packed


def _keys_between(low: Array, high: Array) -> Iterator[Key]:
    return itertools.product(range(low[0], high[0] + 1), range(low[1], high[1] + 1))


def _span(low: Array, high: Array) -> tuple[slice, slice, slice]:
    return slice(None), slice(low[1], high[1]), slice(low[0], high[0])


def _pack(tile: Array) -> bytes:
    # Rounding down never makes a cell known. Bytes of like rank are put together, since most of them are alike.
    whole = np.clip(tile[:WEIGHT] * _STEPS + 1e-6, 0, 2**32 - 1).astype('<u4')
    return zlib.compress(whole.reshape(-1, 1).view(np.uint8).T.tobytes(), 3)


def _unpack(packed: bytes) -> Array:
    ranks = np.frombuffer(zlib.decompressobj().decompress(packed, _UNPACKED_BYTES + 1), np.uint8).reshape(4, -1)
    tile = np.zeros((N_PLANES, SIDE, SIDE))
    # A tile that ends before its traction has none, which a 0 stands for.
    n_planes = TRACTION if ranks.shape[1] == TRACTION * SIDE**2 else WEIGHT
    tile[:n_planes] = np.column_stack(tuple(ranks)).view('<u4').reshape(n_planes, SIDE, SIDE) / _STEPS[:n_planes]
    return tile
