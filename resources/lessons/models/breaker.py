"""A fault trips a breaker, which disconnects a line, which raises a warning: all at time 3."""

from typing import Annotated

from omptrace import NEVER, Entity, Model, Parameters, event


class P(Parameters):
    Delay: Annotated[float, "Time from the trip to the disconnection"] = 0.0


class Line(Entity):
    tripped: bool = False
    live: bool = True
    warned: bool = False
    meter: str = "unread"

    @event(name="Trip")
    def trip(self) -> None:
        self.tripped = True

    @trip.time
    def trip_time(self) -> float:
        return NEVER if self.tripped else 3

    @event(name="Disconnect", priority=9)
    def disconnect(self) -> None:
        self.live = False

    @disconnect.time
    def disconnect_time(self) -> float:
        if self.tripped and self.live:
            return self.wait(P.Delay)
        return NEVER

    @event(name="Warn")
    def warn(self) -> None:
        self.warned = True

    @warn.time
    def warn_time(self) -> float:
        if self.live or self.warned:
            return NEVER
        return self.wait(0)

    @event(name="UpdateMeter")
    def update_meter(self) -> None:
        self.meter = "live" if self.live else "dead"

    @update_meter.time
    def update_meter_time(self) -> float:
        return 3 if self.meter == "unread" else NEVER


def start() -> None:
    Line().enter()


model = Model(start)
