"""For each event: how often it occurred, was calculated and was tied, and what broke the ties."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from heapq import heappop, heappush

import numpy as np

from omptrace.core.journal import NO_ROW, Flag, Journal, Member, Op
from omptrace.core.journal.schema import Column
from omptrace.core.ordering import ORDERINGS
from omptrace.core.replay.calendar import is_queued, pending_facts
from omptrace.core.replay.tiebreak import UNKNOWN, compare

SEGMENT = 1 << 15
WHAT_IF = "what-if"


@dataclass
class EventStatistics:
    member: Member
    occurrences: int = 0
    calculations: int = 0
    unchanged: int = 0  # Calculations that gave a waiting event the time that it had.
    cancellations: int = 0
    # Occurrences at which another event was due at the same time, by the rule that put this
    # one before the runner-up.
    ties: Counter[str] = field(default_factory=Counter)
    first_tie: int | None = None  # Its step.


class Statistics:
    """Counts a segment at a time, and keeps up with a growing journal."""

    def __init__(self, journal: Journal) -> None:
        self.journal = journal
        self.events: dict[int, EventStatistics] = {}  # By member.
        self.tie_rows: dict[str, list[Column]] = {}  # By rule: rising FIRE rows, per segment.
        self.scanned = 0
        self._pending: Column = np.empty(0, "i8")
        self._rules: dict[tuple[int, ...], str] = {}

    @property
    def done(self) -> bool:
        return self.scanned == len(self.journal)

    def finish(self) -> dict[int, EventStatistics]:
        while not self.done:
            self.advance()
        return self.events

    def advance(self) -> None:
        journal, start = self.journal, self.scanned
        self.scanned = min(start + max(SEGMENT, len(self._pending) // 4), len(journal))
        op, flags = journal["op"][start : self.scanned], journal["flags"][start : self.scanned]

        def rows_of(*ops: Op) -> Column:
            return np.flatnonzero(np.isin(op, ops)) + start

        def recorded(rows: Column) -> Column:
            return rows.compress(flags[rows - start] & Flag.INFERRED.value == 0)

        scheduled, cancelled = rows_of(Op.SCHEDULE), rows_of(Op.CANCEL)
        calculated = recorded(rows_of(Op.SCHEDULE, Op.TIMER))
        earlier = journal["ref"][calculated]
        was_waiting = (earlier != NO_ROW) & (journal.until[earlier] == calculated)
        same = was_waiting & (journal["new"][earlier] == journal["new"][calculated])
        self._count("occurrences", rows_of(Op.FIRE, Op.TICK, Op.OPERATION))
        self._count("calculations", calculated)
        ticks = rows_of(Op.TICK)  # Each also holds its timer's next time, if that is known.
        self._count("calculations", ticks[~np.isnan(journal["new"][ticks])])
        self._count("unchanged", calculated[same])
        self._count("cancellations", cancelled[np.isfinite(journal["old"][cancelled])])
        pending = np.append(self._pending, scheduled[is_queued(journal, scheduled)])
        self._count_ties(rows_of(Op.FIRE), pending)
        self._pending = pending[journal.until[pending] >= self.scanned]

    def _of(self, member: int) -> EventStatistics:
        if member not in self.events:
            self.events[member] = EventStatistics(self.journal.members[member])
        return self.events[member]

    def _count(self, name: str, rows: Column) -> None:
        counts = np.bincount(self.journal["member"][rows])
        for member in np.flatnonzero(counts).tolist():
            event = self._of(member)
            setattr(event, name, getattr(event, name) + int(counts[member]))

    def _count_ties(self, fired: Column, pending: Column) -> None:
        journal = self.journal
        fired, rivals = _runners_up(journal, fired, pending)
        winners = journal["ref"][fired]
        ours, theirs = (pending_facts(journal, rows) for rows in (winners, rivals))
        # Pairs that agree in all this are decided alike, so one of each is explained.
        traits = [journal["member"][fired], journal["member"][rivals], winners == NO_ROW]
        traits.append(journal["flags"][fired] & Flag.FORCED.value)
        traits += [np.sign(a - b) for a, b in zip(ours[-3:], theirs[-3:], strict=True)]
        kinds = list(zip(*(trait.tolist() for trait in traits), strict=True))
        rows_by_kind: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for kind, row in zip(kinds, fired.tolist(), strict=True):
            rows_by_kind[kind].append(row)
        rows_by_rule: dict[str, list[int]] = defaultdict(list)
        for kind, rows in rows_by_kind.items():
            event = self._of(kind[0])
            if kind not in self._rules:
                self._rules[kind] = self._rule(rows[0], int(rivals[fired.searchsorted(rows[0])]))
                event.first_tie = event.first_tie or journal.step_of(rows[0])
            event.ties[self._rules[kind]] += len(rows)
            rows_by_rule[self._rules[kind]] += rows
        for rule, rows in rows_by_rule.items():
            self.tie_rows.setdefault(rule, []).append(np.sort(np.array(rows, "i4")))

    def _rule(self, fired: int, rival: int) -> str:
        journal, row = self.journal, self.journal.row(fired)
        if row.flags & Flag.FORCED:
            return WHAT_IF
        if row.ref == NO_ROW:
            return UNKNOWN
        rule = compare(journal, journal.row(row.ref), journal.row(rival), as_printed=True).rule
        return rule.name if rule else UNKNOWN


def _runners_up(journal: Journal, fired: Column, pending: Column) -> tuple[Column, Column]:
    """The FIRE rows at which another event was due at that time, and the first such event."""
    times, until = journal["new"], journal.until
    # Only an entry that waits while another event fires, and at one of their times, can tie.
    waits = fired.searchsorted(pending) < fired.searchsorted(until[pending])
    pending = pending[waits & np.isin(times[pending], times[fired])]
    fired = fired[np.isin(times[fired], times[pending])]
    keys = ORDERINGS[journal.info.ordering].key_function()(pending_facts(journal, pending))
    ranks = np.lexsort(keys[::-1]).argsort()
    entries = [ranks, pending, until[pending], times[pending]]
    arriving = list(zip(*(column.tolist() for column in entries), strict=True))[::-1]
    heaps: dict[float, list[tuple[int, int, int, float]]] = defaultdict(list)
    ties = []
    for row, time in zip(fired.tolist(), times[fired].tolist(), strict=True):
        while arriving and arriving[-1][1] < row:
            entry = arriving.pop()
            heappush(heaps[entry[3]], entry)
        heap = heaps[time]
        while heap and heap[0][2] <= row:
            heappop(heap)
        if heap:
            ties.append((row, heap[0][1]))
    tied, rivals = np.array(ties, "i8").reshape(-1, 2).T
    return tied, rivals
