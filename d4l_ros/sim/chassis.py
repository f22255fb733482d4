"""How a skid-steer base answers commands: a timeout, a limiter, a lag, and then the ground."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from d4l_ros.sim.world import Pose, World

WHEELS = np.array([0.256, 0.256, -0.256, -0.256]), np.array([0.278, -0.278, 0.278, -0.278])  # forward, left
SPEED_LOSS = 0.15  # of the speed, for each share of the yaw rate that the ground takes
WOBBLE_TIME = 0.5  # s


@dataclass(frozen=True)
class Drivetrain:
    """The limits are a ROS 2 Husky A200's. The lag and the gain are off the learner's defaults, as a robot's are."""

    max_speed: float = 1.0
    max_acceleration: float = 1.0
    max_yaw_rate: float = 1.0
    max_yaw_acceleration: float = 1.0
    command_timeout: float = 0.5
    lag: float = 0.17  # s, the motors' time constant
    turning_gain: float = 0.97  # true over wheel yaw rate on firm ground
    wobble: float = 0.2  # relative deviation of what slippery ground takes


ROS1_DRIVE = Drivetrain(max_acceleration=3.0, max_yaw_rate=2.0, max_yaw_acceleration=6.0, command_timeout=0.25)


class Chassis:
    def __init__(self, drive: Drivetrain, pose: Pose, rng: np.random.Generator) -> None:
        self.drive = drive
        self.pose = pose
        self.speed = self.yaw_rate = self.acceleration = 0.0
        self.odometry = Pose()  # by the wheels, which cannot feel slip
        self.wheel_speed = self.wheel_yaw_rate = 0.0
        self.limited_speed = self.limited_yaw_rate = 0.0
        self._command = (0.0, 0.0)
        self._command_age = 0.0
        self._wobble = 0.0
        self._rng = rng

    def command(self, speed: float, yaw_rate: float) -> None:
        self._command, self._command_age = (speed, yaw_rate), 0.0

    def step(self, dt: float, world: World, *, stopped: bool = False) -> None:
        drive = self.drive
        self._command_age += dt
        speed, yaw_rate = self._command if self._command_age <= drive.command_timeout else (0.0, 0.0)
        self.limited_speed = _limited(self.limited_speed, speed, drive.max_speed, drive.max_acceleration * dt)
        self.limited_yaw_rate = _limited(
            self.limited_yaw_rate, yaw_rate, drive.max_yaw_rate, drive.max_yaw_acceleration * dt
        )
        if stopped:
            self.limited_speed = self.limited_yaw_rate = 0.0

        response = 1 - math.exp(-dt / drive.lag) if drive.lag else 1.0
        self.wheel_speed += response * (self.limited_speed - self.wheel_speed)
        self.wheel_yaw_rate += response * (self.limited_yaw_rate - self.wheel_yaw_rate)
        self.odometry = _moved(self.odometry, self.wheel_speed * dt, self.wheel_yaw_rate * dt)

        memory = math.exp(-dt / WOBBLE_TIME)
        self._wobble = memory * self._wobble + math.sqrt(1 - memory**2) * self._rng.standard_normal()
        loss = (1 - float(world.grip(*self.pose.place(*WHEELS)).sum()) / 4) * (1 + drive.wobble * self._wobble)
        true_speed = self.wheel_speed * (1 - SPEED_LOSS * loss)
        self.acceleration, self.speed = (true_speed - self.speed) / dt, true_speed
        self.yaw_rate = self.wheel_yaw_rate * drive.turning_gain * (1 - loss)
        self.pose = _moved(self.pose, self.speed * dt, self.yaw_rate * dt)


def _limited(present: float, wanted: float, limit: float, max_change: float) -> float:
    wanted = min(max(wanted, -limit), limit)
    return min(max(wanted, present - max_change), present + max_change)


def _moved(pose: Pose, distance: float, turn: float) -> Pose:
    heading = pose.yaw + turn / 2
    return Pose(
        pose.x + distance * math.cos(heading),
        pose.y + distance * math.sin(heading),
        math.remainder(pose.yaw + turn, math.tau),
    )
