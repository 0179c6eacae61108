"""The case, step, time and age of many rows at once. A journal stores none of them per row."""

from math import inf, nan

import numpy as np

from omptrace.core.journal import Journal, Op
from omptrace.core.journal.schema import Column


def _counts(marks: Column, rows: Column) -> Column:
    """For each of some rising rows, how many marks are at or before it."""
    if not len(rows):
        return np.empty(0, "i8")
    low, high = marks.searchsorted(rows[[0, -1]].astype(marks.dtype), "right")
    if high - low > len(rows):
        return marks.searchsorted(rows.astype(marks.dtype), "right")
    starts = rows.searchsorted(marks[low:high].astype(rows.dtype))
    return np.arange(low, high + 1).repeat(np.diff(starts, prepend=0, append=len(rows)))


def _before(values: Column, counts: Column, none: float) -> Column:
    """The last of the first `counts` values."""
    if not len(values):
        return np.full(len(counts), none, values.dtype)
    return np.where(counts > 0, values[counts - 1], none)


class RowFacts:
    """Answers for the rows that were recorded when it was made. Give it rising row numbers."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.size = len(journal)
        self._cases, self._fired = journal.rows_of(Op.CASE), journal.rows_of(Op.FIRE)
        self._entries, self._entered = journal.rows_of(Op.ENTER), journal.entered
        self._sorted = False

    def steps(self, rows: Column) -> Column:
        return _counts(self._fired, rows)

    def cases(self, rows: Column) -> Column:
        """Numbered within the whole run, as `case_number` does."""
        counts = _counts(self._cases, rows)
        case_ids = self.journal["old"][_before(self._cases, counts, 0)]
        known = (counts > 0) & ~np.isnan(case_ids)
        return np.where(known, case_ids + 1, np.maximum(counts, 1))

    def times(self, rows: Column) -> Column:
        """The Time that a file printed, or else global time: -inf before a case's first event."""
        return self._printed("time", rows, self._global_times(self._fire_rows(rows)))

    def ages(self, rows: Column) -> tuple[Column, Column]:
        """The age of each row's entity, and which were worked out from its entry and so may
        lack the rounding that a real age collects."""
        journal, fired = self.journal, self._fire_rows(rows)
        entities, op = journal["entity"][rows], journal["op"][rows]
        entry = self.entry_rows(entities)
        with np.errstate(invalid="ignore"):
            elapsed = np.maximum(self._global_times(fired) - journal["new"][entry], 0)
        ages = np.where(entry >= 0, journal["old"][entry] + elapsed, nan)
        source = np.where((fired >= 0) & (journal["entity"][fired] == entities), fired, -1)
        source = np.where((op >= Op.ENTER.value) & (op <= Op.AGE.value), rows, source)
        recorded = self._printed("age", rows, np.where(source >= 0, journal["old"][source], nan))
        derived = np.isnan(recorded)
        return np.where(derived, ages, recorded), derived & (elapsed > 0)

    def entry_rows(self, entities: Column) -> Column:
        """The ENTER row of each entity, or -1."""
        if not len(self._entered):
            return np.full(len(entities), -1)
        if not self._sorted and (self._entered[1:] < self._entered[:-1]).any():
            order = self._entered.argsort(kind="stable")
            self._entries, self._entered = self._entries[order], self._entered[order]
        self._sorted = True
        places = self._entered.searchsorted(entities.astype("i4")).clip(max=len(self._entered) - 1)
        return np.where(self._entered[places] == entities, self._entries[places], -1)

    def _fire_rows(self, rows: Column) -> Column:
        """The FIRE row of each row's step, or -1 before the first of its case."""
        fired = _before(self._fired, self.steps(rows), -1)
        return np.where(fired >= _before(self._cases, _counts(self._cases, rows), 0), fired, -1)

    def _global_times(self, fired: Column) -> Column:
        return np.where(fired >= 0, self.journal["new"][fired], -inf)

    def _printed(self, column: str, rows: Column, otherwise: Column) -> Column:
        if not self.journal.has(column):
            return otherwise
        printed = self.journal[column][rows]
        return np.where(np.isnan(printed), otherwise, printed)
