"""Event times that depend on an attribute of a linked entity.

A top twirls once for each birthday that its owner has had, and a diary gains a page for each
birthday of its writer. The third top has no owner until GiftAge, so it catches up all at once.
"""

from typing import Annotated

from omptrace import NEVER, Entity, Model, Parameters, event, link, self_scheduling_int


class P(Parameters):
    GiftAge: Annotated[float, "Age at which the child is given the spare top"] = 2.5
    LeavingAge: Annotated[float, "Age at which the child leaves"] = 4.25


class Child(Entity):
    birthdays = self_scheduling_int("age")

    @event(name="Gift")
    def gift(self) -> None:
        self.spare.owner = self
        self.spare = None

    @gift.time
    def gift_time(self) -> float:
        # The child is born at time 0, so an age is also a time.
        return P.GiftAge if self.spare else NEVER

    @event(name="Leave")
    def leave(self) -> None:
        self.exit()  # This cuts every link, so the tops and the diary recalculate.

    @leave.time
    def leave_time(self) -> float:
        return P.LeavingAge


class Top(Entity):
    twirls: int = 0
    owner = link(Child, inverse="tops")
    promised_to = link(Child, inverse="spare", one_to_one=True)

    @event(name="Twirl")
    def twirl(self) -> None:
        self.twirls += 1

    @twirl.time
    def twirl_time(self) -> float:
        if self.owner and self.twirls < self.owner.birthdays:
            return self.wait(0)
        return NEVER


class Diary(Entity):
    pages: int = 0
    writer = link(Child, inverse="diary", one_to_one=True)

    @event(name="Write")
    def write(self) -> None:
        self.pages += 1

    @write.time
    def write_time(self) -> float:
        if self.writer and self.pages < self.writer.birthdays:
            return self.wait(0)
        return NEVER


def start() -> None:
    child = Child().enter()
    Top().enter().owner = child
    Top().enter().owner = child
    Top().enter().promised_to = child
    Diary().enter().writer = child


model = Model(start)
