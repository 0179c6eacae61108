"""The one cursor and the one selection, and the worker that feeds them."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from math import inf

import psutil
from PySide6.QtCore import QObject, QTimer, Signal

from omptrace.core.engine.options import RunOptions
from omptrace.core.errors import InputError
from omptrace.core.journal import Chunk, Journal, Op, Status
from omptrace.core.replay import cursor
from omptrace.core.replay.calendar import Calendar
from omptrace.debugger.feeds import ChunkFeed, Feed, ModelFeed
from omptrace.debugger.loading import is_model, locate, open_chunks

Goal = Callable[[Journal], int | None]
LOOKAHEAD = 256  # Steps recorded beyond the cursor, so that stepping never waits.
POLL_MILLISECONDS = 10
POLL_SECONDS_AT_MOST = 0.015
REFRESH_SECONDS = 0.1  # How often panels are told of new rows during a long run.


@dataclass(frozen=True)
class Selection:
    """What the user pointed at. A row brings its entity and member with it."""

    row: int | None = None
    entity: int | None = None
    member: int | None = None


class Controller(QObject):
    opened = Signal()  # `journal` is a new object, still empty. Forget everything.
    loaded = Signal()  # Its first rows and its `info` have arrived.
    grew = Signal()  # It has more rows.
    moved = Signal()  # `position` changed.
    selected = Signal()  # `selection` changed.
    state_changed = Signal()  # `busy`, `playing`, `problem`, `concealed` or the status changed.

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.target = ""
        self.options = RunOptions()
        self.is_model = False
        self.journal = Journal()
        self.position = 0
        self.selection = Selection()
        self.problem = ""  # Why loading or running cannot go on, when no row says so.
        self.concealed = False  # While true, no panel may give away what happens next.
        self.memory_budget = psutil.virtual_memory().total // 4
        # Given two positions, where the first breakpoint on the way from one to the other is.
        self.breaker: Callable[[int, int], int | None] = lambda start, end: None
        self.feed: Feed | None = None
        self._calendar = Calendar(self.journal)
        self._goal: Goal | None = None
        self._running = False
        self._wanted: float = 0
        self._announced = 0.0
        self._poller = QTimer(self, interval=POLL_MILLISECONDS)
        self._poller.timeout.connect(self._poll)
        self._player = QTimer(self)
        self._player.timeout.connect(self._play_a_little)
        self._steps_per_tick = 1
        self.set_speed(2.0)

    # What panels read.

    @property
    def calendar(self) -> Calendar:
        self._calendar.move_to(self.position)
        return self._calendar

    @property
    def step(self) -> int:
        """How many events have begun at the cursor."""
        return self.journal.count_before(Op.FIRE, self.position)

    @property
    def busy(self) -> bool:
        """Whether the cursor is waiting for rows."""
        return self._goal is not None

    @property
    def playing(self) -> bool:
        return self._player.isActive()

    # Opening.

    def open(self, target: str, options: RunOptions | None = None, step: int = 0) -> None:
        """Open a model or a trace file and go to a step. Failure is reported in `problem`."""
        options = options or RunOptions()
        try:
            path, model = str(locate(target)), is_model(target)
            feed = ModelFeed(path, options) if model else ChunkFeed(open_chunks(path, options))
        except InputError as error:
            self.report(str(error))  # What is open stays open.
            return
        self.open_feed(feed, path, options, step)

    def open_feed(self, feed: Feed, target: str, options: RunOptions, step: int = 0) -> None:
        self.close()
        self.feed, self.target, self.options = feed, target, options
        self.is_model = isinstance(feed, ModelFeed)
        self.journal, self.position, self.selection = Journal(), 0, Selection()
        self._calendar = Calendar(self.journal)
        self.problem, self._wanted, self._announced = "", 0, 0.0
        self.opened.emit()
        self._poller.start()
        self.go_to_step(step)

    def reload(self, options: RunOptions | None = None) -> None:
        """Start again in a fresh process and return to the same step."""
        if self.target:
            self.open(self.target, options or self.options, self.step)

    def close(self) -> None:
        self._poller.stop()
        self._player.stop()
        self._goal, self._running = None, False
        if self.feed:
            self.feed.close()
            self.feed = None

    def report(self, problem: str) -> None:
        self.problem = problem
        self.state_changed.emit()

    # Moving.

    def move_to(self, position: int) -> None:
        """Put the cursor on a recorded position, giving up any that it was waiting for."""
        self.go(lambda journal: position)

    def go(self, goal: Goal, steps_needed: float = inf) -> None:
        """Move to where `goal` says, recording more for as long as it answers None."""
        self._goal, self._running = goal, False
        self._pursue()
        if self._goal:
            self._want(steps_needed, resume=self.position == len(self.journal))
            self.state_changed.emit()

    def step_forward(self) -> None:
        self._go_from_here(cursor.next_stop, self.step + LOOKAHEAD)

    def step_back(self) -> None:
        self.move_to(cursor.previous_stop(self.journal, self.position))

    def operation_forward(self) -> None:
        self._go_from_here(cursor.next_operation, self.step + LOOKAHEAD)

    def operation_back(self) -> None:
        self.move_to(cursor.previous_operation(self.journal, self.position))

    def instant_forward(self) -> None:
        self._go_from_here(cursor.next_instant)

    def instant_back(self) -> None:
        self.move_to(cursor.previous_instant(self.journal, self.position))

    def go_to_step(self, step: int) -> None:
        self.go(lambda journal: cursor.after_step(journal, step), step + LOOKAHEAD)

    def go_to_case(self, case: int) -> None:
        self.go(lambda journal: cursor.start_of_case(journal, case))

    def go_to_time(self, moment: float) -> None:
        self._go_from_here(lambda journal, here: cursor.at_time(journal, here, moment))

    def go_to_row(self, row: int) -> None:
        """Select a row, with the cursor after the step that it is in."""
        self.move_to(cursor.stop_at_or_after(self.journal, row + 1))
        self.select_row(row)

    def run_to_end(self) -> None:
        """Run until the end, a breakpoint, an error, a zero-time loop or the memory budget."""
        self._player.stop()
        self._want(inf, resume=self.position == len(self.journal))
        self._goal = lambda journal: len(journal) if cursor.is_complete(journal) else None
        self._running = True
        self._pursue()
        self.state_changed.emit()

    def run_to_start(self) -> None:
        """Go back to the previous breakpoint, or to the start."""
        start = min(cursor.first_stop(self.journal), self.position)
        hit = self.breaker(self.position, start)
        self.move_to(start if hit is None else hit)

    def play(self) -> None:
        self._player.start()
        self.state_changed.emit()

    def pause(self) -> None:
        self._player.stop()
        self._goal, self._running = None, False
        self._want(0)
        self.state_changed.emit()

    def stop(self) -> None:
        """Stop a model that hangs, or cancel reading a file. The history stays."""
        self._player.stop()
        if self.feed:
            self.feed.stop()

    def set_speed(self, events_per_second: float) -> None:
        self.speed = events_per_second
        self._steps_per_tick = max(1, round(events_per_second / 25))
        self._player.setInterval(round(1000 * self._steps_per_tick / events_per_second))

    # Selecting.

    def select(self, selection: Selection) -> None:
        if selection != self.selection:
            self.selection = selection
            self.selected.emit()

    def select_row(self, number: int) -> None:
        row = self.journal.row(number)
        self.select(Selection(row.number, row.entity or None, row.member_id or None))

    def conceal(self, concealed: bool) -> None:
        self.concealed = concealed
        self.state_changed.emit()
        self.moved.emit()

    # Behind the scenes.

    def _go_from_here(
        self, move: Callable[[Journal, int], int | None], steps_needed: float = inf
    ) -> None:
        here = self.position
        self.go(lambda journal: move(journal, here), steps_needed)

    def _play_a_little(self) -> None:
        if self.busy:
            return
        journal, here = self.journal, self.position
        goal = cursor.next_stop(journal, here)
        if self._steps_per_tick > 1 and goal is not None:
            last = min(self.step + self._steps_per_tick, journal.steps)
            goal = max(goal, cursor.after_step(journal, last) or 0)
        if goal is None and journal.status is Status.RUNNING and self.feed:
            return
        hit = None if goal is None else self.breaker(here, goal)
        if goal is not None:
            self.move_to(goal if hit is None else hit)
        if hit is not None or goal in (None, here):
            self.pause()

    def _want(self, steps: float, resume: bool = False) -> None:
        if self.journal.nbytes > self.memory_budget:
            steps = 0
        resume = resume and self.journal.status is Status.LOOP
        if resume:
            self.journal.status = Status.RUNNING
        if self.feed and (resume or steps != self._wanted):
            self._wanted = steps
            self.feed.want(steps, resume)

    def _pursue(self) -> None:
        journal, was_busy = self.journal, self.busy
        if self._goal is None or (not len(journal) and self.feed):
            return
        found = self._goal(journal)
        stuck = self.feed is None or journal.nbytes > self.memory_budget
        looping = journal.status is Status.LOOP and self.position < len(journal)
        if found is None and (stuck or looping):
            found = len(journal)
        if self._running:
            hit = self.breaker(self.position, len(journal) if found is None else found)
            found = found if hit is None else hit
            if found is None:
                self._place(len(journal))
        if found is not None:
            self._goal, self._running = None, False
            self._place(min(max(found, 0), len(journal)))
            self._want(self.step + max(LOOKAHEAD, 8 * self._steps_per_tick))
        if was_busy != self.busy:
            self.state_changed.emit()

    def _place(self, position: int) -> None:
        if position != self.position:
            self.position = position
            self.moved.emit()

    def _poll(self) -> None:
        journal, began = self.journal, time.perf_counter()
        status, was_empty, arrived = journal.status, not len(journal), False
        while self.feed and time.perf_counter() - began < POLL_SECONDS_AT_MOST:
            if journal.nbytes > self.memory_budget and not self.is_model:
                break
            arrival = self.feed.poll()
            if arrival is None:
                break
            arrived = True
            self._take(arrival)
        if was_empty and len(journal):
            self.loaded.emit()
        if arrived:
            self._unannounced = True
        settled = journal.status is not status or journal.steps >= self._wanted or was_empty
        if self._unannounced and (settled or began - self._announced > REFRESH_SECONDS):
            self._unannounced = False
            self.grew.emit()
            self._pursue()
            self.state_changed.emit()
            self._announced = time.perf_counter()

    _unannounced = False

    def _take(self, arrival: Chunk | str) -> None:
        journal = self.journal
        if isinstance(arrival, str):
            self.problem, journal.status = arrival, Status.FAILED
        else:
            journal.append(arrival)
        if cursor.is_complete(journal) and self.feed:
            self.feed.close()
            self.feed = None
            self._poller.stop()
        elif journal.nbytes > self.memory_budget:
            self._want(0)
            self.problem = (
                f"Paused: the journal has reached the window's memory budget of "
                f"{self.memory_budget / 2**20:,.0f} MB. Nothing recorded is lost. "
                "`omptrace run -o FILE.parquet` records a run of any length."
            )
