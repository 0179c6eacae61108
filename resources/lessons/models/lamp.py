"""A lamp that comes on in the dark, with a sensor that sees the lamp's own light."""

from typing import Annotated

from omptrace import NEVER, Entity, Model, Parameters, event


class P(Parameters):
    Delay: Annotated[float, "Hours that the sensor takes to react"] = 0.0


class Lamp(Entity):
    night: bool = False
    lit: bool = False

    @event(name="SwitchOn")
    def switch_on(self) -> None:
        self.lit = True

    @switch_on.time
    def switch_on_time(self) -> float:
        dark = self.night and not self.lit
        return self.wait(P.Delay) if dark else NEVER

    @event(name="SwitchOff")
    def switch_off(self) -> None:
        self.lit = False

    @switch_off.time
    def switch_off_time(self) -> float:
        return self.wait(P.Delay) if self.lit else NEVER

    @event(name="Dusk")
    def dusk(self) -> None:
        self.night = True

    @dusk.time
    def dusk_time(self) -> float:
        return NEVER if self.night else 18

    @event(name="Dawn", priority=9)
    def dawn(self) -> None:
        self.exit()

    @dawn.time
    def dawn_time(self) -> float:
        return 30


def start() -> None:
    Lamp().enter()


model = Model(start)
