"""Migrations of stored arrays, each from one version of a file to the next. Nothing here may ever be retuned."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.learning.evidence import log
from d4l_ros.learning.evidence.version_2 import evidence_from_v2
from d4l_ros.learning.landmarks import entries_of_landmarks
from d4l_ros.learning.model import Model
from d4l_ros.values import Array
from d4l_ros.values.arrays import checked, nested, under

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
# Nothing is too dark or clipped.
_PUBLICATION_OF_V1 = {'darkest': 0, 'most_clipped': 2, 'reach': 1, 'selectivity': 0}
# Versions 1 and 2 did not store their rules for known ground, which called wet ground firm. They get version 3's.
_POOLING_OF_V3 = {'pooling_selectivity': 0.04, 'pooling_brightness': 6}
_SUPPORT_OF_V3 = {
    'darker': 0.12,
    'brighter': 0.4,
    'white_balance': 0.15,
    'tint': 0.02,
    'daylight': 5.0,
    'sun': 0.25,
    'shade': 1.9,
    'shade_blueness': 0.5,
    'shade_magenta': 0.1,
    'softer': 2.2,
    'sharper': 0.85,
    'evener': 1.2,
    'wet_least': 0.3,
    'wet_most': 0.9,
    'tolerance': (0.18, 0.55, 0.3, 0.4, 0.8, 1.4, 2.4, 3.5, 0.5, 0.75, 5.0),
    'scatter_reach': 2.2,
    'slippery_radius': 3.0,
    'wet_margin': 0.15,
    'undecided': 0.4,
}
_SUPPORT_OF_V1 = {'tolerance': (0.18, 0.55, 0.3, 0.4, 0.8, *[1000] * 6)}  # its landmarks have only five statistics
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
        **_constants('constants', _CONSTANTS_OF_V1),
        **_constants('publication', _PUBLICATION_OF_V1),
        **_constants('support', _SUPPORT_OF_V1),
        **nested('evidence', _NO_EVIDENCE),
        **nested('provenance', _NO_PROVENANCE),
        'guessing': np.array(False),
    }


def checkpoint_from_v1(arrays: dict[str, Array]) -> dict[str, Array]:
    # It kept no times. An hour puts its patches beyond the reach of an undo of the next run's first minutes.
    ages = {'memory.ages': np.full(np.size(arrays.get('memory.classes', ())), 3600.0)}
    return arrays | nested('model', model_from_v1(under('model', arrays))) | ages | nested('tentative', _NO_PATCHES)


def model_from_v2(arrays: dict[str, Array]) -> dict[str, Array]:
    arrays = _constants('publication', _POOLING_OF_V3) | _constants('support', _SUPPORT_OF_V3) | arrays
    with suppress(InputError):  # what is damaged stays so, for the reader to name
        saved = checked(arrays, 'provenance.last_ns', (None,), np.int64, limits=(0, 2**63)).max(initial=0) / 1e9
        arrays |= nested('evidence', evidence_from_v2(under('evidence', arrays), saved))
    slip = arrays.get('regressor', np.empty(0))
    if slip.dtype == np.float32 and slip.ndim == 2 and slip.size:
        # A traction of about 0.97 on surely firm ground and 0.4 on surely slippery ground.
        traction = -0.55 * slip
        traction[:, -1] += 1.6
        arrays['regressor'] = np.vstack([slip, traction])
    with suppress(InputError):
        model = Model.from_arrays(arrays)
        arrays |= nested(
            'evidence', log.to_arrays([*model.evidence.entries, *entries_of_landmarks(model, arrays)], 0.0)
        )
    return arrays


def checkpoint_from_v2(arrays: dict[str, Array]) -> dict[str, Array]:
    arrays = arrays | nested('model', model_from_v2(under('model', arrays)))
    arrays |= {'map.lapsed': np.array(0.0)} if 'map.time' in arrays else {}
    for memory in ('memory', 'tentative'):
        arrays[f'{memory}.traction'] = np.where(arrays.get(f'{memory}.classes', 0) == 1, 0.4, 1).astype(np.float32)
    for name in ('multipliers', 'anchors'):  # the regressor's second row has no history
        if (old := arrays.get(f'agreement.regressor.{name}')) is not None and old.ndim == 2:
            row = arrays.get('model.regressor', np.empty(0)).ravel()[old.shape[1] :] * (name == 'anchors')
            arrays[f'agreement.regressor.{name}'] = np.hstack([old, np.tile(row, (len(old), 1))])
    return arrays


def _constants(group: str, values: Mapping[str, Any]) -> dict[str, Array]:
    return nested(group, {name: np.array(value, float) for name, value in values.items()})
