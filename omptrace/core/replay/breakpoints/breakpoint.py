"""A breakpoint, as the text that a user writes, and the rows that it hits."""

import re
from collections.abc import Generator, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import nan
from typing import Self

import numpy as np

from omptrace.core.errors import InputError
from omptrace.core.journal import Column, Flag, Journal, Op
from omptrace.core.journal.names import display_name, members_called
from omptrace.core.journal.schema import EVENT_ROLES, VALUE_ROLES
from omptrace.core.ordering import ORDERINGS
from omptrace.core.replay import cursor
from omptrace.core.replay.breakpoints import expression
from omptrace.core.replay.breakpoints.cell import changing_rows
from omptrace.core.replay.breakpoints.expression import (
    UnknownName,
    pointing,
    rows_of_members,
)
from omptrace.core.replay.breakpoints.long_cases import Rises
from omptrace.core.replay.entities import block_count, entity_name, rows_between, typed_entity
from omptrace.core.replay.scan import Scan
from omptrace.core.replay.tiebreak import tied_rows
from omptrace.core.spelling import did_you_mean
from omptrace.core.tables import JournalTables

FORMS = {
    "time": "time T: before the first event at or after T, in each case",
    "step": "step N: after that step",
    "seed": "seed N: at the start of the case with that seed",
    "event": "event NAME [in ENTITY]: before it fires",
    "moved": "moved NAME [in ENTITY]: when its pending time changes",
    "cancelled": "cancelled NAME [in ENTITY]: when it is taken off the calendar unfired",
    "entity": "entity ID or NAME: whenever it is involved",
    "change": "change NAME [in ENTITY]: when the attribute changes",
    "cell": "cell TABLE[.MEASURE] [ITEM ...]: when that cell of a table changes",
    "tie": "tie [RULE]: before a tie that the rule decides",
}
# `time > 3` and `event == Die` are conditions: an operator follows the word.
_FORM = re.compile(rf"({'|'.join(FORMS)})(?:$| (?!(?:and|or|in|not) )(?=[\w.]|-\S)(?!\S* [<>=!]))")
SEGMENT = 1 << 19
_LONGEST_STRIDE = 1 << 20  # Rows. It bounds the memory that a search needs.


@dataclass(frozen=True)
class Breakpoint:
    """A place or a condition at which running stops."""

    text: str  # One of FORMS, or a condition.
    enabled: bool = True
    from_hit: int = 1  # Earlier hits are counted, but do not stop.


