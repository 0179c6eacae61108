"""One doctor. A checkup and an emergency both want her at 9 o'clock."""

from omptrace import NEVER, Entity, Model, event


class Clinic(Entity):
    first_patient: str = "nobody"
    unlock_at: float = 8
    checkup_at: float = 9
    emergency_at: float = 9
    lunch_at: float = 12

    def see(self, patient: str) -> None:
        if self.first_patient == "nobody":
            self.first_patient = patient

    @event(name="Checkup", priority=1)
    def checkup(self) -> None:
        self.checkup_at = NEVER
        self.see("checkup")

    @checkup.time
    def checkup_time(self) -> float:
        return self.checkup_at

    @event(name="Emergency", priority=5)
    def emergency(self) -> None:
        self.emergency_at = NEVER
        self.see("emergency")

    @emergency.time
    def emergency_time(self) -> float:
        return self.emergency_at

    @event(name="Unlock")
    def unlock(self) -> None:
        self.unlock_at = NEVER

    @unlock.time
    def unlock_time(self) -> float:
        return self.unlock_at

    @event(name="Lunch", priority=9)
    def lunch(self) -> None:
        self.lunch_at = NEVER

    @lunch.time
    def lunch_time(self) -> float:
        return self.lunch_at


def start() -> None:
    Clinic().enter()


model = Model(start)
