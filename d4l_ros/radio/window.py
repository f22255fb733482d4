"""Which of a sender's counters have been accepted."""

from __future__ import annotations

WIDTH = 128  # a packet that was overtaken by this many is refused


class Window:
    """Accepts each counter from 1 upwards at most once, in any order, in constant memory."""

    def __init__(self) -> None:
        self.highest = 0
        self._lowest: int | None = None
        self._seen = 0  # bit i stands for counter `highest - i`

    def accept(self, counter: int) -> bool:
        age = self.highest - counter
        if age < 0:
            self._seen = (self._seen << min(-age, WIDTH) | 1) % 2**WIDTH
            self.highest = counter
        elif counter == 0 or age >= WIDTH or self._seen >> age & 1:
            return False
        else:
            self._seen |= 1 << age
        self._lowest = min(counter, self._lowest or counter)
        return True

    @property
    def loss(self) -> float:
        """The share of the latest counters that never came; 1 until one has."""
        if self._lowest is None:
            return 1.0
        return 1 - self._seen.bit_count() / min(WIDTH, self.highest - self._lowest + 1)
