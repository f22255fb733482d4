"""For pip, which installs the library, `d4l` and the example files without ROS. colcon builds with CMakeLists.txt."""

from pathlib import Path
from xml.etree import ElementTree

from setuptools import setup

setup(
    version=ElementTree.parse('package.xml').findtext('version'),
    data_files=[
        ('share/d4l_ros', ['package.xml']),
        ('share/d4l_ros/config', sorted(map(str, Path('config').iterdir()))),
    ],
)
