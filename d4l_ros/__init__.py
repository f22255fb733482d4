"""A team of skid-steer robots learns which ground is slippery. The public packages are `d4l` and `tracking`."""

import pkgutil

__version__ = '0.3.0'

# A checkout or a pip installation that comes first on the path would hide the generated `d4l_ros.msg`.
__path__ = pkgutil.extend_path(__path__, __name__)
