"""Joins the evidence of several files."""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence

from d4l_ros.errors import InputError
from d4l_ros.learning.evidence.knowledge import Evidence
from d4l_ros.learning.evidence.log import MAX_AUTHORS, Entry, Log
from d4l_ros.learning.evidence.thinning import thin

EARLIEST = 1e9  # s since 1970; a calendar that reads less has not been set


def aged(evidence: Evidence, now: float, calendar: float) -> list[Entry]:
    """The entries of a file, for a clock that reads `now` at that time of the calendar."""
    saved = evidence.epoch + evidence.now
    idle = max(calendar - saved, 1.0) if evidence.epoch and EARLIEST < saved <= calendar + 1 else math.inf
    return [entry._replace(felt=entry.felt - evidence.now + now, idle=entry.idle + idle) for entry in evidence.entries]


def joined(parts: Sequence[Evidence], without: Collection[str] = ()) -> Evidence:
    """In any order. The teaching of those it is `without` is undone, so that no teammate brings it back."""
    if len({entry.author for part in parts for entry in part.entries}) > MAX_AUTHORS:
        raise InputError(f'These models hold over {MAX_AUTHORS} robots; merge fewer of them.')
    latest = max(part.epoch + part.now if part.epoch else 0.0 for part in parts)
    log = Log(entries=sorted(entry for part in parts for entry in aged(part, 0.0, latest)))
    for author in sorted(without):
        log.undo(author, -math.inf, 0.0)
    thin(log)
    return Evidence(tuple(log.entries.values()), epoch=latest)
