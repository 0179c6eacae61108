"""Why one event goes before the others, and which steps won a tie.

A trace file has rounded times and may lack rows, so there the answer is weighed from the evidence.
"""

from dataclasses import dataclass
from enum import StrEnum
from itertools import chain, islice, pairwise
from math import isclose, isfinite

import numpy as np

from omptrace.core.journal import (
    NO_ROW,
    SELF_SCHEDULING_EVENT,
    Column,
    Fact,
    Flag,
    Journal,
    Op,
    Phase,
    Row,
)
from omptrace.core.journal.imported import Imported
from omptrace.core.journal.names import display_name
from omptrace.core.journal.schema import SYSTEM_PHASES
from omptrace.core.journal.values import format_number, format_time
from omptrace.core.ordering import (
    EVENT_NAME,
    HIGHER_PRIORITY,
    ORDERINGS,
    PHASE,
    PHASE_NAMES,
    TIME,
    Pending,
    Rule,
)
from omptrace.core.replay import cursor
from omptrace.core.replay.calendar import Calendar, is_queued, pending_facts
from omptrace.core.replay.describe import event_in_entity, event_name
from omptrace.core.replay.entities import block_count, entity_name

NEAR = 1e-11  # Relative gap below which two times probably were meant to be one.
ONLY_EVENT = "only event"
UNKNOWN = "unknown"
_SURE_DECIMALS = 4  # Of the readable style's six. A time that needs more is probably random.
WHAT_IF = "what-if"
_STRIDE = 1 << 16  # Rows whose columns stay in the processor's cache.


class Closeness(StrEnum):
    """How near two due times are."""

    APART = "apart"
    NEAR_TIE = "near tie"
    TIE = "tie"
    WITHIN_TOLERANCE = "tie within tolerance"
    EQUAL_AS_PRINTED = "equal as printed"


class Basis(StrEnum):
    """How sure an explanation is."""

    RECORDED = "recorded"
    INFERRED = "inferred"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Contest:
    """The winner against one rival."""

    rival: Row
    rule: Rule | None  # None when the journal cannot tell.
    closeness: Closeness
    basis: Basis


@dataclass(frozen=True)
class TieBreak:
    """Why the event of one step went before the others."""

    step: int
    winner: Row  # Its SCHEDULE row, or the FIRE row when a file shows no calculation.
    rivals: tuple[Contest, ...]  # Those tied or nearly so, or else the runner-up alone.
    tied: int  # How many other events have the winner's time; `rivals` may hold fewer.
    enabled_by: Row | None  # The FIRE row, in this instant, that made the winner due.
    rule: str
    basis: Basis
    sentence: str

    def __repr__(self) -> str:
        return f"<TieBreak at step {self.step:,}: {self.sentence}>"


def facts_of(journal: Journal, row: Row) -> Pending:
    return Pending(*(column.item() for column in pending_facts(journal, np.array([row.number]))))


def requested_time(row: Row) -> float:
    """The time that a block asked for, which SimEvents' tolerance may have moved."""
    moved = row.member.is_block_event and row.ref == NO_ROW and isfinite(row.old)
    return row.old if moved else row.new


def rule_value(journal: Journal, row: Row, rule: Rule) -> str:
    """What a rule sees in a SCHEDULE row, as text."""
    match rule.field:
        case "time" if requested_time(row) != row.new:
            return f"{format_time(row.new)} (asked for {format_time(requested_time(row))})"
        case "time":
            return format_time(row.new)
        case "priority" if row.member.phase == Phase.OFF_CALENDAR:
            return "none"  # Only what is on SimEvents' calendar has one.
        case "priority" if row.member.phase in SYSTEM_PHASES:
            return PHASE_NAMES[row.member.phase]
        case "priority":
            return UNKNOWN if row.member.priority is None else str(row.member.priority)
        case "phase":
            return PHASE_NAMES[row.member.phase]
        case "name_rank":
            return display_name(journal, row.member)
        case "entity":
            return str(row.entity)
        case "row":
            return _when_scheduled(journal, row.number)
    return format_number(facts_of(journal, row).lot)


def _when_scheduled(journal: Journal, number: int) -> str:
    """Such as "step 12", or "2nd in step 12" for the second event that the step scheduled."""
    fired = cursor.running_step_row(journal, number + 1)
    start = journal.case_start(number) if fired is None else fired
    place = np.count_nonzero(journal["op"][start : number + 1] == Op.SCHEDULE.value)
    when = "set-up" if fired is None else f"step {journal.step_of(fired):,}"
    return f"{ordinal(int(place))} in {when}" if place > 1 else when


