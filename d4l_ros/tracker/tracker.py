"""What the `dmd_tracker` node does: follow the robot's traction, and the ground in front of it."""

from __future__ import annotations

import copy
import dataclasses
import math
from collections import deque

from d4l_ros.parameters import Parameters
from d4l_ros.robot.frontend import Frontend
from d4l_ros.sensing.history import Sample
from d4l_ros.sensing.pose import Pose
from d4l_ros.tracker.scene import Scene, SceneTracker
from d4l_ros.tracker.traction import MappedSlip, Traction, TractionTracker
from d4l_ros.values import SECOND, Finding, Grid, Image, Imu, Odometry, Reading, Sensor, Severity

MAP_LIFETIME = 5 * SECOND  # an older map is that of a learner that has stopped
KEEP_NS = 10 * SECOND  # between copies of what it has learned; a gyro's fault shows sooner
FOOTPRINT = 0.3  # m from the robot's centre to its wheels
_NO_CELLS = Finding(
    'no_cells', Severity.ERROR, 'No whole cell of ground is in view; lower scene.resolution or raise camera.max_range.'
)


class Tracker:
    """Each job needs only its own readings, and neither needs the slip map."""

    def __init__(self, parameters: Parameters, *, seed: int = 0) -> None:
        self._parameters, self._seed = parameters, seed
        self._frontend = Frontend(parameters)
        self._traction = TractionTracker(parameters)
        self._earlier, self._kept_ns = deque([TractionTracker(parameters)], maxlen=2), 0
        self._scene: SceneTracker | None = None
        self._blindness: Finding | None = None
        self._gyro_fault: Finding | None = None
        self._map: Grid | None = None
        self._epoch = self._frontend.motion.epoch
        self._measured_ns = 0  # the latest stamp of any measurement of motion

    def receive(self, value: Reading | Grid) -> list[Traction | Scene]:
        """Take a reading or the learner's slip map, and return what follows from it."""
        if isinstance(value, Grid):
            self._map = value if self._parameters.traction.use_map else None
            return []
        self._frontend.feel(value)
        return self.follow(self._frontend, value)

    def follow(self, frontend: Frontend, reading: Reading) -> list[Traction | Scene]:
        """The same, for a reading that a learner's frontend has just received."""
        self._frontend, motion = frontend, frontend.motion
        if motion.epoch != self._epoch:
            self._epoch, self._map, self._measured_ns = motion.epoch, None, 0
            if self._scene:
                self._scene.forget()
        if isinstance(reading, Image):
            return [*self._look(reading)]
        if isinstance(reading, Imu | Odometry):
            self._measured_ns = max(self._measured_ns, motion.aligned(reading))
        samples, fault = frontend.samples, frontend.faults.get(Sensor.GYRO)
        if fault and not self._gyro_fault:  # it was learned from while it failed
            self._traction = copy.deepcopy(self._earlier[0])
        elif not fault and not 0 <= frontend.clock.elapsed_ns - self._kept_ns < KEEP_NS:
            self._kept_ns = frontend.clock.elapsed_ns
            self._earlier.append(copy.deepcopy(self._traction))
        if fault:
            samples = [dataclasses.replace(sample, measured=math.nan) for sample in samples]
        self._gyro_fault = fault
        return [self._traction.step(sample, self._measured_ns, self._ground) for sample in samples]

    def forecast(self) -> float:
        """The yaw rate one horizon after the latest `Traction`, if its command is held."""
        return self._traction.forecast()

    def findings(self) -> list[Finding]:
        return [finding for finding in (self._gyro_fault, self._blindness) if finding]

    @property
    def base_frame(self) -> str:
        return self._frontend.rig.base_frame

    def _look(self, image: Image) -> list[Scene]:
        if not self._parameters.scene.enabled:
            return []
        camera = self._frontend.camera.geometry(image)
        if isinstance(camera, Finding):
            self._blindness = camera
            return []
        if self._scene is None or self._scene.camera is not camera:
            self._scene = SceneTracker(camera, self._parameters, seed=self._seed)
        self._blindness = None if self._scene.grid.visible.any() else _NO_CELLS
        if self._blindness:
            return []
        taken_ns = self._frontend.motion.aligned(image)
        poses = self._frontend.motion.pose_at(taken_ns), self._frontend.motion.odometry_at(taken_ns)
        return [self._scene.step(image.pixels, image.stamp_ns, *poses)]

    def _ground(self, sample: Sample) -> MappedSlip:
        grid, pose = self._map, self._frontend.motion.odometry_at(sample.stamp_ns)
        if (
            grid is None
            or pose is None
            or not grid.resolution > 0
            or grid.frame.lstrip('/') != self._frontend.motion.frame
        ):
            return MappedSlip()
        if abs(sample.stamp_ns - grid.stamp_ns) > MAP_LIFETIME:
            return MappedSlip()
        yaw_rate = 0.0 if math.isnan(sample.measured) else sample.measured
        ahead = pose.driven(sample.speed, yaw_rate, self._parameters.traction.horizon)
        return MappedSlip(_slip_under(pose, grid), _slip_under(ahead, grid))


def _slip_under(pose: Pose, grid: Grid) -> float:
    """The mean probability of the known cells under the robot, or NaN."""

    def span(offset: float) -> slice:
        first, last = (math.floor((offset + side) / grid.resolution) for side in (-FOOTPRINT, FOOTPRINT))
        return slice(max(first, 0), max(last + 1, 0))

    cells = grid.cells[span(pose.y - grid.origin[1]), span(pose.x - grid.origin[0])]
    known = [cell for cell in cells.ravel().tolist() if cell >= 0]
    return sum(known) / len(known) / 100 if known else math.nan
