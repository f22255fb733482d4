"""One robot's own prototypes: an online k-means of each class, written to the ledger when they have changed enough."""

from __future__ import annotations

import dataclasses

import numpy as np

from d4l_ros.learning.evidence.ledger import PROTOTYPE_SLOTS, Entry, Ledger
from d4l_ros.learning.evidence.prototypes import MAX_COUNT, RETRACTED, VACANT, Prototypes
from d4l_ros.learning.features import STATISTICS
from d4l_ros.learning.likeness import plain_distances
from d4l_ros.values import Array

CAPACITY = 64  # half the slots, which leaves room to merge in another day's
REACH = 0.9  # nine in ten of a ground's patches lie this near to one of its prototypes
FOUNDING_SHARE = 0.25  # of a label's patches must be out of reach, so that strays found no prototype
INERTIA = 20  # labels; after so many, a prototype follows its ground as the light changes
CONTRARY_DECAY = 0.7  # of the other class's count, with each label of its own
SLIP_DECAY = 0.93  # of a slippery prototype's count, with each grip on it, so that spills do not add up
NEW = 5.0  # s for which a prototype is not merged away
MIN_COUNT = 1.0  # labels, before it is worth its bytes
# Each rewriting costs bytes on every link, so smaller changes wait.
REWRITE_DISTANCE, REWRITE_SUPPORT, REWRITE_SECONDS = 0.35, 0.3, 10.0


