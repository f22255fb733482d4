"""The `d4l` node: learns from one robot's drivers and its team, and publishes what it knows."""

from __future__ import annotations

import dataclasses
import math
import time
from pathlib import Path
from typing import Any

from d4l_ros.errors import InputError
from d4l_ros.files.team_file import load_team, require_member
from d4l_ros.launching.supervision import FINAL
from d4l_ros.nodes.base import RADIO_DEPTH, RobotNode, run
from d4l_ros.nodes.conversions import block_message, msg, status_message, to_block
from d4l_ros.nodes.diagnostics import REPORT_PERIOD, SILENCE, Diagnostics, StatusRow, worst_fault
from d4l_ros.nodes.inputs import Inputs
from d4l_ros.nodes.outputs import DebugOutputs, GridOutputs, OverlayOutputs
from d4l_ros.nodes.persistence import Persistence
from d4l_ros.radio.pauses import Pauses
from d4l_ros.robot.account import Account, Stage
from d4l_ros.robot.robot import Robot
from d4l_ros.robot.warm_up import compile_kernels
from d4l_ros.values import (
    Agreement,
    Finding,
    LabelledPatches,
    LearnerStatus,
    Odometry,
    Prediction,
    Reading,
    Roster,
    Severity,
    merge_findings,
)

LONG_SILENCE = 60.0  # s; in a large team, blocks from one neighbour are many seconds apart


class D4lNode(RobotNode):
    def __init__(self, **options: Any) -> None:
        super().__init__('d4l', tune=lambda parameters: self._core.tune(parameters), **options)
        settings = self.parameters.node
        team = load_team(Path(settings.team_file).expanduser()) if settings.team_file else None
        if team:
            require_member(team, self.robot)
        compile_kernels(lambda: self.get_logger().info('Compiling the sparse coder, which happens once.'))
        self._core = Robot(self.robot, self.parameters, team)
        self._persistence = Persistence(self, self._core)
        self._pauses = Pauses(self.robot, team or Roster.complete([self.robot]))
        self._sim_time = self.get_parameter('use_sim_time').value

        self._radio = self.publisher(msg.Block, 'radio/tx', RADIO_DEPTH)
        self._status = self.publisher(msg.SlipStatus, 'slip/status', 10)
        self._diagnostics = Diagnostics(self, takes_inputs=True)
        self._overlays = OverlayOutputs(self)

        self._inputs = Inputs(self, self.parameters.topics, self._on_reading)
        self.listen(msg.Block, 'radio/rx', self._on_block, RADIO_DEPTH)
        self.each_tick(self._advance)
        self._grids = GridOutputs(self, self._core)
        self._debug = DebugOutputs(self, self._core)
        self.every(REPORT_PERIOD, self._report)
        self.every(settings.log_period, self._log_status)
        company = f'in a team of {len(team.members)}' if team else 'alone'
        self.get_logger().info(f'Ready to learn as {self.robot}, {company}.')

    def close(self) -> None:
        if self._sim_time:  # the recording has ended, as in `d4l replay`
            self._core.finish()
        self.get_logger().info(f'{FINAL} {status_line(self._current_status())}')
        self._persistence.close()

    def _on_reading(self, reading: Reading) -> None:
        self._diagnostics.flow()
        if isinstance(reading, Odometry):
            self._debug.follow(reading)
        for output in self._core.receive(reading):
            if isinstance(output, Prediction):
                self._overlays.publish(output)
            elif isinstance(output, LabelledPatches):
                self._debug.mark(output.label)

    def _on_block(self, message: Any) -> None:
        if message.recipient != self.robot:  # over plain DDS every robot hears every block
            return
        try:
            if not self._pauses.receive(block := to_block(message), time.monotonic_ns()):
                self._core.receive(block)
        except InputError as error:
            self.get_logger().warning(str(error), throttle_duration_sec=60)

    def _advance(self) -> None:
        # A robot's system clock steps when it first meets NTP or GPS, and the radio's budget must not.
        blocks = self._core.advance(self.now_ns() if self._sim_time else time.monotonic_ns())
        if self._core.paused:
            blocks = self._pauses.notices(self._core.signature, time.monotonic_ns())
        for block in blocks:
            self._radio.publish(block_message(block))

    def _current_status(self) -> LearnerStatus:
        """The learner's, with the neighbours that are paused."""
        status, now_ns = self._core.status(), time.monotonic_ns()
        neighbours = {name: self._pauses.amend(name, view, now_ns) for name, view in status.neighbours.items()}
        return dataclasses.replace(status, neighbours=neighbours)

    def _report(self) -> None:
        status = self._current_status()
        self._status.publish(status_message(status, self.robot, self.now_ns()))
        self._diagnostics.publish(self._reports(status))

    def _log_status(self) -> None:
        status = self._current_status()
        findings = [finding for report in self._reports(status) for finding in report.findings]
        worst = worst_fault(findings) if self._diagnostics.settled else None
        self.get_logger().info(f'{status_line(status)} {worst.sentence if worst else ""}'.strip())

    def _reports(self, status: LearnerStatus) -> list[StatusRow]:
        topics = {source.topic: source.role.value for source in self._inputs.choice.sources}
        inputs = merge_findings([*self._inputs.findings(), *self._core.input_findings(self.now_ns())])
        if self._sim_time and not self.now_ns():
            sentence = 'use_sim_time is set but nothing publishes /clock; play the bag with --clock, or unset it.'
            inputs.insert(0, Finding('no_clock', Severity.ERROR, sentence))
        cautions = [Finding('doubtful_parameters', Severity.WARNING, each) for each in self.parameters.cautions()]
        return [
            StatusRow('inputs', 'The inputs are fit to learn from.', inputs, topics),
            StatusRow('learning', status_line(status), [*cautions, *self._core.learning_findings()]),
            _driving_report(self._core.account),
            self._persistence.report(),
            *(_neighbour_report(name, agreement) for name, agreement in status.neighbours.items()),
        ]


def status_line(status: LearnerStatus) -> str:
    parts = [f'{status.images} images', f'{status.slip_labels} slip and {status.grip_labels} grip labels']
    parts.append(f'{status.steps} steps')
    if not math.isnan(status.accuracy):
        parts.append(f'accuracy {status.accuracy:.2f}')
    if status.neighbours:
        heard = sum(
            agreement.silent_s is not None and agreement.silent_s < SILENCE for agreement in status.neighbours.values()
        )
        parts.append(f'hearing {heard} of {len(status.neighbours)} neighbours')
    parts += [f'{name} paused' for name, agreement in status.neighbours.items() if agreement.paused]
    return ', '.join([*parts, 'paused'] if status.paused else parts) + '.'


def _driving_report(account: Account) -> StatusRow:
    metres = {f'{stage.name.lower()}_m': f'{account.reached(stage).metres:.1f}' for stage in Stage}
    return StatusRow('driving', account.sentence(), values=metres)


def _neighbour_report(name: str, agreement: Agreement) -> StatusRow:
    findings = []
    if agreement.paused:
        findings.append(Finding('neighbour_paused', Severity.WARNING, agreement.problem))
    # A mismatch is among the learner's own findings.
    elif not agreement.problem and (agreement.silent_s is None or agreement.silent_s > LONG_SILENCE):
        sentence = f'No block is arriving from {name}; check that its d4l node runs, and the link to it.'
        findings.append(Finding('no_blocks', Severity.WARNING, sentence))
    summary = agreement.problem or f'The regressors differ by {agreement.disagreement:.0%}.'
    return StatusRow(f'agreement with {name}', summary, findings, dataclasses.asdict(agreement))


def main() -> int:
    return run(D4lNode)
