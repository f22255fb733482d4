"""How a skid-steer base answers commands: a timeout, a limiter, the wheels' top speed, a lag, and then the ground."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.grounds import FIRM_FRICTION, Ground
from d4l_ros.sim.world import World

WHEELS = np.array([0.256, 0.256, -0.256, -0.256]), np.array([0.278, -0.278, 0.278, -0.278])  # forward, left
SPEED_LOSS = 0.15  # of the speed, for each share of the yaw rate that the ground takes
WOBBLE_TIME = 0.5  # s
GRAVITY = 9.81
HALF_TRACK = 0.52  # m, as the controller reckons it: 1.875 times the real one, since the tyres slide in a turn

# Amperes in the motor of one side, after a real A200's logs.
ROLLING_CURRENT = 2.2  # on any hard ground
SCRUB_CURRENT = 10.0  # to slide the tyres round a tight turn, at a friction of 1
SOFT_CURRENT = 8.0  # to plough through ground that takes all of the yaw rate or of the speed
INERTIA_CURRENT = 1.2  # for each m/s²
SCRUB_RADIUS = 4.0  # m; in wider turns the tyres flex more than they slide
FIRM_EFFORT = ROLLING_CURRENT + SCRUB_CURRENT * FIRM_FRICTION  # of the busier side, in a steady turn

# Shares of the vibration in a turn on firm ground, after the same logs.
RESTING_VIBRATION = 0.04  # the sensor's own noise
ROLLING_VIBRATION = 0.25  # at 1 m/s, on a straight or on ice
SHAKING_RATE = 0.2  # rad/s of a turn, by which the tyres judder fully


@dataclass(frozen=True)
class Drivetrain:
    """The limits are a ROS 2 Husky A200's. The lag and the gain are off the learner's defaults, as a robot's are."""

    max_speed: float = 1.0
    max_acceleration: float = 1.0
    max_yaw_rate: float = 1.0
    max_yaw_acceleration: float = 1.0
    command_timeout: float = 0.5
    max_wheel_speed: float = 1.0  # m/s; the driver slows both sides alike to keep it, and no command topic shows that
    lag: float = 0.17  # s, the motors' time constant
    turning_gain: float = 0.97  # true over wheel yaw rate on firm ground
    wobble: float = 0.2  # relative deviation of what slippery ground takes


ROS1_DRIVE = Drivetrain(max_acceleration=3.0, max_yaw_rate=2.0, max_yaw_acceleration=6.0, command_timeout=0.25)


class Chassis:
    """A base on level ground, which takes its shares of the wheels' speed and yaw rate by rule."""

    def __init__(self, drive: Drivetrain, pose: Pose, rng: np.random.Generator) -> None:
        self.drive = drive
        self.pose = pose
        self.speed = self.yaw_rate = 0.0
        self.rates = (0.0, 0.0, 0.0)  # what a perfect IMU would say, in the base frame
        self.specific_force = (0.0, 0.0, GRAVITY)
        self.currents = (0.0, 0.0)  # A, left and right
        self.vibration = RESTING_VIBRATION
        self.odometry = Pose()  # by the wheels, which cannot feel slip
        self.wheel_speed = self.wheel_yaw_rate = 0.0
        self.limited_speed = self.limited_yaw_rate = 0.0
        self._motors = np.zeros(2)  # the speed and the yaw rate that they run at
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

        outer = abs(self.limited_speed) + HALF_TRACK * abs(self.limited_yaw_rate)
        wanted = np.array([self.limited_speed, self.limited_yaw_rate]) / max(outer / drive.max_wheel_speed, 1.0)
        self._motors += (1 - math.exp(-dt / drive.lag) if drive.lag else 1.0) * (wanted - self._motors)
        grounds = world.grounds_at(*self.pose.place(*WHEELS))
        self._move(dt, grounds, *self._motors.tolist())
        # Tyres that are dragged round a turn stick and slip by turns, unless the ground is too smooth to hold them.
        rough = sum(one.friction >= FIRM_FRICTION / 2 for one in grounds) / len(grounds)
        judder = rough * min(abs(self.wheel_yaw_rate) / SHAKING_RATE, 1.0)
        self.vibration = max(RESTING_VIBRATION, ROLLING_VIBRATION * abs(self.wheel_speed), judder)
        self.odometry = _moved(self.odometry, self.wheel_speed * dt, self.wheel_yaw_rate * dt)

    def _move(self, dt: float, grounds: Sequence[Ground], speed: float, yaw_rate: float) -> None:
        """Run the motors at those rates on the ground under each wheel, and move the wheels and the body."""
        self.wheel_speed, self.wheel_yaw_rate = speed, yaw_rate
        grip, headway, friction = np.mean([(one.grip, one.headway, one.friction) for one in grounds], axis=0).tolist()

        memory = math.exp(-dt / WOBBLE_TIME)
        self._wobble = memory * self._wobble + math.sqrt(1 - memory**2) * self._rng.standard_normal()
        yaw_loss, speed_loss = (_uneven(1 - share, self.drive.wobble * self._wobble) for share in (grip, headway))
        true_speed = speed * (1 - speed_loss) * (1 - SPEED_LOSS * yaw_loss)
        acceleration, self.speed = (true_speed - self.speed) / dt, true_speed
        self.yaw_rate = yaw_rate * self.drive.turning_gain * (1 - yaw_loss)
        self.pose = _moved(self.pose, self.speed * dt, self.yaw_rate * dt)

        self.rates = (0.0, 0.0, self.yaw_rate)
        self.specific_force = (acceleration, self.speed * self.yaw_rate, GRAVITY)
        rolling = ROLLING_CURRENT + SOFT_CURRENT * max(yaw_loss, speed_loss)
        scrub = SCRUB_CURRENT * friction * yaw_rate / math.hypot(yaw_rate, speed / SCRUB_RADIUS, 0.02)
        push, swing = INERTIA_CURRENT * acceleration, HALF_TRACK * yaw_rate
        self.currents = current(speed - swing, push - scrub, rolling), current(speed + swing, push + scrub, rolling)


def current(wheel_speed: float, load: float, rolling: float = ROLLING_CURRENT) -> float:
    """What one side draws, given the amperes that push forwards. One that brakes, as inside a curve, draws none."""
    turning = math.tanh(wheel_speed / 0.02)
    return max(abs(turning) * rolling + turning * load, 0.0)


def _uneven(loss: float, wobble: float) -> float:
    """Firm ground takes nothing and a bog takes all, steadily. Between them the loss varies."""
    return loss + wobble * min(loss, 1 - loss)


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
