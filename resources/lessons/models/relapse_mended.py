"""relapse.py, mended: the time function of Recover names what it depends on."""

from omptrace import NEVER, Entity, Model, event


class Patient(Entity):
    ill: bool = True
    ill_since: float = 0
    recovered_on: float = NEVER

    @event(name="Recover")
    def recover(self) -> None:
        self.ill = False
        self.recovered_on = self.time

    @recover.time
    def recover_time(self) -> float:
        return self.ill_since + 10 if self.ill else NEVER

    @event(name="Cure")
    def cure(self) -> None:
        self.ill = False

    @cure.time
    def cure_time(self) -> float:
        return 4 if self.ill and self.ill_since == 0 else NEVER

    @event(name="Relapse")
    def relapse(self) -> None:
        self.ill = True
        self.ill_since = self.time

    @relapse.time
    def relapse_time(self) -> float:
        return 8 if not self.ill and self.ill_since == 0 else NEVER


def start() -> None:
    Patient().enter()


model = Model(start)
