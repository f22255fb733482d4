"""A simulated team, in a private domain. `--show-args` lists the arguments."""

from d4l_ros.launching.description import launch_description
from d4l_ros.launching.plan import plan_sim
from d4l_ros.parameters.launch import SimArguments
from launch import LaunchDescription


def generate_launch_description() -> LaunchDescription:
    return launch_description(plan_sim, SimArguments)
