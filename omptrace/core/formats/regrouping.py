"""Regroups a journal's rows so that each group ends between two steps."""

from collections.abc import Iterable, Iterator

import numpy as np

from omptrace.core.journal import Op
from omptrace.core.journal.schema import OPTIONAL_COLUMNS, Column

Columns = dict[str, Column]


def whole_steps(parts: Iterable[Columns], size: int, most: int) -> Iterator[Columns]:
    """Fresh groups of about `size` rows. Only a step of nearly `most` rows is split."""
    waiting: list[Columns] = []
    count = 0
    for part in parts:
        for start in range(0, len(part["op"]), size):
            rows = {name: part[name][start : start + size] for name in part}
            waiting.append(rows)
            count += len(rows["op"])
            if count < size:
                continue
            fired = np.flatnonzero(rows["op"] == Op.FIRE.value)
            cut = int(fired[-1]) if len(fired) else 0
            if not len(fired) or count == len(rows["op"]) - cut:  # Nothing precedes that step.
                if count <= most - size:
                    continue
                cut = len(rows["op"])
            waiting[-1] = {name: rows[name][:cut] for name in rows}
            yield _joined(waiting)
            waiting = [{name: rows[name][cut:] for name in rows}]
            count = len(waiting[0]["op"])
    if count:
        yield _joined(waiting)


def _joined(parts: list[Columns]) -> Columns:
    def values(part: Columns, name: str) -> Column:
        if name in part:
            return part[name]
        dtype, filler = OPTIONAL_COLUMNS[name]
        return np.full(len(part["op"]), filler, dtype)

    names = {name for part in parts for name in part}
    return {name: np.concatenate([values(part, name) for part in parts]) for name in names}
