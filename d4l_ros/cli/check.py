"""`d4l check`: lists the topics, what is wrong with them, and the parameters that a drive suggests."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable, Iterator
from pathlib import Path

from tqdm import tqdm

from d4l_ros.bags.recording import Recording
from d4l_ros.cli.options import add_parameter_options, parameters_of
from d4l_ros.errors import InputError, UsageError
from d4l_ros.files.parameter_file import dump_parameters
from d4l_ros.offline.check import Check, CheckResult
from d4l_ros.parameters import Parameters
from d4l_ros.values import SECOND, Severity

SECONDS, MAX_SECONDS = 30, 3600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('bags', nargs='*', type=Path, metavar='BAG', help='a bag folder, or a .mcap, .db3 or .bag file')
    parser.add_argument('--live', action='store_true', help='listen to a running robot instead')
    parser.add_argument('--namespace', default='', help="with --live: the robot's namespace, if there are several")
    parser.add_argument(
        '--seconds', type=float, default=SECONDS, help='with --live: how long to listen (default: %(default)s)'
    )
    add_parameter_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if arguments.live == bool(arguments.bags):
        raise UsageError('There is nothing to check, or too much; give either a bag or --live.')
    if not 0 < arguments.seconds <= MAX_SECONDS:
        raise UsageError(f'--seconds is {arguments.seconds:g}; keep it above 0 and at most {MAX_SECONDS}.')
    of_robot = parameters_of(arguments)
    namespaces = {}
    if arguments.live:
        of_robot.remark([arguments.namespace])
        reports = _check_live(arguments.namespace, of_robot, arguments.seconds)
    else:
        if arguments.namespace or arguments.seconds != SECONDS:
            of_robot.warn('--namespace and --seconds have no effect on a bag.')
        recordings = of_robot.open(arguments.bags)
        namespaces = {each.name: each.namespace for each in recordings}
        reports = {each.name: _check_recording(each, of_robot(each.name)) for each in recordings}

    for name, report in reports.items():
        print(name, *_describe(report), sep='\n', end='\n\n')
    print(_parameter_file(reports, namespaces), end='', flush=True)
    for name, report in reports.items():
        if report.errors:
            raise InputError(f'{name} cannot learn: {report.errors[0].sentence}')
    return 0


def _check_recording(recording: Recording, parameters: Parameters) -> CheckResult:
    check = Check(parameters)
    seconds = (recording.end_ns - recording.start_ns) // SECOND
    with tqdm(total=seconds, desc=recording.name, unit='s', leave=False, disable=None) as progress:
        for reading in recording.readings():
            check.receive(reading)
            if step := (reading.received_ns - recording.start_ns) // SECOND - progress.n:
                progress.update(step)
    return check.report(recording.choice, recording.warnings)


def _check_live(namespace: str, of_robot: Callable[[str], Parameters], seconds: float) -> dict[str, CheckResult]:
    try:
        from d4l_ros.nodes.check import listen
    except ImportError as error:
        raise InputError(f'--live needs ROS ({error}); source its setup.bash, or check a bag.') from None
    parameters = of_robot(namespace)
    check = Check(parameters)
    print(f'Listening for {seconds:g} s. Drive on firm ground, straight and in turns both ways.', file=sys.stderr)
    choice = listen(namespace, parameters, seconds, check.receive)
    return {namespace or 'This robot': check.report(choice)}


def _parameter_file(reports: dict[str, CheckResult], namespaces: dict[str, str]) -> str:
    sections = [
        dump_parameters(
            report.parameters, changed_only=True, namespace=(namespaces[name] or name) if len(reports) > 1 else ''
        )
        for name, report in reports.items()
        if report.parameters != Parameters()
    ]
    return ''.join(
        ['# Save the rest as a parameter file, for --config or params_file:=\n', *sections] if sections else []
    )


def _describe(report: CheckResult) -> Iterator[str]:
    width = max((len(topic.source.topic) for topic in report.topics), default=0)
    for topic in report.topics:
        rate = '' if topic.rate is None else f'{topic.rate:.1f} Hz'
        delay = '' if topic.delay is None else f'delay {topic.delay:.3f} s'
        yield f'  {topic.source.role.value:<14}  {topic.source.topic:<{width}}  {rate:>9}  {delay}'.rstrip()
    yield ''
    for finding in report.findings:
        level = 'note' if finding.severity is Severity.OK else finding.severity.name.lower()
        yield f'  {level:<7}  {finding.name}: {finding.sentence}'
    if all(finding.severity is Severity.OK for finding in report.findings):
        yield '  Nothing is wrong.'
    yield ''
    yield f'  {report.driving}'
    if report.pitch:
        yield f'  {report.pitch}'
    yield f'  {report.estimate.sentence}'
    yield from (f'    {name} = {value:g}' for name, value in report.estimate.values.items())
