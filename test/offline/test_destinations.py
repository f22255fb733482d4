"""What every command does with its `--out`."""

import json
import os
import resource
import shutil
import signal
from pathlib import Path
from types import SimpleNamespace

import pytest

from d4l_ros.bags.writer import write_bag
from d4l_ros.cli import experiment
from d4l_ros.files import draft
from d4l_ros.offline import merge, simulate
from d4l_ros.values import SECOND

MODEL = Path(__file__).parents[1] / 'fixtures' / 'model_v2.npz'
COMMANDS = {
    'replay': 'replay bag --out out',
    'predict': 'predict model.npz bag --out out/table.csv',
    'label': 'label bag --out out/table.csv',
    'track': 'track table.csv --out out',
    'merge': 'model merge model.npz --out out/merged.npz',
    'simulate': 'simulate --robots 1 --seconds 1 --out out',
    'experiment': 'experiment poisson --out out',
    'keygen': 'keygen out/team.key',
}


def tree():
    return {str(path): path.is_file() and path.read_bytes() for path in Path().rglob('*')}


@pytest.fixture
def run(d4l, drives, tmp_path, monkeypatch):
    """Runs a command line in a folder of small inputs."""

    def figure(name):
        return SimpleNamespace(run=lambda out, _: {'size': (out / f'{name}.png').write_bytes(bytes(100))})

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(merge, 'STEPS', 1)
    monkeypatch.setattr(simulate, 'SURVEY_SECONDS_PER_GROUND', 0.3)
    monkeypatch.setattr(experiment, 'importlib', SimpleNamespace(import_module=figure))
    readings = drives['a200_0001']
    write_bag(Path('bag'), 'husky', [each for each in readings if each.received_ns < readings[0].received_ns + SECOND])
    shutil.copy(MODEL, 'model.npz')
    Path('table.csv').write_text('a\n1\n2\n3\n')
    return lambda line: d4l(*line.split())


@pytest.mark.parametrize('command', COMMANDS)
def test_sigterm_and_a_full_disk_leave_nothing(run, command, monkeypatch):
    before = tree()
    with monkeypatch.context() as patch:
        patch.setattr(draft, 'flush', lambda _: signal.raise_signal(signal.SIGTERM))
        assert run(COMMANDS[command])[0] == 143
    assert tree() == before

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50, limits[1]))
    try:
        code, printed = run(COMMANDS[command])
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert (code, printed) == (
        1,
        'd4l: Cannot write to out (File too large), so it stays as it was; free some space.\n',
    )
    assert tree() == before


@pytest.mark.parametrize('command', [name for name in COMMANDS if name != 'keygen'])
def test_a_repeated_flag_is_refused(run, command):
    assert run(f'{COMMANDS[command]} --out other.csv') == (2, 'd4l: --out is given more than once; keep one.\n')


@pytest.mark.parametrize('command', ['predict', 'label', 'track', 'merge', 'experiment'])
def test_a_rerun_works_and_leaves_no_litter(run, command):
    assert run(COMMANDS[command])[0] == 0
    once = tree()
    assert run(COMMANDS[command])[0] == 0
    assert tree() == once


@pytest.mark.parametrize('line', ['predict model.npz bag', 'label bag', 'model merge model.npz'])
def test_no_model_is_overwritten_whatever_its_name(run, line):
    shutil.copy(MODEL, 'other.npz')
    shutil.copy(MODEL, 'other.csv')
    Path('link.csv').symlink_to('model.npz')
    before = tree()
    for out in ('model.npz', 'other.npz', 'other.csv', 'link.csv', 'bag/metadata.yaml'):
        assert run(f'{line} --out {out}')[0] in (1, 2)
    assert tree() == before


def test_the_users_own_table_and_picture_are_kept(run):
    Path('table.png').write_text('mine')
    before = tree()
    assert 'kept in earlier.1' in run('label bag --out table.csv')[1]
    assert all(Path('earlier.1', name).read_bytes() == before[name] for name in ('table.csv', 'table.png'))


def test_a_track_leaves_nothing_of_the_last_but_what_was_edited(run):
    assert run('track bag --out out')[0] == 0
    Path('out/anomalies.csv').write_text('with my remarks')
    os.utime('out/anomalies.csv', (0, Path('out/summary.json').stat().st_mtime + 1))
    assert run(COMMANDS['track'])[0] == 0
    assert not Path('out/traction.csv').exists()
    assert [path.read_text() for path in Path('out/earlier.1').iterdir()] == ['with my remarks']


def test_two_experiments_are_not_mixed(run):
    assert run('experiment poisson --out out')[0] == run('experiment solar --out out')[0] == 0
    for folder in (Path('out'), Path('out/earlier.1')):
        figures = json.loads((folder / 'results.json').read_text())['figures']
        assert [path.name for path in folder.glob('*.png')] == figures
