"""Finds one entity's rows in a long case without looking at everyone else's."""

import threading
from collections import Counter
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from omptrace.core.journal import NO_ENTITY, Column, Journal
from omptrace.core.journal.columns import run_starts
from omptrace.core.journal.growable import GrowableArray

SEGMENT = 1 << 19  # Rows that are indexed at once.
SCANS_AN_INDEX = 16


class _Segment(NamedTuple):
    """The ids that occur in a segment: their range, and their place in `_Index.ids`."""

    least: int
    most: int
    first: int
    stop: int


class _Index:
    """The row numbers of some whole segments, each in order of entity."""

    def __init__(self) -> None:
        self.segments: dict[int, _Segment] = {}  # By first row.
        self._lock = threading.Lock()  # Background work asks too.
        self._scans = Counter[int]()
        self._rows, self._ids, self._bounds = (GrowableArray("i4") for _ in range(3))

    def add(self, journal: Journal, first: int) -> None:
        # Sorting entity and row packed in one number is far quicker than a stable argsort.
        packed = journal["entity"][first : first + SEGMENT].astype("i8") << 32
        packed |= np.arange(first, first + SEGMENT)
        packed.sort()
        entities = (packed >> 32).astype("i4")
        starts = run_starts(entities)
        ids = entities[starts]
        with self._lock:
            size, bounds = len(self._bounds.values), np.hstack([starts, SEGMENT])
            bounds += len(self._rows.values)
            self._rows.extend(packed.astype("i4"))
            self._ids.values = self._ids.values[:size]  # In case the last call found no room.
            self._ids.extend(np.hstack([ids, NO_ENTITY]))
            self._bounds.extend(bounds)
        least = ids[ids > NO_ENTITY].min(initial=ids[-1])
        self.segments[first] = _Segment(int(least), int(ids[-1]), size, size + len(ids))

    def is_worth_having(self, journal: Journal, first: int) -> bool:
        """Whether a segment is indexed, as it is once scanning it has cost about as much."""
        self._scans[first] += 1
        if first not in self.segments and self._scans[first] > SCANS_AN_INDEX:
            self.add(journal, first)
        return first in self.segments

    def rows(self, segment: _Segment, entity: int) -> Column:
        ids = self._ids.values[segment.first : segment.stop]
        place = segment.first + int(ids.searchsorted(np.int32(entity)))
        if self._ids.values.item(place) == entity:
            return self._rows.values[slice(*self._bounds.values[place : place + 2])]
        return self._rows.values[:0]


_indexes: WeakKeyDictionary[Journal, _Index] = WeakKeyDictionary()


def _index_of(journal: Journal) -> _Index:
    return _indexes.get(journal) or _indexes.setdefault(journal, _Index())


def rows_of_entity(journal: Journal, entity: int, start: int, stop: int) -> Column:
    """An entity's rows from `start` up to `stop`, rising."""
    entities, index, parts = journal["entity"], _index_of(journal), [np.empty(0, "i4")]
    for first in range(start - start % SEGMENT, stop, SEGMENT):
        segment = index.segments.get(first)
        if segment and entity != NO_ENTITY and not segment.least <= entity <= segment.most:
            continue  # Most of a very long case is before or after one life.
        low, high = max(first, start), min(first + SEGMENT, stop)
        if high - low == SEGMENT and index.is_worth_having(journal, first):
            parts.append(index.rows(index.segments[first], entity))
        else:
            parts.append(np.flatnonzero(entities[low:high] == entity).astype("i4") + low)
    return np.concatenate(parts)


def index_latest_case(journal: Journal) -> None:
    """Index as rows arrive, so that the first seek into a long case does not pay for it all."""
    start, index = journal.case_start(max(len(journal) - 1, 0)), _index_of(journal)
    for first in range(start + -start % SEGMENT, len(journal) - SEGMENT + 1, SEGMENT):
        if first not in index.segments:
            index.add(journal, first)