def ordinal(number: int) -> str:
    suffix = {1: "st", 2: "nd", 3: "rd"}.get(0 if 10 < number % 100 < 14 else number % 10, "th")
    return f"{number:,}{suffix}"


def is_near(first: float, second: float) -> bool:
    return first != second and isclose(first, second, rel_tol=NEAR)


def compare(journal: Journal, winner: Row, rival: Row, *, as_printed: bool = False) -> Contest:
    """Which rule puts one pending event before another.

    With `as_printed`, a file's times that look equal are taken to be, whatever else it shows.
    """
    ours, theirs = facts_of(journal, winner), facts_of(journal, rival)
    rule = ORDERINGS[journal.info.ordering].deciding_rule(ours, theirs)
    defied = rule.sign * getattr(ours, rule.field) > rule.sign * getattr(theirs, rule.field)
    if rule is TIME:  # Rounding keeps the order of times that it leaves unequal.
        closeness = Closeness.NEAR_TIE if is_near(winner.new, rival.new) else Closeness.APART
    elif Fact.EXACT_TIMES in journal.info.knows:
        moved = requested_time(winner) != requested_time(rival)
        closeness = Closeness.WITHIN_TOLERANCE if moved else Closeness.TIE
    else:
        equal = as_printed or _truly_equal(journal, winner, rival)
        found = _rule_as_printed(winner, rival, None if defied else rule, equal)
        basis = Basis.INFERRED if found else Basis.UNKNOWN
        return Contest(rival, found, Closeness.EQUAL_AS_PRINTED, basis)
    if defied:
        return Contest(rival, None, closeness, Basis.UNKNOWN)
    return Contest(rival, rule, closeness, Basis.RECORDED)


def _rule_as_printed(winner: Row, rival: Row, rule: Rule | None, equal: bool | None) -> Rule | None:
    if not equal:
        return None if equal is None else TIME
    if winner.member_id != rival.member_id and _lacks_priority(winner, rival):
        # Self-scheduling has a priority above any that models commonly use.
        return HIGHER_PRIORITY if _is_self_scheduling(winner) else None
    return rule


def _lacks_priority(*rows: Row) -> bool:
    return any(row.member.priority is None for row in rows)


def enabling_event(journal: Journal, scheduled: Row) -> Row | None:
    """The event of the same instant that made a pending event due, as wait(0) does."""
    while scheduled.op is Op.SCHEDULE and journal.time_at(scheduled.number) == scheduled.new:
        earlier = scheduled.ref
        may_be_hidden = earlier == NO_ROW and Fact.EVERY_ROW not in journal.info.knows
        if may_be_hidden and scheduled.old == scheduled.new:
            return None  # The calculation that made it due is not in the file.
        was_waiting = earlier != NO_ROW and journal.until[earlier] == scheduled.number
        if not (was_waiting and journal["new"][earlier] == scheduled.new):
            fired = cursor.running_event_row(journal, scheduled.number)
            return None if fired is None else journal.row(fired)
        scheduled = journal.row(earlier)
    return None


def explain_step(journal: Journal, step: int) -> TieBreak:
    """Why the event of a recorded step came next."""
    journal.check_recorded(step)
    explanation = explain_next(Calendar(journal, journal.fire_row(step)))
    assert explanation is not None
    return explanation


