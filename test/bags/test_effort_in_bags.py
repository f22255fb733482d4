import math
import sqlite3

import numpy as np
import pytest
from bag_making import NOETIC, START, drive, header, opened, storage_file, write
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from d4l_ros.bags.definitions import readers_of
from d4l_ros.bags.writer import write_bag
from d4l_ros.messages.effort import HUSKY_STATUS, JOINT_STATE, LYNX, POWER
from d4l_ros.messages.topics import Role
from d4l_ros.values import (
    Calibration,
    DepthCalibration,
    DepthImage,
    Effort,
    Image,
    Odometry,
    Origin,
    Severity,
    Velocity,
)

WHEELS = [f'{end}_{side}_wheel_joint' for end in ('front', 'rear') for side in ('left', 'right')]


def clearpath(flags=5, measures=4, more=''):
    """Their types, spelt out apart from ours. Releases differ in the number of flags and of a motor's measures."""
    store = get_typestore(Stores.ROS2_JAZZY)
    arrays = 'float32[] measured_voltages\nfloat32[] measured_currents\n'
    floats = ''.join(f'float32 {name}\n' for name in ['current', 'voltage', 'velocity', 'travel'][:measures])
    for name, fields in {
        POWER: 'std_msgs/Header header\n' + ''.join(f'int8 flag{i}\n' for i in range(flags)) + arrays + more,
        'clearpath_motor_msgs/msg/LynxFeedback': f'uint8 can_id\nstring joint_name\n{floats}',
        LYNX: 'std_msgs/Header header\nLynxFeedback[] drivers',
    }.items():
        store.register(get_types_from_msg(fields, name))
    return store


def power(currents, frame='', flag=0):
    fields = {'header': header(0, frame), 'flag4': flag, 'measured_voltages': [25] * 3, 'measured_currents': currents}
    return START + 5, '/platform/mcu/status/power', POWER, fields


def lynx(currents):
    drivers = [{'joint_name': name, 'current': amps} for name, amps in zip(WHEELS, currents, strict=False)]
    return START + 5, '/platform/motors/feedback', LYNX, {'drivers': drivers}


def joints(efforts, names=WHEELS, topic='/platform/joint_states'):
    return START + 5, topic, JOINT_STATE, {'name': names, 'effort': efforts}


def efforts(bag, **topics):
    (recording,) = opened(bag, **topics)
    return [(e.left, e.right, e.a200) for e in recording.readings([Role.EFFORT])], recording.warnings


def as_on_humble(bag):
    with sqlite3.connect(storage_file(bag)) as database:
        database.execute('DROP TABLE message_definitions')
        database.execute('UPDATE schema SET schema_version = 3')
    database.close()
    return bag


@pytest.mark.parametrize(
    ('messages', 'expected'),
    [
        ([power([1, 4, 9]), joints([2, 2, 2, 2])], [(4, 9, True)]),
        ([power([1, 4, 9]), joints([])], [(4, 9, True)]),
        ([power([1, 4, 9, 2]), joints([])], []),  # a Jackal
        ([power([1, 4]), joints([math.nan] * 4), joints([1, -2, 3, -4], topic='/z')], [(2, 3, False)]),
        ([power([1] * 13), lynx([1, 2, 3, 4]), lynx([2, 3, 2]), lynx([2])], [(2, 3, False), (2, 3, False)]),
        ([*[joints([0, 0, 0, 0])] * 100, joints([5], ['arm_joint']), joints([1, 0, 1, 0])], [(1, 0, False)]),
        ([power([1, math.nan, 9]), power([1, 0, 0])], [(0, 0, True)]),
    ],
)
def test_the_best_topic_that_really_has_efforts_is_read(tmp_path, messages, expected):
    bag = write(tmp_path / 'bag', [*drive(steps=1), *messages], store=clearpath())
    assert efforts(bag) == (expected, [])
    assert efforts(bag, effort='none') == ([], [])
    assert opened(bag)[0].choice.findings == ()


@pytest.mark.parametrize(
    ('left', 'right', 'others'),
    [
        ('wheel_left_joint', 'wheel_right_joint', ['left_wheel_steering_joint', 'wheel_drop_left', 'left_arm_drive']),
        ('wheel_RL_joint', 'wheel_RR_joint', ['left_flipper_track', 'caster_wheel_left', 'spare_wheel']),
        ('lefty/frontLeftWheel', 'lefty/frontRightWheel', ['left_diff_unit_joint']),
        ('lr_wheel', 'rf_wheel', ['left_finger']),
    ],
)
def test_only_driven_wheels_count(tmp_path, left, right, others):
    bag = write(tmp_path / 'bag', [*drive(steps=1), joints([1, 2] + [50] * len(others), [left, right, *others])])
    assert efforts(bag) == ([(1, 2, False)], [])


