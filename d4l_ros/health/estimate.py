"""Estimates how a robot turns on firm ground, and so what counts as slip, from a short drive."""

from __future__ import annotations

import dataclasses
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from d4l_ros.health.witnesses import agrees
from d4l_ros.labelling.effort import A200_FIRM_EFFORT, GRIP_MARGIN
from d4l_ros.labelling.labeller import HOP, WINDOW, Cues, Labeller
from d4l_ros.labelling.plausibility import MIN_RISE
from d4l_ros.parameters import DriveParameters, Parameters, override
from d4l_ros.sensing.history import PERIOD, PERIOD_NS, GroundMotion, Sample
from d4l_ros.sensing.motion import Motion
from d4l_ros.sensing.response import Response
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import Array, Command, Effort, Finding, Reading, Severity

Input = Reading | GroundMotion  # the camera's measurements stand in for its images

MIN_TURNING = 5.0  # s; one turn to each side
MIN_CHANGE = 0.8  # rad/s that the yaw rate must rise and fall in all, for a lag to show
LAGS = np.arange(0, 1.01, 0.025)  # s
HUSKY_LIMITS = ((1.0, 1.0), (2.0, 4.0), (2.0, 6.0))  # yaw rate and acceleration: A200, A300, and A200 under ROS 1
# Firm grounds differ from each other, which a drive on one of them cannot show.
MARGIN = 0.25  # of the yaw rate
MIN_GAMMA = 0.05  # rad/s
MAX_GAMMA = 0.6  # of the usual yaw rate; mud takes about half of a turn, and must stay above γ
USUAL_GAINS = 0.65, 1.4  # a Husky's controller is set for a gain of 1, and firm grounds differ by less than this
MAX_ASTRAY = 2 / 3  # of the turns; the gain is that of the densest third
MAX_SLIPPING = 0.1  # of the turns; beyond it, the 90th percentile of the error is that of slip
# The firm effort is that of the easiest firm ground. A straight takes the same on any hard one, so it tells the load.
FLOOR_RISE = 4.4  # a real A200's turn on a smooth floor, over its straight
HARDEST = 1.5  # its turn on asphalt takes 1.7 times that on the floor, but too low a figure passes ice for firm
MAX_RISE = 50.0  # no motor's turn takes so many straights


@dataclass(frozen=True)
class Estimate:
    values: dict[str, float]  # by parameter; only those that the drive can tell
    sentence: str  # what they rest on, or why there are none
    findings: tuple[Finding, ...] = ()  # what is odd about them


class _Fit(NamedTuple):
    error: float
    drive: DriveParameters


def estimate_drive(inputs: Sequence[Input], parameters: Parameters) -> Estimate:
    """Fit the labeller's own models to a drive on firm ground."""
    turning = _estimate_turning(inputs, parameters)
    effort = _estimate_effort(inputs, override(parameters, turning.values))
    return Estimate(
        turning.values | effort.values,
        f'{turning.sentence} {effort.sentence}'.strip(),
        turning.findings + effort.findings,
    )


def _estimate_effort(inputs: Sequence[Input], parameters: Parameters) -> Estimate:
    readings = [reading for reading in inputs if isinstance(reading, Effort)]
    if not readings:
        return Estimate({}, '')
    playback = _Playback(inputs, parameters)
    cues = playback.cues
    if any(one.turn for one in cues):  # ground that resists turning takes more than firm ground does
        cues = [one for one in cues if one.turn and one.turn.slip is False]
    efforts = np.array([one.effort.effort for one in cues if one.effort and one.effort.tight])
    if len(efforts) * HOP * PERIOD < MIN_TURNING:
        return Estimate({}, 'For the firm effort, hold turns of under 4 m radius for 3 s each.')
    grip_share = GRIP_MARGIN * parameters.labels.min_effort
    turn = float(np.median(efforts[efforts >= grip_share * np.quantile(efforts, 0.75)]))  # without any icy stretch
    a200 = readings[-1].a200
    if a200 and turn < grip_share * A200_FIRM_EFFORT:
        return Estimate(
            {}, f'The turns took only {turn:.1f} A, as an A200 does on ice; for the firm effort, find firm ground.'
        )
    if playback.straights:
        return _firm_effort(turn, float(np.quantile(playback.straights, 0.25)))
    if a200 and 0.9 < turn / A200_FIRM_EFFORT < 2:  # as without a load
        return _firm_effort(min(turn, 1.1 * A200_FIRM_EFFORT), A200_FIRM_EFFORT / FLOOR_RISE)
    return Estimate({}, 'For the firm effort, also drive straight for 3 s, which tells a heavy load from firm ground.')


