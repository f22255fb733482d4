"""Tracks how the robot answers commands, and forecasts its yaw rate.

The yaw rate is modelled as θ·φ, where φ is the command after several lags: fitting one time constant instead would
not be convex. θ is the robot's usual answer, fitted over minutes, plus what experts make of the present ground.
"""

from __future__ import annotations

import copy
import dataclasses
import itertools
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from d4l_ros.parameters import DriveParameters, Parameters
from d4l_ros.sensing.history import PERIOD, Sample
from d4l_ros.sensing.response import Response
from d4l_ros.tracking import DynamicMirrorDescent, FixedShare
from d4l_ros.values import SECOND, Array

ROUND = 2 * PERIOD  # s of samples that make one update
LAGS = (0.1, 0.15, 0.3, 1.0)  # s, one after the other
N_FEATURES = len(LAGS) + 2
IDLE = 0.01  # rad/s; smaller features teach nothing, so nothing is forgotten meanwhile either
SHOVE = 0.6  # rad/s beyond twice the command; such a turn is not the robot's own
ERROR_MEMORY = 0.3  # s over which the recent error is taken
ERROR_LIFE = 2.8  # s in which it is expected to fade

# Each expert has a step, and a time in which it returns to the usual answer. Its twin adds the recent error.
_KINDS = list(itertools.product((math.inf, 2.5), (0.003, 0.02, 0.1, 0.5)))
EXPERTS = tuple(
    f'step {step}{", fading" if fade < math.inf else ""}{twin}'
    for twin in ('', ', with error')
    for fade, step in _KINDS
)


@dataclass(frozen=True, slots=True, eq=False)
class Traction:
    """One moment of driving. Yaw rates are in rad/s."""

    stamp_ns: int
    command: float
    predicted: float  # for this moment, from the commands up to it and measurements older than the horizon
    measured: float  # NaN if missing
    gain: float  # measured over commanded yaw rate in a steady turn, on the present ground
    weights: Array  # of the EXPERTS
    map_weight: float  # the share of the slip map's model in `predicted`

    @property
    def loss(self) -> float:
        return (self.predicted - self.measured) ** 2


class MappedSlip(NamedTuple):
    """The slip map's probabilities; NaN where it has none."""

    here: float = math.nan
    ahead: float = math.nan  # where the robot will be after the horizon


class _Belief(NamedTuple):
    """All that a forecast knows of the measurements. The forecast is `theta @ features + offset`."""

    known_ns: float  # the latest measurement behind it
    theta: Array  # (N_FEATURES,)
    offset: float
    thetas: Array  # (len(EXPERTS), N_FEATURES), and
    offsets: Array  # (len(EXPERTS),) give each expert's own forecast
    weights: Array
    gain: float
    map_weight: float


