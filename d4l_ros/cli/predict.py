"""`d4l predict`: apply a model to a recording, or to pictures."""

from __future__ import annotations

import argparse
import logging
from pathlib import Path

from d4l_ros.bags.recording import Recording
from d4l_ros.cli.options import add_parameter_options, parameters_of
from d4l_ros.errors import InputError
from d4l_ros.files.checkpoint import load_model
from d4l_ros.messages.topics import Role
from d4l_ros.offline.destinations import drafting_table
from d4l_ros.offline.pictures import Pictures, pictures_at
from d4l_ros.offline.predict import COLUMNS, GroundImages, write_predictions

_log = logging.getLogger(__name__)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument('model', type=Path, metavar='MODEL', help='a model.npz from a replay or a robot')
    parser.add_argument('input', type=Path, metavar='INPUT', help='a bag with a camera, or a folder of pictures')
    parser.add_argument('--out', type=Path, required=True, metavar='FILE.csv', help=f'gets {", ".join(COLUMNS)}')
    parser.add_argument('--robot', metavar='NAME', help='whose images, if the bag holds several robots')
    add_parameter_options(parser)


def run(arguments: argparse.Namespace) -> int:
    parameters = parameters_of(arguments)
    model = load_model(arguments.model)
    images: GroundImages | Pictures
    if files := pictures_at(arguments.input):
        parameters.remark([arguments.robot or ''])
        images, source = Pictures(files, parameters(arguments.robot or '')), arguments.input
    else:
        recording = _choose(parameters.open([arguments.input]), arguments.robot)
        images = GroundImages(recording, parameters(recording.name))
        source = next(each.topic for each in recording.choice.sources if each.role is Role.IMAGE)
    with drafting_table(arguments.out, COLUMNS[:5]) as table:  # later columns vary by release
        n_images = write_predictions(model, images, table)
    if model.guessing:
        _log.warning(
            "Warning: All ground is unknown, as this model predicted its robot's labels no better than guessing."
        )
    for warning in images.warnings:
        _log.warning('Warning: %s', warning)
    _log.info('Predicted %d images of %s into %s', n_images, source, arguments.out)
    return 0


def _choose(recordings: list[Recording], name: str | None) -> Recording:
    if name is None:
        chosen = [recording for recording in recordings if recording.choice.source(Role.IMAGE)] or recordings[:1]
    else:
        chosen = [recording for recording in recordings if recording.name == name.strip('/')]
    if len(chosen) != 1:
        names = ', '.join(recording.name for recording in recordings)
        raise InputError(f'The bag holds {names}; choose one of these robots with --robot.')
    return chosen[0]
