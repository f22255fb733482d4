from contextlib import closing

import pytest
from radio_helpers import addressed_team, loopback_addresses, wait_for

from d4l_ros.errors import InputError
from d4l_ros.links.udp import UdpLink


@pytest.mark.parametrize('host', ['127.0.0.1', 'localhost'])
def test_packets_reach_a_neighbour_that_starts_late_and_restarts(host):
    addresses = {name: address.replace('127.0.0.1', host) for name, address in loopback_addresses('ab').items()}
    team = addressed_team(addresses, link='udp')
    with closing(UdpLink('a', team)) as a:
        for packet in (bytes(range(84)), b'again'):
            with closing(UdpLink('b', team)) as b:
                assert wait_for(b.receive, lambda packet=packet: a.send('b', packet))[0] == packet
        assert a.receive() == []
        assert not a.problem


def test_a_port_in_use_gives_one_sentence():
    team = addressed_team(loopback_addresses('ab'), link='udp')
    with closing(UdpLink('a', team)), pytest.raises(InputError, match='Cannot listen on UDP port'):
        UdpLink('a', team)