def test_a_named_topic_without_efforts_is_an_error(tmp_path):
    bag = write(tmp_path / 'bag', [*drive(steps=1), power([1, 4, 9]), joints([])], store=clearpath())
    (finding,) = opened(bag, effort='platform/joint_states')[0].choice.findings
    assert (finding.name, finding.severity) == ('no_effort', Severity.ERROR)


@pytest.mark.parametrize(('flags', 'measures'), [(4, 3), (5, 4)])
def test_each_release_is_read_from_a_bag_without_definitions(tmp_path, flags, measures):
    # The frame's length shifts the padding, and a flag can pass for the length of an array.
    messages = [power([1, 4, 9], 'x' * length, flag) for length in range(4) for flag in (-1, 0, 1)]
    for name, sent, expected in (
        ('a200', messages, [(4, 9, True)] * 12),
        ('a300', [lynx([1, 2, 3, 4])], [(2, 3, False)]),
    ):
        bag = write(tmp_path / name, [*drive(steps=1), *sent], 'sqlite3', clearpath(flags, measures))
        assert efforts(as_on_humble(bag)) == (expected, [])


def test_an_unknown_release_is_read_by_its_definition_or_else_warned_of_once(tmp_path):
    messages = [*drive(steps=1), power([1, 4, 9]), power([1, 4, 9])]
    bag = write(tmp_path / 'bag', messages, 'sqlite3', clearpath(9, more='float64 charge'))
    assert efforts(bag) == ([(4, 9, True)] * 2, [])
    found, (warning,) = efforts(as_on_humble(bag))
    assert not found
    assert 'does not define' in warning


def test_a_definition_may_be_in_idl():
    struct = 'module clearpath_platform_msgs { module msg { struct Power { sequence<float> measured_currents; }; }; };'
    (store,) = readers_of(POWER, f'{"=" * 80}\nIDL: {POWER}\n#include "a/msg/B.idl"\n{struct}', False)
    assert store.deserialize_cdr(b'\0\1\0\0\1\0\0\0\0\0\0\x40', POWER).measured_currents == [2]


@pytest.mark.parametrize('whole', [True, False])
def test_a_ros_1_husky(tmp_path, whole):
    store = get_typestore(Stores.ROS1_NOETIC)
    doubles = ['hz', 'mcu', 'left_driver_current', 'right_driver_current', *'abcdefg']
    fields = ['Header header', 'uint32 uptime', *(f'float64 {name}' for name in doubles), 'uint16 wh', 'float64 charge']
    store.register(get_types_from_msg('\n'.join([*fields, *(f'bool {name}' for name in 'uvwxyz')]), HUSKY_STATUS))
    status = START + 5, '/status', HUSKY_STATUS, {'left_driver_current': 4, 'right_driver_current': 9}
    bag = write(tmp_path / 'bag', [*drive(names=NOETIC, steps=1)[1:], status], 'ros1', store)
    if not whole:
        bag.write_bytes(bag.read_bytes()[:-100])
    assert efforts(bag)[0] == [(4, 9, True)]


@pytest.mark.parametrize('a200', [True, False])
def test_what_is_written_is_read_back(tmp_path, a200):
    colour = Calibration(START, START, 'optical', 8, 8, 9, 9, 4, 4)
    motion = [
        Odometry(START, START, 'odom', 'base_link', 1, 2, 0, 0.5, 0.25, Origin.FILTER),
        Velocity(START + 1, START + 1, 0.75, 0.5, Origin.WHEELS),
        Velocity(START + 2, START + 2, 0.25, 0.125, Origin.GROUND),
        Effort(START + 3, START + 3, 4, 9, a200),
    ]
    depth = [
        DepthCalibration(START, START, Calibration(START, START, 'depth_optical', 2, 1, 3, 3, 1, 0)),
        DepthImage(START, START, 'depth_optical', np.array([[1.5, np.nan]], np.float32)),
    ]
    image = Image(START, START, 'optical', np.zeros((8, 8, 3), np.uint8))
    write_bag(tmp_path / 'bag', 'husky', [*depth, colour, image, *motion])
    (recording,) = opened(tmp_path / 'bag')
    read = list(recording.readings())
    plain = [reading for reading in read if not isinstance(reading, Image | DepthImage)]
    assert plain == [colour, depth[0], depth[0], colour, *motion]
    (metres,) = (reading.metres for reading in read if isinstance(reading, DepthImage))
    np.testing.assert_array_equal(metres, depth[1].metres)
    assert recording.choice.source(Role.IMAGE).topic.endswith('color/compressed')
    assert recording.warnings == []
