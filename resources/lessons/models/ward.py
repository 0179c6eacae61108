"""2,000 stays, one after another, each meant to last 5 days on average."""

from typing import Annotated

from omptrace import NEVER, Entity, Model, Parameters, event, rand_exponential, rand_uniform


class P(Parameters):
    Exponential: Annotated[bool, "Stays are exponential; otherwise 0 to 10 days, evenly"] = True
    Moves: Annotated[bool, "Patients move to another bed every 2 days"] = False


class Ward(Entity):
    bed: int = 1
    stays: int = 0
    mean_stay: float = 0

    @event(name="Recover")
    def recover(self) -> None:
        self.stays += 1
        if self.stays == 2000:
            self.mean_stay = round(self.time / self.stays, 1)
            self.exit()

    @recover.time
    def recover_time(self) -> float:
        if not self.bed:  # Naming `bed` is what makes each move a redraw.
            return NEVER
        return self.wait(rand_exponential(1, 0.2) if P.Exponential else 10 * rand_uniform(1))

    @event(name="Move")
    def move(self) -> None:
        self.bed += 1

    @move.time
    def move_time(self) -> float:
        return self.wait(2) if P.Moves else NEVER


def start() -> None:
    Ward().enter()


model = Model(start)
