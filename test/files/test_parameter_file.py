import argparse

import pytest

from d4l_ros.cli.options import add_parameter_options, parameters_of
from d4l_ros.errors import InputError, UsageError
from d4l_ros.files.parameter_file import MAX_FILE_BYTES, ParameterFile, dump_parameters, load_parameters
from d4l_ros.parameters import Parameters, override, walk

EXPECTED = override(Parameters(), {'drive.lag': 1.0, 'labels.gamma': 0.02})
VALUES = '{drive: {lag: 1}, labels: {gamma: 2e-2}}'


@pytest.fixture
def load(tmp_path):
    def load(text, namespace='/a200_0001', **options):
        (tmp_path / 'p.yaml').write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_parameters(tmp_path / 'p.yaml', namespace=namespace, **options)

    return load


def options(*argv):
    parser = argparse.ArgumentParser()
    add_parameter_options(parser)
    return parameters_of(parser.parse_args(argv))


@pytest.mark.parametrize(
    'text',
    [
        *(
            f'"{node}": {{ros__parameters: {VALUES}}}'
            for node in ('/**', '**', '/**/d4l', '/*/d4l', 'd4l', 'd4l_node', '/a200_0001/d4l', 'a200_0001/*')
        ),
        f'/a200_0001: {{d4l: {{ros__parameters: {VALUES}}}}}',
        VALUES,
        VALUES.replace(' ', '\N{NO-BREAK SPACE}'),
        '\ufeff/**:\r\n  ros__parameters:\r\n    drive.lag: 1\r\n    labels.gamma: .02 # Müller\r\n',
        '/**:\n ros__parameters:\n  use_sim_time: true\n  map:\n  # size: 9\n  drive.lag: 1.\n  labels.gamma: "0.02"',
        f'amcl: {{ros__parameters: {{alpha1: 0.2}}}}\nd4l: {{ros__parameters: {VALUES}}}',
    ],
)
def test_files_as_people_type_them(text, load):
    assert load(text) == EXPECTED


def test_an_empty_file_keeps_the_defaults(load):
    assert load('# nothing yet\n') == Parameters()


def test_the_more_specific_section_wins_wherever_it_stands(load):
    nodes = {'/fleet/one/**': 0.1, 'dmd_tracker': 0.3, '/**': 0.4}
    text = '\n'.join(f'{node}: {{ros__parameters: {{drive.lag: {lag}}}}}' for node, lag in nodes.items())
    assert load(text, '/fleet/one', node='dmd_tracker').drive.lag == 0.1
    assert load(text, '/fleet/only', node='dmd_tracker').drive.lag == load(text, 'two', node=None).drive.lag == 0.3
    assert load(text, '').drive.lag == 0.4
    assert load(text, '/fleet/one', overrides={'drive.lag': 0.5}).drive.lag == 0.5


@pytest.mark.parametrize(
    ('text', 'cause'),
    [
        ('labels: {gama: 1}', 'nearest is labels.gamma'),
        ('/other/d4l: {ros__parameters: {turning_gain: 1}}', 'nearest is drive.turning_gain'),
        ('drive:\n  lag: 0,2', 'write a number'),
        ('drive:\n  lag: 1\ndrive:\n  lag: 2', 'line 3, repeats drive'),
        ('drive: {lag: 1}\ndrive.lag: 2', 'set twice'),
        ('/**: {ros_parameters: {drive.lag: 1}}', 'two underscores'),
        ('d4l: {drive: {lag: 1}}', 'not under "ros__parameters:"'),
        ('dl4: {ros__parameters: {drive.lag: 1}}', 'no node dl4'),
        ('amcl: {ros__parameters: {alpha1: 1}}', 'only for amcl'),
        ('drive:\n\tlag: 1', 'line 2.*not tabs'),
        ('drive:\n  lag:', 'drive.lag has no value'),
        ('scene.enabled: !!bool maybe', "line 1.*'maybe' is no bool"),
        ('drive.lag: !!float ""', 'is no float'),
        ('drive.lag: !!timestamp soon', 'is no timestamp'),
        ('model.site: 2024-13-45', 'is no timestamp'),
        ('scene.enabled: maybe', 'true or false'),
        ('use_sim_time: 1', 'true or false'),
        ('camera.mask: [0, 1, 1, 0.85]', 'top < bottom'),
        ('camera.mask: [0, 0.9, 1, 1, 0.5, 0, 0.5, 1]', 'left < right'),
        ('camera.mask: [0, 0, 1, 1]', 'whole image'),
        ('camera.mount: [0.3, 0, -0.8, 0, 30, 0]', 'height above 0'),
        ('camera.mount: [30, 0, 80, 0, 30, 0]', 'in metres'),
        ('camera.field_of_view: 1.2', 'not radians'),
        ('simulated_link.outages: [1, 60, 30]', 'later end'),
        ('simulated_link.bytes_per_second: 2', 'at least 10'),
        ('node.team_file: "a\\0b"', 'invisible'),
        ('{learning.exchange: evidence, model.features: codes}', 'cannot teach'),
        ('- drive', 'no parameter file'),
        ('a: !!python/object/apply:os.getcwd []', 'not valid YAML'),
        ('a: &a {b: *a}', 'fewer aliases'),
        pytest.param(2000 * '- ', 'cannot read', id='deep'),
        pytest.param('drive.lag: 1'.encode('utf-16'), 'save it as UTF-8', id='utf-16'),
        pytest.param('#' * (MAX_FILE_BYTES + 1), 'past the limit', id='large'),
    ],
)
def test_a_mistake_is_named_in_one_line_with_its_file(text, cause, load):
    with pytest.raises(InputError, match=cause) as raised:
        load(text)
    assert 'p.yaml' in str(raised.value)
    assert '\n' not in str(raised.value)


