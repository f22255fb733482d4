"""Simulated seconds from a cold start until each robot has accepted a packet from each neighbour."""

import numpy as np

from d4l_ros.experiments.team_size.taught import grid_team
from d4l_ros.offline.radio import SimulatedRadio
from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.robot import Robot
from d4l_ros.values import SECOND, Roster

TICK = SECOND // 20
SEEDS = range(5)
TEAMS = {
    '3 robots, 2,000 B/s in all': Roster.complete(['a', 'b', 'c']),
    '50 on a grid, 667 B/s each': grid_team(50, 50 * 667),
    '50 on a grid, 40 B/s each': grid_team(50, 2000),
}


def handshake_seconds(team: Roster, loss: float, seed: int) -> list[float]:
    radio = SimulatedRadio(team, override(Parameters(), {'simulated_link.loss': loss}), seed=seed)
    robots = [Robot(name, Parameters(), team, seed=seed) for name in team.names]
    waiting = {(name, other) for name in team.names for other in team.neighbours[name]}
    seconds: list[float] = []
    now_ns = 0
    while waiting:
        radio.send([block for robot in robots for block in robot.advance(now_ns)], now_ns)
        radio.advance(now_ns)
        done = {(name, other) for name, other in waiting if radio.health(name)[other].silent_s is not None}
        seconds += [now_ns / SECOND] * len(done)
        waiting -= done
        now_ns += TICK
    return seconds


def main() -> None:
    for title, team in TEAMS.items():
        for loss in (0.2, 0.5):
            seconds = [each for seed in SEEDS for each in handshake_seconds(team, loss, seed)]
            print(f'{title}, {loss:.0%} loss: median {np.median(seconds):.1f} s, slowest {max(seconds):.1f} s')


if __name__ == '__main__':
    main()
