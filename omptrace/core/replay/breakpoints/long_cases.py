"""Tests a condition on a long case in short turns, and in bounded memory.

Most conditions need only each entity's latest rows, which are kept from one stride to the next.
The others go back to the start of the case, a group of entities at a time.
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from omptrace.core.journal import NO_ROW, Column, Journal
from omptrace.core.journal.growable import GrowableArray
from omptrace.core.replay.breakpoints.expression import (
    Expression,
    becomes_true,
    needs_only_latest,
    rows_read,
    sources_of,
    step_start,
)
from omptrace.core.replay.breakpoints.lookups import Lookup
from omptrace.core.replay.entities import IdIndex

LONG_CASE = 1 << 23  # Rows.
GROUP_ROWS = 1 << 20  # About so many rows belong to one group.
_MOST_GROUPS = 256
_ROWS_AN_ENTITY = 16  # Looking at an entity's kept rows costs about as much as so many new ones.


class Rises:
    """Where one condition becomes true, in strides that follow one another."""

    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._latest: _Latest | None = None

    def looking_back(self, start: int) -> int:
        """What a stride costs before it reaches its own rows, in rows."""
        behind = start - self._journal.case_start(start)
        if not self._latest:
            return behind
        return min(behind, _ROWS_AN_ENTITY * len(self._latest.entities.ids))

    def between(
        self, expression: Expression, start: int, stop: int
    ) -> Iterator[tuple[Column, Column] | None]:
        """`becomes_true` in short turns, each of which gives a part of the answer or None."""
        journal, latest = self._journal, self._latest
        begin, self._latest = journal.case_start(start), None
        if not needs_only_latest(journal, expression):
            yield from _from_case_start(journal, expression, start, stop)
            return
        if not (latest and begin <= latest.position <= step_start(journal, start)):
            latest = _Latest(journal, begin)
        new = {
            source: rows_read(journal, expression, source, latest.position, stop)
            for source in sources_of(expression)
        }
        rows = {source: np.hstack([latest.of(source), new[source]]) for source in new}
        found = becomes_true(journal, expression, start, stop, rows.__getitem__)
        position = step_start(journal, min(stop, len(journal) - 1))  # The last step may go on.
        if (case := journal.case_start(position)) > begin:
            latest = _Latest(journal, case)
        latest.move_to(position, new)
        self._latest = latest
        yield found


class _Latest:
    """Each entity's latest row of each source, from the start of a case up to a position."""

    def __init__(self, journal: Journal, position: int) -> None:
        self._journal, self.position = journal, position
        self.entities = IdIndex()
        self._rows: dict[str, GrowableArray] = defaultdict(lambda: GrowableArray("i8"))

    def of(self, source: str) -> Column:
        rows = self._rows[source].values
        return rows.compress(rows != NO_ROW)

    def move_to(self, position: int, passed: dict[str, Column]) -> None:
        for source, rows in passed.items():
            rows = rows.compress((rows >= self.position) & (rows < position)).astype("i8")
            ids, latest = self._journal["entity"].take(rows), self._rows[source]
            self.entities.extend(np.unique(ids.compress(self.entities.places(ids) < 0)))
            latest.extend(np.full(len(self.entities.ids) - len(latest.values), NO_ROW))
            np.maximum.at(latest.values, self.entities.places(ids), rows)
        self.position = position


class _Grouped:
    """Row numbers that arrive in pieces, and are taken out by their entity's group."""

    def __init__(self, journal: Journal, groups: int) -> None:
        self._journal, self._groups = journal, groups
        self._rows = GrowableArray("i4")
        self._bounds: list[Column] = []  # For each piece, where each group begins.

    def add(self, rows: Column) -> None:
        group = (self._journal["entity"].take(rows) % self._groups).astype("u1")
        sizes = np.bincount(group, minlength=self._groups)
        self._bounds.append(np.hstack([0, sizes]).cumsum() + len(self._rows.values))
        self._rows.extend(rows.take(group.argsort(kind="stable")))

    def of(self, group: int) -> Column:
        rows = self._rows.values
        return np.concatenate([rows[each[group] : each[group + 1]] for each in self._bounds])


def _from_case_start(
    journal: Journal, expression: Expression, start: int, stop: int
) -> Iterator[tuple[Column, Column] | None]:
    begin = journal.case_start(start)
    looks_at_others = any(isinstance(each, Lookup) for each in expression.derived.values())
    if stop - begin < LONG_CASE or looks_at_others:
        yield becomes_true(journal, expression, start, stop)
        return
    groups = min(
        (stop - begin) // GROUP_ROWS | 1, _MOST_GROUPS - 1
    )  # Odd, as ids may have a stride.
    found = {source: _Grouped(journal, groups) for source in sources_of(expression)}
    for first in range(begin, stop, GROUP_ROWS):
        for source, rows in found.items():
            rows.add(rows_read(journal, expression, source, first, min(first + GROUP_ROWS, stop)))
        yield None
    for group in range(groups):

        def read(source: str, group: int = group) -> Column:
            return found[source].of(group)

        yield becomes_true(journal, expression, start, stop, read)
