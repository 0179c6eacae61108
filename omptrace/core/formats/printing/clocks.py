"""Each entity's own time and age at each row of a run, whose journal leaves most ageing out."""

import numpy as np
from numpy.typing import ArrayLike

from omptrace.core.formats.columns import Rows, first_from, join, size, take, where
from omptrace.core.journal import Op
from omptrace.core.journal.schema import Column


def pair(major: Column, minor: ArrayLike) -> Column:
    """Numbers that sort by one column and then by another."""
    keys: Column = (major.astype("i8") << 32) + minor
    return keys


class Stays:
    """The entities that are present during some rows, numbered in order of entry.

    Stay -1 is that of a row whose entity is not present.
    """

    def __init__(self, earlier: Rows | None, rows: Rows) -> None:
        op, entity, count = rows["op"], rows["entity"], size(rows)
        entries, exits, cases = (where(op, kind) for kind in (Op.ENTER, Op.EXIT, Op.CASE))
        sources = {"entity": "entity", "kind": "member", "age": "old", "time": "new"}
        table = {name: rows[source][entries] for name, source in sources.items()}
        table["first"] = entries
        if earlier:
            table = join([earlier | {"first": np.zeros(size(earlier), "i8")}, table])
        keys = pair(table["entity"], table["first"])
        order = keys.argsort(kind="stable")
        stay = np.hstack([-1, order])[
            keys[order].searchsorted(pair(entity, np.arange(count)), "right")
        ]
        stay[np.hstack([table["entity"], -1])[stay] != entity] = -1
        last = np.hstack([first_from(cases, table["first"], cases, count), -1])
        np.minimum.at(last, stay[exits], exits)
        stay[last[stay] < np.arange(count)] = -1
        self.table, self.last, self.of_row = table, last[:-1], stay

    def present_at(self, heads: Column) -> tuple[Column, Column]:
        """Each pair of a stay and one of some rows at which it is present."""
        begins, ends = heads.searchsorted(self.table["first"]), heads.searchsorted(self.last)
        counts = np.maximum(ends - begins, 0)
        stays = np.repeat(np.arange(len(counts)), counts)
        return stays, heads[np.arange(len(stays)) - (counts.cumsum() - counts - begins)[stays]]


class Clocks:
    """The changes of the clocks, by stay. Each is in force from its place on.

    A change's age is NaN if it follows from its time, which it does only if that is later.
    """

    def __init__(self, stays: Stays, changes: Rows, anchor: float) -> None:
        count = size(stays.table)
        starts = {name: stays.table[name] for name in ("time", "age")}
        starts |= {"stay": np.arange(count), "place": np.zeros(count, "i8")}
        both = join([starts, changes])
        keys = pair(both["stay"], both["place"])
        order = keys.argsort(kind="stable")
        self._keys, time, age = keys[order], both["time"][order], both["age"][order]
        implied = np.isnan(age) & (order >= count)
        if implied.any():
            time = _accumulate(np.maximum, time, implied)
            with np.errstate(invalid="ignore"):
                advance = np.diff(time, prepend=0.0)
                advance = np.where(advance < anchor, (advance + anchor) - anchor, advance)
                age = _accumulate(np.add, np.where(implied, advance, age), implied)
        self._time, self._age = np.hstack([time, 0.0]), np.hstack([age, 0.0])
        self._stays = stays
        index = np.empty(len(order), "i8")
        index[order] = np.arange(len(order))
        self._changes = index[count:]

    def at(self, stay: Column, place: ArrayLike) -> tuple[Column, Column]:
        """Time and age; 0 for an entity that is not present."""
        index = self._keys.searchsorted(pair(stay, place), "right") - 1
        return self._time[index], self._age[index]

    def changed(self) -> tuple[Rows, Rows]:
        """The clock before and after each change, in the order in which they were given."""
        clock = {"time": self._time, "age": self._age}
        return take(clock, self._changes - 1), take(clock, self._changes)

    def remaining(self, count: int) -> Rows:
        """The stays that outlast `count` rows, for the rows that follow."""
        stay = np.flatnonzero(self._stays.last == count)
        time, age = self.at(stay, 2**32 - 1)
        return take(self._stays.table, stay) | {"time": time, "age": age}


def _accumulate(operation: np.ufunc, values: Column, goes_on: Column) -> Column:
    """Accumulate each run on its own and in order, so as to round just as the model did."""
    starts = np.flatnonzero(~goes_on)
    lengths = np.diff(starts, append=len(values))
    sizes, result = np.frexp(lengths - 1)[1], values.copy()
    for bits in np.unique(sizes[sizes > 0]):  # Runs of about one length make a matrix.
        steps = np.arange(1 << int(bits))
        index, inside = starts[sizes == bits, None] + steps, steps < lengths[sizes == bits, None]
        matrix = np.where(inside, values.take(index, mode="clip"), 0.0)
        result[index[inside]] = operation.accumulate(matrix, axis=1)[inside]
    return result