def _firm_effort(turn: float, straight: float) -> Estimate:
    efforts = f'The turns took an effort of {turn:.3g} and the straights {straight:.3g}'
    if turn < MIN_RISE * straight:
        return Estimate({}, f'{efforts}, as on ice or soft ground; for the firm effort, find hard, firm ground.')
    if turn > MAX_RISE * straight:
        sentence = f'{efforts}, which no real motor does; check that their driver does not wrap negative currents.'
        return Estimate({}, '', (Finding('effort_implausible', Severity.WARNING, sentence),))
    firm = min(max(FLOOR_RISE * straight, turn / HARDEST), turn)
    return Estimate({'labels.firm_effort': float(f'{firm:.3g}')}, '')


def _estimate_turning(inputs: Sequence[Input], parameters: Parameters) -> Estimate:
    limited = any(reading.limited for reading in inputs if isinstance(reading, Command))
    drive = _YawRates(_Playback(inputs, parameters), limited, parameters)
    seconds = drive.turning.sum() * PERIOD
    if drive.commanded.sum() * PERIOD < MIN_TURNING:
        return Estimate({}, 'No estimates: drive for half a minute on firm ground, in turns to the left and right.')
    if seconds < MIN_TURNING:
        return Estimate({}, 'No estimates: turns were commanded, but too few were carried out and measured.')

    fitted = drive.fit()
    if not 0.1 <= fitted.turning_gain <= 3:
        return _unfit(f'The measured turns are {fitted.turning_gain:.0%} of the driven ones')
    names = ['turning_gain', 'lag'] if drive.shows_lag else ['turning_gain']
    names += [n for n in ('max_yaw_rate', 'max_yaw_acceleration') if getattr(fitted, n) != getattr(parameters.drive, n)]
    values = {f'drive.{name}': round(float(getattr(fitted, name)), 2) for name in names}
    errors, rates = _Playback(inputs, override(parameters, values)).errors()
    astray = np.sign(errors) * (np.abs(errors) > np.maximum(MARGIN * rates, MIN_GAMMA))
    findings = tuple(_oddities(fitted, parameters.drive))
    if not len(astray) or np.abs(astray).mean() > MAX_ASTRAY:
        if len(astray) * HOP * PERIOD >= MIN_TURNING / 2:
            return _unfit(f'{np.abs(astray).mean():.0%} of the measured turns stray from the driven ones')
        cause = f'see {findings[0].name}' if findings else 'hold each turn for 3 s, on firm ground'
        return Estimate({}, f'No estimates: too few turns could be judged; {cause}.', findings)

    gamma = max(1.5 * np.quantile(np.abs(errors), 0.9), MARGIN * np.median(rates), MIN_GAMMA)
    sentence = f'Estimated from {seconds:.0f} s of turns'
    # Shaking errs both ways, and slip one way.
    if (slipping := abs(astray.mean())) > MAX_SLIPPING:
        sentence += f', of which {slipping:.0%} look like slip and are left out; for γ, drive on firm ground only.'
        return Estimate(values, sentence, findings)
    if gamma > MAX_GAMMA * np.median(rates):
        return _unfit(f'The measured turns stray by {gamma / 1.5:.2f} rad/s from driven ones of {np.median(rates):.2f}')
    values['labels.gamma'] = round(float(gamma), 2)
    sentence += ', on the assumption that the ground was firm'
    sentence += '.' if drive.shows_lag else '; for the lag, turn both left and right.'
    return Estimate(values, sentence, findings)


def _unfit(symptom: str) -> Estimate:
    sentence = f'{symptom}; unless the robot was lifted, pushed or stuck, check the IMU and its mounting.'
    finding = Finding('turns_unlike_driven', Severity.WARNING, sentence)
    return Estimate({}, 'No estimates: the robot did not turn as it was driven.', (finding,))


def _oddities(fitted: DriveParameters, present: DriveParameters) -> Iterator[Finding]:
    """Values that no Husky has, unless the parameters say that this robot does."""
    low, high = USUAL_GAINS
    if not (low < fitted.turning_gain < high or agrees(fitted.turning_gain / present.turning_gain)):
        cause = 'ground that was slippery throughout' if fitted.turning_gain < 1 else "the controller's track width"
        sentence = (
            f'A turning gain of {fitted.turning_gain:.2f} is odd for a Husky; '
            f"before you use it, rule out {cause} and the gyro's scale."
        )
        yield Finding('odd_turning_gain', Severity.WARNING, sentence)
    if fitted.lag >= LAGS[-1] > present.lag:
        sentence = (
            f'A lag of {LAGS[-1]:g} s or more is odd for a Husky; before you use it, synchronise the clocks, '
            "and set topics.command to the mux's output."
        )
        yield Finding('odd_lag', Severity.WARNING, sentence)


