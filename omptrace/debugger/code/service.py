"""The code of any step of a run, from a child process that stays for further questions."""

import builtins
import io
import tempfile
import threading
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from math import inf
from pathlib import Path
from time import monotonic, process_time, sleep
from typing import Any, NamedTuple, Self

import numpy as np

from omptrace.core.engine.options import RunOptions
from omptrace.core.errors import Fault, InputError, ModelError
from omptrace.core.journal import NO_ROW, Column, Journal, Member, Op, Role, Site
from omptrace.core.journal.names import display_name
from omptrace.core.journal.values import display_levels, display_value
from omptrace.core.probes import Act, Storage
from omptrace.core.replay import cursor
from omptrace.core.replay.describe import site_of
from omptrace.core.replay.entities import entity_name
from omptrace.core.replay.signals import function_inputs
from omptrace.debugger.code.conditions import Condition
from omptrace.debugger.code.origins import Key
from omptrace.debugger.code.reader import Breakpoint, CodeReader, Evidence, Rows
from omptrace.debugger.code.source import Statement
from omptrace.debugger.code.step_code import (
    ANY_LINE,
    END,
    Access,
    CodePlace,
    Focus,
    Line,
    LineBreakpoint,
    Occurrence,
    State,
    StepCode,
    Value,
)
from omptrace.debugger.loading import is_model
from omptrace.debugger.process.jobs import WATCH_SECONDS, Cancelled, Ended, Job, Stop, orders
from omptrace.debugger.replay import WORTH_SKIPPING, Landmark, Replayer

MOST_LINES = 4000  # Of a step at one time.
KEPT_STEPS = 64
PATIENCE_SECONDS = 2.0  # For a question that was cancelled, before the process is given up.
SHARING_SECONDS = 0.1  # Of taking checkpoints, between two looks at whether a core is free.
NEEDS_A_RUN = (
    "Lines and the values that they read are worked out by running the model again, and a trace "
    "cannot be run, even with its model attached. Open the model itself, with the same settings."
)
IsCancelled = Callable[[], bool]
Hit = tuple[Occurrence, Breakpoint]


class NoCode(InputError):
    """The code of a step cannot be shown. The text says why."""


class Found(NamedTuple):
    """A line, with the step that it is in."""

    code: StepCode
    line: Line

    @property
    def place(self) -> CodePlace:
        return CodePlace(self.code.step, self.line.number)


