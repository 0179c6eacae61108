"""A shortcut for the commonest dirty events: those of the entity whose event is firing.

With no rows there is no cause to keep, so each is a bit in that entity's `_om_marks`, which is 0 at
other times. If nobody else has been dirtied, they are recalculated with nothing to sort.
"""

from typing import Any

from omptrace.core.engine.codegen.program import MARKING, Lines, Program, block, event_bit
from omptrace.core.model.kinds import KindEvent


class _Marked(dict[int, list[tuple[int, Any]]]):
    """For some marks, each event's dirty key less the entity's id, and its calculation."""

    def __init__(self, namespace: dict[str, Any], events: list[tuple[int, str, int]]) -> None:
        self._namespace, self._events = namespace, sorted(events)

    def __missing__(self, marks: int) -> list[tuple[int, Any]]:
        if len(self) > 10_000:  # Keeps memory flat.
            self.clear()
        found = [(key, self._namespace[name]) for key, name, bit in self._events if marks & bit]
        return self.setdefault(marks, found)


def begin(program: Program, event: KindEvent) -> Lines:
    return [f"if {MARKING}: self._om_marks = {event_bit(event)}"] * program.has_marks


def end(program: Program, lines: Lines) -> Lines:
    """Some lines that see the event's `marks`."""
    taken = ["marks = self._om_marks", "self._om_marks = 0"]
    return block(f"if {MARKING}:", taken + lines) * program.has_marks


def recalculate(program: Program, event: KindEvent, marks: str) -> Lines:
    """Recalculate the marked events, or else put them among the other dirty ones."""
    events = [
        (program.dirty_rank(each), program.name("calculate", each), event_bit(each))
        for each in event.kind.events
    ]
    program.namespace[table := program.name("marked", event.kind)] = _Marked(
        program.namespace, events
    )
    each = f"for key, calculate in {table}[{marks}]:"
    return [
        *block("if dirty:", [f"{each} dirty[key + entity] = calculate, self, -1"]),
        *block("else:", [f"{each} calculate(self, -1)"]),
    ]
