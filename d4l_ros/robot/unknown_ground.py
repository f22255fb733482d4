"""Says why most of the ground in view is unknown, when it stays so."""

from __future__ import annotations

from collections import deque

import numpy as np

from d4l_ros.values import Finding, Prediction, Reason, Severity

VIEWS = 15  # in a row; automatic exposure recovers sooner
UNFAMILIAR_VIEWS = 50  # ten seconds of driving, by which a robot has felt new ground if it is going to

_SENTENCES = {
    'ground_too_dark': 'Most ground in view is unknown, as it is too dark; raise the exposure, or light the ground.',
    'ground_clipped': 'Most ground in view is unknown, as it is clipped to white; lower the exposure.',
    'ground_unlike_teams': (
        'Most ground in view is unknown, as it looks like none that the team has felt. If a teammate has driven it, '
        'the cameras differ too much: match their sharpness, compression, exposure and white balance.'
    ),
}


class UnknownGround:
    def __init__(self, name: str) -> None:
        self._name = name
        self._shares = deque([np.zeros(len(Reason))] * UNFAMILIAR_VIEWS, UNFAMILIAR_VIEWS)  # of each reason, by view
        self._taught_by_others = False

    def see(self, prediction: Prediction) -> None:
        self._shares.append(np.bincount(prediction.reason, minlength=len(Reason)) / max(1, len(prediction.reason)))
        self._taught_by_others = bool((prediction.prototypes.author != self._name).any())

    def findings(self) -> list[Finding]:
        shares = np.array(self._shares)
        # A camera that exposes lower than its teammates' makes their ground look wet.
        unlike = shares[:, [Reason.UNFAMILIAR, Reason.MAY_BE_WET]].sum(axis=1)
        holds = {
            'ground_too_dark': shares[-VIEWS:, Reason.TOO_DARK].min() > 0.5,
            'ground_clipped': shares[-VIEWS:, Reason.CLIPPED].min() > 0.5,
            'ground_unlike_teams': self._taught_by_others and unlike.mean() > 0.5,
        }
        return [Finding(name, Severity.WARNING, sentence) for name, sentence in _SENTENCES.items() if holds[name]]
