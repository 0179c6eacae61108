"""Records independent cases on several cores, and joins them into the rows that one core gives."""

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np

from omptrace.core.engine.entity_run import EntityRun
from omptrace.core.engine.options import RunOptions
from omptrace.core.journal import NO_ROW, Chunk, Column, Flag, Member, Op, Site, Status, ValueType
from omptrace.core.journal.schema import (
    NO_MEMBER,
    SITE_OPS,
    TEXT_OPS,
    VALUE_OPS,
    birth_ref,
    op_table,
    ref_is_row,
)
from omptrace.core.journal.tables import AFTER_ALL_ROWS
from omptrace.core.journal.tables import joined as joined_increments
from omptrace.core.model import context
from omptrace.core.model.model import Model
from omptrace.debugger.between_cases import CHANGES_VARIABLES, Shared, StateWatch
from omptrace.debugger.loading import start_long_run, start_run
from omptrace.debugger.long_run import AtEachCase
from omptrace.debugger.partial_run import joined
from omptrace.debugger.process.jobs import Cancelled
from omptrace.debugger.search.sharing import FEWEST_CASES, Query, SharedWork, model_of, taking_turn
from omptrace.debugger.state.independence import declared_sharing, is_proven_independent

SAMPLES, STEPS_IN_A_SAMPLE = 5, 400
STEPS_IN_A_TASK = 40_000
SECONDS_TO_START = 0.4  # Of the workers.
SECONDS_TO_PASS_A_ROW = 60e-9  # From a worker to this process. Compiled code can make one as fast.
_SCALES_LATE = "its tables are scaled by the weights of all the cases"
_HAS_SITE, _HAS_TEXT, _HAS_VALUE = (op_table(*ops) for ops in (SITE_OPS, TEXT_OPS, VALUE_OPS))


class Cases(NamedTuple):
    """Some whole cases, with rows numbered from 0 and entities as in a run of their own."""

    chunk: Chunk
    ids_before: int
    ids_after: int
    variables: str  # A digest of the model's own.


def record_cases(query: Query, first: int, count: int, is_last: bool, is_proven: bool) -> Cases:
    """A worker's task. Unless none is needed, the case before is run first. May raise Shared."""
    lead = 0 if is_proven else min(first, 1)
    options = replace(query.options, first_case=first - lead, case_count=count + lead)
    marks: list[tuple[int, int]] = []  # The rows and ids before each case, and after the last.
    with taking_turn():
        model = copy(model_of(query))
        assert isinstance(model, Model)
        finish = model.after_cases

        def mark(run: Any) -> None:
            marks.append((len(run.rows) + run.base, run.last_id * run.sub_values))

        def after_cases(run: Any) -> None:
            mark(run)
            if is_last and finish:
                finish(run)

        model.after_cases = after_cases
        watch = None if is_proven else StateWatch(model, options, model.after_cases)
        run = watch.run if watch else start_long_run(model, options)
        run.observers.append(AtEachCase(lambda: mark(context.run)))
        chunk = joined([*run.chunks(batch=8192)])
    if watch and watch.shared:
        raise Shared(watch.shared)
    op, flags = chunk.columns["op"], chunk.columns["flags"]
    endings = {chunk.texts[ref] for ref in np.unique(chunk.columns["ref"][op == Op.END.value])}
    # Their texts name entities, and how often a warning is given depends on earlier cases.
    if chunk.status is not Status.FINISHED or (flags & Flag.WARNING.value).any():
        raise Shared("it has a fault to report")
    if any("The next event" in text for text in endings):
        raise Shared("its cases end with events still due")
    begin, end = marks[lead][0] - 1 if first else 0, len(chunk) if is_last else marks[-1][0]
    variables = watch.fingerprint if watch else ""
    return Cases(_cut(chunk, begin, end), marks[lead][1], marks[-1][1], variables)


