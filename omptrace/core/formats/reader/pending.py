"""Rebuilds the calendar: ties each row to the calculation before it and to the change behind that.

An *entry* here is a value that an entity holds until it is replaced or the entity ends, such as an
event's time. Entries are carried from one chunk to the next.
"""

from dataclasses import dataclass
from functools import cached_property
from math import inf, nan

import numpy as np

from omptrace.core.formats.reader.builder import (
    NOWHERE,
    PLACES_PER_ROW,
    ChunkBuilder,
    MemberTable,
    RowOrder,
    Trait,
    place,
)
from omptrace.core.formats.reader.report import TraceFacts
from omptrace.core.journal import NO_ENTITY, NO_ROW, Column, Flag, Op, Role
from omptrace.core.journal.columns import (
    Rows,
    first_from,
    join,
    last_before,
    run_starts,
    size,
    take,
    where,
)

_WAS_PRECISION = 5.1e-7  # "was" has six decimals, as queued times do in the readable style.


def entries(
    ids: Column, places: Column, entity: Column, member: Column, time: Column, fired: bool = False
) -> Rows:
    """Rows that set or use a time. `was` is the earlier time as the file gives it."""
    count = len(ids)
    return {
        "id": ids.astype("i8", copy=False),
        "place": places.astype("i8", copy=False),
        "entity": entity.astype("i8"),
        "member": member,
        "time": time,
        "was": np.full(count, nan),
        "fired": np.full(count, fired),
    }


def no_entries() -> Rows:
    none = np.empty(0, "u2")
    return entries(none, none, none, none, np.empty(0))


