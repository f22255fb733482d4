"""For pip, which installs the library and `d4l` without ROS. colcon builds with CMakeLists.txt."""

from setuptools import setup

setup()
