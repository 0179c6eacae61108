"""Chunks that arrive in the background, from a model's process or from a file's reader.

No method of a feed blocks, unless it says so. `poll` gives a chunk, None, or a last message that
says why the rows end early. That message is empty when they simply end.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from math import inf
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from omptrace.core.engine.failures import diagnose
from omptrace.core.engine.options import RunOptions
from omptrace.core.errors import OUT_OF_MEMORY, InputError, ModelError
from omptrace.core.journal import Chunk, Status
from omptrace.debugger.loading import (
    AnyModel,
    is_model,
    load_model,
    locate,
    open_chunks,
    start_long_run,
    start_run,
)
from omptrace.debugger.process.jobs import (
    WATCH_SECONDS,
    Ended,
    Job,
    JobLost,
    Relay,
    Stopping,
    orders,
)
from omptrace.debugger.watchdog import Watchdog, next_batch

BATCH_SECONDS = 0.04
MOST_ROWS_IN_A_BATCH = 20_000_000
_FINAL = (Status.FINISHED, Status.FAILED)


class Want(NamedTuple):
    """An order for so many steps in all. `resume` goes on after a zero-time loop."""

    steps: float
    resume: bool


class ModelFeed:
    """Runs a model as a job, as far as it is asked to."""

    def __init__(self, target: str, options: RunOptions) -> None:
        self.job = Job(_run_on_demand, target, options, hash_seed=None, quiet=False)
        self._is_over = False

    def poll(self) -> Chunk | str | None:
        arrival: Chunk | Ended | None = self.job.poll()
        if isinstance(arrival, Ended):
            self._is_over = True
            return str(arrival.error or "")
        if arrival is not None:
            self._is_over = arrival.status in _FINAL
            if arrival.status is Status.FINISHED:  # Freeing a large population takes a while.
                self.job.set_background(True)
        return arrival

    def want(self, steps: float, resume: bool = False) -> None:
        self.job.send(Want(steps, resume))

    def stop(self) -> None:
        """End the run for good, keeping what has been recorded."""
        self.job.stop("The model was stopped while it was running.")

    def close(self) -> None:
        if not self._is_over:  # Otherwise it ends by itself, and writes out the model's files.
            self.job.close()


class CaseFeed(ModelFeed):
    """A feed whose model is loaded ahead of need, and which is told later which case to run."""

    def __init__(self, target: str, options: RunOptions) -> None:
        self.job = Job(_run_when_told, target, options, hash_seed=None, quiet=False)
        self._is_over = False
        self._answer: object = None

    def is_independent(self) -> bool:
        """Whether the model is loaded by now, and its code shows that any case can run alone."""
        self._answer = self.job.poll() if self._answer is None else self._answer
        return self._answer is True

    def wait_until_loaded(self, cancelled: Callable[[], bool]) -> bool:
        """Blocks. False if it was cancelled."""
        while self._answer is None and not cancelled():
            self._answer = self.job.poll(WATCH_SECONDS)
        return not cancelled()

    @property
    def is_loading(self) -> bool:
        return not self.is_independent() and self._answer is None

    def begin(self, options: RunOptions) -> None:
        self.job.send(options)


class ChunkFeed(Relay[Chunk | str]):
    """Reads an iterator of chunks to its end, on a thread."""

    def __init__(self, chunks: Iterator[Chunk]) -> None:
        self._cancelled = False
        super().__init__(self._read(chunks))

    def want(self, steps: float, resume: bool = False) -> None:
        """A file is read whole, whatever the cursor needs."""

    def stop(self) -> None:
        self._cancelled = True

    def _read(self, chunks: Iterator[Chunk]) -> Iterator[Chunk | str]:
        try:
            for chunk in chunks:
                yield chunk
                if chunk.status in _FINAL:
                    return
                if self._cancelled:
                    raise InputError("Reading was cancelled before the end of the file.")
            yield ""
        except InputError as error:
            yield str(error)
        except MemoryError:
            yield OUT_OF_MEMORY
        except Exception as error:  # Unreported, it would leave the window waiting for ever.
            yield f"Reading failed. {type(error).__name__}: {error}"


Feed = ModelFeed | ChunkFeed


def open_feed(target: str, options: RunOptions) -> Feed:
    """Start running a model or reading a trace."""
    path = str(locate(target))
    if is_model(path):
        return ModelFeed(path, options)

    def read() -> Iterator[Chunk]:  # A generator, so that even the reader's imports are off-thread.
        yield from open_chunks(path, options)

    return ChunkFeed(read())


def _recorded(run: Any) -> int:
    """The last step that the journal has."""
    return int(getattr(run, "last_recorded", run.steps))


def _run_when_told(target: str, options: RunOptions) -> Iterator[bool | Chunk | Stopping]:
    """A CaseFeed's job. Only a translated model can be run twice from one load."""
    from omptrace.debugger.state.independence import is_proven_independent

    model = load_model(target, options)
    run = start_run(model, replace(options, output_folder=None))
    yield run.advance(0) is Status.RUNNING and is_proven_independent(run)
    if isinstance(chosen := orders.get(), RunOptions):
        yield from _run_on_demand(target, chosen, model if Path(target).is_dir() else None)


def _run_on_demand(
    target: str, options: RunOptions, loaded: AnyModel | None = None
) -> Iterator[Chunk | Stopping]:
    """A ModelFeed's job. Batches start small, so that little is lost if it must be killed."""
    watchdog = Watchdog(target, most_rows=inf)  # Setting up may record any number.
    try:
        with watchdog.watching(None):
            run = start_long_run(loaded or target, options, may_be_fragment=True)
    except (Exception, KeyboardInterrupt) as error:
        expected = isinstance(error, InputError | ModelError)
        message = str(error) if expected else f"{target}: {diagnose(error)[1]}"
        raise JobLost(orders.reason_to_stop or message) from None
    wanted, batch = 0.0, 1
    while not orders.reason_to_stop:
        began, steps = perf_counter(), int(min(batch, max(wanted - _recorded(run), 0)))
        status = watchdog.advance(run, steps)
        batch = next_batch(batch, steps, perf_counter() - began, BATCH_SECONDS)
        watchdog.most_rows = MOST_ROWS_IN_A_BATCH
        if orders.reason_to_stop:
            yield Stopping()
        yield run.drain()
        if status in _FINAL:
            return
        paused = status is Status.LOOP
        while not orders.reason_to_stop and (paused or wanted <= _recorded(run) or orders.qsize()):
            if isinstance(order := orders.get(), Want):
                wanted, paused = order.steps, paused and not order.resume
    raise JobLost(orders.reason_to_stop)
