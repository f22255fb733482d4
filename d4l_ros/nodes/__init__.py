"""The ROS edge: convert, call the core, publish."""

import os

# Our matrices are small: a second thread only spins. This must precede the libraries' import.
os.environ.setdefault('OPENBLAS_NUM_THREADS', '1')
os.environ.setdefault('OPENCV_FOR_THREADS_NUM', '1')
