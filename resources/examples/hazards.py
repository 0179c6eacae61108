"""Competing hazards: random draws in time functions, over several cases.

Every recalculation spends a draw, so one too many, too few or out of order changes the rest of
the case.
"""

from math import exp
from typing import Annotated

from omptrace import (
    NEVER,
    Entity,
    Model,
    Parameters,
    event,
    rand_exponential,
    rand_logistic,
    rand_normal,
    rand_uniform,
)


class P(Parameters):
    DeathHazard: Annotated[float, "Hazard of death when well"] = 0.04
    IllnessFactor: Annotated[float, "Multiplier of the death hazard when ill"] = 3.0
    IllnessHazard: Annotated[float, "Hazard of falling ill"] = 0.4
    ContactHazard: Annotated[float, "Hazard of each kind of contact when ill"] = 0.5
    CheckupGap: Annotated[float, "Time between checkups"] = 2.0


def contact_wait() -> float:
    return rand_exponential(6, P.ContactHazard)


class Patient(Entity):
    ill: bool = False
    checkups: int = 0
    ward: int = 0
    contacts: int = 0

    @event(name="Die")
    def die(self) -> None:
        self.exit()

    @die.time
    def die_time(self) -> float:
        hazard = P.DeathHazard * P.IllnessFactor if self.ill else P.DeathHazard
        return self.wait(rand_exponential(1, hazard))

    @event(name="FallIll")
    def fall_ill(self) -> None:
        self.ill = True

    @fall_ill.time
    def fall_ill_time(self) -> float:
        return NEVER if self.ill else self.wait(rand_exponential(2, P.IllnessHazard))

    @event(name="Recover")
    def recover(self) -> None:
        self.ill = False

    @recover.time
    def recover_time(self) -> float:
        return self.wait(exp(0.5 * rand_normal(3))) if self.ill else NEVER

    @event(name="Checkup")
    def checkup(self) -> None:
        self.checkups += 1
        diagnosis = self.ill
        self.ill = diagnosis  # The same value: nothing that depends on it is redrawn.
        self.ward += 1
        self.ward -= 1  # Changed and changed back: Travel is redrawn, once.

    @checkup.time
    def checkup_time(self) -> float:
        return (self.checkups + 1) * P.CheckupGap

    @event(name="Move")
    def move(self) -> None:
        self.ward += 1

    @move.time
    def move_time(self) -> float:
        if False:  # This never runs, yet naming the attribute makes each checkup redraw Move.
            return self.wait(self.checkups)
        return self.wait(2.0 * exp(0.5 * rand_logistic(4)))

    @event(name="Travel")
    def travel(self) -> None:
        """Changes nothing, and is redrawn all the same."""

    @travel.time
    def travel_time(self) -> float:
        return self.wait((3.0 + self.ward) * rand_uniform(5))

    # These three share a stream, and draw in the order Write, Call, Visit.

    @event(name="Visit")
    def visit(self) -> None:
        self.contacts += 1

    @event(name="Call")
    def call(self) -> None:
        self.contacts += 1

    @event(name="Write", priority=1)
    def write(self) -> None:
        self.contacts += 1

    @visit.time
    @call.time
    @write.time
    def contact_time(self) -> float:
        return self.wait(contact_wait()) if self.ill else NEVER


def start() -> None:
    Patient().enter()


model = Model(start, seed=2718, cases=6)
