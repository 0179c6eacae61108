"""One case in which everybody always has an event pending, so the calendar keeps its size."""

from omptrace import Entity, Model, Parameters, event, rand_exponential


class P(Parameters):
    People: int = 100_000


class Person(Entity):
    moves: int = 0

    @event(name="Move")
    def move(self) -> None:
        self.moves += 1

    @move.time
    def move_time(self) -> float:
        return self.wait(rand_exponential(1, 1.0 if self.moves % 2 else 2.0))


def start() -> None:
    for _ in range(P.People):
        Person().enter()


model = Model(start, end=15, just_in_time=True)
