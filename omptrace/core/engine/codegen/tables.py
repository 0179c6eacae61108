"""Following each entity's stay in a table's cell, and pushing its increment.

A stay ends in the event that changes the entity's cell or filter, with the values that the whole
event leaves. As in OpenM++, that is noticed just before the next change to any of the table's
attributes in a later event, or when the entity leaves.
"""

from collections.abc import Sequence
from functools import partial
from itertools import starmap
from math import prod
from typing import Any

from omptrace.core.engine.codegen import attributes
from omptrace.core.engine.codegen.program import (
    CAUSE,
    Lines,
    Program,
    When,
    block,
    if_tabulating,
    inlined,
)
from omptrace.core.engine.recorder import PACKED_AMOUNTS, increment_tag
from omptrace.core.errors import ModelError
from omptrace.core.journal.tables import PushedIn
from omptrace.core.model.derivation import AGGREGATES
from omptrace.core.model.kinds import PLAIN_GROUP, Amount, EntityKind, Field, KindEvent, KindTable
from omptrace.core.model.measures import INCREMENTS
from omptrace.core.model.types import Time

_FIRST = (-1, 0, "")
_LAST_EVENT = "_om_last_event"  # Its step.
_NEED_FINITE = ("sum", "mean", "variance", "stdev", "gini")