def explain_next(calendar: Calendar, most_rivals: int = 12) -> TieBreak | None:
    """Why the next event is next; None if nothing is, or the case ends first."""
    journal, position = calendar.journal, calendar.position
    upcoming = journal.row(position) if position < len(journal) else None
    fired = upcoming if upcoming and upcoming.op is Op.FIRE else None
    if fired and not (len(calendar) and calendar[0] == fired.ref):
        winner = fired
    elif len(calendar) and (fired or not _is_left_over(journal, position, calendar[0])):
        winner = journal.row(calendar[0])
    else:
        return None
    exact = Fact.EXACT_TIMES in journal.info.knows
    if fired and not exact and fired.new != winner.new:
        winner = fired
    part = journal.info.part
    done = journal.steps_at(position) or (part.steps_before if part else 0)
    step = journal.step_of(position) if fired else done + 1
    name = event_in_entity(journal, fired or winner)
    if winner.op is Op.FIRE and not (
        _is_self_scheduling(winner) and Fact.CALENDAR in journal.info.knows
    ):
        sentence = f"{name} came next, but its time calculation is not in the trace."
        return TieBreak(step, winner, (), 0, None, UNKNOWN, Basis.UNKNOWN, sentence)

    if exact:
        others = [journal.row(number) for number in islice(calendar, 1, most_rivals + 1)]
    else:
        others = _rivals_of(calendar, winner, most_rivals)
    rivals: list[Contest] = []
    for other in others:
        contest = compare(journal, winner, other)
        if rivals and contest.closeness is Closeness.APART:
            break
        rivals.append(contest)
    if rivals:
        rule = rivals[0].rule.name if rivals[0].rule else UNKNOWN
        basis, sentence = rivals[0].basis, verdict(journal, winner, rivals[0], name)
    else:
        rule, basis = ONLY_EVENT, Basis.RECORDED
        is_off = winner.member.phase == Phase.OFF_CALENDAR
        sentence = f"{name} is the only event {'that is due' if is_off else 'on the calendar'}."
    if not exact and not _is_calendar_certain(calendar, winner.new):
        rule, basis, caveat = _with_gaps(journal, fired, rule)
        sentence += caveat
    if fired and fired.flags & Flag.FORCED:
        basis, sentence = Basis.RECORDED, f"{name} goes first because a what-if put it there."
    enabled_by = enabling_event(journal, winner)
    if enabled_by:
        sentence += (
            f" It became due only when {event_in_entity(journal, enabled_by)} ran, at step"
            f" {journal.step_of(enabled_by.number):,}, so it never competed with that event."
        )
    tied = calendar.count_at(winner.new) - (winner.op is Op.SCHEDULE)
    tied += sum(contest.rival.op is Op.FIRE for contest in rivals)
    if part and part.entities:
        sentence += " That is among the recorded entities only: the events of others are left out."
    return TieBreak(step, winner, tuple(rivals), tied, enabled_by, rule, basis, sentence)


def _is_left_over(journal: Journal, position: int, entry: int) -> bool:
    """Whether an END row is next, or has passed while an event was pending. It will never fire."""
    return journal.count_before(Op.END, position + 1) > journal.count_before(Op.END, entry)


def _with_gaps(journal: Journal, fired: Row | None, rule: str) -> tuple[str, Basis, str]:
    """Weaken an explanation when the calendar may not be the one that the run had."""
    events, timers = (hides(journal, what) for what in ("events", "timers"))
    if fired and _has_unseen_rival(journal, fired):
        caveat = " But the next event prints the same time, and its calculation is not shown."
        return UNKNOWN, Basis.UNKNOWN, caveat
    if rule == ONLY_EVENT and (events or timers):
        missing = "other events" if events else "self-scheduling events"
        return UNKNOWN, Basis.UNKNOWN, f" But {missing} may be pending that the trace leaves out."
    caveat = " That is among the events that the trace shows." if events else ""
    return rule, Basis.UNKNOWN if rule == UNKNOWN else Basis.INFERRED, caveat


def verdict(journal: Journal, winner: Row, contest: Contest, name: str = "") -> str:
    """One plain sentence on why a winner goes before a rival."""
    name = name or event_in_entity(journal, winner)
    rival, rule = event_in_entity(journal, contest.rival), contest.rule
    time, rival_time = format_time(winner.new), format_time(contest.rival.new)
    if rule is TIME and contest.closeness is Closeness.EQUAL_AS_PRINTED:
        return (
            f"The times of {name} and {rival} are equal as printed ({time}), but the ageing "
            "between them shows that the first is earlier."
        )
    if rule is TIME and contest.closeness is Closeness.NEAR_TIE:
        return (
            f"Near tie: {name} at {time} is only {contest.rival.new - winner.new:.2g} before "
            f"{rival} at {rival_time}, so priority was not consulted."
        )
    if rule is TIME:
        return (
            f"{name} goes first because {time} is earlier than {rival_time}, when {rival} is due."
        )
    if contest.closeness is Closeness.TIE:
        opening = f"{name} and {rival} tie at {time}"
        ours, theirs = (event_name(journal, row) for row in (winner, contest.rival))
        if winner.entity == contest.rival.entity and ours != theirs:
            who = "the block " * (winner.entity <= block_count(journal))
            who += entity_name(journal, winner.entity)
            opening, name = f"In {who}, the events {ours} and {theirs} tie at {time}", ours
    elif contest.closeness is Closeness.WITHIN_TOLERANCE:
        ours, theirs = (format_time(requested_time(row)) for row in (winner, contest.rival))
        opening = (
            f"{name} at {ours} and {rival} at {theirs} are within SimEvents' tolerance, so they "
            f"tie at {time}"
        )
    elif contest.closeness is Closeness.EQUAL_AS_PRINTED:
        opening = f"The times of {name} and {rival} are equal as printed ({time})"
    else:
        opening = f"{name} at {time} came before {rival} at {rival_time}"
    if rule is None:
        unranked = winner.member_id != contest.rival.member_id and _lacks_priority(winner)
        hint = " It has no priorities: attach the model to get them." if unranked else ""
        if _is_self_scheduling(contest.rival) and winner.member.priority is None:
            hint = " Self-scheduling would win a true tie, so the times probably differ."
        return f"{opening}; the trace does not show what decided.{hint}"
    ours, theirs = (rule_value(journal, row, rule) for row in (winner, contest.rival))
    if contest.closeness is Closeness.EQUAL_AS_PRINTED:
        opening += "; if they are truly equal, it was"
        if theirs == UNKNOWN:
            return f"{opening} decided by priority, as self-scheduling has {ours}."
        return f"{opening} decided by {rule.name}: {rule.wins} ({ours} before {theirs})."
    if rule is EVENT_NAME and (_is_self_scheduling(winner) or _is_self_scheduling(contest.rival)):
        theirs += ", as OpenM++ sorts a clock tick under “om”"
    reason = f"decided by {rule.name}: {rule.wins} ({ours} before {theirs})"
    return f"{opening}. {name} goes first, {reason}."


