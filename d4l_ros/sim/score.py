"""How well a model tells slippery from firm ground, against the simulator's truth."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Protocol

import numpy as np

from d4l_ros.sim.grounds import Ground
from d4l_ros.sim.scenario import Scenario
from d4l_ros.values import Array

PATCH = 24  # pixels


class Predictor(Protocol):
    def predict(self, patches: Array) -> tuple[Array, Array]: ...


class Examiner:
    """Holds the patches of a scenario's survey, and scores any number of models on them."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        survey = scenario.survey()
        patches = np.concatenate([_tiles(view.image.pixels) for view in survey])
        kinds = np.concatenate([_tiles(view.kinds)[:, PATCH // 2, PATCH // 2] for view in survey])
        self._patches = {ground: patches[kinds == kind] for kind, ground in enumerate(scenario.grounds)}

    def recalls(self, model: Predictor) -> dict[Ground, float]:
        """The share of each ground's patches that the model gets right."""
        return {
            ground: float(np.mean((model.predict(patches)[0] > 0.5) == ground.slippery))
            for ground, patches in self._patches.items()
        }

    def accuracy(self, model: Predictor) -> float:
        """Balanced accuracy on all the grounds."""
        return _balanced(self.recalls(model), self._scenario.grounds)

    def accuracy_on_teammates_ground(self, model: Predictor, name: str) -> float:
        """Balanced accuracy on the grounds that only this robot's teammates drive; NaN if there are none."""
        return _balanced(self.recalls(model), self._scenario.left_to_teammates(name))


def _balanced(recalls: Mapping[Ground, float], grounds: Collection[Ground]) -> float:
    classes = [[recalls[ground] for ground in grounds if ground.slippery == wanted] for wanted in (False, True)]
    return float(np.mean([np.mean(members) for members in classes if members])) if grounds else float('nan')


def _tiles(pixels: Array) -> Array:
    rows, columns = (range(size % PATCH, size, PATCH) for size in pixels.shape[:2])
    return np.array([pixels[row : row + PATCH, column : column + PATCH] for row in rows for column in columns])
