"""Rows as a dictionary of columns, and ways to look along them without a loop."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from omptrace.core.journal.schema import Column

Rows = dict[str, Column]


def size(rows: Rows) -> int:
    return len(next(iter(rows.values())))


def take(rows: Rows, which: Column | slice) -> Rows:
    return {name: column[which] for name, column in rows.items()}


def join(parts: Sequence[Rows]) -> Rows:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def where(op: Column, *kinds: int) -> Column:
    """The indexes of the rows of some kinds."""
    mask = op == int(kinds[0])
    for kind in kinds[1:]:
        mask |= op == int(kind)
    return np.flatnonzero(mask)


def last_before(marks: Column, places: ArrayLike, values: Column, default: float) -> Column:
    """For each place, the value at the last of some rising marks that is below it."""
    found: Column = np.hstack([default, values])[marks.searchsorted(places)]
    return found


def first_from(marks: Column, places: ArrayLike, values: Column, default: float) -> Column:
    """For each place, the value at the first of some rising marks that is not below it."""
    found: Column = np.hstack([values, default])[marks.searchsorted(places)]
    return found


def run_starts(values: Column) -> Column:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.hstack([True, values[1:] != values[:-1]])[: len(values)])
