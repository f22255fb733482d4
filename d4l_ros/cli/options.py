"""The options with which every command takes parameters."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path

from d4l_ros.errors import InputError, UsageError
from d4l_ros.offline.settings import Settings
from d4l_ros.parameters import Parameters, override, walk

_log = logging.getLogger(__name__)


def add_parameter_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('--config', type=Path, metavar='FILE', help='a ROS parameter file')
    parser.add_argument(
        '--set',
        action='append',
        default=[],
        metavar='KEY=VALUE',
        help='override one parameter, such as labels.gamma=0.15; may be repeated',
    )
    parser.add_argument(
        '--ignore-recorded',
        action='store_true',
        help="start from the defaults, not from the parameters.yaml in each bag's folder",
    )


def parameters_of(arguments: argparse.Namespace) -> Settings:
    """Check the options now."""
    overrides: dict[str, object] = {}
    for key, value in map(_parse_setting, arguments.set):
        if key in overrides:
            raise UsageError(f'--set {key} is given more than once; keep one.')
        overrides[key] = value
    try:
        override(Parameters(), overrides)
    except InputError as error:
        raise UsageError(str(error)) from None
    return Settings(arguments.config, overrides, recorded=not arguments.ignore_recorded, say=_log.warning)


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
