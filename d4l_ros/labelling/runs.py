"""Tells the labels that are safe to teach by from those of bumps and borders."""

from __future__ import annotations

import dataclasses
from collections import deque

from d4l_ros.values import Judgement

BEFORE = 2  # labels that must have agreed; a lone one is a bump
AFTER = 3  # judgements in which no label may disagree; a robot still slips until its rear wheels are across a border


class Runs:
    """Passes judgements on a little later, marking those from the inside of a run."""

    def __init__(self) -> None:
        self._before: deque[bool] = deque(maxlen=BEFORE)
        self._waiting: deque[Judgement] = deque()

    def add(self, judgement: Judgement) -> list[Judgement]:
        self._waiting.append(judgement)
        return [self._release()] if len(self._waiting) > AFTER else []

    def finish(self) -> list[Judgement]:
        return [self._release() for _ in range(len(self._waiting))]

    def _release(self) -> Judgement:
        judgement = self._waiting.popleft()
        if not (judgement.cue or judgement.rolling):
            return judgement
        led_up = self._before.count(judgement.slip) == BEFORE
        self._before.append(judgement.slip)
        opposed = any(later.cue and later.slip != judgement.slip for later in self._waiting)
        return dataclasses.replace(judgement, teaches=led_up and not opposed)
