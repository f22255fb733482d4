"""Runs a robot's tracker on a recording. No learner runs beside it, so there is no slip map."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from itertools import groupby

import numpy as np
from tqdm import tqdm

from d4l_ros.bags.recording import Recording
from d4l_ros.errors import InputError
from d4l_ros.messages.topics import DEPTH_ROLES, Role
from d4l_ros.offline.track.results import Results
from d4l_ros.parameters import Parameters
from d4l_ros.report.tracking import TrackerLog
from d4l_ros.tracker.scene import Anomaly, Scene
from d4l_ros.tracker.tracker import Tracker
from d4l_ros.values import SECOND, Command, Reading


def track(recording: Recording, parameters: Parameters, results: Results, *, seed: int = 0) -> None:
    """Do whichever of the two jobs the recording has the topics for."""
    has = recording.choice.source
    feels = bool(has(Role.COMMAND) and (has(Role.IMU) or has(Role.ODOMETRY)))
    sees = bool(has(Role.IMAGE) and parameters.scene.enabled)
    if not feels and not sees:
        recording.require(Role.COMMAND)
        raise InputError(f'{recording.name}: There is no IMU or odometry topic to give the yaw rate; record one.')
    results.warnings += _limits(recording, feels)

    tracker, log = Tracker(parameters, seed=seed), TrackerLog()
    forecasts = results.table('traction.csv', ('stamp_ns', 'predicted_yaw_rate'))
    losses = results.table('losses.csv', ('stamp_ns', 'job', 'loss'))
    anomalies = results.table('anomalies.csv', ('stamp_ns', 'x', 'y', 'odom_x', 'odom_y', 'width', 'contrast'))
    roles = set(Role) - {Role.EFFORT, *DEPTH_ROLES} - (set() if sees else {Role.IMAGE})
    seconds = (recording.end_ns - recording.start_ns) // SECOND
    with tqdm(desc='Tracking', total=seconds, unit='s', leave=False, disable=None) as bar:
        for reading in _commands_first(recording.readings(roles)):
            for output in tracker.receive(reading):
                if isinstance(output, Scene):
                    log.add(output)
                    if math.isfinite(output.view.error):
                        losses(output.stamp_ns, 'scene', output.view.error**2)
                    for anomaly in output.anomalies:
                        anomalies(output.stamp_ns, *_places(anomaly, output), anomaly.width, anomaly.contrast)
                elif feels:
                    log.add(output)
                    forecasts(output.stamp_ns, output.predicted)
                    if math.isfinite(output.loss):
                        losses(output.stamp_ns, 'traction', output.loss)
            bar.update(min((reading.received_ns - recording.start_ns) // SECOND, seconds) - bar.n)

    problems = [finding.sentence for finding in tracker.findings()] + recording.warnings
    if not log.summary():
        cause = problems[0] if problems else 'It is too short to track; record for longer.'
        raise InputError(f'{recording.name}: {cause}')
    results.warnings += problems
    results.plot(figure for _, figure in log.figures())
    results.summarise({'input': 'bag', 'robot': recording.name, 'seed': seed, **log.summary()})


def _commands_first(readings: Iterable[Reading]) -> Iterator[Reading]:
    """A bag made from a table logs a whole row at one time, and the forecast for that time may use its command."""
    for _, group in groupby(readings, lambda reading: reading.received_ns):
        yield from sorted(group, key=lambda reading: not isinstance(reading, Command))


def _limits(recording: Recording, feels: bool) -> list[str]:
    """What the choice of topics leaves in doubt."""
    sentences = [finding.sentence for finding in recording.choice.findings if not finding.name.startswith('no_')]
    if not feels:
        sentences.append('traction.csv has no rows; record commands and a gyro or odometry to forecast the yaw rate.')
    elif not recording.choice.source(Role.IMU):
        sentences.append('The yaw rate comes from the odometry, and wheels cannot see slip; record a gyro.')
    return sentences


def _places(anomaly: Anomaly, scene: Scene) -> list[float]:
    """x and y in the base frame, then in the odometry's."""
    place = [anomaly.x, anomaly.y]
    return place + (scene.odometry.to_world(np.array(place)).tolist() if scene.odometry else [math.nan] * 2)
