"""Follows one robot through a replay: writes its CSV files, keeps its log and gathers its warnings."""

from __future__ import annotations

import csv
import math
from collections.abc import Iterable, Mapping
from typing import IO, Any

from d4l_ros.offline.replay import Replay
from d4l_ros.report.grounds import Grounds
from d4l_ros.report.labels import Thresholds
from d4l_ros.report.robot_log import Moment, RobotLog
from d4l_ros.robot.account import Account, Stage
from d4l_ros.values import SECOND, Finding, LabelledPatches, LinkHealth, merge_findings

LABEL_COLUMNS = (
    'stamp_ns',
    'x',
    'y',
    'slip',
    'expected_yaw_rate',
    'measured_yaw_rate',
    'patches',
    'probability',
    'cue',
    'traction',
    'proves_firm',
)


class Journal:
    def __init__(self, replay: Replay, name: str, grounds: Grounds, curves: IO[str], labels: IO[str]) -> None:
        self.log = RobotLog(name, grounds, len(replay.robots))
        self.test_accuracy = math.nan
        self._moment: Moment | None = None  # the latest, which is not written yet
        self._replay, self._name = replay, name
        self._robot = replay.robots[name]
        self._curves, self._labels = csv.writer(curves, lineterminator='\n'), csv.writer(labels, lineterminator='\n')
        self._curves.writerow(Moment._fields)
        self._labels.writerow(LABEL_COLUMNS)

    def add(self, output: object) -> None:
        self.log.add(output, self._replay.elapsed_ns / SECOND)
        if isinstance(output, LabelledPatches):
            label, n_patches = output.label, len(output.patches)
            probability = float(output.probability.mean()) if n_patches else math.nan
            rates = label.expected_yaw_rate, label.measured_yaw_rate
            self._labels.writerow(
                [
                    *_cells((label.stamp_ns, label.x, label.y, int(label.slip), *rates, n_patches, probability)),
                    label.cue.value,
                    *_cells((label.traction, int(label.proves_firm))),
                ]
            )

    def follow(self) -> None:
        """Call twice a second."""
        if now := self._robot.core.whereabouts():
            self.log.follow(now, self._replay.elapsed_ns / SECOND)

    def poll(self) -> None:
        """Call once a second."""
        self._write_moment()
        self._moment = self._now()

    def close(self) -> None:
        """Write the last moment, which has the labels that were still held back."""
        if self._moment and self._moment.seconds < self._replay.elapsed_ns / SECOND:
            self._write_moment()
        self._moment = self._now()
        self._write_moment()

    def _write_moment(self) -> None:
        if self._moment:
            self.log.moments.append(self._moment)
            self._curves.writerow(_cells(self._moment))

    def _now(self) -> Moment:
        seconds = self._replay.elapsed_ns / SECOND
        status, links = self._robot.core.status(), self._links().values()
        disagreements = [view.disagreement for view in status.neighbours.values() if math.isfinite(view.disagreement)]
        losses = [link.loss for link in links if link.silent_s is not None]
        return Moment(
            seconds=seconds,
            images=status.images,
            slip_labels=status.slip_labels,
            grip_labels=status.grip_labels,
            steps=status.steps,
            accuracy=status.accuracy,
            loss=status.loss,
            test_accuracy=self.test_accuracy,
            disagreement=max(disagreements, default=math.nan),
            sent_bytes_per_second=sum(link.sent_bytes_per_second for link in links),
            received_bytes_per_second=sum(link.received_bytes_per_second for link in links),
            link_loss=sum(losses) / len(losses) if losses else math.nan,
        )

    def findings(self, known: Iterable[Finding]) -> list[Finding]:
        """What is `known` of the topics, then what the robot itself found wrong: each once."""
        robot, radio = self._robot, self._replay.radio
        findings = [*known, *robot.core.findings()]
        findings += robot.tracker.findings() if robot.tracker else ()
        findings += radio.findings(self._name) if radio else ()
        return merge_findings(findings)

    def summary(self) -> dict[str, Any]:
        status = self._robot.core.status()
        return {
            'recorded_seconds': self._robot.clock.elapsed_ns / SECOND,
            'images': status.images,
            'labels': {'slip': status.slip_labels, 'grip': status.grip_labels},
            'thresholds': self.thresholds()._asdict(),
            'driving': _driving(self._robot.core.account),
            'steps': status.steps,
            'knows_both_classes': status.knows_both_classes,
            'distrusts': self._robot.core.distrusts,
            'accuracy': status.accuracy,
            'loss': status.loss,
            'links': {
                neighbour: {
                    'silent_s': link.silent_s,
                    'loss': link.loss,
                    'sent_bytes_per_second': link.sent_bytes_per_second,
                    'received_bytes_per_second': link.received_bytes_per_second,
                    'refused': link.refused,
                    'disagreement': status.neighbours[neighbour].disagreement,
                }
                for neighbour, link in self._links().items()
            },
            'tracker': self.log.tracker.summary(),
        }

    def thresholds(self) -> Thresholds:
        return Thresholds.of(self._robot.parameters.labels, self._robot.core.firm_effort)

    def _links(self) -> Mapping[str, LinkHealth]:
        return self._replay.radio.health(self._name) if self._replay.radio else {}


def _driving(account: Account) -> dict[str, Any]:
    return {
        'stages': {stage.name.lower(): account.reached(stage)._asdict() for stage in Stage},
        'losses': {
            loss.name.lower(): {
                'stage': loss.stage.name.lower(),
                **lost._asdict(),
                'cause': loss.cause,
                'cure': loss.cure,
            }
            for loss, lost in account.losses().items()
        },
        'sentence': account.sentence(),
    }


def _cells(values: Iterable[float]) -> list[str]:
    return [str(value) if isinstance(value, int) else '' if math.isnan(value) else f'{value:.4f}' for value in values]
