"""Holds the motion that the camera sees against the gyro's and the wheels'.

A sound camera sees what they felt. One whose frames are older than their stamps sees it later, and a wrong mount,
calibration or gyro sees it scaled. What no delay and no scale explains is the camera's own motion.
"""

from __future__ import annotations

import math
from collections import deque

import numpy as np

from d4l_ros.health.witnesses import ENOUGH, Verdict
from d4l_ros.sensing.history import LENGTH, PERIOD_NS, GroundMotion
from d4l_ros.sensing.motion import STILL, Motion
from d4l_ros.values import SECOND, Array, Finding, Sensor, Severity

DELAYS = np.arange(-30, 51) / 10  # s by which the frames may be older than their stamps
# From a fifth to 2.5, the positive ones first; and nothing, for a robot that is stuck.
GAINS = np.append(np.outer([1, -1], 1.12 ** np.arange(-14, 9)), 0.0)
MEMORY = 15.0  # s of driving
WEIGHTS = np.array([1.0, 1.0, 0.5])  # of the three witnesses: the gyro, the wheels' turn and their speed
MAX_ERROR = 0.5  # rad/s or m/s that one measurement counts for
MIN_DELAY = 0.2  # s; the body trails the wheels by half of this
BETTER = 0.6  # of the present misfit, which another delay must stay under
# Radians of misfit that it must remove. A slalom's reversal removes 0.25 at a delay of 0.3 s.
SUSPICIOUS, CERTAIN = 0.1, 0.35
SLACK = 2  # steps of delay within which a measurement may find its match
# What a sound camera's yaw rate and speed may be off by: at least so much, or such a share.
LEAST_TURN, LEAST_SPEED, TURN_SHARE, SPEED_SHARE = 0.06, 0.15, 0.15, 0.35
OVERSTEER = 1.7  # times the wheels' turn, as a simulated Husky's tail swings out on ice
WINDOW = 12.0  # s of measurements in a vote
CONVINCING = 2.0  # s of them that show a fault; less than a label is held back for

MOVES = Finding(
    'camera_moves',
    Severity.ERROR,
    'The camera sees motion that neither the wheels nor a gyro made, so it is not used; if it pans, tilts or is loose, '
    "fix it rigidly to the robot, and check that the images are live and this robot's.",
    Sensor.CAMERA,
)
_OBSTRUCTED = Finding(
    'camera_obstructed',
    Severity.ERROR,
    "The images' texture stands still while the robot moves, so the camera is not used; switch off its infrared "
    'projector or take its colour stream, and clean the lens.',
    Sensor.CAMERA,
)
_LATE = Finding(
    'camera_late',
    Severity.WARNING,
    "The camera seems to see each turn at another time than the robot makes it; check its driver's delay and stamps.",
    Sensor.CAMERA,
)


class _Vote:
    """Whether a fault shows in a share of the latest measurements. Once sure, it stands until it has long been gone."""

    def __init__(self, finding: Finding, share: float) -> None:
        self._finding, self._share = finding, share
        self._votes: deque[tuple[float, bool]] = deque()
        self._calm = 0.0  # s
        self.verdict: Verdict | None = None

    def add(self, seconds: float, faulty: bool, *, telling: bool = True) -> None:
        """A measurement is `telling` if the fault could not have hidden in it."""
        self._votes.append((seconds, faulty))
        while (total := sum(each for each, _ in self._votes)) > WINDOW:
            self._votes.popleft()
        against = sum(each for each, vote in self._votes if vote)
        self._calm = self._calm + seconds * telling if against < self._share / 2 * total else 0.0
        if not (self.verdict and self.verdict.sure and self._calm < WINDOW):
            # Two measurements may be one bump.
            suspect = against > self._share * total and sum(vote for _, vote in self._votes) > 2
            self.verdict = Verdict(self._finding, ENOUGH if against >= CONVINCING else 1) if suspect else None