class TractionTracker:
    def __init__(self, parameters: Parameters) -> None:
        self._horizon = parameters.traction.horizon
        self._lags = _Lags(parameters.drive)
        self._usual = _UsualAnswer(parameters.drive.turning_gain)
        self._ground = _GroundModel(parameters.drive.turning_gain)
        # Each row of θ is one expert. The loss is a sum over rows, so that one update moves them all.
        fades, steps = np.array(_KINDS).T[..., None]
        kept = np.exp(-ROUND / fades)
        self._experts = DynamicMirrorDescent(np.zeros((len(_KINDS), N_FEATURES)), steps, lambda thetas: kept * thetas)
        self._share = FixedShare(len(EXPERTS), rate=0.02, share=0.001)
        self._errors = np.zeros(len(_KINDS))  # recent
        self._power, self._loss = _Mean(50.0), _Mean(50.0)
        self._beliefs = deque([self._believe(-math.inf, MappedSlip())], maxlen=1000)
        self._half: tuple[Array, float] | None = None  # the features and yaw rate of a round's first sample
        self._features = np.zeros(N_FEATURES)
        self._stamp_ns = -math.inf

    def step(self, sample: Sample, known_ns: int, ground: Callable[[Sample], MappedSlip]) -> Traction:
        """Forecast this sample and then learn from it. It rests on no measurement later than `known_ns`."""
        features = self._lags.step(sample.command, sample.share)
        earlier = self._belief_for(sample.stamp_ns)
        predicted = float(earlier.theta @ features + earlier.offset)
        measured = math.nan if sample.stopped else sample.measured
        # A sample's yaw rate is a mean over its period, whereas the forecast is for the period's end.
        midway, self._features = (self._features + features) / 2, features
        if self._half is None:
            self._half = midway, measured
        else:
            slip = ground(sample)
            self._learn((self._half[0] + midway) / 2, (self._half[1] + measured) / 2, earlier, slip.here)
            self._beliefs.append(self._believe(known_ns, slip))
            self._half = None
        now = self._beliefs[-1]
        return Traction(
            sample.stamp_ns, sample.command, predicted, sample.measured, now.gain, now.weights, earlier.map_weight
        )

    def forecast(self) -> float:
        """The yaw rate one horizon after the latest sample, if its command is held."""
        now = self._beliefs[-1]
        return float(now.theta @ self._lags.held(self._horizon) + now.offset)

    def _learn(self, features: Array, measured: float, earlier: _Belief, slip: float) -> None:
        if not abs(measured) < 2 * np.abs(features).max() + SHOVE:  # also true of NaN
            self._errors = (1 - ROUND / ERROR_MEMORY) * self._errors
            return
        if (power := float(features @ features)) > IDLE**2:
            # The experts are judged by the forecasts that fall due now.
            errors = earlier.thetas @ features + earlier.offsets - measured
            self._share.update(errors**2 / (self._loss.add((earlier.weights @ errors) ** 2) + 1e-6))
            self._usual.fit(features, measured)
            # This scale makes one step suit gentle and sharp turns alike.
            scale = power + 0.3 * self._power.add(power)
            self._experts.update(partial(_squared_errors, features, measured - self._usual.theta @ features, scale))
            self._ground.learn(self._usual.shape @ features, measured, slip)
        unexplained = measured - (self._usual.theta + self._experts.estimate) @ features
        self._errors += ROUND / ERROR_MEMORY * (unexplained - self._errors)

    def _believe(self, known_ns: float, ground: MappedSlip) -> _Belief:
        plain, weights = self._usual.theta + self._experts.estimate, self._share.weights
        thetas = np.concatenate([plain, plain])
        offsets = np.concatenate([np.zeros(len(plain)), self._errors * math.exp(-self._horizon / ERROR_LIFE)])
        mixture = weights @ thetas
        # Weights react only once the ground has changed, so the map's model cannot be just one more expert.
        gain_ahead, blend = self._ground.expect(ground.ahead)
        theta = (1 - blend) * mixture + blend * gain_ahead * self._usual.shape
        offset = (1 - blend) * float(weights @ offsets)
        return _Belief(known_ns, theta, offset, thetas, offsets, weights, float(mixture.sum()), blend)

    def _belief_for(self, stamp_ns: int) -> _Belief:
        """The latest belief that is older than the horizon."""
        beliefs = self._beliefs
        if stamp_ns <= self._stamp_ns:  # the clock was set back, and what was learned still holds
            beliefs = self._beliefs = deque([beliefs[-1]._replace(known_ns=-math.inf)], beliefs.maxlen)
        self._stamp_ns = stamp_ns
        while len(beliefs) > 1 and stamp_ns - beliefs[1].known_ns > self._horizon * SECOND:
            beliefs.popleft()
        return beliefs[0]


def _squared_errors(features: Array, target: float, scale: float, thetas: Array) -> tuple[float, Array]:
    errors = thetas @ features - target
    return errors @ errors / (2 * scale), errors[:, None] * (features / scale)


