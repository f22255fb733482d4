"""How black ice is mapped and shared, and the map's growth: `python benchmarks/site_map.py crossing|sharing|hours`."""

from __future__ import annotations

import argparse
import dataclasses
import itertools
import math
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import psutil

from d4l_ros.mapping.patches import PatchGrid
from d4l_ros.mapping.placement import place
from d4l_ros.parameters import Parameters
from d4l_ros.robot.camera import View
from d4l_ros.robot.robot import Robot
from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.gps import Gps, Receiver
from d4l_ros.sim.routes import Follow, in_turn, steady
from d4l_ros.sim.scenario import Scenario
from d4l_ros.values import SECOND, Array, Odometry, Prediction

sys.path.append(str(Path(__file__).parents[1] / 'test'))
from black_ice import CENTRE, Field, Member, cell, clearance, field

SEEDS = (1, 2, 3)
RECEIVERS = {'independent': Gps(), 'wandering, 1 Hz': Gps(rate=1, memory=60)}


def crossing() -> None:
    print('slip       seed  slip labels  slippery  grip labels  slippery')
    for slip, seed in itertools.product(('ice', 'mud', 'wheelspin'), SEEDS):
        team = Field(['a'], world=field(slip), gps=None, seed=seed, settings={'labels.use_camera': slip == 'wheelspin'})
        if slip == 'wheelspin':
            team.husky = dataclasses.replace(team.husky, camera=dataclasses.replace(team.husky.camera, rate=5))
        robot = team.start('a')
        team.run(45, until=lambda robot=robot: robot.robot.pose.x > 16)
        grid = robot.core.export_run().slip
        slips, grips = ([cell(grid, at.x, at.y) >= 50 for at in robot.labels if at.slip == each] for each in (1, 0))
        print(f'{slip:10} {seed:4} {len(slips):12} {np.mean(slips):9.0%} {len(grips):12} {np.mean(grips):9.0%}')


def sharing() -> None:
    """Each pair is before and after both robots restart. The distances are from the nearest skid."""
    print('GPS error        seed  delay, s  in the mask, %   planned, m    driven, m')
    for (name, gps), seed in itertools.product(RECEIVERS.items(), SEEDS):
        delay, trials = _warn_a_teammate(Field(['a', 'b'], world=field('ice'), gps=gps, seed=seed))
        pairs = [f'{before:6.1f} {after:6.1f}' for before, after in zip(*trials, strict=True)]
        print(f'{name:16} {seed:4} {delay:9.1f}  ', *pairs)


def _warn_a_teammate(team: Field) -> tuple[float, list[tuple[float, float, float]]]:
    """The seconds within which nine in ten skids were in the teammate's map, and its two crossings."""
    first, other = team.start('a'), _approaching(team)
    delays: dict[int, float] = {}

    def note() -> None:
        stamps = [label.stamp_ns for label in first.labels if label.slip]
        for stamp_ns, felt in zip(stamps, other.read('felt', first.slips()) if stamps else (), strict=True):
            if felt == 100:
                delays.setdefault(stamp_ns, (team.now_ns - stamp_ns) / SECOND)

    team.run(24, until=note)
    slips = first.slips()
    delay = sorted([*delays.values()] + [math.inf] * (len(slips) - len(delays)))[math.ceil(0.9 * len(slips)) - 1]
    snapshots = {name: member.core.snapshot() for name, member in team.members.items()}
    del team.members['a']
    before = _cross(team, other, slips)
    team.start('a', (20, 5, 1), steady(0, 0), snapshots['a'])
    other = _approaching(team, snapshots['b'])
    team.run(13)
    return delay, [before, _cross(team, other, slips)]


def _cross(team: Field, member: Member, slips: Array) -> tuple[float, float, float]:
    """To a goal straight behind the skids, planning once a second. The last is NaN if it has not arrived in 90 s."""
    goal, track = (slips[:, 0].mean(), slips[:, 1].mean() + 5), []
    share, planned = 100 * np.mean(member.read('cost', slips) == 90), clearance(member.route_to(goal), slips)
    for _ in range(90):
        member.robot.route = Follow(member.route_to(goal).tolist(), speed=0.7)
        team.run(1, until=lambda: track.append(member.robot.pose[:2]))
        if math.dist(track[-1], goal) < 1:
            return share, planned, clearance(np.array(track), slips)
    return share, planned, math.nan


def _approaching(team: Field, snapshot: dict[str, Array] | None = None) -> Member:
    """It drives 8 m towards the ice, and waits 7 m short of it."""
    route = in_turn((1, steady(0, 0)), (11.5, steady(0.7, 0)))
    return team.start('b', (CENTRE[0], -17, math.pi / 2), route, snapshot)


def hours() -> None:
    """The maps alone, on an image a second whose predictions are reused, and labels that are half slips."""
    core, scenario = Robot('a', Parameters()), Scenario(1)
    predictions = []
    for reading in scenario.robot(scenario.names[0]).run(60):
        predictions += [output for output in core.receive(reading) if isinstance(output, Prediction)]
        core.advance(reading.received_ns)
    placement = place(PatchGrid(core.frontend.rig.camera(predictions[0].image)))
    views = itertools.cycle(predictions[-90:])
    core = Robot('a', Parameters())
    terrain, receiver = core.map, Receiver(Gps(rate=1, antenna=(0, 0, 0)), np.random.default_rng(0))
    pose, costs = Pose(yaw=0.3), {'image': [], 'window': []}

    def timed(name: str, job: Callable[[], object]) -> None:
        start = time.process_time()
        job()
        costs[name].append(1e3 * (time.process_time() - start))

    print('hours    km  process, MB  kept, MB  image, ms  window, ms')
    for tick in range(1, 8 * 3600 * 5 + 1):
        now_ns, yaw_rate = tick * SECOND // 5, 0.5 * math.cos(tick / 5)
        pose = pose.driven(0.7, yaw_rate, 0.2)
        readings = [Odometry(now_ns, now_ns, 'odom', 'base_link', *pose, 0.7, yaw_rate)]
        for reading in readings if tick % 5 else [*readings, receiver.fix(now_ns, Pose(*pose))]:
            core.frontend.motion.receive(reading)
            terrain.receive(reading)
        core.team.tick(tick * SECOND // 5)
        terrain.add_contact(now_ns - SECOND // 5, slip=pose.x % 40 < 20)
        core.team.report(terrain.take_placed())
        if tick % 5 == 0:
            core.team.review()
            timed('image', lambda: terrain.add_view(View(None, placement, now_ns, pose, pose), next(views)))  # noqa: B023
        if tick % 300 == 0:
            timed('window', core.maps)
        if tick % (3600 * 5) == 0:
            resident = psutil.Process().memory_info().rss
            kept = sum(array.nbytes for array in terrain.snapshot().values())
            print(
                f'{tick // 18000:5} {pose.distance(Pose()) / 1000:5.1f} {resident / 1e6:12.0f}',
                f'{kept / 1e6:9.1f} {np.mean(costs["image"]):10.2f} {np.mean(costs["window"]):11.1f}',
                flush=True,
            )
            costs = {name: [] for name in costs}
    start = time.process_time()
    whole = core.export_site()
    print(
        f'Exported {whole.slip.cells.shape} cells of {whole.slip.resolution} m in {time.process_time() - start:.0f} s.'
    )
    print('Findings:', *(finding.name for finding in terrain.findings()))


if __name__ == '__main__':
    jobs = {job.__name__: job for job in (crossing, sharing, hours)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('job', choices=jobs)
    jobs[parser.parse_args().job]()
