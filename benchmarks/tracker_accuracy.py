"""How well the tracker predicts: `python benchmarks/tracker_accuracy.py traction|borders|scene|cost --data $DATA`."""

import argparse
import functools
import io
import operator
import time
from pathlib import Path

import cv2
import numpy as np

from d4l_ros.bags.recording import Recording, open_recordings
from d4l_ros.experiments.tracking.borders import drive, score_borders
from d4l_ros.experiments.tracking.scene import score_scene
from d4l_ros.experiments.tracking.traction import borealtc_logs, drive_logs, score_traction
from d4l_ros.parameters import Parameters, override
from d4l_ros.report.tracking import TrackerLog
from d4l_ros.sim.grounds import sample_grounds, with_slips
from d4l_ros.sim.scenario import Scenario
from d4l_ros.tracker.tracker import Tracker


def traction(data: Path) -> None:
    """RMS errors in rad/s, one second ahead, on real robots' logs."""
    print(f'{"log":24} tracker    COMD command  /COMD /command')
    for log in (*drive_logs(data), *borealtc_logs(data)):
        tracker, comd, command = score_traction(log).values()
        print(f'{log.name:24} {tracker:7.3f} {comd:7.3f} {command:7.3f} {tracker / comd:6.2f} {tracker / command:8.2f}')


def borders(data: Path) -> None:
    """Six simulated robots drive for 150 s each, with a learner that starts from nothing."""
    muddy = with_slips(sample_grounds(), ['mud'])  # ice leaves the yaw rate as it is
    scenarios = [Scenario(3, seed=seed, grounds=muddy) for seed in range(3)]
    robots = [robot for s in scenarios for robot in (s.robot(s.names[s.seed % 2]), s.surveyor())]
    scores = score_borders([drive(robot, 150) for robot in robots])
    print(f'{scores["borders"]:.0f} borders')
    for where in ('border', 'overall'):
        blind, seeing = scores[f'{where}_without_map'], scores[f'{where}_with_map']
        print(f'{where}: {blind:.3f} rad/s without the map and {seeing:.3f} with it, {seeing / blind - 1:+.0%}')


def scene(data: Path) -> None:
    """On the team recording, with an object painted into every second image."""
    print('cells seen  error  /COMD (by robot)         false alarms  found  found, if in view before')
    for fraction in (1.0, 0.5, 0.25):
        parameters = override(Parameters(), {'scene.fraction': fraction})
        scores = [
            score_scene(recording.readings(), parameters, every=2, seed=seed)
            for seed, recording in enumerate(_team(data))
        ]
        total = functools.reduce(operator.add, scores)
        ratios, found = ', '.join(f'{score.error_ratio:.2f}' for score in scores), total.objects > 1
        print(
            f'{fraction:10.0%} {np.sqrt(np.mean(total.error**2)):6.1f}  {total.error_ratio:.2f} ({ratios})'
            f'{total.false_alarms:14.1%} {found.mean():6.1%} {found[total.in_view_before].mean():6.1%}'
            f'   of {len(found)} objects in {len(total.clean)} images'
        )


def cost(data: Path) -> None:
    """Processor time for the three bags of the team recording, without that of reading them."""
    tracking = drawing = 0.0
    for recording in _team(data):
        readings, tracker, log = list(recording.readings()), Tracker(Parameters()), TrackerLog()
        start = time.process_time()
        for reading in readings:
            for output in tracker.receive(reading):
                log.add(output)
        middle = time.process_time()
        for _, figure in log.figures():
            figure.savefig(io.BytesIO())
        tracking, drawing = tracking + middle - start, drawing + time.process_time() - middle
    print(f'{tracking:.1f} s to track, and {drawing:.1f} s to draw')


def _team(data: Path) -> list[Recording]:
    return open_recordings(sorted(data.glob('team-recording/a200_*')), lambda name: Parameters())


if __name__ == '__main__':
    benchmarks = {benchmark.__name__: benchmark for benchmark in (traction, borders, scene, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('benchmark', choices=benchmarks)
    parser.add_argument('--data', type=Path, default=Path(), help='the folder of all data sets')
    arguments = parser.parse_args()
    cv2.setNumThreads(1)  # as in the node
    benchmarks[arguments.benchmark](arguments.data)
