"""Which block goes next, and when, within a robot's byte budget."""

from __future__ import annotations

from collections.abc import Mapping

from d4l_ros.values import CONTROL_SHARE, PACKET_OVERHEAD, SECOND, Kind, Roster

REGRESSOR_SWEEPS = 1.0  # a second, to each neighbour; more adds little
SUMMARY_SHARE = 0.18  # enough to keep the evidence's ages current in a small team
MAX_JUMPS = 8  # urgent blocks in a row
_LARGEST_PACKET = 64 + PACKET_OVERHEAD
BURST = 0.25  # seconds of unused budget that may be spent at once


class Schedule:
    """Each kind gets a fixed share of the bytes, and sends its blocks in turn to each neighbour in turn."""

    def __init__(self, sweep_bytes: Mapping[Kind, int], bytes_per_second: float, n_neighbours: int) -> None:
        """`sweep_bytes` is the cost of sending all of each kind to one neighbour."""
        self._rate, self._n_neighbours = bytes_per_second, n_neighbours
        self._sweep_bytes = sweep_bytes
        # The regressor is small and does most for accuracy, so on a slow radio it crowds out the dictionary.
        wanted = REGRESSOR_SWEEPS * sweep_bytes[Kind.REGRESSOR] * n_neighbours / bytes_per_second
        regressor = min(max(wanted, 0.25), 0.45)
        rest = 1 - SUMMARY_SHARE - regressor * 4 / 3
        shares = {
            Kind.REGRESSOR: regressor,
            Kind.REGRESSOR_MULTIPLIER: regressor / 3,
            Kind.DICTIONARY: 0.8 * rest,
            Kind.DICTIONARY_MULTIPLIER: 0.2 * rest,
            Kind.SUMMARY: SUMMARY_SHARE,
        }
        total = sum(share for kind, share in shares.items() if sweep_bytes[kind])
        self._shares = {kind: share / total for kind, share in shares.items() if sweep_bytes[kind]}
        self._turns = dict.fromkeys(self._shares, 0)
        self._spent = dict.fromkeys(self._shares, 0.0)  # bytes over share
        self._credit = 0.0
        self._now_ns = self._jumps = 0

    @classmethod
    def of(cls, sweep_bytes: Mapping[Kind, int], roster: Roster, n_neighbours: int) -> Schedule:
        """Within one robot's part of the team's budget."""
        return cls(sweep_bytes, roster.robot_bytes_per_second * (1 - CONTROL_SHARE), n_neighbours)

    def sweep_seconds(self, kind: Kind) -> float:
        """How long passes between two sendings of one block to one neighbour."""
        return self._sweep_bytes[kind] * self._n_neighbours / (self._shares.get(kind, 1.0) * self._rate)

    def advance(self, now_ns: int) -> None:
        """`now_ns` counts from the start."""
        elapsed = (now_ns - self._now_ns) / SECOND
        self._credit = min(self._credit + elapsed * self._rate, self._rate * BURST + _LARGEST_PACKET)
        self._now_ns = now_ns

    @property
    def ready(self) -> bool:
        """Whether the budget allows a block now."""
        return bool(self._n_neighbours) and self._credit >= _LARGEST_PACKET

    @property
    def may_jump(self) -> bool:
        """Whether an urgent summary may go out of turn."""
        return Kind.SUMMARY in self._shares and self._jumps < MAX_JUMPS

    def next(self) -> tuple[Kind, int, int]:
        """The kind, the number of its turn and the neighbour. Then call `charge`."""
        kind = min(self._spent, key=self._spent.__getitem__)
        return kind, *divmod(self._turns[kind], self._n_neighbours)

    def charge(self, kind: Kind, n_values: int, *, jumped: bool = False) -> int:
        """Returns the bytes."""
        size = n_values + PACKET_OVERHEAD
        self._credit -= size
        self._jumps = self._jumps + 1 if jumped else 0
        if not jumped:
            self._turns[kind] += 1
            # A summary with little to say leaves its bytes to the weights.
            self._spent[kind] += (self._sweep_bytes[kind] if kind == Kind.SUMMARY else size) / self._shares[kind]
        return size
