"""Turns the journal of a run into OpenM++'s messages, some whole steps at a time."""

from collections.abc import Iterable, Iterator
from math import inf, isfinite, nan

import numpy as np

from omptrace.core.formats.columns import (
    Rows,
    first_from,
    join,
    last_before,
    run_starts,
    size,
    take,
    where,
)
from omptrace.core.formats.printing.clocks import Clocks, Stays, pair
from omptrace.core.formats.printing.messages import Batch, Form, Pile
from omptrace.core.formats.printing.multilinks import Multilinks
from omptrace.core.formats.printing.names import BUILT_IN, Names
from omptrace.core.formats.printing.scopes import (
    Slot,
    ageing_rows,
    descending,
    entry_rows,
    place,
    scope_ends,
)
from omptrace.core.formats.regrouping import whole_steps
from omptrace.core.formats.spool import TextSpool
from omptrace.core.journal import Chunk, Flag, Op, RunInfo
from omptrace.core.journal.schema import ROW, Column

_BATCH = 1 << 15  # Rows, and about as many ageings that no row records.
_IS_PRINTED = np.isin(
    np.arange(len(Op)),
    (
        Op.CASE, Op.FIRE, Op.SCHEDULE, Op.CHANGE, Op.INITIAL, Op.ADD, Op.REMOVE, Op.ENTER, Op.EXIT,
        Op.AGE, Op.TIMER, Op.TICK, Op.NOTE, Op.END, Op.OPERATION,
    ),
)  # fmt: skip


