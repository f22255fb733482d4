"""Positions that outlast a restart and mean the same to every robot."""

from __future__ import annotations

from dataclasses import dataclass

from d4l_ros.values.readings import Reading


@dataclass(frozen=True, slots=True)
class Fix(Reading):
    """A satellite receiver's position on WGS 84, in degrees; NaN while it has none."""

    frame: str  # of the antenna
    latitude: float
    longitude: float
    error: float  # m, the deviation along one axis; 0 if not stated


@dataclass(frozen=True, slots=True)
class Localisation(Reading):
    """The base frame's pose in a frame that the team shares."""

    frame: str
    x: float
    y: float
    yaw: float
    error: float  # as in a fix
