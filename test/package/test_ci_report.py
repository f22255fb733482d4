import subprocess
import sys
from pathlib import Path

CHECK = Path(__file__).resolve().parents[2] / '.ci' / 'check_report.py'
FILES = {
    'test_fine': 'class TestIt:\n    def test_it(self): pass',
    'test_launch': 'import pytest\ndef test_it(): pytest.skip("needs launch_ros")',
    'test_launch_file': 'import pytest\npytest.skip("needs launch_ros", allow_module_level=True)',
    'test_data': 'import pytest\ndef test_it(): pytest.skip("no data")',
    'test_import': 'import pytest\npytest.importorskip("absent")',
    'test_known_to_fail': 'import pytest\n@pytest.mark.xfail\ndef test_it(): assert False',
    'test_misnamed': 'def check_it(): pass',
    'test_ignored': 'def test_it(): pass',
    'conftest': 'collect_ignore = ["test_ignored.py"]',
}


def test_ci_names_every_test_that_did_not_run_but_those_that_need_ros2_launch(tmp_path):
    (tmp_path / 'test').mkdir()
    (tmp_path / 'pytest.ini').write_text('[pytest]\naddopts = -p no:launch_testing -p no:launch_ros')
    for name, text in FILES.items():
        (tmp_path / 'test' / f'{name}.py').write_text(text)
    subprocess.run([sys.executable, '-m', 'pytest', '--junitxml=report.xml'], cwd=tmp_path, check=True)
    checked = subprocess.run(
        [sys.executable, CHECK, 'report.xml', 'test'], cwd=tmp_path, capture_output=True, text=True
    )
    assert checked.returncode == 1
    named = {line.replace('/', '.').split()[0].split('.')[1] for line in checked.stderr.splitlines()}
    assert named == {'test_data', 'test_import', 'test_known_to_fail', 'test_misnamed', 'test_ignored'}
