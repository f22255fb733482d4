"""Online prediction in a changing world, after Hall and Willett's Dynamic Mirror Descent.

Each round a tracker predicts, meets that round's loss, and learns from it:

>>> import numpy as np
>>> tracker = DynamicMirrorDescent(np.zeros(4), step=1.0, dynamics=lambda theta: np.roll(theta, 1))
>>> tracker.update(Squared([2, 0, 0, 0]))
2.0
>>> tracker.update(Squared([0, np.nan, np.nan, 0]))  # it was out of sight for a round
0.0
>>> tracker.predict()
array([0., 0., 2., 0.])
"""

from d4l_ros.tracking._descent import CompositeMirrorDescent, DynamicMirrorDescent, MirrorDescent, diminishing
from d4l_ros.tracking._geometry import Entropic, Euclidean
from d4l_ros.tracking._losses import L1, Ising, Loss, Poisson, Squared
from d4l_ros.tracking._regret import adaptive_regret, static_regret, switching_variation, tracking_regret, variation
from d4l_ros.tracking._share import DynamicFixedShare, FixedShare

__all__ = [
    'L1',
    'CompositeMirrorDescent',
    'DynamicFixedShare',
    'DynamicMirrorDescent',
    'Entropic',
    'Euclidean',
    'FixedShare',
    'Ising',
    'Loss',
    'MirrorDescent',
    'Poisson',
    'Squared',
    'adaptive_regret',
    'diminishing',
    'static_regret',
    'switching_variation',
    'tracking_regret',
    'variation',
]
