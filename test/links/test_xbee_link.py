import contextlib
import dataclasses
import runpy

import pytest
from emulated_xbee import DIGIMESH, IEEE_802_15_4, NO_BUFFERS, TOO_LARGE, Air
from radio_helpers import addressed_team, wait_for

from d4l_ros.errors import InputError
from d4l_ros.links import xbee_module
from d4l_ros.links.xbee import XBeeLink
from d4l_ros.parameters.radio import RadioParameters
from d4l_ros.values import PACKET_OVERHEAD

ADDRESSES = {'a': '0013A2007E7D1113', 'b': '0013A20000000002', 'c': '0013A20000000003'}
TEAM = addressed_team(ADDRESSES, link='xbee')


class Bench:
    def __init__(self, stack, air):
        self._stack, self.air = stack, air
        self.modules = {}

    def link(self, name, team=TEAM, *, baud_rate=115200, **settings):
        self.modules[name] = module = self.air.add(ADDRESSES[name], baud_rate=baud_rate, **settings)
        link = XBeeLink(name, team, RadioParameters(port=str(module.path), baud_rate=baud_rate))
        return self._stack.enter_context(contextlib.closing(link))

    def pair(self, **settings):
        a, b = self.link('a', **settings), self.link('b', **settings)
        wait_for(lambda: not a.problem and not b.problem)
        return a, b


@pytest.fixture
def bench(tmp_path):
    with Air(tmp_path) as air, contextlib.ExitStack() as stack:
        yield Bench(stack, air)


def carry(sender, recipient, name, packet):
    wait_for(lambda: packet in recipient.receive(), lambda: sender.send(name, packet))


@pytest.mark.parametrize('mode', [1, 2])
def test_every_byte_value_crosses_unchanged_in_both_api_modes(bench, mode):
    a, b = bench.pair(mode=mode)
    for start in range(0, 256, 84):
        packet = bytes(range(256))[start : start + 84]
        carry(a, b, 'b', packet)
        carry(b, a, 'a', packet)


def test_it_outlives_an_unplugged_module(bench):
    a, b = bench.pair()
    bench.modules['a'].unplug()
    wait_for(lambda: 'plugged in' in a.problem, lambda: a.send('b', b'into the void'))
    bench.modules['a'].plug()
    carry(a, b, 'b', b'back')
    carry(b, a, 'a', b'welcome')
    assert not a.problem


def test_it_outlives_a_stalled_module(bench):
    a, b = bench.pair()
    bench.modules['a'].stalled = True
    wait_for(lambda: 'No XBee answers' in a.problem, lambda: a.send('b', bytes(84)))
    bench.modules['a'].stalled = False
    carry(b, a, 'a', b'awake')
    assert not a.problem


def test_it_keeps_sending_when_every_status_is_lost(bench):
    a, b = bench.pair()
    bench.modules['a'].status_loss = 1.0
    arrived = []
    wait_for(lambda: arrived.extend(b.receive()) or len(arrived) > 4, lambda: a.send('b', b'again'))


def test_an_absent_neighbour_does_not_fill_the_modules_queue(bench):
    a, _ = bench.pair()
    statuses = bench.modules['a'].statuses
    wait_for(lambda: len(statuses) > 40, lambda: [a.send(name, bytes(84)) for name in 'bc'])
    assert statuses.count(NO_BUFFERS) < len(statuses) / 4


def test_line_noise_and_malformed_messages_cost_only_themselves(bench):
    a, b = bench.pair()
    for kind in range(256):
        for padding in (0, 3, 12):
            body = bytes([kind]) + b'\xff' * padding
            bench.modules['a'].emit(bytes([0x7E, 0, len(body), *body, 0xFF - sum(body) % 256]))
    bench.modules['a'].emit(b'\x7e\xff\xff')  # a garbled length
    carry(b, a, 'a', bytes(range(84)))


@pytest.mark.parametrize(
    ('settings', 'words'),
    [
        ({'mode': 0}, 'run `d4l radio'),
        ({'payload_bytes': 66}, 'set payload_bytes to 66'),
        ({'payload_bytes': 66, 'NP': 255, 'EE': 1}, 'set payload_bytes to 66'),
        ({'baud_rate': 9600}, 'too slow'),
        ({**DIGIMESH, 'payload_bytes': 73}, 'set payload_bytes to 73'),
        ({**DIGIMESH, 'payload_bytes': 65, 'EE': 1}, 'set payload_bytes to 65'),
        ({**DIGIMESH, 'payload_bytes': 60, 'EE': 1}, 'turn off encryption'),
        ({'payload_bytes': 57}, 'turn off APS security'),
        ({'AI': 0x21}, 'CE=1 on exactly one'),
        ({'AI': 0x23}, 'join window is closed'),
        ({'AI': 0xAF}, 'key is refused'),
        ({'AI': 0x21, 'HV': None}, 'CE=1 on exactly one'),
        ({**IEEE_802_15_4, 'AI': 0xFF}, 'leave CE and A1 at 0'),
    ],
)
def test_a_module_that_misfits_is_named(bench, settings, words):
    a = bench.link('a', **settings)
    wait_for(lambda: words in a.problem)


def test_encrypted_digimesh_carries_a_teams_longest_packet(bench):
    team = dataclasses.replace(TEAM, payload_bytes=65)
    a, b = bench.pair(team=team, payload_bytes=65, EE=1, **DIGIMESH)
    carry(a, b, 'b', bytes(range(team.block_length + PACKET_OVERHEAD)))


def test_digimesh_that_declares_256_bytes_is_not_held_to_zigbees_limit(bench):
    a, b = bench.pair(payload_bytes=256, EE=1, **DIGIMESH)  # as at 900 MHz
    carry(a, b, 'b', bytes(84))


def test_a_library_that_is_too_old_is_named(monkeypatch):
    monkeypatch.setattr('digi.xbee.__version__', '1.4.0')
    with pytest.raises(InputError, match=r'digi-xbee>=1\.4\.1'):
        runpy.run_path(xbee_module.__file__)


def test_a_limit_that_the_module_does_not_declare_is_named_once_it_bites(bench):
    a, _ = bench.pair(payload_bytes=66, NP=None)
    wait_for(lambda: 'too large' in a.problem, lambda: a.send('b', bytes(84)))
    assert TOO_LARGE in bench.modules['a'].statuses


def test_another_robots_module_is_named(bench):
    members = (dataclasses.replace(TEAM.members[0], address='0013A200000000FF'), *TEAM.members[1:])
    a = bench.link('a', dataclasses.replace(TEAM, members=members))
    wait_for(lambda: ADDRESSES['a'] in a.problem and '0013A200000000FF' in a.problem)


def test_no_port_is_guessed():
    with pytest.raises(InputError, match=r'radio\.port'):
        XBeeLink('a', TEAM, RadioParameters())
