import pytest

from d4l_ros.errors import InputError
from d4l_ros.messages.choice import choose_topics
from d4l_ros.messages.namespaces import find_robots
from d4l_ros.messages.topics import Role
from d4l_ros.parameters import TopicParameters
from d4l_ros.values import Origin, Severity

TYPES = {
    'camera_info': 'sensor_msgs/msg/CameraInfo',
    'compressed': 'sensor_msgs/msg/CompressedImage',
    'info': 'sensor_msgs/msg/CameraInfo',
    'twist': 'geometry_msgs/msg/Twist',
    'image': 'sensor_msgs/msg/Image',
    'overlay': 'sensor_msgs/msg/Image',
    'vel': 'geometry_msgs/msg/TwistStamped',
    'stop': 'std_msgs/msg/Bool',
    'odom': 'nav_msgs/msg/Odometry',
    'imu': 'sensor_msgs/msg/Imu',
    'tf': 'tf2_msgs/msg/TFMessage',
}
HUSKY = 'platform/cmd_vel platform/odom sensors/imu_0/data sensors/camera_0/color/image'


def graph(names, namespace=''):
    def type_of(name):
        return next(kind for part in reversed(name.split('/')) for word, kind in TYPES.items() if word in part)

    return {f'{namespace}/{name}': type_of(name) for name in names.split()}


def chosen(role, available, namespace='', **parameters):
    source = choose_topics(available, namespace, TopicParameters(**parameters)).source(role)
    return source and source.topic


def findings(available, namespace='', **parameters):
    return {f.name: f for f in choose_topics(available, namespace, TopicParameters(**parameters)).findings}


@pytest.mark.parametrize(
    ('role', 'best_first', 'never'),
    [
        (
            Role.COMMAND,
            'platform_velocity_controller/cmd_vel_out platform/cmd_vel cmd_vel joy_teleop/cmd_vel',
            'gps/vel',
        ),
        (Role.COMMAND, 'platform/cmd_vel_out platform/cmd_vel_unstamped cmd_vel', ''),
        (Role.COMMAND, 'husky_velocity_controller/cmd_vel_out husky_velocity_controller/cmd_vel cmd_vel', ''),
        (Role.ODOMETRY, 'platform/odom/filtered platform/odom zed/odom', 'odometry/gps'),
        (Role.ODOMETRY, 'odometry/filtered husky_velocity_controller/odom', 'odometry/global'),
        (Role.IMU, 'sensors/imu_0/data sensors/imu_0/data_raw sensors/camera_0/imu/data_raw', ''),
        (Role.IMU, 'imu/data imu/data_raw camera/imu', ''),
        (Role.EMERGENCY_STOP, 'platform/emergency_stop e_stop', 'platform/safety_stop'),
        (
            Role.IMAGE,
            'cam/color/image cam/color/compressed side/image_raw cam/infra1/image_rect_raw',
            'cam/depth/image cam/aligned_depth_to_color/image_raw cam/color/image/compressedDepth slip/overlay',
        ),
    ],
)
def test_the_order_of_preference(role, best_first, never):
    names = best_first.split()
    for first in range(len(names) + 1):
        available = graph(' '.join([never, *reversed(names[first:])]), '/depth_bot')
        assert chosen(role, available, 'depth_bot') == next((f'/depth_bot/{name}' for name in names[first:]), None)
        assert f'several_{role.value}' not in findings(available, 'depth_bot')


@pytest.mark.parametrize(('name', 'limited'), [('platform/cmd_vel_out', True), ('twist_mux/cmd_vel_out', False)])
def test_only_the_controllers_output_counts_as_limited(name, limited):
    assert choose_topics(graph(name), '', TopicParameters()).source(Role.COMMAND).limited is limited


@pytest.mark.parametrize('image', ['image_raw', 'compressed', 'image_raw/compressed', 'image_rect_color'])
def test_a_calibrated_stream_wins_and_brings_its_own_calibration(image):
    available = graph(f'a/color/image b/{image} b/camera_info b/depth/camera_info')
    choice = choose_topics(available, '', TopicParameters())
    assert choice.source(Role.IMAGE).topic == f'/b/{image}'
    assert choice.source(Role.CAMERA_INFO).topic == '/b/camera_info'
    assert choice.source(Role.CAMERA_INFO).rectified is ('rect' in image)