class LiveMessages:
    """What lasts from one batch to the next."""

    def __init__(self, texts: TextSpool, *, events_only: bool = False) -> None:
        """`events_only` saves the time that ages and multilinks take, and leaves them wrong."""
        self.names, self.info, self.texts = Names(), RunInfo(), texts
        self.events_only = events_only
        self.multilinks = Multilinks()
        self.present: Rows | None = None
        self.early_timers: Rows | None = None  # Of entities that have not entered yet.
        self.now, self.case, self.seed = -inf, 0.0, 0.0

    @property
    def blocks(self) -> bool:
        return self.info.ordering.startswith("simevents")

    @property
    def all_age(self) -> bool:
        return not (self.events_only or self.blocks or self.info.just_in_time)

    def batches(self, chunks: Iterable[Chunk]) -> Iterator[Batch]:
        for group in whole_steps(self._printed(chunks), _BATCH, 1 << 62):
            for rows in self._in_parts(group):
                yield _Steps(self, rows).batch()

    def _printed(self, chunks: Iterable[Chunk]) -> Iterator[Rows]:
        start = 0
        for chunk in chunks:
            self.info = chunk.info or self.info
            self.names.extend(chunk.members)
            self.texts.extend(chunk.texts)
            index = np.flatnonzero(_IS_PRINTED.take(chunk.columns["op"]))
            rows = {name: chunk.columns[name][index] for name in ROW.names or ()}
            yield rows | {"row": index + start}
            start += len(chunk)

    def _in_parts(self, rows: Rows) -> Iterator[Rows]:
        """When every event ages everyone, a few steps can make very many messages."""
        op, cuts = rows["op"], [0]
        if self.all_age:
            fired = where(op, Op.FIRE)
            arrived, left = (where(op, kind).searchsorted(fired) for kind in (Op.ENTER, Op.EXIT))
            ageings = np.cumsum((size(self.present) if self.present else 0) + arrived - left)
            cuts += fired[run_starts(ageings // _BATCH)[1:]].tolist()
        for start, stop in zip(cuts, [*cuts[1:], len(op)], strict=True):
            yield take(rows, slice(start, stop))


class _Steps:
    """Makes one batch. A clock's place is 2 * row before a row, and one more from the row on."""

    def __init__(self, run: LiveMessages, rows: Rows) -> None:
        self.run, self.names, self.rows, self.op = run, run.names, rows, rows["op"]
        self.pile = Pile()
        self.stays = Stays(run.present, rows)
        self.stay = self.stays.of_row

    def batch(self) -> Batch:
        self._add_ageing()
        self._add_rows()
        self._add_entries()
        self.run.present = self.clocks.remaining(size(self.rows))
        self.run.now = float(self.now[-1])
        return self.pile.batch()

    def _shown(self, *kinds: Op) -> Column:
        """An entity has rows only while it is present. A block is never absent."""
        index = where(self.op, *kinds)
        return index if self.run.blocks else index[self.stay[index] >= 0]

    def _about(self, index: Column) -> Rows:
        """The columns that most messages take from their rows."""
        rows = self.rows
        return {name: column[index] for name, column in self.subjects.items()} | {
            "entity": rows["entity"][index],
            "name": rows["member"][index],
            "value": rows["new"][index],
        }

    # Clocks.

    def _add_ageing(self) -> None:
        run, rows, stay = self.run, self.rows, self.stay
        heads = where(self.op, Op.FIRE, Op.END)
        is_end = self.op[heads] == Op.END.value
        ends_ageing = not run.info.case_based and isfinite(run.info.end_time)
        heads = heads[np.where(is_end, ends_ageing, stay[heads] >= 0) & (not run.blocks)]
        is_end = self.op[heads] == Op.END.value
        goal = np.where(is_end, run.info.end_time, rows["new"][heads])
        for_all = is_end | run.all_age

        aged = where(self.op, Op.AGE)
        aged = aged[stay[aged] >= 0]
        ends = scope_ends(rows, aged)
        head = last_before(heads, aged, heads, -1)
        leading = (rows["cause"][aged] == rows["row"][head]) & (head >= 0)
        leading &= rows["flags"][aged] & Flag.CALCULATING.value == 0
        leading &= last_before(heads, aged, for_all, False) | (stay[aged] == stay[head])
        at_once, over = ageing_rows(rows, heads, aged[leading], ends[leading])
        recorded, head = aged[leading][at_once], head[leading][at_once]

        # The others age without a row, newest first and so in among those that have one.
        who, when = self.stays.present_at(heads[for_all])
        who, when = np.append(who, stay[heads[~for_all]]), np.append(when, heads[~for_all])
        number = heads.searchsorted(when)
        keys, wanted = pair(head, descending(stay[recorded])), pair(when, descending(who))
        before = np.minimum(first_from(keys, wanted, recorded, size(rows)), over[number])
        kept = first_from(keys, wanted, keys, -1) != wanted
        who, when, number, before = who[kept], when[kept], number[kept], before[kept]
        own_age = np.where((stay[when] == who) & ~is_end[number], rows["old"][when], nan)

        self._set_now(heads[is_end], over[is_end])
        changes = {
            "stay": np.append(who, stay[aged]),
            "place": np.append(2 * before, 2 * aged + 1),
            "time": np.append(goal[number], rows["new"][aged]),
            "age": np.append(own_age, rows["old"][aged]),
        }
        self._set_clocks(changes)
        implied = place(before, Slot.AGEING, descending(who))
        places = {
            "age": np.append(implied, place(aged, Slot.ROW)),
            "time": np.append(implied, place(ends, Slot.SCOPE_END, descending(aged))),
        }
        self._add_clock_changes(changes["stay"], np.append(when, aged), places)
        self.event_rows = np.arange(size(rows))  # Before which each row's EVENT is printed.
        self.event_rows[heads] = over

    def _set_now(self, run_ends: Column, over: Column) -> None:
        """Global time moves to the end of a run only when everyone has aged to it."""
        run, heads = self.run, where(self.op, Op.CASE, Op.FIRE)
        times = np.where(self.op[heads] == Op.FIRE.value, self.rows["new"][heads], -inf)
        if run.blocks:
            times[self.op[heads] == Op.CASE.value] = 0.0
        lengths = np.diff(heads, prepend=0, append=len(self.op))
        self.now = np.repeat(np.append(run.now, times), lengths)
        for start, stop in zip(over, first_from(heads, run_ends, heads, len(self.op)), strict=True):
            self.now[start:stop] = run.info.end_time

    def _set_clocks(self, changes: Rows) -> None:
        table, stay, now = self.stays.table, self.stay, self.now
        if self.run.blocks:
            table["age"][:] = 0.0
            table["time"] = np.where(np.isfinite(table["time"]), table["time"], now[table["first"]])
        self.clocks = Clocks(self.stays, changes, self.run.info.time_anchor)
        self.own_time, age = self.clocks.at(stay, np.arange(1, 2 * len(stay), 2))
        if self.run.blocks:
            age = np.where((stay >= 0) & (now > self.own_time), now - self.own_time, 0.0)
        kind = np.where(stay >= 0, np.append(table["kind"], 0)[stay], self.rows["member"])
        self.subjects = {"time": now, "kind": kind, "age": age}

    def _add_clock_changes(self, stay: Column, row: Column, places: Rows) -> None:
        was, clock = self.clocks.changed()
        for name in ("age", "time"):
            moved = np.flatnonzero(was[name] != clock[name])
            self.pile.add(
                places[name][moved],
                Form.ATTRIBUTE,
                time=self.now[row[moved]],
                kind=self.stays.table["kind"][stay[moved]],
                age=clock["age"][moved],
                entity=self.stays.table["entity"][stay[moved]],
                name=BUILT_IN[name],
                value=clock[name][moved],
                detail=was[name][moved],
            )

    # Rows.

    def _add_rows(self) -> None:
        run, rows, names, add = self.run, self.rows, self.names, self.pile.add
        member, old, blocks = rows["member"], rows["old"], run.blocks

        index = self._shown(Op.FIRE, Op.OPERATION)
        index = index[~names.is_hidden_event[member[index]]]
        about = self._about(index) | {"value": self.now[index]}
        if not blocks:
            about["age"] = np.where(self.op[index] == Op.FIRE.value, old[index], about["age"])
        add(place(self.event_rows[index], Slot.EVENT), Form.EVENT, **about)

        index = self._shown(Op.SCHEDULE)  # OpenM++ prints only what a time function calculates.
        index = index[rows["flags"][index] & Flag.MOVED.value == 0]
        index = index[~names.is_hidden_event[member[index]]]
        about = self._about(index) | ({} if blocks else {"time": self.own_time[index]})
        add(place(index, Slot.ROW), Form.QUEUED, detail=old[index], **about)

        index = self._shown(Op.CHANGE)
        form = np.where(names.is_link[member[index]], Form.LINK.value, Form.ATTRIBUTE.value)
        if blocks:  # A block gave a passing entity a new attribute: the form is its START.
            form -= np.isnan(old[index])
        add(place(index, Slot.ROW), form, detail=old[index], **self._about(index))

        index = self._shown(Op.TICK)
        places = place(scope_ends(rows, index), Slot.SCOPE_END, descending(index))
        about = self._about(index)
        add(places, Form.TICK, **about | {"value": self.now[index]})
        add(places, Form.TIMER, **about)

        index = where(self.op, Op.EXIT)
        index = index[self.stay[index] >= 0]
        about = self._about(index)
        if not blocks:
            about["age"] = np.where(np.isnan(old[index]), about["age"], old[index])
        add(place(index, Slot.ROW), Form.EXIT, **about)

        index = where(self.op, Op.NOTE)
        notes = [run.texts[ref] + "\n" for ref in rows["ref"][index].tolist()]
        add(place(index, Slot.ROW), Form.NOTE, detail=self.pile.numbered(notes))

    # Entries.

    def _add_entries(self) -> None:
        run, rows = self.run, self.rows
        cases, entries = where(self.op, Op.CASE), where(self.op, Op.ENTER)
        ids = np.append(run.case, rows["old"][cases])
        seeds = np.append(run.seed, rows["new"][cases] if run.info.case_based else 0 * cases)
        run.case, run.seed = ids[-1], seeds[-1]
        self.pile.add(place(cases, Slot.ROW), Form.CASE, value=seeds[1:])
        about = self._about(entries) | {"time": self.own_time[entries]}
        self.pile.add(place(entries, Slot.ROW), Form.ENTER, **about)

        built_in = {} if run.blocks else {name: about[name] for name in ("age", "time")}
        if built_in:
            case = cases.searchsorted(entries)
            built_in |= {"entity_id": about["entity"], "case_seed": seeds[case]}
            built_in |= {"case_id": ids[case]} if run.info.case_based else {}
        starts = [
            {"entry": entries, "name": np.full(len(entries), BUILT_IN[name]), "value": values}
            for name, values in built_in.items()
        ]
        entry = np.full(size(rows), -1)
        np.put(entry, *entry_rows(rows))
        self._add_timers(entry, entries)
        self._add_initial_values(entry, starts, self._add_multilinks(entry))

    def _add_timers(self, entry: Column, entries: Column) -> None:
        """Those that are set before an entity has entered are printed just before it does."""
        index = where(self.op, Op.TIMER)
        is_early = (entry[index] >= 0) | (self.stay[index] < 0)
        self.pile.add(
            place(index[~is_early], Slot.ROW), Form.TIMER, **self._about(index[~is_early])
        )
        index = index[is_early]
        early = {name: self.rows[name][index] for name in ("entity", "member", "new")}
        early["from"] = np.where(entry[index] >= 0, entry[index], index)
        early = join([self.run.early_timers, early]) if self.run.early_timers else early
        keys = np.sort(pair(self.rows["entity"][entries], entries))
        found = first_from(keys, pair(early["entity"], early["from"]), keys, -1)
        enters = found >> 32 == early["entity"]
        index = found[enters] & 0xFFFFFFFF
        about = self._about(index) | {
            "name": early["member"][enters],
            "value": early["new"][enters],
        }
        self.pile.add(place(index, Slot.FIRST_TIMERS), Form.TIMER, **about)
        early["from"][:] = 0
        self.run.early_timers = take(early, ~enters)

    def _add_multilinks(self, entry: Column) -> Column:
        """Returns the detail that each row would have as the INITIAL row of a multilink."""
        op, details = self.op, np.zeros(len(self.op))
        if self.run.events_only:
            return details
        index = where(op, Op.INITIAL, Op.ADD, Op.REMOVE)
        index = index[self.names.is_multilink[self.rows["member"][index]] & (self.stay[index] >= 0)]
        listed = (entry[index] >= 0) & (op[index] == Op.ADD.value)
        details[index] = self.run.multilinks.lists(self.rows, index, listed, self.pile)
        index = index[~listed & (op[index] != Op.INITIAL.value)]
        form = np.where(op[index] == Op.ADD.value, Form.ADD.value, Form.REMOVE.value)
        self.pile.add(place(index, Slot.ROW), form, detail=details[index], **self._about(index))
        return details

    def _add_initial_values(self, entry: Column, built_in: list[Rows], details: Column) -> None:
        rows, names = self.rows, self.names
        index = where(self.op, Op.INITIAL)
        index = index[(entry[index] >= 0) & names.shown_at_entry[rows["member"][index]]]
        own = {"entry": entry[index], "name": rows["member"][index], "value": rows["new"][index]}
        starts = join([*built_in, own])
        starts["detail"] = np.append(np.zeros(size(starts) - len(index)), details[index])
        places = place(starts["entry"], Slot.INITIAL, names.ranks[starts["name"]])
        # A model's own attribute replaces a built-in one of that name.
        places, last = np.unique(places[::-1], return_index=True)
        starts = take(starts, size(starts) - 1 - last)
        index, name = starts.pop("entry"), starts["name"]
        forms = [Form.LINK_START.value, Form.MULTILINK_START.value]
        form = np.select(
            [names.is_link[name], names.is_multilink[name]], forms, Form.ATTRIBUTE_START
        )
        self.pile.add(places, form, **self._about(index) | {"time": self.own_time[index]} | starts)
