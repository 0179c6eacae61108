"""The events that are waiting to fire, and the hook through which a tool chooses among them."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from heapq import heapify, heappop, heappush
from itertools import chain
from math import frexp, fsum, inf, ldexp, nextafter
from operator import itemgetter
from typing import Any

from omptrace.core.compilable import INTERPRETED, compilable
from omptrace.core.ordering import Ordering, Pending

# An entry is a list, because that is the fastest to make and to compare: the ordering's key,
# then what to run. It is cancelled by setting its ACTION to None, and dropped when it reaches
# the top of the heap. Only the engine indexes one. Other code reads it with the functions below.
Entry = list[Any]
TIME, ROW, ACTION, SUBJECT, MEMBER, ENTITY = 0, 4, 5, 6, 7, 8
MARKER_SIZE = ACTION + 1

time_of: Callable[[Entry], float] = itemgetter(TIME)
row_of: Callable[[Entry], int] = itemgetter(ROW)  # Its SCHEDULE row.
key_of: Callable[[Entry], list[float]] = itemgetter(slice(ACTION))  # The smallest fires first.
is_pending: Callable[[Entry], object] = itemgetter(ACTION)  # Not cancelled.
# Of an entry that is not queued: its time is an infinity, in a model that spells never otherwise.
is_truly_infinite: Callable[[Entry], object] = itemgetter(1)
subject_of: Callable[[Entry], Any] = itemgetter(SUBJECT)  # What the action works on.
member_of: Callable[[Entry], int] = itemgetter(MEMBER)
entity_of: Callable[[Entry], int] = itemgetter(ENTITY)

CROWDED = 1024  # Entries. A smaller heap is quick as it is.
_BUCKETS_IN_HALF = 16  # About so many take the earlier half of the entries.
_SPANS_IN_BUCKETS = 2  # They reach so many times as far as that half does.
_STEPS_BETWEEN_COUNTS = 2048


def entry_maker(ordering: Ordering) -> Callable[..., Entry]:
    """From a Pending's fields, an action, its subject and a member. It is spelt out, for speed."""
    key = ", ".join("-" * (rule.sign < 0) + rule.field for rule in ordering.key_rules)
    fields, rest = ", ".join(Pending._fields), "action, subject, member"
    make: Callable[..., Entry] = eval(f"lambda {fields}, {rest}: [{key}, {rest}, entity]")
    return make


def _sort(entries: list[Entry]) -> None:
    entries.sort(key=time_of)  # Much quicker than comparing entries, and leaves only ties.
    entries.sort()


class _Buckets(dict[float, list[Entry]]):
    """Unsorted entries, by their rounded time."""

    def __init__(self) -> None:
        self.order: list[float] = []  # A heap of the keys.

    def __missing__(self, key: float) -> list[Entry]:
        heappush(self.order, key)
        return self.setdefault(key, [])


