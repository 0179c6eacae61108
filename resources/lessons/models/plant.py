"""A plant wilts on day 5 if it is still dry, and blooms 4 days after it gets wet."""

from typing import Annotated

from omptrace import NEVER, Entity, Model, Parameters, event


class P(Parameters):
    ShowerEvery: Annotated[float, "Days between showers"] = 2.0


class Plant(Entity):
    wet: bool = False
    showers: int = 0
    sheltered: bool = False
    fate: str = "growing"

    @event(name="Wilt")
    def wilt(self) -> None:
        self.fate = "wilted"
        self.exit()

    @wilt.time
    def wilt_time(self) -> float:
        return NEVER if self.wet else 5

    @event(name="Bloom")
    def bloom(self) -> None:
        self.fate = "bloomed"
        self.exit()

    @bloom.time
    def bloom_time(self) -> float:
        return self.wait(4) if self.wet else NEVER

    @event(name="Freeze")
    def freeze(self) -> None:
        self.fate = "froze"
        self.exit()

    @freeze.time
    def freeze_time(self) -> float:
        return NEVER if self.sheltered else 20

    @event(name="Shower")
    def shower(self) -> None:
        self.wet = True
        self.showers += 1

    @shower.time
    def shower_time(self) -> float:
        return self.wait(P.ShowerEvery)


def start() -> None:
    Plant().enter()


model = Model(start)
