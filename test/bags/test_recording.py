from types import SimpleNamespace

import pytest
from bag_making import NOETIC, START, TF, drive, header, opened, transform, write

from d4l_ros.bags import robots, spool
from d4l_ros.bags.storage import BagFile
from d4l_ros.errors import InputError
from d4l_ros.messages.topics import Role
from d4l_ros.parameters import Parameters, override
from d4l_ros.sensing.rig import Rig
from d4l_ros.values import SECOND, Calibration, Command, Image, Transform

HOUR = 3600 * SECOND


def command_times(recording):
    return [reading.received_ns for reading in recording.readings([Role.COMMAND])]


def without(word, messages):
    return [message for message in messages if word not in message[1]]


def test_one_bag_may_hold_several_robots(tmp_path):
    messages = sorted(drive('/one', steps=3) + drive('/fleet/two', NOETIC, steps=5), key=lambda message: message[0])
    recordings = opened(write(tmp_path / 'team', messages))
    assert {recording.name: len(command_times(recording)) for recording in recordings} == {'fleet_two': 5, 'one': 3}
    for recording in recordings:
        assert all(source.topic.startswith(recording.namespace) for source in recording.choice.sources)


def crowd(path, n_robots, container='mcap'):
    messages = [message for number in range(n_robots) for message in drive(f'/r{number}', steps=3 + number % 2)]
    return write(path, sorted(messages, key=lambda message: message[0]), container)


def contents(recording):
    return [(type(reading), reading.stamp_ns, reading.received_ns) for reading in recording.readings()]


@pytest.mark.parametrize('container', ['mcap', 'sqlite3', 'ros1'])
def test_a_bag_of_many_robots_is_read_once_and_gives_each_what_its_own_bag_would(container, tmp_path, monkeypatch):
    alone = [contents(recording) for recording in opened(crowd(tmp_path / 'two', 2, container))]
    passes, read = [], BagFile._read
    monkeypatch.setattr(BagFile, '_read', lambda file, topics: passes.append(topics) or read(file, topics))
    assert [contents(recording) for recording in opened(crowd(tmp_path / 'six', 6, container))] == 3 * alone
    assert len(passes) == 1


def test_a_bag_of_many_robots_is_read_even_with_no_room_to_sort_it(tmp_path, monkeypatch):
    bag = crowd(tmp_path / 'six', 6)
    roomy = [contents(recording) for recording in opened(bag)]
    monkeypatch.setattr(spool.shutil, 'disk_usage', lambda folder: SimpleNamespace(free=30_000))
    assert [contents(recording) for recording in opened(bag)] == roomy


