import pytest
from emulated_xbee import DIGIMESH, IEEE_802_15_4, ZIGBEE, Air
from radio_helpers import write_team

from d4l_ros.cli.main import main
from d4l_ros.errors import InputError
from d4l_ros.files.key_file import load_key, team_key
from d4l_ros.links.xbee_survey import examine
from d4l_ros.parameters.radio import RadioParameters

A, B, C = (f'0013A2000000000{number}' for number in (1, 2, 3))


@pytest.fixture
def air(tmp_path):
    with Air(tmp_path) as air:
        yield air


def test_a_factory_module_is_described_and_left_as_it_was(air, capsys):
    module = air.add(A, mode=0, baud_rate=9600, NP=255)
    before = dict(module.registers)
    assert main(['radio', str(module.path)]) == 1
    out, err = capsys.readouterr()
    for words in (A, 'transparent', '9600', '84 bytes', 'AP=1', 'BD=7'):
        assert words in out
    assert 'not in API mode' in err
    assert module.registers == before


def test_it_tells_which_teammates_answer(air, tmp_path, capsys):
    module, _ = air.add(A, mode=2), air.add(B)
    team_file = write_team(tmp_path, {'a': A, 'b': B, 'c': C}, link='xbee')
    assert main(['radio', str(module.path), '--team', str(team_file)]) == 0
    assert capsys.readouterr().out.splitlines()[-4:] == [
        'Nothing to change.',
        f'a ({A}) is this module',
        f'b ({B}) answers',
        f'c ({C}) does not answer',
    ]


def test_without_a_team_file_it_lists_whoever_answers(air, capsys):
    module, *_ = (air.add(address) for address in (A, B, C))
    assert main(['radio', str(module.path)]) == 0
    assert f'Modules that answer: {B}, {C}\n' in capsys.readouterr().out


@pytest.mark.parametrize(
    ('registers', 'name', 'advice'),
    [(ZIGBEE, 'Zigbee', 'CE=1'), (DIGIMESH, 'DigiMesh', 'leave CE at 0'), (IEEE_802_15_4, '802.15.4', 'direct range')],
)
def test_a_module_that_reaches_nobody_gets_its_own_firmwares_advice(air, capsys, registers, name, advice):
    assert main(['radio', str(air.add(A, **registers).path)]) == 0
    out, err = capsys.readouterr()
    assert f'Firmware       {name}\n' in out
    assert advice in err
    assert ('CE=1' in out + err) == (name == 'Zigbee')


@pytest.mark.parametrize('name', ['absent', 'file'])
def test_what_is_no_serial_port_gives_one_sentence(tmp_path, capsys, name):
    (tmp_path / 'file').write_text('precious')
    assert main(['radio', str(tmp_path / name)]) == 1
    assert capsys.readouterr().err.count('\n') == 1
    assert (tmp_path / 'file').read_text() == 'precious'


def test_a_module_at_another_baud_rate_is_not_heard(air):
    with pytest.raises(InputError, match='No XBee answers'):
        examine(str(air.add(A, baud_rate=9600).path), (115200,))


def test_keys_are_private_distinct_and_never_overwritten(tmp_path):
    first, second = tmp_path / 'first.key', tmp_path / 'second.key'
    assert main(['keygen', str(first)]) == main(['keygen', str(second)]) == 0
    key = load_key(first)
    assert len(key) == 32
    assert key != load_key(second)
    assert first.stat().st_mode & 0o077 == 0
    assert main(['keygen', str(first)]) == 1
    assert load_key(first) == key


def test_a_key_survives_an_editor(tmp_path):
    (tmp_path / 'team.key').write_bytes(b'\xef\xbb\xbf ' + b'aB' * 32 + b'\r\n\r\n')
    assert team_key(RadioParameters(), tmp_path / 'team.yaml') == b'\xab' * 32


@pytest.mark.parametrize('content', [None, b'', b'ab' * 31, b'password', b'\xff\xfe' * 40])
def test_a_missing_or_damaged_key_is_never_taken_for_no_key(tmp_path, content):
    if content is not None:
        (tmp_path / 'team.key').write_bytes(content)
    with pytest.raises(InputError, match='d4l keygen'):
        team_key(RadioParameters(), tmp_path / 'team.yaml')


def test_running_without_a_key_takes_a_plain_request(tmp_path):
    assert team_key(RadioParameters(unauthenticated=True), tmp_path / 'team.yaml') == b''
    with pytest.raises(InputError, match='remove one'):
        team_key(RadioParameters(key_file='team.key', unauthenticated=True), tmp_path / 'team.yaml')
