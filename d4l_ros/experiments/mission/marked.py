"""A patrol past two patches of ice that nobody has driven, of which a person has marked the first."""

from __future__ import annotations

import cv2
import numpy as np

from d4l_ros.experiments.mission.patrol import GPS, Case, Patrol
from d4l_ros.mapping.marks import WGS84, Area
from d4l_ros.parameters import Parameters
from d4l_ros.sensing.pose import Pose
from d4l_ros.sim.gps import Gps, Receiver
from d4l_ros.sim.site import GRAVEL, ICE, PIXEL, Site

MARKED, TWIN = (15.0, 6.0), (25.0, 6.0)  # on the first robot's first leg, which is the second robot's third
RADIUS = 2.0  # m


def marked_patrol(seed: int) -> tuple[Patrol, Area]:
    """The mark is given to the second robot, which starts out of its sight."""
    site = Site(np.full_like(Site.generated(seed).kinds, GRAVEL))
    for x, y in (MARKED, TWIN):
        cv2.circle(site.kinds, (round(x / PIXEL), round(y / PIXEL)), round(RADIUS / PIXEL), (ICE,), -1)
    exact = Gps(noise=0, antenna=(0, 0, 0), origin=GPS.origin)
    fix = Receiver(exact, np.random.default_rng(seed)).fix(0, Pose(*MARKED))
    patrol, area = (
        Patrol(Case('learned'), site, seed, Parameters()),
        Area(WGS84, [np.array([[fix.longitude, fix.latitude]])], RADIUS),
    )
    marker = patrol.members[1].core
    assert marker
    marker.mark(area)
    return patrol, area
