"""A baby starts on solid food at age 0.5, and is weighed every 0.375 years."""

from typing import Annotated

from omptrace import NEVER, Entity, Model, Parameters, Partition, event, self_scheduling_split


class P(Parameters):
    ReadAge: Annotated[bool, "The time function of Wean looks at age itself"] = False


class Baby(Entity):
    stage = self_scheduling_split("age", Partition("STAGE", [0.5]))  # 0, and from age 0.5, 1.
    weaned: bool = False
    weighings: int = 0

    @event(name="Wean")
    def wean(self) -> None:
        self.weaned = True

    @wean.time
    def wean_time(self) -> float:
        young = is_young(self) if P.ReadAge else self.stage == 0
        return NEVER if young or self.weaned else self.wait(0)

    @event(name="Weigh")
    def weigh(self) -> None:
        self.weighings += 1

    @weigh.time
    def weigh_time(self) -> float:
        return self.wait(0.375)

    @event(name="Vaccinate", priority=100)
    def vaccinate(self) -> None:
        """It is here only to tie with the change of stage."""

    @vaccinate.time
    def vaccinate_time(self) -> float:
        return self.wait(0.5)


def is_young(baby: Baby) -> bool:
    return baby.age <= 0.5


def start() -> None:
    Baby().enter()


model = Model(start, end=0.9)