class Calendar:
    """A heap of entries. The kernel's loop and generated code use `heap` directly, for speed.

    A large heap is slow, so most of a large calendar is held back: in the sorted list `soon` until
    the `horizon`, in buckets until `far`, and from there on in one list, where most are cancelled
    untouched. A marker in the heap stands at the horizon. It looks like a cancelled entry that ends
    at its ACTION, and whoever pops it calls `refill`. An entry can always be pushed on the heap,
    however late it is.
    """

    def __init__(self, *, holds_back: bool = True) -> None:
        self.heap: list[Entry] = []
        self.horizon = self.far = inf
        self.distant: list[Entry] = []
        self._reach = 1.0  # By how much `far` moves on.
        self.later = _Buckets()  # By `time + offset`, which is so large that the sum is rounded.
        self.offset = 0.0
        self._holds_back = holds_back  # Compiled code has a heap that is quick at any size.
        self.soon: list[Entry] = []  # The first is last.
        self._crowded_at = self._purge_at = self._rebuild_at = CROWDED
        self._counted = self._rebuilt = 0  # Steps.

    @compilable
    def next_time(self) -> float:
        """When the first event is due. Its entry is then on top of the heap."""
        heap = self.heap
        while True:
            if INTERPRETED and self.soon and not (heap and heap[0] < self.soon[-1]):
                heappush(heap, self.soon.pop())
            if not heap or heap[0][ACTION] is not None:
                return heap[0][TIME] if heap else inf
            if len(heappop(heap)) == MARKER_SIZE:
                self.refill()

    def pending(self) -> list[Entry]:
        """In firing order."""
        return sorted(self._unsorted())

    def tied(self) -> list[Entry]:
        """The entries that are due at the next time, in any order."""
        time = self.next_time()
        return [e for e in chain(self.heap, self.soon) if e[TIME] == time and e[ACTION]]

    @compilable
    def clear(self) -> None:
        self.heap.clear()
        if self.soon or self.horizon < inf:
            self._fill([])

    def put_first(self, entry: Entry) -> None:
        """Let an entry win every tie."""
        entry[1] = -inf
        self.reorder()

    def take_over(self, replacements: list[tuple[Entry, Entry]]) -> None:
        """Make each cancelled entry stand for a new one, so that its holder can cancel that."""
        kept = [*self._unsorted(), *(cancelled for cancelled, _ in replacements)]
        for cancelled, new in replacements:
            cancelled[:], new[ACTION] = new, None
        self._fill(filter(is_pending, kept))
        heapify(self.heap)

    def reorder(self) -> None:
        """Drop the cancelled entries, and sort the others, whose keys may have been changed."""
        self.take_over([])

    def tidy(self, steps: int) -> None:
        """Between events: keep the heap small, and drop cancelled entries once they are many."""
        is_crowded = len(self.heap) > self._crowded_at
        if not is_crowded and steps < self._counted + _STEPS_BETWEEN_COUNTS + 4 * len(self.later):
            return
        self._counted, is_holding = steps, self.horizon < inf
        if (size := self._size()) > self._purge_at and is_holding:
            for bucket in (self.distant, *self.later.values()):
                bucket[:] = filter(is_pending, bucket)
            size = self._size()
            self._purge_at = CROWDED + 2 * size
        is_dated = is_holding and steps > self._rebuilt + 8 * size  # The width may no longer fit.
        if size > self._rebuild_at or is_dated or (is_crowded and not is_holding):
            self._rebuild(steps)
        elif is_crowded:
            self._hold(sorted(filter(is_pending, self.soon[::-1] + self.heap)))
        self.next_time()

    def refill(self) -> None:
        """Sort the next bucket, now that all before the horizon is gone."""
        if not self.later:
            self._move_far()
        if not self.later:
            self.horizon = self.far = inf
            return
        key = heappop(self.later.order)
        self.soon += filter(is_pending, self.later.pop(key))
        _sort(self.soon)
        self.soon.reverse()
        self._move_horizon(key)
        self._mark_horizon()

    def _move_far(self) -> None:
        """Bring the first of the distant entries into buckets."""
        count, entries = len(self.distant), list(filter(is_pending, self.distant))
        self.distant.clear()
        if entries:
            self.far = nextafter(min(map(time_of, entries)), inf) + self._reach
            self._put_off(entries)
            if 8 * len(self.distant) > 7 * count:  # Or they would be gone through too often.
                self._reach *= 4

    def _put_off(self, entries: list[Entry]) -> None:
        """Hold entries that are past the horizon."""
        later, offset, far, distant = self.later, self.offset, self.far, self.distant
        for entry in entries:
            time = entry[TIME]
            (later[time + offset] if time < far else distant).append(entry)

    def _mark_horizon(self) -> None:
        heappush(self.heap, [self.horizon, -inf, -inf, -inf, -inf, None])

    def _size(self) -> int:
        return sum(map(len, self._parts()))

    def _unsorted(self) -> list[Entry]:
        return list(filter(is_pending, chain(*self._parts())))

    def _parts(self) -> tuple[list[Entry], ...]:
        return self.heap, self.soon, *self.later.values(), self.distant

    def _fill(self, entries: Iterable[Entry]) -> None:
        """Hold nothing back."""
        self.heap[:], self.horizon, self.far = entries, inf, inf
        for held in (self.soon, self.later, self.later.order, self.distant):
            held.clear()

    def _rebuild(self, steps: int) -> None:
        self._fill(entries := self._unsorted())
        self._rebuilt = steps
        self._crowded_at = self._purge_at = CROWDED + 2 * len(entries)
        self._rebuild_at = 4 * self._purge_at
        if not self._holds_back or len(entries) < CROWDED:
            heapify(self.heap)
            return
        _sort(entries)
        first = entries[0][TIME]
        other = max(bisect_right(entries, first, key=time_of), len(entries) // 2)
        span = entries[other][TIME] - first if other < len(entries) else 1.0
        self.offset = ldexp(1.5, min(frexp(span / _BUCKETS_IN_HALF)[1], 100) + 52)
        if abs(first) < 1e300:
            self._reach = _SPANS_IN_BUCKETS * span
            self.far = nextafter(first, inf) + self._reach
            self._move_horizon(first + self.offset)
        self._hold(entries)

    def _move_horizon(self, key: float) -> None:
        """To the first time that is in a later bucket."""
        edge = fsum((key, -self.offset, (nextafter(key, inf) - key) / 2))
        self.horizon = min(edge if edge + self.offset > key else nextafter(edge, inf), self.far)

    def _hold(self, entries: list[Entry]) -> None:
        """Take these, which are sorted, in the place of the heap and the sorted list."""
        count = bisect_left(entries, self.horizon, key=time_of)
        self._put_off(entries[count:])
        self.soon[:] = entries[:count][::-1]
        self._crowded_at = CROWDED + count // 4
        self.heap.clear()
        self._mark_horizon()


class TieScheduler:
    """Lets a tool choose the order of the events that are due at the calendar's next time.

    Before each step, call `take_due`, and give `put_next` one of the entries taken so far. The
    instant is over, and the run can move on, when `take_due` is not followed by `put_next`.
    """

    def __init__(self, calendar: Calendar) -> None:
        self.time = calendar.next_time()
        self._calendar, self._heap = calendar, calendar.heap
        # It stands for the taken entries: with an empty calendar, the kernel would end the case.
        self._placeholder: Entry = [self.time, inf, inf, inf, inf, True, None, 0, 0]

    def take_due(self) -> list[Entry]:
        """Take off the calendar what has newly come due. It can still be cancelled."""
        due = []
        while self._calendar.next_time() <= self.time and self._heap:
            due.append(heappop(self._heap))
        return [entry for entry in due if entry is not self._placeholder]

    def put_next(self, entry: Entry) -> None:
        """Make a taken entry the next to fire. It is no longer pending."""
        heappush(self._heap, entry[:])
        heappush(self._heap, self._placeholder)
        entry[ACTION] = None
