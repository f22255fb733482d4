"""`d4l model`: show where a model comes from, or merge models."""

from __future__ import annotations

import argparse
import filecmp
from collections.abc import Iterator
from datetime import datetime, timezone
from pathlib import Path

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.files.checkpoint import load_model, places_path, save_model
from d4l_ros.files.draft import drafting
from d4l_ros.learning.evidence.log import Subject
from d4l_ros.learning.model import Model
from d4l_ros.offline.merge import merge
from d4l_ros.values import SECOND

_CLASSES = ('neither slip nor grip', 'only grip', 'only slip', 'slip and grip')


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest='action', metavar='ACTION', required=True)
    show = actions.add_parser('show', help='where a model comes from, and who taught it what')
    show.add_argument('file', type=Path, metavar='FILE', help='a model.npz')
    join = actions.add_parser('merge', help="join models, or take a robot's teaching out of one")
    join.add_argument('files', type=Path, nargs='+', metavar='FILE', help='the models')
    join.add_argument('--out', type=Path, required=True, metavar='FILE', help='where to write the merged model')
    join.add_argument(
        '--without', action='append', default=[], metavar='ROBOT', help="leave out this robot's teaching; repeatable"
    )


def run(arguments: argparse.Namespace) -> int:
    if arguments.action == 'show':
        model = load_model(arguments.file)
    elif arguments.out.is_dir():
        raise InputError(f'{arguments.out} is a folder; give --out the name of a file.')
    else:
        model = merge([_mergeable(path) for path in arguments.files], arguments.without)
        _save(model, arguments.out)
        print(f'Wrote {arguments.out}\n')
    for line in (*_overview(model), *_provenance(model), *_teachers(model)):
        print(''.join(each if each.isprintable() else ascii(each)[1:-1] for each in line))
    return 0


def _mergeable(path: Path) -> Model:
    model = load_model(path)
    if model.guessing:
        raise InputError(f'{path} predicted its labels no better than guessing, so they may be noise; leave it out.')
    return model


def _save(model: Model, path: Path) -> None:
    with drafting(path.parent) as draft:
        save_model(model, draft / path.name)
        for old in filter(Path.exists, (path, places_path(path))):
            if not ((draft / old.name).exists() and filecmp.cmp(old, draft / old.name, shallow=False)):
                raise InputError(f'{old} exists, and a model is never overwritten; choose another name, or delete it.')


def _overview(model: Model) -> Iterator[str]:
    yield f'Site      {model.parameters.site}'
    yield f'Features  {model.parameters.features}, with {len(model.dictionary)} atoms'
    yield f'Has met   {_CLASSES[model.classes]}, in {model.steps} steps of learning'
    if count := sum(entry.subject in (Subject.PLACE, Subject.MARK) for entry in model.evidence.entries):
        yield f'Places    {count}, which tell where the robots have been'
    if model.guessing:
        yield "It predicted its robot's labels no better than guessing, so it calls all ground unknown."


def _provenance(model: Model) -> Iterator[str]:
    for record in model.provenance:
        first, last = (datetime.fromtimestamp(stamp // SECOND, timezone.utc) for stamp in record[-2:])
        yield ''
        yield f'Learned on {record.robot} at {record.site}, {first:%Y-%m-%d %H:%M:%S} to {last:%Y-%m-%d %H:%M:%S} UTC'
        yield from (f'  {setting}' for setting in record.settings.split())


def _teachers(model: Model) -> Iterator[str]:
    evidence = model.evidence
    everyone = evidence.prototypes
    if not len(everyone):
        return
    width = max(map(len, ['Taught by', *everyone.author]))
    yield ''
    yield f'{"Taught by":{width}}  slippery looks  slips  firm looks  grips  last felt'
    for name in np.unique(everyone.author):
        own = everyone[everyone.author == name]
        slip, firm = own[own.slippery], own[~own.slippery]
        remark = (
            '  its slips are left out, as others grip there' if evidence.verdict.reliability.get(name, 1) < 0.5 else ''
        )
        yield (
            f'{name:{width}}  {len(slip):14}  {slip.count.sum():5.0f}  {len(firm):10}  {firm.count.sum():5.0f}  '
            f'{max(0, evidence.now - own.felt.max()):.0f} s before{remark}'
        )
