"""Notices images that show nothing, however noisy the sensor is."""

from __future__ import annotations

import cv2

from d4l_ros.values import SECOND, Array, Image

EVERY_NS = 2 * SECOND // 5  # looking at every image would cost more and tell no sooner
PATIENCE_NS = 2 * SECOND  # automatic exposure recovers sooner, and labels are held back for longer
BLOCK = 8  # pixels along a side
DARK = 40  # grey levels; a capped sensor stays below this even at its highest gain
# The deviation that blocks of mere noise show: grey levels, and a share of that of single pixels. White noise leaves an
# eighth; JPEG and demosaicing leave more, but so does even sand, so that is allowed only in the dark.
NOISE, DARK_NOISE = (0.5, 0.135), (2.0, 0.3)


class BlankImages:
    """`now_ns` is on a clock that never jumps."""

    def __init__(self) -> None:
        self._looked_ns: int | None = None
        self._since_ns: int | None = None
        self.found = False

    def receive(self, image: Image, now_ns: int, *, textured: bool) -> None:
        """`textured` says that ground was seen to move in it, which settles the matter."""
        if not textured and self._looked_ns is not None and now_ns - self._looked_ns < EVERY_NS:
            return
        self._looked_ns = now_ns
        if textured or not _is_blank(image.pixels):
            self._since_ns = None
        elif self._since_ns is None:
            self._since_ns = now_ns
        self.found = self._since_ns is not None and now_ns - self._since_ns >= PATIENCE_NS


def _is_blank(pixels: Array) -> bool:
    """Noise averages out over a block, and a scene does not."""
    green = cv2.extractChannel(pixels, 1)
    height, width = (max(1, side // BLOCK) for side in green.shape)
    blocks = cv2.resize(green[: height * BLOCK, : width * BLOCK], (width, height), interpolation=cv2.INTER_AREA)
    mean, deviation = (value.item() for value in cv2.meanStdDev(green))
    floor, share = DARK_NOISE if mean < DARK else NOISE
    return bool(blocks.std() < floor + share * deviation)
