"""Three clerks arrive together every morning. The first gets the desk by the window."""

from omptrace import Entity, Model, event, link


class Office(Entity):
    taken_on_day: int = 0


class Clerk(Entity):
    days: int = 0
    window_days: int = 0
    office = link(Office, inverse="clerks")

    @event(name="Arrive")
    def arrive(self) -> None:
        self.days += 1
        if self.office.taken_on_day < self.days:
            self.office.taken_on_day = self.days
            self.window_days += 1

    @arrive.time
    def arrive_time(self) -> float:
        return self.days + 1


def start() -> None:
    clerks = [Clerk().enter() for _ in range(3)]
    office = Office().enter()
    for clerk in clerks:
        clerk.office = office


model = Model(start, end=300)
