"""Why an event did not fire."""

from dataclasses import dataclass
from enum import StrEnum
from math import inf

import numpy as np

from omptrace.core.journal import Fact, Flag, Journal, Op, Role, Row
from omptrace.core.journal.values import format_time
from omptrace.core.replay.calendar import is_queued, was_waiting
from omptrace.core.replay.causes import Relation, cause_of
from omptrace.core.replay.describe import describe
from omptrace.core.replay.entities import entity_name, entry_row, exit_row, history
from omptrace.core.replay.tiebreak import Basis, is_near

MOST_MOVES = 20


class Fate(StrEnum):
    NEVER_DUE = "never due"
    CENSORED = "censored"
    MOVED = "moved"
    CANCELLED = "cancelled"
    PENDING = "pending"
    FIRED = "fired"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class WhyNot:
    fate: Fate
    sentence: str
    basis: Basis
    row: int | None = None  # The one to ask "why?" of next.
    moves: tuple[int, ...] = ()  # The latest calculations that changed a time it was due at.


def fate_of(
    journal: Journal, entity: int, event: str, position: int, time: float | None = None
) -> WhyNot:
    """What had become of an event at a position or, given a time, of its being due then."""
    who, past = f"{event} in {entity_name(journal, entity)}", history(journal, entity)
    basis = Basis.RECORDED if journal.info.origin == "run" else Basis.INFERRED
    members = [n for n, m in enumerate(journal.members) if (m.role, m.name) == (Role.EVENT, event)]
    rows = np.sort(np.concatenate([[], *(past.changes(n, position) for n in members)])).astype("i4")
    op, times = journal["op"][rows], journal["new"]
    fired, calculations = rows[op == Op.FIRE.value], rows[op == Op.SCHEDULE.value]
    changed = calculations[times[calculations] != journal["old"][calculations]]
    moves = tuple(n for n in changed[-50 * MOST_MOVES :].tolist() if was_waiting(journal, n))
    moves = moves[-MOST_MOVES:]

    def answer(fate: Fate, sentence: str, row: int | None) -> WhyNot:
        if len(fired) and fate is not Fate.FIRED:
            count = "once" if len(fired) == 1 else f"{len(fired):,} times"
            sentence += f" It did fire {count}, last {_when(journal, int(fired[-1]))}."
        known = Basis.UNKNOWN if fate is Fate.UNKNOWN else basis
        return WhyNot(fate, sentence, known, row, moves)

    if time is not None:
        if len(hits := fired[times[fired] == time]):
            return answer(Fate.FIRED, f"{who} did fire {_when(journal, hits[0])}.", int(hits[0]))
        if len(due := calculations[times[calculations] == time]):
            return answer(*_ending(journal, journal.row(due[-1]), position, who))
    if not len(calculations):
        return answer(*_never_calculated(journal, entity, position, who))
    last = journal.row(calculations[-1])
    if last.new == inf and time is None:  # What matters is what took it off the calendar.
        finite = calculations[times[calculations] < inf]
        if len(finite) and journal["op"][min(journal.until[finite[-1]], last.number)] != Op.FIRE:
            last = journal.row(finite[-1])
    fate, sentence, row = _ending(journal, last, position, who)
    if time is not None:
        near = [each for each in times[calculations].tolist() if is_near(each, time)]
        but = f", but it was at {format_time(near[0])}, which differs by rounding" if near else ""
        sentence = f"It was never due at {format_time(time)}{but}. {sentence}"
    if fate is Fate.NEVER_DUE and len(fired):
        sentence = sentence.replace("is never due", "is not due again")
    return answer(fate, sentence, row)


def _ending(journal: Journal, entry: Row, position: int, who: str) -> tuple[Fate, str, int]:
    due, until = format_time(entry.new), journal.until.item(entry.number)
    if entry.new == inf:
        when = _when(journal, entry.number)
        return (
            Fate.NEVER_DUE,
            f"{who} is never due: so its time function said {when}.",
            entry.number,
        )
    if entry.flags & Flag.CENSORED:
        sentence = f"{who} is censored: its time {due} is past the entity's censor time."
        return Fate.CENSORED, sentence, entry.number
    ends = journal.rows_of(Op.END)[journal.count_before(Op.END, entry.number) :][:1]
    if len(ends) and ends[0] < min(until, position) and is_queued(journal, np.array(entry.number)):
        if journal.info.origin != "run":
            sentence = f"{who} was due at {due} when the case ended: censored, or past the end."
        else:
            end = format_time(journal.info.end_time)
            sentence = f"{who} was still pending for {due} when the run ended at {end}."
        return Fate.PENDING, sentence, entry.number
    if until >= position:
        return Fate.PENDING, f"{who} is still pending: it is due at {due}.", entry.number
    end_row = journal.row(until)
    when, cause = _when(journal, until), cause_of(journal, until)
    if end_row.op is Op.FIRE:
        return Fate.FIRED, f"{who} did fire {when}.", until
    by = f"“{describe(journal, cause.row)}”" if cause else "something that the trace does not show"
    step = journal.step_of(until)
    if cause and step and journal.row(cause.row).op is not Op.FIRE:
        by += f", in {describe(journal, journal.fire_row(step))}"
    if journal.info.origin != "run" and entry.new < journal.time_at(until):
        sentence = (
            f"{who} was calculated for {due} and time passed it by: censored, or filtered out."
        )
        return Fate.CENSORED, sentence, entry.number
    if end_row.op is Op.CANCEL:
        exits = cause and journal.row(cause.row).op is Op.EXIT
        how = "cancelled by an exit" if exits else "cancelled"
        return (
            Fate.CANCELLED,
            f"{who} was due at {due}, and was {how} at step {step:,}: {by}.",
            until,
        )
    after = "after" if cause and cause.relation is Relation.DIRTIED else "by"
    sentence = (
        f"{who} was due at {due}, and was moved to {format_time(end_row.new)} at step {step:,} "
        f"{after} {by}."
    )
    return Fate.MOVED, sentence, until


def _never_calculated(
    journal: Journal, entity: int, position: int, who: str
) -> tuple[Fate, str, int | None]:
    entered, left = entry_row(journal, entity), exit_row(journal, entity)
    if entered is None or entered >= position:
        return Fate.NEVER_DUE, f"{who} is not due: the entity has not entered yet.", None
    if Fact.CALENDAR not in journal.info.knows:
        sentence = "The trace shows no time calculations (ShowQueuedEvents), so it cannot say."
        return Fate.UNKNOWN, sentence, None
    if left is not None and left < position:
        return Fate.NEVER_DUE, f"{who} was never due before the entity left.", left
    if journal.info.origin != "run":
        return Fate.UNKNOWN, f"The trace shows no time for {who}: never due, or filtered out.", None
    return Fate.NEVER_DUE, f"{who} is never due: nothing has scheduled it.", None


def _when(journal: Journal, row: int) -> str:
    time = journal.time_at(row)
    if time == -inf:
        return "before the first event"
    return f"at step {journal.step_of(row):,} (time {format_time(time)})"
