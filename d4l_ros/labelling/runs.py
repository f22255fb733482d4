"""Tells the labels that are safe to teach by from those of bumps and borders."""

from __future__ import annotations

import dataclasses
from collections import deque

from d4l_ros.values import Contact

BEFORE = 2  # labels that must have agreed; a lone one is a bump
AFTER = 3  # contacts in which no label may disagree; a robot still slips until its rear wheels are across a border


class Runs:
    """Passes contacts on a little later, marking those from the inside of a run."""

    def __init__(self) -> None:
        self._before: deque[bool] = deque(maxlen=BEFORE)
        self._waiting: deque[Contact] = deque()

    def add(self, contact: Contact) -> list[Contact]:
        self._waiting.append(contact)
        return [self._release()] if len(self._waiting) > AFTER else []

    def finish(self) -> list[Contact]:
        return [self._release() for _ in range(len(self._waiting))]

    def _release(self) -> Contact:
        contact = self._waiting.popleft()
        if not (contact.cue or contact.rolling):
            return contact
        led_up = self._before.count(contact.slip) == BEFORE
        self._before.append(contact.slip)
        opposed = any(later.cue and later.slip != contact.slip for later in self._waiting)
        return dataclasses.replace(contact, teaches=led_up and not opposed)
