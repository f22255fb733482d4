"""Notices when a robot's model is not working, and says why."""

from __future__ import annotations

from d4l_ros.learning.score import GuessDetector
from d4l_ros.values import Finding, Severity

_SENTENCE = (
    "All ground is unknown, as the model predicts this robot's labels no better than guessing; check the labels "
    'with `d4l label`, then call d4l/reset, unless slip here simply cannot be seen.'
)


class SelfCheck:
    def __init__(self, *, guessing: bool = False) -> None:
        self.detector = GuessDetector(guessing=guessing)

    def findings(self) -> list[Finding]:
        return [Finding('guessing', Severity.WARNING, _SENTENCE)] if self.detector.guessing else []
