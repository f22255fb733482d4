"""The product against the alternatives on real off-road images, each scene scored by a model that never saw it."""

from __future__ import annotations

import time
import timeit
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from tqdm import tqdm

from d4l_ros.errors import InputError
from d4l_ros.experiments.pictures import PENALTIES
from d4l_ros.experiments.terrain.data import Terrain, around, blend_of, grid, read_terrain
from d4l_ros.experiments.terrain.methods import SECONDS, VARIANTS, Fitted, Method, all_methods
from d4l_ros.mapping.patches import BLEND_RADIUS, gaussian_blend
from d4l_ros.values import PATCH, Array

Task = tuple[Sequence[str], Sequence[str]]  # the grounds of each class
Recalls = tuple[dict[str, float], dict[str, float]]  # of each class, in each scene that shows it

TASKS: dict[str, Task] = {
    'grass_against_asphalt': (['grass'], ['asphalt']),
    'firm_against_loose': (['asphalt', 'concrete'], ['gravel', 'sand', 'mulch']),
    'grass_against_gravel': (['grass'], ['gravel']),
}
RESAMPLINGS = 4000


@dataclass(frozen=True)
class MethodResult:
    recalls: Recalls
    example: Fitted  # one of the models, to take its size and speed from


def run(out: Path, data: Path | None) -> dict:
    terrain = read_terrain(data)
    for grounds in (grounds for task in TASKS.values() for grounds in task):
        if len(set(terrain.scene[terrain.rows_of(grounds)])) < 2:
            raise InputError(f'Fewer than two scenes show {" or ".join(grounds)}; add images, so one can be left out.')
    results: dict[str, dict] = {}
    for name, method in tqdm(all_methods().items(), unit='method', disable=None):
        descriptions = describe_all(terrain, method)
        outcomes = {task: leave_scenes_out(terrain, TASKS[task], method, descriptions) for task in TASKS}
        example = next(iter(outcomes.values())).example
        results[name] = {
            'milliseconds_an_image': _milliseconds(terrain.images[0], method, example),
            'bytes_to_share': example.n_learned,
        }
        for task, outcome in outcomes.items():
            results[name][task] = {'accuracy': balanced_mean(outcome.recalls), 'recalls': outcome.recalls}
            lead = _difference(results['product'][task]['recalls'], outcome.recalls)
            results[name][task]['lead_of_product'] = balanced_mean(lead)
    _draw(results).savefig(out / 'terrain.png')
    return {
        'settings': {'seconds_of_learning': SECONDS, 'changed_parameters': VARIANTS, 'inverse_penalties': PENALTIES},
        'tasks': TASKS,
        'images': len(terrain.images),
        'patches': len(terrain.scene),
        'methods': results,
    }


def describe_all(terrain: Terrain, method: Method) -> Array:
    """(n, 25, ...) of each patch and then of those around it."""
    parts = []
    for number in np.unique(terrain.image):
        image = terrain.images[number]
        corners = around(image, terrain.corner[terrain.image == number]).reshape(-1, 2)
        distinct, which = np.unique(corners, axis=0, return_inverse=True)
        parts.append(method.describe(image, distinct)[which.ravel()])
    described = np.concatenate(parts)
    return described.reshape(len(terrain.image), -1, *described.shape[1:])


def leave_scenes_out(terrain: Terrain, task: Task, method: Method, descriptions: Array) -> MethodResult:
    """With the best of the method's settings, where it has several."""
    members = [terrain.rows_of(grounds) for grounds in task]
    used, classes = members[0] | members[1], members[1].astype(int)
    candidates: dict[int, Recalls] = {}
    for scene in np.unique(terrain.scene[used]).tolist():
        held = terrain.scene == scene
        models = method.fit(descriptions[used & ~held, 0], classes[used & ~held])
        for setting, model in enumerate(models):
            for label, recalls in enumerate(candidates.setdefault(setting, ({}, {}))):
                if (tested := members[label] & held).any():
                    guesses = model.predict(np.concatenate(descriptions[tested]), blend_of(tested.sum()))
                    recalls[scene] = float(np.mean(guesses == label))
    return MethodResult(max(candidates.values(), key=lambda recalls: balanced_mean(recalls)['mean']), models[0])


def balanced_mean(recalls: Recalls) -> dict[str, float]:
    """The mean over scenes and then over classes, with the 95 % interval from resampling each class's scenes."""
    rng = np.random.default_rng(0)
    values = [list(by_scene.values()) for by_scene in recalls]
    resampled = np.mean([rng.choice(own, (RESAMPLINGS, len(own))).mean(axis=1) for own in values], axis=0)
    low, high = np.percentile(resampled, (2.5, 97.5)).tolist()
    return {'mean': float(np.mean([np.mean(own) for own in values])), 'low': low, 'high': high}


def _difference(ours: Recalls, theirs: Recalls) -> Recalls:
    first, second = ({scene: a[scene] - b[scene] for scene in a} for a, b in zip(ours, theirs, strict=True))
    return first, second


def _milliseconds(image: Array, method: Method, model: Fitted) -> float:
    """The median processor time from a shrunk image to the classes of patches that cover all of it."""
    corners = grid(image)
    blend = gaussian_blend(corners / PATCH * BLEND_RADIUS)
    timer = timeit.Timer(lambda: model.predict(method.describe(image, corners), blend), timer=time.process_time)
    return 1000 * float(np.median(timer.repeat(7, 1)))


def _draw(results: Mapping[str, dict]) -> Figure:
    figure = Figure(figsize=(9, 3.2), constrained_layout=True)
    for axes, task in zip(figure.subplots(1, len(TASKS), sharex=True, sharey=True), TASKS, strict=True):
        for row, (name, result) in enumerate(results.items()):
            accuracy, colour = result[task]['accuracy'], 'C0' if name in VARIANTS else 'C1'
            axes.hlines(row, accuracy['low'], accuracy['high'], colour)
            axes.plot(accuracy['mean'], row, 'o', color=colour)
        axes.axvline(results['product'][task]['accuracy']['mean'], color='grey', linestyle=':', zorder=0)
        axes.set_yticks(range(len(results)), [name.replace('_', ' ') for name in results])
        axes.set(title=task.replace('_', ' ').capitalize(), xlabel='balanced accuracy', ylim=(len(results) - 0.5, -0.5))
    return figure
