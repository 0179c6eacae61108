"""Five ties, each decided by a different rule.

time 1  priority:   Zoom (9), Munch (1), Amble (0), against name order
time 2  name:       Buzz, Step10, Step2, StepUp, Step_up, Stepdown, alight
time 3  entity id:  Rest in Ant 1, Bee 2, Ant 3 (one name, two entity kinds)
time 4  built in:   self-scheduling (255), Tick (time keeping, 254), Alarm (250)
time 5  cutting in: Wave in Ant 1 makes Sting (5) due before Wave in Ant 3

Every event but Sting happens once, at the time that its attribute holds.
"""

from omptrace import (
    NEVER,
    TIME_KEEPING,
    Entity,
    Model,
    Partition,
    event,
    link,
    self_scheduling_split,
)

SHIFT = Partition("SHIFT", [4])


class Ant(Entity):
    amble_at: float = 1
    munch_at: float = 1
    step2_at: float = 2
    step10_at: float = 2
    stepdown_at: float = 2
    alight_at: float = 2
    rest_at: float = 3
    alarm_at: float = 4
    wave_at: float = 5
    neighbour = link("Bee", inverse="ants")

    @event(name="Amble")
    def amble(self) -> None:
        self.amble_at = NEVER

    @amble.time
    def amble_time(self) -> float:
        return self.amble_at

    @event(name="Munch", priority=1)
    def munch(self) -> None:
        self.munch_at = NEVER

    @munch.time
    def munch_time(self) -> float:
        return self.munch_at

    @event(name="Step2")
    def step2(self) -> None:
        self.step2_at = NEVER

    @step2.time
    def step2_time(self) -> float:
        return self.step2_at

    @event(name="Step10")
    def step10(self) -> None:
        self.step10_at = NEVER

    @step10.time
    def step10_time(self) -> float:
        return self.step10_at

    @event(name="Stepdown")
    def stepdown(self) -> None:
        self.stepdown_at = NEVER

    @stepdown.time
    def stepdown_time(self) -> float:
        return self.stepdown_at

    @event(name="alight")
    def alight(self) -> None:
        self.alight_at = NEVER

    @alight.time
    def alight_time(self) -> float:
        return self.alight_at

    @event(name="Rest")
    def rest(self) -> None:
        self.rest_at = NEVER

    @rest.time
    def rest_time(self) -> float:
        return self.rest_at

    @event(name="Alarm", priority=250)
    def alarm(self) -> None:
        self.alarm_at = NEVER

    @alarm.time
    def alarm_time(self) -> float:
        return self.alarm_at

    @event(name="Wave")
    def wave(self) -> None:
        self.wave_at = NEVER
        self.neighbour.angry = True

    @wave.time
    def wave_time(self) -> float:
        return self.wave_at


class Bee(Entity):
    shift = self_scheduling_split("age", SHIFT)
    zoom_at: float = 1
    buzz_at: float = 2
    stepup_at: float = 2
    step_up_at: float = 2
    rest_at: float = 3
    tick_at: float = 4
    angry: bool = False

    @event(name="Zoom", priority=9)
    def zoom(self) -> None:
        self.zoom_at = NEVER

    @zoom.time
    def zoom_time(self) -> float:
        return self.zoom_at

    @event(name="Buzz")
    def buzz(self) -> None:
        self.buzz_at = NEVER

    @buzz.time
    def buzz_time(self) -> float:
        return self.buzz_at

    @event(name="StepUp")
    def stepup(self) -> None:
        self.stepup_at = NEVER

    @stepup.time
    def stepup_time(self) -> float:
        return self.stepup_at

    @event(name="Step_up")
    def step_up(self) -> None:
        self.step_up_at = NEVER

    @step_up.time
    def step_up_time(self) -> float:
        return self.step_up_at

    @event(name="Rest")
    def rest(self) -> None:
        self.rest_at = NEVER

    @rest.time
    def rest_time(self) -> float:
        return self.rest_at

    @event(name="Tick", priority=TIME_KEEPING)
    def tick(self) -> None:
        self.tick_at = NEVER

    @tick.time
    def tick_time(self) -> float:
        return self.tick_at

    @event(name="Sting", priority=5)
    def sting(self) -> None:
        self.angry = False

    @sting.time
    def sting_time(self) -> float:
        return self.wait(0) if self.angry else NEVER


def start() -> None:
    busy = Ant().enter()
    bee = Bee().enter()
    idle = Ant()  # It only rests and waves.
    idle.amble_at = idle.munch_at = idle.alight_at = idle.alarm_at = NEVER
    idle.step2_at = idle.step10_at = idle.stepdown_at = NEVER
    idle.enter()
    busy.neighbour = idle.neighbour = bee


model = Model(start, end=6)