def hides(journal: Journal, what: str) -> bool:
    """Whether "events" or "timers" may be pending without being on the calendar."""
    trace = Imported.of(journal.info)
    unseen = trace.hides_events if what == "events" else trace.hides_timers
    return unseen or Fact.CALENDAR not in journal.info.knows


def _is_calendar_certain(calendar: Calendar, time: float) -> bool:
    """Censoring shows only in attributes, and an overdue event has left without a row."""
    journal = calendar.journal
    overdue = calendar.count_by(time) - calendar.count_at(time)
    hidden = hides(journal, "events") or hides(journal, "timers")
    return Fact.ATTRIBUTES in journal.info.knows and not (hidden or overdue)


def _is_self_scheduling(row: Row) -> bool:
    return row.member.name == SELF_SCHEDULING_EVENT


def _next_in_instant(journal: Journal, fired: Row) -> Row | None:
    """The FIRE row of the next step, if it prints the same time."""
    step = journal.step_of(fired.number)
    if step == journal.steps:
        return None
    following = journal.row(journal.fire_row(step + 1))
    same_case = journal.case_of(following.number) == journal.case_of(fired.number)
    return following if same_case and following.new == fired.new else None


def _rivals_of(calendar: Calendar, winner: Row, most: int) -> list[Row]:
    """The runner-up first. Those that the ordering puts ahead of the winner must be due later."""
    journal, rows = calendar.journal, calendar.rows
    end = calendar.count_by(winner.new)
    start = end - calendar.count_at(winner.new)
    own = start + np.flatnonzero(rows[start:end] == winner.number)
    tied = (rows[own[0] + 1 : end], rows[start : own[0]]) if len(own) else (rows[start:end],)
    rivals = [journal.row(row) for row in islice(chain(*tied, rows[end:]), most)]
    rivals = [row for row in rivals if row[3:6] != winner[3:6]]  # Not its own, outdated entry.
    following = _next_in_instant(journal, winner) if winner.op is Op.FIRE else None
    if following and _is_self_scheduling(following) and following.entity > winner.entity:
        rivals.insert(0, following)  # It was waiting too, though no row says so.
    return rivals


def _has_unseen_rival(journal: Journal, fired: Row) -> bool:
    """Whether the next event of the instant may have been waiting unseen."""
    following = _next_in_instant(journal, fired)
    if following is None or _is_self_scheduling(following):
        return False
    return following.ref == NO_ROW or journal["new"][following.ref] != following.new


def _truly_equal(journal: Journal, winner: Row, rival: Row) -> bool | None:
    """For times that print alike: False if they differ, None if they may well."""
    ours, theirs = (_ageing(journal, row) for row in (winner, rival))
    if theirs and (theirs.old == theirs.new or (ours and ours.new != theirs.new)):
        # An entity can age by a hair to catch up with a tie, but not when everybody ages.
        caught_up = ours and ours.new == theirs.new and ours.old == ours.new
        return None if caught_up else False
    coarse = journal.info.origin == "readable" and round(winner.new, _SURE_DECIMALS) != winner.new
    if coarse and not (ours and theirs) and journal.info.just_in_time:
        together = journal.step_of(winner.number) == journal.step_of(rival.number)
        at_once = all(journal.time_at(row.number) == row.new for row in (winner, rival))
        return True if together or at_once else None
    return True


