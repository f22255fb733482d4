"""Grounds as clouds in the space of statistics, and robots that keep evidence of them without learning."""

import numpy as np

from d4l_ros.learning.evidence.store import EvidenceStore
from d4l_ros.learning.features import STATISTICS
from d4l_ros.values import Block, Kind


def look(*colour):
    return np.pad(np.array(colour, np.float32), (0, STATISTICS - len(colour)))


ASPHALT, SAND, BRICK, SNOW, MUD = look(0, -1), look(1, 1.5), look(0, 3, -2), look(2.5, -1.5), look(-1.5, 1, 2)


def feel(store, ground, labels, *, slip, rng=None):
    rng = rng or np.random.default_rng(0)
    for _ in range(labels):
        store.author.add(ground + 0.15 * rng.standard_normal((8, STATISTICS), np.float32), store.now, slip=slip)


class Network:
    """Every second each robot sends each neighbour one block."""

    def __init__(self, team, loss=0.0):
        self.team, self.loss, self.rng = team, loss, np.random.default_rng(0)
        self.stores = {name: EvidenceStore(name, team) for name in team.names}
        self.sizes = []

    def run(self, seconds, drives=None):
        """`drives` gives, by robot, the grounds and verdicts that it goes through, five seconds each."""
        for _ in range(seconds):
            for name, store in self.stores.items():
                store.now += 1
                if drive := (drives or {}).get(name):
                    ground, slip = drive[int(store.now) // 5 % len(drive)]
                    feel(store, ground, 3, slip=slip, rng=self.rng)
                store.review()
            for name, store in self.stores.items():
                for other in self.team.neighbours[name]:
                    block = Block(0, name, other, Kind.SUMMARY, *store.parcel(other))
                    self.sizes.append(len(block.values))
                    if self.rng.random() >= self.loss:
                        self.stores[other].receive(block)

    def contents(self):
        return [{entry[:4] for entry in store.evidence.entries} for store in self.stores.values()]
