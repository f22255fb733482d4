"""Refines the robot's step between two views until their textures lie on each other.

A step is the pose (4, 4) of the later base frame in the earlier one.
"""

from __future__ import annotations

from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import ArrayLike

from d4l_ros.sensing.ground_view import GroundView
from d4l_ros.values import Array

_CELL = 10  # pixels along a side, of which every other one is a probe
_PROBES = (_CELL // 2) ** 2
_ONES = np.ones(_PROBES, np.float32)  # a product with it is the quickest sum over each cell
_LEAST_CELLS = 20  # a smaller overlap proves little, so the missing cells count as unlike
_ALIKE = 0.6  # correlation, which unrelated cells seldom reach
_MISFIT = 0.1  # mean square below which a cell gains little more weight
_SETTLED = 0.1  # of the texture's deviation

# Small shifts along x, y and z, and small turns about them.
_MOVES = np.zeros((6, 4, 4))
_MOVES[[0, 1, 2], [0, 1, 2], 3] = 1
_MOVES[[3, 4, 5], [2, 0, 1], [1, 2, 0]] = 1
_MOVES[[3, 4, 5], [1, 2, 0], [2, 0, 1]] = -1
# How far a robot strays from a level arc, in m and rad. This settles only what the picture leaves open.
_USUAL = np.array([100, 0.02, 0.02, 0.05, 0.05, 100])
_STIFFNESS = 10 / _USUAL**2  # about ten probes err together
_PRIOR = np.diag(_STIFFNESS)


class Fit(NamedTuple):
    step: Array
    cover: float  # the share of the ground in both views that looks alike under this step
    crossing: float = 0.0  # the share of the texture's edges that tell driving forward from rest and from a slide


class Aligner:
    """Gauss-Newton on the textures' difference, in all six degrees of freedom since bumps pitch and roll a camera."""

    def __init__(self, view: GroundView, iterations: int) -> None:
        self._view, self._iterations = view, iterations
        self._unseen = np.where(view.seen, 0, np.nan).astype(np.float32)
        inner = cv2.erode(view.seen.astype(np.uint8), np.ones((3, 3), np.uint8), borderValue=0) > 0
        inner = np.pad(inner, [(0, -side % _CELL) for side in inner.shape])
        v, u = (_cells(index) for index in np.mgrid[: inner.shape[0], : inner.shape[1]])
        kept = inner[v, u].sum(axis=1) >= _PROBES / 3
        v, u = v[kept], u[kept]
        self._inner = inner[v, u]  # (cells, probes)
        self._indices = np.where(self._inner, v * view.seen.shape[1] + u, 0)
        self._pixels = pixels = np.array([u, v, np.ones_like(u)], np.float32).reshape(3, -1)
        # How the probes flow (9, n) with each entry of a homography that is near the identity.
        self._flow_u = np.vstack([pixels, 0 * pixels, -pixels[0] * pixels])
        self._flow_v = np.vstack([0 * pixels, pixels, -pixels[1] * pixels])
        self._moved_ground = _MOVES @ view.to_ground
        forward = self._entries(np.eye(4))[0]
        self._forward_flow = (forward @ self._flow_u) ** 2 + (forward @ self._flow_v) ** 2

    def __call__(self, earlier: Array, later: Array, step: Array) -> Fit:
        if not len(self._inner):
            return Fit(step, 0.0)
        earlier, target = earlier + self._unseen, later.take(self._indices)
        # The later texture's gradients stand in for the earlier's, so that they are needed only once.
        flat = self._indices.ravel()
        along, down = ((later.take(flat + offset) - later.take(flat - offset)) / 2 for offset in (1, later.shape[1]))
        jacobian = self._entries(step) @ (along * self._flow_u + down * self._flow_v)
        for _ in range(self._iterations):
            warped, shared = self._sample(earlier, step)
            errors, counts = (target - warped) * shared, shared @ _ONES
            # A cell counts by how well it fits, which mutes passers-by, dirt and noise.
            weights = 1 / (_MISFIT + errors**2 @ _ONES / (counts + 1e-3))
            probe_weights, total = (shared * weights[:, None]).ravel(), weights @ counts + 1e-3
            weighted = jacobian * probe_weights
            # Noise swells the gradients as it does the misfit, and would make every change too timid.
            normal = weighted @ jacobian.T / (1 - _MISFIT + counts.sum() / total) + _PRIOR
            strays = 0, step[1, 3] - step[0, 3] * step[1, 0] / 2, step[2, 3], step[2, 1], -step[2, 0], 0
            change = cv2.solve(normal, (weighted @ errors.ravel() - _STIFFNESS * strays)[:, None])[1][:, 0]
            step = step @ rigid(change[:3], change[3:])
            if change @ normal @ change < _SETTLED**2 * total:
                break
        alike = target * warped @ _ONES > _ALIKE * np.sqrt((target**2 * shared @ _ONES) * (warped**2 @ _ONES))
        counted = counts >= _PROBES / 3
        cover = int((alike & counted).sum()) / max(int(counted.sum()), _LEAST_CELLS)
        (forward, mixed), (_, sideways) = weighted[:2] @ jacobian[:2].T
        edges = probe_weights @ ((along**2 + down**2) * self._forward_flow)
        crossing = (forward - mixed**2 / (sideways + 1e-3)) / (edges + 1e-3)
        return Fit(step, cover, float(crossing))

    def _entries(self, step: Array) -> Array:
        """How each small move after this step changes the nine entries of the homography (6, 9), on the later side."""
        changes = cv2.invert(self._view.homography(step))[1] @ self._view.project @ step @ self._moved_ground
        return changes.reshape(6, 9).astype(np.float32)

    def _sample(self, earlier: Array, step: Array) -> tuple[Array, Array]:
        """The earlier texture under the probes (cells, probes), and 1 where both views see ground; else both are 0."""
        u, v, w = (self._view.homography(step).astype(np.float32) @ self._pixels).reshape(3, -1, _PROBES)
        w = np.maximum(w, 1e-3)
        warped = cv2.remap(earlier, u / w, v / w, cv2.INTER_LINEAR, borderValue=np.nan)
        shared = np.isfinite(warped) & self._inner
        return np.where(shared, warped, 0), shared.astype(np.float32)


def rigid(shift: ArrayLike, rotation_vector: ArrayLike) -> Array:
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = cv2.Rodrigues(np.array(rotation_vector, float))[0], shift
    return pose


def _cells(picture: Array) -> Array:
    """(cells, probes)."""
    rows, columns = picture.shape[0] // _CELL, picture.shape[1] // _CELL
    return picture.reshape(rows, _CELL, columns, _CELL)[:, ::2, :, ::2].swapaxes(1, 2).reshape(-1, _PROBES)
