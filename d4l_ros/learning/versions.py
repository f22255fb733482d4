"""Migrations of stored arrays, each from one version of a file to the next. Nothing here may ever be retuned."""

from __future__ import annotations

import numpy as np

from d4l_ros.values import Array
from d4l_ros.values.arrays import nested, under

_CONSTANTS_OF_V1 = {
    'dark': 4,
    'contrast_floor': 0.05,
    'noise_floor': 0.005,
    'green_noise_floor': 0.003,
    'typical': (4.6, 0.2, 0, -3, -0.3, -3.2, -3.8, 0, -2.8, 0.25, 0.3),
    'spread': (0.5, 0.25, 0.05, 0.6, 0.2, 0.6, 0.7, 0.4, 0.5, 0.15, 0.15),
    'limit': 5,
    'main_limit': 3,
    'bump_centres': (-2, -1, 0, 1, 2),
    'bump_width': 0.6,
    'bump_mean': 0.3,
    'whitening': np.eye(11),
    'lift': 3,
    'l1': 0.06,
    'l2': 0.01,
    'centring': 0.9,
    'code_gain': 2,
    'appearance_gain': 1,
}
# Nothing is too dark, clipped or undecided.
_PUBLICATION_OF_V1 = {'darkest': 0, 'most_clipped': 2, 'reach': 1, 'selectivity': 0, 'undecided': 0.5}
_NO_EVIDENCE = {
    **dict.fromkeys(('authors', 'distrusted', 'heeded', 'disputing'), np.empty(0, str)),
    **dict.fromkeys(('author', 'slot', 'version'), np.empty(0, np.int64)),
    'body': np.empty((0, 10), np.uint8),
    'age': np.empty(0),
}
_NO_PROVENANCE = {
    **dict.fromkeys(('robot', 'site', 'settings'), np.empty(0, str)),
    **dict.fromkeys(('first_ns', 'last_ns'), np.empty(0, np.int64)),
}
_NO_PATCHES: dict[str, Array] = {
    'patches': np.empty((0, 24, 24, 3), np.uint8),
    'classes': np.empty(0, np.int64),
    'ages': np.empty(0),
    'offered': np.zeros(2, np.int64),
    'share': np.zeros(2),
    'peak_share': np.zeros(2),
}


def model_from_v1(arrays: dict[str, Array]) -> dict[str, Array]:
    """What is missing stays missing, for the reader to name."""
    return {
        **arrays,
        **nested('constants', {name: np.array(value, float) for name, value in _CONSTANTS_OF_V1.items()}),
        **nested('publication', {name: np.array(value, float) for name, value in _PUBLICATION_OF_V1.items()}),
        'landmark_weights': np.empty(0, np.float32),
        **nested('evidence', _NO_EVIDENCE),
        **nested('provenance', _NO_PROVENANCE),
        'guessing': np.array(False),
    }


def checkpoint_from_v1(arrays: dict[str, Array]) -> dict[str, Array]:
    ages = {'memory.ages': np.zeros(np.size(arrays.get('memory.classes', ())))}
    return arrays | nested('model', model_from_v1(under('model', arrays))) | ages | nested('tentative', _NO_PATCHES)


def model_from_v2(arrays: dict[str, Array]) -> dict[str, Array]:
    return arrays


def checkpoint_from_v2(arrays: dict[str, Array]) -> dict[str, Array]:
    return arrays | nested('model', model_from_v2(under('model', arrays)))
