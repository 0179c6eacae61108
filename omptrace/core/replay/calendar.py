"""The event calendar at a position, in firing order."""

from collections.abc import Iterator
from itertools import islice
from math import inf
from typing import Any

import numpy as np
from sortedcontainers import SortedList

from omptrace.core.journal import NO_ROW, Fact, Flag, Journal, Op
from omptrace.core.journal.schema import Column
from omptrace.core.ordering import ORDERINGS, Pending

Key = tuple[Any, ...]
_LONGEST_WALK = 200_000  # Rows. Beyond it, rebuilding is cheaper than looking at each.


def pending_facts(journal: Journal, rows: Column) -> Pending:
    """What the ordering looks at, as one column per field, for some SCHEDULE rows."""
    members = journal["member"][rows]
    priorities = np.array([member.priority or 0 for member in journal.members])
    phases = np.array([member.phase for member in journal.members])
    return Pending(
        time=journal["new"][rows],
        priority=priorities[members],
        phase=phases[members],
        name_rank=journal.name_ranks[members],
        entity=journal["entity"][rows],
        row=rows,
        lot=journal["lot"][rows] if journal.has("lot") else np.zeros(len(rows)),
    )


def is_queued(journal: Journal, rows: Column) -> Column:
    """Which of some SCHEDULE rows are neither never due nor censored."""
    queued: Column = (journal["new"][rows] != inf) & (
        journal["flags"][rows] & Flag.CENSORED.value == 0
    )
    return queued


def current_rows(journal: Journal, position: int) -> Column:
    """The latest SCHEDULE row of each event that exists at a position, queued or not."""
    return np.flatnonzero(journal.until[:position] >= max(position, 1))


class Calendar:
    """A sequence of SCHEDULE row numbers. Short moves are walked and long ones rebuilt."""

    def __init__(self, journal: Journal, position: int = 0) -> None:
        self.journal = journal
        self.position = 0
        self._keys: SortedList[Key] = SortedList()
        self._members = 0
        self._hoisted: int | None = None
        self.move_to(position)

    def __len__(self) -> int:
        return len(self._keys)

    def __getitem__(self, rank: int) -> int:
        if self._hoisted is not None and 0 <= rank <= self._hoisted:
            rank = rank - 1 if rank else self._hoisted
        return int(self._keys[rank][-1])

    def __iter__(self) -> Iterator[int]:
        rows = (key[-1] for key in self._keys)
        if self._hoisted is not None:
            yield self[0]
            yield from islice(rows, self._hoisted)
            next(rows)
        yield from rows

    def rank_of(self, row: int) -> int | None:
        """Where a SCHEDULE row stands, or None if it is not on the calendar."""
        rank = self._sorted_rank(row)
        if rank is None or self._hoisted is None or rank > self._hoisted:
            return rank
        return 0 if rank == self._hoisted else rank + 1

    def count_at(self, time: float) -> int:
        """How many events are due at exactly this time."""
        return self._keys.bisect_left((time, inf)) - self._keys.bisect_left((time, -inf))

    def dormant(self) -> Column:
        """The SCHEDULE rows of never-due and censored events, by time."""
        rows = current_rows(self.journal, self.position)
        rows = rows[~is_queued(self.journal, rows)]
        return rows[np.lexsort(self._key_columns(rows)[::-1])]

    def move_to(self, position: int) -> None:
        journal = self.journal
        if self._members != len(journal.members):  # A new name shifts the ranks of others.
            self._members = len(journal.members)
            self._rebuild(position)
        elif abs(position - self.position) > _LONGEST_WALK:
            self._rebuild(position)
        elif position != self.position:
            self._walk(position)
        self.position = position
        self._hoisted = self._overruled_rank()

    def _walk(self, position: int) -> None:
        journal, until = self.journal, self.journal.until
        low, high = sorted((self.position, position))
        begun = np.flatnonzero(until[low:high] >= high) + low
        op = journal["op"][low:high]
        enders = np.flatnonzero((op >= Op.FIRE.value) & (op <= Op.CANCEL.value)) + low
        ended = journal["ref"][enders]
        ended = ended[(ended >= 0) & (ended < low) & (until[ended] == enders)]
        if len(begun) + len(ended) > 64 + len(self._keys) // 3:
            self._rebuild(position)
            return
        added, removed = (begun, ended) if position > self.position else (ended, begun)
        for key in self._queued_keys(removed):
            self._keys.remove(key)
        self._keys.update(self._queued_keys(added))

    def _rebuild(self, position: int) -> None:
        self._keys = SortedList(self._queued_keys(current_rows(self.journal, position)))

    def _key_columns(self, rows: Column) -> list[Column]:
        key = ORDERINGS[self.journal.info.ordering].key_function()
        return key(pending_facts(self.journal, rows))

    def _queued_keys(self, rows: Column) -> list[Key]:
        columns = self._key_columns(rows[is_queued(self.journal, rows)])
        order = np.lexsort(columns[::-1])  # Far quicker here than among tuples.
        return list(zip(*(column[order].tolist() for column in columns), strict=True))

    def _sorted_rank(self, row: int) -> int | None:
        if not 0 <= row < self.position <= self.journal.until[row]:
            return None
        keys = self._queued_keys(np.array([row]))
        return self._keys.index(keys[0]) if keys else None

    def _overruled_rank(self) -> int | None:
        """The key cannot tell what is next after a what-if, or in a file; the next row can."""
        journal = self.journal
        if self.position >= len(journal) or journal["op"][self.position] != Op.FIRE:
            return None
        fired = journal.row(self.position)
        trusted = {Fact.EXACT_TIMES, Fact.PRIORITIES} <= journal.info.knows
        if fired.ref == NO_ROW or (trusted and not fired.flags & Flag.FORCED):
            return None
        return self._sorted_rank(fired.ref)
