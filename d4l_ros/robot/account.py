"""Accounts for every metre driven: how far it got towards a lesson, and why it got no further."""

from __future__ import annotations

import math
from collections import Counter
from enum import Enum, IntEnum
from statistics import fmean
from typing import NamedTuple

from d4l_ros.labelling.labeller import HOP, WINDOW
from d4l_ros.labelling.wheelspin import MIN_COVERAGE
from d4l_ros.robot.frontend import Frontend
from d4l_ros.sensing.history import PERIOD, PERIOD_NS, Sample
from d4l_ros.sensing.motion import STILL
from d4l_ros.values import SECOND, Contact, LabelledPatches, Sensor

SETTLING_NS = SECOND  # for a Husky to take up a commanded turn, or to end one


class Stage(IntEnum):
    """Each is reached only through the one before."""

    DRIVEN = 0
    TURNING = 1  # or slipping, which shows on a straight too
    LABELLED = 2
    MATCHED = 3  # to patches of earlier images
    TAUGHT = 4
    PROVED = 5  # as slip, or as grip in a turn that would have felt ice


class Loss(Enum):
    """The stage that was missed, the cause, and the cure."""

    STRAIGHT = (
        Stage.TURNING,
        'straight driving, which feels the same on ice as on firm ground',
        'drive in curves, or let Nav2 follow slip/advice_mask',
    )
    UNCOMMANDED = Stage.LABELLED, 'turns for which no command arrived', "set topics.command to the mux's output"
    FAULTY_SENSOR = Stage.LABELLED, 'turns while a sensor was found faulty', "cure that sensor's warning"
    UNMEASURED = (
        Stage.LABELLED,
        'turns that neither a gyro nor the camera measured',
        'add an IMU, or show the camera textured, well-lit ground',
    )
    BRIEF = Stage.LABELLED, 'turns that were beginning or ending', 'hold each turn steady for a few seconds'
    UNDECIDED = (
        Stage.LABELLED,
        'steady turns that were neither clearly grip nor clearly slip',
        'use the parameters that `d4l check` prints for a drive on firm ground',
    )
    DOUBTED = (
        Stage.MATCHED,
        'labels while the camera was found faulty or contradicted them',
        "cure the camera's warning",
    )
    UNCONFIRMED = (
        Stage.MATCHED,
        'labels that stood alone, or lay at a border between two grounds',
        'stay on each ground for a few seconds',
    )
    UNSEEN = (
        Stage.MATCHED,
        'labels of ground of which the camera had no new patches, as on the spot or in reverse',
        'drive forwards in wide curves, and cure any warning about the camera',
    )
    WITHHELD = Stage.TAUGHT, 'labels during a pause or an undo', 'resume learning with d4l/pause'
    BADLY_EXPOSED = Stage.TAUGHT, 'patches that were too dark or clipped', "adjust the camera's exposure, or add light"
    UNPROVED = (
        Stage.PROVED,
        'grip that the sensors could not have told from ice, which makes no ground known as firm',
        'publish motor currents, or set labels.ice_possible to false on a site without ice',
    )

    def __init__(self, stage: Stage, cause: str, cure: str) -> None:
        self.stage, self.cause, self.cure = stage, cause, cure


class Amount(NamedTuple):
    metres: float
    seconds: float  # a turn on the spot covers no distance