@pytest.mark.parametrize('changed_only', [False, True])
def test_what_is_dumped_loads_again(changed_only, load):
    changes = {'imu.up_axis': 'y', 'camera.mask': [0, 0.9, 1, 1], 'topics.image': "it's: #1"}
    parameters = override(EXPECTED, changes)
    text = dump_parameters(parameters, changed_only=changed_only)
    assert load(text) == parameters
    assert ('max_range' in text) is not changed_only
    # ROS would read a bare y as true, and refuse an empty list.
    assert "'y'" in text
    assert '[]' not in text


def test_settings_take_the_type_of_their_parameter():
    argv = ['--set', 'drive.lag=1', '--set', 'labels.gamma:=2e-2', '--set', 'model.site=2024']
    parameters = options(*argv, '--set', 'camera.mask=[0, .9, 1, 1]')('husky')
    assert parameters == override(EXPECTED, {'model.site': '2024', 'camera.mask': [0, 0.9, 1, 1]})


@pytest.mark.parametrize(('setting', 'cause'), [('drive.lag', 'KEY=VALUE'), ('lag=1', 'nearest is drive.lag')])
def test_a_wrong_setting_is_wrong_usage(setting, cause):
    with pytest.raises(UsageError, match=cause):
        options('--set', setting)


def test_a_setting_is_given_once():
    with pytest.raises(UsageError, match='more than once'):
        options('--set', 'drive.lag=1', '--set', 'drive.lag:=0.5')


def test_no_parameter_takes_what_is_not_a_value_of_its_kind():
    for name, definition, _ in walk(Parameters()):
        wrong = [float('nan'), float('inf'), -1e300, 1e300, None, {}, [True], [float('nan')] * definition.group_of]
        wrong += [] if isinstance(definition.default, str) else ['nan', 'maybe', '']
        wrong += [1] if isinstance(definition.default, bool) else [True]
        for value in wrong:
            with pytest.raises(InputError, match=name):
                override(Parameters(), {name: value})


def test_zeros_stand_for_no_mask(load):
    assert load('camera.mask: [0, 0, 0, 0]').camera.mask == (0, 0, 0, 0)


@pytest.fixture
def file(tmp_path):
    def file(sections):
        text = '\n'.join(f'"{pattern}": {{ros__parameters: {{{values}}}}}' for pattern, values in sections.items())
        (tmp_path / 'p.yaml').write_text(text)
        return ParameterFile(tmp_path / 'p.yaml')

    return file


def test_a_robot_answers_to_the_name_of_its_results_only_where_that_is_spelt_out(file):
    sections = file({'/fleet_one/**': 'drive.lag: 1', '/*/d4l': 'labels.gamma: 1', 'one/**': 'map.size: 9'})
    assert sections.values('fleet/one', alias='fleet_one') == {'drive.lag': 1}
    assert sections.values('fleet/one') == sections.values('big_one', ['dmd_tracker']) == {}
    assert sections.values('', alias='one') == {'labels.gamma': 1, 'map.size': 9}


@pytest.mark.parametrize(
    ('sections', 'expected'),
    [
        ({'/**': 'use_sim_time: true'}, True),
        ({'d4l': 'use_sim_time: true'}, True),
        ({'amcl': 'use_sim_time: true', '/**': 'drive.lag: 1'}, False),
        ({'/big_husky/**': 'use_sim_time: true'}, False),
        ({'/husky/**': 'use_sim_time: false', '/**': 'use_sim_time: true'}, False),
    ],
)
def test_only_our_own_use_sim_time_counts(file, sections, expected):
    assert file(sections).uses_sim_time('husky') is expected


@pytest.mark.parametrize(
    ('pattern', 'values', 'cause'),
    [
        ('/a200_002/**', 'drive.lag: 1', 'nearest is a200_0002'),
        ('/A200_0001/d4l', 'drive.lag: 1', 'nearest is a200_0001'),
        ('/a200_*/**', 'drive.lag: 1', 'only for a whole name'),
        ('/d4l', 'drive.lag: 1', 'matches no robot'),
        ('d4l', 'scene.enabled: false, scene.fraction: 1', 'scene.enabled has no effect'),
    ],
)
def test_what_has_no_effect_is_remarked_on(file, pattern, values, cause):
    sections = file({'/**': 'labels.gamma: 0.1', '/a200_0001/**': 'drive.lag: 0.3', pattern: values})
    (remark,) = sections.remarks(['a200_0001', 'a200_0002'])
    assert cause in remark


def test_combinations_that_turn_something_off_get_a_caution():
    assert Parameters().cautions() == []
    costly = override(Parameters(), {'map.unfamiliar_cost': 50})
    for name, value in {'labels.min_yaw_rate': 2, 'labels.gamma': 2, 'map.slip_cost': 9, 'map.slip_speed': 90}.items():
        (caution,) = override(costly, {name: value}).cautions()
        assert caution.startswith(name)
