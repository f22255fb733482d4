"""The messages that give a position which outlasts a restart."""

from __future__ import annotations

import math
from typing import Any

from d4l_ros.values.positions import Fix, Localisation

NAV_SAT_FIX = 'sensor_msgs/msg/NavSatFix'
POSE_TYPES = ('geometry_msgs/msg/PoseWithCovarianceStamped', 'geometry_msgs/msg/PoseStamped')
POSITION_TYPES = (NAV_SAT_FIX, *POSE_TYPES, 'nav_msgs/msg/Odometry')
_NO_FIX = -1  # of NavSatStatus; since Jazzy, one that was never set is -2
_APPROXIMATED = 1  # of NavSatFix's covariance types
_HOPELESS = 25.0  # m; even a guess this large, from an HDOP over 6, is believed


def to_fix(times: tuple[int, int], frame: str, message: Any) -> Fix:
    if message.status.status == _NO_FIX:  # and the coordinates may be the last good ones
        return Fix(*times, frame, math.nan, math.nan, 0.0)
    covariance = message.position_covariance
    error = _deviation(covariance[0], covariance[4]) if message.position_covariance_type else 0.0
    # NMEA drivers multiply HDOP by a constant, which gives 4 m for any plain fix and 0.1 m for any differential one.
    if message.status.status < 0 or (message.position_covariance_type == _APPROXIMATED and error < _HOPELESS):
        error = 0.0
    return Fix(*times, frame, message.latitude, message.longitude, error)


def to_localisation(times: tuple[int, int], frame: str, message: Any) -> Localisation:
    pose, error = message.pose, 0.0
    if hasattr(pose, 'covariance'):
        pose, error = pose.pose, _deviation(pose.covariance[0], pose.covariance[7])
    return Localisation(*times, frame, pose.position.x, pose.position.y, yaw_of(pose.orientation), error)


def yaw_of(q: Any) -> float:
    return math.atan2(2 * (q.w * q.z + q.x * q.y), q.w * q.w + q.x * q.x - q.y * q.y - q.z * q.z)


def _deviation(*variances: float) -> float:
    """Zero, as if none were stated, for NaN."""
    variance = abs(sum(variances)) / len(variances)
    return 0.0 if math.isnan(variance) else math.sqrt(variance)
