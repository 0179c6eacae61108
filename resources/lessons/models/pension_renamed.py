"""pension.py with one edit: the event Birthday is called Pension."""

from omptrace import NEVER, Entity, Model, event


class Person(Entity):
    paid: bool = False

    @event(name="Death")
    def die(self) -> None:
        self.exit()

    @die.time
    def die_time(self) -> float:
        return 65

    @event(name="Pension")
    def pay(self) -> None:
        self.paid = True

    @pay.time
    def pay_time(self) -> float:
        return NEVER if self.paid else 65


def start() -> None:
    Person().enter()


model = Model(start)
