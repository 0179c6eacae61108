"""Some whole steps of a run, with the Time and Age that OpenM++ would print on each row."""

from math import inf, isfinite, nan

import numpy as np

from omptrace.core.formats.columns import (
    Rows,
    first_from,
    last_before,
    size,
    where,
)
from omptrace.core.formats.printing.clocks import Clocks, Stays, pair
from omptrace.core.formats.printing.messages import Form, Pile
from omptrace.core.formats.printing.names import BUILT_IN
from omptrace.core.formats.printing.scopes import (
    Slot,
    ageing_rows,
    descending,
    place,
    scope_ends,
)
from omptrace.core.journal import Flag, Op, RunInfo
from omptrace.core.journal.schema import Column


class Steps:
    """Its pile starts with the ageing. A clock's place is 2 * row before a row, and odd after."""

    def __init__(self, rows: Rows, info: RunInfo, all_age: bool, earlier: "Steps | None") -> None:
        self.rows, self.op, self.info, self.pile = rows, rows["op"], info, Pile()
        self.blocks, self._all_age = is_of_blocks(info), all_age
        self._now_before: float = earlier.now[-1] if earlier else -inf
        self.stays: Stays = Stays(earlier.present if earlier else None, rows)
        self.stay = self.stays.of_row
        self._add_ageing()
        self.present: Rows = self.clocks.remaining(size(rows))

    def shown(self, *kinds: Op) -> Column:
        """An entity has rows only while it is present. A block is never absent."""
        index = where(self.op, *kinds)
        return index if self.blocks else index[self.stay[index] >= 0]

    def about(self, index: Column) -> Rows:
        """The columns that most messages take from their rows."""
        rows = self.rows
        return {name: column[index] for name, column in self.subjects.items()} | {
            "entity": rows["entity"][index],
            "name": rows["member"][index],
            "value": rows["new"][index],
        }

    def _add_ageing(self) -> None:
        info, rows, stay = self.info, self.rows, self.stay
        heads = where(self.op, Op.FIRE, Op.END)
        is_end = self.op[heads] == Op.END.value
        ends_ageing = not info.case_based and isfinite(info.end_time)
        heads = heads[np.where(is_end, ends_ageing, stay[heads] >= 0) & (not self.blocks)]
        is_end = self.op[heads] == Op.END.value
        goal = np.where(is_end, info.end_time, rows["new"][heads])
        for_all = is_end | self._all_age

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
        who, when = np.hstack([who, stay[heads[~for_all]]]), np.hstack([when, heads[~for_all]])
        number = heads.searchsorted(when)
        keys, wanted = pair(head, descending(stay[recorded])), pair(when, descending(who))
        before = np.minimum(first_from(keys, wanted, recorded, size(rows)), over[number])
        kept = first_from(keys, wanted, keys, -1) != wanted
        who, when, number, before = who[kept], when[kept], number[kept], before[kept]
        own_age = np.where((stay[when] == who) & ~is_end[number], rows["old"][when], nan)

        self._set_now(heads[is_end], over[is_end])
        changes = {
            "stay": np.hstack([who, stay[aged]]),
            "place": np.hstack([2 * before, 2 * aged + 1]),
            "time": np.hstack([goal[number], rows["new"][aged]]),
            "age": np.hstack([own_age, rows["old"][aged]]),
        }
        self._set_clocks(changes)
        implied = place(before, Slot.AGEING, descending(who))
        places = {
            "age": np.hstack([implied, place(aged, Slot.ROW)]),
            "time": np.hstack([implied, place(ends, Slot.SCOPE_END, descending(aged))]),
        }
        self._add_clock_changes(changes["stay"], np.hstack([when, aged]), places)
        self.event_rows = np.arange(size(rows))  # Before which each row's EVENT is printed.
        self.event_rows[heads] = over

    def _set_now(self, run_ends: Column, over: Column) -> None:
        """Global time moves to the end of a run only when everyone has aged to it."""
        heads = where(self.op, Op.CASE, Op.FIRE)
        times = np.where(self.op[heads] == Op.FIRE.value, self.rows["new"][heads], -inf)
        if self.blocks:
            times[self.op[heads] == Op.CASE.value] = 0.0
        lengths = np.diff(heads, prepend=0, append=len(self.op))
        self.now: Column = np.repeat(np.hstack([self._now_before, times]), lengths)
        for start, stop in zip(over, first_from(heads, run_ends, heads, len(self.op)), strict=True):
            self.now[start:stop] = self.info.end_time

    def _set_clocks(self, changes: Rows) -> None:
        table, stay, now = self.stays.table, self.stay, self.now
        if self.blocks:
            table["age"][:] = 0.0
            table["time"] = np.where(np.isfinite(table["time"]), table["time"], now[table["first"]])
        self.clocks: Clocks = Clocks(self.stays, changes, self.info.time_anchor)
        self.own_time, age = self.clocks.at(stay, np.arange(1, 2 * len(stay), 2))
        if self.blocks:
            age = np.where((stay >= 0) & (now > self.own_time), now - self.own_time, 0.0)
        kind = np.where(stay >= 0, np.hstack([table["kind"], 0])[stay], self.rows["member"])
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


def is_of_blocks(info: RunInfo) -> bool:
    return info.ordering.startswith("simevents")
