import math

import numpy as np
import pytest
from bag_making import START, TF, drive, header, opened, write
from scipy.spatial.transform import Rotation

from d4l_ros.messages.topics import Role
from d4l_ros.values import SECOND

SPEED, YAW_RATE = 0.6, 0.4
OFFSET = np.array([0.4, 0.2, 0.5])
OPTICAL = Rotation.from_euler('xyz', [-115, 0, -90], degrees=True)  # looking forward and 25 degrees down


def xyzw(values):
    return dict(zip('xyzw', map(float, values), strict=False))


def circling(step, twist='body', frame='optical'):
    """A camera's own odometry on a robot that drives a circle."""
    now, yaw = START + step * SECOND // 10, 2 + YAW_RATE * step / 10
    body = Rotation.from_euler('z', yaw)
    position = SPEED / YAW_RATE * np.array([math.sin(yaw), -math.cos(yaw), 0]) + body.apply(OFFSET)
    velocity, rates = (
        np.array([SPEED, 0, 0]) + np.cross([0, 0, YAW_RATE], OFFSET),
        OPTICAL.inv().apply([0, 0, YAW_RATE]),
    )
    linear, angular = {
        'body': (OPTICAL.inv().apply(velocity), rates),
        'fixed frame': (body.apply(velocity), rates),
        'linear only': (OPTICAL.inv().apply(velocity), []),
        'zeros': ([], []),
        'nans': ([math.nan] * 3, [math.nan] * 3),
    }[twist]
    fields = {
        'header': header(now, 'odom'),
        'child_frame_id': frame,
        'pose': {'pose': {'position': xyzw(position), 'orientation': xyzw((body * OPTICAL).as_quat())}},
        'twist': {'twist': {'linear': xyzw(linear), 'angular': xyzw(angular)}},
    }
    return now + 5, '/zed/odom', 'nav_msgs/msg/Odometry', fields


def rates(path, messages, role=Role.VISUAL_ODOMETRY):
    pose = {'translation': xyzw(OFFSET), 'rotation': xyzw(OPTICAL.as_quat())}
    mount = {'transforms': [{'header': header(0, 'base_link'), 'child_frame_id': 'optical', 'transform': pose}]}
    bag = write(path / 'bag', [*drive(steps=1), *messages, (START + 9 * SECOND, '/tf_static', TF, mount)])
    (recording,) = opened(bag, **{role.value: 'zed/odom'})
    return np.array([(r.speed, r.yaw_rate) for r in recording.readings([role])]), recording.warnings


@pytest.mark.parametrize('role', [Role.VISUAL_ODOMETRY, Role.ODOMETRY])
@pytest.mark.parametrize('twist', ['body', 'fixed frame', 'linear only', 'zeros', 'nans'])
def test_the_robots_own_rates_come_out_however_the_twist_is_given(tmp_path, twist, role):
    found, warnings = rates(tmp_path, [circling(step, twist) for step in range(10)], role)
    assert found[-9:] == pytest.approx(np.tile([SPEED, YAW_RATE], (9, 1)), abs=1e-3)
    assert not warnings


@pytest.mark.parametrize('role', [Role.VISUAL_ODOMETRY, Role.ODOMETRY])
def test_a_frozen_or_lost_odometry_does_not_say_that_the_robot_stands(tmp_path, role):
    moving = [circling(step, 'zeros') for step in range(3)]
    frozen = [circling(step, 'zeros') for step in range(3, 6)]
    for *_, fields in frozen:
        fields['pose'] = moving[-1][-1]['pose']
    lost = circling(6)
    lost[-1]['pose'] = lost[-1]['twist'] = {'covariance': [9999] * 36}
    found, _ = rates(tmp_path, [*moving, *frozen, lost], role)
    parked = [0] if role is Role.ODOMETRY else []  # the first pose must place the robot
    assert found[:, 0] == pytest.approx([*parked, SPEED, SPEED], abs=1e-3)


def test_an_odometry_of_an_unknown_frame_is_refused(tmp_path):
    found, (warning,) = rates(tmp_path, [circling(step, frame='rear_camera') for step in range(3)])
    assert not len(found)
    assert 'rear_camera' in warning
