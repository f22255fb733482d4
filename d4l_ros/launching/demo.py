"""`make demo`: three simulated robots learn as separate ROS processes, and are examined on each other's ground."""

from __future__ import annotations

import argparse
import contextlib
import functools
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from d4l_ros.errors import InputError
from d4l_ros.files.checkpoint import CheckpointFolder, load_model
from d4l_ros.launching.plan import Plan, plan_sim
from d4l_ros.launching.processes import NodeProcess, prepare, private_domain, this_host
from d4l_ros.learning.model import Model
from d4l_ros.messages.compose import JPEG_QUALITY
from d4l_ros.nodes.base import TickingNode, spinning
from d4l_ros.nodes.conversions import msg
from d4l_ros.offline.replay import Replay
from d4l_ros.offline.team_picture import save_team_picture
from d4l_ros.parameters import Parameters
from d4l_ros.parameters.launch import SimArguments
from d4l_ros.sim.scenario import Scenario
from d4l_ros.sim.score import Examiner

SECONDS = 60  # of simulated learning; long enough for a robot's lessons to reach its teammates
SPEED = 4.0  # times real time, to keep the demo short; a slower computer drops images


class DemoScore(NamedTuple):
    """Balanced accuracy on the ground that only the robot's teammates drove."""

    in_team: float
    alone: float
    unknown: float  # the share of all the grounds that it publishes so, in the team


def run_demo(out: Path) -> dict[str, DemoScore]:
    """Leave the models, the nodes' logs and `team.png` in the new folder `out`."""
    arguments = SimArguments(out=str(out), speed=SPEED, duration=10 * SECONDS)
    scenario = Scenario(arguments.robots, seed=arguments.seed)
    for name in scenario.names:
        print(f'{name} drives on {scenario.describe(name)}.')
    with private_domain():
        _drive(plan_sim(arguments, this_host()), scenario.names, out)
    site = Parameters().model.site
    together = {name: load_model(CheckpointFolder(out, site, name).path / 'model.npz') for name in scenario.names}
    alone = _learn_alone(scenario)

    # The simulator's node sends compressed images, and the robots that learn alone take theirs raw.
    compressed, raw = Examiner(scenario, jpeg_quality=JPEG_QUALITY), Examiner(scenario)
    save_team_picture(compressed, together, out / 'team.png')
    return {
        name: DemoScore(
            compressed.accuracy_on_teammates_ground(together[name], name),
            raw.accuracy_on_teammates_ground(alone[name], name),
            compressed.published(together[name]).unknown,
        )
        for name in scenario.names
    }


def _drive(plan: Plan, names: list[str], out: Path) -> None:
    """Run the plan until every robot has done its steps; a busy computer only takes longer."""
    prepare(plan)
    goal = round(SECONDS * Parameters().learning.steps_per_second)
    statuses = {name: msg.SlipStatus() for name in names}

    def note(status: Any) -> None:
        statuses[status.robot] = status

    with contextlib.ExitStack() as stack:
        processes = [
            stack.enter_context(NodeProcess(node, out / f'{node.namespace}_{node.name}.log'.lstrip('_')))
            for node in plan.nodes
        ]
        watcher, executor = stack.enter_context(spinning(functools.partial(TickingNode, 'demo'), args=[]))
        for name in names:
            watcher.listen(msg.SlipStatus, f'/{name}/slip/status', note, 1)
        print(f'They learn as a team, in {len(processes)} ROS processes.', flush=True)
        bar = stack.enter_context(tqdm(total=goal, unit='step', leave=False, disable=None))
        while (steps := min(status.steps for status in statuses.values())) < goal:
            executor.spin_once()
            for process in processes:
                if process.process.poll() is not None:
                    raise InputError(f'{process.plan.name} ended before the team had learned; see {process.log_path}.')
            labels = sum(status.slip_labels + status.grip_labels for status in statuses.values())
            bar.set_postfix_str(f'{labels} labels', refresh=False)
            bar.update(steps - bar.n)


def _learn_alone(scenario: Scenario) -> dict[str, Model]:
    """The same drives without a radio. Offline, no image is dropped, which can only favour these robots."""
    print('The same robots now learn alone, for comparison.', flush=True)
    replay = Replay(scenario.recordings(SECONDS), radio='none')
    for _ in replay.run():
        pass
    return {name: core.model for name, core in replay.cores.items()}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument('--out', type=Path, default=Path('out', time.strftime('demo-%Y-%m-%d-%H%M%S')))
    out = parser.parse_args().out.absolute()
    try:
        scores = run_demo(out)
    except InputError as error:
        print(error, file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    print(
        f'\nBalanced accuracy on ground that only its teammates drove\n{"":12}in the team   alone   unknown in the team'
    )
    for name, score in scores.items():
        print(f'{name:12}{score.in_team:11.2f}{score.alone:8.2f}{score.unknown:22.0%}')
    print(f'\nPicture: {out / "team.png"}')
    return 0


if __name__ == '__main__':
    sys.exit(main())
