"""Simulated patrols, and what is learned on them: `python benchmarks/mission.py laps|marks|traction|drying`."""

from __future__ import annotations

import argparse
from collections.abc import Sequence

import cv2
import numpy as np

from d4l_ros.experiments.mission import study
from d4l_ros.experiments.mission.figures import in_view, lap_figures
from d4l_ros.experiments.mission.marked import marked_patrol
from d4l_ros.experiments.mission.patrol import CAMERA, Case, Patrol
from d4l_ros.offline.replay import Replay
from d4l_ros.parameters import Parameters, override
from d4l_ros.sim.grounds import Ground, sample_grounds
from d4l_ros.sim.robot import Husky
from d4l_ros.sim.scenario import Scenario
from d4l_ros.sim.score import Examiner
from d4l_ros.sim.site import MUD, Site

TRACTIONS = 0.3, 1.0, 0.55, 0.8  # the first two are one robot's, and the others its teammate's


def laps(seeds: Sequence[int], cases: Sequence[str]) -> None:
    for name in cases:
        rows = []
        for seed in seeds:
            summary = study.summary(study.patrol(study.CASES[name], seed, study.LAPS))
            print(name, seed, summary, flush=True)
            rows.append({key: value for key, value in summary.items() if key.startswith(('first', 'later'))})
        means = np.array([list(row.values()) for row in rows], float).mean(axis=0)
        print(name, 'mean', dict(zip(rows[0], means.round(1).tolist(), strict=True)))


def marks(seeds: Sequence[int], _: object) -> None:
    for seed in seeds:
        logs = marked_patrol(seed)[0].run(study.PATIENCE, laps=1)
        print(seed, 'm on ice:', [lap_figures([log], 1)['first_slippery_m'] for log in logs], flush=True)


def traction(seeds: Sequence[int], _: object) -> None:
    """Each seed gives the tractions to other photographs."""
    husky = Husky(camera=CAMERA)
    print('The medians that each robot predicts for', TRACTIONS)
    for seed in seeds:
        looks = [sample_grounds()[index] for index in np.random.default_rng(seed).permutation(len(sample_grounds()))]
        grounds = [Ground(look.name, look.photo, grip=grip) for look, grip in zip(looks, TRACTIONS, strict=False)]
        scenario = Scenario(2, seed=seed, grounds=grounds, husky=husky)
        scenario.driven = dict(zip(scenario.names, (tuple(grounds[:2]), tuple(grounds[2:])), strict=True))
        replay = Replay(scenario.recordings(60), seed=seed)
        for _ in replay.run():
            pass
        examiners = [Examiner(Scenario(1, seed=seed, grounds=[ground], husky=husky)) for ground in grounds]
        for name, core in replay.cores.items():
            seen = [
                examiner.prediction(core.model, ground) for examiner, ground in zip(examiners, grounds, strict=True)
            ]
            print(seed, name, np.round([np.median(each.traction) for each in seen], 2), flush=True)


def drying(seeds: Sequence[int], _: object) -> None:
    """Hours cannot be driven here, so the team's clock skips them, and places last minutes instead."""
    parameters = override(Parameters(), {'map.slip_lifetime': 120})
    dried = [*sample_grounds()]
    dried[MUD] = Ground('dried mud', dried[MUD].photo)
    print('Dried mud in view, as firm, unknown and slippery')
    for seed in seeds:
        patrol = Patrol(Case('learned'), Site.generated(seed), seed, parameters)
        logs = patrol.run(100)
        for member in patrol.members:
            member.body.world = patrol.site.world(dried)
        print(seed, 'at first', in_view(patrol.run(160), MUD, 100))
        patrol.skipped = Parameters().map.slip_lifetime
        patrol.run(300)
        print(seed, '8 h later', in_view(logs, MUD, 161, 200), 'then', in_view(logs, MUD, 240), flush=True)


if __name__ == '__main__':
    jobs = {job.__name__: job for job in (laps, marks, traction, drying)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('job', choices=jobs)
    parser.add_argument('--seeds', type=int, nargs='+', default=[1, 2, 3, 4, 5])
    parser.add_argument('--cases', nargs='+', choices=study.CASES, default=list(study.CASES), help='of the laps')
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    jobs[arguments.job](arguments.seeds, arguments.cases)
