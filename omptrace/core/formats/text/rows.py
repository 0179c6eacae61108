"""Rows on their way to the journal, as a dictionary of columns."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from omptrace.core.journal import NO_ROW
from omptrace.core.journal.schema import OPTIONAL_COLUMNS, ROW, Column

Rows = dict[str, Column]

_FILLERS: dict[str, tuple[np.dtype[np.generic] | str, float]] = {
    **{name: (ROW[name], 0) for name in ("op", "member", "flags", "entity")},
    **{name: (ROW[name], np.nan) for name in ("old", "new")},
    "ref": (ROW["ref"], NO_ROW),
    **{name: OPTIONAL_COLUMNS[name] for name in ("time", "age", "line")},
}


class Passing(IntEnum):
    """Kinds of row that exist only while a file is read."""

    LISTED = 100  # An ADD that stands for an id in a multilink's remarks.
    ABSORBED = 101  # The queued row after a self-scheduling EVENT; its TICK takes the time.


def make(count: int, **columns: ArrayLike) -> Rows:
    return {
        name: np.full(count, columns.get(name, filler), dtype)
        for name, (dtype, filler) in _FILLERS.items()
    }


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
    found: Column = np.append(default, values)[marks.searchsorted(places)]
    return found


def first_from(marks: Column, places: ArrayLike, values: Column, default: float) -> Column:
    """For each place, the value at the first of some rising marks that is not below it."""
    found: Column = np.append(values, default)[marks.searchsorted(places)]
    return found


def run_starts(values: Column) -> Column:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.append(True, values[1:] != values[:-1])[: len(values)])
