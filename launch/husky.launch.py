"""The nodes of one robot. `--show-args` lists the arguments."""

from d4l_ros.launching.description import launch_description
from d4l_ros.launching.plan import plan_husky
from d4l_ros.parameters.launch import HuskyArguments
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return launch_description(plan_husky, HuskyArguments)
