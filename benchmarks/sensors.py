"""The whole job with other sensors and on other ground: `python benchmarks/sensors.py DATA`."""

from __future__ import annotations

import argparse
import contextlib
import sys
import tempfile
from pathlib import Path

import numpy as np

from d4l_ros.bags.recording import open_recordings
from d4l_ros.cli.main import main as d4l
from d4l_ros.offline.replay import Replay
from d4l_ros.offline.survey import Survey
from d4l_ros.parameters import Parameters, override
from d4l_ros.robot.frontend import Frontend
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import SimulatedRobot
from d4l_ros.sim.routes import in_turn, steady
from d4l_ros.sim.world import World
from d4l_ros.values import KNOWN, LabelledPatches, Prediction

NO_TURN = '--robots 1 --grounds 4 --slip wheelspin --route straight --without imu currents'


def worst_score(folder: Path, settings: dict[str, object]) -> str:
    parameters = override(Parameters(), settings)
    replay = Replay(open_recordings(sorted(folder.glob('a200_*')), lambda name: parameters), lambda name: parameters)
    for _ in replay.run():
        pass
    survey = Survey.read(folder)
    scores = (survey.score(core.model) for core in replay.cores.values())
    score = min(scores, key=lambda score: score.balanced_accuracy)
    return (
        f'accuracy {score.balanced_accuracy:.3f}, false safe {score.false_safe:.3f}, unknown {score.unknown_share:.3f}'
    )


def simulated(*options: str) -> str:
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        d4l(['simulate', *options, '--out', folder])
        return worst_score(Path(folder), {})


def fast_curves() -> str:
    route = in_turn(*5 * [(4, steady(1, 1)), (4, steady(1, -1))])
    robot, frontend = SimulatedRobot('husky', World.of_bands(sample_grounds()[:1]), route), Frontend(Parameters())
    contacts = list(frontend.contacts(robot.run(40)))
    slips = [one.slip for one in contacts if one.cue]
    return f'{sum(slips)} of {len(slips)} labels are slip'


def real_ride(bag: Path) -> str:
    slips, published = [], []

    def observe(name: str, output: object) -> None:
        if isinstance(output, LabelledPatches):
            slips.append(output.label.slip)
        elif isinstance(output, Prediction):
            known = output.confidence >= KNOWN
            published.append(np.array([known & (output.probability > 0.5), known]))

    for _ in Replay(open_recordings([bag], lambda name: Parameters())).run(observe):
        pass
    slippery, known = np.hstack(published).mean(axis=1)
    return f'{sum(slips)} of {len(slips)} labels are slip; {slippery:.1%} published as slippery, {known:.1%} as known'


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('data', type=Path, help='the folder of data sets')
    data = parser.parse_args().data
    print('d4l simulate --physics:', simulated('--physics'), flush=True)
    print('physics-recording:', worst_score(data / 'physics-recording', {}), flush=True)
    numb = {'topics.imu': 'none', 'labels.ice_possible': False}
    print('team-recording without an IMU:', worst_score(data / 'team-recording', numb), flush=True)
    for seed in (1, 2, 3):
        options = *NO_TURN.split(), '--seed', str(seed), '--textures', str(data / 'ground-textures-cc0')
        print(f'no turn, seed {seed}:', simulated(*options), flush=True)
    print('curves at 1 m/s and 1 rad/s:', fast_curves(), flush=True)
    print('real-ride:', real_ride(data / 'real-ride' / 'rover'))


if __name__ == '__main__':
    main()
