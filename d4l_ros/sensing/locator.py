"""Ties the robot's private pose, which is smooth but drifts, to a GPS or a localisation, which is noisy but lasts.

Points are complex numbers here, so that a turn is a product.
"""

from __future__ import annotations

import cmath
import math
import statistics
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from d4l_ros.parameters import GpsParameters
from d4l_ros.sensing.geodesy import to_metres, utm_frame
from d4l_ros.sensing.motion import Motion
from d4l_ros.sensing.pose import Pose
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import SECOND
from d4l_ros.values.positions import Fix, Localisation

MAX_ERROR = 3.0  # m; a position that owns to more is not used
USUAL_ERROR = 0.5  # m, of a localisation that states none
SCATTER_FIXES = 50  # whose distances from the track give the error of a GPS that states none
RAYLEIGH_MEDIAN = 1.18  # the median distance, in deviations along one axis
MAX_COORDINATE = 1e7  # m; no UTM coordinate is larger
BRIDGED = 5.0  # m that may be driven without a position; a parked robot's localisation falls silent
DRIFT = 0.15  # of the distance driven, by which the private pose may have strayed
JUMP_PATIENCE = 15 * SECOND  # reflections throw a fix off for a few seconds; a jump that lasts is believed
FROZEN_DISTANCE = 1.5  # m; even a coarse position has changed by then
# A GPS gives no heading, so the heading is that which lays the latest track over its fixes.
STRETCH, STRETCHES = 0.25, 80  # m of track whose fixes are averaged, and how many such are kept
FIXES_PER_STRETCH = 4  # more do not help, as their errors are alike
HEADING_MEMORY, PLACE_MEMORY = 8.0, 2.0  # m of track
MAX_HEADING_ERROR = 0.08  # rad; misplaces ground 6 m ahead by a GPS's usual error
MIN_SPREAD = 0.6  # m, the deviation of the track's points; 2 m of a straight line


class Fault(Enum):
    NO_HEADING = auto()
    MISSING = auto()
    POOR = auto()
    JUMPING = auto()
    FROZEN = auto()


@dataclass(slots=True)
class _Stretch:
    start: complex
    private: complex  # the means of the antenna's places
    fixed: complex
    count: int = 1


