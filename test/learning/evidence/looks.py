"""Grounds as clouds in the space of statistics, and robots that keep evidence of them without learning."""

import numpy as np

from d4l_ros.learning.evidence.keeper import Keeper
from d4l_ros.learning.features import STATISTICS
from d4l_ros.values import Block, Kind


def look(*colour):
    return np.pad(np.array(colour, np.float32), (0, STATISTICS - len(colour)))


ASPHALT, SAND, BRICK, SNOW, MUD = look(0, -1), look(1, 1.5), look(0, 3, -2), look(2.5, -1.5), look(-1.5, 1, 2)


def feel(keeper, ground, labels, *, slip, rng=None):
    rng = rng or np.random.default_rng(0)
    for _ in range(labels):
        keeper.author.add(ground + 0.15 * rng.standard_normal((8, STATISTICS), np.float32), keeper.now, slip=slip)


class Network:
    """Every second each robot sends each neighbour one block."""

    def __init__(self, team, loss=0.0):
        self.team, self.loss, self.rng = team, loss, np.random.default_rng(0)
        self.keepers = {name: Keeper(name, team) for name in team.names}
        self.sizes = []

    def run(self, seconds, drives=None):
        """`drives` gives, by robot, the grounds and verdicts that it goes through, five seconds each."""
        for _ in range(seconds):
            for name, keeper in self.keepers.items():
                keeper.now += 1
                if drive := (drives or {}).get(name):
                    ground, slip = drive[int(keeper.now) // 5 % len(drive)]
                    feel(keeper, ground, 3, slip=slip, rng=self.rng)
                keeper.review()
            for name, keeper in self.keepers.items():
                for other in self.team.neighbours[name]:
                    block = Block(0, name, other, Kind.SUMMARY, *keeper.parcel(other))
                    self.sizes.append(len(block.values))
                    if self.rng.random() >= self.loss:
                        self.keepers[other].receive(block)

    def contents(self):
        return [{entry[:4] for entry in keeper.evidence.entries} for keeper in self.keepers.values()]