def _ageing(journal: Journal, pending: Row) -> Row | None:
    """The change of `time`, which has 13 digits, with which an event began when it fired."""
    fired = pending.number if pending.op is Op.FIRE else int(journal.until[pending.number])
    if fired >= len(journal) or journal["op"][fired] != Op.FIRE:
        return None
    rows = journal.step_rows(fired)
    own = (journal["entity"][rows] == pending.entity) & (journal["op"][rows] == Op.CHANGE.value)
    changes = (journal.row(row) for row in (np.flatnonzero(own) + fired).tolist())
    return next((row for row in changes if row.member.name == "time"), None)


def tied_rows(journal: Journal, start: int, stop: int, rule: str = "") -> Column:
    """The FIRE rows in a range that won a tie, by any rule or by one."""
    first, last = (journal.count_before(Op.FIRE, row) for row in (start, stop))
    fired = journal.rows_of(Op.FIRE)[first:last]
    if not len(fired):
        return fired
    needs_two_names = rule in (HIGHER_PRIORITY.name, EVENT_NAME.name, PHASE.name)
    pending = _ended_when_due(journal, first, last, needs_two_names)
    if pending is None:
        begin = int(fired[0]) + 1
        later = np.flatnonzero(journal.until[begin:stop]) + begin
        pending = np.hstack([_entries_of_case(journal, begin, begin - 1), later])
    pending = pending[is_queued(journal, pending)]
    if not rule:
        order, _, low, high = _spans(journal, fired, pending)
        opened, closed = (np.bincount(each, minlength=len(order) + 1) for each in (low, high))
        return np.sort(order[(opened - closed).cumsum()[:-1] > 0])
    if needs_two_names:
        fired, pending = _at_mixed_instants(journal, fired, pending)
    return ties_by_rule(journal, fired, pending).get(rule, fired[:0])


def _at_mixed_instants(journal: Journal, fired: Column, pending: Column) -> tuple[Column, Column]:
    """Leaves out the times at which all events have one name, as when all have a birthday."""
    if not len(pending):
        return fired, pending
    times, members = journal["new"], journal["member"]
    instants, numbers = np.unique(times.take(pending), return_inverse=True)
    due = times.take(fired)
    places = np.minimum(instants.searchsorted(due), len(instants) - 1)
    is_at_one = instants.take(places) == due
    fired, places = fired.compress(is_at_one), places.compress(is_at_one)
    names = members.take(np.hstack([pending, journal["ref"].take(fired)]))
    instant_of, a_name = np.hstack([numbers, places]), np.zeros(len(instants), names.dtype)
    a_name[instant_of] = names
    is_mixed = np.zeros(len(instants), bool)
    is_mixed[instant_of.compress(names != a_name.take(instant_of))] = True
    return fired.compress(is_mixed.take(places)), pending.compress(is_mixed.take(numbers))


def ties_by_rule(journal: Journal, fired: Column, pending: Column) -> dict[str, Column]:
    """Those of some FIRE rows that tie with one of some SCHEDULE rows, rising."""
    fired, rivals = _runners_up(journal, fired, pending)
    winners = journal["ref"][fired]
    ours, theirs = (pending_facts(journal, rows) for rows in (winners, rivals))
    # Pairs that agree in all this are decided alike, so one of each is explained.
    kinds = journal["member"][fired].astype("i8") << 16 | journal["member"][rivals]
    traits = [winners == NO_ROW, journal["flags"][fired] & Flag.FORCED.value != 0]
    for a, b in zip(ours[-3:], theirs[-3:], strict=True):
        traits += [a < b, a > b]
    for trait in traits:
        kinds = kinds << 1 | trait
    _, samples, kind_of = np.unique(kinds, return_index=True, return_inverse=True)
    rules = np.array([_rule(journal, int(fired[n]), int(rivals[n])) for n in samples])
    return {rule: np.sort(fired[(rules == rule)[kind_of]]) for rule in sorted({*rules.tolist()})}