class Account:
    def __init__(self, frontend: Frontend) -> None:
        """It only reads the frontend, whose contacts must be added as they come."""
        self._frontend = frontend
        self._metres: dict[Loss | None, float] = dict.fromkeys([*Loss, None], 0.0)
        self._contacts: Counter[Loss | None] = Counter()

    def add(self, contact: Contact, labelled: LabelledPatches | None = None, *, withheld: bool = False) -> None:
        """`labelled` is what became of the contact's label."""
        samples = self._samples(contact, -HOP * PERIOD_NS // 2, HOP * PERIOD_NS // 2)
        speed = fmean(abs(sample.speed) for sample in samples) if samples else 0.0
        turn = fmean(map(_yaw_rate, samples)) if samples else 0.0
        if contact.cue:
            loss = self._why_no_proof(contact, labelled, withheld)
        elif max(speed, abs(turn)) > STILL and not all(sample.stopped for sample in samples):
            loss = self._why_no_label(contact, turn)
        else:
            return
        self._metres[loss] += speed * HOP * PERIOD
        self._contacts[loss] += 1

    def reached(self, stage: Stage) -> Amount:
        return self._amount([loss for loss in self._contacts if loss is None or loss.stage > stage])

    def losses(self) -> dict[Loss, Amount]:
        """Those that have occurred, in the order of the stages."""
        return {loss: self._amount([loss]) for loss in Loss if self._contacts[loss]}

    def sentence(self) -> str:
        """The largest loss and, if nothing at all got through, the one that stopped the rest."""
        losses, driven, taught = self.losses(), self.reached(Stage.DRIVEN), self.reached(Stage.TAUGHT)
        if not driven.seconds:
            return 'No driving has been judged.'
        parts = [f'Of {driven.metres:,.1f} m driven, {taught.metres:,.1f} m were fit to teach.']
        if losses:
            largest = max(losses, key=losses.__getitem__)
            last = max(losses, key=lambda loss: (loss.stage, losses[loss]))
            parts.append(f'The largest loss is {losses[largest].metres:,.1f} m of {largest.cause}; {largest.cure}.')
            if last.stage > largest.stage and not self._contacts[None]:
                parts.append(f'What remained was lost as {last.cause}; {last.cure}.')
        return ' '.join(parts)

    def _why_no_label(self, contact: Contact, turn: float) -> Loss:
        frontend = self._frontend
        least = frontend.labeller.parameters.min_yaw_rate
        if abs(turn) < least:
            return Loss.STRAIGHT
        commands = [sample.command for sample in self._samples(contact, -2 * SETTLING_NS, SETTLING_NS // 4)]
        if not any(commands):
            return Loss.UNCOMMANDED
        if math.isnan(contact.measured_yaw_rate):
            measurers = {Sensor.GYRO} if frontend.motion.has_gyro else {Sensor.CAMERA, Sensor.GROUND_ODOMETRY}
            if {Sensor.WHEELS, *measurers} & frontend.faults.keys():
                return Loss.FAULTY_SENSOR
            if not self._was_measured(contact):
                return Loss.UNMEASURED
        held = [command * math.copysign(1, turn) for command in commands[len(commands) // 3 :]]
        return Loss.UNDECIDED if min(held) >= max(least, max(held) / 2) else Loss.BRIEF

    def _why_no_proof(self, contact: Contact, labelled: LabelledPatches | None, withheld: bool) -> Loss | None:
        if not contact.teaches:
            return Loss.DOUBTED if self._frontend.doubts_patches(contact) else Loss.UNCONFIRMED
        if not labelled or not len(labelled.patches):
            return Loss.UNSEEN
        if not labelled.taught:
            return Loss.WITHHELD if withheld else Loss.BADLY_EXPOSED
        return None if contact.slip or contact.proves_firm else Loss.UNPROVED

    def _was_measured(self, contact: Contact) -> bool:
        motion, reach_ns = self._frontend.motion, WINDOW * PERIOD_NS // 2
        start_ns, end_ns = contact.stamp_ns - reach_ns, contact.stamp_ns + reach_ns
        if motion.has_gyro and not any(math.isnan(one.measured) for one in motion.history.between(start_ns, end_ns)):
            return True
        grounds = (*motion.history.by_camera, *motion.history.by_odometry)
        covered_ns = sum(max(min(ground.end_ns, end_ns) - max(ground.start_ns, start_ns), 0) for ground in grounds)
        return covered_ns >= MIN_COVERAGE * (end_ns - start_ns)

    def _samples(self, contact: Contact, start_ns: int, end_ns: int) -> list[Sample]:
        return self._frontend.motion.history.between(contact.stamp_ns + start_ns, contact.stamp_ns + end_ns)

    def _amount(self, losses: list[Loss | None]) -> Amount:
        return Amount(
            sum(self._metres[loss] for loss in losses), sum(self._contacts[loss] for loss in losses) * HOP * PERIOD
        )


def _yaw_rate(sample: Sample) -> float:
    """By the wheels, or else by the command."""
    return sample.expected if math.isnan(sample.wheel_yaw_rate) else sample.wheel_yaw_rate
