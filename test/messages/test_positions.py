import math
from types import SimpleNamespace as Fields

import pytest

from d4l_ros.bags.recording import open_recordings
from d4l_ros.bags.writer import write_bag
from d4l_ros.messages.choice import choose_topics
from d4l_ros.messages.convert import to_readings
from d4l_ros.messages.positions import NAV_SAT_FIX, POSE_TYPES
from d4l_ros.messages.topics import Role, Source
from d4l_ros.parameters import Parameters, TopicParameters
from d4l_ros.values import Command
from d4l_ros.values.positions import Fix

ODOMETRY = 'nav_msgs/msg/Odometry'
OTHERS = {
    '/r/platform/odom': ODOMETRY,
    '/r/odometry/global': ODOMETRY,
    '/r/pose': POSE_TYPES[0],
    '/r/initialpose': POSE_TYPES[0],
    '/r/goal_pose': POSE_TYPES[1],
    '/r/base_station/fix': NAV_SAT_FIX,
}
GPS = {'/r/sensors/gps_0/fix': NAV_SAT_FIX, '/r/gps/filtered': NAV_SAT_FIX}


@pytest.mark.parametrize(
    ('more', 'named', 'chosen'),
    [
        ({}, '', None),
        (GPS, '', '/r/sensors/gps_0/fix'),
        ({**GPS, '/r/amcl_pose': POSE_TYPES[0]}, '', '/r/amcl_pose'),
        (GPS, 'none', None),
        (GPS, 'odometry/global', '/r/odometry/global'),
        (GPS, 'platform/odom', None),
    ],
)
def test_only_a_position_that_lasts_is_chosen_unasked(more, named, chosen):
    choice = choose_topics(OTHERS | more, '/r', TopicParameters(position=named))
    assert getattr(choice.source(Role.POSITION), 'topic', None) == chosen
    assert choice.source(Role.ODOMETRY).topic == '/r/platform/odom'
    assert ('no_position' in [finding.name for finding in choice.findings]) == (named == 'platform/odom')


def test_fixes_come_back_from_a_bag(tmp_path):
    fixes = [Fix(10**9, 10**9, 'gps', 43.123456789, -80.5, 0.5), Fix(2 * 10**9, 2 * 10**9, 'gps', math.nan, 1.0, 0.0)]
    write_bag(tmp_path / 'bag', 'r', [Command(10**9, 10**9, 0.0, 0.0), *fixes])
    (recording,) = open_recordings([tmp_path / 'bag'], lambda _: Parameters())
    good, lost = recording.readings([Role.POSITION])
    assert good == fixes[0]
    assert math.isnan(lost.longitude)


def test_a_pose_with_or_without_its_covariance():
    header = Fields(stamp=Fields(sec=1, nanosec=0), frame_id='/map')
    pose = Fields(position=Fields(x=3.0, y=4.0), orientation=Fields(x=0, y=0, z=math.sin(0.5), w=math.cos(0.5)))
    for kind, given, error in zip(POSE_TYPES, (Fields(pose=pose, covariance=[0.04] * 36), pose), (0.2, 0), strict=True):
        (at,) = to_readings(Source(Role.POSITION, '/pose', kind), Fields(header=header, pose=given), 5)
        assert (at.frame, at.x, at.y, at.yaw, at.error) == ('map', 3, 4, pytest.approx(1), pytest.approx(error))


@pytest.mark.parametrize(
    ('status', 'kind', 'variance', 'error'),
    [(0, 2, 4.0, 2), (0, 1, 16.0, 0), (1, 1, 0.01, 0), (0, 1, 1e4, 100), (0, 2, math.nan, 0), (-2, 2, 0.01, 0)],
)
def test_a_covariance_that_is_a_guess_counts_as_none(status, kind, variance, error):
    covariance = {'position_covariance': [variance] * 9, 'position_covariance_type': kind}
    message = Fields(status=Fields(status=status), latitude=43.0, longitude=-80.0, **covariance)
    (fix,) = to_readings(Source(Role.POSITION, '/fix', NAV_SAT_FIX), message, 5)
    assert (fix.latitude, fix.error) == (43, error)


def test_a_stock_zed_and_fixposition_are_no_tie():
    views = ['left', 'left/gray', 'left/raw', 'color', 'color/gray', 'color/raw', 'color/raw_gray', 'right', 'stereo']
    streams = {'image': 'Image', 'compressed': 'CompressedImage', 'camera_info': 'CameraInfo'}
    zed = {f'camera_0/{view}/{name}': kind for view in (*views, 'depth') for name, kind in streams.items()}
    zed |= dict.fromkeys(['camera_0/imu/data', 'camera_0/imu/data_raw'], 'Imu')
    ins = dict.fromkeys(['ins_0/imu_0/data', 'ins_0/xvn/poiimu', 'ins_0/xvn/rawimu'], 'Imu')
    ins |= dict.fromkeys(['ins_0/gps_0/fix', 'ins_0/gps_1/fix', 'ins_0/xvn/odometry_llh'], 'NavSatFix')
    for sensors, imu in ((zed, 'camera_0/imu/data'), (zed | ins, 'ins_0/imu_0/data')):
        topics = OTHERS | {f'/r/sensors/{name}': f'sensor_msgs/msg/{kind}' for name, kind in sensors.items()}
        choice = choose_topics(topics, '/r', TopicParameters())
        assert [finding.name for finding in choice.findings] == ['no_command']
        assert choice.source(Role.IMAGE).topic == '/r/sensors/camera_0/color/image'
        assert choice.source(Role.IMU).topic == f'/r/sensors/{imu}'
