"""A run that takes the faster engine: interpreted at first, and compiled once that pays.

To change engines, a new run is brought to the same step, so no state has to be converted. It starts
at the latest case if cases are independent, and otherwise at the beginning.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import inf
from time import perf_counter
from typing import TYPE_CHECKING, Any, NamedTuple

from omptrace.core.engine.kernel import Kernel, Observer
from omptrace.core.engine.options import ENGINES, RunOptions
from omptrace.core.engine.recorder import Detail
from omptrace.core.errors import InputError
from omptrace.core.journal import Chunk, Status

if TYPE_CHECKING:
    from omptrace.debugger.compiling import Compilation

SECONDS_BEFORE_COMPILING = 1.0  # Of interpreted running, from which the rest is estimated.
SECONDS_WORTH_COMPILING = 20.0  # Of running that is left. A build takes about half as long.
SECONDS_WORTH_VERIFYING = 3.0  # The same, if the model has been built before.
_CATCH_UP_STEPS = 8192


class _Done(NamedTuple):
    """Something that was done to a run, at a step."""

    step: int
    action: Callable[[Kernel], object]


class _CaseStart(NamedTuple):
    """The counts that a run had reached as a case began."""

    case: int
    steps: int
    last_id: int
    rows: int
    cause: int
    serial: int
    told: int  # How much the observers had been told.


class AtEachCase(Observer):
    """Calls a function as each case begins."""

    def __init__(self, action: Callable[[], None]) -> None:
        self.case_beginning = action  # type: ignore[method-assign]


class LongRun:
    """Stands for its `run`, which is replaced when the engine changes.

    Anything may be read from it, but only its own methods and `observers` may act on it.
    """

    def __init__(self, run: Kernel) -> None:
        """`run` is interpreted, and nothing of it has happened yet."""
        self.run, self.observers = run, list[Observer]()
        self._interpreted: Any = type(run)
        self._compilation = _compilation_of(run)
        self._history: list[_Done] = []
        self._relay = _Relay(self.observers)
        self._is_by_case: bool | None = None  # Looked into once compiling is wanted.
        self._case: _CaseStart | None = None
        self._note, self._is_noted = "", True
        self._first_progress: tuple[float, float] | None = None  # With the seconds spent by then.
        if compilation := self._compilation:
            must = run.options.engine == "compiled"
            if compiled := compilation.wait() if must else compilation.run_class():
                self.run = self._again(compiled)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.run, name)

    def advance(self, steps: int, before: float = inf) -> Status:
        is_interpreting = self.run.status is Status.RUNNING and not self.run.is_compiled
        if steps and self._compilation and is_interpreting:
            self._consider_compiling(self._compilation)
        if self.observers and self._relay not in self.run.observers:
            self.run.observers.append(self._relay)
        run, began = self.run, perf_counter()
        run.advance(steps, before)
        if reason := getattr(run, "needs_interpreter", ""):
            self._interpret(reason)
            return self.advance(steps, before) if self.run is not run else run.status
        if self._compilation:
            self._compilation.seconds_interpreted += perf_counter() - began
            self._log(_rest)
        return run.status

    def drain(self) -> Chunk:
        chunk = self.run.drain()
        self._log(_drain)
        if self._note and (chunk.info or not self._is_noted):
            info = chunk.info or self.run.sources.listed_in(self.run.info())
            chunk.info, self._is_noted = replace(info, notes=(*info.notes, self._note)), True
        return chunk

    def set_detail(self, detail: Detail, **how: bool) -> None:
        self.run.set_detail(detail, **how)
        self._log(lambda run: run.set_detail(detail, **how))
        self._case = None

    def chunks(self, steps: int | None = None, batch: int = 2048) -> Iterator[Chunk]:
        run: Any = self
        return Kernel.chunks(run, steps, batch)

    def would_compile(self, seconds_left: float) -> bool:
        """Whether it would change engines, with so much interpreted running ahead of it."""
        if not self._compilation or self.run.is_compiled:
            return False
        is_built = self._compilation.is_built
        return seconds_left > (SECONDS_WORTH_VERIFYING if is_built else SECONDS_WORTH_COMPILING)

    def _log(self, action: Callable[[Kernel], object]) -> None:
        """Catching up drains as it goes, so only the latest of many advances and drains is kept."""
        if self._compilation:
            self._history.append(_Done(self.run.steps, action))
            latest = [each.action for each in self._history[-4:]]
            if latest[-2:] == [action, action]:
                del self._history[-2]
            elif latest == [_rest, _drain] * 2:
                del self._history[-4:-2]

    def _consider_compiling(self, compilation: "Compilation") -> None:
        spent, progress = compilation.seconds_interpreted, self.run.progress() or 0.0
        began, earlier = self._first_progress = self._first_progress or (progress, spent)
        if not compilation.is_wanted and spent > SECONDS_BEFORE_COMPILING:
            rate = (progress - began) / max(spent - earlier, 1e-9)
            options = self.run.options  # A tabulation also has its later sub-values to run.
            later = (options.sub_values - 1 - options.sub_value) * options.closes_tables
            left = (1 - progress + later) / rate if rate > 0 else spent
            compilation.is_wanted = self.would_compile(left)
        if compilation.is_wanted and self._is_by_case is None and self.run.case_begun:
            self._is_by_case = _has_independent_cases(self.run)
            self.run.observers[:0] = [AtEachCase(self._mark_case)] * self._is_by_case
        compiled = compilation.run_class() if compilation.is_wanted else None
        if compiled and not self._switch_at_case(compiled):
            is_same = self._switch(self._again(compiled), self._history)
            compilation.failure = "" if is_same else "the compiled code gave another run"
        if compilation.failure:
            self._compilation = None
            self._say(f"This run would be faster compiled. It is not, as {compilation.failure}.")

    def _interpret(self, reason: str) -> None:
        if self.run.options.output_folder:
            raise InputError(
                f"The compiled run cannot go on ({reason}), and starting it again would write "
                "its files twice. Use --engine python."
            )
        if self._switch(self._again(self._interpreted), self._history):
            self._compilation = None
            self._say(f"Part of this run was interpreted, and so slower, as {reason}.")

    def _say(self, note: str) -> None:
        self._note, self._is_noted = note, False

    def _again(self, engine: Any) -> Kernel:
        old: Any = self.run
        new: Kernel = engine(old.model, old.options)
        new.sources = old.sources
        return new

    def _mark_case(self) -> None:
        run: Any = self.run
        case = run.case_id // run.sub_values - run.options.first_case
        counts = run.steps, run.last_id, run.base + len(run.rows), run.cause, run.serial
        self._case = _CaseStart(case, *counts, self._relay.seen)

    def _switch_at_case(self, engine: Any) -> bool:
        """Run only the latest case again. Says whether that could be done."""
        old, start = self.run, self._case
        if start is None or len(old.rows) or len(old.increments):
            return False
        new: Any = self._again(engine)

        def take_counts() -> None:
            if new.case_id // new.sub_values - new.options.first_case == start.case:
                new.base, new.last_id = start.rows - len(new.rows), start.last_id
                new.cause, new.serial, self._relay.seen = start.cause, start.serial, start.told

        new.skip_cases(start.case, start.steps, start.last_id)
        new.tabulating = old.tabulating
        new.set_detail(old.detail)
        new.observers.append(AtEachCase(take_counts))
        if not self._switch(new, [_Done(old.steps, _rest), _Done(old.steps, _drain)]):
            return False
        del new.observers[0]
        new.go_on_from(old)
        return True

    def _switch(self, new: Kernel, history: list[_Done]) -> bool:
        """Says whether the new run came to the same place. If not, the old one stays."""
        old = self.run
        told, self._relay.seen = self._relay.seen, 0
        new.observers += [self._relay] * (self._relay in old.observers)
        try:
            for index, (step, action) in enumerate(history):
                is_drained = any(each.action is _drain for each in history[index:][:2])
                while action is _rest:
                    status = new.advance(min(step - new.steps, _CATCH_UP_STEPS))
                    if new.steps >= step or status in (Status.FAILED, Status.FINISHED):
                        break
                    if is_drained:
                        new.drain()
                action(new)
        except KeyboardInterrupt as interrupt:
            old.fail(interrupt)
            raise
        if new.is_compiled and _place(new) != _place(old):
            self._relay.seen = told
            return False
        self.run = new
        return True


class _Relay(Observer):
    """Tells observers of each thing once, although a new run goes through it all again."""

    def __init__(self, observers: list[Observer]) -> None:
        self._observers, self.seen, self._told = observers, 0, 0

    def _listening(self) -> list[Observer]:
        self.seen += 1
        is_new, self._told = self.seen > self._told, max(self.seen, self._told)
        return self._observers if is_new else []

    def entity_created(self, entity: Any, number: int) -> None:
        for observer in self._listening():
            observer.entity_created(entity, number)

    def case_beginning(self) -> None:
        for observer in self._listening():
            observer.case_beginning()

    def events_ending(self) -> None:
        for observer in self._listening():
            observer.events_ending()


def _rest(run: Kernel) -> None:
    """The run was advanced to a step."""


def _drain(run: Kernel) -> None:
    run.drain()


def _place(run: Kernel) -> object:
    rows = run.base, len(run.rows), len(run.increments)
    return run.status, run.steps, run.now, run.last_id, run.calendar.next_time(), rows


def _has_independent_cases(run: Kernel) -> bool:
    from omptrace.debugger.state.independence import is_proven_independent

    run.activate()
    return is_proven_independent(run)


def _compilation_of(run: Any) -> "Compilation | None":
    """None for a run that is to be interpreted throughout."""
    options: RunOptions = run.options
    if options.engine not in ENGINES:
        raise InputError(f"There is no engine {options.engine}: expected {', '.join(ENGINES)}.")
    is_translated = getattr(run.model, "translated", None) and not run.model.cannot_run
    if options.engine == "python" or not is_translated:
        return None
    if options.tie_policy != RunOptions.tie_policy and options.engine == "compiled":
        raise InputError("A compiled run has OpenM++'s order of ties, so it takes no --ties.")
    is_special = options.interventions or options.watch_reads or run.model.translated.is_probed
    writes_files = options.output_folder and options.engine == "auto"
    if is_special or writes_files or options.tie_policy != RunOptions.tie_policy:
        return None
    from omptrace.debugger.compiling import Compilation

    return Compilation.of(run)
