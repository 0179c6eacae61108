"""The kernel under every kind of model: a calendar, a clock and a stepwise loop."""

import gc
import random
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from enum import Enum, auto
from heapq import heappop, heappush
from math import inf, nextafter
from typing import Any

from omptrace.core.compilable import INTERPRETED, compilable
from omptrace.core.engine.calendar import (
    ACTION,
    CROWDED,
    ENTITY,
    MARKER_SIZE,
    MEMBER,
    ROW,
    TIME,
    Calendar,
    Entry,
    entry_maker,
)
from omptrace.core.engine.failures import diagnose, model_site, place
from omptrace.core.engine.garbage import Collector
from omptrace.core.engine.loops import BUSY_STREAK, QUIET_STREAK, SAMPLED, LoopDetector
from omptrace.core.engine.options import RunOptions
from omptrace.core.engine.recorder import Detail, Recorder
from omptrace.core.errors import Fault
from omptrace.core.journal import NO_ROW, Chunk, Flag, Op, ParameterInfo, RunInfo, Site, Status
from omptrace.core.journal.schema import SELF_SCHEDULING_EVENT, SYSTEM_PHASES, Column
from omptrace.core.model.parameters import Parameter, resolve
from omptrace.core.ordering import Ordering
from omptrace.core.sources import Sources
from omptrace.core.tables.accumulators import Accumulators, scale


class Turn(Enum):
    """What a model asks of the kernel when it yields."""

    ALL_EVENTS = auto()  # Fire events until none is due by the end time.
    ONE_EVENT = auto()  # Fire the next event, whatever its time: the model has its own loop.


_RUNNING, _ONE_EVENT = Status.RUNNING, Turn.ONE_EVENT  # Members of enums are slow to look up.


class Observer:
    """What a tool can be told as a run goes, beyond its rows. Add one to `Kernel.observers`."""

    def entity_created(self, entity: Any, number: int) -> None:
        """An entity is about to get this id. It may never enter."""

    def case_beginning(self) -> None:
        """A case has its CASE row, and nothing else yet."""

    def events_ending(self) -> None:
        """No more events are due in this case, and its entities are still present."""


