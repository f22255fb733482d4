"""Reads what is left of a bag file that was never closed.

`rosbags` needs the index that a recorder writes last. These readers go from the front instead, and stop at the first
record that is not whole.
"""

from __future__ import annotations

import bz2
import io
import sqlite3
import struct
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

__all__ = ['MCAP_MAGIC', 'ROS1_MAGIC', 'SQLITE_MAGIC', 'Record', 'scan_mcap', 'scan_ros1', 'scan_sqlite', 'zstd']

MCAP_MAGIC = b'\x89MCAP0\r\n'
ROS1_MAGIC = b'#ROSBAG V2.0\n'
SQLITE_MAGIC = b'SQLite format 3\0'
MAX_RECORD_BYTES = 2**30  # a longer one is taken for damage

_DECOMPRESSORS: dict[bytes, Callable[[], bz2.BZ2Decompressor | zstd.ZstdDecompressor]] = {
    b'bz2': bz2.BZ2Decompressor,
    b'lz4': lz4.frame.LZ4FrameDecompressor,
    b'zstd': zstd.ZstdDecompressor,
}
# What parsing or decompressing arbitrary bytes can raise.
_DAMAGE = (EOFError, KeyError, ValueError, OSError, RuntimeError, struct.error, zstd.ZstdError)


class Record(NamedTuple):
    """One message, still serialised."""

    time_ns: int
    topic: str
    type: str
    data: bytes


def scan_mcap(path: Path) -> Iterator[Record]:
    schema, channel, message, data_end = 3, 4, 5, 15
    types: dict[int, str] = {0: ''}
    channels: dict[int, tuple[str, str]] = {}
    with path.open('rb') as file, suppress(*_DAMAGE):
        file.seek(len(MCAP_MAGIC))
        for opcode, body in _mcap_records(file):
            if opcode == schema:
                (schema_id,) = _unpack('<H', body)
                types[schema_id] = _sized(body).decode()
            elif opcode == channel:
                channel_id, schema_id = _unpack('<HH', body)
                topic, encoding = _sized(body).decode(), _sized(body)
                channels[channel_id] = topic, types[schema_id] if encoding == b'cdr' else ''
            elif opcode == message:
                channel_id, _, time_ns, _ = _unpack('<HIQQ', body)
                yield Record(time_ns, *channels[channel_id], body.read())
            elif opcode in (0, data_end):  # a power cut can leave zeros
                return


def _mcap_records(stream: BinaryIO, *, in_chunk: bool = False) -> Iterator[tuple[int, BinaryIO]]:
    chunk = 6
    while head := stream.read(9):
        opcode, size = struct.unpack('<BQ', head)
        if opcode != chunk or in_chunk:
            yield opcode, io.BytesIO(_exactly(stream, size))
            continue
        body = io.BytesIO(stream.read(min(size, MAX_RECORD_BYTES)))
        _unpack('<QQQI', body)  # times, size and checksum
        compression = _sized(body)
        (length,) = _unpack('<Q', body)
        yield from _mcap_records(_inflate(compression, body.read(min(length, MAX_RECORD_BYTES))), in_chunk=True)


def scan_ros1(path: Path) -> Iterator[Record]:
    message, connection = b'\x02', b'\x07'
    connections: dict[bytes, tuple[str, str]] = {}
    with path.open('rb') as file, suppress(*_DAMAGE):
        file.seek(len(ROS1_MAGIC))
        for header, data in _ros1_records(file):
            if header[b'op'] == connection:
                kind = _ros1_fields(data)[b'type'].decode().replace('/', '/msg/')
                connections[header[b'conn']] = header[b'topic'].decode(), kind
            elif header[b'op'] == message:
                seconds, nanoseconds = struct.unpack('<II', header[b'time'])
                yield Record(seconds * 10**9 + nanoseconds, *connections[header[b'conn']], data)


def _ros1_records(stream: BinaryIO, *, in_chunk: bool = False) -> Iterator[tuple[dict[bytes, bytes], bytes]]:
    chunk = b'\x05'
    while head := stream.read(4):
        header = _ros1_fields(_exactly(stream, *struct.unpack('<I', head)))
        (size,) = _unpack('<I', stream)
        if header[b'op'] != chunk or in_chunk:
            yield header, _exactly(stream, size)
            continue
        # The recorder fills in a chunk's size when it closes the chunk, so the last one may say zero.
        data = stream.read(min(size or MAX_RECORD_BYTES, MAX_RECORD_BYTES))
        yield from _ros1_records(_inflate(header[b'compression'], data), in_chunk=True)


def _ros1_fields(data: bytes) -> dict[bytes, bytes]:
    stream, fields = io.BytesIO(data), {}
    while stream.tell() < len(data):
        name, _, value = _sized(stream).partition(b'=')
        fields[name] = value
    return fields


def scan_sqlite(path: Path) -> Iterator[Record]:
    # Messages may still be in the write-ahead log, which an immutable database ignores.
    mode = 'mode=ro' if has_write_ahead_log(path) else 'immutable=1'
    with suppress(sqlite3.Error), closing(sqlite3.connect(f'{path.resolve().as_uri()}?{mode}', uri=True)) as database:
        database.execute('PRAGMA writable_schema = ON')  # lets SQLite open a file shorter than its header says
        topics = {key: (name, kind) for key, name, kind in database.execute('SELECT id, name, type FROM topics')}
        for key, time_ns, data in database.execute('SELECT topic_id, timestamp, data FROM messages ORDER BY id'):
            if key in topics and isinstance(time_ns, int) and isinstance(data, bytes):
                yield Record(time_ns, *topics[key], data)


def has_write_ahead_log(path: Path) -> bool:
    log = path.with_name(f'{path.name}-wal')
    return log.is_file() and log.stat().st_size > 0


def _inflate(compression: bytes, data: bytes) -> BinaryIO:
    """Decompress as much of a chunk as there is."""
    if compression not in (b'', b'none'):
        data = _DECOMPRESSORS[compression]().decompress(data, MAX_RECORD_BYTES)
    return io.BytesIO(data)


def _exactly(stream: BinaryIO, size: int) -> bytes:
    if size > MAX_RECORD_BYTES or len(data := stream.read(size)) < size:
        raise EOFError
    return data


def _unpack(layout: str, stream: BinaryIO) -> tuple[int, ...]:
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))


def _sized(stream: BinaryIO) -> bytes:
    return _exactly(stream, *_unpack('<I', stream))