class CodeService:
    """For one run of one model. Its methods wait for their answers, so call them on a thread.

    Each takes the run's journal as it is now, and `cancelled`, which makes it raise Cancelled.
    It raises NoCode for a trace, for source that has changed and for a run that does not repeat.
    """

    def __init__(self, target: str, options: RunOptions, *, in_process: bool = False) -> None:
        """`in_process` is for a caller that is itself a child, and for tests."""
        if not is_model(target):
            raise NoCode(NEEDS_A_RUN)
        self.target, self.options = target, options
        self._reader = CodeReader(target, options) if in_process else None
        self._job: Job | None = None
        self._unanswered, self._followed = 0, _Extent()
        self._turn = threading.RLock()
        self._was_cancelled = self._is_awaited = False
        self._steps: OrderedDict[tuple[int, int], StepCode] = OrderedDict()
        self._origins: dict[tuple[int, Key], Occurrence | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        job, self._job, self._unanswered, self._followed = self._job, None, 0, _Extent()
        if job:
            job.close()

    def prepare(self, *, has_cases: bool = False, step: int = 0) -> None:
        """Begin to load the model, and to run it to a step that will be asked about.

        It returns at once.
        """
        if not (self._reader or self._job) and self._turn.acquire(blocking=False):
            self._send("prepare", has_cases, step)
            self._turn.release()

    def follow(self, journal: Journal, *, is_recording: bool = False) -> None:
        """Have checkpoints taken through all that is recorded, in idle time. It returns at once.

        While the run `is_recording`, they are taken only as far as a core is free.
        """
        extent = _Extent(journal.steps, len(journal.rows_of(Op.CASE)), is_recording)
        self.prepare(has_cases=journal.info.case_based)
        is_longer = extent.steps > self._followed.steps + WORTH_SKIPPING
        if self._job and (is_longer or is_recording < self._followed.is_recording):
            self._followed = extent
            self._job.send(extent)
            self._job.set_background(not self._is_awaited)

    # The source.

    def code_lines(self, cancelled: IsCancelled = bool) -> dict[str, list[int]]:
        """The lines of each file that can run, and so can have a breakpoint."""
        return dict(self._ask(cancelled, "code_lines"))

    def definitions(
        self, name: str, seen_from: Site | None = None, cancelled: IsCancelled = bool
    ) -> list[Site]:
        return list(self._ask(cancelled, "definitions", name, seen_from))

    def statements(self, act: Act, name: str, cancelled: IsCancelled = bool) -> list[Statement]:
        """Those that WRITE what is not local, or that call a function for its RESULT."""
        return list(self._ask(cancelled, "statements", act, name))

    # Steps.

    def step(
        self,
        journal: Journal,
        step: int,
        focus: Focus = Focus(),  # noqa: B008
        cancelled: IsCancelled = bool,
        most: float = MOST_LINES,
    ) -> StepCode:
        """The lines of a step. Step 0 is the set-up."""
        last = max(journal.steps, journal.info.part.steps_before if journal.info.part else 0)
        if not 0 <= step <= last:
            raise InputError(f"There is no step {step:,}: the last is {last:,}.")
        if step:
            journal.check_recorded(step)
        with self._turn:
            if (kept := self.kept(step, focus)) and (most <= MOST_LINES or not kept.has_later):
                return kept
            span = cursor.step_span(journal, step)
            asked = focus._replace(row=focus.row - span.start) if focus.row >= 0 else focus
            code, renumber = self._verified(journal, step, cancelled, "step", asked, most)
            _renumber(code, renumber, journal)
            for row in journal.rows_of(Op.ERROR):
                code.error = journal.text(journal.row(row)) if row in span else code.error
            self._steps[step, code.lines[0].number if code.lines else 0] = code
            while len(self._steps) > KEPT_STEPS:
                self._steps.popitem(last=False)
            return code

    def kept(self, step: int, focus: Focus = Focus()) -> StepCode | None:  # noqa: B008
        """What `step` would give, if it is at hand. This one never waits."""
        for code in reversed([code for code in list(self._steps.values()) if code.step == step]):
            if not (code.has_earlier or code.has_later) or _line_in(code, focus):
                return code
        return None

    def kept_beside(
        self, start: Found, *, backwards: bool = False, deepest: float = inf
    ) -> Found | None:
        """What `beside` would give, if it is in this step or in the next, and that is at hand."""
        code, line = start
        if found := code.neighbour(line, backwards=backwards, deepest=deepest):
            return Found(code, found)
        if code.has_earlier if backwards else code.has_later:
            return None
        other = self.kept(code.step + (-1 if backwards else 1), END if backwards else Focus())
        return _entered(other, backwards, deepest) if other else None

    def at(self, journal: Journal, place: CodePlace, cancelled: IsCancelled = bool) -> Found | None:
        return self._found(journal, place.step, Focus(place.number), cancelled)

    def locals(
        self, journal: Journal, place: CodePlace, cancelled: IsCancelled = bool
    ) -> dict[str, Value]:
        """The arguments and locals before a line, with their items and fields."""
        return dict(self._verified(journal, place.step, cancelled, "locals", place.number)[0])

    def _found(
        self, journal: Journal, step: int, focus: Focus, cancelled: IsCancelled
    ) -> Found | None:
        code = self.step(journal, step, focus, cancelled)
        line = _line_in(code, focus)
        return Found(code, line) if line else None

    def of_row(self, journal: Journal, row: int, cancelled: IsCancelled = bool) -> Found | None:
        """The line behind an event, a time, a change, a draw or an error, if code has one."""
        own = journal.row(row)
        if own.op is Op.ERROR and own.new == Fault.PAST_TIME and not journal.info.is_of_blocks:
            return self.of_row(journal, own.cause, cancelled)  # The time was calculated earlier.
        if own.op is not Op.ERROR:
            return self._found(journal, journal.step_of(row), Focus(row=row), cancelled)
        is_hung = own.new == Fault.STOPPED  # It may have no end.
        code = self.step(journal, journal.step_of(row), Focus() if is_hung else END, cancelled)
        site = site_of(journal, row)
        for line in reversed(code.lines):
            if site and line.file == site.file and line.line <= site.line <= line.span.end_line:
                return Found(code, line)
        return None

    def beside(
        self,
        journal: Journal,
        start: Found,
        *,
        backwards: bool = False,
        deepest: float = inf,
        cancelled: IsCancelled = bool,
    ) -> Found | None:
        """As `StepCode.neighbour`, but it goes on into other steps, as far as they are recorded."""
        code, line = start
        while not (found := code.neighbour(line, backwards=backwards, deepest=deepest)):
            if not (code.has_earlier if backwards else code.has_later):
                break
            number = code.lines[0].number - 1 if backwards else code.lines[-1].last + 1
            code = self.step(journal, code.step, Focus(number), cancelled)
            line = code.line(number) or line
            if line.depth <= max(deepest, 0) and (
                deepest >= 0 or line.position != start.line.position
            ):
                return Found(code, line)
        if found:
            return Found(code, found)
        step, way = code.step, -1 if backwards else 1
        while 0 <= (step := step + way) <= journal.steps:
            code = self.step(journal, step, END if backwards else Focus(), cancelled)
            if entered := _entered(code, backwards, deepest):
                return entered
            hit = self.next_hit(  # Most steps of a block model run none of its code.
                journal, [ANY_LINE], step - backwards, backwards=backwards,
                limit=0 if backwards else journal.steps, cancelled=cancelled,
            )  # fmt: skip
            if hit is None:
                break
            step = hit[0].step - way
        return None

    def origin(
        self, journal: Journal, code: StepCode, read: Access, cancelled: IsCancelled = bool
    ) -> tuple[Found, Access | None] | None:
        """The line that gave its value to a read of what no journal holds, if code has one.

        Its write comes with it, unless a library made that.
        """
        if read.source and (line := code.line(read.source[0])):
            return Found(code, line), line.accesses[read.source[1]]
        if (code.step, read.key) not in self._origins:
            self._origins[code.step, read.key] = self._origin(journal, code, read, cancelled)
        if (occurrence := self._origins[code.step, read.key]) is None:
            return None
        code = self.step(journal, occurrence.step, Focus(occurrence=occurrence), cancelled)
        if not (found := code.find(occurrence)):
            return None
        line, access = found
        return Found(code, line), access if access and access.act is Act.WRITE else None

    def _origin(
        self, journal: Journal, code: StepCode, read: Access, cancelled: IsCancelled
    ) -> Occurrence | None:
        is_variable = read.storage is Storage.GLOBAL and read.name == read.member
        if code.step and (read.cell or is_variable) and not read.value.has_parts:
            for occurrence in self._ask(cancelled, "set_up_origin", read):
                return occurrence
        reads = (a for line in code.lines for a in line.accesses if a.act is Act.READ)
        keys = [a.key for a in reads if not a.source and a.storage is not Storage.ATTRIBUTE]
        earlier = Landmark.of(journal, Landmark.of(journal, code.step).steps_before)
        asked = "origin", earlier, read.key, keys or [read.key]
        return self._verified(journal, code.step, cancelled, *asked)[0]

    def next_hit(
        self,
        journal: Journal,
        breakpoints: Sequence[Breakpoint],
        step: int,
        line: Line | None = None,
        *,
        backwards: bool = False,
        limit: float | None = None,
        cancelled: IsCancelled = bool,
    ) -> Hit | None:
        """The nearest hit after or before a line of a step; with no line, the end of that step.

        `limit` is the furthest step to look at. By default that is the set-up or the end of the
        run, so a hit may be in a step that is not recorded yet. `of_hit` gives its line.
        """
        for each in breakpoints:
            if isinstance(each, LineBreakpoint) and each.condition.strip():
                Condition(each.condition)
        self._check_source(journal, cancelled)

        def look(first: int, last: float, numbers: range | None = None) -> tuple[Hit | None, int]:
            landmark = Landmark.of(journal, first)
            hit, looked = self._ask(
                cancelled, "hits", landmark, last, breakpoints, numbers, backwards
            )
            return hit, looked

        if line:
            numbers = range(line.number) if backwards else range(line.last + 1, END.number)
            if hit := look(step, step, numbers)[0]:
                return hit
        if not backwards:
            return look(step + 1, inf if limit is None else limit)[0]
        last, width, least = step - bool(line), 4096, int(limit or 0)
        while last >= least:
            hit, first = look(max(last - width, least), last)
            if hit:
                return hit if hit[0].step >= least else None
            last, width = first - 1, width * 4
        return None

    def of_hit(
        self, journal: Journal, hit: Occurrence, cancelled: IsCancelled = bool
    ) -> Found | None:
        return self._found(journal, hit.step, Focus(occurrence=hit), cancelled)

    def state(
        self,
        journal: Journal,
        where: int | CodePlace,
        entity: int = 0,
        watches: Sequence[str] = (),
        cancelled: IsCancelled = bool,
    ) -> State:
        """Globals, an entity's other members and watches.

        They are as a line begins, or as at the first stop from a position.
        """
        if isinstance(where, CodePlace):
            asked = "state_at", where.number, entity, watches
            return self._verified(journal, where.step, cancelled, *asked)[0]
        stop = cursor.stop_at_or_after(journal, where)
        step = journal.count_before(Op.FIRE, stop)
        endings = None
        if stop < len(journal) and journal["op"][stop] == Op.END:
            start = cursor.step_span(journal, step).start
            endings = journal.count_before(Op.END, stop) - journal.count_before(Op.END, start)
        return self._verified(journal, step, cancelled, "state", endings, entity, watches)[0]

    # Asking.

    def _check_source(self, journal: Journal, cancelled: IsCancelled) -> None:
        info, loaded = journal.info, self._ask(cancelled, "digests")
        for file, digest in zip(info.source_files, info.source_digests, strict=False):
            if loaded.get(file, digest) != digest:
                raise NoCode(
                    f"{Path(file).name} has changed since this run began, so its lines cannot be "
                    "worked out. Reload the model."
                )

    def _verified(
        self, journal: Journal, step: int, cancelled: IsCancelled, question: str, *arguments: Any
    ) -> tuple[Any, "_Numbering"]:
        part = journal.info.part
        if part and (part.entities or (not step and (part.steps_before or part.time is not None))):
            raise NoCode(f"A step's lines are checked against all of its rows. {part.lacks}")
        with self._turn:
            while True:
                answer, evidence = self._ask(
                    cancelled, question, Landmark.of(journal, step), *arguments
                )
                self._check_source(journal, cancelled)
                if numbering := _Numbering.of(journal, step, evidence):
                    self.follow(journal, is_recording=self._followed.is_recording)
                    return answer, numbering
                if not evidence.took_shortcut:
                    raise NoCode(
                        f"The model does not repeat step {step:,} when it is run again, so its "
                        "lines cannot be worked out. A check can say why."
                    )
                self._ask(cancelled, "distrust")

    def _send(self, *question: Any) -> Job:
        if self._job is None:
            self._job = Job(_serve, self.target, self.options)
            weakref.finalize(self, self._job.close)
        self._job.send(question)
        self._unanswered += 1
        return self._job

    @contextmanager
    def _awaiting(self) -> Iterator[None]:
        """Outside it, a child that takes checkpoints is in the background."""
        try:
            self._set_awaited(True)
            yield
        finally:
            self._set_awaited(False)

    def _set_awaited(self, is_awaited: bool) -> None:
        self._is_awaited = is_awaited
        if (job := self._job) and self._followed.steps:
            job.set_background(not is_awaited)

    def _ask(self, cancelled: IsCancelled, question: str, *arguments: Any) -> Any:
        """A question makes the child drop the one before, whose answer nobody waited for."""
        if self._reader:
            return getattr(self._reader, question)(*arguments)
        with self._turn, self._awaiting():
            if cancelled():
                raise Cancelled
            job = self._send(question, *arguments)
            give_up_at = monotonic() + PATIENCE_SECONDS if self._was_cancelled else inf
            while True:
                arrival = job.poll(WATCH_SECONDS / 4)
                if isinstance(arrival, Ended) or job is not self._job:
                    self.close()
                    raise NoCode(
                        f"The replay stopped. {getattr(arrival, 'error', '') or ''}".strip()
                    )
                if arrival is not None:
                    self._unanswered -= 1
                    self._was_cancelled, give_up_at = False, inf
                    if not self._unanswered:
                        break
                if cancelled():
                    self._was_cancelled = True
                    job.send(_DROP)
                    raise Cancelled
                if monotonic() > give_up_at:  # It is stuck in the model's code.
                    self.close()
                    job, give_up_at = self._send(question, *arguments), inf
        if isinstance(arrival[0], Exception):
            raise arrival[0]
        return arrival[0]


_DROP = "drop"  # An order to leave the question at hand.


class _Extent(NamedTuple):
    """An order that says how much is recorded. It has no answer."""

    steps: int = 0
    cases: int = 0
    is_recording: bool = False


def _can_wait(order: object) -> bool:
    return isinstance(order, _Extent)


def _serve(target: str, options: RunOptions) -> Iterator[tuple[Any]]:
    _discard_writing()
    reader = CodeReader(target, options, lambda: not all(map(_can_wait, list(orders.queue))))
    extent = _Extent()
    while True:
        if orders.empty():
            with suppress(InputError, ModelError):
                _survey(reader.replayer, extent)
        if isinstance(order := orders.get(), Stop):
            return
        if _can_wait(order) or order == _DROP:
            extent = order if _can_wait(order) else extent
            continue
        try:
            yield (getattr(reader, order[0])(*order[1:]),)
        except Cancelled as cancelled:
            yield (cancelled,)
        except (InputError, ModelError) as error:  # A subclass may not survive pickling.
            yield (InputError(str(error)),)


def _survey(replayer: Replayer, extent: _Extent) -> None:
    """Until an order comes. If it gets less than a whole core, it gives way to the recording."""
    began, used = monotonic(), process_time()
    with closing(replayer.survey(extent.steps, extent.cases)) as work:
        for _ in work:
            if extent.is_recording and (seconds := monotonic() - began) > SHARING_SECONDS:
                lacking = 1 - (process_time() - used) / seconds  # Of a core.
                until = monotonic() + 5 * SHARING_SECONDS * lacking * (lacking > 0.1)
                while monotonic() < until and not _is_asked():
                    sleep(0.005)
                began, used = monotonic(), process_time()
            if not orders.empty() and (_is_asked() or not extent.is_recording):
                return


def _is_asked() -> bool:
    """Whether an order has come that does not just say that the recording has gone further."""
    return not all(_can_wait(each) and each.is_recording for each in list(orders.queue))


def _discard_writing() -> None:
    """A Python model that is run again in part must not replace the files that it wrote."""
    opener = builtins.open

    def open_aside(file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        if isinstance(file, int) or "r" in mode or "opener" in options:
            return opener(file, mode, *arguments, **options)
        return tempfile.TemporaryFile(mode.replace("x", "w"), *arguments, **options)

    builtins.open = io.open = open_aside


def _entered(code: StepCode, backwards: bool, deepest: float) -> Found | None:
    """The line at which stepping comes into a step."""
    lines = reversed(code.lines) if backwards else code.lines
    return next((Found(code, each) for each in lines if each.depth <= max(deepest, 0)), None)


def _line_in(code: StepCode, focus: Focus) -> Line | None:
    if focus.occurrence:
        found = code.find(focus.occurrence)
        return found[0] if found else None
    if focus.turn:
        return code.turns_like(focus.turn).get(focus.turn.number)
    if focus.row >= 0:
        return code.line_of_row(focus.row)
    if focus == END:
        return code.lines[-1] if code.lines and not code.has_later else None
    if not focus.number:
        return code.lines[0] if code.lines and not code.has_earlier else None
    return code.line(focus.number)


class _Numbering(NamedTuple):
    """Turns a replay's positions into the journal's."""

    counts: Column  # How many compared rows the replay has before each position.
    rows: Column  # The journal's compared rows, between the row before the step and its end.

    @classmethod
    def of(cls, journal: Journal, step: int, evidence: Evidence) -> Self | None:
        """None if the replay did not repeat the step."""
        span, theirs = cursor.step_span(journal, step), evidence.rows
        names = ("op", "member", "entity", "flags", "new")
        ours = Rows.of(
            {name: journal[name][span.start : span.stop] for name in names}, journal.members
        )
        own, other = (np.flatnonzero(rows.is_compared) for rows in (ours, theirs))
        count = min(len(own), len(other))
        is_short = len(other) < len(own) and evidence.is_whole
        if is_short or (len(other) > len(own) and step < journal.steps):
            return None
        for first, second in zip(ours[:3], theirs[:3], strict=True):
            if not np.array_equal(first[own[:count]], second[other[:count]], equal_nan=True):
                return None
        counts = np.hstack([0, theirs.is_compared.cumsum()])
        return cls(counts, np.hstack([span.start - 1, span.start + own, span.stop]))

    def position(self, position: int, *, earliest: bool = False) -> int:
        """Rows that were not compared may lie on either side of it."""
        count = min(self.counts.item(min(position, len(self.counts) - 1)), len(self.rows) - 2)
        return int(self.rows.item(count) + 1 if earliest else self.rows.item(count + 1))

    def row(self, row: int) -> int:
        return NO_ROW if row < 0 else self.position(row)


def _reword(access: Access, journal: Journal, member: Member) -> None:
    """An attribute is named and shown as everywhere else."""
    if member.hidden:
        access.name = access.name.removesuffix(member.name) + display_name(journal, member)
    access.value = _with_level(access.value, journal, member)


def _with_level(value: Value, journal: Journal, member: Member) -> Value:
    is_level = type(value.data) is int and display_levels(journal, member)
    return value._replace(text=display_value(journal, member, value.data)) if is_level else value


def _renumber(code: StepCode, numbering: _Numbering, journal: Journal) -> None:
    position = numbering.position
    members = {(m.kind, m.name): m for m in journal.members if m.role is Role.ATTRIBUTE}
    identities = {f"{m.kind}::{m.name}": m for m in members.values() if m.depends}
    for line in code.lines:
        line.position = position(line.position, earliest=True)
        line.rows = [range(position(r.start, earliest=True), position(r.stop)) for r in line.rows]
        for access in line.accesses:
            access.position = position(access.position, earliest=True)
            access.row = numbering.row(access.row)
            if member := members.get((access.kind, access.member)):
                _reword(access, journal, member)
            elif access.act is Act.RETURN and (member := identities.get(line.function)):
                access.value = _with_level(access.value, journal, member)
                code.calls[line.call].result = access.value
    for call in code.calls:
        call.position, call.row = position(call.position, earliest=True), numbering.row(call.row)
        if call.row != NO_ROW and journal.info.is_of_blocks:
            call.entity = journal.row(call.row).entity
            for argument, signal in zip(
                call.arguments, function_inputs(journal, call.row), strict=False
            ):
                argument.entity, argument.member = signal.block, signal.name
                argument.position = call.position
        call.owner = entity_name(journal, call.entity) if call.entity else ""
