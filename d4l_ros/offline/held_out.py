"""Turns a bag's own labels into a survey, to score models that never learned from it."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Sequence

import numpy as np

from d4l_ros.bags.recording import Recording
from d4l_ros.errors import InputError
from d4l_ros.offline.survey import Survey
from d4l_ros.parameters import Parameters
from d4l_ros.robot.robot import Robot
from d4l_ros.values import Array, LabelledPatches, Severity

MAX_PATCHES = 4000  # of each class


def felt_survey(recordings: Sequence[Recording], parameters_of: Callable[[str], Parameters]) -> Survey:
    """The patches that these robots labelled, or a uniform sample of each class if there are many."""
    rng = np.random.default_rng(0)
    samples: dict[bool, list[tuple[float, Array]]] = {False: [], True: []}  # heaps that keep the highest lots
    problems: list[str] = []
    for recording in recordings:
        core = Robot(recording.name, parameters_of(recording.name))  # never advanced, so it never learns
        for labelled in core.play(recording.readings()):
            if isinstance(labelled, LabelledPatches):
                sample = samples[labelled.label.slip]
                for patch in labelled.patches:
                    push = heapq.heappush if len(sample) < MAX_PATCHES else heapq.heappushpop
                    push(sample, (rng.random(), patch.copy()))
        findings = core.input_findings()
        problems += [finding.sentence for finding in findings if finding.severity is Severity.ERROR]
    patches = [patch for sample in samples.values() for _, patch in sample]
    if not patches:
        why = f': {problems[0]}' if problems else '; use one in which the robot turns on ground that it has seen.'
        raise InputError(f'The test bag labels no patch{why}')
    return Survey(np.array(patches), np.repeat(list(samples), [len(sample) for sample in samples.values()]))