class OwnPrototypes:
    def __init__(self, name: str, ledger: Ledger) -> None:
        self._name, self._ledger = name, ledger
        slips, grips, since, felt = np.zeros((4, PROTOTYPE_SLOTS))
        self._all = Prototypes(
            np.zeros((PROTOTYPE_SLOTS, STATISTICS), np.float32),
            np.zeros(PROTOTYPE_SLOTS, bool),
            slips,
            grips,
            since,
            felt,
            np.full(PROTOTYPE_SLOTS, name),
            np.arange(PROTOTYPE_SLOTS),
        )

    @property
    def prototypes(self) -> Prototypes:
        return self._all[self._all.count > 0]

    def add(self, statistics: Array, now: float, *, slip: bool) -> None:
        """Take the patches (n, STATISTICS) of one label."""
        own, share = self._all, 1 / len(statistics)
        counts, contrary = (own.slips, own.grips) if slip else (own.grips, own.slips)
        distances = np.where(own.count > 0, plain_distances(statistics, own.statistics), np.inf)
        nearest = distances.argmin(axis=1)
        hit = nearest[(own.slippery[nearest] != slip) & (distances.min(axis=1) < REACH)]
        np.add.at(counts, hit, share)
        if not slip:
            np.multiply.at(own.slips, hit, SLIP_DECAY**share)
        distances[:, own.slippery != slip] = np.inf
        far = statistics[distances.min(axis=1) > REACH]
        if len(far) >= FOUNDING_SHARE * len(statistics):
            self._found(far[plain_distances(far, far).sum(axis=1).argmin()], now, slip=slip)
            alike = (own.count > 0) & (own.slippery == slip)
            distances = np.where(alike, plain_distances(statistics, own.statistics), np.inf)
        # Strays would drag a prototype off its ground.
        members = (distances.argmin(axis=1) == own.slot[:, None]) & (distances.min(axis=1) < 1.5 * REACH)
        slots = np.flatnonzero(members.any(axis=1))
        hits = share * members[slots].sum(axis=1)
        pull = share * members[slots] @ statistics - hits[:, None] * own.statistics[slots]
        own.statistics[slots] += pull / (np.minimum(counts[slots], INERTIA) + hits)[:, None]
        counts[slots] += hits
        np.minimum(counts, MAX_COUNT, out=counts)
        contrary[slots] *= CONTRARY_DECAY**hits
        own.felt[slots] = now

    def publish(self) -> None:
        own, written = self._all, self._written()
        before = own[written.slot]
        similar = (
            (plain_distances(before.statistics, written.statistics).diagonal() < REWRITE_DISTANCE)
            & (before.slippery == written.slippery)
            & (np.abs(before.support - written.support) < REWRITE_SUPPORT)
            & (before.count < 2 * written.count)
            & (before.felt < written.felt + REWRITE_SECONDS)
        )
        due = own.count >= MIN_COUNT
        for slot in written.slot[~due[written.slot] & ~(similar & (before.count > 0))].tolist():
            self._ledger.write(self._name, slot, VACANT, own.felt[slot])
        due[written.slot[similar]] = False
        self._write(np.flatnonzero(due))

    def adopt(self, entry: Entry) -> None:
        """Take up an entry of an earlier run. What has been put in its slot since moves to another."""
        theirs, slot = Prototypes.of([entry]), entry.slot
        ours = self._all[[slot]]
        # After a start from an older checkpoint, ours is merely an earlier state of the same prototype.
        same = len(theirs) and theirs.slippery == ours.slippery and _distance(ours, theirs) < REACH
        if ours.count > 0 and not same and ours.since > entry.felt:
            self._put(self._free_slot(ours.felt[0]), ours)
        self._clear(slot)
        if len(theirs):
            self._put(slot, theirs)

    def retract(self, slots: Array, now: float) -> None:
        self._clear(slots)
        for slot in np.intersect1d(slots, self._written().slot).tolist():
            self._ledger.write(self._name, slot, RETRACTED, now)

    def take_back(self, since: float, now: float, statistics: Array, slippery: Array, times: Array) -> None:
        """Rebuild each prototype that was felt after `since` from the remembered patches that are older."""
        own, slots = self._all, self.slots_of(statistics, slippery)
        touched = own[(own.count > 0) & (own.felt > since)]
        self.retract(touched.slot, now)
        for row, slot in enumerate(touched.slot):
            if (older := (slots == slot) & (times <= since)).any():
                one, share = touched[[row]], older.sum() / np.sum(slots == slot)
                one.statistics[:], one.since[:], one.felt[:] = (
                    statistics[older].mean(axis=0),
                    times[older].min(),
                    times[older].max(),
                )
                one.slips[:], one.grips[:] = share * one.slips, share * one.grips
                self._put(self._free_slot(now), one)
        # The labels that are taken back have also counted against the prototypes of the other class.
        own.slips[~own.slippery] = own.grips[own.slippery] = 0
        self.publish()

    def slots_of(self, statistics: Array, slippery: Array) -> Array:
        """Each patch's prototype, or -1."""
        alike = (self._all.count > 0) & (self._all.slippery == slippery[:, None])
        distances = np.where(alike, plain_distances(statistics, self._all.statistics), np.inf)
        return np.where(distances.min(axis=1) < 1.5 * REACH, distances.argmin(axis=1), -1)

    def _found(self, statistics: Array, now: float, *, slip: bool) -> None:
        own, slot = self._all, self._free_slot(now)
        own.statistics[slot], own.slippery[slot], own.since[slot], own.felt[slot] = statistics, slip, now, now
        (own.slips if slip else own.grips)[slot] = 1e-6

    def _free_slot(self, now: float) -> int:
        if len(live := self.prototypes) >= CAPACITY:
            return self._merge_closest(live, now)
        # A slot that was never written cannot clash with an earlier run's, and a recent retraction is still on its way.
        entries = (self._ledger.entries.get((self._name, slot)) for slot in range(PROTOTYPE_SLOTS))
        written = np.array([entry.felt if entry else -np.inf for entry in entries])
        return int(np.where(self._all.count > 0, np.inf, written).argmin())

    def _merge_closest(self, live: Prototypes, now: float) -> int:
        """By Ward's criterion, with counts capped, so that a ground driven briefly outlasts one driven for hours."""
        own, weights = self._all, np.minimum(live.count, INERTIA / 2)
        distances = plain_distances(live.statistics, live.statistics)
        costs = distances**2 * weights * weights[:, None] / (weights + weights[:, None])
        costs[now - live.since < NEW] += 1e3
        costs[(live.slippery != live.slippery[:, None]) | (weights[:, None] > weights)] = np.inf
        np.fill_diagonal(costs, np.inf)
        pair = np.array(np.unravel_index(costs.argmin(), costs.shape))
        lesser, greater = live.slot[pair]
        if distances[tuple(pair)] < 2 * REACH:  # otherwise the lesser is a stray
            own.statistics[greater] = np.average(live.statistics[pair], axis=0, weights=weights[pair])
            own.slips[greater], own.grips[greater] = live.slips[pair].sum(), live.grips[pair].sum()
            own.since[greater], own.felt[greater] = live.since[pair].min(), live.felt[pair].max()
        self._clear(lesser)
        return int(lesser)

    def _put(self, slot: int, one: Prototypes) -> None:
        for field in dataclasses.fields(one):
            if field.name != 'slot':
                getattr(self._all, field.name)[slot] = getattr(one, field.name)[0]

    def _clear(self, slots: Array | int) -> None:
        self._all.slips[slots] = self._all.grips[slots] = 0

    def _written(self) -> Prototypes:
        entries = self._ledger.entries
        return Prototypes.of(filter(None, (entries.get((self._name, slot)) for slot in range(PROTOTYPE_SLOTS))))

    def _write(self, slots: Array) -> None:
        for slot, body in zip(slots.tolist(), self._all[slots].bodies(), strict=True):
            self._ledger.write(self._name, slot, body, float(self._all.felt[slot]))


def _distance(one: Prototypes, other: Prototypes) -> float:
    return float(plain_distances(one.statistics, other.statistics)[0, 0])
