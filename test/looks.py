"""Grounds as clouds in the space of statistics, and robots that keep evidence of them without learning."""

import numpy as np

from d4l_ros.consensus.transceiver import Layout
from d4l_ros.learning.features import STATISTICS
from d4l_ros.learning.likeness import plain_distances
from d4l_ros.robot.team import Team
from d4l_ros.values import SECOND, Block, Kind, Roster

TODAY_NS = 1_750_000_000 * SECOND
LAYOUT = Layout(0, dict.fromkeys(Kind, 84))


def look(*colour):
    return np.pad(np.array(colour, np.float32), (0, STATISTICS - len(colour)))


ASPHALT, SAND, BRICK, SNOW, MUD = look(0, -1), look(1, 1.5), look(0, 3, -2), look(2.5, -1.5), look(-1.5, 1, 2)


def started(name='a', roster=None, salt=''):
    team = Team(name, 'site', roster or Roster.complete([name]), LAYOUT, salt)
    team.tick(0)
    return team


def wait(team, seconds):
    team.tick(team.elapsed_ns + round(seconds * SECOND))


def feel(team, ground, labels, *, slip, rng=None):
    rng = rng or np.random.default_rng(0)
    for _ in range(labels):
        team.add_prototype(ground + 0.15 * rng.standard_normal((8, STATISTICS), np.float32), slip=slip)


def summary(team, sender, recipient):
    return Block(LAYOUT.signature, sender, recipient, Kind.SUMMARY, *team.parcel(recipient))


def verdicts(evidence, grounds):
    """What the evidence lets a robot publish whose weights call everything firm."""
    looks = np.array(grounds)
    estimate = evidence.judge(looks, np.full(len(looks), 0.05), lambda each: np.full(len(each), 0.05))
    near = plain_distances(looks, estimate.firm.statistics).min(axis=1, initial=9) < 0.9
    firm = near & (estimate.objection < 0.5)
    return np.where(estimate.probability > 0.5, 'slippery', np.where(firm, 'firm', 'unknown')).tolist()


class Network:
    """Every second each robot sends each neighbour one block."""

    def __init__(self, roster, loss=0.0):
        self.roster, self.loss, self.rng = roster, loss, np.random.default_rng(0)
        self.teams = {name: started(name, roster) for name in roster.names}
        self.sizes = []

    def run(self, seconds, drives=None):
        """`drives` gives, by robot, the grounds and verdicts that it goes through, five seconds each."""
        for _ in range(seconds):
            for name, team in self.teams.items():
                wait(team, 1)
                if drive := (drives or {}).get(name):
                    ground, slip = drive[int(team.now) // 5 % len(drive)]
                    feel(team, ground, 3, slip=slip, rng=self.rng)
                team.review()
            for name, team in self.teams.items():
                for other in self.roster.neighbours[name]:
                    block = summary(team, name, other)
                    self.sizes.append(len(block.values))
                    if self.rng.random() >= self.loss:
                        self.teams[other].receive(block)

    def contents(self):
        return [{entry[:4] for entry in team.snapshot().entries} for team in self.teams.values()]
