"""A small population with friendships, infection, births and deaths, aged just in time.

Outcomes depend on the slot order of a multilink (Part), the order of entity sets (Meet, Sneeze),
Time rounding, and censoring: a retired host has no events of its own.
"""

from enum import Enum
from typing import Annotated

from omptrace import (
    NEVER,
    Entity,
    Model,
    Parameters,
    Time,
    count,
    entity_set,
    event,
    multilink,
    rand_exponential,
    rand_uniform,
    sum_over,
)


class P(Parameters):
    Founders: Annotated[int, "Size of the starting population"] = 7
    ActiveYears: Annotated[float, "Time from birth to retirement"] = 6.1
    MeetHazard: Annotated[float, "Hazard of trying to make a friend"] = 0.8
    PartHazard: Annotated[float, "Hazard of dropping a friend, for each friend"] = 0.15
    CatchHazard: Annotated[float, "Hazard of infection, for each sick friend"] = 0.4
    SneezeHazard: Annotated[float, "Hazard of infecting a healthy host in the same town"] = 0.9
    BirthHazard: Annotated[float, "Hazard of giving birth"] = 0.05
    DeathHazard: Annotated[float, "Hazard of death"] = 0.06


class Town(Enum):
    HILL = 0
    PORT = 1


class Host(Entity):
    town: Town = Town.HILL
    sick: bool = False
    retire_at: Time

    friends = multilink("Host", inverse="friend_of")
    friend_count = count("friends")
    sick_friends = sum_over("friends", "sick")

    everyone = entity_set()
    healthy = entity_set(by="town", where=lambda host: not host.sick)

    def begin(self) -> "Host":
        self.retire_at = self.censor_time = self.wait(P.ActiveYears)
        return self.enter()

    @event(name="Meet")
    def meet(self) -> None:
        other = Host.everyone.random(rand_uniform(2))
        if other is not self:
            self.friends.add(other)  # It takes the first empty slot.

    @meet.time
    def meet_time(self) -> float:
        return self.wait(rand_exponential(1, P.MeetHazard))

    @event(name="Part")
    def part(self) -> None:
        self.friends.remove(self.friends.first())  # First by slot, whatever its id.

    @part.time
    def part_time(self) -> float:
        return self.wait(rand_exponential(3, P.PartHazard * self.friend_count))

    @event(name="Catch")
    def catch(self) -> None:
        self.sick = True

    @catch.time
    def catch_time(self) -> float:
        if self.sick:
            return NEVER
        return self.wait(rand_exponential(4, P.CatchHazard * self.sick_friends))

    @event(name="Sneeze")
    def sneeze(self) -> None:
        if victim := Host.healthy[self.town].random(rand_uniform(6)):
            victim.sick = True

    @sneeze.time
    def sneeze_time(self) -> float:
        return self.wait(rand_exponential(5, P.SneezeHazard)) if self.sick else NEVER

    @event(name="Heal")
    def heal(self) -> None:
        self.sick = False
        self.town = Town.PORT if self.town is Town.HILL else Town.HILL

    @heal.time
    def heal_time(self) -> float:
        return self.wait(1.3) if self.sick else NEVER

    @event(name="Birth")
    def birth(self) -> None:
        self.friends.add(Host().begin())

    @birth.time
    def birth_time(self) -> float:
        return self.wait(rand_exponential(7, P.BirthHazard))

    @event(name="Die")
    def die(self) -> None:
        self.exit()

    @die.time
    def die_time(self) -> float:
        return self.wait(rand_exponential(8, P.DeathHazard))

    @event(name="Retire")
    def retire(self) -> None:
        self.retire_at = NEVER

    @retire.time
    def retire_time(self) -> float:
        return self.retire_at  # Exactly the censor time, so the last event that is not censored.


def start() -> None:
    for number in range(P.Founders):
        Host(town=Town(number % 2), sick=number == 0).begin()


model = Model(start, seed=31415, end=8, just_in_time=True, max_time=100, censor_event_time=True)
