import numpy as np
import pytest
from geometry_msgs.msg import PoseWithCovarianceStamped, Twist, TwistStamped, Vector3
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image as ImageMessage
from sensor_msgs.msg import Imu as ImuMessage
from tf2_msgs.msg import TFMessage

from d4l_ros.messages.topics import Role
from d4l_ros.nodes.base import LATCHED, RobotNode
from d4l_ros.nodes.check import listen
from d4l_ros.nodes.conversions import header, image_message, transform_message
from d4l_ros.nodes.inputs import Inputs
from d4l_ros.parameters import Parameters
from d4l_ros.values import SECOND, Command, Image, Imu, Transform
from d4l_ros.values.positions import Localisation

PIXELS = np.zeros((48, 64, 3), np.uint8)


class Listener(RobotNode):
    def __init__(self, **options):
        super().__init__('listener', **options)
        self.readings = []
        self.inputs = Inputs(self, self.parameters.topics, self.readings.append)

    def heard(self, kind):
        return [reading for reading in self.readings if isinstance(reading, kind)]


@pytest.fixture
def listener(ros):
    return ros.add(Listener, 'husky')


def repeat(ros, topic, message, qos=10):
    publisher = ros.node.create_publisher(type(message), topic, qos)
    ros.node.create_timer(0.05, lambda: publisher.publish(message))


def test_a_better_command_topic_takes_over_when_its_driver_starts(ros, listener):
    ros.node.create_subscription(TwistStamped, '/husky/platform/cmd_vel_out', lambda _: None, 1)  # nobody publishes
    repeat(ros, '/husky/cmd_vel', Twist(angular=Vector3(z=0.25)))
    assert ros.wait_for(lambda: listener.heard(Command))[0].yaw_rate == 0.25
    repeat(ros, '/husky/platform/cmd_vel', TwistStamped(twist=Twist(angular=Vector3(z=0.5))))
    ros.wait_for(lambda: [command.yaw_rate for command in listener.heard(Command)[-5:]] == [0.5] * 5)


def test_the_publishers_reliability_is_matched_even_when_it_changes(ros, listener):
    topic = '/husky/sensors/camera_0/color/image'
    repeat(ros, topic, image_message(PIXELS, 1, 'reliable'))
    ros.wait_for(lambda: listener.heard(Image))
    (subscription,) = (subscription for subscription in listener.subscriptions if subscription.topic_name == topic)
    assert (subscription.qos_profile.reliability.name, subscription.qos_profile.depth) == ('RELIABLE', 1)
    repeat(ros, topic, image_message(PIXELS, 1, 'best_effort'), qos_profile_sensor_data)
    ros.wait_for(lambda: listener.heard(Image)[-1].frame == 'best_effort')


def test_static_transforms_from_before_the_start_are_merged(ros):
    for topic, child in (('/tf_static', 'camera'), ('/husky/tf_static', 'imu')):
        transform = transform_message(1, 'base_link', child, (0, 0, 0))
        ros.node.create_publisher(TFMessage, topic, LATCHED).publish(TFMessage(transforms=[transform]))
    listener = ros.add(Listener, 'husky')
    ros.wait_for(lambda: {transform.child for transform in listener.heard(Transform)} == {'camera', 'imu'})


def test_a_busy_node_skips_to_the_newest_image_and_loses_no_motion(ros, listener):
    camera = ros.node.create_publisher(ImageMessage, '/husky/sensors/camera_0/color/image', 200)
    imu = ros.node.create_publisher(ImuMessage, '/husky/sensors/imu_0/data', 200)

    def publish(stamp_ns):
        imu.publish(ImuMessage(header=header(stamp_ns, 'imu')))
        camera.publish(image_message(PIXELS, stamp_ns, 'optical'))

    def stamps(kind):
        return [reading.stamp_ns // SECOND for reading in listener.heard(kind) if reading.stamp_ns > 1]

    ros.wait_for(lambda: listener.heard(Image) and listener.heard(Imu), meanwhile=lambda: publish(1))
    for second in range(2, 101):  # while the node does not spin
        publish(second * SECOND)
    ros.wait_for(lambda: 100 in stamps(Image) and 100 in stamps(Imu))
    assert (stamps(Image), stamps(Imu)) == ([100], list(range(2, 101)))


@pytest.mark.parametrize('encoding', ['16UC1', 'nv21'])
def test_depth_under_an_innocent_name_and_an_unknown_encoding_give_way_to_a_camera(encoding, ros, listener):
    depth = image_message(PIXELS[..., :2].reshape(48, 128), 1, 'depth')
    depth.encoding, depth.width = encoding, 64
    repeat(ros, '/husky/a/image', depth)
    repeat(ros, '/husky/b/image', image_message(PIXELS, 1, 'colour'))
    ros.wait_for(lambda: listener.heard(Image) and len(ros.node.get_publishers_info_by_topic('/husky/a/image')))
    assert listener.inputs.choice.source(Role.IMAGE).topic == '/husky/b/image'


def test_a_bad_image_is_a_finding_and_the_next_is_heard(ros, listener):
    truncated = image_message(PIXELS, 1, 'optical')
    truncated.height += 1
    repeat(ros, '/husky/camera/image', truncated)
    ros.wait_for(lambda: 'bad_image' in [finding.name for finding in listener.inputs.findings()])
    repeat(ros, '/husky/camera/image', image_message(PIXELS, 1, 'optical'))
    ros.wait_for(lambda: listener.heard(Image))


def test_a_live_check_finds_the_only_robot_and_ends_on_ctrl_c(ros):
    ros.start('simulator', parameters={'robots': 1})
    kinds = set()

    def receive(reading):
        kinds.add(type(reading))
        if kinds >= {Command, Image, Imu, Transform}:
            raise KeyboardInterrupt

    choice = listen('', Parameters(), 180, receive)
    assert choice.source(Role.IMAGE).topic.startswith('/a200_0001/')
    assert kinds >= {Command, Image, Imu, Transform}


def test_a_pose_that_amcl_latched_before_the_start_is_heard(ros):
    pose = PoseWithCovarianceStamped(header=header(1, 'map'))
    ros.node.create_publisher(PoseWithCovarianceStamped, '/husky/amcl_pose', LATCHED).publish(pose)
    listener = ros.add(Listener, 'husky')
    assert ros.wait_for(lambda: listener.heard(Localisation))[0].frame == 'map'


def test_tf_is_read_only_for_a_camera_that_hangs_from_a_joint(ros, listener):
    links = [transform_message(1, *frames, (0, 0, 1)) for frames in (('odom', 'base_link'), ('base_link', 'head'))]
    repeat(ros, '/husky/tf', TFMessage(transforms=links))
    repeat(ros, '/husky/cmd_vel', Twist())
    ros.wait_for(lambda: len(listener.heard(Command)) > 15)
    assert not ros.node.count_subscribers('/husky/tf')
    repeat(ros, '/husky/camera/image', image_message(PIXELS, 1, 'head'))
    assert [one.child for one in ros.wait_for(lambda: listener.heard(Transform))] == ['head']
