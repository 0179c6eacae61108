"""A comparison for the window: each model runs in a process of its own, and can be cancelled."""

import time
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

import psutil

from omptrace.core.engine.options import RunOptions
from omptrace.core.errors import InputError
from omptrace.core.journal import Journal, Status
from omptrace.debugger.compare import Comparison, diff
from omptrace.debugger.feeds import ModelFeed, open_feed
from omptrace.debugger.jobs import Progress
from omptrace.debugger.sources import MOST_STEPS

_POLL_SECONDS = 0.01


class Run(NamedTuple):
    """One side. A journal that is already whole is used as it is."""

    title: str
    target: str
    options: RunOptions
    journal: Journal | None = None


def compare_runs(
    a: Run, b: Run, shared_only: bool, cancelled: Callable[[], bool]
) -> Iterator[Progress | Comparison]:
    journals = []
    for start, run in ((0.0, a), (0.4, b)):
        whole = run.journal
        journals.append((yield from _record(run, start, cancelled)) if whole is None else whole)
        if cancelled():
            return
    yield Progress("Comparing", 0.8)
    yield diff(journals[0], journals[1], shared_only=shared_only)


def _record(
    run: Run, start: float, cancelled: Callable[[], bool]
) -> Generator[Progress, None, Journal]:
    journal, budget = Journal(), psutil.virtual_memory().total // 16
    yield Progress(f"Opening {run.title}", start)
    feed = open_feed(run.target, run.options)
    try:
        feed.want(MOST_STEPS)
        while journal.status is Status.RUNNING and journal.nbytes < budget and not cancelled():
            if isinstance(feed, ModelFeed) and journal.steps >= MOST_STEPS:
                break
            arrival = feed.poll()
            if arrival is None:
                time.sleep(_POLL_SECONDS)
            elif arrival == "":
                journal.status = Status.FINISHED
            elif isinstance(arrival, str):
                raise InputError(arrival)
            else:
                journal.append(arrival)
                share = start + 0.4 * (journal.progress or 0)
                yield Progress(f"{run.title}: {journal.steps:,} steps", share)
    finally:
        feed.close()
    return journal
