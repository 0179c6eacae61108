"""Rows as a dictionary of columns, and ways to regroup and search them without a loop."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from omptrace.core.journal.schema import OPTIONAL_COLUMNS, Column, Op

Rows = dict[str, Column]


def size(rows: Rows) -> int:
    return len(next(iter(rows.values())))


def take(rows: Rows, which: Column | slice) -> Rows:
    if isinstance(which, slice):
        return {name: column[which] for name, column in rows.items()}
    index = np.flatnonzero(which) if which.dtype == bool else which  # Once, for all columns.
    return {name: column.take(index) for name, column in rows.items()}


def join(parts: Sequence[Rows]) -> Rows:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def among(values: Column, chosen: Sequence[int] | Column) -> Column:
    """Like np.isin, but far quicker when the chosen are few."""
    if not 0 < len(chosen) <= 12:
        return np.isin(values, chosen)
    found: Column = values == int(chosen[0])
    for value in chosen[1:]:
        found |= values == int(value)
    return found


def where(op: Column, *kinds: int) -> Column:
    """The indexes of the rows of some kinds."""
    return np.flatnonzero(among(op, kinds))


def within(values: Column, interval: tuple[float, float]) -> Column:
    return np.logical_and(values >= interval[0], values <= interval[1])


def pair(major: Column, minor: ArrayLike) -> Column:
    """Numbers that sort by one column and then by another."""
    return (major.astype("i8") << 32) + minor


def last_before(marks: Column, places: ArrayLike, values: Column, default: float) -> Column:
    """For each place, the value at the last of some rising marks that is below it."""
    return np.concatenate([[default], values])[marks.searchsorted(places)]


def first_from(marks: Column, places: ArrayLike, values: Column, default: float) -> Column:
    """For each place, the value at the first of some rising marks that is not below it."""
    return np.concatenate([values, [default]])[marks.searchsorted(places)]


def run_starts(values: Column) -> Column:
    """Where each run of equal values begins."""
    return np.flatnonzero(np.concatenate([[True], values[1:] != values[:-1]])[: len(values)])


def whole_steps(parts: Iterable[Rows], size: int, most: int) -> Iterator[Rows]:
    """Fresh groups of about `size` rows. Only a step of nearly `most` rows is split."""
    waiting: list[Rows] = []
    count = 0
    for part in parts:
        for start in range(0, len(part["op"]), size):
            rows = take(part, slice(start, start + size))
            waiting.append(rows)
            count += len(rows["op"])
            if count < size:
                continue
            heads = np.flatnonzero(rows["op"] <= Op.FIRE.value)  # A case begins, or a step.
            cut = int(heads[-1]) if len(heads) else 0
            if not len(heads) or count == len(rows["op"]) - cut:  # Nothing precedes that step.
                if count <= most - size:
                    continue
                unlisted = np.flatnonzero(rows["op"] != Op.ADD.value)  # Keep initial ids together.
                cut = int(unlisted[-1]) if len(unlisted) else len(rows["op"])
            waiting[-1] = take(rows, slice(cut))
            yield _joined(waiting)
            waiting = [take(rows, slice(cut, None))]
            count = len(waiting[0]["op"])
    if count:
        yield _joined(waiting)


def _joined(parts: list[Rows]) -> Rows:
    def values(part: Rows, name: str) -> Column:
        if name in part:
            return part[name]
        dtype, filler = OPTIONAL_COLUMNS[name]
        return np.full(len(part["op"]), filler, dtype)

    names = {name for part in parts for name in part}
    return {name: np.concatenate([values(part, name) for part in parts]) for name in names}
