"""A team of skid-steer robots learns which ground is slippery. The public API is `d4l_ros.tracking`."""

__version__ = '0.1.0'