class _YawRates:
    """The commanded and measured yaw rates of a drive, at each period."""

    def __init__(self, playback: _Playback, limited: bool, parameters: Parameters) -> None:
        samples = playback.samples
        self._present = parameters.drive
        self._limited, self._min_yaw_rate = limited, parameters.labels.min_yaw_rate
        self._commands = [0.0 if sample.stopped else sample.command for sample in samples]
        self._shares = [sample.share for sample in samples]
        self._wheels = _smooth(np.array([sample.wheel_yaw_rate for sample in samples])) / self._present.turning_gain
        self._measured = _smooth(np.where([sample.stopped for sample in samples], np.nan, playback.measured))
        self._valid = np.isfinite(self._measured)
        commands = np.array(self._commands)
        self.commanded = np.abs([sample.command for sample in samples]) >= parameters.labels.min_yaw_rate
        self.turning = self._valid & self.commanded
        self.shows_lag = np.abs(np.diff(_smooth(commands))[self._valid[1:]]).sum() >= MIN_CHANGE

    def fit(self) -> DriveParameters:
        """The gain is the wheels' where they tell it, since a motor that cannot follow its command is no matter."""
        drive = self._fit_commands()
        turning = self._valid & (np.abs(self._wheels) >= self._min_yaw_rate)
        if turning.sum() * PERIOD < MIN_TURNING / 2:
            return drive
        return dataclasses.replace(drive, turning_gain=self._gain(self._wheels, turning))

    def _gain(self, expected: Array, turning: Array) -> float:
        telling = turning & (np.abs(expected) >= np.median(np.abs(expected[turning])) / 2) & (expected != 0)
        return _mode(self._measured[telling] / expected[telling]) if telling.any() else 0.0

    def _fit_commands(self) -> DriveParameters:
        if not self.shows_lag:
            return self._fit_gain(self._present).drive
        present = self._fit_lag(self._present)
        if self._limited:
            return present.drive
        # The wrong limiter would pass for a lag. Another Husky's is proposed only if it fits clearly better.
        other = min(
            (
                self._fit_lag(dataclasses.replace(self._present, max_yaw_rate=rate, max_yaw_acceleration=acceleration))
                for rate, acceleration in HUSKY_LIMITS
            ),
            key=lambda fit: fit.error,
        )
        return (other if other.error < 0.9 * present.error else present).drive

    def _fit_lag(self, drive: DriveParameters) -> _Fit:
        return min(
            (self._fit_gain(dataclasses.replace(drive, lag=lag)) for lag in LAGS.tolist()), key=lambda f: f.error
        )

    def _fit_gain(self, drive: DriveParameters) -> _Fit:
        response = Response(dataclasses.replace(drive, turning_gain=1.0), PERIOD)
        steps = zip(self._commands, self._shares, strict=True)
        expected = _smooth(np.array([response.step(rate, limited=self._limited, share=share) for rate, share in steps]))
        gain = self._gain(expected, self.turning)
        # Capped, so that a patch of slippery ground costs every candidate the same.
        errors = np.minimum(np.abs(self._measured - gain * expected)[self._valid], 2 * MIN_GAMMA)
        return _Fit(float(errors.mean()), dataclasses.replace(drive, turning_gain=gain))


class _Playback:
    """What the motion and the labeller make of a drive under these parameters."""

    def __init__(self, inputs: Iterable[Input], parameters: Parameters) -> None:
        rig = Rig(parameters)
        motion = Motion(parameters, rig)
        labeller = Labeller(parameters.labels, motion)
        self.straights = labeller.plausibility.straights = deque()  # all of them
        self.samples: list[Sample] = []
        self.cues: list[Cues] = []
        spans: dict[GroundMotion, slice] = {}  # of samples, some of which may be yet to come
        for given in inputs:
            if isinstance(given, GroundMotion):
                motion.see(given)
            else:
                rig.receive(given)
                self.samples += motion.receive(given)
                self.cues += labeller.due()
            grounds = motion.history.by_odometry or motion.history.by_camera
            if grounds and self.samples and (ground := grounds[-1]) not in spans:
                offsets = ((ns - self.samples[-1].stamp_ns) // PERIOD_NS for ns in (ground.start_ns, ground.end_ns))
                spans[ground] = slice(*(max(0, len(self.samples) + offset) for offset in offsets))
        self.cues += labeller.due(finished=True)
        self.measured = np.array([sample.measured if motion.has_gyro else np.nan for sample in self.samples])
        for ground, span in () if motion.has_gyro else spans.items():
            self.measured[span] = ground.yaw_rate

    def errors(self) -> tuple[Array, Array]:
        """By how much the robot turned faster than the labeller expected, and how fast that was, in each turn."""
        turns = (cues.turn[:2] for cues in self.cues if cues.turn and cues.turn.slip is not None)
        expected, measured = np.reshape(list(turns), (-1, 2)).T
        return (measured - expected) * np.sign(expected), np.abs(expected)


def _smooth(values: Array) -> Array:
    """Average as the labeller does, over the window that ends at each value."""
    return np.convolve(np.append(values, 0.0), np.full(WINDOW, 1 / WINDOW))[: len(values)]


def _mode(values: Array) -> float:
    """The median around the densest third: firm ground repeats its ratio, and slippery ground does not."""
    ordered, count = np.sort(values), len(values) // 3
    first = np.argmin(ordered[count:] - ordered[: len(values) - count])
    peak = ordered[first + count // 2]
    return float(np.median(values[np.abs(values - peak) <= MARGIN / 2 * abs(peak)]))