class RecordingApart(SharedWork):
    """Iterate over it for a run's chunks. `shared` says why, if they come from one core."""

    def __init__(self, target: str, options: RunOptions, workers: int | None) -> None:
        super().__init__(workers, None)
        self.query, self._was_asked = Query(target, "", options), workers is not None
        self.status, self.interrupted = Status.RUNNING, False
        self._total = self._size = 0
        self._is_proven = False

    def is_possible(self) -> bool:
        """It runs the first few cases, to see how long they are. Unasked, it must save time."""
        options = self.query.options
        is_plain = options == replace(options.whole, first_case=0, case_count=None)
        is_plain &= not (options.output_folder or options.interventions)
        if self.workers < 2 or not is_plain or options.tie_policy != RunOptions.tie_policy:
            return False
        if not (self._was_asked or Path(self.query.target).is_dir() or self._keeps_nothing()):
            return False
        with taking_turn():
            run = start_run(model_of(self.query), options)
            if not isinstance(run, EntityRun) or run.model.end is not None:
                return False
            self.shared = declared_sharing(run) or _SCALES_LATE * run.model.scales_late
            if self.shared or run.advance(0) is not Status.RUNNING:
                return False
            self._is_proven = is_proven_independent(run)
            began = perf_counter()
            sample = start_long_run(run.model, options)  # The workers then find it built.
            set_up = perf_counter() - began
            pace = median(_seconds_a_step(sample) for _ in range(SAMPLES))
            rows_a_step = len(sample.drain()) / max(sample.steps, 1)
        self._total = run.own_cases()
        each = sample.steps / (sample.case_id // sample.sub_values + 1)
        size = min(int(STEPS_IN_A_TASK / max(each, 1)), self._total // (2 * self.workers))
        self._size = max(size, 1 if self._is_proven else min(FEWEST_CASES, self._total // 2), 1)
        if self._total < 2 or self._was_asked:
            return self._total > 1
        steps = self._total * each
        alone, passing = steps * pace, steps * rows_a_step * SECONDS_TO_PASS_A_ROW
        apart = (alone + set_up * self._total / self._size) / self.workers
        # A task is too short to be worth compiling for, so workers would go on interpreting.
        return SECONDS_TO_START + apart + passing < alone and not sample.would_compile(alone)

    def _keeps_nothing(self) -> bool:
        """A Python model may write files, so it is tried out unasked only if its code is plain."""
        return is_proven_independent(start_run(model_of(self.query), self.query.options))

    def __iter__(self) -> Iterator[Chunk]:
        joiner = _Joiner()
        try:
            try:
                yield from self._apart(joiner)
            except Shared as reason:
                self.shared = str(reason)
                yield from self._in_order(joiner)
        except Cancelled:
            self.interrupted = True

    def _apart(self, joiner: "_Joiner") -> Iterator[Chunk]:
        total, size, ids, variables = self._total, self._size, 0, None
        calls = (
            (record_cases, self.query, n, min(size, total - n), n + size >= total, self._is_proven)
            for n in range(0, total, size)
        )
        with self.executor() as (pool, width):
            for index, cases in enumerate(self.in_turn(pool, width, calls), 1):
                if cases.variables != (variables := variables or cases.variables):
                    raise Shared(CHANGES_VARIABLES)
                joiner.begin_run()
                chunk = joiner.take(cases.chunk, joiner.rows, ids - cases.ids_before)
                ids += cases.ids_after - cases.ids_before
                chunk.progress = min(index * size / total, 1.0)
                self.status = chunk.status = Status.RUNNING if chunk.progress < 1 else chunk.status
                yield chunk

    def _in_order(self, joiner: "_Joiner") -> Iterator[Chunk]:
        """From the start, in this process, leaving out the rows that have been given."""
        joiner.begin_run()
        left = joiner.rows
        for chunk in start_long_run(self.query.target, self.query.options).chunks():
            dropped, self.status = min(left, len(chunk)), chunk.status
            chunk.columns = {name: each[dropped:].copy() for name, each in chunk.columns.items()}
            if left:
                chunk.increments = chunk.increments.between(joiner.rows, AFTER_ALL_ROWS)
            left -= dropped
            yield joiner.take(chunk, 0, 0)
            if self._cancelled.is_set() and self.status is Status.RUNNING:
                raise Cancelled


class _Joiner:
    """Renumbers the names, texts, sites, rows and entities of several runs as those of one."""

    def __init__(self) -> None:
        self.rows = 0
        self._numbers: tuple[dict[Member, int], dict[str, int], dict[Site, int]]
        self._numbers = {NO_MEMBER: 0}, {}, {}
        self.begin_run()

    def begin_run(self) -> None:
        self._maps: tuple[list[int], ...] = [0], [], []

    def take(self, chunk: Chunk, row_shift: int, id_shift: int) -> Chunk:
        tables: tuple[list[Any], ...] = chunk.members, chunk.texts, chunk.sites
        known: dict[Any, int]
        for table, known, mapped in zip(tables, self._numbers, self._maps, strict=True):  # type: ignore[assignment]
            given, table[:] = table[:], [each for each in dict.fromkeys(table) if each not in known]
            mapped += (known.setdefault(each, len(known)) for each in given)
        members, texts, sites = (np.array([*each, NO_ROW]) for each in self._maps)
        columns = chunk.columns
        op, ref, old, new = (columns[name] for name in ("op", "ref", "old", "new"))
        member = columns["member"] = members.astype("u2").take(columns["member"])
        for has, numbers in ((_HAS_SITE, sites), (_HAS_TEXT, texts)):
            rows = np.flatnonzero(has.take(op) & (ref >= 0))
            ref[rows] = numbers[ref[rows]]
        births = np.flatnonzero(ref < NO_ROW)
        ref[births] = birth_ref(sites[birth_ref(ref[births])])
        faults = np.flatnonzero(
            (op == Op.ERROR.value) | (columns["flags"] & Flag.WARNING.value > 0)
        )
        old[faults] = sites[old[faults].astype(int)]
        is_text, is_link = (
            np.array([each.type is type_ for each in self._numbers[0]])
            for type_ in (ValueType.TEXT, ValueType.ENTITY)
        )
        for side in (old, new) if is_text.any() else ():
            rows = is_text.take(member) & _HAS_VALUE.take(op) & (side >= 0)
            side[rows] = texts[side[rows].astype(int)]
        _shift_rows(chunk, row_shift)
        if id_shift:
            columns["entity"] += np.int32(id_shift) * (columns["entity"] > 0)
            chunk.increments.records["entity"][:] += id_shift
            links = np.flatnonzero(is_link.take(member) & _HAS_VALUE.take(op))
            slots = np.flatnonzero((op == Op.ADD.value) | (op == Op.REMOVE.value))
            for side, rows in ((old, links), (new, links), (new, slots)):
                side[rows] += id_shift * (side[rows] > 0)
        self.rows += len(chunk)
        return chunk


def _seconds_a_step(run: Any) -> float:
    began = perf_counter()
    run.advance(STEPS_IN_A_SAMPLE)
    return (perf_counter() - began) / STEPS_IN_A_SAMPLE


def _cut(chunk: Chunk, start: int, stop: int) -> Chunk:
    """Some rows of a whole run, numbered from 0."""
    chunk.columns = {name: column[start:stop] for name, column in chunk.columns.items()}
    chunk.increments = chunk.increments.between(start, stop)
    _shift_rows(chunk, -start)
    return chunk


def _shift_rows(chunk: Chunk, shift: int) -> None:
    def move(rows: Column, is_row: Column | bool = True) -> None:
        rows += np.int32(shift) * ((rows >= 0) & is_row)

    if shift:
        move(chunk.columns["cause"])
        move(chunk.columns["ref"], ref_is_row(chunk.columns["op"]))
        chunk.increments = joined_increments([chunk.increments])  # A copy of its own.
        for name in ("row", "anchor"):
            move(chunk.increments.records[name])
