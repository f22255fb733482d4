"""What was written against an earlier release keeps working. Its fixtures were made by that release's own code.

`files/test_stored_versions.py` has more models and checkpoints, and `ros/test_released_names.py` the topics.
"""

import importlib
import inspect
import json
import operator
import shutil
from pathlib import Path

import numpy as np
import pytest
import yaml
from PIL import Image

from d4l_ros import tracking
from d4l_ros.bags.writer import write_bag
from d4l_ros.cli.main import main
from d4l_ros.files.checkpoint import CHECKPOINT
from d4l_ros.files.map_files import save_map
from d4l_ros.files.parameter_file import load_parameters
from d4l_ros.files.team_file import load_team
from d4l_ros.launching.arguments import definitions
from d4l_ros.parameters import Parameters, launch, override
from d4l_ros.robot.robot import Robot
from d4l_ros.sim.scenario import Scenario
from d4l_ros.values import SECOND, Odometry
from d4l_ros.values.positions import Fix

ROOT = Path(__file__).resolve().parents[2]
RELEASES = sorted((ROOT / 'test' / 'fixtures').glob('release_*'))
STORED = ROOT / 'test' / 'fixtures' / 'release_0.2.0' / 'stored'  # a replay's results, but for its report
ROBOT = 'a200_0001'

each_release = pytest.mark.parametrize('release', RELEASES, ids=lambda path: path.name)


def interface(release):
    return json.loads((release / 'interface.json').read_text())


def commands(release):
    """Those to run, and those only to parse."""
    parts = (release / 'commands.txt').read_text().split('\n\n')
    return [[line.split()[1:] for line in part.splitlines() if line.startswith('d4l')] for part in parts]


def keys(mapping, above=''):
    for key, value in mapping.items():
        yield above + key
        if isinstance(value, dict):
            yield from keys(value, f'{above}{key}/')


@each_release
def test_its_command_lines_write_the_same_files_columns_and_keys(release, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(release, tmp_path / 'work'))
    shutil.copy(release.parent / 'model_v1.npz', '.')
    for words in commands(release)[0]:
        assert main(words) == 0, words
    for name, released in interface(release)['outputs'].items():
        content = Path(name).read_bytes()
        if name.endswith('.csv'):
            assert content.decode().splitlines()[0].split(',')[: len(released)] == released, name
        elif name.endswith('.json'):
            assert set(released) <= set(keys(json.loads(content))), name


@pytest.mark.parametrize('words', [words for release in RELEASES for words in commands(release)[1]], ids=' '.join)
def test_its_other_flags_and_choices_are_taken(words, monkeypatch):
    monkeypatch.setattr(importlib.import_module(f'd4l_ros.cli.{words[0]}'), 'run', lambda arguments: 42)
    assert main(words) == 42


@each_release
@pytest.mark.parametrize('name', ['d4l.yaml', 'parameters.yaml'])  # as shipped, and as a replay wrote it
def test_every_value_of_its_parameter_files_takes_effect(release, name):
    parameters = load_parameters(release / name, namespace=ROBOT)
    (section,) = yaml.safe_load((release / name).read_text(encoding='utf-8')).values()
    for group, values in section['ros__parameters'].items():
        assert {key: getattr(getattr(parameters, group), key) for key in values} == values


@each_release
def test_its_parameters_take_all_their_choices_and_limits(release):
    for name, values in interface(release)['parameters'].items():
        read = operator.attrgetter(name)
        for value in values or [read(Parameters())]:
            assert read(override(Parameters(), {name: value})) == value


@each_release
def test_its_team_file_opens(release):
    text = yaml.safe_load((release / 'team.yaml').read_text(encoding='utf-8'))
    assert list(load_team(release / 'team.yaml').names) == [robot['name'] for robot in text['robots']]


@each_release
def test_its_launch_arguments_keep_their_defaults(release):
    for name, released in interface(release)['launch'].items():
        present = definitions(getattr(launch, f'{name.title()}Arguments'))
        assert released.items() <= {key: each.default for key, each in present.items()}.items()
        assert (ROOT / 'launch' / f'{name}.launch.py').is_file()


@each_release
def test_its_messages_and_services_keep_their_fields(release):
    """Any change would alter the type's hash, and cut off recorded bags and users' nodes."""

    def fields(path):
        return [words for line in path.read_text('utf-8').splitlines() if (words := line.partition('#')[0].split())]

    for path in [*(release / 'msg').iterdir(), *release.glob('srv/*')]:
        assert fields(ROOT / path.relative_to(release)) == fields(path)


@each_release
def test_its_python_api_gains_only_optional_arguments(release):
    for name, released in interface(release)['tracking'].items():
        present = list(inspect.signature(operator.attrgetter(name)(tracking)).parameters.values())
        described = [[p.name, p.kind.name, *([] if p.default is p.empty else [repr(p.default)])] for p in present]
        assert described[: len(released)] == released, name
        assert all(added.default is not added.empty for added in present[len(released) :]), name
        assert name.partition('.')[0] in tracking.__all__


def test_a_replay_goes_on_from_stored_results_and_keeps_them_whole(tmp_path):
    def tree(folder):
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob('*') if path.is_file()}

    out = shutil.copytree(STORED, tmp_path / 'out')
    write_bag(tmp_path / 'bag', ROBOT, Scenario(1).robot(ROBOT).run(1))
    options = '--model', out / ROBOT / 'model.npz', '--config', out / ROBOT / 'parameters.yaml', '--out', out
    assert main(['replay', *map(str, (tmp_path / 'bag', *options))]) == 0
    assert tree(out / 'earlier.1') == tree(STORED)
    assert json.loads((out / 'summary.json').read_text())['robots'][ROBOT]['knows_both_classes']


def known_cells(folder):
    """Their values, by the centimetres of their corners."""
    description = yaml.safe_load((folder / 'site_map.yaml').read_text())
    pixels = np.array(Image.open(folder / description['image']))[::-1].T
    places = np.rint(100 * (description['origin'][:2] + description['resolution'] * np.argwhere(pixels != 255)))
    return dict(zip(map(tuple, places.tolist()), pixels[pixels != 255].tolist(), strict=True))


def test_a_stored_checkpoint_exports_the_site_that_its_release_exported(tmp_path):
    snapshot, robot = CHECKPOINT.read(STORED.parent / 'checkpoint.npz'), Robot(ROBOT, Parameters())
    robot.restore(snapshot)
    last_slip = json.loads((STORED / ROBOT / 'map.geojson').read_text())['features'][-1]
    longitude, latitude = last_slip['geometry']['coordinates']
    for stamp_ns in (snapshot['map.stamp_ns'] + np.arange(10, 40) * SECOND // 10).tolist():
        robot.receive(Odometry(stamp_ns, stamp_ns, 'odom', 'base_link', 0, 0, 0, 0, 0))
        robot.receive(Fix(stamp_ns, stamp_ns, 'base_link', latitude, longitude, 0.5))
    save_map(robot.export_site(), tmp_path, 'site_map')
    now, then = known_cells(tmp_path), known_cells(STORED / ROBOT)
    # Reported slips are widened by the error of the present position, so their edges may differ.
    assert np.mean([now.get(place) == 100 for place, value in then.items() if value == 100]) > 0.7
    changes = [now[place] - value for place, value in then.items() if value < 100 and now[place] < 100]
    assert len(changes) > 100 and np.abs(changes).max() <= 1  # a checkpoint rounds to half a percent
