"""The names under which OpenM++ prints a journal's members."""

from collections import Counter
from dataclasses import replace

from omptrace.core.journal import Member, Role
from omptrace.core.journal.schema import NO_MEMBER

BUILT_IN_ATTRIBUTES = ("age", "time", "entity_id", "case_seed", "case_id")
_TICK = "scheduled - "
_PRINTABLE = str.maketrans('"\r\n', "'  ")  # No style has a way to escape these.


class Names:
    """Each list is indexed by member. Occurrences and calculations are for the modgen style."""

    def __init__(self) -> None:
        self.members = [NO_MEMBER]
        self.occurrences = [""]
        self.calculations = [""]
        self._timer_counts: Counter[str] = Counter()

    def extend(self, members: list[Member]) -> None:
        timers = []
        for member in members:
            kind, name = member.kind.translate(_PRINTABLE), member.name.translate(_PRINTABLE)
            if member.role is Role.TIMER and not name.startswith(_TICK):
                timers.append((name.lower(), kind, len(self.members)))
            self.members.append(replace(member, kind=kind, name=name))
            self.occurrences.append(name if member.role is Role.TIMER else f"{kind}.{name}")
            # One Python function often times several events, so its name would not say which.
            in_python = member.time_site and member.time_site.file.endswith(".py")
            function = "" if in_python else member.time_function
            self.calculations.append(function or f"time{name}")
        for _, kind, number in sorted(timers):
            self.occurrences[number] = f"{_TICK}{self._timer_counts[kind]}"
            self._timer_counts[kind] += 1

    def shown_at_entry(self, number: int) -> bool:
        """OpenM++ leaves out hidden attributes, except the filters of entity sets."""
        member = self.members[number]
        return not member.hidden or member.name.endswith("_filter")
