"""The ROS edge: convert, call the core, publish."""

import os
import pkgutil

import d4l_ros

# Our matrices are small: a second thread only spins. This must precede the libraries' import.
os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')
os.environ.setdefault('OPENCV_FOR_THREADS_NUM', '1')

# A checkout or a pip installation that comes first on the path would hide the generated `d4l_ros.msg`.
d4l_ros.__path__ = pkgutil.extend_path(d4l_ros.__path__, 'd4l_ros')
