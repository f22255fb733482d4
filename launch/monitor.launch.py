"""rviz on one robot or a team. `--show-args` lists the arguments."""

from d4l_ros.launching.description import launch_description
from d4l_ros.launching.plan import plan_monitor
from d4l_ros.parameters.launch import MonitorArguments
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return launch_description(plan_monitor, MonitorArguments)
