"""How truly patches are placed, against the physics simulator: `python benchmarks/placement.py`.

One robot weaves among trees and rocks. The same readings are placed with depth, with the IMU alone, and with neither.
"""

from __future__ import annotations

import argparse
import time
from collections import deque
from collections.abc import Iterator

import numpy as np

from d4l_ros.mapping.footprint import sighting
from d4l_ros.parameters import Parameters
from d4l_ros.robot.placer import Placer
from d4l_ros.sensing.motion import Motion
from d4l_ros.sensing.pose import Pose
from d4l_ros.sensing.rig import Rig
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.physics.rendering import GROUND, look
from d4l_ros.sim.physics.scenario import PhysicalScenario
from d4l_ros.sim.robot import Husky
from d4l_ros.values import Array, DepthCalibration, DepthImage, Image, Imu, Prediction, Reading

WITHHELD = {
    'Depth': (),
    'IMU alone': (DepthImage, DepthCalibration),
    'Neither': (DepthImage, DepthCalibration, Imu),
}
RANGES = (0.0, 1.5), (1.5, 2.5), (2.5, 4.0)


class Trial:
    def __init__(self, withheld: tuple[type, ...]) -> None:
        self.rows: list[Array] = []  # for each patch: its true range, what it shows, its error, and whether it is used
        self.seconds = 0.0
        self._withheld, self._rig = withheld, Rig(Parameters())
        self._motion = Motion(Parameters(), self._rig)
        self._placer = Placer(self._rig, self._motion)

    def receive(self, reading: Reading, met: Array, points: Array) -> None:
        """The last two are the truth of each pixel of the latest image."""
        if isinstance(reading, self._withheld):
            return
        self._rig.receive(reading)
        self._motion.receive(reading)
        start = time.process_time()
        placed = self._placer.receive(reading)
        for image, placement in placed:
            columns = placement.grid.centres, placement.ground, *np.zeros((2, len(placement.usable))), placement.usable
            prediction = Prediction(image, placement.grid.patch_size, *(each[placement.usable] for each in columns))
            sighting(prediction, placement, Pose(), Parameters().map.resolution)
            placement.blend  # noqa: B018
        self.seconds += (time.process_time() - start) * bool(self.rows)  # the first image builds the grid
        for _, placement in placed:
            u, v = np.rint(placement.grid.centres).astype(int).T
            true = points[v, u, :2]
            error = np.hypot(*(placement.ground - true).T)
            self.rows.append(np.column_stack([np.hypot(*true.T), met[v, u], error, placement.usable]))


def drive(hills: float, seed: int, seconds: float) -> Iterator[tuple[Reading, Array, Array]]:
    husky = Husky(camera=Camera(rate=1.0, delay=0.0), depth=True)
    robot = PhysicalScenario(1, hills=hills, wooded_seconds=seconds, seed=seed, husky=husky).surveyor()
    met = points = np.empty(0)
    for reading in robot.run(seconds):
        if isinstance(reading, Image):
            origin, axes = robot.chassis.origin, robot.chassis.axes
            scene = look(robot.camera, robot.world, origin, axes)
            met, points = scene.met, (scene.points - origin) @ axes
        yield reading, met, points


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--hills', nargs='+', type=float, default=[6.0, 0.0], metavar='DEGREES')
    parser.add_argument('--seeds', nargs='+', type=int, default=[1, 2, 3, 4, 5])
    parser.add_argument('--seconds', type=float, default=60.0)
    arguments = parser.parse_args()
    print('| Hills | Placed by | Under 1.5 m | 1.5 to 2.5 m | 2.5 to 4 m | Obstacles kept | Ground lost | ms |')
    print('|---' * 8 + '|')
    for hills in arguments.hills:
        trials: dict[str, list[Trial]] = {name: [] for name in WITHHELD}
        for seed in arguments.seeds:
            for name, withheld in WITHHELD.items():
                trials[name].append(Trial(withheld))
            running = deque(runs[-1] for runs in trials.values())
            for reading, met, points in drive(hills, seed, arguments.seconds):
                running.rotate(isinstance(reading, Image))  # whichever comes first finds the processor's caches cold
                for trial in running:
                    trial.receive(reading, met, points)
        for name, runs in trials.items():
            reach, met, error, used = np.concatenate([rows for run in runs for rows in run.rows]).T
            errors = (error[(met == GROUND) & (reach >= near) & (reach < far)] for near, far in RANGES)
            milliseconds = 1000 * sum(run.seconds for run in runs) / sum(len(run.rows) - 1 for run in runs)
            print(
                f'| {hills:g}° | {name} |',
                *(f'{np.median(each):.3f} ({np.quantile(each, 0.9):.2f}) |' for each in errors),
                f'{used[met >= 0].mean():.1%} of {np.count_nonzero(met >= 0)} |',
                f'{1 - used[(met == GROUND) & (reach < RANGES[-1][1])].mean():.2%} | {milliseconds:.1f} |',
                flush=True,
            )


if __name__ == '__main__':
    main()