def test_the_bags_of_one_robot_play_in_order_of_time(tmp_path):
    late = write(tmp_path / 'a', drive('/husky', start=START + HOUR, steps=2), 'sqlite3')
    early = write(tmp_path / 'b', drive('/husky', steps=2))
    (recording,) = opened(late, early, early / 'b.mcap', late)
    assert command_times(recording) == [START, START + SECOND // 10, START + HOUR, START + HOUR + SECOND // 10]
    assert recording.warnings == []


def test_bags_that_repeat_the_same_times_follow_each_other(tmp_path):
    (recording,) = opened(*(write(tmp_path / name, drive('/husky')) for name in 'ab'))
    commands = list(recording.readings([Role.COMMAND]))
    assert [command.yaw_rate for command in commands] == 2 * [step / 100 for step in range(20)]
    assert [command.stamp_ns for command in commands] == sorted(set(command_times(recording)))
    assert recording.end_ns >= commands[-1].received_ns
    assert 'is played after it' in recording.warnings[0]


@pytest.mark.parametrize(
    ('second_start', 'names'),
    [(2 * SECOND, ['husky']), (SECOND // 2, ['husky_1', 'husky_2']), (HOUR, ['husky_1', 'husky_2'])],
)
def test_bags_without_a_namespace_are_robots_unless_one_continues_the_other(second_start, names, tmp_path):
    write(tmp_path / 'husky_1', drive('', NOETIC), 'ros1')
    write(tmp_path / 'husky_2', drive('', NOETIC, start=START + second_start), 'ros1')
    assert [recording.name for recording in opened(tmp_path)] == names


def test_a_camera_recorded_apart_joins_its_robot(tmp_path):
    messages = drive('', NOETIC)
    rest = without('camera', messages)
    camera = [message for message in messages if 'camera' in message[1]]
    (recording,) = opened(write(tmp_path / 'base', rest), write(tmp_path / 'camera', camera))
    kinds = [type(reading) for reading in recording.readings([Role.COMMAND, Role.IMAGE])]
    assert kinds == 20 * [Command, Image]


def test_names_are_safe_as_folders_and_distinct(tmp_path):
    messages = [
        m for namespace in ('/..', '/../../etc', '/<b>x', '/Etc', '/' + 300 * 'a') for m in drive(namespace, steps=1)
    ]
    names = [recording.name for recording in opened(write(tmp_path / 'odd', messages))]
    assert names == ['Etc_2', 64 * 'a', 'b_x', 'etc', 'robot']


def test_a_team_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(robots, 'MAX_TEAM_SIZE', 2)
    with pytest.raises(InputError, match='limit of 2'):
        opened(write(tmp_path / 'crowd', [m for name in 'abc' for m in drive(f'/{name}', steps=1)]))


@pytest.mark.parametrize('container', ['mcap', 'ros1'])
def test_the_mount_and_calibration_come_before_the_first_image_whenever_they_were_logged(container, tmp_path):
    info = {'header': header(START), 'width': 8, 'height': 8, 'k': [9, 0, 4, 0, 9, 4, 0, 0, 1]}
    messages = [
        (5, '/tf_static', TF, transform('base_link', 'mast')),
        *without('tf_static', drive('/husky')),
        (START + 2 * SECOND, '/husky/tf_static', TF, transform('/mast', '/camera')),
        (START + 2 * SECOND, '/husky/sensors/camera_0/color/camera_info', 'sensor_msgs/msg/CameraInfo', info),
    ]
    (recording,) = opened(write(tmp_path / 'run', messages, container))
    mast, camera, calibration, *rest = recording.readings()
    assert (mast.child, camera.parent, calibration.fx) == ('mast', 'mast', 9)
    assert isinstance(calibration, Calibration)
    assert recording.start_ns == mast.received_ns == rest[0].received_ns == START


def test_a_transform_that_tf2_ignores_does_not_displace_a_later_sound_one(tmp_path):
    links = [(START, transform('camera', 'camera')), (START + SECOND, transform('base_link', 'camera'))]
    messages = [*without('tf_static', drive()), *((ns, '/tf_static', TF, link) for ns, link in links)]
    (recording,) = opened(write(tmp_path / 'run', sorted(messages, key=lambda message: message[0])))
    assert next(recording.readings()).parent == 'base_link'


def test_a_stream_that_cannot_be_decoded_gives_way(tmp_path):
    fields = {'width': 2, 'height': 2, 'step': 2, 'encoding': 'nv21', 'data': 6 * [0]}
    raw = START, '/sensors/camera_0/color/image', 'sensor_msgs/msg/Image', fields
    (recording,) = opened(write(tmp_path / 'both', [raw, *drive()]))
    assert recording.choice.source(Role.IMAGE).topic.endswith('/compressed')
    with pytest.raises(InputError, match="'nv21' is not supported"):
        opened(write(tmp_path / 'raw', [raw]))[0].require(Role.IMAGE)


def test_ros1_mounts_are_found_among_the_moving_transforms(tmp_path):
    messages = without('tf_static', drive('', NOETIC))
    for step in range(3):
        links = [('odom', 'base_link', 0.0), ('base_link', 'camera', 0.4), ('base_link', 'arm', step + 1.0)]
        messages += [(START + step, '/tf', TF, transform(*link)) for link in links]
    (recording,) = opened(write(tmp_path / 'run', messages, 'ros1'))
    assert [reading.child for reading in recording.readings() if isinstance(reading, Transform)] == ['camera']


def test_bad_messages_are_counted_and_unknown_types_ignored(tmp_path):
    camera, kind = '/sensors/camera_0/color/compressed', 'sensor_msgs/msg/CompressedImage'
    bad = [(START + 5, camera, kind, {'data': [1, 2, 3]}), (START + 6, camera, kind, b'\0\1\0\0')]
    (recording,) = opened(write(tmp_path / 'run', [*drive(), *bad, (START, '/battery', 'maker_msgs/msg/Battery', {})]))
    for _ in range(2):
        assert len(list(recording.readings([Role.IMAGE]))) == 20
        (warning,) = recording.warnings
        assert warning.startswith(f'Skipped 2 of the messages on {camera}')


def test_a_look_at_the_first_reading_reads_no_further(tmp_path):
    bad = (START + SECOND, '/sensors/camera_0/color/compressed', 'sensor_msgs/msg/CompressedImage', {'data': [1, 2, 3]})
    (recording,) = opened(write(tmp_path / 'run', [*drive(), bad]))
    readings = recording.readings([Role.IMAGE])
    next(readings)
    assert not recording.warnings
    list(readings)
    assert recording.warnings


def test_a_zero_stamp_becomes_the_log_time_with_a_warning(tmp_path):
    (recording,) = opened(write(tmp_path / 'run', [(START, '/imu', 'sensor_msgs/msg/Imu', {})]))
    assert [reading.stamp_ns for reading in recording.readings()] == [START]
    assert 'no stamp' in recording.warnings[0]


def test_depth_under_an_innocent_name_is_passed_over_unless_asked_for(tmp_path):
    def image(topic, encoding, size):
        fields = {'width': 1, 'height': 1, 'step': size, 'encoding': encoding, 'data': size * [0]}
        return START, topic, 'sensor_msgs/msg/Image', fields

    bag = write(tmp_path / 'run', [image('/a/image', '16UC1', 2), image('/b/image', 'mono8', 1)])
    assert opened(bag)[0].choice.source(Role.IMAGE).topic == '/b/image'
    with pytest.raises(InputError, match='hold depth'):
        opened(bag, image='a/image')[0].require(Role.IMAGE)


@pytest.mark.parametrize(('word', 'cause'), [('camera', 'no camera image topic'), ('cmd_vel', 'no velocity command')])
def test_a_missing_input_is_named(word, cause, tmp_path):
    (recording,) = opened(write(tmp_path / 'run', without(word, drive())))
    with pytest.raises(InputError, match=cause):
        recording.require(Role.IMAGE, Role.COMMAND)


@pytest.mark.parametrize(
    ('name', 'counts'),
    [
        ('husky_odom_imu.bag', {Role.ODOMETRY: 3952, Role.IMU: 11865}),
        ('turtlebot_cmd_odom_imu_a', {Role.COMMAND: 283, Role.ODOMETRY: 916, Role.IMU: 914}),
        ('spot_images_raw.bag', {Role.IMAGE: 1}),
        ('spot_images_compressed.bag', {Role.IMAGE: 1}),
        ('tiny_images_db3', {Role.IMAGE: 3}),
        ('turtlesim_example-bz2.bag', {Role.COMMAND: 357}),
        ('turtlesim_example.lz4.bag', {Role.COMMAND: 357}),
        ('all_types_mcap', {Role.ODOMETRY: 2, Role.IMU: 2}),
        *((name, {}) for name in ('split_mcap', 'split_sqlite3', 'db3_zstd', 'mcap_zstd')),
    ],
)
def test_other_peoples_bags_give_what_they_have_and_name_what_they_lack(name, counts, data):
    (recording,) = opened(data / 'ros-bags' / name)
    for role in (Role.IMAGE, Role.COMMAND, Role.ODOMETRY, Role.IMU):
        assert sum(1 for _ in recording.readings([role])) == counts.get(role, 0)
    with pytest.raises(InputError, match='no velocity command' if recording.choice.source(Role.IMAGE) else 'no camera'):
        recording.require(Role.IMAGE, Role.COMMAND)


def test_a_real_camera_looks_the_same_raw_and_compressed(data):
    bags = (data / 'ros-bags' / f'spot_images_{name}.bag' for name in ('raw', 'compressed'))
    raw, jpeg = (next(opened(bag)[0].readings([Role.IMAGE])) for bag in bags)
    # The two were taken a moment apart, so only their colours can be compared.
    colour = raw.pixels.mean(axis=(0, 1))
    assert jpeg.pixels.mean(axis=(0, 1)) == pytest.approx(colour, abs=1)
    assert abs(colour[0] - colour[2]) > 3


def test_a_mount_on_tf_is_followed_while_it_holds_still(tmp_path):
    places = [0.0] * 10 + [step / 10 for step in range(10)] + [1.0] * 40
    joints = [
        (START + step * SECOND // 10, '/tf', TF, transform('base_link', 'head', x)) for step, x in enumerate(places)
    ]
    busy = [(time_ns, '/tf', TF, transform('odom', 'base_link', time_ns % 7)) for time_ns, *_ in joints]
    messages = [
        *without('tf_static', drive(steps=60)),
        (START, '/tf_static', TF, transform('head', 'camera')),
        *joints,
        *busy,
    ]
    (recording,) = opened(write(tmp_path / 'run', sorted(messages, key=lambda message: message[0])))
    rig, said = Rig(override(Parameters(), {'camera.field_of_view': 70})), []
    for reading in recording.readings():
        rig.receive(reading)
        if isinstance(reading, Image):
            said.append(rig.camera(reading))
    # This camera looks at the sky, which is found only once its place is known.
    assert [said[step].name for step in (5, 15, 40, 55)] == [
        'camera_sees_no_ground',
        'camera_moves',
        'camera_moves',
        'camera_sees_no_ground',
    ]
    assert 'camera.mount' not in said[15].sentence
    assert (rig.pose('camera')[0, 3], rig.pose('odom')) == (1, None)
