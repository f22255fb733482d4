"""The options with which every command takes parameters."""

from __future__ import annotations

import argparse
import functools
from collections.abc import Callable
from pathlib import Path

from d4l_ros.errors import InputError, UsageError
from d4l_ros.files.parameter_file import load_parameters
from d4l_ros.parameters import Parameters, override, walk


def add_parameter_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--config', type=Path, metavar='FILE', help='a ROS parameter file')
    parser.add_argument(
        '--set',
        action='append',
        default=[],
        metavar='KEY=VALUE',
        help='override one parameter, such as labels.gamma=0.15; may be repeated',
    )


def parameters_of(arguments: argparse.Namespace) -> Callable[[str], Parameters]:
    """Check the options now, and return the function from a robot's name to its parameters."""
    overrides = dict(map(_parse_setting, arguments.set))
    try:
        override(Parameters(), overrides)
    except InputError as error:
        raise UsageError(str(error)) from None
    load_parameters(arguments.config)

    @functools.cache
    def of_robot(name: str) -> Parameters:
        return load_parameters(arguments.config, namespace=name, node=None, overrides=overrides)

    return of_robot


def _parse_setting(setting: str) -> tuple[str, object]:
    key, equals, text = setting.partition('=')
    if not equals:
        raise UsageError(f'--set {setting} has no value; write KEY=VALUE, such as labels.gamma=0.15.')
    key, text = key.strip().removesuffix(':'), text.strip()  # ROS users type KEY:=VALUE
    default = next((definition.default for name, definition, _ in walk(Parameters()) if name == key), None)
    if isinstance(default, bool):
        return key, {'true': True, 'false': False}.get(text.lower(), text)
    if isinstance(default, tuple):
        return key, text.strip('[]').replace(',', ' ').split()
    return key, text
