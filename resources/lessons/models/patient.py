"""Recovery and death compete, while a nurse's rounds change nothing that should matter."""

from typing import Annotated

from omptrace import NEVER, Entity, Model, Parameters, event, rand_exponential


class P(Parameters):
    MoveBed: Annotated[bool, "The nurse also moves the patient to another bed"] = True


class Patient(Entity):
    bed: int = 1
    visited: bool = False
    outcome: str = "ill"

    @event(name="Recover")
    def recover(self) -> None:
        self.outcome = "recovered"
        self.exit()

    @recover.time
    def recover_time(self) -> float:
        hazard = 0.2 if self.bed else 0.0  # The same in every bed.
        return self.wait(rand_exponential(1, hazard))

    @event(name="Die")
    def die(self) -> None:
        self.outcome = "died"
        self.exit()

    @die.time
    def die_time(self) -> float:
        return self.wait(rand_exponential(2, 0.1))

    @event(name="Visit")
    def visit(self) -> None:
        self.visited = True
        if P.MoveBed:
            self.bed += 1

    @visit.time
    def visit_time(self) -> float:
        return NEVER if self.visited else 1


def start() -> None:
    Patient().enter()


model = Model(start, seed=2)
