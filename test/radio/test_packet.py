"""Seeded properties of the format, of the window, and of a session that reads whatever it is given."""

import contextlib
import json
import math
import random
from pathlib import Path

import numpy as np
import pytest
from radio_helpers import SIGNATURE, block, fields

from d4l_ros.radio import packet as wire
from d4l_ros.radio.packet import BadPacket, Data, Hello
from d4l_ros.radio.session import Session, Unconfirmed
from d4l_ros.radio.window import WIDTH, Window
from d4l_ros.values import PACKET_OVERHEAD, Block, Kind

FIXTURE = json.loads((Path(__file__).parents[1] / 'fixtures/packets_v1.json').read_text())
KEY = bytes.fromhex(FIXTURE['key'])


def session(name, other, key=KEY):
    return Session(name, 'ab'.index(name), other, key, lambda _: bytes.fromhex(FIXTURE['tickets'][name]))


def greeted():
    a, b = session('a', 'b'), session('b', 'a')
    with pytest.raises(Unconfirmed):
        b.read(a.write_hello(SIGNATURE, asks=True), None)
    a.read(b.write_hello(None, asks=True), SIGNATURE)
    return a, b


def random_content(rng):
    sender, counter = rng.randrange(256), rng.getrandbits(32)
    if rng.random() < 0.3:
        signature = rng.choice([None, 0, rng.getrandbits(32)])
        tickets = rng.randbytes(6), rng.randbytes(6)
        return Hello(sender, counter, rng.random() < 0.5, *tickets, rng.getrandbits(32), signature)
    scale = float(np.float16(rng.uniform(-1, 1) * 10 ** rng.uniform(-8, 4.8)))
    values = rng.randbytes(rng.randrange(65))
    return Data(sender, counter, rng.choice(list(Kind)), rng.randrange(256), rng.getrandbits(24), scale, values)


def mutated(packet, rng):
    start = rng.randrange(len(packet))
    return packet[:start] + rng.randbytes(rng.randrange(4)) + packet[start + rng.choice([0, 1, 2, 99]) :]


def test_version_1_is_written_and_read_as_it_always_was():
    a, b = session('a', 'b'), session('b', 'a')
    sent = Block(SIGNATURE, 'a', 'b', Kind.REGRESSOR, 7, 0x010203, 0.125, np.array([-128, -1, 0, 127], np.int8))
    assert a.write_hello(SIGNATURE, asks=True).hex() == FIXTURE['a_calls']
    with pytest.raises(Unconfirmed):
        b.read(bytes.fromhex(FIXTURE['a_calls']), None)
    assert b.write_hello(None, asks=True).hex() == FIXTURE['b_answers']
    a.read(bytes.fromhex(FIXTURE['b_answers']), SIGNATURE)
    assert a.write_block(sent).hex() == FIXTURE['a_sends']
    assert fields(b.read(bytes.fromhex(FIXTURE['a_sends']), None)) == fields(sent)


def test_parsing_undoes_encoding_within_the_stated_size():
    rng = random.Random(0)
    for _ in range(3000):
        content = random_content(rng)
        packet = wire.encode(content, KEY, b'context')
        assert wire.parse(packet) == content
        assert len(packet) == (len(content.values) + PACKET_OVERHEAD if isinstance(content, Data) else 35)


def test_any_bytes_are_refused_or_are_the_one_spelling_of_finite_content():
    rng = random.Random(1)
    accepted = 0
    for _ in range(20000):
        packet = mutated(wire.encode(random_content(rng), KEY, b''), rng)
        with contextlib.suppress(BadPacket):
            content = wire.parse(packet)
            accepted += 1
            assert wire.encode(content, KEY, b'')[:-8] == packet[:-8]
            assert isinstance(content, Hello) or (math.isfinite(content.scale) and len(content.values) <= 64)
    assert 2000 < accepted < 18000


@pytest.mark.parametrize('scale', [math.inf, -math.inf, math.nan])
def test_a_scale_that_is_not_finite_is_malformed(scale):
    with pytest.raises(BadPacket, match='malformed'):
        wire.parse(wire.encode(Data(0, 1, Kind.REGRESSOR, 0, 0, scale, b'\1'), KEY, b''))


def test_no_flipped_bit_cut_or_addition_passes_or_spoils_the_original():
    a, b = greeted()
    for packet in (a.write_block(block('a', 'b')), a.write_hello(SIGNATURE, asks=False)):
        number = int.from_bytes(packet, 'big')
        flipped = [(number ^ 1 << bit).to_bytes(len(packet), 'big') for bit in range(8 * len(packet))]
        for damaged in [*flipped, *(packet[:length] for length in range(len(packet))), packet + b'\0', packet * 9]:
            with pytest.raises(BadPacket) as refusal:
                b.read(damaged, SIGNATURE)
            assert refusal.type is not Unconfirmed
        assert b.read(packet, SIGNATURE)


def test_a_packet_holds_only_for_its_key_its_recipient_and_its_direction():
    a, _ = greeted()
    hello = a.write_hello(SIGNATURE, asks=True)
    for reader in (session('b', 'a', bytes(32)), session('b', 'a', b''), session('b', 'c'), a):
        with pytest.raises(BadPacket, match='fail authentication'):
            reader.read(hello, SIGNATURE)


def test_the_window_agrees_with_a_set():
    rng = random.Random(2)
    window, seen, highest = Window(), set(), 0
    for _ in range(20000):
        counter = max(0, highest + rng.choice([rng.randint(-4, 4), rng.randint(-140, 3), rng.randint(-2000, 200)]))
        expected = counter > max(0, highest - WIDTH) and counter not in seen
        assert window.accept(counter) == expected
        if expected:
            seen.add(counter)
            highest = max(highest, counter)
    assert window.loss == 1 - sum(highest - age in seen for age in range(WIDTH)) / WIDTH
