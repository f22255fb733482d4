import subprocess
import sys
from pathlib import Path

import pytest
from ament_index_python.packages import get_package_prefix


def test_an_experiments_workers_start_from_the_installed_command(tmp_path):
    # This is enough to start the workers, which then refuse the empty bag.
    for folder in ('survey_truth', 'a200_0001'):
        (tmp_path / 'data' / folder).mkdir(parents=True)
    command = Path(get_package_prefix('d4l_ros'), 'bin', 'd4l')
    arguments = ['experiment', 'team-size', '--data', tmp_path / 'data', '--out', tmp_path / 'out']
    result = subprocess.run([command, *arguments], capture_output=True, text=True, check=False)
    assert 'Traceback' not in result.stderr
    assert 'a200_0001 holds no .mcap' in result.stderr
    assert result.returncode == 1


@pytest.mark.parametrize('in_checkout', [True, False])
def test_the_checkout_does_not_hide_the_generated_messages(pytestconfig, tmp_path, in_checkout):
    # As `ros2 topic echo` uses them: with none of our nodes imported, and with their compiled type support.
    program = 'import d4l_ros.msg, d4l_ros.srv, rclpy.serialization as s; s.serialize_message(d4l_ros.msg.Block())'
    command = [pytestconfig.rootpath / 'dev' / 'run', sys.executable, '-c', program]
    subprocess.run(command, cwd=pytestconfig.rootpath if in_checkout else tmp_path, check=True)
