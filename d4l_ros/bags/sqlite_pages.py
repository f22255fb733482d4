"""Finds the rows of a bag's `messages` table in the pages of a cut SQLite file.

SQLite reaches rows through interior pages, which it writes after the leaves that they point to. So a cut can hide
every row from SQLite though most are intact. The layout is that of https://www.sqlite.org/fileformat2.html.
"""

from __future__ import annotations

import io
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

_TABLE_LEAF = 13
_INTEGER_BYTES = {1: 1, 2: 2, 3: 3, 4: 4, 5: 6, 6: 8, 8: 0, 9: 0}  # by serial type; 8 and 9 stand for 0 and 1


def message_rows(path: Path) -> Iterator[tuple[int, int, int, bytes]]:
    """Yield id, topic id, timestamp and data in the order of the file, until one is not whole."""
    with path.open('rb') as file:
        pages = _Pages(file)
        for number in range(2, pages.count + 1):
            page = pages.read(number)
            if page[0] != _TABLE_LEAF:
                continue
            (n_cells,) = struct.unpack_from('>H', page, 3)
            for offset in struct.unpack_from(f'>{n_cells}H', page, 8):
                cell = io.BytesIO(page[offset:])
                size, row_id = _varint(cell), _varint(cell)
                if message := _message(pages.payload(cell, size)):
                    yield row_id, *message


class _Pages:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        size, reserved = struct.unpack_from('>HxxB', file.read(21), 16)
        self._size = 65536 if size == 1 else size
        self._usable = self._size - reserved
        if self._usable < 480:
            raise ValueError('no such page size')
        self.count = file.seek(0, io.SEEK_END) // self._size

    def read(self, number: int) -> bytes:
        if not 1 <= number <= self.count:
            raise EOFError
        self._file.seek((number - 1) * self._size)
        return self._file.read(self._usable)

    def payload(self, cell: BinaryIO, size: int) -> bytes:
        """Join the part in the cell with those on overflow pages, each of which begins with a link to the next."""
        most, least = self._usable - 35, (self._usable - 12) * 32 // 255 - 23
        if size <= most:
            return cell.read(size)
        if size > self.count * self._size:
            raise EOFError
        local = least + (size - least) % (self._usable - 4)
        payload = bytearray(cell.read(local if local <= most else least))
        link = cell.read(4)
        while len(payload) < size:
            page = self.read(int.from_bytes(link, 'big'))
            link = page[:4]
            payload += page[4:]
        return bytes(payload[:size])


def _message(payload: bytes) -> tuple[int, int, bytes] | None:
    """Of a bag's tables, only `messages` has rows of a key, two integers and a blob."""
    record = io.BytesIO(payload)
    header_size, types = _varint(record), []
    while record.tell() < header_size:
        types.append(_varint(record))
    match types:
        case [0, topic, time, blob] if {topic, time} <= _INTEGER_BYTES.keys() and blob >= 12 and blob % 2 == 0:
            return _integer(record, topic), _integer(record, time), record.read()
    return None


def _integer(record: BinaryIO, serial_type: int) -> int:
    return int.from_bytes(record.read(_INTEGER_BYTES[serial_type]), 'big', signed=True) + (serial_type == 9)


def _varint(stream: BinaryIO) -> int:
    value = 0
    for _ in range(8):  # a ninth byte is for numbers that no bag reaches
        (byte,) = struct.unpack('B', stream.read(1))
        value = value << 7 | byte & 0x7F
        if byte < 0x80:
            return value
    raise ValueError('number too large')
