import subprocess
from pathlib import Path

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
