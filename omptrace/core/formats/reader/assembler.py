"""Arranges the rows of one run into cases and steps, as a live run would have recorded them.

No row of a trace says where those begin and end. OpenM++ prints ageing and self-scheduling changes,
the *prelude*, before a step's EVENT row.
"""

from dataclasses import dataclass
from math import inf, nan

import numpy as np

from omptrace.core.formats.reader.builder import (
    ChunkBuilder,
    MemberTable,
    RowOrder,
    TemporaryOp,
    Trait,
    make,
    place,
)
from omptrace.core.formats.reader.pending import CauseFinder, Endings, PendingEntries, entries
from omptrace.core.formats.reader.report import TraceFacts
from omptrace.core.journal import NO_ENTITY, NO_ROW, Column, Op
from omptrace.core.journal.columns import (
    Rows,
    among,
    first_from,
    join,
    last_before,
    run_starts,
    size,
    take,
    where,
)

# Rows that never belong to the prelude of a later event.
BARRIERS = (
    Op.FIRE, Op.TICK, Op.SCHEDULE, Op.ENTER, Op.EXIT, Op.INITIAL,
    TemporaryOp.LISTED, TemporaryOp.ABSORBED,
)  # fmt: skip
LOOKAHEAD = 1000  # Rows held back, because what follows a row tells where it belongs.
LONGEST_WAIT = 1 << 20  # Rows. A longer step goes out in pieces.


@dataclass
class NewEntities:
    """The first row of each entity that is new in some rows, in file order."""

    row: Column
    entity: Column
    entry: Column  # Its ENTER row, or -1.
    seed: Column
    case_id: Column
    alone: Column  # Whether no older entity appears from here on.


