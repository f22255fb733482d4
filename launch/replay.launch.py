"""Plays a bag into the nodes, in a private domain. `--show-args` lists the arguments."""

from d4l_ros.launching.description import launch_description
from d4l_ros.launching.plan import plan_replay
from d4l_ros.parameters.launch import ReplayArguments
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return launch_description(plan_replay, ReplayArguments)
