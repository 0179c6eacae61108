"""Regroups a journal's rows so that each group ends between two steps."""

from collections.abc import Iterable, Iterator

import numpy as np

from omptrace.core.formats.columns import Rows
from omptrace.core.journal import Op
from omptrace.core.journal.schema import OPTIONAL_COLUMNS, Column


def whole_steps(parts: Iterable[Rows], size: int, most: int) -> Iterator[Rows]:
    """Fresh groups of about `size` rows. Only a step of nearly `most` rows is split."""
    waiting: list[Rows] = []
    count = 0
    for part in parts:
        for start in range(0, len(part["op"]), size):
            rows = {name: part[name][start : start + size] for name in part}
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
            waiting[-1] = {name: rows[name][:cut] for name in rows}
            yield _joined(waiting)
            waiting = [{name: rows[name][cut:] for name in rows}]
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
