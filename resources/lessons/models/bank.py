"""Six customers and one teller, who serves them in order of arrival."""

from typing import Annotated

from omptrace import NEVER, Entity, Model, Parameters, event, link


class P(Parameters):
    FirstService: Annotated[float, "Minutes that the first customer needs"] = 9.0


class Teller(Entity):
    free_at: float = 0


class Customer(Entity):
    arrives_at: float
    needs: float
    leaves_at: float = NEVER
    waited: float = 0
    teller = link(Teller, inverse="customers")

    @event(name="Arrive")
    def arrive(self) -> None:
        self.arrives_at = NEVER
        self.waited = max(0, self.teller.free_at - self.time)
        self.leaves_at = self.time + self.waited + self.needs
        self.teller.free_at = self.leaves_at

    @arrive.time
    def arrive_time(self) -> float:
        return self.arrives_at

    @event(name="Depart")
    def depart(self) -> None:
        self.exit()

    @depart.time
    def depart_time(self) -> float:
        return self.leaves_at


def start() -> None:
    visits = [(30, 5), (7, 5), (34, 5), (5, P.FirstService), (32, 5), (14, 5)]
    customers = [Customer(arrives_at=time, needs=needs).enter() for time, needs in visits]
    teller = Teller().enter()
    for customer in customers:
        customer.teller = teller


model = Model(start)