def test_two_cameras_are_a_tie_that_a_parameter_settles():
    available = graph('front/image front/image/compressed front/camera_info rear/image rear/camera_info', '/r')
    assert '/r/front/image, /r/rear/image fit' in findings(available, '/r')['several_image'].sentence
    for name in ('rear/image', '/r/rear/image'):
        assert chosen(Role.CAMERA_INFO, available, '/r', image=name) == '/r/rear/camera_info'
        assert 'several_image' not in findings(available, '/r', image=name)


@pytest.mark.parametrize('namespace', ['', '/r'])
def test_our_own_pictures_are_neither_chosen_nor_offered_when_the_camera_is_missing(namespace):
    ours = ['/monitor/mosaic', '/other/slip/overlay', f'{namespace}/scene/estimate', f'{namespace}/scene/residual']
    available = graph('platform/cmd_vel platform/odom slip/overlay/compressed', namespace)
    available |= dict.fromkeys(ours, TYPES['image'])
    assert chosen(Role.IMAGE, available, namespace) is None
    assert findings(available, namespace)['no_image'].sentence.endswith('; start or record one.')
    assert chosen(Role.IMAGE, available | graph('scene/image', namespace), namespace) == f'{namespace}/scene/image'


def test_a_named_topic_that_is_absent_is_not_replaced():
    assert chosen(Role.IMU, graph(HUSKY), imu='imu/dta') is None
    finding = findings(graph(HUSKY), imu='imu/dta')['no_imu']
    assert finding.severity is Severity.ERROR
    assert '/sensors/imu_0/data' in finding.sentence


def test_an_imu_can_be_declined():
    assert chosen(Role.IMU, graph(HUSKY), imu='none') is None
    assert findings(graph(HUSKY), imu='none') == {}


def test_global_and_own_static_transforms_are_merged():
    available = graph('tf_static tf a/tf_static b/tf_static')
    assert [s.topic for s in choose_topics(available, '/a', TopicParameters()).sources] == [
        '/tf_static',
        '/a/tf_static',
    ]


def test_a_camera_outside_the_namespace_is_borrowed_only_by_a_lone_robot():
    available = graph('platform/cmd_vel', '/a') | graph('camera/image')
    assert chosen(Role.IMAGE, available, '/a') == '/camera/image'
    assert chosen(Role.IMAGE, available | graph(HUSKY, '/ab'), '/a') is None


@pytest.mark.parametrize(('role', 'stray'), [(Role.IMAGE, 'camera/image'), (Role.IMU, 'imu/data')])
def test_in_a_team_a_topic_outside_the_namespaces_is_named_with_its_parameter(role, stray):
    available = graph('platform/cmd_vel', '/a') | graph(HUSKY, '/b') | graph(stray)
    sentence = findings(available, '/a')[f'no_{role.value}'].sentence
    assert f'topics.{role.value} if it is among /{stray},' in sentence
    assert chosen(role, available, '/a', **{role.value: f'/{stray}'}) == f'/{stray}'


@pytest.mark.parametrize(
    ('role', 'name'),
    [
        (Role.ODOMETRY, 'slam/mapping/odom'),
        (Role.ODOMETRY, 'rtabmap/odom'),
        (Role.ODOMETRY, 'globalstar/odom'),
        (Role.IMU, 'accelerator_board/imu'),
        (Role.IMU, 'accel_gyro/imu'),
        (Role.IMAGE, 'isothermal_box/image'),
        (Role.IMAGE, 'depthai/image'),
        (Role.IMAGE, 'depth_camera/image'),
        (Role.IMAGE, 'front_depth/color/image'),
        (Role.IMAGE, 'orange_image'),
        (Role.COMMAND, 'drive/twist'),
    ],
)
def test_the_only_candidate_is_not_refused_for_a_part_of_a_word(role, name):
    assert chosen(role, graph(name)) == f'/{name}'


@pytest.mark.parametrize(
    ('role', 'names'),
    [
        (Role.ODOMETRY, 'gps0/odom map/odom'),
        (Role.IMU, 'camera/accel/imu'),
        (Role.IMAGE, 'thermal/image'),
        (Role.COMMAND, 'gps/vel'),
        (Role.COMMAND, 'arm/twist_cmd'),
        (Role.COMMAND, 'a/twist b/twist'),
    ],
)
def test_candidates_that_are_passed_over_are_named_with_the_parameter(role, names):
    available = graph(names)
    assert chosen(role, available) is None
    sentence = findings(available)[f'no_{role.value}'].sentence
    assert all(word in sentence for word in (*available, f'topics.{role.value}'))


