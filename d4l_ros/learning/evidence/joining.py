"""Joins the evidence of several files, in which one robot's name may stand for several days' work."""

from __future__ import annotations

import dataclasses
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np

from d4l_ros.errors import InputError
from d4l_ros.learning.evidence.doubt import Doubts
from d4l_ros.learning.evidence.knowledge import Evidence, covering
from d4l_ros.learning.evidence.ledger import MAX_AUTHORS, NOTICE_SLOT, PROTOTYPE_SLOTS, Entry, Ledger
from d4l_ros.learning.evidence.own_prototypes import REACH
from d4l_ros.learning.evidence.prototypes import RETRACTED, Prototypes
from d4l_ros.learning.likeness import plain_distances


def joined(parts: Sequence[Evidence], without: Collection[str] = ()) -> Evidence:
    """In any order. The teaching of those it is `without` is retracted, so that no teammate brings it back."""
    by_author: dict[str, set[Entry]] = defaultdict(set)
    for part in parts:
        for entry in part.entries:
            by_author[entry.author].add(entry._replace(felt=entry.felt - part.now))
    if len(by_author) > MAX_AUTHORS:
        raise InputError(f'These models hold over {MAX_AUTHORS} robots; merge fewer of them.')
    ledger = Ledger()
    for author, entries in sorted(by_author.items()):
        for entry in entries:
            ledger.merge(entry)
        if author in without:
            for slot in {entry.slot for entry in entries if entry.slot != NOTICE_SLOT}:
                ledger.write(author, slot, RETRACTED, 0.0)
        else:
            _rescue(sorted(entries), ledger)
    doubts = (
        frozenset().union(*(getattr(part.doubts, field.name) for part in parts)).difference(without)
        for field in dataclasses.fields(Doubts)
    )
    return Evidence(tuple(sorted(ledger.entries.values())), 0.0, Doubts(*doubts))


def _rescue(entries: list[Entry], ledger: Ledger) -> None:
    """Give other slots to one author's prototypes that have lost theirs to other ground."""
    author = entries[0].author
    kept = [entry for entry in entries if ledger.entries[entry.key] == entry and len(Prototypes.of([entry]))]
    count = len(kept)
    for entry in entries:
        one, others = Prototypes.of([entry]), Prototypes.of(kept)
        if len(one) and ledger.entries[entry.key].body != RETRACTED:
            alike = others.statistics[others.slippery == one.slippery]
            if plain_distances(one.statistics, alike).min(initial=np.inf) > REACH / 2:
                kept.append(entry)
    rows = covering(Prototypes.of(kept), PROTOTYPE_SLOTS)
    taken = {kept[row].slot for row in rows if row < count}
    free = sorted(set(range(PROTOTYPE_SLOTS)) - taken, key=lambda slot: ((author, slot) in ledger.entries, slot))
    for slot, row in zip(free, rows[rows >= count], strict=False):
        ledger.write(author, slot, kept[row].body, kept[row].felt)
