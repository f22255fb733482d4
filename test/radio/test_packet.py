"""Seeded properties of the format, of the window, and of a session that reads whatever it is given."""

import contextlib
import hmac
import json
import math
import random
from pathlib import Path

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers.aead import AESCCM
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


def read(packet, context):
    content = wire.parse(packet)
    return content if isinstance(content, Hello) else wire.unseal(content, KEY, context)


def test_version_1_is_refused_by_name():
    for packet in 'a_calls', 'a_sends':
        with pytest.raises(BadPacket, match='format version 1, not 2'):
            session('b', 'a').read(bytes.fromhex(FIXTURE[packet]), None)


def test_a_block_opens_as_the_docs_say_and_hides_its_values():
    (a, b), values = greeted(), np.arange(16, dtype=np.int8)
    sent = Block(SIGNATURE, 'a', 'b', Kind.SUMMARY, 7, 0x010203, 0.125, values)
    packet = a.write_block(sent)
    tickets = bytes.fromhex(FIXTURE['tickets']['a'] + FIXTURE['tickets']['b'])
    key = hmac.digest(KEY, b'\0a\0b\0' + tickets + SIGNATURE.to_bytes(4, 'big'), 'sha256')
    assert packet[:6].hex() == '240000000001'
    opened = AESCCM(key, 8).decrypt(bytes(9) + packet[2:6], packet[6:], packet[:6])
    assert opened == bytes.fromhex('07 010203 3000') + values.tobytes()
    assert values[:4].tobytes() not in packet
    assert fields(b.read(packet, None)) == fields(sent)


def test_no_restart_or_recorded_hello_makes_a_keystream_repeat():
    rng, hellos, sent = random.Random(3), {'a': [], 'b': []}, []

    def started(name):
        return Session(name, 'ab'.index(name), 'ab'.replace(name, ''), KEY, rng.randbytes)

    ends = {name: started(name) for name in 'ab'}
    for _ in range(4000):
        name, other = rng.sample('ab', 2)
        if rng.random() < 0.03:
            ends[name] = started(name)
        hellos[name].append(ends[name].write_hello(SIGNATURE, asks=True))
        with contextlib.suppress(BadPacket):
            if rng.random() < 0.5:  # the rest is lost, or arrives much later
                ends[other].read(rng.choice(hellos[name][-rng.choice([1, 50]) :]), SIGNATURE)
        if ends[name].can_send:
            sent.append(ends[name].write_block(block(name, other))[6:-8])
    assert len(set(sent)) == len(sent) > 2000


def test_parsing_undoes_encoding_within_the_stated_size():
    rng = random.Random(0)
    for _ in range(3000):
        content = random_content(rng)
        packet = wire.encode(content, KEY, b'context')
        assert read(packet, b'context') == content
        assert len(packet) == (len(content.values) + PACKET_OVERHEAD if isinstance(content, Data) else 35)


def test_any_bytes_are_refused_or_are_the_one_spelling_of_their_content():
    rng = random.Random(1)
    accepted = 0
    for _ in range(10000):
        packet = mutated(wire.encode(random_content(rng), KEY, b''), rng)
        with contextlib.suppress(BadPacket):
            if content := read(packet, b''):
                accepted += 1
                assert wire.encode(content, KEY, b'')[:-8] == packet[:-8]
    assert 500 < accepted < 5000


@pytest.mark.parametrize('scale', [math.inf, -math.inf, math.nan])
def test_a_scale_that_is_not_finite_is_malformed(scale):
    with pytest.raises(BadPacket, match='malformed'):
        read(wire.encode(Data(0, 1, Kind.REGRESSOR, 0, 0, scale, b'\1'), KEY, b''), b'')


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
