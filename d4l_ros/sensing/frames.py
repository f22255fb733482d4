"""The tree of static transforms, by the rules of tf2's `BufferCore`."""

from __future__ import annotations

import math
from typing import TypeVar

import numpy as np
from scipy.spatial.transform import Rotation

from d4l_ros.values import Array, Transform

Entry = TypeVar('Entry')

MAX_FRAMES = 2000  # a robot has some dozens
NORM_TOLERANCE = 0.01  # tf2's, on the square of a quaternion's length


def plain(frame: str) -> str:
    """ROS 1 writes a frame with or without a leading slash."""
    return frame.lstrip('/')


def refusal(transform: Transform) -> str:
    """Why tf2 would ignore it, or '' if it would not."""
    parent, child = plain(transform.parent), plain(transform.child)
    if not (parent and child):
        return 'has an empty frame id'
    if parent == child:
        return 'joins the frame to itself'
    if not all(map(math.isfinite, (*transform.translation, *transform.rotation))):
        return 'holds a NaN or an infinity'
    if not abs(sum(part * part for part in transform.rotation) - 1) < NORM_TOLERANCE:
        return f'has a quaternion of length {math.hypot(*transform.rotation):.3g}'
    return ''


class Frames:
    """A frame has one parent: that of the latest sound transform to it."""

    def __init__(self) -> None:
        self._links: dict[str, tuple[str, tuple[float, ...], tuple[float, ...]]] = {}  # by child
        self._refusals: dict[str, str] = {}  # likewise
        self._moving: dict[str, bool] = {}  # likewise

    def add(self, transform: Transform) -> bool:
        """Return whether it is news."""
        child, link = plain(transform.child), (plain(transform.parent), transform.translation, transform.rotation)
        if why := refusal(transform):
            return child not in self._links and _put(self._refusals, child, why)
        # A joint on the move is no news, since its pose is of no use.
        was_moving = self._moving.get(child, False)
        _put(self._moving, child, transform.moving)
        return (_put(self._links, child, link) and not transform.moving) or was_moving != transform.moving

    def root(self, frame: str) -> str:
        return self._ancestry(frame)[-1]

    def moving_joint(self, frame: str, within: str) -> str:
        """One that lies between the two frames, or ''."""
        shared = set(self._ancestry(within))
        return next((name for name in self._ancestry(frame) if self._moving.get(name) and name not in shared), '')

    def parents(self) -> list[str]:
        return [parent for parent, _, _ in self._links.values()]

    def pose(self, frame: str, within: str) -> Array | None:
        """The pose (4, 4) of one frame in another, if they are joined."""
        ours, theirs = self._ancestry(frame), self._ancestry(within)
        shared = set(theirs)
        if (common := next((name for name in ours if name in shared), None)) is None:
            return None
        return np.linalg.solve(self._chain(theirs[: theirs.index(common)]), self._chain(ours[: ours.index(common)]))

    def gap(self, frame: str, within: str) -> str:
        """Say where the chain between two frames breaks, for a sentence."""
        known = {*self._links, *self.parents(), *self._refusals}
        if not known:
            return 'nothing has arrived on tf_static'
        if unknown := [name for name in (plain(frame), plain(within)) if name not in known]:
            alike = sorted(name for name in known if name.endswith(f'/{unknown[0]}') or unknown[0].endswith(f'/{name}'))
            return f'tf_static has no frame {unknown[0]}' + (f', though it has {alike[0]}' if alike else '')
        *below, end = self._ancestry(frame)
        if end in self._links:
            return f'the transforms form a loop at {self._links[end][0]}'
        hanging = f'it hangs from {end}, and ' if below else ''
        if end in self._refusals:
            return f'{hanging}tf2 ignores the transform to {end}, which {self._refusals[end]}'
        return f'{hanging}{end} has no parent on tf_static'

    def _ancestry(self, frame: str) -> list[str]:
        """The frame, its parent and so on, up to the root or once round a loop."""
        chain, name = {}, plain(frame)
        while name not in chain:
            chain[name] = True
            name = self._links[name][0] if name in self._links else name
        return list(chain)

    def _chain(self, frames: list[str]) -> Array:
        """The pose of the first of these frames in the parent of the last."""
        pose = np.eye(4)
        for frame in frames:
            (_, translation, rotation), step = self._links[frame], np.eye(4)
            step[:3, :3], step[:3, 3] = Rotation.from_quat(rotation).as_matrix(), translation
            pose = step @ pose
        return pose


def _put(table: dict[str, Entry], frame: str, entry: Entry) -> bool:
    news = table.get(frame) != entry and (frame in table or len(table) < MAX_FRAMES)
    if news:
        table[frame] = entry
    return news
