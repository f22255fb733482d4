"""How well a model tells slippery from firm ground, against the simulator's truth."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from d4l_ros.learning.model import Model
from d4l_ros.mapping.patches import PatchGrid
from d4l_ros.mapping.placement import place
from d4l_ros.parameters import Parameters
from d4l_ros.sensing.rig import Rig
from d4l_ros.sim.grounds import Ground
from d4l_ros.sim.scenario import Scenario
from d4l_ros.values import KNOWN, Finding, Image, Prediction


class Published(NamedTuple):
    unknown: float  # share of the ground
    false_safe: float  # share of the slippery ground that is known and firm


class Examiner:
    """Holds the patches of a scenario's survey, and scores any number of models on them."""

    def __init__(self, scenario: Scenario, *, jpeg_quality: int | None = None) -> None:
        """Compression changes the look of ground, so give the quality of the images that the models learned from."""
        self.scenario = scenario
        self._survey = survey = [
            replace(view, image=_compressed(view.image, jpeg_quality)) if jpeg_quality else view
            for view in scenario.survey()
        ]
        self._grid = grid = _patch_grid(scenario, survey[0].image)
        columns, rows = grid.centres.round().astype(int).T
        self._patches = [grid.cut(view.image.pixels) for view in survey]
        self._kinds = np.array([view.kinds[rows, columns] for view in survey])

    def recalls(self, model: Model) -> dict[Ground, float]:
        """The share of each ground's patches that the model gets right."""
        guesses = np.array([model.predict(patches, self._grid.blend)[0] > 0.5 for patches in self._patches])
        return {
            ground: float(np.mean(guesses[self._kinds == kind] == ground.slippery))
            for kind, ground in enumerate(self.scenario.grounds)
        }

    def published(self, model: Model) -> Published:
        probability, confidence = np.stack([model.predict(each, self._grid.blend) for each in self._patches], axis=1)
        slippery = np.isin(self._kinds, [kind for kind, ground in enumerate(self.scenario.grounds) if ground.slippery])
        firm = (confidence >= KNOWN) & (probability <= 0.5)
        return Published(float(np.mean(confidence[self._kinds >= 0] < KNOWN)), float(firm[slippery].mean()))

    def prediction(self, model: Model, ground: Ground) -> Prediction:
        """For the image that shows the most of this ground."""
        kind, grid = self.scenario.grounds.index(ground), self._grid
        image = max(self._survey, key=lambda view: np.count_nonzero(view.kinds == kind)).image
        return place(grid).predict(model, image, grid.cut(image.pixels))

    def accuracy(self, model: Model) -> float:
        """Balanced accuracy on all the grounds."""
        return _balanced(self.recalls(model), self.scenario.grounds)

    def accuracy_on_teammates_ground(self, model: Model, name: str) -> float:
        """Balanced accuracy on the grounds that only this robot's teammates drive; NaN if there are none."""
        return _balanced(self.recalls(model), self.scenario.left_to_teammates(name))


def _balanced(recalls: Mapping[Ground, float], grounds: Collection[Ground]) -> float:
    classes = [[recalls[ground] for ground in grounds if ground.slippery == wanted] for wanted in (False, True)]
    return float(np.mean([np.mean(members) for members in classes if members])) if grounds else float('nan')


def _compressed(image: Image, quality: int) -> Image:
    _, jpeg = cv2.imencode('.jpg', image.pixels[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return replace(image, pixels=np.flip(np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR)), axis=2).copy())


def _patch_grid(scenario: Scenario, image: Image) -> PatchGrid:
    """The patches that a learner would cut from the surveyor's images."""
    rig = Rig(Parameters())
    for reading in scenario.surveyor().run(scenario.husky.camera.delay + 0.1):
        rig.receive(reading)
    camera = rig.camera(image)
    if isinstance(camera, Finding):
        raise ValueError(camera.sentence)
    return PatchGrid(camera)
