"""Joins models by their evidence, and learns new weights from it."""

from __future__ import annotations

import dataclasses
from collections.abc import Collection, Sequence

from d4l_ros.errors import InputError
from d4l_ros.learning import provenance
from d4l_ros.learning.classifier import Classifier
from d4l_ros.learning.evidence.joining import joined
from d4l_ros.learning.model import Model
from d4l_ros.parameters import ModelParameters, Parameters
from d4l_ros.robot.robot import Robot

STEPS = 2400  # two minutes of a robot's


def merge(models: Sequence[Model], without: Collection[str] = ()) -> Model:
    """Old weights are not used, since nothing could take a robot's teaching out of them."""
    authors = {entry.author for model in models for entry in model.evidence.entries}
    if unknown := sorted(set(without) - authors):
        listed = ', '.join(sorted(authors)) or 'none'
        raise InputError(f'No robot {unknown[0]!r} has taught these models; those that have are: {listed}.')
    shape = _shape(models)
    records = (record for model in models for record in model.provenance if record.robot not in without)
    evidence = joined([model.evidence for model in models], without)
    blank = Classifier.untrained(shape)
    start = Model(shape, blank.dictionary, blank.regressor, evidence, provenance=provenance.joined(records))
    if not len(start.evidence.consulted):
        raise InputError('No evidence would be left in the merged model; add a model of a robot that has felt ground.')
    robot = Robot('', Parameters(model=shape))
    robot.start_from(start)
    for _ in range(STEPS):
        robot.step()
    return dataclasses.replace(robot.model, evidence=evidence)


def _shape(models: Sequence[Model]) -> ModelParameters:
    """Theirs if they share one that evidence can teach, or else the default."""
    site = ', '.join(sorted({model.parameters.site for model in models}))
    shapes = {dataclasses.replace(model.parameters, site=site) for model in models}
    return shapes.pop() if len(shapes) == 1 and models[0].weighs_statistics else ModelParameters(site=site)
