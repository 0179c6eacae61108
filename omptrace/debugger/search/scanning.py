"""Looks for a breakpoint in a stream of chunks, holding only the case that is under way."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from math import isnan

import numpy as np

from omptrace.core.journal import NO_ROW, Chunk, Journal, Op, Status, ValueType
from omptrace.core.journal.schema import Column, ref_is_row
from omptrace.core.model.model import SEED
from omptrace.core.replay.breaks.breakpoint import Hits
from omptrace.core.replay.breaks.expression import UnknownName
from omptrace.core.replay.describe import case_number


@dataclass(frozen=True)
class Match:
    case: int  # From 1.
    seed: int | None
    step: int  # Of the first hit, counted within the case.
    time: float


@dataclass
class Batch:
    """What some whole cases gave."""

    cases: int = 0
    matches: list[Match] = field(default_factory=list)
    first_digest: str = ""
    last_digest: str = ""
    shared_digest: str = ""  # Of the model's own variables, if the last case ended.
    error: str = ""  # The run stopped in the last of them.


def scan(chunks: Iterable[Chunk], text: str) -> Iterator[Batch]:
    journal, offset, unknown, earlier = Journal(), 0, None, 0
    for chunk in chunks:
        journal.append(_renumbered(chunk, offset))
        cases, ended = journal.rows_of(Op.CASE), chunk.status is not Status.RUNNING
        whole = len(cases) - (not ended)
        if whole < 1 and not ended:
            yield Batch()
            continue
        bounds = np.hstack([cases, len(journal)])
        hits = Hits(journal, text)
        try:
            hits.finish()
            unknown = False
        except UnknownName:
            # A model's names are all known at the start; a file's come as they are first used.
            if journal.info.origin == "run" or (ended and unknown is not False):
                raise
        batch = Batch(whole, _matches(journal, hits.rows[hits.rows < bounds[whole]], earlier))
        if whole:
            batch.first_digest = _digest(journal, bounds[0], bounds[1])
            batch.last_digest = _digest(journal, bounds[whole - 1], bounds[whole])
        if chunk.status in (Status.FAILED, Status.LOOP):
            batch.error = _failure(journal)
        yield batch
        journal = _from_row(journal, int(bounds[whole]))
        offset, earlier = offset + int(bounds[whole]), earlier + whole


def _matches(journal: Journal, rows: Column, earlier: int) -> list[Match]:
    cases = journal.rows_of(Op.CASE)
    firsts = rows[np.unique(cases.searchsorted(rows.astype("i4"), "right"), return_index=True)[1]]
    seeds = [p.value for p in journal.info.parameters if p.name == SEED]
    matches = []
    for row in firsts.tolist():
        case = journal.row(journal.case_start(row))
        seed = int(case.new) if case.new > 0 else int(seeds[0]) if seeds else None
        number = case_number(journal, row) + earlier * isnan(case.old)
        step = journal.step_of(row) - journal.step_of(case.number)
        matches.append(Match(number, seed, step, journal.time_at(row)))
    return matches


def _failure(journal: Journal) -> str:
    last = journal.row(len(journal) - 1)
    if not journal.info.case_based or not journal.case_of(last.number):
        return journal.text(last)
    seed = journal.row(journal.case_start(last.number)).new
    return f"Case {case_number(journal, last.number)}, seed {seed:.0f}: {journal.text(last)}"


def _digest(journal: Journal, start: int, stop: int) -> str:
    """What a case did, apart from entity ids, which depend on the cases before it."""
    op, member, new = (journal[name][start:stop] for name in ("op", "member", "new"))
    numbered = np.array([m.type in (ValueType.ENTITY, ValueType.TEXT) for m in journal.members])
    kept = ~numbered[member] & ~np.isnan(new) & (op != Op.NOTE.value)
    return hashlib.sha1(op[kept].tobytes() + new[kept].tobytes()).hexdigest()


def _renumbered(chunk: Chunk, offset: int) -> Chunk:
    """The chunk as it is in a journal whose first `offset` rows are gone."""
    columns = dict(chunk.columns)
    op = columns["op"]
    names_a_row = ref_is_row(op)
    columns["ref"] = np.maximum(columns["ref"] - names_a_row * np.int32(offset), NO_ROW)
    columns["cause"] = np.maximum(columns["cause"] - np.int32(offset), NO_ROW)
    return Chunk(columns, chunk.members, chunk.texts, chunk.sites, chunk.info, chunk.status)


def _from_row(journal: Journal, start: int) -> Journal:
    whole = next(journal.chunks(size=max(len(journal), 1)))
    whole.columns = {name: column[start:] for name, column in whole.columns.items()}
    return Journal([_renumbered(whole, start)])
