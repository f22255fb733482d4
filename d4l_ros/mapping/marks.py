"""Places that a person declares slippery, and the pieces in which they cross the radio."""

from __future__ import annotations

import struct
import zlib
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.mapping.layers import Window
from d4l_ros.sensing.geodesy import to_degrees, to_metres, utm_frame
from d4l_ros.values import Array

WGS84 = 'wgs84'  # the frame of longitudes and latitudes
CELL = 0.25  # m; a piece's corners lie on this lattice, and its edges within as much of the true ones
MAX_SPAN = 500.0  # m across one mark
MAX_COORDINATE = 2e7  # m; no UTM coordinate is as large
MAX_CORNERS = 11  # of a piece, which then fills an entry of the team's log
_HEADER = struct.Struct('>HIii')  # datum, number, and the cell from which the corners are counted in a byte each
_ZONES = [f'utm_{zone}{half}' for half in 'NS' for zone in range(1, 61)]  # the first datums


class Area(NamedTuple):
    """As a person gives it."""

    frame: str
    rings: Sequence[Array]  # each (n, 2): a point, a line or an outline, and then the outlines of any holes
    radius: float = 0.0  # m by which it is widened

    def in_metres(self) -> Area:
        """Checked, and in its UTM zone if it was in degrees."""
        points = np.concatenate([np.empty((0, 2)), *self.rings])
        if not len(points) or not 0 <= self.radius <= MAX_SPAN or not (len(points) > 2 or self.radius):
            raise InputError('A mark needs three corners, or else a point and a radius above 0.')
        if not (np.abs(points) <= ((180, 84) if self.frame == WGS84 else MAX_COORDINATE)).all():
            raise InputError(
                f'A mark has a point that does not exist in {self.frame}; check its coordinates and frame.'
            )
        if self.frame == WGS84:
            zone = utm_frame(*points[0].tolist())
            return Area(zone, [to_metres(zone, ring) for ring in self.rings], self.radius).in_metres()
        if np.ptp(points, axis=0).max() + 2 * self.radius > MAX_SPAN:
            raise InputError(f'A mark is over {MAX_SPAN:g} m across; check its coordinates and frame, or split it.')
        return self


class Piece(NamedTuple):
    """A small polygon without holes."""

    datum: int  # stands for its frame
    number: int  # the same for all pieces of one mark, and odd if that came from a file
    corners: Array  # (n, 2) int, in cells

    @classmethod
    def of(cls, body: bytes) -> Piece | None:
        if len(body) <= _HEADER.size or len(body) % 2:
            return None
        datum, number, *origin = _HEADER.unpack_from(body)
        return cls(datum, number, np.frombuffer(body[_HEADER.size :], np.uint8).reshape(-1, 2) + np.array(origin))

    def body(self) -> bytes:
        origin = self.corners.min(axis=0)
        return (
            _HEADER.pack(self.datum, self.number, *origin.tolist()) + (self.corners - origin).astype(np.uint8).tobytes()
        )

    @property
    def listed(self) -> bool:
        return bool(self.number % 2)

    def outline(self, site: str, frame: str) -> Array | None:
        """(n, 2) in metres of that frame, or None if it was given in one that has no known relation to it."""
        outline = self.corners * CELL
        if self.datum == _datum(site, frame):
            return outline
        if frame in _ZONES and self.datum < len(_ZONES):
            outline = to_metres(frame, to_degrees(_ZONES[self.datum], outline))
            return outline if (np.abs(outline) < MAX_COORDINATE).all() else None
        return None


def pieces(area: Area, site: str, *, listed: bool = False) -> Iterator[Piece]:
    """Any shape, with its bays and holes, as simple polygons that cover it."""
    frame, rings, radius = area.in_metres()
    points = np.concatenate(rings)
    origin = np.floor((points.min(axis=0) - radius) / CELL).astype(int) - 2
    width, height = np.ceil((points.max(axis=0) + radius) / CELL).astype(int) + 3 - origin
    covered = np.zeros((height, width), np.uint8)
    cv2.fillPoly(covered, [np.rint(ring / CELL - origin).astype(np.int32) for ring in rings], (1,))
    covered = (cv2.distanceTransform(1 - covered, cv2.DIST_L2, cv2.DIST_MASK_PRECISE) <= radius / CELL + 0.5).view(
        np.uint8
    )
    number = zlib.crc32(points.tobytes() + struct.pack('>d', radius)) & ~1 | listed
    return (Piece(_datum(site, frame), number, corners + origin) for corners in _polygons(covered))


def _polygons(covered: Array) -> Iterator[Array]:
    """Halve the picture until each part has a simple outline. The halves share a row, so that no gap is left."""
    x, y, width, height = cv2.boundingRect(covered)
    if not width:
        return
    covered = covered[y : y + height, x : x + width]
    contours, _ = cv2.findContours(np.pad(covered, 1), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    corners = cv2.approxPolyDP(contours[0], 1.0, closed=True)[:, 0] - 1
    if len(contours) == 1 and len(corners) <= MAX_CORNERS and max(width, height) <= 256:
        yield corners + np.array([x, y])
        return
    axis, side = (0, width) if width > height else (1, height)
    for start, end in ((0, side // 2 + 1), (side // 2, side)):
        half = covered[start:end] if axis else covered[:, start:end]
        yield from (each + np.array([x, y]) + start * np.eye(2, dtype=int)[axis] for each in _polygons(half.copy()))


def _datum(site: str, frame: str) -> int:
    """A localisation's `map` means nothing at another site."""
    return _ZONES.index(frame) if frame in _ZONES else len(_ZONES) + zlib.crc32(f'{site}\n{frame}'.encode()) % 60_000


def depths(outline: Array, points: Array) -> Array:
    """How far inside the outline (m, 2) each point (n, 2) lies, which is negative outside it."""
    contour = (outline - outline[0]).astype(np.float32)
    return np.array(
        [cv2.pointPolygonTest(contour, point, measureDist=True) for point in (points - outline[0]).tolist()]
    )


def painted(outlines: Sequence[Array], window: Window, margin: float) -> Array:
    """(rows, columns) bool: the cells inside any of the outlines, or within `margin` metres of one."""
    covered, reach = np.zeros(window.size[::-1], np.uint8), margin / window.resolution
    for outline in outlines:
        cells = outline / window.resolution - window.corner - 0.5
        if (cells.max(axis=0) > -reach - 1).all() and (cells.min(axis=0) < window.size + reach).all():
            polygon = [np.rint(cells).astype(np.int32)]
            cv2.polylines(cv2.fillPoly(covered, polygon, (1,)), polygon, True, (1,), max(1, round(2 * reach)))
    return covered.view(bool)
