"""Tells a zero-time loop from many events that merely share an instant."""

from collections import Counter
from collections.abc import Callable

from omptrace.core.journal import Member


class Repeats:
    """How often each event, as (member, entity), has fired in one instant."""

    def __init__(self, limit: int, population: int) -> None:
        self._limit = limit
        # Catches loops in which ever new entities act, so that no event repeats.
        self._most_in_all = 20 * limit + 100 * population
        self._counts: Counter[tuple[int, int]] = Counter()

    def add(self, event: tuple[int, int], streak: int) -> bool:
        """Count a firing, and say whether this is now a loop."""
        count = self._counts[event] = self._counts.get(event, 0) + 1
        return count >= self._limit or streak >= self._most_in_all

    def message(
        self, fired: int, time: float, members: list[Member], name: Callable[[int, int], str]
    ) -> str:
        most = self._counts.most_common(5)
        if most[0][1] >= self._limit:
            names = [name(*event) for event, seen in most if seen * 100 > most[0][1]]
        else:
            kinds: Counter[int] = Counter()
            for (member, _), seen in self._counts.items():
                kinds[member] += seen
            events = (members[member] for member, _ in kinds.most_common(5))
            names = [f"{event.name} of many a {event.kind}" for event in events]
        return (
            f"Zero-time loop: {fired:,} events have fired at time {time!r} and the clock has "
            f"not moved. Repeating: {', '.join(names)}. An event must change what its time "
            "function reads, and a wait must be large enough to change the time."
        )