def test_a_calibration_of_another_name_serves_if_it_is_the_only_one_of_that_camera():
    assert chosen(Role.CAMERA_INFO, graph('front/image front/info rear/info')) == '/front/info'
    assert chosen(Role.CAMERA_INFO, graph('front/image rear/info')) is None
    assert '/rear/info' in findings(graph('front/image rear/info'))['several_camera_info'].sentence


def test_a_stream_that_cannot_be_decoded_is_chosen_only_for_want_of_another():
    def image(names, *bad):
        errors = {f'/{name}': InputError() for name in bad}
        return choose_topics(graph(names), '', TopicParameters(), undecodable=errors).source(Role.IMAGE).topic

    names = 'a/color/image a/color/image/compressed a/color/camera_info b/mono/image'
    assert image(names, 'a/color/image') == '/a/color/image/compressed'
    assert image(names, 'a/color/image', 'a/color/image/compressed') == '/b/mono/image'
    assert image('a/image', 'a/image') == '/a/image'


def test_a_forgotten_namespace_is_suggested():
    assert 'there is /a200_0001' in findings(graph(HUSKY, '/a200_0001'))['no_image'].sentence


@pytest.mark.parametrize(
    ('names', 'robots'),
    [
        ('a/platform/odom a/joy_teleop/cmd_vel b/sensors/camera_0/color/image', ['/a', '/b']),
        ('husky_velocity_controller/odom joy_teleop/cmd_vel move_base/cmd_vel zed/odom camera/image', ['']),
        ('cmd_vel r1/cmd_vel r1/camera/image r2/diff_controller/cmd_vel r2/camera/image', ['/r1', '/r2']),
        ('cmd_vel camera/image base/cmd_vel base/odom', ['']),
        ('camera/image', []),
    ],
)
def test_robots_are_told_from_other_namespaces(names, robots):
    assert find_robots(graph(names)) == robots


W, G, F, U = Origin.WHEELS, Origin.GROUND, Origin.FILTER, Origin.UNSTATED


@pytest.mark.parametrize(
    ('names', 'parameters', 'origin', 'wheels', 'visual'),
    [
        ('platform/odom', {}, W, None, None),
        ('platform/odom', {'imu': 'none'}, W, None, None),
        ('platform/odom/filtered platform/odom wheel/odom', {}, F, 'platform/odom', None),
        ('odometry/filtered husky_velocity_controller/odom', {'wheel_odometry': 'none'}, F, None, None),
        ('odometry/filtered odom odometry/gps', {'imu': 'none'}, F, None, None),
        ('platform/odom zed2i/zed_node/odom slam/map/odom', {}, W, None, 'zed2i/zed_node/odom'),
        ('platform/odom kiss/odometry', {'visual_odometry': 'none'}, W, None, None),
        ('platform/odom volvo/odom', {}, W, None, None),
        ('platform/odom rtabmap/odom', {'odometry': 'rtabmap/odom'}, G, 'platform/odom', None),
        ('platform/odom my/odom', {'visual_odometry': 'my/odom'}, W, None, 'my/odom'),
        ('platform/odom my/odom', {'odometry': 'my/odom'}, G, 'platform/odom', None),
        ('odom', {}, U, None, None),
        ('odom', {'odometry': 'odom'}, U, None, None),
        ('odom', {'imu': 'none'}, G, None, None),
        ('odom', {'imu': 'none', 'visual_odometry': 'none'}, U, None, None),
        ('odom', {'imu': 'none', 'wheel_odometry': 'odom'}, W, None, None),
        ('odom wheel_odom', {'visual_odometry': 'odom'}, G, 'wheel_odom', None),
    ],
)
def test_each_odometry_is_known_for_what_it_is(names, parameters, origin, wheels, visual):
    robot = '/zed'  # a robot's name says nothing of its odometry
    choice = choose_topics(graph(f'cmd_vel image imu {names}', robot), robot, TopicParameters(**parameters))
    further = [choice.source(role) for role in (Role.WHEEL_ODOMETRY, Role.VISUAL_ODOMETRY)]
    assert choice.source(Role.ODOMETRY).origin is origin
    assert [source and source.topic.removeprefix('/zed/') for source in further] == [wheels, visual]
    assert choice.findings == ()


def test_one_odometry_cannot_be_both_the_wheels_and_visual():
    available, both = graph(f'{HUSKY} my/odom'), {'wheel_odometry': 'my/odom', 'visual_odometry': 'my/odom'}
    assert findings(available, **both)['no_visual_odometry'].severity is Severity.ERROR
    assert chosen(Role.VISUAL_ODOMETRY, available, **both) is None
