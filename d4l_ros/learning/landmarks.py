"""Migrates the ground that a version 1 model knew into prototypes. Never retune this.

That version kept landmarks among the five main statistics, without classes or authors. A version 2 file that was
seeded from it kept them too, with the old model's score for slip as weights of appearance.
"""

from __future__ import annotations

import zlib
from collections.abc import Mapping

import numpy as np

from d4l_ros.learning.conversion import in_appearance
from d4l_ros.learning.evidence.log import PAGE, Entry, Subject
from d4l_ros.learning.evidence.prototypes import bodies
from d4l_ros.learning.features import APPEARANCE_FEATURES, MAIN_STATISTICS, appearance
from d4l_ros.learning.model import Model
from d4l_ros.values import Array
from d4l_ros.values.arrays import checked

AUTHOR = 'version 1'
_MAX_LANDMARKS = 192
_UNIT = 1 / 16 / np.array([0.7, 1.0, 0.4, 1.0, 0.7])
# The other six statistics, as they follow from contrast, fineness and a constant on real and photographed ground; and
# how far they scatter round that. Each prototype gets its own draw, so that they cannot seem to tell the classes.
_OTHERS = np.array([[0.4, 0.3, 0, 0.7, 0.2, 0.25], [0, -0.2, 0, -0.8, -0.7, -0.9], [-1.3, -1.1, -0.2, -1.2, 0.3, 0.3]])
_SCATTER = np.array([1.2, 1.1, 0.5, 0.4, 0.5, 0.4])
_PROTOTYPES = 96  # of each class, which is within an author's room
_SURE = 0.6  # the size of a score under which a landmark lies on a border, and has no class
_STREAK = 3  # labels; enough to be believed, and too few to overrule what a robot has really felt


def entries_of_landmarks(model: Model, arrays: Mapping[str, Array]) -> list[Entry]:
    """`model` is that of the `arrays`, which are otherwise of version 3."""
    landmarks = checked(arrays, 'landmarks', (None, MAIN_STATISTICS), np.int8)[:_MAX_LANDMARKS]
    if not (len(landmarks) and model.knows_both_classes):  # with one class, version 1 knew nothing
        return []
    if np.size(arrays.get('landmark_weights', ())):
        weights = checked(arrays, 'landmark_weights', (APPEARANCE_FEATURES + 1,), np.float32)
    else:
        weights = in_appearance(model, model.constants)[0]
    main = landmarks * _UNIT
    statistics = np.column_stack([main, np.column_stack([main[:, 3:], np.ones(len(main))]) @ _OTHERS])
    scores = appearance(statistics, model.constants) @ weights[:-1] + weights[-1]
    rng, first, entries = np.random.RandomState(0), zlib.crc32(landmarks.tobytes()) // PAGE * PAGE, list[Entry]()
    for subject, sure, traction in (Subject.GRIP, scores < -_SURE, 1.0), (Subject.SLIP, scores > _SURE, 0.4):
        drawn = np.tile(statistics[sure], (max(1, _PROTOTYPES // max(1, sure.sum())), 1))
        drawn[:, MAIN_STATISTICS:] += _SCATTER * rng.standard_normal((len(drawn), len(_SCATTER)))
        for body in bodies(drawn, *np.outer([1, _STREAK, traction], np.ones(len(drawn)))):
            entries.append(Entry(AUTHOR, subject, first + len(entries), body, 0.0))
    return entries
