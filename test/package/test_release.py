"""What was written against release 0.1.0 keeps working. Its fixtures were made by that release's own code.

`files/test_stored_versions.py` has its models and checkpoints, and `ros/test_released_names.py` its topics.
"""

import importlib
import inspect
import json
import operator
import shutil
from pathlib import Path

import pytest
import yaml

from d4l_ros import tracking
from d4l_ros.cli.main import main
from d4l_ros.files.parameter_file import load_parameters
from d4l_ros.files.team_file import load_team
from d4l_ros.launching.arguments import definitions
from d4l_ros.parameters import Parameters, launch, override

ROOT = Path(__file__).resolve().parents[2]
RELEASE = ROOT / 'test' / 'fixtures' / 'release_0.1.0'
INTERFACE = json.loads((RELEASE / 'interface.json').read_text())
RUN, PARSED = (
    [line.split()[1:] for line in part.splitlines() if line.startswith('d4l')]
    for part in (RELEASE / 'commands.txt').read_text().split('\n\n')
)


def keys(mapping, above=''):
    for key, value in mapping.items():
        yield above + key
        if isinstance(value, dict):
            yield from keys(value, f'{above}{key}/')


def test_its_command_lines_write_the_same_files_columns_and_keys(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASE, tmp_path / 'work'))
    shutil.copy(RELEASE.parent / 'model_v1.npz', '.')
    for words in RUN:
        assert main(words) == 0, words
    for name, released in INTERFACE['outputs'].items():
        content = Path(name).read_bytes()
        if name.endswith('.csv'):
            assert content.decode().splitlines()[0].split(',')[: len(released)] == released, name
        elif name.endswith('.json'):
            assert set(released) <= set(keys(json.loads(content))), name


@pytest.mark.parametrize('words', PARSED, ids=' '.join)
def test_its_other_flags_and_choices_are_taken(words, monkeypatch):
    monkeypatch.setattr(importlib.import_module(f'd4l_ros.cli.{words[0]}'), 'run', lambda arguments: 42)
    assert main(words) == 42


@pytest.mark.parametrize('name', ['d4l.yaml', 'parameters.yaml'])  # as shipped, and as a replay wrote it
def test_every_value_of_its_parameter_files_takes_effect(name):
    parameters = load_parameters(RELEASE / name, namespace='a200_0001')
    (section,) = yaml.safe_load((RELEASE / name).read_text(encoding='utf-8')).values()
    for group, values in section['ros__parameters'].items():
        assert {key: getattr(getattr(parameters, group), key) for key in values} == values


def test_its_parameters_take_all_their_choices_and_limits():
    for name, values in INTERFACE['parameters'].items():
        read = operator.attrgetter(name)
        for value in values or [read(Parameters())]:
            assert read(override(Parameters(), {name: value})) == value


def test_its_team_file_opens():
    text = yaml.safe_load((RELEASE / 'team.yaml').read_text(encoding='utf-8'))
    assert list(load_team(RELEASE / 'team.yaml').names) == [robot['name'] for robot in text['robots']]


@pytest.mark.parametrize('name', INTERFACE['launch'])
def test_its_launch_arguments_keep_their_defaults(name):
    defaults = {key: each.default for key, each in definitions(getattr(launch, f'{name.title()}Arguments')).items()}
    assert INTERFACE['launch'][name].items() <= defaults.items()
    assert (ROOT / 'launch' / f'{name}.launch.py').is_file()


@pytest.mark.parametrize('path', sorted(RELEASE.glob('msg/*.msg')), ids=lambda path: path.stem)
def test_its_messages_keep_their_fields(path):
    """Any change would alter the type's hash, and cut off recorded bags and users' nodes."""

    def fields(path):
        return [words for line in path.read_text('utf-8').splitlines() if (words := line.partition('#')[0].split())]

    assert fields(ROOT / 'msg' / path.name) == fields(path)


@pytest.mark.parametrize('name', INTERFACE['tracking'])
def test_its_python_api_gains_only_optional_arguments(name):
    released = INTERFACE['tracking'][name]
    present = list(inspect.signature(operator.attrgetter(name)(tracking)).parameters.values())
    described = [[p.name, p.kind.name, *([] if p.default is p.empty else [repr(p.default)])] for p in present]
    assert described[: len(released)] == released
    assert all(added.default is not added.empty for added in present[len(released) :])
    assert name.partition('.')[0] in tracking.__all__
