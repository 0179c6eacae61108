"""Compares two runs, branches or traces. Only `comparing` loads polars, and it is imported late."""

from collections.abc import Mapping
from typing import Any

from omptrace.core.engine.options import RunOptions
from omptrace.debugger.compare.result import Comparison, Divergence, EntityDifference, Kind
from omptrace.debugger.sources import MOST_STEPS, Source, journal_of

__all__ = ["Comparison", "Divergence", "EntityDifference", "Kind", "diff"]


def diff(
    a: Source,
    b: Source,
    settings: Mapping[str, Any] | None = None,
    *,
    shared_only: bool = False,
    steps: int = MOST_STEPS,
) -> Comparison:
    """Compare two models, traces or recordings. `settings` go to whichever is a model.

    With `shared_only`, entities and events that one side never shows are taken to be filtered out.
    """
    from omptrace.debugger.compare.comparing import compare

    options = RunOptions(dict(settings or {}))
    journals = [journal_of(each, options, steps, lenient=True) for each in (a, b)]
    return compare(*journals, shared_only=shared_only)
