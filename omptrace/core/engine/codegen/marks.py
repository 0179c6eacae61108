"""A shortcut for the commonest dirty events: those of the entity whose event is firing.

Each is a bit in that entity's `_om_marks`, which is 0 at other times, and has its cause in
`causes`. If nobody else has been dirtied, they are recalculated with nothing to sort. This is not
used in compiled code, or where time functions dirty events.
"""

from typing import Any

from omptrace.core.engine.codegen.program import Lines, Program, block, event_bit
from omptrace.core.model.kinds import EntityKind, KindEvent

NO_MARKS = 1  # The bit that says that the entity is firing.
BEGIN = [f"self._om_marks = {NO_MARKS}"]
END = ["marks = self._om_marks", "self._om_marks = 0"]
_SPILL = "dirty[key + entity] = calculate, self, {cause}"

_Event = tuple[int, int, Any]  # Its dirty key less the entity's id, its index, its calculation.


class _Marked(dict[int, list[_Event]]):
    """The events that some marks stand for, in the order in which they are recalculated."""

    def __init__(self, namespace: dict[str, Any], events: list[_Event]) -> None:
        self._namespace, self._events = namespace, sorted(events)

    def __missing__(self, marks: int) -> list[_Event]:
        if len(self) > 10_000:  # Keeps memory flat.
            self.clear()
        events = (each for each in self._events if marks & 2 << each[1])
        return self.setdefault(marks, [(*each[:2], self._namespace[each[2]]) for each in events])


def write_functions(program: Program, kind: EntityKind) -> None:
    events = [
        (program.dirty_rank(each), index, program.name("calculate", each))
        for index, each in enumerate(kind.events)
    ]
    program.namespace[program.name("marked", kind)] = _Marked(program.namespace, events)
    program.namespace[program.name("causes", kind)] = [-1] * len(events)
    taken = ["marks, entity = self._om_marks, self._entity_id", *BEGIN]
    program.method("unmark", kind, kind, taken + _for_each(program, kind, _SPILL))


def after_event(program: Program, event: KindEvent, recalculate_dirty: Lines) -> Lines:
    """Recalculate the event that has fired, and all else. Mostly nothing else is dirty."""
    calculate, index = program.name("calculate", event), event.kind.events.index(event)
    cause = f"{program.name('causes', event.kind)}[{index}]"
    several = [program.add_mark(event, "marks", "row"), *recalculate(program, event.kind)]
    return [
        *END,
        f"if marks == {NO_MARKS} and not dirty: {calculate}(self, row)",
        f"elif marks == {NO_MARKS + event_bit(event)} and not dirty: {calculate}(self, {cause})",
        *block("else:", several + block("if dirty:", recalculate_dirty)),
    ]


def recalculate(program: Program, kind: EntityKind) -> Lines:
    """Recalculate the events in `marks`, or else put them among the other dirty ones."""
    alone = _for_each(program, kind, "calculate(self, {cause})")
    return block("if dirty:", _for_each(program, kind, _SPILL)) + block("else:", alone)


def _for_each(program: Program, kind: EntityKind, statement: str) -> Lines:
    statement = statement.format(cause=f"{program.name('causes', kind)}[index]")
    return [f"for key, index, calculate in {program.name('marked', kind)}[marks]: {statement}"]
