"""The names under which OpenM++ prints a journal's members."""

from omptrace.core.journal import Member, Role
from omptrace.core.journal.schema import NO_MEMBER

BUILT_IN_ATTRIBUTES = ("age", "time", "entity_id", "case_seed", "case_id")


class Names:
    """Each list is indexed by member. Occurrences and calculations are for the modgen style."""

    def __init__(self) -> None:
        self.members = [NO_MEMBER]
        self.occurrences = [""]
        self.calculations = [""]

    def extend(self, members: list[Member]) -> None:
        self.members += members
        self.occurrences += (f"{member.kind}.{member.name}" for member in members)
        self.calculations += (member.time_function or f"time{member.name}" for member in members)
        if any(member.role is Role.TIMER for member in members):
            self._number_timers()

    def shown_at_entry(self, number: int) -> bool:
        """OpenM++ leaves out hidden attributes, except the filters of entity sets."""
        member = self.members[number]
        return not member.hidden or member.name.endswith("_filter")

    def _number_timers(self) -> None:
        timers = [(m.name.lower(), n) for n, m in enumerate(self.members) if m.role is Role.TIMER]
        counts: dict[str, int] = {}
        for _, number in sorted(timers):
            kind = self.members[number].kind
            counts[kind] = counts.get(kind, -1) + 1
            self.occurrences[number] = f"scheduled - {counts[kind]}"
