import math
from types import SimpleNamespace as Fields

import pytest
from scipy.spatial.transform import Rotation

from d4l_ros.messages.convert import to_readings
from d4l_ros.messages.topics import Role, Source
from d4l_ros.values import Command

HEADER = Fields(stamp=Fields(sec=3, nanosec=4), frame_id='/frame')


def xyzw(*values):
    return Fields(**dict(zip('xyzw', values, strict=False)))


TWIST = Fields(linear=xyzw(-0.5, 0, 0), angular=xyzw(0, 0, 0.25))


def convert(role, message, **source):
    (reading,) = to_readings(Source(role, '/topic', '', **source), message, 99)
    return reading


def camera_info(**changes):
    fields = {
        'header': HEADER,
        'width': 640,
        'height': 480,
        'distortion_model': 'plumb_bob',
        'd': [-0.1, 0, 0, 0, 0],
        'k': [500, 0, 320, 0, 510, 240, 0, 0, 1],
        'p': [450, 0, 330, 0, 0, 460, 250, 0, 0, 0, 1, 0],
        'binning_x': 0,
        'binning_y': 0,
        'roi': Fields(x_offset=0, y_offset=0, width=0, height=0),
    }
    return Fields(**fields | changes)


def test_a_command_without_a_stamp_takes_the_time_of_arrival():
    assert convert(Role.COMMAND, TWIST) == Command(99, 99, -0.5, 0.25)
    stamped = Fields(header=HEADER, twist=TWIST)
    assert convert(Role.COMMAND, stamped, limited=True) == Command(3_000_000_004, 99, -0.5, 0.25, True)


def test_the_heading_is_right_on_a_slope():
    orientation = xyzw(*Rotation.from_euler('ZYX', [2.5, 0.3, -0.2]).as_quat())
    pose = Fields(pose=Fields(position=xyzw(1, 2, 3), orientation=orientation))
    odometry = convert(
        Role.ODOMETRY, Fields(header=HEADER, child_frame_id='/base', pose=pose, twist=Fields(twist=TWIST))
    )
    assert (odometry.frame, odometry.base_frame, odometry.yaw) == ('frame', 'base', pytest.approx(2.5))


def test_an_acceleration_marked_as_unknown_is_zero_and_a_nan_rate_is_passed_on():
    message = Fields(
        header=HEADER,
        angular_velocity=xyzw(0, 0, math.nan),
        linear_acceleration=xyzw(9, 9, 9),
        linear_acceleration_covariance=[-1],
    )
    imu = convert(Role.IMU, message)
    assert imu.acceleration == (0, 0, 0)
    assert math.isnan(imu.rates[2])


def test_a_rectified_stream_uses_the_projection_and_no_distortion():
    raw, rectified = (convert(Role.CAMERA_INFO, camera_info(), rectified=flag) for flag in (False, True))
    assert (raw.fx, raw.fy, raw.cx, raw.cy, raw.distortion[0]) == (500, 510, 320, 240, -0.1)
    assert (rectified.fx, rectified.fy, rectified.cx, rectified.cy, rectified.distortion) == (450, 460, 330, 250, ())


def test_the_region_of_interest_is_cut_before_binning():
    info = camera_info(binning_x=2, binning_y=4, roi=Fields(x_offset=100, y_offset=40, width=400, height=200))
    c = convert(Role.CAMERA_INFO, info)
    assert (c.width, c.height, c.fx, c.fy, c.cx, c.cy) == (200, 50, 250, 127.5, 110, 50)


@pytest.mark.parametrize('changes', [{'k': 9 * [0]}, {'k': 9 * [math.nan]}, {'d': [math.nan]}])
def test_a_senseless_calibration_counts_as_none(changes):
    assert convert(Role.CAMERA_INFO, camera_info(**changes)).fx == 0