class Hits(Scan):
    """The hits of one breakpoint in one journal.

    `positions` are where the cursor stops, rising, and `rows` what it stops for.
    """

    def __init__(self, journal: Journal, text: str) -> None:
        super().__init__(journal)
        self.text = " ".join(text.split())
        form = _FORM.match(self.text)
        self.form = form[1] if form else "if"
        self.argument = self.text[form.end() :] if form else self.text.removeprefix("if ")
        self.rows: Column = np.empty(0, "i8")
        self.positions: Column = np.empty(0, "i8")
        self.entities: Column = np.empty(0, "i8")  # Through a link, it is not the row's.
        self._stride: Iterator[bool] | None = None
        self._rises = Rises(journal)

    def check(self) -> None:
        """Raise InputError if the text is wrong, or UnknownName if it is not known so far."""
        next(self._locate(0, 0), None)

    def finish(self) -> Self:
        self.check()
        while not self.done:
            self.advance(len(self.journal))
        return self

    def advance(self, size: int = SEGMENT) -> None:
        """Search a little further. A name that the journal lacks has no hits yet."""
        stride, self._stride = self._stride or self._searching(size), None
        if next(stride, False):
            self._stride = stride

    def _searching(self, size: int) -> Iterator[bool]:
        """One stride, which in a very long case takes several calls of `advance`."""
        journal, start = self.journal, self.scanned
        # Strides are long enough that looking back takes at most half of the time.
        behind = self._rises.looking_back(start) if self.form == "if" else 0
        size = max(min(size, _LONGEST_STRIDE), behind)
        stop = cursor.stop_at_or_after(journal, min(start + size, len(journal)))
        start = min(start, cursor.previous_stop(journal, start + 1))  # A file can pause mid-step.
        if self.form == "cell":  # An increment may come long after the row that ended its stay.
            start, stop = 0, len(journal)
        try:
            rows, positions, entities = yield from self._locate(start, stop)
        except UnknownName:
            rows = positions = entities = self.rows[:0]
        kept = self.rows.searchsorted(start)
        self.rows = np.concatenate([self.rows[:kept], rows])
        self.positions = np.concatenate([self.positions[:kept], positions])
        self.entities = np.concatenate([self.entities[:kept], entities])
        self.scanned = stop

    @cached_property
    def _tables(self) -> JournalTables:
        return JournalTables(self.journal)

    def _locate(
        self, start: int, stop: int
    ) -> Generator[bool, None, tuple[Column, Column, Column]]:
        """The rows that are hit in a range, where the cursor stops for each, and for whom."""
        if self.form != "if":
            rows = self._search(start, stop)
            return rows, self._stops(rows), self.journal["entity"][rows]
        parsed = expression.parse(self.argument, self.journal)
        if start == stop:
            return self.rows[:0], self.rows[:0], self.rows[:0]
        found = []
        for turn, part in enumerate(self._rises.between(parsed, start, stop)):
            found += [part] if part else []
            if turn or not part:
                yield True
        keys = [np.concatenate(each) for each in zip(*found, strict=True)]
        early, late = (each & 0xFFFFFFFF for each in keys)
        # What ageing made true may be undone by the event, so the cursor stops inside the step.
        aged = np.isin(self.journal["op"][early], [Op.FIRE, Op.AGE, Op.EXIT])
        rows, positions = np.hstack([early, late]), np.hstack([early + aged, self._stops(late)])
        order = np.lexsort([np.hstack(keys) >> 32, rows, positions])
        return rows[order], positions[order], np.hstack(keys)[order] >> 32

    def _stops(self, rows: Column) -> Column:
        journal = self.journal
        stops = np.full(len(rows), len(journal))
        for op in (Op.FIRE, Op.END):
            bounds, index = journal.rows_of(op), journal.counts(op, rows)
            within = index < len(bounds)
            stops[within] = np.minimum(stops[within], bounds[index[within]])
        if self.form in ("time", "event", "tie"):
            return np.where(journal["op"][rows] == Op.FIRE.value, rows, stops)
        return stops

    def _fail(self, message: str, part: str, error: type[Exception] = InputError) -> Exception:
        return error(pointing(self.text, self.text.rfind(part), message))

    def _number(self, kind: type[int] | type[float]) -> float:
        try:
            if (number := kind(self.argument)) == number and abs(number) < 1e308:
                return number
        except ValueError:
            pass
        expected = "a whole number" if kind is int else "a number"
        raise self._fail(f"After `{self.form}` comes {expected}.", self.argument)

    def _search(self, start: int, stop: int) -> Column:
        journal = self.journal
        match self.form:
            case "entity":
                return self._involving(self._entity(self.argument), start, stop)
            case "event" | "moved" | "cancelled" | "change":
                return self._named(start, stop)
            case "cell":
                rows = changing_rows(self._tables, self.argument)
            case "step":
                step = int(min(max(self._number(int), 0), journal.steps + 1))
                rows = journal.fire_rows(step, step)
            case "seed":
                cases = journal.rows_of(Op.CASE)
                rows = cases[journal["new"][cases] == float(self._number(int))]
            case "time":
                rows = self._reaching(self._number(float), start, stop)
            case _:
                rows = self._tied(start, stop)
        return rows[(rows >= start) & (rows < stop)]

    def _reaching(self, time: float, start: int, stop: int) -> Column:
        journal, cases = self.journal, self.journal.rows_of(Op.CASE)
        earlier = self.rows[: self.rows.searchsorted(start)]
        if len(earlier) and earlier[-1] >= journal.case_start(start):  # This case has had its hit.
            start = journal.case_end(journal.case_of(start))
        fired = journal.rows_of(Op.FIRE)[rows_between(journal, Op.FIRE, start, stop)]
        late = fired.compress(journal["new"].take(fired) >= time)
        cases = cases[rows_between(journal, Op.CASE, start, stop)]
        firsts = np.unique(np.hstack([0, late.searchsorted(cases)]))
        return late[firsts[firsts < len(late)]]

    def _tied(self, start: int, stop: int) -> Column:
        rules = [rule.name for rule in ORDERINGS[self.journal.info.ordering].tie_rules]
        rules = list(dict.fromkeys([*rules, "scheduling order", "unknown"]))
        if self.argument and self.argument not in rules:
            raise self._fail(f"The rules are: {', '.join(rules)}.", self.argument)
        return tied_rows(self.journal, start, stop, self.argument)

    def _entity(self, text: str) -> int:
        if (entity := typed_entity(self.journal, text)) is not None:
            return entity
        blocks = range(1, block_count(self.journal) + 1)
        names = [entity_name(self.journal, block) for block in blocks]
        message = f"Expected an entity's id or name.{did_you_mean(text, names)}"
        raise self._fail(message, text, UnknownName if names else InputError)

    def _involving(self, entity: int, start: int, stop: int) -> Column:
        rows = np.flatnonzero(self.journal["entity"][start:stop] == entity) + start
        return rows[np.unique(self._stops(rows), return_index=True)[1]]

    def _named(self, start: int, stop: int) -> Column:
        journal = self.journal
        name, _, who = self.argument.partition(" in ")
        changes = self.form == "change"
        roles = VALUE_ROLES if changes else EVENT_ROLES
        candidates = [display_name(journal, m) for m in journal.members if m.role in roles]
        members = members_called(journal, name, *roles)
        if changes and name.rpartition(".")[2] in expression.BUILT_IN:
            raise self._fail(f"Changes of {name} have no rows. Use a condition on it.", name)
        if not members:
            hint = did_you_mean(name, candidates)
            what = "attribute" if changes else "event"
            raise self._fail(f"There is no {what} {name or 'named'}.{hint}", name, UnknownName)
        entity = self._entity(who) if who else None
        rows = rows_of_members(journal, members, start, stop)
        if entity is not None:
            rows = rows[journal["entity"][rows] == entity]
        if changes:
            rows = journal.with_op(rows, Op.CHANGE, Op.ADD, Op.REMOVE)
            return rows[journal["op"][journal["cause"][rows]] != Op.INITIAL.value]
        if self.form == "event":
            return journal.with_op(rows, Op.FIRE, Op.TICK, Op.OPERATION)
        return _rescheduled(journal, rows, cancelled=self.form == "cancelled")


