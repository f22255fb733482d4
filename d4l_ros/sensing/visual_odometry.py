"""The robot's speed and yaw rate over the ground, from pairs of images.

Each image is undistorted and shrunk, with its contrast evened out. Every plausible step is tried, so the wheels only
break ties, and the best is refined in all six degrees of freedom. An answer is *sure* if most of the ground then
matches, and only a sure one may contradict the wheels. Paving that repeats once a step can give a speed one tile off.
"""

from __future__ import annotations

import math

import numpy as np

from d4l_ros.sensing.alignment import Aligner, Fit, rigid
from d4l_ros.sensing.camera import GroundCamera
from d4l_ros.sensing.ground_view import Rectifier, Textures
from d4l_ros.sensing.history import GroundMotion
from d4l_ros.sensing.step_search import Candidates, StepSearch
from d4l_ros.values import SECOND, Array

SHORTEST_NS = 170_000_000  # under 0.2 s, so that jitter does not make a 5 Hz camera skip an image
LONGEST_NS = 900_000_000  # a 2.5 Hz camera may drop one image
_LEAST_COVER = 0.3  # blank ground, darkness and a lens cap stay below it
_SURE_COVER = 0.8  # a shadow, a bumper or a passer-by seldom fills so much of the view
# What rides on the robot stands still in the picture, and passers-by keep no pace. So less will do for a picture that
# clearly moves, as fast as in the pair before.
_MOVING_COVER, _MOVING_SHIFT, _SAME_PACE = 0.5, 1.0, 0.15
_SURE_CROSSING = 0.1  # even texture gives 0.5, and furrows that run ahead about 0.01
_CLOSE = 0.7  # a rival with this share of the score is aligned too, and with this share of the cover it spoils the pair
_TIE = 0.95  # with this share of the score it is as good as the best, wherever it leads
_SPEED_MARGIN = 0.3  # m/s beyond rest and beyond the wheels' speed, between which the true one most likely lies
_STILL = 0.25  # coarse pixels
_NOISE = 0.7  # grey levels of the coarse view; a sensor's noise of 2 leaves about 0.25


class VisualOdometer:
    def __init__(self, camera: GroundCamera) -> None:
        self.camera = camera
        self._rectify = Rectifier(camera)
        self._coarse = self._rectify.coarse
        self._search = StepSearch(self._coarse, camera.position[2])
        self._align_coarse = Aligner(self._coarse, iterations=2)
        self._align_fine = Aligner(self._rectify.fine, iterations=3)
        self._earlier: Textures | None = None
        self._start_ns = 0
        self._last_speed = math.nan  # of the pair that ended then, if the search found it
        self._last_rows = b''
        self.obstructed: GroundMotion | None = None  # the last step's pair, if only what rides on the robot showed

    def step(self, pixels: Array, stamp_ns: int, guess: tuple[float, float]) -> GroundMotion | None:
        """Take every RGB image (height, width, 3), with the wheels' speed and yaw rate as `guess`."""
        self.obstructed = None
        previous_rows, self._last_rows = self._last_rows, pixels[:: len(pixels) // 8 + 1].tobytes()
        if previous_rows == self._last_rows:
            return None  # a frozen camera: this image is older than its stamp
        start_ns, earlier = self._start_ns, self._earlier
        if earlier and 0 <= stamp_ns - start_ns < SHORTEST_NS:
            return None
        later = self._rectify(pixels)
        self._start_ns, self._earlier = stamp_ns, later
        last_speed, self._last_speed = self._last_speed, math.nan
        if earlier is None or not 0 < stamp_ns - start_ns <= LONGEST_NS:
            return None

        seconds = (stamp_ns - start_ns) / SECOND
        speed, yaw_rate = guess if all(map(math.isfinite, guess)) else (0.0, 0.0)
        likely = (min(speed, 0) - _SPEED_MARGIN) * seconds, (max(speed, 0) + _SPEED_MARGIN) * seconds
        found = self._search(earlier.coarse, later.coarse, likely)
        fit = self._align(earlier, later, found.best)
        if fit.cover < _LEAST_COVER or self._rides_along(earlier, later, fit):
            filled = fit.cover >= _MOVING_COVER
            fit, sure = self._align(earlier, later, _along_arc(speed * seconds, yaw_rate * seconds)), False
            if filled and (fit.cover < _LEAST_COVER or self._coarse.shift(fit.step) < _STILL):
                self.obstructed = GroundMotion(start_ns, stamp_ns, 0.0, 0.0, sure=False)
        else:
            self._last_speed = _arc_of(fit.step)[0] / seconds
            keeps_pace = math.isclose(self._last_speed, last_speed, rel_tol=_SAME_PACE)
            moving = keeps_pace and self._coarse.shift(fit.step) > _MOVING_SHIFT
            sure = (
                fit.cover >= (_MOVING_COVER if moving else _SURE_COVER)
                and fit.crossing >= _SURE_CROSSING
                and found.rivalry < _TIE
            )
        repeats = sure and self._repeats(earlier, later, fit, found)
        if fit.cover < _LEAST_COVER or (repeats and fit.cover >= _SURE_COVER):
            return None
        distance, turn = _arc_of(fit.step)
        return GroundMotion(start_ns, stamp_ns, distance / seconds, turn / seconds, sure and not repeats)

    def _align(self, earlier: Textures, later: Textures, start: Array, least_cover: float = _LEAST_COVER) -> Fit:
        rough = self._align_coarse(earlier.coarse, later.coarse, start)
        return self._align_fine(earlier.fine, later.fine, rough.step) if rough.cover >= least_cover else rough

    def _rides_along(self, earlier: Textures, later: Textures, fit: Fit) -> bool:
        """Whether what stands still is on the robot, as dirt on the lens is, with the ground moving behind it."""
        still = self._coarse.shift(fit.step) < _STILL
        return still and self._coarse.restlessness(earlier.detail, later.detail, fit.step) > _NOISE

    def _repeats(self, earlier: Textures, later: Textures, fit: Fit, found: Candidates) -> bool:
        """Whether another step fits as well, as on paving."""
        close = _CLOSE * fit.cover
        if found.rivalry < close:
            return False
        rival = self._align(earlier, later, found.rival, close)
        return rival.cover >= close and self._coarse.shift(np.linalg.solve(fit.step, rival.step)) > 1


def _along_arc(distance: float, turn: float) -> Array:
    """The step of a robot that drives these metres while it turns steadily by these radians."""
    chord = distance * np.sinc(turn / math.tau)
    return rigid((chord * math.cos(turn / 2), chord * math.sin(turn / 2), 0), (0, 0, turn))


def _arc_of(step: Array) -> tuple[float, float]:
    """The inverse of `_along_arc`, which leaves out any sliding sideways."""
    turn = math.atan2(step[1, 0], step[0, 0])
    chord = step[0, 3] * math.cos(turn / 2) + step[1, 3] * math.sin(turn / 2)
    return float(chord / np.sinc(turn / math.tau)), turn
