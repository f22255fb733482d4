"""Reports what keeps depth from being used, once it is more than a hiccup."""

from __future__ import annotations

from d4l_ros.values import SECOND, Finding

PATIENCE_NS = 2 * SECOND  # so that a few bad images are no finding


class DepthHealth:
    def __init__(self) -> None:
        self._since_ns: int | None = None  # no image has had depth since
        self._present: Finding | None = None
        self._past: dict[str, Finding] = {}

    def note(self, fault: Finding | None, now_ns: int) -> None:
        """Take what was wrong with one image's depth."""
        if fault is None:
            self._since_ns = self._present = None
        elif self._since_ns is None:
            self._since_ns = now_ns
        elif abs(now_ns - self._since_ns) >= PATIENCE_NS:
            self._present = self._past[fault.name] = fault

    def findings(self, *, ever: bool = False) -> list[Finding]:
        return list(self._past.values()) if ever else [self._present] if self._present else []
