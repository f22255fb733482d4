"""Where a robot is now, for those who draw it."""

from __future__ import annotations

from typing import NamedTuple

from d4l_ros.sensing.pose import Pose


class Whereabouts(NamedTuple):
    stamp_ns: int  # on the odometry's clock, as the stamps of contacts and labels are
    frame: str  # the odometry's
    base_frame: str
    pose: Pose | None  # in `frame`; None without an odometry
    site_frame: str  # '' without a shared position
    odometry_on_site: Pose | None
