"""A bag file's messages in a temporary table, from which a topic is read in a time that depends on it alone."""

from __future__ import annotations

import heapq
import shutil
import sqlite3
import weakref
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from d4l_ros.bags.salvage import Record


class Spool:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database
        weakref.finalize(self, database.close)

    @classmethod
    def of(cls, records: Iterable[Record], folder: Path) -> Spool | None:
        """None if they would take over half of the room that is left there."""
        path = folder / 'spool'
        database = sqlite3.connect(path, check_same_thread=False)
        try:
            (page_size,) = database.execute('PRAGMA page_size').fetchone()
            database.executescript(
                f"""
                PRAGMA max_page_count = {shutil.disk_usage(folder).free // 2 // page_size + 1};
                PRAGMA journal_mode = OFF;
                PRAGMA synchronous = OFF;
                CREATE TABLE records (time_ns, topic, type, data);
                CREATE INDEX by_topic ON records (topic);
                """
            )
            with database:
                database.executemany('INSERT INTO records VALUES (?, ?, ?, ?)', records)
        except (sqlite3.Error, OverflowError):  # the latter for a log time that only damage gives
            database.close()
            return None
        finally:
            path.unlink()  # it lasts while it is open, and so does not outlive a process that is killed
        return cls(database)

    def records(self, topics: Collection[str]) -> Iterator[Record]:
        """In the order in which they were given."""
        query = 'SELECT rowid, * FROM records WHERE topic = ? ORDER BY rowid'
        for _, *fields in heapq.merge(*(self._database.execute(query, (topic,)) for topic in topics)):
            yield Record(*fields)
