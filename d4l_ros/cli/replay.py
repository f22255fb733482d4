"""`d4l replay`: learn from recordings as a team."""

from __future__ import annotations

import argparse
import logging
import math
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from d4l_ros.bags.recording import Recording
from d4l_ros.cli.options import add_parameter_options, parameters_of
from d4l_ros.errors import InputError, UsageError
from d4l_ros.files.checkpoint import load_model
from d4l_ros.files.team_file import load_team
from d4l_ros.messages.topics import Role
from d4l_ros.offline.held_out import felt_survey
from d4l_ros.offline.label import require_motion
from d4l_ros.offline.methods import METHODS
from d4l_ros.offline.replay import RADIOS, Replay
from d4l_ros.offline.results import HeldOut, write_results
from d4l_ros.offline.settings import Settings
from d4l_ros.parameters.radio import SimulatedLinkParameters
from d4l_ros.report.report import robots_warnings
from d4l_ros.robot.warm_up import compile_kernels

_TEST_MEASURES = {'balanced_accuracy': 'accuracy', 'slip_recall': 'recall of slip', 'grip_recall': 'recall of grip'}

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('bags', type=Path, nargs='+', metavar='BAG', help='ROS 2 or ROS 1 bags, of one or more robots')
    parser.add_argument(
        '--out', type=Path, required=True, metavar='DIR', help='the folder for the models and the report'
    )
    add_parameter_options(parser)
    parser.add_argument('--team', type=Path, metavar='FILE', help='a team file; by default all robots are neighbours')
    parser.add_argument(
        '--radio',
        choices=RADIOS,
        default='zigbee',
        help='zigbee (the default) is slow and lossy, ideal is fast and lossless, none leaves each robot alone',
    )
    parser.add_argument('--seed', type=int, default=0, metavar='N', help='the same seed gives the same models')
    parser.add_argument('--model', type=Path, metavar='FILE', help='start every robot from this model.npz')
    parser.add_argument('--start', type=float, default=0.0, metavar='S', help='skip so many seconds of each recording')
    parser.add_argument(
        '--end', type=float, default=math.inf, metavar='S', help='stop so many seconds after each recording begins'
    )
    method = parser.add_mutually_exclusive_group()
    method.add_argument('--method', choices=METHODS, default='d4l', help='slides is the synchronous saddle point')
    method.add_argument(
        '--centralized', dest='method', action='store_const', const='centralized', help='pool all data in one learner'
    )
    parser.add_argument(
        '--test', type=Path, metavar='BAG', help="score on this bag's own labels without learning from it"
    )
    parser.add_argument(
        '--shared-clock', action='store_true', help="the robots' clocks agree; otherwise their bags start together"
    )
    parser.add_argument(
        '--mcap', action='store_true', help='also write the overlays, grids and labels as a bag, for Foxglove or rviz'
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.seed < 0:
        raise UsageError(f'--seed is {arguments.seed}; choose 0 or more.')
    if arguments.radio == 'none' and arguments.method != 'd4l':
        raise UsageError(f'--radio none leaves each robot alone and {arguments.method} joins them; choose one.')
    if not 0 <= arguments.start < arguments.end:
        raise UsageError(f'--start is {arguments.start:g} and --end {arguments.end:g}; keep 0 <= start < end.')
    parameters = parameters_of(arguments)
    team = load_team(arguments.team) if arguments.team else None
    model = load_model(arguments.model) if arguments.model else None
    # The test bag may be of the same robot on another day, with other parameters.
    test_parameters = parameters_of(arguments)
    tested = _open([arguments.test], test_parameters, None) if arguments.test else []
    others = [*(team.names if team else ()), *(name for each in tested for name in (each.name, each.namespace))]
    recordings = _open(arguments.bags, parameters, others)
    _check_link(arguments, recordings, parameters)
    for recording in recordings:
        recording.trim(arguments.start, arguments.end)
    compile_kernels(lambda: _log.info('Compiling the sparse coder; this happens only once.'))
    replay = Replay(
        recordings,
        parameters,
        team,
        radio=arguments.radio,
        method=arguments.method,
        seed=arguments.seed,
        shared_clock=arguments.shared_clock,
        trackers=True,
    )
    if model is not None:
        for core in replay.cores.values():
            try:
                core.start_from(model)
            except InputError as error:
                raise InputError(f'{arguments.model}: {error}') from error
    test = _held_out(arguments, tested, test_parameters) if tested else None
    summary = write_results(replay, recordings, arguments.out, parameters, test, mcap=arguments.mcap)
    _print(summary, arguments.out, [*parameters.warnings, *parameters.notes.values()])
    return 0


def _open(paths: Sequence[Path], parameters: Settings, others: Collection[str] | None) -> list[Recording]:
    recordings = parameters.open(paths, others=others)
    for recording in recordings:
        recording.require(Role.IMAGE)
        if parameters(recording.name).labels.enabled:
            require_motion(recording)
    return recordings


def _check_link(arguments: argparse.Namespace, recordings: Sequence[Recording], parameters: Settings) -> None:
    links = {parameters(recording.name).simulated_link for recording in recordings}
    if len(links) > 1:
        parameters.warn(
            f'The robots share one simulated_link, so that of {recordings[0].name} is used; move it to /**.'
        )
    if links != {SimulatedLinkParameters()} and (arguments.radio, arguments.method) != ('zigbee', 'd4l'):
        parameters.warn('The simulated_link parameters describe only --radio zigbee with --method d4l; remove them.')


def _held_out(arguments: argparse.Namespace, recordings: Sequence[Recording], parameters: Settings) -> HeldOut:
    survey = felt_survey(recordings, parameters)
    warnings = [warning for recording in recordings for warning in recording.warnings]
    if any(arguments.test.samefile(bag) for bag in arguments.bags):
        warnings.append('The test bag is also learned from, which flatters its scores; leave it out of the other bags.')
    if survey.slippery.all() or not survey.slippery.any():
        warnings.append('The test bag has only one class, so it gives a recall but no accuracy; record both.')
    return HeldOut(str(arguments.test), survey, warnings)


def _print(summary: Mapping[str, Any], out: Path, said: Collection[str]) -> None:
    for warning in summary['warnings']:
        if warning not in said:
            _log.warning('Warning: %s', warning)
    for name, robot in summary['robots'].items():
        _log.info('%s read %s', name, ', '.join(topic for topics in robot['topics'].values() for topic in topics))
    for names, warning in robots_warnings(summary):
        if warning not in said:
            _log.warning('Warning for %s: %s', names, warning)
    for name, robot in summary['robots'].items():
        line = f'{name}: {robot["labels"]["slip"]} slip and {robot["labels"]["grip"]} grip labels'
        if robot['accuracy'] is not None:
            line += f', running accuracy {robot["accuracy"]:.3f}'
        if test := robot['test']:
            measure = next(name for name in _TEST_MEASURES if test[name] is not None)
            line += f', test {_TEST_MEASURES[measure]} {test[measure]:.3f}'
        print(line)
        _log.info('  %s', robot['driving']['sentence'])
    print(f'Open {out / "report.html"}')
