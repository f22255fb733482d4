"""One robot in the team's agreement on dictionary and regressor: what it sends, and what it does with what it hears."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from d4l_ros.consensus.anchors import AnchoredVariable
from d4l_ros.consensus.quantise import quantise
from d4l_ros.consensus.schedule import Schedule
from d4l_ros.d4l import ConsensusVariable, project
from d4l_ros.parameters import LearningParameters
from d4l_ros.values import (
    CONTROL_SHARE,
    MAX_WEIGHT,
    PACKET_OVERHEAD,
    SECOND,
    Agreement,
    Array,
    Block,
    Kind,
    Roster,
)
from d4l_ros.values.arrays import nested, under
from d4l_ros.values.team import Parcel

# Between two exchanges of a block each robot drifts towards its own ground. Past these numbers of steps between
# them, the step shrinks.
PATIENCE = {Kind.DICTIONARY: 400, Kind.REGRESSOR: 20}
SHRINK = {Kind.DICTIONARY: 1.0, Kind.REGRESSOR: 0.5}
DUAL_GAIN = {Kind.DICTIONARY: 0.1, Kind.REGRESSOR: 0.2}  # the share of a disagreement that its multiplier undoes
# Atoms of statistics are the model's nonlinear layer, and feel a robot's own ground far more than atoms of pixels do.
QUICK_PATIENCE = {**PATIENCE, Kind.DICTIONARY: 75}
QUICK_DUAL_GAIN = {**DUAL_GAIN, Kind.DICTIONARY: 0.056}
SPARSE_DICTIONARY_STEP = 0.1  # unless all neighbour all, robots code with different means, and atoms drift apart
STEADY_STEPS = 1200  # then the step falls as 1/t
STEP_FLOOR = 0.2  # of the first step, so that new ground is still learned after hours
INHERITANCE_HALF_LIFE = 1200  # steps; a minute at the usual rate, so that a seed gives way to the site
CATCH_UP = 6  # sweeps of the regressor for which a newcomer waits for its missing blocks
MIN_SILENCE = 3.0  # s before a neighbour counts as gone, so that a burst of loss does not

_VALUES_OF = {Kind.DICTIONARY_MULTIPLIER: Kind.DICTIONARY, Kind.REGRESSOR_MULTIPLIER: Kind.REGRESSOR}


@dataclass
class _Neighbour:
    number: int
    gains: Mapping[Kind, float]  # of its multipliers
    patience_ns: int  # a longer silence is not mere loss
    heard_ns: int | None = None
    live: bool = False  # its weights are arriving
    listened_to: bool = True


class Agent:
    def __init__(
        self,
        name: str,
        team: Roster,
        start: tuple[Array, Array],
        parameters: LearningParameters,
        *,
        quick_dictionary: bool = False,
        rehearses: bool = False,
    ) -> None:
        """`start` is the dictionary and the regressor.

        A robot that `rehearses` on the team's evidence needs nothing to stand in for an absent teacher.
        """
        self._rehearses = rehearses
        self._names = team.neighbours[name]
        variable = ConsensusVariable if rehearses else AnchoredVariable
        self._variables = {
            Kind.DICTIONARY: variable(
                start[0], self._names, block_length=team.block_length, limit=1.01, project=project
            ),
            Kind.REGRESSOR: variable(start[1], self._names, block_length=team.block_length, limit=MAX_WEIGHT),
        }
        sweeps = {kind: part.values.size + PACKET_OVERHEAD * len(part.blocks) for kind, part in self._variables.items()}
        sweeps |= {kind: sweeps[of] for kind, of in _VALUES_OF.items()} | {Kind.SUMMARY: team.payload_bytes}
        left_out = {'both': [], 'weights': [Kind.SUMMARY], 'evidence': [*_VALUES_OF, *self._variables]}
        sweeps |= dict.fromkeys(left_out[parameters.exchange], 0)
        self.sweep_bytes = sweeps  # the cost of sending all of each kind to one neighbour
        budget = team.robot_bytes_per_second * (1 - CONTROL_SHARE)
        self._pace = Schedule.of(sweeps, team, len(self._names))
        patient, dual_gain = (QUICK_PATIENCE, QUICK_DUAL_GAIN) if quick_dictionary else (PATIENCE, DUAL_GAIN)
        self._first_step = _first_steps(self._pace, team, parameters, patient)
        if rehearses:  # it does not drift towards its own ground, however slow the radio
            self._first_step[Kind.REGRESSOR] = parameters.regressor_step
        self._neighbours = {}
        for number, other in enumerate(self._names):
            # The busier end of a link sets its pace. Both ends then use one gain, and it is never too large.
            degree = max(len(self._names), len(team.neighbours[other]))
            pace = Schedule.of(sweeps, team, degree)
            gains = {
                kind: dual_gain[kind] / (step * _steps_between(pace, kind, parameters, patient)) if step else 0.0
                for kind, step in self._first_step.items()
            }
            if rehearses:
                # All then descend nearly one loss, and a multiplier that is seldom corrected pushes them off it.
                gains = {
                    kind: gain * patient[kind] / _steps_between(pace, kind, parameters, patient)
                    for kind, gain in gains.items()
                }
            patience = max(MIN_SILENCE, 10 * team.payload_bytes * degree / budget)
            self._neighbours[other] = _Neighbour(number, gains, round(patience * SECOND))
        self._smoothed_dictionary = start[0].copy()
        self._now_ns = self._catch_up_ns = 0  # since the start

    @property
    def dictionary(self) -> Array:
        """The mean of what the neighbourhood last said. Robots that code with their own atoms bend them apart."""
        variable = self._variables[Kind.DICTIONARY]
        live = [neighbour.number for neighbour in self._neighbours.values() if neighbour.live]
        mean = (variable.told + variable.heard[live].sum(axis=0)) / (len(live) + 1) if live else variable.values.copy()
        return mean.reshape(variable.shape)

    @property
    def regressor(self) -> Array:
        variable = self._variables[Kind.REGRESSOR]
        return variable.values.reshape(variable.shape).copy()

    @property
    def smoothed_dictionary(self) -> Array:
        """What goes with the smoothed regressor."""
        return self._smoothed_dictionary.copy()

    @property
    def smoothed_regressor(self) -> Array:
        variable = self._variables[Kind.REGRESSOR]
        return variable.smoothed.reshape(variable.shape).copy()

    @property
    def steps(self) -> int:
        return int(self._variables[Kind.REGRESSOR].steps.min())

    @property
    def catching_up(self) -> bool:
        """Whether only a part of the team's regressor has arrived, so that its gradient means nothing."""
        return self._now_ns < self._catch_up_ns and self._variables[Kind.REGRESSOR].steps.max() > 2 * self.steps

    def descend(self, gradients: tuple[Array, Array], *, counts: bool, self_reliant: bool) -> None:
        """One step. It `counts` as experience; a `self_reliant` robot can keep its model up from its own memory."""
        decay = max(STEP_FLOOR, min(1.0, STEADY_STEPS / (self.steps + 1)))
        for (kind, variable), gradient in zip(self._variables.items(), gradients, strict=True):
            variable.descend(gradient, decay * self._first_step[kind])
            if counts:
                variable.count_step()
            if self_reliant or self._hears_anyone():
                variable.fade_inheritance(0.5 ** (1 / INHERITANCE_HALF_LIFE))
        self._smoothed_dictionary += (self.dictionary - self._smoothed_dictionary) / ConsensusVariable.SMOOTHING

    def hear(self, block: Block) -> None:
        """Take a neighbour's block. Any kind shows that the neighbour is there."""
        neighbour = self._neighbours[block.sender]
        if block.kind != Kind.SUMMARY and neighbour.listened_to:
            if not self._absorb(neighbour, block):
                return
            neighbour.live = True
            for variable in self._variables.values():
                variable.find(neighbour.number)
        neighbour.heard_ns = self._now_ns

    def listen_to(self, names: Collection[str]) -> None:
        """The other neighbours have no pull on our weights."""
        for name, neighbour in self._neighbours.items():
            neighbour.listened_to = name in names
            if not neighbour.listened_to:
                neighbour.live = False
                for variable in self._variables.values():
                    variable.disregard(neighbour.number)

    def advance(self, elapsed_ns: int) -> None:
        """Notice who has fallen silent, so long after the start."""
        self._now_ns = elapsed_ns
        for neighbour in self._neighbours.values():
            if self._now_ns - (neighbour.heard_ns or 0) > neighbour.patience_ns:
                for variable in self._variables.values():
                    if neighbour.live or self._rehearses:
                        variable.lose(neighbour.number)
                neighbour.live = False

    def agreement(self) -> dict[str, Agreement]:
        variable = self._variables[Kind.REGRESSOR]
        distances = np.linalg.norm(variable.heard - variable.smoothed, axis=1) / max(
            1e-6, np.linalg.norm(variable.values)
        )
        return {
            name: Agreement(None, math.nan)
            if other.heard_ns is None
            else Agreement((self._now_ns - other.heard_ns) / SECOND, float(distances[other.number]))
            for name, other in self._neighbours.items()
        }

    def inherit(self, start: tuple[Array, Array], steps: int) -> None:
        for variable, values in zip(self._variables.values(), start, strict=True):
            variable.inherit(values, steps)
        self._smoothed_dictionary = start[0].copy()

    def snapshot(self) -> dict[str, Array]:
        dictionary, regressor = self._variables.values()
        return nested('dictionary', dictionary.snapshot()) | nested('regressor', regressor.snapshot())

    def restore(self, snapshot: Mapping[str, Array]) -> None:
        for kind, variable in self._variables.items():
            variable.restore(under(kind.name.lower(), snapshot))

    def _hears_anyone(self) -> bool:
        return any(neighbour.live for neighbour in self._neighbours.values())

    def _absorb(self, neighbour: _Neighbour, block: Block) -> bool:
        variable = self._variables.get(_VALUES_OF.get(block.kind, block.kind))
        if variable is None or block.index >= len(variable.blocks):
            return False
        if block.values.shape != variable.values[variable.blocks[block.index]].shape:
            return False
        numbers = block.scale * block.values.astype(np.float32)
        if block.kind in _VALUES_OF:
            variable.hear_multiplier(neighbour.number, block.index, numbers, block.step)
        elif variable.hear_values(neighbour.number, block.index, numbers, block.step, neighbour.gains[block.kind]):
            self._smoothed_dictionary = self.dictionary
            sweep = self._pace.sweep_seconds(Kind.REGRESSOR)
            if not self._rehearses or sweep < MIN_SILENCE:  # or else the evidence teaches it sooner
                self._catch_up_ns = self._now_ns + round(CATCH_UP * sweep * SECOND)
        return True

    def parcel(self, kind: Kind, turn: int, number: int) -> Parcel:
        """The block whose turn it is, for the neighbour of that number."""
        variable = self._variables[_VALUES_OF.get(kind, kind)]
        index = turn % len(variable.blocks)
        block = variable.blocks[index]
        if kind in _VALUES_OF:
            numbers, steps = variable.multipliers[number, block], variable.multiplier_steps[number, index]
        else:
            # All neighbours get the same atoms, so that their means agree.
            if kind == Kind.REGRESSOR or number == 0:
                variable.told[block] = variable.values[block]
            numbers, steps = variable.told[block], variable.steps[index]
        return Parcel(index, int(steps), *quantise(numbers))


def _steps_between(
    schedule: Schedule, kind: Kind, parameters: LearningParameters, patience: Mapping[Kind, int]
) -> float:
    """A quicker radio counts as no quicker: multipliers that outrun the learning make long chains oscillate."""
    return max(patience[kind], schedule.sweep_seconds(kind) * parameters.steps_per_second)


def _first_steps(
    schedule: Schedule, team: Roster, parameters: LearningParameters, patience: Mapping[Kind, int]
) -> dict[Kind, float]:
    steps = {Kind.DICTIONARY: parameters.dictionary_step, Kind.REGRESSOR: parameters.regressor_step}
    if parameters.exchange != 'evidence' and any(
        0 < len(others) < len(team.members) - 1 for others in team.neighbours.values()
    ):
        steps[Kind.DICTIONARY] *= SPARSE_DICTIONARY_STEP
    return {
        kind: step * (patience[kind] / _steps_between(schedule, kind, parameters, patience)) ** SHRINK[kind]
        for kind, step in steps.items()
    }
