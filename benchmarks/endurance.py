"""Eight simulated hours of driving ever onward, with new ground in the last: `python benchmarks/endurance.py`."""

from __future__ import annotations

import argparse
import dataclasses
from collections.abc import Iterator, Sequence

import numpy as np
import psutil

from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.grounds import Ground
from d4l_ros.sim.robot import Husky, SimulatedRobot
from d4l_ros.sim.routes import Weave
from d4l_ros.sim.scenario import Scenario
from d4l_ros.sim.score import Examiner
from d4l_ros.sim.world import World
from d4l_ros.values import SECOND, Odometry, Reading

LAP = 120  # s of driving, which are played over and over


def lap(grounds: Sequence[Ground]) -> list[Reading]:
    robot = SimulatedRobot('husky', World.of_bands(grounds), Weave(), Husky(camera=Camera(rate=1)), start_ns=0)
    return [reading for reading in robot.run(LAP) if reading.received_ns < LAP * SECOND]


def onward(readings: list[Reading], start_ns: int, start: Pose) -> Iterator[Reading]:
    """The lap as if it began at this time and place."""
    for reading in readings:
        changes = {'stamp_ns': reading.stamp_ns + start_ns, 'received_ns': reading.received_ns + start_ns}
        if isinstance(reading, Odometry):
            changes |= {'x': reading.x + start.x, 'y': reading.y + start.y}
        yield dataclasses.replace(reading, **changes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--hours', type=int, default=8)
    hours = parser.parse_args().hours
    scenario = Scenario()
    grounds, examiner = {ground.name: ground for ground in scenario.grounds}, Examiner(scenario)
    old, new = lap([grounds['gravel'], grounds['snow'], grounds['brick']]), lap([grounds['gravel'], grounds['grass']])
    core, place = Robot('husky', Parameters()), Pose()
    print('minutes    km     MB  largest weight  recall:', *grounds, sep='  ')
    for seconds in range(0, hours * 3600, LAP):
        since_new = seconds + LAP - (hours - 1) * 3600
        for reading in onward(new if since_new > 0 else old, seconds * SECOND, place):
            core.receive(reading)
            if isinstance(reading, Odometry):
                core.advance(reading.received_ns)
                place = Pose(reading.x, reading.y)
        core.maps()
        if (seconds + LAP) % 3600 == 0 or 0 < since_new <= 600:
            recalls = '  '.join(f'{recall:.2f}' for recall in examiner.recalls(core.model).values())
            print(
                f'{(seconds + LAP) // 60:7} {place.distance(Pose()) / 1000:5.1f}',
                f'{psutil.Process().memory_info().rss / 1e6:6.0f} {np.abs(core.model.regressor).max():15.2f}',
                f'{recalls:>40}',
                flush=True,
            )


if __name__ == '__main__':
    main()
