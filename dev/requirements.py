"""Prints the pip requirements of setup.cfg for this Python, keeping the NumPy and OpenCV that it already has.

ROS's compiled modules are built against the system's NumPy, and break when pip puts a newer one in front of it.
"""

import configparser
import importlib.metadata
import importlib.util
from pathlib import Path

setup = configparser.ConfigParser()
setup.read(Path(__file__).resolve().parents[1] / 'setup.cfg')
extras = setup['options.extras_require']
requirements = (setup['options']['install_requires'] + extras['xbee'] + extras['solar']).strip().splitlines()
if importlib.util.find_spec('numpy'):
    requirements.append(f'numpy=={importlib.metadata.version("numpy")}')
if importlib.util.find_spec('cv2'):  # Ubuntu's OpenCV is unknown to pip
    requirements = [requirement for requirement in requirements if not requirement.startswith('opencv')]
print('\n'.join(requirements))
