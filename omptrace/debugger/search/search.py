"""Shares a search out through concurrent.futures, and gives its matches in order of case."""

import multiprocessing
import os
import re
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

from omptrace.core.engine.options import RunOptions
from omptrace.core.errors import InputError, ModelError
from omptrace.debugger.loading import is_model, locate
from omptrace.debugger.search import tasks
from omptrace.debugger.search.scanning import Batch, Match

T = TypeVar("T")
FEWEST_CASES, MOST_CASES = 50, 2000  # In one task.
# These count from the start of the whole run, which a task that starts afresh cannot know.
_NEEDS_EARLIER_CASES = re.compile(r"\bentity_id\b|^\s*(step|entity) \w|\bin (\w+ )?\d+\s*$")


class Cancelled(Exception):
    pass


class Search:
    """Iterate over it for the matches. `searched`, `total` and `in_order` say how it is going."""

    def __init__(
        self,
        target: str | Path,
        where: str,
        options: RunOptions | None = None,
        workers: int | None = None,
        scheduler: str | None = None,
    ) -> None:
        """With 0 workers the cases run in this process."""
        self.query = tasks.Query(str(locate(target)), where, options or RunOptions())
        self.workers = min(os.cpu_count() or 1, 61) if workers is None else workers
        self.scheduler = scheduler
        self.searched = 0
        self.total: int | None = None
        self.in_order = False  # The cases share state, so they cannot be run apart.
        self.on_progress: Callable[[], object] = lambda: None
        self._cancelled = threading.Event()

    def cancel(self) -> None:
        """End the iteration soon. Any thread may call this."""
        self._cancelled.set()

    def __iter__(self) -> Iterator[Match]:
        try:
            finished = is_model(self.query.target) and (yield from self._shared_out())
            if not finished:
                yield from self._unbroken()
        except Cancelled:
            return
        except BrokenExecutor:
            raise ModelError(
                "A worker ended without warning: it crashed, ran out of memory or was killed."
            ) from None

    def _shared_out(self) -> Generator[Match, None, bool]:
        with self._cluster() if self.scheduler else _pool(self.workers) as (pool, width):
            total, uses_ids = self._result(pool.submit(tasks.count_cases, self.query))
            self.total = total or None
            if not total or self.query.options.sub_values > 1:
                return False
            self.in_order = uses_ids or bool(_NEEDS_EARLIER_CASES.search(self.query.text))
            # The size does not depend on the number of workers, so neither can the result.
            size = min(max(total // 64, FEWEST_CASES), MOST_CASES)
            firsts = iter(range(0, 0 if self.in_order else total, size))
            waiting: deque[tuple[int, Future[Batch | None]]] = deque()
            expected, shared = None, set()
            while True:
                while len(waiting) <= 2 * width and (first := next(firsts, None)) is not None:
                    # One case more, with which the next task must agree.
                    task = pool.submit(tasks.search_cases, self.query, first, size + 1)
                    waiting.append((first, task))
                if not waiting:
                    return not self.in_order
                first, task = waiting.popleft()
                batch = self._result(task)
                # What a task's first case set up must be what the run's first case did.
                shared |= {batch.shared_digest} - {""} if batch else set()
                if batch is None or len(shared) > 1 or expected not in (None, batch.first_digest):
                    self.in_order = True
                    return False
                expected = batch.last_digest
                last = first + (batch.cases if batch.error else min(batch.cases, size))
                yield from self._accept(batch, last)

    def _unbroken(self) -> Iterator[Match]:
        done = 0
        with _pool(min(self.workers, 1)) as (pool, _):
            while batch := self._result(pool.submit(tasks.search_on, self.query)):
                done += batch.cases
                yield from self._accept(batch, done)

    def _accept(self, batch: Batch, searched: int) -> Iterator[Match]:
        counted = self.total is not None and self.query.options.sub_values == 1
        for match in batch.matches:
            if not counted or self.searched < match.case <= searched:
                yield match
        self.searched = max(self.searched, searched)
        self.on_progress()
        if batch.error:
            raise ModelError(batch.error)

    def _result(self, task: "Future[T]") -> T:
        while not self._cancelled.is_set():
            if wait([task], timeout=0.1).done:
                return task.result()
        raise Cancelled

    @contextmanager
    def _cluster(self) -> Iterator[tuple[Executor, int]]:
        try:
            from distributed import Client
        except ImportError:
            raise InputError("--scheduler needs Dask: pip install distributed") from None
        try:
            client: Any = Client(self.scheduler, timeout=10, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError) as error:
            raise InputError(f"No Dask scheduler answers at {self.scheduler}: {error}") from None
        with client:
            yield client.get_executor(pure=False), max(len(client.nthreads()), 1)


class _Here(Executor):
    def submit(self, function: Callable[..., T], /, *arguments: Any, **named: Any) -> "Future[T]":
        done: Future[T] = Future()
        done.set_result(function(*arguments, **named))
        return done


@contextmanager
def _pool(workers: int) -> Iterator[tuple[Executor, int]]:
    if not workers:
        yield _Here(), 0
        return
    context = multiprocessing.get_context("spawn")
    lifeline, holder = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, context, initializer=tasks.end_with, initargs=(lifeline,))
    try:
        for _ in range(workers):  # A pool starts its processes only as work waits.
            pool.submit(int)
        yield pool, workers
    finally:
        holder.close()
        pool.shutdown(cancel_futures=True)
        lifeline.close()
