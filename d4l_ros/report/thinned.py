"""Series of any length, in bounded memory."""

from __future__ import annotations

from typing import Generic, TypeVar

Item = TypeVar('Item')


class Thinned(Generic[Item]):
    """Evenly spaced items of a series, and its last."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept: list[Item] = []
        self._last: list[Item] = []  # unless it is among those kept
        self._count = 0
        self._stride = 1

    def append(self, item: Item) -> None:
        if len(self._kept) == self._limit:
            self._kept, self._stride = self._kept[::2], 2 * self._stride
        self._last = [item]
        if self._count % self._stride == 0:
            self._kept.append(self._last.pop())
        self._count += 1

    def items(self) -> list[Item]:
        return self._kept + self._last