class _Stay:
    """The lines that keep one table's state in an entity."""

    def __init__(self, program: Program, kind: EntityKind, table: KindTable) -> None:
        self.program, self.kind, self.table = program, kind, table
        self.cell = f"self.{program.name('_om_cell', table)}"  # -1 while it is in none.
        self.ended = f"self.{program.name('_om_ended', table)}"
        self.row = f"self.{program.name('_om_row', table)}"  # The row that ended it.
        self.step = f"self.{program.name('_om_step', table)}"  # The step of that row.
        # The values that it began with, by attribute and timing.
        noted = dict.fromkeys(
            (amount.field, amount.at_event)
            for amount in table.amounts
            if "{start}" in INCREMENTS[amount.increment]
        )
        self.starts = {
            key: f"self.{program.name(f'_om_in{n}', table)}" for n, key in enumerate(noted)
        }

    def slots(self) -> dict[str, str]:
        first = {self.cell: "-1", self.ended: "False", self.row: "0", self.step: "0"}
        first |= {slot: _zero(field) for (field, _), slot in self.starts.items()}
        return {slot.removeprefix("self."): value for slot, value in first.items()}

    def current_cell(self) -> str:
        table, parts = self.table, []
        for axis, (field, values) in enumerate(zip(table.dimensions, table.values, strict=True)):
            index, stride = self._index(field, values), prod(table.info.shape[axis + 1 :])
            parts.append(index if stride == 1 else f"{index} * {stride}")
        cell = " + ".join(parts) or "0"
        return f"({cell} if self.{table.filter.slot} else -1)" if table.filter else cell

    def reconsider(self) -> Lines:
        """After a change in the filter or a dimension. A change back lets the stay go on."""
        lines = [
            f"if {self.current_cell()} == {self.cell}: {self.ended} = False",
            f"else: {self.ended} = True; {self.row} = cause; {self.step} = run.steps",
        ]
        return self.upkeep(self.program.shared(self.kind, lines, CAUSE))

    def notice(self, differs: str) -> Lines:
        """Before a change in any of the table's attributes. Only ageing is worth inlining."""
        renew, pushed_in = self.program.name("renew", self.table), self.program.ageing
        is_earlier = "" if self.program.begins_step else f"{self.step} < run.steps"
        due = f"if {' and '.join(filter(None, (self.ended, is_earlier, differs)))}:"
        if not pushed_in:
            return self.upkeep(block(due, [f"{renew}(self)"]))
        tag = self.tag(pushed_in)
        return self.upkeep(block(due, inlined(self.renew(tag), f"{renew}(self, {tag})")))

    def upkeep(self, lines: Lines) -> Lines:
        return self.program.upkeep(self.table, lines)

    def can_fail(self) -> bool:
        """Whether it may stop the run, which must not depend on what is recorded."""
        table = self.table
        has_cells = all(map(self._has_every_cell, table.dimensions, table.values))
        return not has_cells or any(starmap(self._invalid, enumerate(table.amounts)))

    def tag(self, pushed_in: PushedIn = PushedIn.CHANGE) -> str:
        number, width = self.program.labels[self.table], len(self.table.amounts)
        return str(increment_tag(number, pushed_in, width))

    def renew(self, tag: str) -> Lines:
        """Push the stay that has ended, and begin the next."""
        pushed = self.push(self.row, tag, has_ended=True)
        return [*pushed, *self.begin(has_ended=True), f"{self.ended} = False"]

    def begin(self, *, has_ended: bool) -> Lines:
        noted = [f"{slot} = {self._value(*key, has_ended)}" for key, slot in self.starts.items()]
        moved = f"{self.cell} = {self.current_cell()}"
        return [moved, *(block(f"if {self.cell} >= 0:", noted) if self.table.filter else noted)]

    def push(self, row: str, tag: str, *, has_ended: bool) -> Lines:
        program, table, lines = self.program, self.table, []
        values = [
            INCREMENTS[amount.increment].format(
                out=self._value(amount.field, amount.at_event, has_ended),
                start=self.starts.get((amount.field, amount.at_event)),
            )
            for amount in table.amounts
        ]
        for number, amount in enumerate(table.amounts):
            if invalid := self._invalid(number, amount):
                names = ", ".join(map(program.value, (table.info.name, table.info.amounts[number])))
                lines.append(f"amount{number} = {values[number]}")
                lines.append(f"if {invalid}: run.refuse_increment(self, {names}, amount{number})")
                values[number] = f"amount{number}"
        weight = f"self.{table.weight.slot}" if table.weight else "1.0"
        record = f"{tag}, {row}, len(rows), self._entity_id, {self.cell}, self._age, {weight}"

        def logged(count: int) -> Lines:
            kept = [f"amounts.append({value})" for value in values[count:]]
            fields = ", ".join([record, *values[:count]])
            return [*kept, f"increments.append(pack_increment{count}({fields}))"]

        lines += if_tabulating(inlined(logged(min(len(values), PACKED_AMOUNTS)), *logged(0)))
        return block(f"if {self.cell} >= 0:", lines) if table.filter else lines

    def _value(self, field: Field, at_event: bool, has_ended: bool) -> str:
        """Under event(), a stay that has ended leaves out what its last event changed."""
        if not (at_event and has_ended):
            return f"self.{field.slot}"
        before, step = _lag_slots(self.program, field)
        return f"(self.{before} if self.{step} == {self.step} else self.{field.slot})"

    def _index(self, field: Field, values: Sequence[Any]) -> str:
        value = f"self.{field.slot}"
        if isinstance(values, range) and self._has_every_cell(field, values):
            return f"({value} - {values.start})" if values.start else value
        indexes = _Indexes((each, index) for index, each in enumerate(values))
        indexes.names = self.table.info.name, field.name
        return f"{self.program.value(indexes)}[{value}]"

    def _has_every_cell(self, field: Field, values: Sequence[Any]) -> bool:
        return (field.type is bool or self.program.translated) and isinstance(values, range)

    def _invalid(self, number: int, amount: Amount) -> str:
        """The test for an amount at which OpenM++ stops, if the amount can be such."""
        field, info = amount.field, self.table.info
        is_duration = field.derived is not None and field.derived.function == "duration"
        is_checked = self.program.model.verify_valid_table_increment and not is_duration
        if not is_checked or field.type not in (float, Time):
            return ""
        users = (each for each in info.accumulators if each.amount == info.amounts[number])
        if any(each.statistic in _NEED_FINITE for each in users):
            return f"amount{number} - amount{number} != 0.0"
        return f"amount{number} != amount{number}"


class _Indexes(dict[Any, int]):
    """The position of each of a dimension's values."""

    names: tuple[str, str]

    def __missing__(self, value: Any) -> int:
        table, attribute = self.names
        raise ModelError(f"{attribute} is {value!r}, for which the table {table} has no cell.")


def _stays(program: Program, kind: EntityKind) -> list[_Stay]:
    return [_Stay(program, kind, table) for table in kind.tables]


def _lagged(kind: EntityKind) -> list[Field]:
    amounts = (amount for table in kind.tables for amount in table.amounts)
    return list(dict.fromkeys(amount.field for amount in amounts if amount.at_event))


def _lag_slots(program: Program, field: Field) -> tuple[str, str]:
    """An attribute's value before the latest event that changed it, and that event's step."""
    return program.name("_om_lagged", field), program.name("_om_lagged_step", field)