class _Lags:
    """φ: the command as the drive parameters would answer it, as it was sent, and after each of the LAGS.

    Each settles at as much of the command as the wheels can carry out, unless that is past the controller's limit, so θ
    sums to the turning gain.
    """

    def __init__(self, drive: DriveParameters) -> None:
        self._response = Response(dataclasses.replace(drive, turning_gain=1.0), PERIOD)
        self._chain = [0.0] * (len(LAGS) + 1)
        self._latest = 0.0, 1.0
        self._catch_up = [1 - math.exp(-PERIOD / lag) for lag in LAGS]

    def step(self, command: float, share: float) -> Array:
        self._latest, chain = (command, share), [share * command]
        for value, catch_up in zip(self._chain[1:], self._catch_up, strict=True):
            chain.append(value + catch_up * (chain[-1] - value))
        self._chain = chain
        return np.array([self._response.step(command, limited=False, share=share), *chain])

    def held(self, seconds: float) -> Array:
        """φ after that long, if the command stays as it is."""
        future = copy.copy(self)
        future._response = copy.copy(self._response)
        return [future.step(*self._latest) for _ in range(round(seconds / PERIOD))][-1]


class _UsualAnswer:
    """θ by least squares over the last minutes of turning. The lags are too alike for a gradient to tell apart."""

    MEMORY = 300.0  # s
    PRIOR = 0.005  # (rad/s)²·s of turning that the drive parameters are worth

    def __init__(self, turning_gain: float) -> None:
        self.shape = np.eye(N_FEATURES)[0]  # θ at a turning gain of 1
        self.theta = self._nominal = turning_gain * self.shape
        self._ridge = self.PRIOR * np.eye(N_FEATURES)
        self._gram, self._moment = np.zeros((N_FEATURES, N_FEATURES)), np.zeros(N_FEATURES)

    def fit(self, features: Array, measured: float) -> None:
        kept, weighted = 1 - ROUND / self.MEMORY, ROUND * features
        self._gram = kept * self._gram + weighted[:, None] * features
        self._moment = kept * self._moment + weighted * (measured - self._nominal @ features)
        self.theta = self._nominal + np.linalg.solve(self._gram + self._ridge, self._moment)
        if abs(gain := self.theta.sum()) > 0.1:
            self.shape = self.theta / gain


class _GroundModel:
    """The dynamics that the slip map implies: the turning gain becomes that of the ground being entered."""

    SLIPPERY_GAIN = 0.6  # of the firm gain, until such ground has been felt
    GAIN_MEMORY = 4.0  # s of turning
    EXPERTS_LAG = 1.0  # s of turning that the experts need to learn a new ground
    GENTLE = 0.2  # rad/s; such a turn teaches half as much as a sharp one

    def __init__(self, turning_gain: float) -> None:
        self._gains = np.array([1.0, self.SLIPPERY_GAIN]) * turning_gain  # on firm and on slippery ground
        self._felt = math.nan  # the slip probability of the ground on which the experts last learned

    def learn(self, steady: float, measured: float, slip: float) -> None:
        """`steady` is the yaw rate that a turning gain of 1 would give."""
        if math.isnan(slip):
            self._felt = math.nan
            return
        kinds, pace = np.array([1 - slip, slip]), ROUND * steady / (steady**2 + self.GENTLE**2)
        self._gains += pace / self.GAIN_MEMORY * (measured - steady * self._gains @ kinds) * kinds
        felt = slip if math.isnan(self._felt) else self._felt
        self._felt = felt + pace * steady / self.EXPERTS_LAG * (slip - felt)

    def expect(self, slip: float) -> tuple[float, float]:
        """The turning gain on such ground, and how far that ground is from the one felt lately."""
        if math.isnan(slip - self._felt):
            return 0.0, 0.0
        return float(self._gains @ (1 - slip, slip)), abs(slip - self._felt)


class _Mean:
    """A plain mean at first, and later one that forgets in `memory` seconds."""

    def __init__(self, memory: float) -> None:
        self._most = memory / ROUND
        self._count = self._value = 0.0

    def add(self, value: float) -> float:
        self._count = min(self._count + 1, self._most)
        self._value += (value - self._value) / self._count
        return self._value
