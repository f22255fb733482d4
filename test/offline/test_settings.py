import pytest

from d4l_ros.bags.writer import write_bag
from d4l_ros.offline.settings import Settings
from d4l_ros.parameters import Parameters, override
from d4l_ros.values import SECOND, Command


@pytest.fixture
def bag(tmp_path):
    def bag(name, namespace, recorded, hour=0):
        stamp_ns = (1 + 3600 * hour) * SECOND
        write_bag(tmp_path / name, namespace, [Command(stamp_ns, stamp_ns, 0.0, 0.0)])
        if recorded:
            (tmp_path / name / 'parameters.yaml').write_text(f'/**: {{ros__parameters: {{{recorded}}}}}')
        return tmp_path / name

    return bag


def opened(paths, config=None, overrides=None, **options):
    settings = Settings(config, overrides or {}, **options)
    settings.open(paths)
    return settings


def test_each_robot_has_its_own_recorded_parameters_under_those_that_are_given(bag, tmp_path):
    paths = [
        bag('a', 'fleet/one', 'drive.turning_gain: 0.7, drive.lag: 1, labels.gamma: 0.2, node.team_file: /gone'),
        bag('b', 'two', 'drive.turning_gain: 1.2'),
        bag('c', 'three', ''),
    ]
    (tmp_path / 'p.yaml').write_text('/fleet/one/**: {ros__parameters: {drive.lag: 0.5, labels.gamma: 0.3}}')
    settings = opened(paths, tmp_path / 'p.yaml', {'labels.gamma': 0.4})
    common = override(Parameters(), {'labels.gamma': 0.4})
    assert settings('fleet_one') == override(common, {'drive.turning_gain': 0.7, 'drive.lag': 0.5})
    assert settings('two') == override(common, {'drive.turning_gain': 1.2})
    assert settings('three') == common
    assert 'drive.turning_gain = 0.7, drive.lag = 0.5 as given, not 1.0' in settings.notes['fleet_one']
    assert (list(settings.notes), settings.warnings) == (['fleet_one', 'two'], [])
    assert opened(paths, recorded=False)('two') == Parameters()


def test_a_bags_file_has_its_parameters_unless_it_lies_loose(bag):
    folder = bag('run', 'one', 'drive.lag: 1')
    (folder / 'metadata.yaml').unlink()
    assert opened([folder / 'run_0.mcap'])('one').drive.lag == 1
    assert opened([(folder / 'run_0.mcap').rename(folder / 'other.mcap')])('one') == Parameters()


def test_bags_of_one_robot_that_disagree_are_named(bag):
    paths = [bag('late', 'one', 'drive.lag: 1', hour=1), bag('early', 'one', 'drive.lag: 0.5, labels.gamma: 0.2')]
    settings = opened(paths)
    assert settings('one') == override(Parameters(), {'drive.lag': 1})
    assert 'different drive.lag, labels.gamma' in settings.warnings[0]
    assert opened(paths, overrides={'drive.lag': 1, 'labels.gamma': 0.1}).warnings == []


def test_robots_from_two_sites_still_learn_together(bag):
    paths = [bag('a', 'one', 'model.site: quarry'), bag('b', 'two', 'model.site: dunes')]
    assert opened(paths[:1])('one').model.site == 'quarry'
    settings = opened(paths)
    assert settings('one').model == settings('two').model


def test_an_unusable_recorded_file_is_named(bag):
    settings = opened([bag('a', 'one', 'drive.lag: .nan')])
    assert 'not used' in settings.warnings[0]
    assert 'drive.lag' in settings.warnings[0]
