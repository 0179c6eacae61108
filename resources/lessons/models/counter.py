"""A counter ticks every 0.1, and is read at 0.3. Tick's priority should let it go first."""

from typing import Annotated

from omptrace import Entity, Model, Parameters, event


class P(Parameters):
    Gap: Annotated[float, "Time between ticks"] = 0.1
    ReadAt: Annotated[float, "When the counter is read"] = 0.3


class Counter(Entity):
    ticks: int = 0
    reading: int = 0

    @event(name="Tick", priority=5)
    def tick(self) -> None:
        self.ticks += 1

    @tick.time
    def tick_time(self) -> float:
        return self.wait(P.Gap)

    @event(name="Read")
    def read(self) -> None:
        self.reading = self.ticks
        self.exit()

    @read.time
    def read_time(self) -> float:
        return P.ReadAt


def start() -> None:
    Counter().enter()


model = Model(start)
