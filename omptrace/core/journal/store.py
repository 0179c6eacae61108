"""A journal's rows, with the indexes that make any position cheap to reach."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from math import inf

import numpy as np

from omptrace.core.errors import InputError, JournalFull
from omptrace.core.journal.columns import Rows, among, pair
from omptrace.core.journal.growable import GrowableArray
from omptrace.core.journal.schema import (
    NO_MEMBER,
    OPTIONAL_COLUMNS,
    ROW,
    Chunk,
    Column,
    Flag,
    Member,
    Op,
    Role,
    Row,
    RunInfo,
    Site,
    Status,
    ref_is_row,
)
from omptrace.core.journal.tables import INCREMENT, IncrementLog

OPEN = np.iinfo(np.int32).max
_OPS = list(Op)
_INDEXED = (
    Op.CASE, Op.FIRE, Op.ENTER, Op.EXIT, Op.END, Op.ERROR, Op.LOOP, Op.INTERVENE, Op.NOTE
)  # fmt: skip
MOST_ROWS = OPEN - 1
_CALENDAR_SPACING = 1 << 18  # The fewest rows between saved calendars.
_DENSE = 16  # Rows that are asked about are dense if there is one in so many.
MOST_CELLS = 1 << 20  # Of a matrix that is worked on at once.


class Journal:
    """Rows are numbered from 0. Steps are numbered from 1; step 0 is what precedes them."""

    def __init__(self, chunks: Iterable[Chunk] = ()) -> None:
        self.info = RunInfo()
        self.status = Status.RUNNING
        self.progress: float | None = None
        self.members: list[Member] = [NO_MEMBER]
        self.texts: list[str] = []
        self.sites: list[Site] = []
        self._columns = {name: GrowableArray(ROW[name]) for name in ROW.names or ()}
        self._until = GrowableArray("i4")
        self._rows_of = {op: GrowableArray("i4") for op in _INDEXED}
        self._entered = GrowableArray("i4")
        self._step_numbers = GrowableArray("i4")  # Of each FIRE row, if there is a step column.
        self._fire_times = GrowableArray("f8")
        self._exited = GrowableArray("i4")
        self._increments = GrowableArray(INCREMENT), GrowableArray("f8")
        # The calendar entries at some positions, end to end, and where those of each begin.
        self._saved_entries = GrowableArray("i4")
        self._saved_positions, self._saved_starts = [0], [0, 0]
        self._name_ranks: Column = np.zeros(1, "i8")
        for chunk in chunks:
            self.append(chunk)

    def __len__(self) -> int:
        return len(self._until.values)

    def __getitem__(self, column: str) -> Column:
        """A column of ROW or OPTIONAL_COLUMNS, as a view that must not be written to."""
        return self._columns[column].values

    def has(self, column: str) -> bool:
        return column in self._columns

    def append(self, chunk: Chunk) -> None:
        """After MemoryError or JournalFull it is as it was, and can take the chunk again."""
        if len(self) + len(chunk) > MOST_ROWS:
            raise JournalFull(f"A run or a trace can have at most {MOST_ROWS:,} rows.")
        self._save_calendar()
        sizes, columns = {each: len(each.values) for each in self._arrays()}, {*self._columns}
        try:
            self._append_rows(chunk)
        except (MemoryError, JournalFull):
            for each, size in sizes.items():
                each.values = each.values[:size]
            for name in self._columns.keys() - columns:
                del self._columns[name]
            raise
        self.info = chunk.info or self.info
        self.members += chunk.members
        self.texts += chunk.texts
        self.sites += chunk.sites
        self.status, self.progress = chunk.status, chunk.progress

    def _arrays(self) -> list[GrowableArray]:
        indexes = (
            self._until,
            self._entered,
            self._exited,
            self._step_numbers,
            self._fire_times,
            self._saved_entries,
        )
        return [*self._columns.values(), *indexes, *self._rows_of.values(), *self._increments]

    def _append_rows(self, chunk: Chunk) -> None:
        start = len(self)
        expected = int(1.05 * (start + len(chunk)) / chunk.progress) if chunk.progress else 0
        for name in chunk.columns.keys() - self._columns.keys():
            dtype, filler = OPTIONAL_COLUMNS[name]
            self._columns[name] = GrowableArray(dtype)
            self._columns[name].extend(np.broadcast_to(filler, start), expected)
        for name, column in self._columns.items():
            if name in chunk.columns:
                column.extend(chunk.columns[name], expected)
            else:
                column.extend(np.broadcast_to(OPTIONAL_COLUMNS[name][1], len(chunk)), expected)
        for array, values in zip(self._increments, chunk.increments, strict=True):
            array.extend(values, len(array.values) * expected // max(start, 1))
        self._index(chunk.columns, start, expected)

    def _index(self, columns: Rows, start: int, expected: int) -> None:
        op, entity = np.ascontiguousarray(columns["op"]), columns["entity"]
        for kind, rows in self._rows_of.items():
            found = np.flatnonzero(op == kind.value)
            rows.extend(found + start)
            if kind is Op.ENTER:
                self._entered.extend(entity[found])
            elif kind is Op.EXIT:
                self._exited.extend(entity[found])
            elif kind is Op.FIRE:
                self._fire_times.extend(columns["new"][found])
                if self.has("step"):
                    self._step_numbers.extend(self["step"][found + start])
        until = (op == Op.SCHEDULE.value) * np.int32(OPEN)
        enders = np.flatnonzero(ref_is_row(op) & (columns["ref"] >= 0))
        ended, enders = columns["ref"].take(enders), (enders + start).astype("i4")
        is_new = ended >= start
        np.minimum.at(until, ended.compress(is_new) - start, enders.compress(is_new))
        ended, enders = ended.compress(~is_new), enders.compress(~is_new)
        self._until.extend(until, expected)
        np.minimum.at(self._until.values, ended, enders)  # Last, since it cannot be undone.

    def _save_calendar(self) -> None:
        """Far enough apart that they add at most half a byte a row."""
        positions, starts, saved = self._saved_positions, self._saved_starts, self._saved_entries
        if len(self) - positions[-1] >= max(_CALENDAR_SPACING, 8 * (starts[-1] - starts[-2])):
            saved.extend(self.entries_at(len(self)))
            starts.append(len(saved.values))
            positions.append(len(self))

    def entries_at(self, position: int) -> Column:
        """The latest SCHEDULE row of each event that exists at a position, queued or not."""
        index, until = bisect_right(self._saved_positions, position) - 1, self.until
        since, (first, stop) = self._saved_positions[index], self._saved_starts[index : index + 2]
        saved = self._saved_entries.values[first:stop]
        later = np.flatnonzero(until[since:position] >= position) + since
        return np.concatenate([saved[until[saved] >= position], later])

    @property
    def until(self) -> Column:
        """For a SCHEDULE row, the row that ends its calendar entry, or OPEN; 0 for other rows."""
        return self._until.values

    def rows_of(self, op: Op) -> Column:
        """The numbers of all rows of one kind, rising. Rare kinds and FIRE are indexed."""
        if op in self._rows_of:
            return self._rows_of[op].values
        return np.flatnonzero(self["op"] == op.value)

    @property
    def entered(self) -> Column:
        """The entity of each of `rows_of(Op.ENTER)`."""
        return self._entered.values

    @property
    def exited(self) -> Column:
        """The entity of each of `rows_of(Op.EXIT)`."""
        return self._exited.values

    @property
    def fire_times(self) -> Column:
        """The time of each of `rows_of(Op.FIRE)`."""
        return self._fire_times.values[: len(self.rows_of(Op.FIRE))]

    @property
    def increments(self) -> IncrementLog:
        """What the run has given its tables. `core/tables` reads it."""
        return IncrementLog(*(each.values for each in self._increments))

    @property
    def steps(self) -> int:
        """The number of the last step that is recorded."""
        return self.step_number(len(self.rows_of(Op.FIRE)))

    @property
    def nbytes(self) -> int:
        return sum(each.values.nbytes for each in self._arrays())

    @property
    def name_ranks(self) -> Column:
        """For each member, the rank of its name among all event names, in byte order."""
        if len(self._name_ranks) != len(self.members):
            names = sorted({m.name for m in self.members if m.role is Role.EVENT})
            ranks = {name: rank for rank, name in enumerate(names)}
            self._name_ranks = np.array([ranks.get(m.name, 0) for m in self.members])
        return self._name_ranks

    def row(self, number: int) -> Row:
        member, flags, op, entity, cause, ref, old, new = (
            self._columns[name].values.item(number) for name in ROW.names or ()
        )
        return Row(
            int(number), _OPS[op], flags, self.members[member], member, entity, cause, ref, old, new
        )

    def count_before(self, op: Op, position: int) -> int:
        """How many rows of one kind lie before a position."""
        # A Python int would make numpy widen the whole index first.
        return int(self.rows_of(op).searchsorted(np.int32(position)))

    def counts(self, op: Op, rows: Column) -> Column:
        """For each of some rows, how many of one kind are at or before it."""
        marks, rows = self.rows_of(op), rows.astype("i4")
        if rows.size < 64:
            return marks.searchsorted(rows, "right")
        # Many rows mostly lie close together, and a search among nearby marks stays in the cache.
        first, last = int(rows.min()), int(rows.max())
        low, high = marks.searchsorted(np.array([first, last], "i4"), "right")
        if (span := last + 1 - first) < _DENSE * rows.size:  # Then a table of every row is quicker.
            lengths = np.diff(marks[low:high], prepend=first, append=first + span)
            table = np.arange(low, high + 1, dtype="i4").repeat(lengths)
            return table.take(rows - first).astype("i8")
        # In rising order, each search follows nearly the path of the one before.
        keys, counts = np.sort(pair(rows.ravel(), np.arange(rows.size))), np.empty(rows.size, "i8")
        counts[keys & 0xFFFFFFFF] = marks[low:high].searchsorted((keys >> 32).astype("i4"), "right")
        return np.add(counts, low).reshape(rows.shape)

    def latest(self, op: Op, rows: Column) -> Column:
        """For each of some rows, the last of one kind that is not after it, or -1."""
        marks, counts = self.rows_of(op), self.counts(op, rows)
        return np.where(counts > 0, marks[counts - 1], -1) if len(marks) else counts - 1

    def with_op(self, rows: Column, *ops: Op) -> Column:
        """Those of some rows that are of these kinds."""
        return rows.compress(among(self["op"].take(rows), ops))

    def step_of(self, row: int) -> int:
        """The step that a row belongs to: that of the last FIRE row up to it, or 0."""
        return self.steps_at(row + 1)

    def steps_at(self, position: int) -> int:
        """The last step that has begun at a position, or 0."""
        return self.step_number(self.count_before(Op.FIRE, position))

    def steps_of(self, rows: Column) -> Column:
        """As `step_of`, for many rows."""
        counts, numbers = self.counts(Op.FIRE, rows), self._step_numbers.values
        return np.where(counts > 0, numbers[counts - 1], 0) if len(numbers) else counts

    def step_number(self, count: int) -> int:
        """The step of the nth FIRE row. It is n, unless only part of a run is recorded."""
        numbers = self._step_numbers.values
        return numbers.item(count - 1) if count and len(numbers) else count

    def fire_count(self, step: int) -> int:
        """How many FIRE rows there are up to and including a step."""
        numbers = self._step_numbers.values[: len(self.rows_of(Op.FIRE))]
        if not len(numbers):
            return step
        return int(numbers.searchsorted(np.int32(min(step, OPEN)), "right"))

    def fire_rows(self, first: int, last: int) -> Column:
        """The FIRE rows of the steps from one to another."""
        return self.rows_of(Op.FIRE)[self.fire_count(max(first - 1, 0)) : self.fire_count(last)]

    def check_recorded(self, step: int) -> None:
        """Refuse a step that a journal of part of a run has left out."""
        part = self.info.part
        is_left_out = step <= self.steps and not len(self.fire_rows(step, step))
        if part and is_left_out and (step or part.steps_before):
            raise InputError(f"Step {step:,} is not recorded. {part.lacks}")

    def case_of(self, row: int) -> int:
        """The number of CASE rows up to and including a row: 1 in the first case recorded."""
        return self.count_before(Op.CASE, row + 1)

    def case_start(self, row: int) -> int:
        """The CASE row of the case that a row is in."""
        case = self.case_of(row)
        return int(self.rows_of(Op.CASE)[case - 1]) if case else 0

    def case_end(self, case: int) -> int:
        """The row after the last that is recorded of a case, numbered as by `case_of`."""
        cases = self.rows_of(Op.CASE)
        return int(cases[case]) if case < len(cases) else len(self)

    def fire_row(self, step: int) -> int:
        """If the step is left out, that of the next one that is recorded."""
        return int(self.rows_of(Op.FIRE)[self.fire_count(step - 1)])

    def step_rows(self, row: int) -> slice:
        """From a row up to the next FIRE row, or to the end."""
        step = self.step_of(row)
        return slice(row, self.fire_row(step + 1) if step < self.steps else len(self))

    def time_at(self, row: int) -> float:
        """Global time at one row, as `times_at` gives it."""
        if self.count_before(Op.END, row) and self.info.ends_at_end_time:
            return float(self.times_at(np.array([row]))[0])
        step = self.step_of(row)
        if step and (fired := self.fire_row(step)) >= self.case_start(row):
            return float(self["new"][fired])
        return -inf

    def times_at(self, rows: Column) -> Column:
        """Global time at some rows: that of the case's latest event, or -inf before the first.

        After an END row it is the end time, if there is one, once everyone has aged to it.
        """
        if len(marks := self.rows_of(Op.FIRE)):
            index = self.counts(Op.FIRE, rows) - 1
            fired, times = np.where(index >= 0, marks[index], -1), self.fire_times[index]
        else:
            fired, times = np.full(rows.shape, -1), np.empty(rows.shape)
        times[fired <= (begun := self.latest(Op.CASE, rows))] = -inf
        if len(self.rows_of(Op.END)) and self.info.ends_at_end_time:
            ended = self.latest(Op.END, rows)
            late = np.flatnonzero(ended > np.maximum(fired, begun))
            ends, which = np.unique(ended[late], return_inverse=True)
            times[late[rows[late] >= ageing_after(self, ends)[0][which]]] = self.info.end_time
        return times

    def text(self, row: Row) -> str:
        """The text of a row whose ref is one."""
        return self.texts[row.ref] if row.ref >= 0 else ""

    def chunks(self, size: int = 1 << 19) -> Iterator[Chunk]:
        """The rows recorded so far, as a writer takes them."""
        count, status = len(self), self.status
        tables = (self.members[1:], self.texts[:], self.sites[:], self.info)
        for start in range(0, max(count, 1), size):
            stop = min(start + size, count)
            columns = {name: self[name][start:stop] for name in self._columns}
            chunk = Chunk(columns) if start else Chunk(columns, *tables)
            chunk.increments = self.increments.between(start, stop)
            chunk.status = status if stop == count else Status.RUNNING
            yield chunk


def ageing_after(journal: Journal, heads: Column) -> tuple[Column, Column]:
    """The ageing with which an event begins, or with which a time-based run ends.

    Entities age one at a time, the newest first. One whose ageing has effects gets an AGE row,
    which those effects follow; the others age in between, with no row. Effects are recorded depth
    first, so ageing lasts until a row has another cause.

    Returns the first row after each head's ageing, and the AGE rows that begin a turn, rising.
    """
    ops, causes, flags, entities = (journal[name] for name in ("op", "cause", "flags", "entity"))
    for_all = (ops[heads] == Op.END.value) | (not journal.info.just_in_time)
    over, turns = heads.astype("i8") + 1, [np.empty(0, "i8")]
    going, width = np.flatnonzero(ops.take(over, mode="clip") == Op.AGE.value), 4
    while len(going):
        head, rows = heads[going, None], over[going, None] + np.arange(width)
        op, cause, flag, entity = (
            column.take(rows, mode="clip") for column in (ops, causes, flags, entities)
        )
        # An AGE row with no effects after it is an assignment or a catching up, not a turn.
        turn = (op == Op.AGE.value) & (cause == head) & (causes.take(rows + 1, mode="clip") == rows)
        turn &= for_all[going, None] | (entity == entities[head])
        effect = (cause > head) & (op != Op.SCHEDULE.value)
        inside = (turn | effect) & (flag & Flag.CALCULATING.value == 0) & (rows < len(ops))
        inside = np.logical_and.accumulate(inside, axis=1)
        turns.append(rows[turn & inside])
        over[going] += inside.sum(axis=1)
        going = going[inside[:, -1]]
        width = max(min(4 * width, MOST_CELLS // (len(going) + 1)), 4)
    return over, np.sort(np.concatenate(turns))


class LimitedJournal(Journal):
    """A journal as it was when it had only `limit` rows. It shares them, and never grows."""

    def __init__(self, whole: Journal, limit: int) -> None:
        vars(self).update(vars(whole))
        self.status, self._limit = Status.RUNNING, limit
        until = whole.until[:limit]
        self._known_until = np.where(until < limit, until, np.int32(OPEN))

    def __len__(self) -> int:
        return self._limit

    def __getitem__(self, column: str) -> Column:
        return super().__getitem__(column)[: self._limit]

    @property
    def until(self) -> Column:
        return self._known_until

    @property
    def increments(self) -> IncrementLog:
        return super().increments.between(0, self._limit)

    @property
    def entered(self) -> Column:
        return super().entered[: len(self.rows_of(Op.ENTER))]

    @property
    def exited(self) -> Column:
        return super().exited[: len(self.rows_of(Op.EXIT))]

    def rows_of(self, op: Op) -> Column:
        rows = super().rows_of(op)
        return rows[: rows.searchsorted(np.int32(self._limit))]

    def row(self, number: int) -> Row:
        return super().row(range(self._limit)[number])
