import csv
import logging
from collections import Counter

import pytest
from PIL import Image

from d4l_ros.bags.writer import write_bag
from d4l_ros.cli.main import main
from d4l_ros.sim.camera import Camera
from d4l_ros.sim.grounds import sample_grounds
from d4l_ros.sim.robot import Husky, SimulatedRobot
from d4l_ros.sim.routes import in_turn, steady
from d4l_ros.sim.world import World
from d4l_ros.values import Command


def readings(slip, **build):
    world = World.of_bands([sample_grounds()[0].slipping_as(slip)])
    route = in_turn((4, steady(0.5, 0.5)), (4, steady(0.5, -0.5)))
    return SimulatedRobot('', world, route, Husky(camera=Camera(rate=0), **build)).run(8)


@pytest.fixture(scope='module')
def bags(tmp_path_factory):
    """Neither has a camera."""
    folder = tmp_path_factory.mktemp('bags')
    write_bag(folder / 'icy', 'icy', readings('ice'))
    write_bag(folder / 'muddy', 'muddy', readings('mud', ammeter=None))
    write_bag(folder / 'adrift', 'adrift', (one for one in readings('ice') if not isinstance(one, Command)))
    return folder


def label(out, *arguments):
    assert main(['label', *map(str, arguments), '--out', str(out)]) == 0
    with out.open(newline='') as file:
        rows = csv.DictReader(file)
        assert rows.fieldnames[:3] == ['stamp_ns', 'slip', 'cue']
        return list(rows)


def test_each_label_names_its_cue_and_each_robot_gets_a_picture(bags, tmp_path, capsys, caplog):
    with caplog.at_level(logging.WARNING):
        rows = label(tmp_path / 'new' / 'labels.csv', bags / 'icy', bags / 'muddy')
    counts = Counter((row['robot'], row['slip'], row['cue']) for row in rows)
    assert {kind for kind, count in counts.items() if count > 2} == {('icy', '1', 'effort'), ('muddy', '1', 'yaw')}
    assert Image.open(tmp_path / 'new' / 'labels.png').size == (1100, 1200)
    assert f'{counts["icy", "1", "effort"]} by effort' in capsys.readouterr().out
    (warning,) = caplog.messages
    assert 'muddy' in warning and 'level ice cannot be felt' in warning


def test_a_threshold_can_be_tried_and_the_last_seconds_count(bags, tmp_path, capsys):
    rows = label(tmp_path / 'labels.csv', bags / 'icy', '--set', 'labels.firm_effort=20')
    assert {(row['slip'], row['proves_firm'], row['traction'][:3]) for row in rows} <= {
        ('1', '0', '0.1'),
        ('1', '0', '0.2'),
    }
    assert int(rows[-1]['stamp_ns']) - int(rows[0]['stamp_ns']) > 6e9
    assert 'effort under 11.2' in capsys.readouterr().out


@pytest.mark.parametrize(
    ('bag', 'out', 'options', 'code', 'cause'),
    [
        ('icy', 'labels.png', [], 2, 'ends in .csv'),
        ('adrift', 'labels.csv', [], 1, 'no velocity command'),
        ('absent', 'labels.csv', [], 1, 'does not exist'),
        ('icy', 'labels.csv', ['--set', 'labels.enabled=false'], 1, 'labels.enabled'),
    ],
)
def test_a_mistake_gives_one_sentence_and_loses_nothing(bags, tmp_path, capsys, bag, out, options, code, cause):
    (tmp_path / out).write_text('earlier')
    assert main(['label', str(bags / bag), '--out', str(tmp_path / out), *options]) == code
    error = capsys.readouterr().err
    assert cause in error and error.count('\n') == 1
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(out, 'earlier')]
