"""Competing hazards, redrawn on every birthday."""

from omptrace import NEVER, Entity, Model, Parameters, event, rand_exponential, self_scheduling_int


class P(Parameters):
    People: int = 1
    Years: int = 100


class Person(Entity):
    years = self_scheduling_int("age")
    married: bool = False
    children: int = 0

    @event
    def die(self) -> None:
        self.exit()

    @die.time
    def die_time(self) -> float:
        if self.years >= P.Years:
            return self.wait(0)
        return self.wait(rand_exponential(1, 0.0001 * 1.08**self.years))

    @event
    def marry(self) -> None:
        self.married = True

    @marry.time
    def marry_time(self) -> float:
        return NEVER if self.married else self.wait(rand_exponential(2, 0.08))

    @event
    def divorce(self) -> None:
        self.married = False

    @divorce.time
    def divorce_time(self) -> float:
        return self.wait(rand_exponential(3, 0.03)) if self.married else NEVER

    @event
    def give_birth(self) -> None:
        self.children += 1

    @give_birth.time
    def birth_time(self) -> float:
        return self.wait(rand_exponential(4, (0.1 if self.married else 0.02) / (1 + self.children)))


def start() -> None:
    for _ in range(P.People):
        Person().enter()


model = Model(start, just_in_time=True)