class CameraMotion:
    def __init__(self, motion: Motion) -> None:
        self._motion = motion
        self._present = int(np.abs(DELAYS).argmin())
        self._misfits = np.zeros((len(WEIGHTS), len(GAINS), len(DELAYS)))
        self._measured: list[GroundMotion] = []
        self._moves, self._obstructed = _Vote(MOVES, 0.2), _Vote(_OBSTRUCTED, 0.5)
        self._late: Verdict | None = None

    @property
    def delay(self) -> float:
        """The seconds by which the frames are older than their stamps, as far as that is certain."""
        return float(DELAYS[self._present])

    @property
    def overriding(self) -> Verdict | None:
        """A fault that makes every other comparison with the camera meaningless."""
        return self._obstructed.verdict or self._late

    @property
    def moves(self) -> Verdict | None:
        return self._moves.verdict

    def add(self, seen: GroundMotion, *, obstructed: bool) -> None:
        """Take a measurement, whose stamps allow for `delay`."""
        samples = self._motion.history.between(seen.start_ns, seen.end_ns)
        if self._motion.has_gyro:  # wheels that turn prove nothing, since the robot may be stuck
            moving = all(abs(sample.measured) > 2 * LEAST_TURN and not sample.stopped for sample in samples)
            obstructed |= moving and max(abs(seen.speed), abs(seen.yaw_rate)) < STILL and not self._late
        else:
            moving = all(abs(sample.speed) > LEAST_SPEED for sample in samples)
        if samples and moving:
            self._obstructed.add((seen.end_ns - seen.start_ns) / SECOND, obstructed)
        if not obstructed:
            self._measured.append(seen)

    def review(self) -> None:
        measured, self._measured, history = self._measured, [], self._motion.history
        if not (measured and history.latest):
            return
        now_ns = history.latest.stamp_ns
        samples = history.between(now_ns - LENGTH * PERIOD_NS, now_ns)
        # A sample is the mean over the period that ends at its stamp.
        times = (np.arange(1 - len(samples), 1) - 0.5) * PERIOD_NS / SECOND
        felt = np.array([(one.measured, one.wheel_yaw_rate, one.wheel_speed) for one in samples]).T
        if not self._motion.has_gyro:
            felt[0] = np.nan
        for seen in measured:
            start, seconds = (seen.start_ns - now_ns) / SECOND + self.delay, (seen.end_ns - seen.start_ns) / SECOND
            moments = start + seconds * np.array([1 / 6, 1 / 2, 5 / 6])[:, None] - DELAYS
            self._compare(seen, seconds, np.array([np.interp(moments, times, one).mean(axis=0) for one in felt]))
        self._find_delay()

    def _compare(self, seen: GroundMotion, seconds: float, felt: Array) -> None:
        """`felt` (witnesses, delays) is NaN for a witness that is missing."""
        rates = np.array([seen.yaw_rate, seen.yaw_rate, seen.speed])
        if (np.abs(felt) > LEAST_TURN).any():  # a long rest must not wash out what driving has shown
            errors = np.fmin(np.abs(rates[:, None, None] - GAINS[:, None] * felt[:, None]), MAX_ERROR)
            self._misfits = math.exp(-seconds / MEMORY) * self._misfits + seconds * WEIGHTS[:, None, None] * errors
        if not seen.sure:
            return
        misfits = self._misfits[:, :, self._present]
        # A gain is allowed only where it explains most of the misfit, or it would hide half of a pan.
        gains = np.where(misfits.min(axis=1) < misfits[:, GAINS == 1][:, 0] / 2, GAINS[misfits.argmin(axis=1)], 1.0)
        gyro, turn, speed = felt[:, max(self._present - SLACK, 0) : self._present + SLACK + 1]
        # Slip leaves anything between nothing and what the wheels made, and ice may spin the robot. A gyro feels both.
        turns = [gains[0] * gyro, gains[1] * turn] if self._motion.has_gyro else [_up_to(gains[1], OVERSTEER * turn)]
        unexplained = _outside(seen.yaw_rate, turns, LEAST_TURN, TURN_SHARE)
        unexplained |= _outside(seen.speed, [_up_to(gains[2], speed)], LEAST_SPEED, SPEED_SHARE)
        self._moves.add(seconds, unexplained, telling=self._motion.has_gyro or not np.abs(turn).max() > LEAST_TURN)

    def _find_delay(self) -> None:
        # A slalom in a mirror looks like one that is late by half its period, so the present delay may take any gain.
        present = self._misfits[:, :, self._present].min(axis=1)
        others = self._misfits[:, : len(GAINS) // 2].min(axis=1)
        turn, turns = present[:2].min(), others[:2].min(axis=0)
        best = int((turns + others[2]).argmin())
        before, after, shift = turn + present[2], turns[best] + others[2, best], abs(DELAYS[best] - self.delay)
        self._late = None
        if after < BETTER * before and shift > MIN_DELAY - 0.01:
            if turn - turns[best] > CERTAIN:  # by the speed alone, a slow start on ice would pass for a delay
                self._present, self._moves = best, _Vote(MOVES, 0.2)
            elif before - after > SUSPICIOUS and shift > 2 * MIN_DELAY:
                self._late = Verdict(_LATE, 1)


def _up_to(gain: float, rates: Array) -> Array:
    return np.append(math.copysign(max(abs(gain), 1), gain) * rates, 0.0)


def _outside(seen: float, ranges: list[Array], least: float, share: float) -> bool:
    """Whether it lies clearly outside each of the ranges that are known, of which there must be one."""
    known = [one for one in ranges if np.isfinite(one).all()]
    return bool(known) and all(
        max(one.min() - seen, seen - one.max()) > max(least, share * np.abs(one).max()) for one in known
    )
