"""`d4l export`: write images with masks of the robots' own labels."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path

from d4l_ros.cli.options import add_parameter_options, parameters_of
from d4l_ros.errors import InputError
from d4l_ros.files.draft import drafting
from d4l_ros.messages.topics import Role
from d4l_ros.offline.export import TABLE, exported_files, write_examples
from d4l_ros.offline.label import require_motion

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('bags', type=Path, nargs='+', metavar='BAG', help='ROS 2 or ROS 1 bags, of one or more robots')
    parser.add_argument('--out', type=Path, required=True, metavar='DIR', help=f'gets the images, masks and {TABLE}')
    add_parameter_options(parser)


def run(arguments: argparse.Namespace) -> int:
    parameters = parameters_of(arguments)
    recordings = parameters.open(arguments.bags)
    for recording in recordings:
        recording.require(Role.IMAGE)
        require_motion(recording)
    with drafting(arguments.out, earlier=exported_files(arguments.out)) as draft:
        written = {each.name: write_examples(each, parameters(each.name), draft) for each in recordings}
        if not any(count for count, _ in written.values()):
            raise InputError('No label lies on ground that an image showed; `d4l check` on the bag tells why.')
    for name, (count, warnings) in written.items():
        for warning in warnings:
            _log.warning('Warning for %s: %s', name, warning)
        print(f'{name}: {count} images with masks')
    print(f'They are listed in {arguments.out / TABLE}')
    return 0
