"""BaseEvent::event_queue, for models that align their results by moving events."""

from collections.abc import Iterator
from math import inf
from typing import Any

from omptrace.core.model import context
from omptrace.mpp.runtime.memory import fail


def event_id(name: str) -> int:
    return int(context.run.name_ranks.get(name, -1))


class QueuedEvent:
    def __init__(self, entity: Any, name: str, time: float) -> None:
        self.entity, self.name, self._time = entity, name, time
        self.queued = True

    @property
    def event_time(self) -> float:
        return self._time

    @event_time.setter
    def event_time(self, time: float) -> None:
        if self.queued:
            fail(f"The time of {self.name} is changed while it is queued. Erase it first.")
        self._time = time


class EventQueue:
    def __iter__(self) -> Iterator[QueuedEvent]:
        return (QueuedEvent(*entry) for entry in context.run.queued())

    def erase(self, event: QueuedEvent) -> None:
        event.queued = False
        context.run.move(event.entity, event.name, inf)

    def insert(self, event: QueuedEvent) -> None:
        event.queued = True
        context.run.move(event.entity, event.name, event.event_time)
