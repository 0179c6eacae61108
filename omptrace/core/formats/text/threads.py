"""Separates sub-values that ran on several threads and wrote to one file.

With M sub-values every entity id is n * M + its sub-value, n counting from 1. Each sub-value is
a run of its own, so they are shown one after another; those that must wait go to a scratch file.
"""

from collections import defaultdict
from collections.abc import Iterator
from tempfile import TemporaryFile
from typing import IO

import numpy as np

from omptrace.core.formats.text.rows import Rows, join, last_before, size, take, where
from omptrace.core.journal import NO_ENTITY, Op
from omptrace.core.journal.schema import Column

MOST_SUB_VALUES = 1024
_SAMPLE = 4000  # Events around the first sign of threads.


class Threads:
    def __init__(self) -> None:
        self.count = 1
        self._smallest_id = np.iinfo("i4").max
        self._held: Rows | None = None  # One block, since a thread can be silent for long.
        self._first = self._latest = 0
        self._scratch: IO[bytes] | None = None
        self._waiting: dict[int, list[int]] = defaultdict(list)
        self._names: list[str] = []

    def sift(self, rows: Rows, hold: bool) -> Rows:
        """Those rows of the first sub-value that can be shown now."""
        if self.count == 1 and self._smallest_id > 1:
            ids = rows["entity"]
            self._smallest_id = int(ids.min(initial=self._smallest_id, where=ids > NO_ENTITY))
            fresh = size(rows)
            rows, self._held = join([self._held, rows]) if self._held else rows, None
            self._detect(rows)
            if (
                hold
                and self.count == 1
                and self._smallest_id > 1
                and fresh < size(rows) + self._begun
            ):
                self._held = take(rows, slice(size(rows) - fresh, None))
                rows = take(rows, slice(size(rows) - fresh))
            self._begun = 1
        return rows if self.count == 1 else self._set_aside(rows)

    _begun = 0

    def others(self) -> Iterator[Iterator[Rows]]:
        """The rows of each remaining sub-value."""
        for sub_value in sorted(self._waiting):
            yield (self._load(offset) for offset in self._waiting[sub_value])

    def close(self) -> None:
        if self._scratch:
            self._scratch.close()

    def _detect(self, rows: Rows) -> None:
        marks = where(rows["op"], Op.FIRE, Op.TICK, Op.ENTER)
        entity, time = rows["entity"][marks], rows["time"][marks]
        fired = rows["op"][marks] != Op.ENTER.value
        clashes = _clashes(entity, time, fired) if self._smallest_id > 1 else marks[:0]
        if not len(clashes):
            return
        low = max(int(clashes[0]) - _SAMPLE // 4, 0)
        sample = np.arange(low, min(low + _SAMPLE, len(marks)))
        sample = np.union1d(sample, np.arange(0, len(marks), 1 + len(marks) // _SAMPLE))
        ids, best = np.unique(entity), -1
        for count in range(2, min(self._smallest_id, MOST_SUB_VALUES) + 1):
            lanes = entity[sample] % count
            order = lanes.argsort(kind="stable")
            apart = np.append(lanes[order][1:] == lanes[order][:-1], False)
            if len(
                _clashes(entity[sample][order], time[sample][order], fired[sample][order] & apart)
            ):
                continue
            successors = int(np.isin(ids + count, ids).sum())
            if successors > best:
                self.count, best = count, successors
        self._first = self._latest = int(entity[0]) % self.count

    def _set_aside(self, rows: Rows) -> Rows:
        lanes = rows["entity"] % self.count
        owned = np.flatnonzero(rows["entity"] != NO_ENTITY)
        notes = np.flatnonzero(rows["entity"] == NO_ENTITY)
        lanes[notes] = last_before(owned, notes, lanes[owned], self._latest)
        self._latest = int(lanes[-1]) if len(lanes) else self._latest
        self._names = list(rows)
        for lane in set(np.unique(lanes).tolist()) - {self._first}:
            self._scratch = self._scratch or TemporaryFile()  # noqa: SIM115
            self._waiting[lane].append(self._scratch.tell())
            for column in take(rows, lanes == lane).values():
                np.save(self._scratch, column)
        return take(rows, lanes == self._first)

    def _load(self, offset: int) -> Rows:
        assert self._scratch is not None
        self._scratch.seek(offset)
        return {name: np.load(self._scratch) for name in self._names}


def _clashes(entity: Column, time: Column, fired: Column) -> Column:
    """Where time goes back after an event while some entity carries on, as no new case would."""
    back = np.flatnonzero((time[1:] < time[:-1]) & fired[:-1]) + 1
    if not len(back):
        return back
    _, first, which = np.unique(entity, return_index=True, return_inverse=True)
    oldest_to_come = np.minimum.accumulate(first[which][::-1])[::-1]
    clashes: Column = back[oldest_to_come[back] < back]
    return clashes