class CaseFinder:
    """Finds where cases begin, from what it remembers of the rows that have gone out."""

    def __init__(self, names: MemberTable, modgen: bool) -> None:
        self._names, self._modgen = names, modgen
        self.seen: Column = np.empty(0, "i4")  # Sorted.
        self.alive = 0  # ENTER rows less EXIT rows.
        self.clock = -inf
        self.stride = 1  # From one id to the next.
        self._seed = nan

    def new_entities(self, rows: Rows) -> NewEntities:
        op, entity = rows["op"], rows["entity"]
        heads = run_starts(entity)
        heads = heads[entity[heads] != NO_ENTITY]
        ids = entity[heads]
        old = self._has_seen(ids)
        ids, first, which = np.unique(ids[~old], return_index=True, return_inverse=True)
        row = heads[~old][first]
        born = np.full(len(heads), -1)
        born[~old] = row[which]
        alone = np.minimum.accumulate(born[::-1])[::-1][heads.searchsorted(row)] >= row

        def per_entity(found: Column, values: Column, default: float) -> Column:
            result = np.full(len(ids), default)
            new = first_from(ids, entity[found], ids, NO_ENTITY) == entity[found]
            result[ids.searchsorted(entity[found[new]])[::-1]] = values[new][::-1]
            return result

        entries, initial = where(op, Op.ENTER), where(op, Op.INITIAL)
        trait = self._names.trait[rows["member"][initial]]
        seed, case_id = (
            per_entity(found, rows["new"][found], nan)
            for found in (initial[trait == t.value] for t in (Trait.CASE_SEED, Trait.CASE_ID))
        )
        seed = rows["old"][row] if self._modgen else seed
        columns = (row, ids, per_entity(entries, entries, -1), seed, case_id, alone)
        order = row.argsort()
        if not len(self.seen) and len(ids) > 1 and ids[order[1]] == 2 * int(ids[order[0]]):
            self.stride = max(self.stride, int(ids[order[0]]))  # The first of several sub-values.
        return NewEntities(*(column[order] for column in columns))

    def _has_seen(self, ids: Column) -> Column:
        if not len(self.seen):
            return np.zeros(len(ids), bool)
        return self.seen.take(self.seen.searchsorted(ids), mode="clip") == ids

    def starts(self, rows: Rows, events: Column, new_entities: NewEntities) -> Column:
        """The rows, other than the first, with which a new case begins."""
        op, time, row = rows["op"], rows["time"], new_entities.row
        event_times = time.take(events)
        clock = last_before(events, row, event_times, self.clock)
        restarts = (time[row] < clock) | (first_from(events, row, event_times, inf) < clock)
        restarts &= new_entities.alone

        entries, exits = where(op, Op.ENTER), where(op, Op.EXIT)
        empty = self.alive + entries.searchsorted(row) - exits.searchsorted(row) <= 0
        # An entity that enters an empty model during an event does so at that event's time.
        highest = np.maximum.accumulate(np.hstack([self.seen[-1:], new_entities.entity]))
        follows = new_entities.entity - np.hstack([0, highest])[-len(row) - 1 : -1] <= self.stride
        entered = time[new_entities.entry]
        emptied = empty & new_entities.alone & (new_entities.entry >= 0)
        emptied &= (entered < clock) | (follows & (entered != clock))
        checked = (op[row - 1] == Op.NOTE.value) & ~np.isnan(rows["new"][row - 1])
        checked &= new_entities.alone
        begins = emptied | checked
        # The other founders of a case also see time restart; only the first begins it.
        either = np.flatnonzero(restarts | begins)
        begins[either[run_starts(events.searchsorted(row[either]))]] = True
        if not len(self.seen) or self.clock == -inf:
            begins &= emptied | checked | (events.searchsorted(row) > 0)

        seeded = np.flatnonzero(new_entities.seed > 0)
        previous = np.hstack([self._seed, new_entities.seed[seeded][:-1]])[: len(seeded)]
        begins[seeded] = np.where(
            previous > 0, new_entities.seed[seeded] != previous, begins[seeded]
        )
        if not len(self.seen):
            begins[:1] = False
        found = row[begins]
        if self._modgen:
            owned = np.flatnonzero(rows["entity"] != NO_ENTITY)
            found = np.union1d(found, owned[run_starts(rows["old"][owned])[1:]])
        else:  # The first entity enters again when two traces are joined.
            if len(again := entries[rows["entity"][entries] == 1]):
                found = np.union1d(found, np.setdiff1d(again, new_entities.entry))
        return found[found > 0]

    def skips_ids(self) -> bool:
        """Whether some entity that the run must have had has not appeared."""
        seen, stride = self.seen, self.stride
        if stride == 1 and len(seen) and self._seed >= 2**31:  # A later sub-value, on its own.
            stride = max(int(seen[0] - self._seed // 2**31), 1)
        if stride == 1 or not len(seen):
            return bool(len(seen)) and int(seen[-1]) != len(seen)
        return not np.isin(seen[seen >= 2 * stride] - stride, seen).all()

    def remember(
        self, rows: Rows, events: Column, new_entities: NewEntities, starts: Column
    ) -> None:
        op = rows["op"]
        gone = new_entities.row < len(op)
        ids = np.sort(new_entities.entity[gone])
        if len(ids):
            self.seen = np.insert(self.seen, self.seen.searchsorted(ids), ids)
        self.alive = max(self.alive + len(where(op, Op.ENTER)) - len(where(op, Op.EXIT)), 0)
        seeds = new_entities.seed[gone & (new_entities.seed > 0)]
        self._seed = seeds[-1] if len(seeds) else self._seed
        if len(starts) and not (len(events) and events[-1] >= starts[-1]):
            self.clock = -inf
        elif len(events):
            self.clock = float(rows["time"][events[-1]])


def case_ends(rows: Rows, events: Column, begins: Column, closes: Column) -> Column:
    """For each case, the row at which its events are over and its final exits start."""
    op, entity = rows["op"], rows["entity"]
    queued, exits = where(op, Op.SCHEDULE), where(op, Op.EXIT)
    event = np.maximum(last_before(events, closes, events, -1), begins - 1)
    recalculated = last_before(queued, closes, queued, -1)
    busy = np.maximum(event, recalculated)
    # An event that is not recalculated has made its own entity exit, and maybe others first.
    unrecalculated = (event >= begins) & (recalculated < event)
    for exit_ in (
        first_from(exits, event, exits, -1),
        last_before(exits, closes, exits, -1) if len(queued) else event,
    ):
        own = unrecalculated & (exit_ < closes) & (entity[exit_] == entity[event])
        busy = np.where(own & (op[event] == Op.FIRE.value), np.maximum(busy, exit_), busy)
    leaving = first_from(exits, busy + 1, exits, len(op))
    ends = np.maximum(np.where(busy == recalculated, busy + 1, leaving), begins + 1)
    return np.where(leaving < closes, ends, closes)


@dataclass
class EventRows:
    """One entry for each EVENT row."""

    row: Column
    opens: Column  # False for a timer that fires in the same step as the one before.
    start: Column  # The first row of its step, if it opens one.
    effects: Column  # For a timer, the first of the changes that it made.


def absorb_next_times(rows: Rows) -> None:
    """A timer's EVENT is followed by its next time, which a TICK holds itself."""
    op, member, entity = rows["op"], rows["member"], rows["entity"]
    ticks = where(op[:-1], Op.TICK)
    after = ticks + 1
    paired = (op[after] == Op.TIMER.value) | (op[after] == TemporaryOp.ABSORBED.value)
    paired &= (member[after] == member[ticks]) & (entity[after] == entity[ticks])
    rows["new"][where(op, Op.TICK)] = np.nan
    rows["new"][ticks[paired]] = rows["new"][after[paired]]
    op[after[paired]] = TemporaryOp.ABSORBED


def find_events(
    rows: Rows, row: Column, names: MemberTable, case_starts: Column, clock: float
) -> EventRows:
    op, member, entity, time = (rows[name] for name in ("op", "member", "entity", "time"))
    previous = np.hstack([-1, row[:-1]])[: len(row)]
    barriers = where(op, *BARRIERS)  # Every event is one, which saves a search.
    barrier = np.hstack([-1, barriers]).take(where(op.take(barriers), Op.FIRE, Op.TICK))
    case_start = last_before(case_starts, row + 1, case_starts, -1)
    instants = run_starts(time)
    start = np.maximum(barrier + 1, case_start)
    start = np.maximum(start, last_before(instants, row + 1, instants, 0))

    trait = names.trait[: len(names.members)].take(member)
    ticking = op[row] == Op.TICK.value
    effects = row.copy()
    if ticking.any():
        values = np.flatnonzero(trait[: row[-1]] == Trait.TIMER_VALUE.value)
        event = row.searchsorted(values)
        own = names.signature[member[values]] == names.signature[member[row[event]]]
        own &= (entity[values] == entity[row[event]]) & (values >= start[event])
        effects[event[own]] = values[own]

    # Within an instant, only a recalculation marks the end of the step before.
    same_instant = (time[row] == np.hstack([clock, time[row[:-1]]])[: len(row)]) & (
        (case_start <= previous) | (case_start < 0)
    )
    unclear = np.flatnonzero(same_instant & ((barrier < 0) | (op[barrier] != Op.SCHEDULE.value)))
    lowest = start.copy()
    if len(unclear):
        prelude = trait >= Trait.PRELUDE.value
        runs, first = run_starts(prelude), effects[unclear]
        reach = np.where(prelude[first - 1], last_before(runs, first, runs, 0), first)
        start[unclear] = np.maximum(start[unclear], reach)

    joins = ticking & same_instant & (previous >= 0) & (op[previous] == Op.TICK.value)
    joins &= (entity[row] == entity[previous]) & (barrier <= previous + 1)
    joins &= (barrier == previous) | (op[barrier] == TemporaryOp.ABSORBED.value)
    if joins.any():
        aged = np.flatnonzero(trait == Trait.TIME.value)  # Unequal times can print alike.
        joins &= aged.searchsorted(row) == aged.searchsorted(previous)
        joins &= _in_firing_order(member[row], joins, names.firing_ranks())
        effects[joins] = lowest[joins]
    return EventRows(row, ~joins, start, effects)


def _in_firing_order(timer: Column, joins: Column, ranks: Column | None) -> Column:
    """One hidden event updates each timer at most once, in a fixed order."""
    if ranks is not None:
        return np.hstack([False, ranks[timer[1:]] > ranks[timer[:-1]]])
    key = np.cumsum(~joins) << 16 | timer
    first = np.zeros(len(timer), bool)
    first[np.unique(key, return_index=True)[1]] = True
    return first


class Assembler:
    """Is fed rows in file order, and gives them back in journal order."""

    def __init__(self, names: MemberTable, facts: TraceFacts) -> None:
        self.cases = CaseFinder(names, facts.style == "modgen")
        self._names, self._facts = names, facts
        self._pending = PendingEntries(names, facts)
        self._causes = CauseFinder(names)
        self._held = make(0)
        self._sent = 0
        self._cause = NO_ROW
        self._in_case = self._closed = self._at_step = self._ended = False
        self._end_text = NO_ROW
        self._latest_time = -inf

    def feed(self, rows: Rows, *, quiet: bool = False, final: bool = False) -> Rows | None:
        """Journal rows for the steps that are now whole. `final` ends a run."""
        rows = self._held = join([self._held, rows])
        if not size(rows):
            return None
        absorb_next_times(rows)
        new_entities = self.cases.new_entities(rows)
        event_rows = where(rows["op"], Op.FIRE, Op.TICK)
        starts = self.cases.starts(rows, event_rows, new_entities)
        if not self._in_case:
            starts = np.hstack([0, starts])
        events = find_events(rows, event_rows, self._names, starts, self.cases.clock)
        if self._at_step:
            events.start[:1] = 0
        cut = size(rows) if final else self._cut(rows, events, 0 if quiet else LOOKAHEAD)
        if not cut:
            return None
        self._facts.see(rows)
        self._at_step = cut in events.start[events.opens]
        self._held = {name: column[cut:].copy() for name, column in rows.items()}
        sent = slice(events.row.searchsorted(cut))
        events = EventRows(*(column[sent] for column in vars(events).values()))
        return self._arrange(
            take(rows, slice(cut)), new_entities, starts[starts <= cut], events, final
        )

    def _cut(self, rows: Rows, events: EventRows, lookahead: int) -> int:
        """How many rows can go out: up to an instant if possible, or else up to a step."""
        limit = size(rows) - lookahead
        starts, times = events.start[events.opens], rows["time"][events.row[events.opens]]
        usable = int(starts.searchsorted(limit, "right"))
        for options in (starts[run_starts(times[:usable])], starts[:usable]):
            if len(options) and options[-1]:
                return int(options[-1])
        if limit > 0 and not len(starts) and self.cases.clock == -inf:  # A long set-up.
            barriers, entries_ = where(rows["op"][:limit], *BARRIERS), where(rows["op"], Op.ENTER)
            before = barriers[barriers < entries_[-1]] if len(entries_) else barriers[:-1]
            own = before[rows["op"][before + 1] != Op.INITIAL.value]
            own = own[rows["op"][own + 1] != TemporaryOp.LISTED.value]
            if len(own):
                return int(own[-1]) + 1
        return limit if limit > LONGEST_WAIT and not usable > 1 else 0

    def _arrange(
        self, rows: Rows, new_entities: NewEntities, starts: Column, events: EventRows, final: bool
    ) -> Rows:
        builder, clock, count = ChunkBuilder(rows, self._sent), self.cases.clock, size(rows)
        if len(starts):
            self._add_cases(builder, new_entities, starts)
        self.cases.remember(rows, events.row, new_entities, starts)
        if self._facts.style == "modgen":
            rows["old"][:] = nan

        closes = starts if self._sent and not self._closed else starts[1:]
        self._closed = final and self._facts.ends_well(self.cases.alive)
        if self._closed:
            closes = np.hstack([closes, count])
        begins = np.hstack([0, closes[:-1]])[: len(closes)]
        ends = case_ends(rows, events.row, begins, closes)
        bounds = np.sort(np.concatenate([events.start[events.opens], starts, ends, [count]]))
        end_ids = self._add_ends(builder, events, begins, ends)
        self._add_entries(builder, new_entities, events, clock)
        fired = self._add_steps(builder, events)
        exits = self._exits(builder, events, bounds, final)
        endings = Endings(*exits, place(closes, RowOrder.END), end_ids, bounds)
        self._pending.link(builder, fired, endings)
        self._causes.add(builder, endings)

        journal = builder.finish(self._cause)
        self._pending.commit(builder)
        self._tidy(journal, clock, final)
        self._sent += size(journal)
        self._in_case, self._latest_time = not final, self.cases.clock
        if final:
            self._facts.left_alive += self.cases.alive
            self.cases.alive, self.cases.clock, self._at_step = 0, -inf, False
        return journal

    def _add_cases(self, builder: ChunkBuilder, new_entities: NewEntities, starts: Column) -> None:
        rows = join([{name: builder.rows[name] for name in ("op", "new")}, self._held])
        founder = new_entities.row.searchsorted(starts)
        following = np.hstack([starts[1:], size(rows)])
        known = np.hstack([new_entities.row, following[-1:]])[founder] < following
        case_id, seed = (
            np.where(known, np.hstack([values, nan])[founder], nan)
            for values in (new_entities.case_id, new_entities.seed)
        )
        checksums = where(rows["op"], Op.NOTE)
        checksums = checksums[~np.isnan(rows["new"][checksums])]
        checked = first_from(checksums, starts, checksums, inf) < following
        if self._facts.threads == 1:
            printed = first_from(checksums, starts, rows["new"][checksums], nan)
            seed = np.where(np.isnan(seed) & checked, printed, seed)
        self._facts.seeded |= bool((seed > 0).any())
        builder.add(Op.CASE, place(starts, RowOrder.CASE), old=case_id, new=seed)

    def _add_ends(
        self, builder: ChunkBuilder, events: EventRows, begins: Column, ends: Column
    ) -> Column:
        if len(ends) and self._end_text == NO_ROW:
            self._end_text = self._names.add_texts(["The trace shows no more events in this case."])
        last = last_before(events.row, ends, events.row, -1)
        time = np.where(
            last >= begins, builder.rows["time"][last], np.where(begins, -inf, self._latest_time)
        )
        return builder.add(Op.END, place(ends, RowOrder.END), ref=self._end_text, new=time)

    def _add_entries(
        self, builder: ChunkBuilder, new_entities: NewEntities, events: EventRows, clock: float
    ) -> None:
        """An entity without an ENTER row enters where the file first shows it."""
        rows = builder.rows
        row = new_entities.row[(new_entities.entry < 0) & (new_entities.row < size(rows))]
        self._facts.unentered += len(row)
        start = first_from(events.row, row, np.minimum(events.start, events.effects), inf)
        early = start <= row  # In the prelude of a step, or its EVENT itself.
        at = np.where(early, start, row).astype("i8")
        time, times = rows["time"][row], rows["time"][events.row]
        coming = where(self._held["op"], Op.FIRE, Op.TICK)[:1]
        upcoming = self._held["time"][coming].min(initial=inf)
        current = last_before(events.row, row, times, clock if clock > -inf else inf)
        during = np.minimum(current, first_from(events.row, row, times, upcoming))
        if np.isinf(during).any():  # No event yet, so go by the earliest that is due.
            due = rows["new"][where(rows["op"], Op.SCHEDULE)]
            during[np.isinf(during)] = np.nan_to_num(due.min(initial=inf), posinf=0, neginf=0)
        builder.add(
            Op.ENTER,
            place(at, np.where(early, RowOrder.FIRST_SIGHT, RowOrder.ENTER)),
            member=self._names.kind[rows["member"][row]],
            entity=rows["entity"][row],
            old=rows["age"][row],
            new=np.where(np.isfinite(time), time, during),
        )

    def _add_steps(self, builder: ChunkBuilder, events: EventRows) -> Rows:
        """Put each FIRE and TICK before its effects, and return the FIRE rows as entries."""
        rows = builder.rows
        ticking = rows["op"][events.row] == Op.TICK.value
        opening, ticks = events.row[events.opens], events.row[ticking]
        places, hidden = place(events.start[events.opens], RowOrder.FIRE), ticking[events.opens]
        ids, member = opening + builder.first, rows["member"][opening]
        member[hidden] = self._names.hidden_event[member[hidden]]
        copied = {name: rows[name][opening[hidden]] for name in ("entity", "time", "age", "line")}
        copied |= {"member": member[hidden], "old": copied["age"], "new": copied["time"]}
        ids[hidden] = builder.add(Op.FIRE, places[hidden], flags=0, **copied)
        builder.places[opening[~hidden]] = places[~hidden]
        builder.places[ticks] = place(events.effects[ticking], RowOrder.TICK)

        lengths = ticks - events.effects[ticking]
        owners = np.repeat(ticks, lengths)
        effects = owners - np.repeat(lengths.cumsum(), lengths) + np.arange(len(owners))
        builder.edit("cause", effects + builder.first, owners + builder.first)
        preluded = events.opens & (events.start < events.effects)
        first = events.start[preluded]
        aged = self._names.trait[rows["member"][first]] >= Trait.PRELUDE.value
        self._facts.all_age |= bool(
            (aged & (rows["entity"][first] != rows["entity"][events.row[preluded]])).any()
        )
        return entries(ids, places, rows["entity"][opening], member, rows["time"][opening], True)

    def _exits(
        self, builder: ChunkBuilder, events: EventRows, bounds: Column, final: bool
    ) -> tuple[Column, Column, Column]:
        """The entity, place and id of each exit."""
        rows = builder.rows
        if self._facts.style != "modgen" or not self._facts.shows(Op.SCHEDULE):
            exits = where(rows["op"], Op.EXIT)
            return rows["entity"][exits], builder.places[exits], exits + builder.first
        # This style has no EXIT, but an event is always recalculated unless its entity has left.
        queued, fired = where(rows["op"], Op.SCHEDULE), rows["op"][events.row] == Op.FIRE.value
        step = events.row.searchsorted(queued) - 1
        queued, step = queued[step >= 0], step[step >= 0]
        fired[step[rows["entity"][queued] == rows["entity"][events.row[step]]]] = False
        if final and self._facts.truncated:
            fired[-1:] = False
        row = events.row[fired]
        places = place(bounds[bounds.searchsorted(row, "right")], RowOrder.EXIT)
        kind, entity = self._names.kind[rows["member"][row]], rows["entity"][row]
        ids = builder.add(Op.EXIT, places, member=kind, entity=entity, new=rows["time"][row])
        return entity, places, ids

    def _tidy(self, journal: Rows, clock: float, final: bool) -> None:
        op, cause, first = journal["op"], journal["cause"], self._sent
        heads = where(op, Op.CASE, Op.FIRE, Op.END)
        # A change at another time than its step's is the work of an event that is not shown.
        times = np.where(op[heads] == Op.CASE.value, -inf, journal["new"][heads])
        lengths = np.diff(heads, prepend=0, append=len(op))
        stray = np.flatnonzero(journal["time"] != np.repeat(np.hstack([clock, times]), lengths))
        stray = stray[among(op[stray], (Op.CHANGE, Op.ADD, Op.REMOVE))]
        ended = np.hstack([self._ended, op[heads] == Op.END.value])
        stray = stray[~ended[heads.searchsorted(stray)]]
        cause[stray], self._ended = NO_ROW, bool(ended[-1])
        # Those at the very end are the prelude of an event that was cut off.
        self._facts.stray_changes += int((stray < heads[-1:].sum()).sum() if final else len(stray))

        for kind, parent in ((Op.INITIAL, Op.ENTER), (TemporaryOp.LISTED, Op.INITIAL)):
            if not len(found := where(op, kind)):
                continue
            parents = where(op, parent)
            owner = last_before(parents, found, parents, 0)
            own = (journal["entity"][owner] == journal["entity"][found]) & (op[owner] == parent)
            own &= owner < found
            cause[found[own]] = owner[own] + first
        op[where(op, TemporaryOp.LISTED)] = Op.ADD
        notes = where(op, Op.NOTE)
        journal["time"][notes] = journal["new"][notes] = nan
        self._cause = int(heads[-1]) + first if len(heads) else self._cause
        self._facts.count(journal)
