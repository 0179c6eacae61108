"""A pension is paid on the 65th birthday, to someone who dies at exactly 65."""

from omptrace import NEVER, Entity, Model, event


class Person(Entity):
    paid: bool = False

    @event(name="Death")
    def die(self) -> None:
        self.exit()

    @die.time
    def die_time(self) -> float:
        return 65

    @event(name="Birthday")
    def pay(self) -> None:
        self.paid = True

    @pay.time
    def pay_time(self) -> float:
        return NEVER if self.paid else 65


def start() -> None:
    Person().enter()


model = Model(start)