def _lag(program: Program, field: Field) -> Lines:
    before, step = _lag_slots(program, field)
    noted = [f"self.{before} = old", f"self.{step} = run.steps"]
    lines = block(f"if run.steps > self.{step}:", noted)
    users = (table for table in field.kind.tables if any(a.field is field for a in table.amounts))
    return if_tabulating(lines) if program.dispensable.issuperset(users) else lines


def find_dispensable(program: Program) -> set[Field | KindTable]:
    """The tables that cannot stop the run, and the attributes that serve only those."""
    stays = [stay for kind in program.kinds for stay in _stays(program, kind)]
    kept = [stay.table for stay in stays if stay.can_fail()]
    fields = [field for kind in program.kinds for field in kind.fields.values()]
    needed = {field for field in fields if not _is_only_tabulated(program, field)}
    for table in kept:
        needed.update(table.dimensions, (amount.field for amount in table.amounts))
        needed.update(filter(None, [table.filter]))
    for field in (waiting := list(needed)):
        sources = {*field.operands, *filter(None, (field.observed, field.noted, field.source))}
        waiting += sources - needed
        needed |= sources
    return {*fields} - needed | {stay.table for stay in stays} - {*kept}


def _is_only_tabulated(program: Program, field: Field) -> bool:
    """Whether keeping it up to date leaves no row, ages nobody and cannot fail."""
    if field.recorded or not field.declaration.only_for_tables or field.linked or field.is_timer:
        return False
    if field.derived:
        return field.derived.function not in AGGREGATES
    return bool(field.source or attributes.plain(program, field))


def add_reactions(program: Program, kind: EntityKind) -> None:
    for field in _lagged(kind):
        program.react(field, _FIRST, partial(_lag, program, field))
    for stay in _stays(program, kind):
        table = stay.table
        deciding = dict.fromkeys(filter(None, (*table.dimensions, table.filter)))
        for field in deciding:
            program.react(field, (PLAIN_GROUP, 0, table.info.name), stay.reconsider, When.ACTIVE)
        if not deciding:
            continue  # A stay then lasts until the entity leaves.
        for field in deciding | dict.fromkeys(amount.field for amount in table.amounts):
            program.table_notices[field].append(stay.notice)


def write_functions(program: Program, kind: EntityKind) -> None:
    for stay in _stays(program, kind):
        program.method("renew", stay.table, kind, stay.renew("tag"), f"tag: int = {stay.tag()}")


def slots(program: Program, kind: EntityKind) -> dict[str, str]:
    found = {slot: first for stay in _stays(program, kind) for slot, first in stay.slots().items()}
    found |= {_LAST_EVENT: "-1"} if kind.lifecycle else {}
    for field in _lagged(kind):
        found.update(zip(_lag_slots(program, field), (_zero(field), "0"), strict=True))
    return found


def _zero(field: Field) -> str:
    return "0.0" if field.type in (float, Time) else "0"


def count_in_lifecycle(program: Program, kind: EntityKind, level: int) -> Lines:
    """OpenM++'s lifecycle_event is 0 at entry, 1 at an exit from outside, and then the events."""
    if not kind.lifecycle:
        return []
    latest, counter = kind.lifecycle
    named = program.store(latest, str(level))
    return named + program.store(counter, f"(self.{counter.slot} + 32769) % 65536 - 32768")


def count_event(program: Program, event: KindEvent) -> Lines:
    kind = event.kind
    lines = ["cause = row", f"self.{_LAST_EVENT} = run.steps"] if kind.lifecycle else []
    if event.declaration:
        names = sorted(each.name for each in kind.events if each.declaration)
        lines += count_in_lifecycle(program, kind, 2 + names.index(event.name))
    return lines


def enter(program: Program, kind: EntityKind) -> Lines:
    stays = _stays(program, kind)
    return [line for stay in stays for line in stay.upkeep(stay.begin(has_ended=False))]


def leave(program: Program, kind: EntityKind) -> Lines:
    """A stay that has ended is pushed, and then the last one, however short."""
    from_outside = count_in_lifecycle(program, kind, 1)
    lines = block(f"if self.{_LAST_EVENT} != run.steps:", from_outside) if from_outside else []
    for stay in _stays(program, kind):
        ended = f"if {stay.ended}: {program.name('renew', stay.table)}(self)"
        lines += stay.upkeep([ended, *stay.push("cause", stay.tag(), has_ended=False)])
    return lines