def _rule(journal: Journal, fired: int, rival: int) -> str:
    row = journal.row(fired)
    if row.flags & Flag.FORCED:
        return WHAT_IF
    if row.ref == NO_ROW:
        return UNKNOWN
    rule = compare(journal, journal.row(row.ref), journal.row(rival), as_printed=True).rule
    return rule.name if rule else UNKNOWN


def _ended_when_due(
    journal: Journal, first: int, last: int, needs_two_names: bool
) -> Column | None:
    """The only entries that can tie with some steps, or None if any can.

    While time does not go back, the loser of a tie fires or is replaced in the same instant.
    """
    if Fact.EVERY_ROW not in journal.info.knows:
        return None
    fired, times, refs = journal.rows_of(Op.FIRE), journal.fire_times, journal["ref"]
    begin, end, reach = int(fired[first]), last, 16
    while end < len(fired) and times[end] == times[last - 1]:
        end, reach = min(end + reach, len(fired)), 2 * reach
    rows, stop = fired[first:end], int(fired[end]) if end < len(fired) else len(journal)
    now = times[first : end + 1]
    moves = np.diff(now)
    cases = journal.rows_of(Op.CASE)[journal.case_of(begin) : journal.case_of(stop - 1)]
    steps = rows.searchsorted(cases) - 1
    moves[steps[steps < len(moves)]] = 1
    if (moves < 0).any():
        return None
    found, bounds = [], np.hstack([rows, stop])
    cuts = np.unique(np.hstack([rows.searchsorted(np.arange(begin, stop, _STRIDE)), len(rows)]))
    for a, b in pairwise(cuts):
        part = slice(bounds[a], bounds[b])
        due = journal["old"][part] == now[a:b].repeat(np.diff(bounds[a : b + 1]))
        op = journal["op"][part]
        due &= (op == Op.SCHEDULE.value) | (op == Op.CANCEL.value)
        enders = np.flatnonzero(due) + part.start
        entries = refs.take(enders)
        found.append(entries.compress((journal.until.take(entries) == enders) & (entries >= 0)))
    if end == len(fired):
        found.append(_entries_of_case(journal, stop, int(fired[-1])))
    unfired, is_again = np.concatenate(found), moves == 0
    if needs_two_names and is_again.any():  # A crowd's birthdays are dropped while that is cheap.
        names = journal["member"].take(fired[first : end + 1])
        changes = now[1:].compress(is_again & (names[1:] != names[:-1]))
        is_again &= np.isin(now[1:], np.union1d(changes, journal["new"].take(unfired)))
    again = np.flatnonzero(is_again) + first
    entries = refs.take(fired[again + 1])
    return np.hstack([entries[entries < fired[again]], unfired]).astype("i8")


def _entries_of_case(journal: Journal, position: int, row: int) -> Column:
    """Those at a position that were made since the case of a row began."""
    entries = journal.entries_at(position)
    return entries[entries >= journal.case_start(row)]


def _spans(journal: Journal, fired: Column, pending: Column) -> tuple[Column, ...]:
    """FIRE rows by time; the entries that wait while one at their time fires; and its places."""
    times = journal["new"]
    instants, numbers = np.unique(times[pending], return_inverse=True)
    if not len(instants):
        return fired[:0], pending, numbers, numbers
    places = np.minimum(instants.searchsorted(times[fired]), len(instants) - 1)
    keys = np.sort((places << 32 | fired)[instants[places] == times[fired]])
    low = keys.searchsorted(numbers << 32 | pending)
    high = keys.searchsorted(numbers << 32 | journal.until[pending])
    waits = low < high
    return keys & 0xFFFFFFFF, pending[waits], low[waits], high[waits]


def _runners_up(journal: Journal, fired: Column, pending: Column) -> tuple[Column, Column]:
    """The FIRE rows at which another event was due at that time, and the first such event."""
    fired, pending, low, high = _spans(journal, fired, pending)
    keys = ORDERINGS[journal.info.ordering].key_function()(pending_facts(journal, pending))
    order = np.lexsort(keys[::-1])
    low, high = low[order], high[order]
    # Each span is two runs of a length 2**level, and each run hands its best rank to its halves.
    levels = np.frexp(high - low)[1] - 1
    best = np.full(len(fired), len(order))
    for level in range(levels.max(initial=-1), -1, -1):
        ranks, length = np.flatnonzero(levels == level), 1 << level
        best[length:] = np.minimum(best[length:], best[:-length])
        np.minimum.at(best, low[ranks], ranks)
        np.minimum.at(best, high[ranks] - length, ranks)
    tied = best < len(order)
    return fired[tied], pending[order[best[tied]]]
