"""Prints the pip requirements of setup.cfg for this Python, keeping the NumPy, SciPy and OpenCV that it already has.

ROS's compiled modules are built against the system's NumPy, and break when pip puts a newer one in front of it.
"""

import configparser
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

setup = configparser.ConfigParser()
setup.read(Path(__file__).resolve().parents[1] / 'setup.cfg')
extras = setup['options.extras_require']
requirements = (setup['options']['install_requires'] + extras['xbee']).strip().splitlines()
requirements += [f'{name}=={version(name)}' for name in ('numpy', 'scipy') if find_spec(name)]
if find_spec('cv2'):  # Ubuntu's OpenCV is unknown to pip
    requirements = [requirement for requirement in requirements if not requirement.startswith('opencv')]
if find_spec('coverage'):  # colcon brings Ubuntu's, beside which a recent numba cannot be imported
    requirements.append('coverage>=7.6.1')
print('\n'.join(requirements))
