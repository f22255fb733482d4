"""Blocks, teams and ports for the tests of the radio."""

import contextlib
import socket
import time

import numpy as np
import yaml

from d4l_ros.files.key_file import create_key
from d4l_ros.values import Block, Kind, Member, Roster

SIGNATURE = 0xD4D4D4D4


def block(sender, recipient, step=1, *, length=64, signature=SIGNATURE):
    """A block whose values follow from its step, so that any damage shows."""
    values = (np.arange(length) * 5 + step).astype(np.int8)
    return Block(signature, sender, recipient, Kind(step % len(Kind)), step % 256, step, 0.125, values)


def fields(block):
    names = ('version', 'signature', 'sender', 'recipient', 'kind', 'index', 'step', 'scale')
    return *(getattr(block, name) for name in names), bytes(block.values)


def addressed_team(addresses, **settings):
    members = tuple(Member(name, address) for name, address in addresses.items())
    return Roster(members, Roster.complete(list(addresses)).neighbours, **settings)


def write_team(folder, addresses, **settings):
    """Write a team file with a key beside it."""
    robots = [{'name': name, 'address': address} for name, address in addresses.items()]
    (folder / 'team.yaml').write_text(yaml.safe_dump({**settings, 'robots': robots}))
    create_key(folder / 'team.key')
    return folder / 'team.yaml'


def loopback_addresses(names):
    with contextlib.ExitStack() as stack:
        sockets = {name: stack.enter_context(socket.socket(type=socket.SOCK_DGRAM)) for name in names}
        for holder in sockets.values():
            holder.bind(('127.0.0.1', 0))
        return {name: f'127.0.0.1:{holder.getsockname()[1]}' for name, holder in sockets.items()}


def wait_for(condition, meanwhile=lambda: None):
    """Return the condition's first true result. Only a failing test waits long."""
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline, 'the condition never held'
        meanwhile()
        time.sleep(0.02)
    return result