class Locator:
    def __init__(self, motion: Motion, rig: Rig, parameters: GpsParameters) -> None:
        """The caller feeds both."""
        self.frame = ''  # of the site; empty until a position has come
        self.error = USUAL_ERROR
        self.site_from_local: Pose | None = None  # the private frame's pose in the site's
        self.driven = 0.0  # m, in all
        self.heard = False
        self.jump: tuple[float, float] | None = None  # the latest: at what `driven`, and how far
        self.past_faults: set[Fault] = set()  # those that stood while the robot drove
        self.delay = 0.0  # s from the latest fix's stamp to its arrival
        self._motion, self._rig, self._min_error = motion, rig, parameters.min_error
        self._misses: deque[float] = deque(maxlen=SCATTER_FIXES)
        self._early: Localisation | None = None  # it came before the odometry
        self.restart()

    def restart(self) -> None:
        """For when the private pose has begun anew."""
        self._private: Pose | None = None
        self._raw: tuple[tuple[float, ...], complex] | None = None  # the latest position, and where it was first given
        self._refusal: Fault | None = None
        self._last_fix: tuple[str, complex, complex] | None = None  # its frame, and the two places
        self._untie()

    @property
    def unplaced(self) -> float:
        """The metres driven since a position was last believed."""
        return self.driven - self._placed_at if self.site_from_local else math.inf

    @property
    def fault(self) -> Fault | None:
        if self._refusal in (Fault.JUMPING, Fault.FROZEN):
            return self._refusal
        if self.heard and self.driven - self._placed_at > BRIDGED:
            return self._refusal or Fault.MISSING
        return None if self.site_from_local or not self.heard else self._refusal or Fault.NO_HEADING

    def follow(self, private: Pose) -> None:
        """Take each latest private pose."""
        step = private.distance(self._private) if self._private else 0.0
        if self._private is None or step > STRETCH:  # or its trembling would add up
            self.driven, self._private = self.driven + step, private
            if step and (fault := self.fault):
                self.past_faults.add(fault)
        if early := self._early:
            self._early = None
            self.receive(early)

    def receive(self, position: Fix | Localisation, frames: Iterable[str] = ()) -> None:
        """`frames` are those in which there are maps."""
        self.heard = True
        stamp_ns = self._motion.aligned(position)
        private = self._motion.pose_at(stamp_ns)
        if isinstance(position, Fix):
            self.delay = (self._motion.clocks.arrival(position) - stamp_ns) / SECOND
        elif private is None and not self.site_from_local:
            # AMCL's latched pose may be hours old, but it would have sent another if the robot had moved.
            now = self._motion.history.latest
            private = self._motion.pose_at(now.stamp_ns) if now else None
            self._early = None if private else position
        if private is None:
            return
        if not (0 <= position.error <= MAX_ERROR and _is_sane(position)):
            self._refusal = Fault.POOR
            return
        if isinstance(position, Fix):
            raw: tuple[float, ...] = position.longitude, position.latitude
            frame = utm_frame(position.longitude, position.latitude, [self.frame, *frames])
            there, mount = complex(*to_metres(frame, np.array([raw]))[0]), self._rig.pose(position.frame)
            here = complex(*(private[:2] if mount is None else private.to_world(mount[:2, 3])))
        else:
            raw, frame = (position.x, position.y, position.yaw), position.frame or 'map'
            there, here = complex(position.x, position.y), complex(private.x, private.y)
        if self._repeats(raw, here):
            return
        error = position.error or (self._scatter(frame, here, there) if isinstance(position, Fix) else USUAL_ERROR)
        if error > MAX_ERROR:
            self._refusal = Fault.POOR
            return
        if self._strays(frame, here, there, error, stamp_ns):
            return
        self.frame, self.error, self._placed_at, self._refusal = frame, error, self.driven, None
        if isinstance(position, Fix):
            self._fit(here, there)
        else:
            self.site_from_local = Pose(*raw).then(private.inverse())

    def _untie(self) -> None:
        self.site_from_local = None
        self._placed_at = self.driven
        self._stray_ns: int | None = None
        self._stretches: deque[_Stretch] = deque(maxlen=STRETCHES)

    def _repeats(self, raw: tuple[float, ...], here: complex) -> bool:
        if self._raw is None or raw != self._raw[0]:
            self._raw = raw, here
            return False
        if abs(here - self._raw[1]) > FROZEN_DISTANCE:
            self._refusal = Fault.FROZEN
        return True

    def _scatter(self, frame: str, here: complex, there: complex) -> float:
        """The error of fixes that state none: by how much they miss the track or, until there is one, each other."""
        last, self._last_fix = self._last_fix, (frame, here, there)
        if last and last[0] == frame:
            if self.site_from_local and self._stray_ns is None and self.unplaced < BRIDGED:
                self._misses.append(abs(there - _carried(self.site_from_local, here)))
            else:  # a jump moves all the fixes alike, so it does not count as scatter
                self._misses.append(abs(abs(there - last[2]) - abs(here - last[1])) / math.sqrt(2))
        return max(self._min_error, statistics.median(self._misses or [0.0]) / RAYLEIGH_MEDIAN)

    def _strays(self, frame: str, here: complex, there: complex, error: float, stamp_ns: int) -> bool:
        if self.site_from_local:
            expected, slack = _carried(self.site_from_local, here), DRIFT * self.unplaced
        elif self._stretches:
            expected, slack = self._stretches[-1].fixed, abs(here - self._stretches[-1].private) + error
        else:
            return False
        miss = abs(there - expected)
        if frame == self.frame and miss < 1 + 4 * error + slack:
            if self.unplaced > BRIDGED and self.site_from_local:
                self._stretches.clear()  # the track before the gap no longer lines up with this
            self._stray_ns = None
            return False
        if self.site_from_local:
            self._stray_ns = stamp_ns if self._stray_ns is None else self._stray_ns
            if stamp_ns - self._stray_ns > SECOND:  # a lone stray is no news
                self._refusal, self.jump = Fault.JUMPING, (self.driven, miss)
            if stamp_ns - self._stray_ns < JUMP_PATIENCE:
                return True
        self._untie()
        return False

    def _fit(self, here: complex, there: complex) -> None:
        if self._stretches and abs(here - (last := self._stretches[-1]).start) < STRETCH:
            last.count = min(last.count + 1, 25)  # a parked robot goes on following its fixes
            last.private += (here - last.private) / last.count
            last.fixed += (there - last.fixed) / last.count
        else:
            self._stretches.append(_Stretch(here, here, there))
        private, fixed, counts = np.array([(each.private, each.fixed, each.count) for each in self._stretches]).T
        counts = np.minimum(counts.real, FIXES_PER_STRETCH)
        behind = np.append(np.abs(np.diff(private))[::-1].cumsum()[::-1], 0)
        weights = counts * np.exp(-behind / HEADING_MEMORY)
        ours, theirs = (points - weights @ points / weights.sum() for points in (private, fixed))
        spread, overlap = weights @ np.abs(ours) ** 2, weights @ (theirs * ours.conj())
        needed = max(MIN_SPREAD**2 * weights.sum(), (min(self.error, USUAL_ERROR) / MAX_HEADING_ERROR) ** 2)
        # Fixes that stay behind the track are those of a robot that is stuck.
        if spread > needed and abs(overlap) > spread / 2:
            yaw = cmath.phase(overlap)
        elif self.site_from_local:
            yaw = self.site_from_local.yaw
        else:
            return
        weights = counts * np.exp(-behind / PLACE_MEMORY)
        shift = complex(weights @ (fixed - cmath.rect(1, yaw) * private) / weights.sum())
        self.site_from_local = Pose(shift.real, shift.imag, yaw)


def _is_sane(position: Fix | Localisation) -> bool:
    if isinstance(position, Fix):
        # Some drivers send zeros until they have a fix.
        longitude, latitude = abs(position.longitude), abs(position.latitude)
        return longitude <= 180 and latitude <= 85 and longitude + latitude > 0
    return all(abs(value) < MAX_COORDINATE for value in (position.x, position.y, position.yaw))


def _carried(pose: Pose, point: complex) -> complex:
    return complex(pose.x, pose.y) + cmath.rect(1, pose.yaw) * point