@dataclass
class Endings:
    """The exits and the ends of cases in a chunk, and the rows before which steps end."""

    exit_entity: Column
    exit_place: Column
    exit_id: Column
    close_place: Column
    close_id: Column
    bounds: Column

    def of(self, entity: Column, places: Column, starts: Column) -> tuple[Column, Column]:
        """For each entry, the place and id of the next row that ends its entity.

        From each of `starts` the entries are one entity's, in order, so nearly all share an end.
        """
        lengths = np.diff(starts, append=len(entity))
        end, ender = (each.repeat(lengths) for each in self._next(entity[starts], places[starts]))
        if len(late := np.flatnonzero(places > end)):
            end[late], ender[late] = self._next(entity[late], places[late])
        return end, ender

    def _next(self, entity: Column, places: Column) -> tuple[Column, Column]:
        keys = self.exit_entity.astype("i8") << 32 | self.exit_place
        order = keys.argsort()
        at = keys[order].searchsorted(entity << 32 | places)
        key, cause = np.hstack([keys[order], -1])[at], np.hstack([self.exit_id[order], NO_ROW])[at]
        exits = np.where(key >> 32 == entity, key & 0xFFFFFFFF, NOWHERE)
        at = self.close_place.searchsorted(places)
        closes = np.hstack([self.close_place, NOWHERE])[at]
        cause = np.where(exits < closes, cause, np.hstack([self.close_id, NO_ROW])[at])
        return np.minimum(exits, closes), cause

    def step_end(self, places: Column) -> Column:
        return self._step_ends.take(places // PLACES_PER_ROW)

    @cached_property
    def _step_ends(self) -> Column:
        return self.bounds.repeat(np.diff(self.bounds, prepend=0))


class CarriedEntries:
    """Entries that outlive their chunk."""

    def __init__(self, names: MemberTable) -> None:
        self._track = names.track
        self._idle = self._fresh = no_entries()

    def chained(self, parts: list[Rows], endings: Endings, *also: Column) -> Rows:
        """`chains` of new entries, with the kept ones of their entities and of those that end."""
        touched = np.ones(size(self._idle), bool)
        if not len(endings.close_place):
            wanted = np.concatenate([*(p["entity"] for p in parts), endings.exit_entity, *also])
            touched = np.isin(self._idle["entity"], wanted)
        recalled, self._idle = take(self._idle, touched), take(self._idle, ~touched)
        return chains(join([recalled, *parts]), self._track, endings)

    def keep(self, found: Rows, which: Column) -> None:
        """Of some chained entries, those whose entity lives on go to the next chunk."""
        kept = take({name: found[name] for name in self._idle}, which & (found["end"] == NOWHERE))
        self._fresh = kept | {"place": np.zeros(size(kept), "i8")}

    def commit(self, builder: ChunkBuilder | None = None) -> None:
        if builder:
            self._fresh["id"] = builder.number(self._fresh["id"])
        self._idle, self._fresh = join([self._idle, self._fresh]), no_entries()


def _order(key: Column, places: Column) -> Column:
    """Like a lexsort. Packing each entry into one integer is several times faster."""
    by_place, bits = places.argsort(kind="stable"), len(key).bit_length()
    if int(key.max(initial=0)).bit_length() + bits > 63:
        return by_place[key[by_place].argsort(kind="stable")]
    packed = np.sort(key[by_place] << bits | np.arange(len(key)))
    return by_place[packed & ((1 << bits) - 1)]


def chains(found: Rows, track: Column, endings: Endings) -> Rows:
    """Sort by event, and say whether each entry follows another and whether one follows it."""
    member = track.take(found["member"])
    key = found["entity"] * (int(member.max(initial=0)) + 1) + member
    order = _order(key, found["place"])
    found, key = take(found, order), key[order]
    found["end"], found["ender"] = endings.of(found["entity"], found["place"], run_starts(key))
    linked = (key[1:] == key[:-1]) & (found["place"][1:] < found["end"][:-1])
    found["follows"] = np.hstack([False, linked])[: len(key)]
    found["last"] = np.hstack([~linked, True])[: len(key)]
    return found


def file_entries(builder: ChunkBuilder, index: Column) -> Rows:
    rows = builder.rows
    entity, member, time = (rows[name][index] for name in ("entity", "member", "new"))
    found = entries(index + builder.first, builder.places[index], entity, member, time)
    return found | {"was": rows["old"][index]}


def latest(found: Rows, entity: Column, places: Column) -> Column:
    """For each entity and place, the index of that entity's last entry before it, or -1."""
    keys = found["entity"] << 32 | found["place"]
    order = keys.argsort(kind="stable")
    index = last_before(keys[order], entity.astype("i8") << 32 | places, order, -1)
    return np.where(np.hstack([found["entity"], 0])[index] == entity, index, -1)


class PendingEntries:
    """Links each event to its calculations, and cancels those that an exit or an end leaves."""

    def __init__(self, names: MemberTable, facts: TraceFacts) -> None:
        self._names, self._facts = names, facts
        self._events, self._timers, self._limits = (CarriedEntries(names) for _ in range(3))

    def link(self, builder: ChunkBuilder, fired: Rows, endings: Endings) -> None:
        queued = file_entries(builder, where(builder.rows["op"], Op.SCHEDULE))
        calculated = [queued, self._hidden_events(builder, endings)]
        self._censor(builder, calculated, endings)
        found = self._events.chained([*calculated, fired], endings)
        if self._facts.shows(Op.SCHEDULE) and self._facts.style != "modgen":
            found = self._with_unchanged(builder, found, endings)

        ids, fired_here, follows = found["id"], found["fired"], found["follows"]
        # The calculation before an entry lies just before the firings that lead up to it.
        after_firing = follows & np.roll(fired_here, 1)
        earliest = np.maximum.accumulate(np.arange(len(ids)) * ~after_firing)
        previous, known = earliest - 1, follows.take(earliest)
        new = found["place"] > 0

        firing = np.flatnonzero(fired_here & new)
        before = previous[firing]
        waiting = known[firing] & (before == firing - 1)
        occurred, awaited = ids[firing], np.where(waiting, ids[before], NO_ROW)
        for column in ("ref", "cause"):
            builder.edit(column, occurred, awaited)
        unforeseen = firing[~(waiting & (found["time"][before] == found["time"][firing]))]
        self._facts.count_unforeseen(self._names, found["member"][unforeseen])

        setting = np.flatnonzero(new & ~fired_here)
        was, before, has_one = found["was"][setting], previous[setting], known[setting]
        earlier, unstated = found["time"][before], np.isnan(was)
        with np.errstate(invalid="ignore"):
            agrees = has_one & (unstated | (np.abs(earlier - was) <= _WAS_PRECISION))
        was[unstated] = inf
        builder.edit("ref", ids[setting], np.where(has_one, ids[before], NO_ROW))
        builder.edit("old", ids[setting], np.where(agrees, earlier, was))

        ended = take(found, found["last"] & ~fired_here & (found["end"] != NOWHERE))
        ended = take(ended, np.lexsort((ended["id"], ended["place"])))
        copied = {name: ended[name] for name in ("member", "entity")}
        cancels = builder.add(Op.CANCEL, ended["end"] + 1, old=ended["time"], new=inf, **copied)
        builder.edit("ref", cancels, ended["id"])
        builder.edit("cause", cancels, ended["ender"])
        # A fired event keeps its last calculation too, for the next one to refer to.
        kept = found["last"] & (known | ~fired_here)
        kept[previous[kept & fired_here]] = True
        self._events.keep(found, kept)

    def commit(self, builder: ChunkBuilder) -> None:
        self._events.commit(builder)
        self._timers.commit()
        self._limits.commit()

    def _with_unchanged(self, builder: ChunkBuilder, found: Rows, endings: Endings) -> Rows:
        """Without ShowQueuedUnchanged, an event that is due again at once shows only later."""
        fired = np.flatnonzero(found["fired"] & ~found["last"] & (found["place"] > 0))
        time, after = found["time"][fired], fired + 1
        end = endings.step_end(found["place"][fired])
        again = np.where(
            found["fired"][after],
            (found["time"][after] == time) & self._facts.ever_queued[found["member"][fired]],
            (found["place"][after] > place(end, RowOrder.EXIT))
            & np.isclose(found["was"][after], time, rtol=0, atol=_WAS_PRECISION),
        )
        if not again.any():
            return found
        self._facts.unchanged_hidden = True
        entity, member = found["entity"][fired[again]], found["member"][fired[again]]
        places, time = place(end[again], RowOrder.UNCHANGED), time[again]
        ids = builder.add(Op.SCHEDULE, places, member=member, entity=entity, new=time)
        found = join([entries(ids, places, entity, member, time), found])
        return chains(found, self._names.track, endings)

    def _hidden_events(self, builder: ChunkBuilder, endings: Endings) -> Rows:
        """An entity's hidden event is due when the first of its timers is."""
        rows = builder.rows
        ticks = where(rows["op"], Op.TICK)
        rows["old"][ticks] = rows["time"][ticks]
        if not self._facts.shows(Op.TIMER):
            return no_entries()
        found = file_entries(builder, where(rows["op"], Op.TIMER, Op.TICK))
        found["fired"] = rows["op"][found["id"] - builder.first] == Op.TICK.value
        found = self._timers.chained([found], endings)
        self._timers.keep(found, found["last"])
        earlier = np.where(found["follows"], np.roll(found["time"], 1), inf)
        setting = (found["place"] > 0) & ~found["fired"]
        builder.edit("old", found["id"][setting], earlier[setting])
        found["moved"] = ~found["follows"] | found["fired"] | (earlier != found["time"])

        found = take(found, (found["entity"] << 32 | found["place"]).argsort(kind="stable"))
        entity, index = found["entity"], np.arange(size(found))
        moves = np.flatnonzero(found["moved"] & (found["place"] > 0))
        end = endings.step_end(found["place"][moves])
        final = np.hstack([run_starts(entity[moves] << 32 | end)[1:], len(moves)])[: len(moves)] - 1
        moves, places = moves[final], place(end[final], RowOrder.HIDDEN_EVENT)
        due = np.full(len(moves), inf)
        for timer in np.unique(found["member"]):
            newest = np.maximum.accumulate(np.where(found["member"] == timer, index, -1))[moves]
            own = (newest >= 0) & (entity[newest] == entity[moves])
            due = np.fmin(due, np.where(own, found["time"][newest], inf))
        alive = places < found["end"][moves]
        moves, places, due = moves[alive], places[alive], due[alive]
        member = self._names.hidden_event[found["member"][moves]]
        ids = builder.add(Op.SCHEDULE, places, member=member, entity=entity[moves], new=due)
        return entries(ids, places, entity[moves], member, due)

    def _censor(self, builder: ChunkBuilder, calculated: list[Rows], endings: Endings) -> None:
        """A time beyond the entity's censor_time is printed, but not queued."""
        is_limit = self._names.trait[: len(self._names.members)] == Trait.CENSOR_TIME.value
        if not is_limit.any():
            return
        rows, queued = builder.rows, join(calculated)
        found = file_entries(builder, np.flatnonzero(is_limit.take(rows["member"])))
        found = self._limits.chained([found], endings, queued["entity"])
        self._limits.keep(found, found["last"])
        limit = np.hstack([found["time"], inf])[latest(found, queued["entity"], queued["place"])]
        slack = _WAS_PRECISION if self._facts.style == "readable" else 0.0
        censored = queued["id"][(queued["time"] > limit + slack) & (queued["time"] != inf)]
        inferred = censored - builder.first >= size(rows)
        builder.edit("flags", censored, Flag.CENSORED.value + Flag.INFERRED.value * inferred)


class CauseFinder:
    """With a model attached, infers which change sent each event for recalculation."""

    def __init__(self, names: MemberTable) -> None:
        self._names = names
        self._links = CarriedEntries(names)

    def add(self, builder: ChunkBuilder, endings: Endings) -> None:
        """Add a DIRTY row for the first change, in a step, of each thing that an event names."""
        if not self._names.attached:
            return
        rows, members = builder.rows, self._names.members
        queued, changes = where(rows["op"], Op.SCHEDULE), where(rows["op"], Op.CHANGE)
        # An entry sends all the entity's events for calculation, whatever changes after it.
        entry = _first(rows, where(rows["op"], Op.ENTER), rows["entity"][queued], queued, endings)
        builder.edit("cause", queued[entry >= 0] + builder.first, entry[entry >= 0] + builder.first)
        queued = queued[entry < 0]
        links = self._link_values(builder, endings, rows["entity"][queued])
        changed = _by_member(rows, changes)
        found: list[tuple[Column, Column]] = []
        for event, calculations in _by_member(rows, queued).items():
            for dependency in members[event].depends:
                link, _, name = dependency.rpartition("->")
                holder, since = rows["entity"][calculations], np.zeros(len(calculations))
                if link:
                    ids = [i for i, m in enumerate(members) if m.name == link]
                    values = take(links, np.isin(links["member"], ids))
                    index = latest(values, holder, builder.places[calculations])
                    holder = np.nan_to_num(np.hstack([values["time"], NO_ENTITY])[index])
                    since = np.hstack([values["place"], 0])[index]
                for member in (member for member in changed if members[member].name == name):
                    change = _first(rows, changed[member], holder, calculations, endings)
                    own = (change >= 0) & (builder.places[change] > since)
                    found.append((change[own], calculations[own]))
        if not found:
            return
        change, calculation = (np.concatenate(columns) for columns in zip(*found, strict=True))
        order = change.argsort(kind="stable")
        change, calculation = change[order], calculation[order]
        copied = {name: rows[name][calculation] for name in ("member", "entity")}
        dirty = builder.add(Op.DIRTY, builder.places[change] + 1, **copied)
        builder.edit("cause", dirty, change + builder.first)
        calculation, first = np.unique(calculation, return_index=True)
        builder.edit("cause", calculation + builder.first, dirty[first])

    def _link_values(self, builder: ChunkBuilder, endings: Endings, entities: Column) -> Rows:
        is_link = np.array([member.role is Role.LINK for member in self._names.members])
        found = file_entries(builder, np.flatnonzero(is_link[builder.rows["member"]]))
        found = self._links.chained([found], endings, entities)
        self._links.keep(found, found["last"])
        self._links.commit()
        return found


def _by_member(rows: Rows, index: Column) -> dict[int, Column]:
    index = index[rows["member"][index].argsort(kind="stable")]
    members, starts = np.unique(rows["member"][index], return_index=True)
    return dict(zip(members.tolist(), np.split(index, starts[1:]), strict=False))


def _first(
    rows: Rows, changes: Column, holder: Column, calculations: Column, endings: Endings
) -> Column:
    """For each calculation, the first of some changes to its holder earlier in its step, or -1."""
    keys = endings.bounds.searchsorted(changes, "right") << 32 | rows["entity"][changes]
    holder = holder.clip(0, 2**31 - 1).astype("i8")
    wanted = endings.bounds.searchsorted(calculations, "right") << 32 | holder
    order = keys.argsort(kind="stable")
    change = first_from(keys[order], wanted, changes[order], -1)
    matches = first_from(keys[order], wanted, keys[order], -1) == wanted
    return np.where(matches & (change < calculations), change, -1)
