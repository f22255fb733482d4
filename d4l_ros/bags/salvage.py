"""Reads a bag file that `rosbags` cannot, most often because it was never closed.

`rosbags` needs the index that a recorder writes last. These scanners go from the front instead, and raise one of
`DAMAGE` where the file ends too soon or stops making sense.
"""

from __future__ import annotations

import bz2
import io
import sqlite3
import struct
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO, NamedTuple

import lz4.frame

from d4l_ros.bags.sqlite_pages import message_rows

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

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
DAMAGE = (EOFError, KeyError, ValueError, OSError, RuntimeError, sqlite3.Error, struct.error, zstd.ZstdError)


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
    with path.open('rb') as file:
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
            elif opcode == data_end:
                return
            elif opcode == 0:  # a power cut can leave zeros
                break
    raise EOFError


def _mcap_records(stream: BinaryIO, *, in_chunk: bool = False) -> Iterator[tuple[int, BinaryIO]]:
    chunk = 6
    while head := stream.read(9):
        opcode, size = struct.unpack('<BQ', head)
        if opcode != chunk or in_chunk:
            yield opcode, io.BytesIO(_exactly(stream, size))
            continue
        body = io.BytesIO(stream.read(min(size, MAX_RECORD_BYTES)))
        _, _, whole_size, checksum = _unpack('<QQQI', body)
        compression = _sized(body)
        (length,) = _unpack('<Q', body)
        records = _inflate(compression, body.read(min(length, MAX_RECORD_BYTES)))
        if checksum and len(records) == whole_size and zlib.crc32(records) != checksum:
            raise ValueError('wrong checksum')
        yield from _mcap_records(io.BytesIO(records), in_chunk=True)


def scan_ros1(path: Path) -> Iterator[Record]:
    message, chunk_info, connection = b'\x02', b'\x06', b'\x07'
    connections: dict[bytes, tuple[str, str]] = {}
    with path.open('rb') as file:
        file.seek(len(ROS1_MAGIC))
        for header, data in _ros1_records(file):
            if header[b'op'] == connection:
                kind = _ros1_fields(data)[b'type'].decode().replace('/', '/msg/')
                connections[header[b'conn']] = header[b'topic'].decode(), kind
            elif header[b'op'] == message:
                seconds, nanoseconds = struct.unpack('<II', header[b'time'])
                yield Record(seconds * 10**9 + nanoseconds, *connections[header[b'conn']], data)
            elif header[b'op'] == chunk_info:
                return
    raise EOFError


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
        yield from _ros1_records(io.BytesIO(_inflate(header[b'compression'], data)), in_chunk=True)


def _ros1_fields(data: bytes) -> dict[bytes, bytes]:
    stream, fields = io.BytesIO(data), {}
    while stream.tell() < len(data):
        name, _, value = _sized(stream).partition(b'=')
        fields[name] = value
    return fields


def scan_sqlite(path: Path) -> Iterator[Record]:
    # Messages may still be in the write-ahead log, which an immutable database ignores.
    mode = 'mode=ro' if has_write_ahead_log(path) else 'immutable=1'
    with closing(sqlite3.connect(f'{path.resolve().as_uri()}?{mode}', uri=True)) as database:
        database.execute('PRAGMA writable_schema = ON')  # lets SQLite open a file shorter than its header says
        topics = {key: (name, kind) for key, name, kind in database.execute('SELECT id, name, type FROM topics')}
        for _, key, time_ns, data in _sqlite_messages(database, path):
            if key in topics and isinstance(time_ns, int) and isinstance(data, bytes):
                yield Record(time_ns, *topics[key], data)


def _sqlite_messages(database: sqlite3.Connection, path: Path) -> Iterator[tuple[int, int, int, bytes]]:
    last_id = 0
    try:
        for row in database.execute('SELECT id, topic_id, timestamp, data FROM messages ORDER BY id'):
            last_id = row[0]
            yield row
    except sqlite3.DatabaseError:
        yield from (row for row in message_rows(path) if row[0] > last_id)
        raise


def has_write_ahead_log(path: Path) -> bool:
    log = path.with_name(f'{path.name}-wal')
    return log.is_file() and log.stat().st_size > 0


def _inflate(compression: bytes, data: bytes) -> bytes:
    """Decompress as much of a chunk as there is."""
    if compression in (b'', b'none'):
        return data
    return _DECOMPRESSORS[compression]().decompress(data, MAX_RECORD_BYTES)


def _exactly(stream: BinaryIO, size: int) -> bytes:
    if size > MAX_RECORD_BYTES or len(data := stream.read(size)) < size:
        raise EOFError
    return data


def _unpack(layout: str, stream: BinaryIO) -> tuple[int, ...]:
    return struct.unpack(layout, stream.read(struct.calcsize(layout)))


def _sized(stream: BinaryIO) -> bytes:
    return _exactly(stream, *_unpack('<I', stream))
