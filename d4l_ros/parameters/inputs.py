"""Which topics a robot's readings come from."""

from dataclasses import dataclass

from d4l_ros.parameters.definition import parameter


@dataclass(frozen=True)
class TopicParameters:
    """Empty names are chosen automatically. Relative names are under the robot's namespace."""

    image: str = parameter('', 'Raw or compressed image topic.')
    camera_info: str = parameter('', "The image's calibration topic.")
    depth: str = parameter('', "Raw or compressedDepth topic of the same camera's depth images, or `none`.")
    depth_info: str = parameter('', "The depth images' calibration topic.")
    command: str = parameter('', 'Twist or TwistStamped topic of the velocity command.')
    odometry: str = parameter('', 'Odometry topic that places the robot.')
    wheel_odometry: str = parameter('', 'Odometry topic measured by the wheels alone, or `none`.')
    visual_odometry: str = parameter('', 'Odometry topic measured by a camera or a lidar, or `none`.')
    position: str = parameter('', 'GPS topic, or a pose topic in a frame that lasts and is shared, or `none`.')
    imu: str = parameter('', 'IMU topic, or `none`.')
    effort: str = parameter('', "Topic of the motors' currents or the wheels' efforts, or `none`.")
    emergency_stop: str = parameter('', 'Bool topic that is true during an emergency stop, or `none`.')
    every_image: bool = parameter(
        False, 'Decode and predict every image, and not just five a second while moving and two while parked.'
    )