def with_shown_entity(journal: Journal, breakpoint: Breakpoint) -> Breakpoint:
    """For a text that ends in a kind and an id, such as "entity Customer 7": as it is now named."""
    found = re.fullmatch(
        r"(entity|(?:event|moved|cancelled|change) .+ in) (\w+ ([0-9]{1,9}))", breakpoint.text
    )
    blocks = block_count(journal)
    if not (found and blocks) or 0 < (typed_entity(journal, found[2]) or 0) <= blocks:
        return breakpoint
    entity = int(found[3])
    kind = found[2].partition(" ")[0]
    name = f"{kind} {entity - blocks}" if entity > blocks else entity_name(journal, entity)
    return replace(breakpoint, text=f"{found[1]} {name}")


def _rescheduled(journal: Journal, rows: Column, cancelled: bool) -> Column:
    """The rows that take a waiting event off the calendar, or else those that move one."""
    rows = journal.with_op(rows, Op.SCHEDULE, Op.CANCEL, Op.TIMER)
    earlier, is_timer = journal["ref"][rows], journal["op"][rows] == Op.TIMER.value

    def due(which: Column) -> Column:
        censored = journal["flags"][which] & Flag.CENSORED.value != 0
        return np.where(censored, np.inf, journal["new"][which])

    waiting = (earlier >= 0) & (journal.until[earlier] == rows)
    old = np.where(is_timer, journal["old"][rows], np.where(waiting, due(earlier), nan))
    new = due(rows)
    wanted = new == np.inf if cancelled else np.isfinite(new) & (new != old)
    return rows[np.isfinite(old) & wanted]


def first_stop_between(hits: Hits, from_hit: int, start: int, end: int) -> int | None:
    """The index of the first known hit that a move from one position to another meets."""
    forward, counted = end >= start, hits.positions[from_hit - 1 :]
    index = int(counted.searchsorted(start, "right" if forward else "left")) - (not forward)
    found = 0 <= index < len(counted) and min(start, end) <= counted[index] <= max(start, end)
    return index + from_hit - 1 if found else None


def is_settled(hits: Hits, from_hit: int, start: int, end: int) -> bool:
    """Whether enough has been searched for `first_stop_between` to be final."""
    if hits.done or hits.scanned > max(start, end):
        return True
    return end >= start and first_stop_between(hits, from_hit, start, end) is not None
