"""One neighbour as the bridge sees it: when to say hello, and how the link is doing.

Times are seconds since the bridge started.
"""

from __future__ import annotations

import math

from d4l_ros.radio.packet import HELLO_BYTES, BadPacket, Hello
from d4l_ros.radio.session import Session, Unconfirmed
from d4l_ros.radio.traffic import Allowance, Meter
from d4l_ros.values import Block, Finding, LinkHealth, Severity

_RETRY_S = 0.25  # between hellos, which leaves time for an answer over a few hops
_ATTEMPTS = 6  # hellos for each doubt; at 50 % loss, all are lost one time in 64
_TRUST_S = 1.0  # so soon after a fresh packet, a bad one is no reason for a handshake

# Bad packets provoke hellos. These two bound what a stream of them can take from a neighbour's share of the budget.
_HELLO_SHARE = 0.25
_HELLO_BURST = 16

# A link with nothing to carry says hello now and then, so that the other end can tell idle from lost.
_IDLE_SHARE = 0.125
_MIN_IDLE_S = 2.0

# Until a neighbour answers it is sent no blocks, which leaves its share for calling it.
_CALLING_SHARE = 0.9
_MIN_CALLING_S = 1.0

# Silence, and the bad packets that come during it, are reported once it is longer than loss and handshakes explain.
_PATIENCE_BYTES = 1000  # of the neighbour's share
_MIN_PATIENCE_S = 5.0


class Peer:
    def __init__(self, name: str, session: Session, bytes_per_second: float) -> None:
        """`bytes_per_second` is this neighbour's share of the robot's budget."""
        self.name = name
        self.greeted_at = -math.inf
        self._session = session
        burst = _HELLO_BURST * HELLO_BYTES
        self._hellos = Allowance(_HELLO_SHARE * bytes_per_second, burst, saved=burst)
        self._idle_s = max(_MIN_IDLE_S, HELLO_BYTES / (_IDLE_SHARE * bytes_per_second))
        self._calling_s = max(_MIN_CALLING_S, HELLO_BYTES / (_CALLING_SHARE * bytes_per_second))
        self._patience_s = max(_MIN_PATIENCE_S, _PATIENCE_BYTES / bytes_per_second)
        self._attempts = _ATTEMPTS  # hellos still to send unless a fresh packet comes
        self._owes_hello = False
        self._sent_at = 0.0
        self._heard_at = -math.inf
        self._refused = 0
        self._complaint, self._complained_at = '', -math.inf
        self._sent, self._received = Meter(), Meter()

    @property
    def can_send(self) -> bool:
        return self._session.can_send

    def receive(self, packet: bytes, signature: int | None, now: float) -> Block | None:
        """Return the packet's block if it is fresh and fits our model, whose signature we may not know yet."""
        try:
            content = self._session.read(packet, signature)
        except BadPacket as error:
            self._refused += not isinstance(error, Unconfirmed)
            self._complaint, self._complained_at = f'Packets from {self.name} {error}.', now
            self._attempts = _ATTEMPTS
            return None
        self._heard_at, self._attempts = now, 0
        self._received.add(len(packet), now)
        if isinstance(content, Hello):
            self._owes_hello |= content.asks
            return None
        if self._differs_from(signature):
            self._refused += 1
            return None
        return content

    def announce(self) -> None:
        """Say hello ahead of the next block, because our signature is new."""
        self._owes_hello, self.greeted_at = True, -math.inf

    def wants_hello(self, now: float) -> bool:
        if self._is_quiet(now):
            return True
        wanted = self._owes_hello or self._in_doubt(now)
        return wanted and now - self.greeted_at >= _RETRY_S and self._hellos.covers(HELLO_BYTES, now)

    def write_hello(self, signature: int | None, now: float) -> bytes:
        asks = self._in_doubt(now)
        self._attempts -= asks
        self._owes_hello = False
        self.greeted_at = now
        if not self._is_quiet(now):
            self._hellos.spend(HELLO_BYTES, now)
        return self._counted(self._session.write_hello(signature, asks=asks), now)

    def write_block(self, block: Block, now: float) -> bytes:
        return self._counted(self._session.write_block(block), now)

    def health(self, signature: int | None, now: float) -> LinkHealth:
        silent_s = now - self._heard_at if math.isfinite(self._heard_at) else None
        rates = self._sent.rate(now), self._received.rate(now)
        return LinkHealth(silent_s, self._session.loss, *rates, self._refused, self._problem(signature, now))

    def findings(self, signature: int | None, now: float) -> list[Finding]:
        if problem := self._problem(signature, now):
            return [Finding('neighbour_refused', Severity.ERROR, problem)]
        if self._is_lost(now):
            sentence = f'{self.name} is not heard; check that it is running and in range.'
            return [Finding('neighbour_silent', Severity.WARNING, sentence)]
        return []

    def _problem(self, signature: int | None, now: float) -> str:
        if self._is_lost(now):
            return self._complaint if now - self._complained_at < self._patience_s else ''
        if self._differs_from(signature):
            return (
                f'{self.name} has another model and is ignored; give it the same release, site, model parameters '
                'and team file.'
            )
        return ''

    def _is_lost(self, now: float) -> bool:
        return now - max(self._heard_at, 0.0) > self._patience_s

    def _is_quiet(self, now: float) -> bool:
        return now - self._sent_at >= (self._idle_s if self.can_send else self._calling_s)

    def _in_doubt(self, now: float) -> bool:
        return self._attempts > 0 and now - self._heard_at > _TRUST_S

    def _differs_from(self, signature: int | None) -> bool:
        return signature is not None and self._session.their_signature not in (None, signature)

    def _counted(self, packet: bytes, now: float) -> bytes:
        self._sent_at = now
        self._sent.add(len(packet), now)
        return packet