class Kernel(Recorder, ABC):
    """One run of a model. `advance` runs it and `drain` hands over what was recorded."""

    # Python looks methods up slowly on an object with over 30 attributes that are not slots.
    __slots__ = (
        "__dict__", "__weakref__", "_before_steps", "_cases", "_collector", "_described",
        "_draws_lots", "_entry", "_streak", "_suspects_loop", "_turn", "activity", "calendar",
        "case_begun", "cause", "end_time", "fire_flags", "firing", "has_tables", "last_id",
        "loop_detector", "lots", "name_ranks", "now", "observers", "options", "ordering",
        "parameters", "serial", "sources", "status", "steps", "values",
    )  # fmt: skip

    is_compiled = False
    streams: Any  # The random streams, by name or number.

    def __init__(
        self, ordering: Ordering, options: RunOptions, parameters: Sequence[Parameter]
    ) -> None:
        super().__init__()
        self.ordering = ordering
        self.options = options
        self.parameters = {parameter.name: parameter for parameter in parameters}
        self.values = resolve(parameters, options.settings)
        self.status = Status.RUNNING
        self.steps = 0
        self.now = -inf
        self.end_time = inf
        self.cause = NO_ROW  # The row that what happens next is a consequence of.
        self.fire_flags = 0
        self.serial = 0  # While unrecorded, it numbers the entries in the place of their rows.
        self.case_begun = False
        self.last_id = 0  # Counts the entities.
        self.calendar = Calendar(holds_back=not self.is_compiled)
        self.firing: Entry | None = None
        self.activity = "While setting up or ending a case"  # For an error between two events.
        self.name_ranks: dict[str, int] = {}  # Needed only by orderings that look at names.
        self.lots = random.Random(options.tie_seed)
        self.sources = Sources()  # The loader puts the model's here.
        self.has_tables = False  # If so, `info` is sent again at the end, with their scaling.
        self.observers: list[Observer] = []
        self.loop_detector: LoopDetector | None = LoopDetector(
            self, options.loop_limit, self.population, self.event_name
        )
        self._entry, self._draws_lots = entry_maker(ordering), ordering.draws_lots
        self._cases: Iterator[Turn | None] | None = None
        self._turn: Turn | None = None  # None while the model is to be resumed.
        self._before_steps: deque[tuple[int, Callable[[], None]]] = deque()
        self._streak = 0  # How many events have followed the first of this instant.
        self._suspects_loop = False
        self._described: tuple[object, ...] | None = None
        self._collector = Collector()

    # What a kind of model supplies.

    @abstractmethod
    def cases(self) -> Iterator[Turn | None]:
        """Set up each case and yield; its events run before the generator is resumed.

        A bare `yield` asks for all events.
        """

    @abstractmethod
    def info(self) -> RunInfo: ...

    @abstractmethod
    def entity_name(self, entity: int) -> str: ...

    @abstractmethod
    def record_present(self) -> None:
        """Record the case as it stands: a CASE row, each entity's entry and the calendar."""

    def activate(self) -> None:
        """Make this the run that model code sees; several can take turns in one process."""
        for name, value in self.values.items():
            self.parameters[name].assign(value)

    def population(self) -> int:
        """How many entities are present."""
        return 0

    def progress(self) -> float | None:
        return min(max(self.now / self.end_time, 0.0), 1.0) if 0 < self.end_time < inf else None

    def running(self) -> tuple[int, int, str, Site | None]:
        """For an error: the member and entity at work, those in words, and a line to blame."""
        if self.firing is None:
            return 0, 0, self.activity, None
        member, entity = self.firing[MEMBER], self.firing[ENTITY]
        where = f"In {self.event_name(member, entity)} at time {self.now!r}"
        return member, entity, where, self.members[member].site

    def diagnose(self, error: BaseException) -> tuple[Fault, str]:
        return diagnose(error)

    def population_scaling(self) -> float:
        """What the sums and counts of tables are multiplied by."""
        return 1.0

    def final_accumulators(self, totals: Sequence[Accumulators], values: dict[str, Column]) -> None:
        """Put the accumulators of each table into `values`, by its name."""
        for each in totals:
            values[each.table.name] = scale(each.table, each.values(), self.population_scaling())

    # The calendar.

    def enqueue(
        self,
        time: float,
        member: int,
        entity: int,
        row: int,
        action: Callable[[Entry], object],
        subject: object,
    ) -> Entry:
        """Queue the event that a SCHEDULE row announced. Its action records the FIRE row."""
        if not self.recording:
            row = self.serial = self.serial + 1
        if time == inf:
            return [inf, 0, 0, 0, row, None, None, member, entity]
        event, lot = self.members[member], 0.0
        if self._draws_lots and event.phase not in SYSTEM_PHASES:
            lot = self.lots.random()
            self.record_lot(row, lot)
        rank = self.name_ranks[event.name] if self.name_ranks else 0
        priority, make = event.priority or 0, self._entry
        entry = make(time, priority, event.phase, rank, entity, row, lot, action, subject, member)
        heappush(self.calendar.heap, entry)
        return entry

    def cancel(self, entry: Entry) -> None:
        due, entry[ACTION] = entry[TIME], None
        self.record(Op.CANCEL, entry[MEMBER], entry[ENTITY], self.cause, entry[ROW], due, inf)

    def record_entry(self, entry: Entry, member: int, entity: int, flags: int = 0) -> None:
        """In `record_present`: give an entry its SCHEDULE row. Do so in the order of their rows."""
        row = self.record(Op.SCHEDULE, member, entity, self.cause, NO_ROW, inf, entry[TIME], flags)
        for index, rule in enumerate(self.ordering.key_rules):
            if rule.field == "row":
                entry[index] = rule.sign * row
            elif rule.field == "lot":
                self.record_lot(row, entry[index])

    @compilable
    def begin_case(self, number: int, seed: int) -> None:
        self.calendar.clear()
        self.now, self.firing, self.case_begun = -inf, None, True
        self.cause = self.record(Op.CASE, old=number, new=seed)
        for observer in self.observers:
            observer.case_beginning()

    def event_name(self, member: int, entity: int) -> str:
        name = self.members[member].name
        name = "a clock tick" if name == SELF_SCHEDULING_EVENT else name
        return f"{name} of {self.entity_name(entity)}"

    def parameter_infos(self) -> tuple[ParameterInfo, ...]:
        """The parameters as the run began."""
        values = resolve(self.parameters.values(), self.options.settings)
        return tuple(p.info(values[name]) for name, p in self.parameters.items())

    # What tools may do to a run.

    def set_detail(self, detail: Detail, *, announce: bool = True) -> None:
        """Record more or less from here on. Call it between steps, with everything drained.

        Recording that starts within a case begins with a CASE row and all that is present. Without
        `announce` it does not, so its rows can be compared, but make no journal.
        """
        was_recording, self.cause = self.recording, NO_ROW
        if was_recording:
            self.serial = len(self.rows) + self.base
        super().set_detail(detail)
        goes_on = self.case_begun and self.status in (_RUNNING, Status.LOOP)
        if self.recording and not announce:
            self.base = max(self.base, self.serial + 1)  # New entries must sort after the old.
        elif self.recording and goes_on and not was_recording:
            self.record_present()
            self.calendar.reorder()

    @property
    def suspended(self) -> Iterator[Turn | None] | None:
        """The generator of `cases`, once it has started."""
        return self._cases

    def before_step(self, step: int, action: Callable[[], None]) -> None:
        """Call an action just before the event of a step is chosen. Add them in order of step."""
        self._before_steps.append((step, action))

    def force(self, entry: Entry) -> None:
        """In such an action: fire one of the events that are due next, ahead of its ties."""
        self.calendar.put_first(entry)
        self.fire_flags = Flag.FORCED.value
        self._fire(self.steps + 1, inf)
        self.fire_flags = 0

    def number_entities_after(self, last_id: int) -> None:
        """Let a replay give its entities the ids that they had in another run."""
        self.last_id = last_id

    @contextmanager
    def drawing_from(self, streams: Any) -> Iterator[None]:
        """Let something stand in for the random streams."""
        own, self.streams = self.streams, streams
        try:
            yield
        finally:
            self.streams = own

    # Running.

    def advance(self, steps: int, before: float = inf) -> Status:
        """Fire up to `steps` events, then rest with the next one ready. 0 only sets up.

        It also rests at the first event that is not due before a time.
        """
        if self.status is not _RUNNING and self.status is not Status.LOOP:
            return self.status
        self.status, goal, actions = _RUNNING, self.steps + steps, self._before_steps
        collects, latest = gc.isenabled(), nextafter(before, -inf)
        gc.disable()
        self.sources.__enter__()
        try:
            self.activate()
            while self._ready() and self.steps < goal and self.status is _RUNNING:
                if before < inf and self.calendar.next_time() >= before:
                    break
                stop = min(goal, actions[0][0] - 1) if actions else goal
                if stop > self.steps:
                    self._fire(stop, latest)
                else:
                    actions.popleft()[1]()
            self.calendar.tidy(self.steps)
            self.check_size()
        except BaseException as error:  # Also sys.exit and Ctrl-C: the history must survive.
            self.fail(error)
            if isinstance(error, KeyboardInterrupt):
                raise
        finally:
            self.sources.__exit__()
            if collects:
                self._collector.resume(self.steps, self.population())
        return self.status

    def drain(self) -> Chunk:
        chunk = super().drain()
        chunk.status, chunk.progress = self.status, self.progress()
        # An event may import a helper or read data, and a what-if may move the end.
        state = len(self.sources), self.end_time, self.status is Status.FINISHED and self.has_tables
        if self._described != state:
            chunk.info = self.sources.listed_in(self.info())
            self._described = state
        return chunk

    def chunks(self, steps: int | None = None, batch: int = 2048) -> Iterator[Chunk]:
        """Run for some steps, or until the run ends, fails or pauses in a loop."""
        goal = inf if steps is None else self.steps + steps
        while True:
            status = self.advance(int(min(batch, goal - self.steps)))
            yield self.drain()
            if status is not Status.RUNNING or self.steps >= goal:
                return

    def close_tables(self, totals: Sequence[Accumulators]) -> tuple[dict[str, Column], str]:
        """After the run: the final accumulators by table, and the error that left some out."""
        values: dict[str, Column] = {}
        try:
            with self.sources:
                self.activate()
                self.final_accumulators(totals, values)
        except Exception as error:
            return (
                values,
                f"After the last case{place(model_site(error))}: {self.diagnose(error)[1]}",
            )
        return values, ""

    def move_clock(self, time: float) -> None:
        """Move global time between two events."""
        if time != self.now:
            self.now, self._streak = time, 0

    @compilable
    def end_events(self) -> None:
        """Record that no more events fire until the model sets some up again, and why."""
        for observer in self.observers:
            observer.events_ending()
        self.firing = None
        if self.recording:
            self._record_end()

    def _record_end(self) -> None:
        why = "No event is left on the calendar."
        if (due := self.calendar.next_time()) < inf:
            first = self.calendar.heap[0]
            cause = "The model's own loop stops."
            if due > self.end_time:
                cause = f"The end time {self.end_time!r} is reached."
            event = self.event_name(first[MEMBER], first[ENTITY])
            why = f"{cause} The next event, {event}, was due at {due!r}."
        self.cause = self.record(Op.END, ref=self.text(why), new=self.now)

    @compilable
    def _ready(self) -> bool:
        """Move on through the ends and starts of cases until an event is due."""
        while True:
            due, turn = self.calendar.next_time(), self._turn
            if turn and due < inf and (due <= self.end_time or turn is _ONE_EVENT):
                return True
            if turn is Turn.ALL_EVENTS:
                self.end_events()
            self._cases = self._cases or self.cases()
            try:
                self._turn = next(self._cases) or Turn.ALL_EVENTS
            except StopIteration:
                self.status = Status.FINISHED
                return False

    @compilable
    def _fire(self, stop: int, latest: float) -> None:
        """Take the first event, move the clock to it and run it, until `stop` steps are done."""
        heap, now, streak, steps = self.calendar.heap, self.now, self._streak, self.steps
        end = min(self.end_time, latest)
        if self._turn is _ONE_EVENT:
            stop, end, self._turn = steps + 1, inf, None
        if len(heap) > CROWDED:
            self.calendar.tidy(steps)
        loops, soon = self.loop_detector, self.calendar.soon if INTERPRETED else None
        for step in range(steps + 1, stop + 1):
            while True:
                if soon:
                    entry = soon.pop()
                    if heap and heap[0][0] <= entry[0] and heap[0] < entry:  # Times are quicker.
                        soon.append(entry)
                        entry = heappop(heap)
                elif heap:
                    entry = heappop(heap)
                else:
                    self._streak = streak
                    return
                action = entry[5]  # ACTION and TIME are spelt out, as a global is slower to read.
                if action is not None:
                    break
                if len(entry) == MARKER_SIZE:
                    self.calendar.refill()
            time = entry[0]
            if time != now:
                if time > end:
                    heappush(heap, entry)
                    break
                self.steps, self.firing = step, entry
                now = self.now = time
                streak = 0
                action(entry)
                continue
            self.steps, self.firing = step, entry
            streak += 1
            action(entry)
            if streak < QUIET_STREAK or loops is None:
                continue
            if streak == QUIET_STREAK:  # Many more may have just come due.
                self.calendar.tidy(step)
                self._suspects_loop = loops.begin_instant()
            if self._suspects_loop or streak % SAMPLED == 0:
                if loops.is_looping(entry, streak):
                    self.status, streak = Status.LOOP, 0
                    break
                self._suspects_loop = loops.has_suspect
            elif streak < BUSY_STREAK:
                loops.uncounted.append(entry)
        self._streak = streak

    def fail(self, error: BaseException) -> None:
        """End the run with an ERROR row."""
        self.status = Status.FAILED
        member, entity, where, fallback = self.running()
        fault, message = self.diagnose(error)
        site = model_site(error) or fallback
        text = self.text(f"{where}{place(site)}: {message}")
        number = self.site(site) if site else -1
        self.record(Op.ERROR, member, entity, self.cause, text, number, fault)
