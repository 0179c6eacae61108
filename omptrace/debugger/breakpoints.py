"""Breakpoints and watches for scripts and the command line."""

from dataclasses import dataclass, replace

from omptrace.core.engine.options import RunOptions
from omptrace.core.journal import Journal, Op
from omptrace.core.model.model import CASES, SEED
from omptrace.core.replay.breaks import expression
from omptrace.core.replay.breaks.breakpoint import SEGMENT, Hits
from omptrace.core.replay.breaks.condition import watch_text
from omptrace.core.replay.breaks.error_message import ReportedError
from omptrace.core.replay.describe import case_number, describe
from omptrace.core.replay.entities import present


@dataclass(frozen=True)
class Hit:
    number: int  # Counted from 1 over the whole journal.
    case: int
    step: int
    time: float
    entity: int
    row: int
    position: int  # Where the window's cursor would stop.
    text: str


def hit_at(hits: Hits, index: int) -> Hit:
    journal, row = hits.journal, int(hits.rows[index])
    return Hit(
        index + 1,
        case_number(journal, row),
        journal.step_of(row),
        journal.time_at(row),
        journal.row(row).entity,
        row,
        int(hits.positions[index]),
        describe(journal, row),
    )


def list_hits(
    journal: Journal, text: str, after: int | None, before: int | None, limit: int | None
) -> list[Hit]:
    hits = Hits(journal, text)
    hits.check()
    while not hits.done and not (
        limit and (after, before) == (None, None) and len(hits.rows) > limit
    ):
        hits.advance(max(hits.scanned, SEGMENT))
    steps = journal.rows_of(Op.FIRE).searchsorted(hits.rows.astype("i4"), "right")
    low = 0 if after is None else int((steps <= after).sum())
    high = len(steps) if before is None else int((steps < before).sum())
    indexes = range(low, high) if before is None else range(low, high)[::-1]
    return [hit_at(hits, index) for index in indexes[:limit]]


def options_for(error: ReportedError, journal: Journal, options: RunOptions) -> RunOptions | None:
    """How to run a model to meet a reported error; None if this run of it will."""
    if journal.info.case_based:
        if error.seed is None or error.case_rows(journal):
            return None
        return replace(options, settings=options.settings | {SEED: str(error.seed), CASES: "1"})
    if error.member == options.sub_value:
        return None
    return replace(
        options, sub_value=error.member, sub_values=max(options.sub_values, error.member + 1)
    )


def watch(journal: Journal, text: str, position: int, entity: int | None = None) -> tuple[int, str]:
    """The entity that a watch is about, and its value at a position.

    With no entity it is the one that acted last, or else the first present that it fits.
    """
    parsed = expression.parse(text, journal)
    if entity is None:
        step = journal.count_before(Op.FIRE, position)
        rows = [journal.fire_row(step)] if step else []
        rows += present(journal, position)[:1000].tolist()
        fitting = (row for row in map(journal.row, rows) if row.member.kind in parsed.kinds)
        entity = next((row.entity for row in fitting), 0)
    return entity, watch_text(journal, parsed, entity, position) if entity else "nobody present"
