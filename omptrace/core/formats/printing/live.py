"""Turns the journal of a run into OpenM++'s messages.

The journal puts a cause before its effects and leaves ageing out. OpenM++ prints ageing, and
prints it before the event. So some rows open a scope, whose message waits until its effects
have been printed. Effects are recorded depth first: a scope ends at the first row whose cause
lies before it.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from math import inf, isfinite, isnan
from typing import NamedTuple

import numpy as np

from omptrace.core.formats.printing.messages import Form, Message, new_case, note
from omptrace.core.formats.printing.names import BUILT_IN_ATTRIBUTES, Names
from omptrace.core.formats.spool import TextSpool
from omptrace.core.journal import SELF_SCHEDULING_EVENT, Chunk, Flag, Op, Role, RunInfo

_BATCH = 4096
_FIELDS = ("op", "flags", "member", "entity", "cause", "ref", "old", "new")
_CALCULATING = Flag.CALCULATING.value
_AGE, _SCHEDULE, _TIMER = Op.AGE.value, Op.SCHEDULE.value, Op.TIMER.value
_MOVED = Flag.MOVED.value


@dataclass(slots=True)
class _Entity:
    kind: str
    time: float
    age: float
    slots: dict[int, dict[float, int]] = field(default_factory=dict)  # By multilink.

    def contents(self, multilink: int) -> list[int]:
        return [other for _, other in sorted(self.slots.get(multilink, {}).items())]


class _Scope(NamedTuple):
    row: int
    calculating: int
    close: Callable[[], object]


class _Entry(NamedTuple):
    row: int
    entity: int
    values: dict[int, float]


class LiveMessages:
    def __init__(self, texts: TextSpool, *, ageing: bool = True) -> None:
        """Without `ageing`, entities that no row ages keep their age, which saves much time."""
        self.names = Names()
        self._texts = texts
        self.info = RunInfo()
        self._shows_ageing = ageing
        self._blocks = False
        self._out: list[Message] = []
        self._entities: dict[int, _Entity] = {}  # In order of entry.
        self._scopes: list[_Scope] = []
        self._now = -inf
        self._case = (0.0, 0.0)
        self._entry: _Entry | None = None
        self._early_timers: list[tuple[int, int, float]] = []
        self._ageing_row: int | None = None  # The FIRE or END row whose ageing is under way.
        self._ageing_to = -inf
        self._unaged: dict[int, _Entity] = {}  # The last goes first.
        self._event: Message | None = None
        handlers = {
            Op.CASE: self._on_case,
            Op.FIRE: self._on_fire,
            Op.SCHEDULE: self._on_schedule,
            Op.CHANGE: self._on_change,
            Op.INITIAL: self._on_initial,
            Op.ADD: self._on_add,
            Op.REMOVE: self._on_remove,
            Op.ENTER: self._on_enter,
            Op.EXIT: self._on_exit,
            Op.AGE: self._on_age,
            Op.TIMER: self._on_timer,
            Op.TICK: self._on_tick,
            Op.NOTE: self._on_note,
            Op.END: self._on_end,
            Op.OPERATION: self._on_operation,
        }
        self._handlers = {op.value: handler for op, handler in handlers.items()}

    def batches(self, chunks: Iterable[Chunk]) -> Iterator[list[Message]]:
        start, handlers, scopes = 0, self._handlers, self._scopes
        for chunk in chunks:
            self._learn(chunk)
            printed = np.flatnonzero(np.isin(chunk.columns["op"], list(handlers)))
            for first in range(0, len(printed), _BATCH):
                rows = printed[first : first + _BATCH]
                columns = (chunk.columns[name][rows].tolist() for name in _FIELDS)
                for row, op, flags, member, entity, cause, ref, old, new in zip(
                    (rows + start).tolist(), *columns, strict=True
                ):
                    if scopes or self._entry or self._ageing_row is not None:
                        self._close_before(op, flags & _CALCULATING, entity, cause)
                    handlers[op](row, flags, member, entity, ref, old, new)
                    if len(self._out) > _BATCH:
                        yield self._out
                        self._out = []
            start += len(chunk)
            yield self._out
            self._out = []
        self._close_before(_SCHEDULE, 0, 0, -1)
        yield self._out

    def _learn(self, chunk: Chunk) -> None:
        self.info = chunk.info or self.info
        self._blocks = self.info.ordering.startswith("simevents")
        self.names.extend(chunk.members)
        self._texts.extend(chunk.texts)

    # Scopes.

    def _close_before(self, op: int, calculating: int, entity: int, cause: int) -> None:
        """End whatever the coming row is no part of."""
        if op == _SCHEDULE:
            cause = -1  # Its cause may lie in a scope, but times are calculated after the event.
        entry, scopes = self._entry, self._scopes
        if entry and not (
            entity == entry.entity
            and (op == Op.INITIAL or (op in (Op.ADD, _TIMER) and cause >= entry.row))
        ):
            self._print_entry(entry)
        while scopes and (cause < scopes[-1].row or calculating > scopes[-1].calculating):
            scopes.pop().close()
        if self._ageing_row is not None and not scopes:
            goes_on = op == _AGE and cause == self._ageing_row and entity in self._unaged
            if calculating or not goes_on:
                self._end_ageing()

    def _begin_ageing(self, row: int, time: float, unaged: dict[int, _Entity]) -> None:
        self._ageing_row, self._ageing_to, self._unaged = row, time, unaged

    def _age_until(self, stop: int | None) -> None:
        """Print the ageing that no row records, newest entity first."""
        unaged, time, anchor = self._unaged, self._ageing_to, self.info.time_anchor
        now, add, form = self._now, self._out.append, Form.ATTRIBUTE
        while unaged:
            number, entity = unaged.popitem()
            if number == stop:
                return
            was, age = entity.time, entity.age
            if was < time:
                advance = time - was
                entity.time = time
                entity.age = aged = age + (
                    (advance + anchor) - anchor if advance < anchor else advance
                )
                if aged != age:
                    add((form, now, entity.kind, aged, number, "age", aged, age))
                add((form, now, entity.kind, aged, number, "time", time, was))

    def _end_ageing(self) -> None:
        self._age_until(None)
        self._now, self._ageing_row = self._ageing_to, None
        if self._event:
            self._out.append(self._event)
            self._event = None

    def _print_entry(self, entry: _Entry) -> None:
        self._entry = None
        number, entity = entry.entity, self._entities[entry.entity]
        for other, member, due in self._early_timers:
            if other == number:
                self._say(Form.TIMER, member, number, due)
        self._early_timers = [early for early in self._early_timers if early[0] != number]
        head = (entity.time, entity.kind, entity.age, number)
        self._out.append((Form.ENTER, *head, "", 0.0, None))
        starts: dict[str, Message] = {}
        if not self._blocks:
            values = (entity.age, entity.time, number, self._case[1], self._case[0])
            for name, value in zip(BUILT_IN_ATTRIBUTES, values, strict=True):
                starts[name] = (Form.ATTRIBUTE_START, *head, name, value, None)
            if not self.info.case_based:
                del starts["case_id"]
        for member, value in entry.values.items():
            name, role = self.names.members[member].name, self.names.members[member].role
            if role is Role.MULTILINK:
                starts[name] = (Form.MULTILINK_START, *head, name, 0.0, entity.contents(member))
            elif self.names.shown_at_entry(member):
                form = Form.LINK_START if role is Role.LINK else Form.ATTRIBUTE_START
                starts[name] = (form, *head, name, value, None)
        self._out += (starts[name] for name in sorted(starts))

    # Rows. All take: row, flags, member, entity, ref, old, new.

    def _message(
        self, form: Form, member: int, number: int, value: float, detail: object = None
    ) -> Message:
        known, entity = self.names.members[member], self._entities.get(number)
        if entity is None:
            return (form, self._now, known.kind, 0.0, number, known.name, value, detail)
        age = entity.age
        if self._blocks and self._now > entity.time:
            age += self._now - entity.time
        return (form, self._now, entity.kind, age, number, known.name, value, detail)

    def _say(
        self, form: Form, member: int, number: int, value: float, detail: object = None
    ) -> None:
        if self._blocks or number in self._entities:
            self._out.append(self._message(form, member, number, value, detail))

    def _on_case(
        self, _r: int, _f: int, _m: int, _e: int, _t: int, case: float, seed: float
    ) -> None:
        self._entities.clear()
        self._now = 0.0 if self._blocks else -inf
        self._case = (case, seed if self.info.case_based else 0.0)
        self._out.append(new_case(self._case[1]))

    def _on_fire(
        self, row: int, _f: int, member: int, number: int, _t: int, age: float, time: float
    ) -> None:
        self._now = time
        entity = self._entities.get(number)
        if self._blocks or entity is None:
            self._say(Form.EVENT, member, number, time, self.names.occurrences[member])
            return
        everyone = self._shows_ageing and not self.info.just_in_time
        self._begin_ageing(row, time, dict(self._entities) if everyone else {number: entity})
        name = self.names.members[member].name
        if name != SELF_SCHEDULING_EVENT:
            detail = self.names.occurrences[member]
            self._event = (Form.EVENT, time, entity.kind, age, number, name, time, detail)

    def _on_operation(
        self, _r: int, _f: int, member: int, number: int, _t: int, _o: float, _n: float
    ) -> None:
        self._say(Form.EVENT, member, number, self._now, self.names.occurrences[member])

    def _on_schedule(
        self, _r: int, flags: int, member: int, number: int, _t: int, old: float, new: float
    ) -> None:
        if flags & _MOVED:  # OpenM++ prints only what a time function calculates.
            return
        name, entity = self.names.members[member].name, self._entities.get(number)
        detail = (old, self.names.calculations[member])
        if self._blocks or entity is None:
            self._say(Form.QUEUED, member, number, new, detail)
        elif name != SELF_SCHEDULING_EVENT:
            self._out.append(
                (Form.QUEUED, entity.time, entity.kind, entity.age, number, name, new, detail)
            )

    def _on_change(
        self, _r: int, _f: int, member: int, number: int, _t: int, old: float, new: float
    ) -> None:
        is_link = self.names.members[member].role is Role.LINK
        form = Form.LINK if is_link else Form.ATTRIBUTE
        if self._blocks and isnan(old):  # A block gave a passing entity a new attribute.
            form = Form.LINK_START if is_link else Form.ATTRIBUTE_START
        self._say(form, member, number, new, old)

    def _on_initial(
        self, _r: int, _f: int, member: int, _e: int, _t: int, _o: float, value: float
    ) -> None:
        if self._entry:
            self._entry.values[member] = value

    def _on_add(
        self, _r: int, _f: int, member: int, number: int, _t: int, slot: float, other: float
    ) -> None:
        if entity := self._entities.get(number):
            entity.slots.setdefault(member, {})[slot] = int(other)
            if not self._entry:
                self._say(Form.ADD, member, number, other, entity.contents(member))

    def _on_remove(
        self, _r: int, _f: int, member: int, number: int, _t: int, slot: float, other: float
    ) -> None:
        if entity := self._entities.get(number):
            entity.slots.get(member, {}).pop(slot, None)
            self._say(Form.REMOVE, member, number, other, entity.contents(member))

    def _on_enter(
        self, row: int, _f: int, member: int, number: int, _t: int, age: float, time: float
    ) -> None:
        if self._blocks:
            age, time = 0.0, time if isfinite(time) else self._now
        self._entities[number] = _Entity(self.names.members[member].kind, time, age)
        self._entry = _Entry(row, number, {})

    def _on_exit(
        self, _r: int, _f: int, member: int, number: int, _t: int, age: float, _n: float
    ) -> None:
        if entity := self._entities.get(number):
            if not self._blocks and not isnan(age):
                entity.age = age
            self._out.append((*self._message(Form.EXIT, member, number, 0.0)[:5], "", 0.0, None))
            del self._entities[number]

    def _on_age(
        self, row: int, flags: int, _m: int, number: int, _t: int, age: float, time: float
    ) -> None:
        if self._ageing_row is not None and not self._scopes:
            self._age_until(number)
        entity = self._entities.get(number)
        if entity is None:
            return
        head = (Form.ATTRIBUTE, self._now, entity.kind, age, number)
        if age != entity.age:
            self._out.append((*head, "age", age, entity.age))
        later = [(*head, "time", time, entity.time)] if time != entity.time else []
        entity.age, entity.time = age, time
        self._scopes.append(_Scope(row, flags & _CALCULATING, lambda: self._out.extend(later)))

    def _on_timer(
        self, _r: int, _f: int, member: int, number: int, _t: int, _o: float, due: float
    ) -> None:
        if self._entry or number not in self._entities:
            self._early_timers.append((number, member, due))
        else:
            self._say(Form.TIMER, member, number, due)

    def _on_tick(
        self, row: int, _f: int, member: int, number: int, _t: int, _o: float, due: float
    ) -> None:
        later = (
            self._message(Form.TICK, member, number, self._now, self.names.occurrences[member]),
            self._message(Form.TIMER, member, number, due),
        )
        self._scopes.append(_Scope(row, 0, lambda: self._out.extend(later)))

    def _on_note(self, _r: int, _f: int, _m: int, _e: int, text: int, _o: float, _n: float) -> None:
        self._out.append(note(self._texts[text]))

    def _on_end(self, row: int, _f: int, _m: int, _e: int, _t: int, _o: float, _n: float) -> None:
        if not self._blocks and not self.info.case_based and isfinite(self.info.end_time):
            self._begin_ageing(row, self.info.end_time, dict(self._entities))
