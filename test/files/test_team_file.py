import math
from pathlib import Path

import pytest

from d4l_ros.errors import InputError
from d4l_ros.files.team_file import load_team, require_member
from d4l_ros.values import Member, Roster

ROOT = Path(__file__).resolve().parents[2]


@pytest.fixture
def load(tmp_path):
    def load(text):
        (tmp_path / 'team.yaml').write_text(text)
        return load_team(tmp_path / 'team.yaml')

    return load


def test_version_1_reads_as_it_always_did():
    assert load_team(ROOT / 'test/fixtures/team_v1.yaml') == Roster(
        (
            Member('a200_0001', '192.168.1.11:47400', (1.0, -2.5, math.pi / 2)),
            Member('a200_0002', 'second.local:47400'),
            Member('a200_0003', '192.168.1.13:47401'),
        ),
        {'a200_0001': ('a200_0002',), 'a200_0002': ('a200_0001', 'a200_0003'), 'a200_0003': ('a200_0002',)},
        link='udp',
        bytes_per_second=3000,
        payload_bytes=66,
    )


def test_the_shipped_example_is_a_full_team():
    team = load_team(ROOT / 'config/team.yaml')
    assert team.neighbours == Roster.complete(team.names).neighbours
    assert all(member.address and member.start_pose for member in team.members)


def test_names_alone_make_a_team_in_which_all_are_neighbours(load):
    assert load('robots: [/a, b/, " c"]\nneighbours:\n') == Roster.complete(['a', 'b', 'c'])


@pytest.mark.parametrize('address', ['0013a20041ab12cd', '0013A200 41AB12CD', "'0x0013A20041AB12CD'"])
def test_an_xbee_address_may_be_copied_from_its_label(load, address):
    assert load(f'link: XBee\nrobots: [{{name: a, address: {address}}}]').members[0].address == '0013A20041AB12CD'


@pytest.mark.parametrize(
    ('text', 'words'),
    [
        ('', 'no `robots:` entry'),
        ('robots: []', 'no list of robots'),
        ('robots: [a, b, /a]', 'name a is repeated'),
        ('robots: [a, 7]', 'not text'),
        ('robots: [a, b]\nneighbors: [[a, b]]', "unknown entry 'neighbors'"),
        ('robots: [a, b, c, d]\nneighbours: [[a, b], [c, d]]', 'disconnected.* a to c, d'),
        ('robots: [a, b]\nneighbours: []', 'disconnected'),
        ('robots: [a, b]\nneighbours: [[a, z]]', "'z' is not among the robots"),
        ('robots: [a, b]\nneighbours: [[a, a]]', 'itself'),
        ('robots: [a, b]\nneighbours: [a, b]', 'list of pairs'),
        ('robots: [a]\nversion: 2', 'version'),
        ('robots: [a]\nlink: wifi', 'xbee, udp, dds'),
        ('robots: [a]\npayload_bytes: 64', 'between 65'),
        ('robots: [a]\nbytes_per_second: 2 kB', 'without a unit'),
        ('robots: [a]\nlink: udp', 'a has no UDP address'),
        ('robots: [{name: a, address: "host:70000"}]\nlink: udp', 'no UDP address'),
        ('robots: [{name: a, address: 0013020041001200}]\nlink: xbee', 'in quotes'),
        ('robots: [{name: a, address: "host:1"}, {name: b, address: "HOST:01"}]\nlink: udp', 'host:1 is repeated'),
        ('robots: [{name: a, address: "host:1"}]', 'names no link'),
        ('robots: [{name: a, start_pose: [1, 2]}]', 'three numbers'),
        ('robots: [{name: a, start_pose: [1, 2, .nan]}]', 'start_pose of a'),
        (f'robots: {[f"r{number}" for number in range(251)]}', 'keep a team to 250'),
    ],
    ids=lambda value: value[:40],
)
def test_a_mistake_is_named_with_its_file(load, text, words):
    with pytest.raises(InputError, match=f'team.yaml: .*{words}'):
        load(text)


def test_a_robot_missing_from_the_file_is_named():
    require_member(Roster.complete(['a', 'b']), 'b')
    with pytest.raises(InputError, match="'c' is not in the team file, which lists a, b"):
        require_member(Roster.complete(['a', 'b']), 'c')
