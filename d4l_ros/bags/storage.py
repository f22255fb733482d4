"""One file of a bag: mcap, sqlite3 or ROS 1, whole or cut short, compressed or not."""

from __future__ import annotations

import heapq
import shutil
import tempfile
import weakref
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from rosbags import rosbag1, rosbag2

from d4l_ros.bags import salvage
from d4l_ros.bags.definitions import RELEASED, TF_MESSAGE, readers_of
from d4l_ros.bags.salvage import Record, zstd
from d4l_ros.bags.spool import Spool
from d4l_ros.errors import InputError
from d4l_ros.messages.namespaces import absolute
from d4l_ros.values import SECOND

MAX_UNPACKED_BYTES = 64 * 2**30  # of one `.zstd` file

_ZSTD_MAGIC = b'\x28\xb5\x2f\xfd'
_SCANNERS = {
    salvage.MCAP_MAGIC: salvage.scan_mcap,
    salvage.ROS1_MAGIC: salvage.scan_ros1,
    salvage.SQLITE_MAGIC: salvage.scan_sqlite,
}
_REORDER_BYTES = 32 * 2**20  # with the count below, bounds the memory for sorting messages that were logged late
_REORDER_COUNT = 1000


class BagFile:
    """Knows a file's topics and time span, and holds it open only while it is being read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.topics: dict[str, str] = {}  # those with messages, by absolute name, and their types
        self.start_ns = self.end_ns = 0
        self.warning = ''
        self._definitions: dict[str, str] = {}  # by type
        self._sortable: Collection[str] = ()
        self._plain = self._unpack() if _head(path).startswith(_ZSTD_MAGIC) else path
        head = _head(self._plain)
        magic = next((magic for magic in _SCANNERS if head.startswith(magic)), None)
        if magic is None:
            what = 'not an mcap, sqlite3 or ROS 1 bag' if head else 'empty'
            raise InputError(f"{path} is {what}; give a bag's folder, or its .mcap, .db3 or .bag file.")
        self._scan = _SCANNERS[magic]
        self.is_ros1 = magic == salvage.ROS1_MAGIC
        self._indexed = not salvage.has_write_ahead_log(self._plain) and self._read_index()
        if not self._indexed:
            self._survey()

    def sort_by_topic(self, topics: Collection[str]) -> None:
        """Expect many readers, each of a few of these topics. Otherwise each would pass over all the others'."""
        self._sortable = topics

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """Yield the messages of these topics by log time, as far as the file can be read."""
        if present := {topic for topic in topics if topic in self.topics}:
            spool = self._spool if all(topic in self._sortable for topic in present) else None
            yield from spool.records(present) if spool else self._read(present)

    @cached_property
    def _spool(self) -> Spool | None:
        return Spool.of(self._read(self._sortable), self._temporary_folder())

    def _read(self, topics: Collection[str]) -> Iterator[Record]:
        n_read = 0
        if self._indexed:
            with suppress(Exception), self._reader() as reader:  # it lets through whatever its decompressors raise
                wanted = [c for c in reader.connections if absolute(c.topic) in topics]
                names = {c.id: (absolute(c.topic), _modern(c.msgtype)) for c in wanted}
                for connection, time_ns, data in reader.messages(wanted):
                    yield Record(time_ns, *names[connection.id], data)
                    n_read += 1
                return
        # A scan takes over where rosbags gave up, which it also does on sound files that are not quite in order.
        yield from _reordered(islice((record for record in self._scanned() if record.topic in topics), n_read, None))

    def deserialise(self, record: Record) -> Any:
        for store in readers_of(record.type, self._definitions.get(record.type, ''), self.is_ros1):
            with suppress(Exception):  # its generated code raises many kinds
                if self.is_ros1:
                    return store.deserialize_ros1(record.data, record.type)
                # rosbag2 can also compress message by message; a plain one starts with a zero.
                data = zstd.decompress(record.data) if record.data.startswith(_ZSTD_MAGIC) else record.data
                return store.deserialize_cdr(data, record.type)
        if record.type in RELEASED and not self._definitions.get(record.type):
            raise InputError(
                f'The bag does not define {record.type}, and a message fits no release that is known; '
                'record with record:=true, or as mcap.'
            )
        raise InputError(f'A message is not a valid {record.type}; check the disk and the recorder.')

    def _reader(self) -> rosbag1.Reader | rosbag2.Reader:
        return rosbag1.Reader(self._plain) if self.is_ros1 else rosbag2.Reader(self._plain)

    def _read_index(self) -> bool:
        try:
            with self._reader() as reader:
                topics = {absolute(c.topic): _modern(c.msgtype) for c in reader.connections if c.msgcount}
                self._definitions = {c.msgtype: c.msgdef.data for c in reader.connections if c.msgtype in RELEASED}
                span = reader.start_time, reader.end_time - 1
        except Exception:  # whatever is wrong with the index, the messages may be sound
            return False
        if topics:
            self.topics, (self.start_ns, self.end_ns) = topics, span
        return True

    def _survey(self) -> None:
        for record in self._scanned():
            if not self.topics:
                self.start_ns = self.end_ns = record.time_ns
            self.topics[record.topic] = record.type
            self.start_ns, self.end_ns = min(self.start_ns, record.time_ns), max(self.end_ns, record.time_ns)

    def _scanned(self) -> Iterator[Record]:
        time_ns = self.start_ns
        try:
            for time_ns, topic, kind, data in self._scan(self._plain):
                yield Record(time_ns, absolute(topic), _modern(kind), data)
        except salvage.DAMAGE:
            self.warning = (
                f'{self.path} was cut short or damaged, and is read as far as it goes '
                f'({(time_ns - self.start_ns) / SECOND:.1f} s); stop the recorder before the power, and copy it whole.'
            )

    def _temporary_folder(self) -> Path:
        """One that lasts as long as this object."""
        folder = Path(tempfile.mkdtemp(prefix='d4l-'))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        return folder

    def _unpack(self) -> Path:
        """Decompress into a file, as the readers need to seek."""
        plain = self._temporary_folder() / self.path.stem
        with zstd.open(self.path) as packed, plain.open('wb') as file, suppress(EOFError, zstd.ZstdError):
            while block := packed.read1(2**20):
                file.write(block)
                if file.tell() > MAX_UNPACKED_BYTES:
                    limit = MAX_UNPACKED_BYTES // 2**30
                    raise InputError(f'{self.path} unpacks past the limit of {limit} GiB; unpack it with `zstd -d`.')
        return plain


def _head(path: Path) -> bytes:
    with path.open('rb') as file:
        return file.read(16)


def _modern(kind: str) -> str:
    return TF_MESSAGE if kind == 'tf/msg/tfMessage' else kind


def _reordered(records: Iterable[Record]) -> Iterator[Record]:
    """Sort within a window: a recorder writes nearly, but not quite, in the order of its log times."""
    window: list[tuple[int, int, Record]] = []
    size = 0
    for count, record in enumerate(records):
        heapq.heappush(window, (record.time_ns, count, record))
        size += len(record.data)
        while size > _REORDER_BYTES or len(window) > _REORDER_COUNT:
            oldest = heapq.heappop(window)[-1]
            size -= len(oldest.data)
            yield oldest
    yield from (record for _, _, record in sorted(window))
