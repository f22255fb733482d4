"""Small bags in every container, written by `rosbags` from lists of (time_ns, topic, type, fields)."""

import cv2
import numpy as np
from rosbags import rosbag1, rosbag2
from rosbags.interfaces import Nodetype
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from d4l_ros.bags.recording import open_recordings
from d4l_ros.parameters import Parameters, override
from d4l_ros.values import SECOND

START = 1_700_000_000 * SECOND
TF = 'tf2_msgs/msg/TFMessage'
ROS2, ROS1 = get_typestore(Stores.ROS2_JAZZY), get_typestore(Stores.ROS1_NOETIC)
ROS1.register(get_types_from_msg('geometry_msgs/TransformStamped[] transforms', TF))
ROS2.register(get_types_from_msg('int32 charge', 'maker_msgs/msg/Battery'))

JAZZY = ('platform/cmd_vel', 'platform/odom', 'sensors/imu_0/data', 'sensors/camera_0/color/compressed')
NOETIC = ('husky_velocity_controller/cmd_vel', 'husky_velocity_controller/odom', 'imu/data', 'camera/image/compressed')


def header(time_ns, frame=''):
    return {'stamp': {'sec': time_ns // SECOND, 'nanosec': time_ns % SECOND}, 'frame_id': frame}


def transform(parent, child, x=0.0):
    pose = {'translation': {'x': x}, 'rotation': {'w': 1.0}}
    return {'transforms': [{'header': header(0, parent), 'child_frame_id': child, 'transform': pose}]}


def drive(namespace='', names=JAZZY, *, start=START, steps=20, side=8):
    """Ten steps a second, whose yaw rates count the steps in hundredths."""
    command, odometry, imu, image = (f'{namespace}/{name}' for name in names)
    rng = np.random.default_rng(0)
    messages = [(start, f'{namespace}/tf_static', TF, transform('base_link', 'camera'))]
    for step in range(steps):
        now, turn = start + step * SECOND // 10, {'z': step / 100}
        png = cv2.imencode('.png', rng.integers(0, 256, (side, side, 3), np.uint8))[1].ravel()
        messages += [
            (now, command, 'geometry_msgs/msg/Twist', {'angular': turn}),
            (
                now + 1,
                odometry,
                'nav_msgs/msg/Odometry',
                {'header': header(now), 'twist': {'twist': {'angular': turn}}},
            ),
            (now + 2, imu, 'sensor_msgs/msg/Imu', {'header': header(now, 'imu'), 'angular_velocity': turn}),
            (now + 3, image, 'sensor_msgs/msg/CompressedImage', {'header': header(now, 'camera'), 'data': png}),
        ]
    return messages


def write(path, messages, container='mcap', store=None):
    """`container` is mcap, sqlite3 or ros1, and may go on with a compression, as in `mcap-file` or `ros1-bz2`."""
    storage, _, compression = container.upper().partition('-')
    if storage == 'ROS1':
        store = store or ROS1
        serialise, writer = store.serialize_ros1, rosbag1.Writer(path.with_name(f'{path.name}.bag'))
        writer.chunk_threshold = 20_000
        if compression:
            writer.set_compression(writer.CompressionFormat[compression])
    else:
        store = store or ROS2
        serialise = store.serialize_cdr
        writer = rosbag2.Writer(path, version=8, storage_plugin=rosbag2.StoragePlugin[storage])
        if compression:
            writer.set_compression(rosbag2.CompressionMode[compression], rosbag2.CompressionFormat.ZSTD)
    connections = {}
    with writer:
        for time_ns, topic, kind, fields in messages:
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=store)
            data = fields if isinstance(fields, bytes) else serialise(_message(store, kind, fields), kind)
            writer.write(connections[topic], time_ns, data)
    return writer.path


def storage_file(bag):
    return bag if bag.is_file() else next(path for path in bag.iterdir() if path.suffix != '.yaml')


def opened(*paths, **topics):
    parameters = override(
        Parameters(), {f'topics.{role}': topic for role, topic in {'every_image': True, **topics}.items()}
    )
    return open_recordings(paths, lambda name: parameters)


def _message(store, kind, fields):
    def value(node, detail, given):
        if node == Nodetype.NAME:
            return _message(store, detail, given or {})
        if node == Nodetype.BASE:
            return given or ('' if detail[0] == 'string' else 0)
        (item_node, item), length = detail
        if item_node == Nodetype.NAME:
            return [_message(store, item, entry) for entry in given or ()]
        if item[0] == 'string':
            return given or []
        return np.zeros(length, item[0]) if given is None else np.asarray(given, item[0])

    return store.types[kind](
        **{name: value(*form, fields.get(name.lower())) for name, form in store.fielddefs[kind][1]}
    )
