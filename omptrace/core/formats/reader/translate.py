"""Turns a block's fields into journal rows, still in file order."""

import re
from math import nan

import numpy as np
import polars as pl

from omptrace.core.errors import InputError
from omptrace.core.formats.reader.builder import MemberTable, TemporaryOp, make
from omptrace.core.formats.reader.fields import (
    FREE_TEXT,
    LINE_LIMIT_MESSAGE,
    TICK_PREFIX,
    ParsedBlock,
    Shape,
)
from omptrace.core.formats.reader.report import TraceFacts
from omptrace.core.journal import NO_ENTITY, NO_ROW, Column, Flag, Op, Role
from omptrace.core.journal.columns import Rows, join, last_before, take, where

_CHECKSUM = re.compile(r"Case seed : (\d+)\s")
_ROWS = {
    "enter": (Op.ENTER, Role.KIND),
    "exit": (Op.EXIT, Role.KIND),
    "event": (Op.FIRE, Role.EVENT),
    "queued": (Op.SCHEDULE, Role.EVENT),
    "attr": (Op.CHANGE, Role.ATTRIBUTE),
    "link": (Op.CHANGE, Role.LINK),
    "multi": (Op.INITIAL, Role.MULTILINK),
    "multi++": (Op.ADD, Role.MULTILINK),
    "multi--": (Op.REMOVE, Role.MULTILINK),
}
_RACES = 2  # Threads share the Line counter without a lock, so now and then it loses counts.
_TIMER_ROWS = {Op.FIRE: Op.TICK, Op.SCHEDULE: Op.TIMER}
_SAMPLES = 8  # Occurrences of an event that are looked at in a block.


class RowTranslator:
    """In the modgen style, `old` holds the case seed until the assembler has used it."""

    def __init__(self, names: MemberTable, facts: TraceFacts) -> None:
        self._names, self._facts = names, facts
        self._functions = TimeFunctions(names) if facts.style == "modgen" else None
        self._slots: dict[int, dict[int, list[int]]] = {}  # By entity and multilink.
        self._counter = 0
        self._one_thread = False

    def translate(self, parsed: ParsedBlock) -> Rows:
        columns, first_line = parsed.columns, self._facts.lines + 1
        self._facts.lines += parsed.lines
        self._facts.cut |= parsed.cut
        self._check_order(parsed, first_line)
        if self._functions:
            self._functions.learn(parsed)
        shape, count = columns["shape"], len(columns["shape"])
        used = np.bincount(shape, minlength=len(parsed.shapes))
        table = np.array([*map(self._row, parsed.shapes, used)], "u2").reshape(-1, 3)
        op = table[:, 0].astype("u1").take(shape)
        initial = np.flatnonzero(columns["initial"])
        op[initial[op[initial] == Op.CHANGE.value]] = Op.INITIAL
        rows = {
            "op": op,
            "member": table[:, 1].take(shape),
            "flags": np.zeros(count, "u1"),
            "entity": columns["id"],
            "old": columns["was"],
            "new": columns["value"],
            "ref": np.full(count, NO_ROW, "i4"),
            "time": columns["time"],
            "age": columns["age"],
            "line": columns["line"] + np.int32(first_line),
        }
        if table[:, 2].any():
            links = np.flatnonzero(table[:, 2].astype(bool).take(shape))
            for name, which in (("new", links), ("old", links[op[links] == Op.CHANGE.value])):
                rows[name][which] = np.nan_to_num(rows[name][which], posinf=0, neginf=0)
        clocks = where(op, Op.FIRE, Op.ENTER, Op.EXIT)
        rows["new"][clocks] = rows["time"][clocks]
        if self._functions:
            rows["time"][where(op, Op.SCHEDULE)] = nan
        else:
            rows["old"][clocks] = rows["age"][clocks]
        self._take_texts(rows, parsed)
        return self._take_multilinks(rows, parsed)

    def _row(self, shape: Shape, used: int) -> tuple[int, int, bool]:
        """The kind of row, its member, and whether that is a link."""
        if shape == FREE_TEXT or not used:
            return Op.NOTE, 0, False
        op, role = _ROWS.get(shape.trace.lower(), (Op.OTHER, Role.OTHER))
        name, function = shape.name, ""
        if role is Role.KIND:
            name = shape.kind
        elif role is Role.OTHER:
            name = f"{shape.trace} {name}"
        elif op in _TIMER_ROWS and ("(" in name or name.startswith(TICK_PREFIX)):
            op, role = _TIMER_ROWS[op], Role.TIMER
        elif op is Op.SCHEDULE and self._functions:
            name, function = self._functions.event(shape), name
        elif op is Op.FIRE and self._functions:
            function = self._functions.function(shape)
        return op, self._names.member(role, shape.kind, name, function), role is Role.LINK

    def _check_order(self, parsed: ParsedBlock, first_line: int) -> None:
        """Only threads, whose ids start above 1, can make the Line column go back."""
        self._one_thread = self._one_thread or bool((parsed.columns["id"] == 1).any())
        numbered = parsed.columns["counter"] > 0
        counters = np.hstack([np.int32(self._counter), parsed.columns["counter"][numbered]])
        self._counter = int(counters[-1])
        back = np.flatnonzero(counters[1:] < counters[:-1])
        back = back[counters[back + 1] > 1]  # Two traces in one file.
        if not self._one_thread:  # Even then, one entity's rows stay in order.
            ids = np.hstack([np.int32(NO_ENTITY), parsed.columns["id"][numbered]])
            back = back[ids[back] == ids[back + 1]]
        if len(back) > (0 if self._one_thread else _RACES):
            line = parsed.columns["line"][numbered][back[0]] + first_line
            raise InputError(
                f"its rows are out of order at line {line}, where Line {counters[back[0] + 1]} "
                f"follows Line {counters[back[0]]}. Sort it by the Line column"
            )

    def _take_texts(self, rows: Rows, parsed: ParsedBlock) -> None:
        wordy = where(rows["op"], Op.NOTE, Op.OTHER)
        if not len(wordy):
            return
        rows["ref"][wordy] = self._text_numbers(parsed.texts_of(wordy))
        notes = where(rows["op"], Op.NOTE)
        if not len(notes):
            return
        for index, line in zip(notes.tolist(), parsed.texts_of(notes).to_list(), strict=True):
            text = line.lstrip('"')
            if checksum := _CHECKSUM.match(text):
                rows["new"][index] = float(checksum[1])  # It ends a case.
            elif text.startswith(LINE_LIMIT_MESSAGE):
                self._facts.line_limit = True
            elif not parsed.cut:
                self._facts.free_text += 1
        # For now free text takes the time of the row before it, so as to stay beside it.
        timed = np.flatnonzero(rows["entity"] != NO_ENTITY)
        rows["time"][notes] = last_before(timed, notes, rows["time"][timed], nan)

    def _text_numbers(self, texts: pl.Series) -> Column:
        """Equal texts of a block share a number, and an empty one has none."""
        table = texts.to_frame("text").with_row_index()
        first = table.select(pl.col("index").first().over("text")).to_series().to_numpy()
        is_new = (first == np.arange(len(first))) & (texts != "").to_numpy()
        start = self._names.add_texts(texts.filter(is_new).to_list())
        return np.where(is_new, is_new.cumsum() + (start - 1), NO_ROW).take(first)

    def _take_multilinks(self, rows: Rows, parsed: ParsedBlock) -> Rows:
        """Work out slots, and give a row to each id that only a remark lists."""
        op = rows["op"]
        is_multilink = np.array([m.role is Role.MULTILINK for m in self._names.members])
        if not is_multilink.any():
            return rows
        found = where(op, Op.INITIAL, Op.ADD, Op.REMOVE)
        found = found[is_multilink[rows["member"][found]]]
        listed: list[tuple[int, int, int]] = []
        columns = (rows[name][found].tolist() for name in ("op", "entity", "member"))
        others = np.nan_to_num(rows["new"][found]).clip(0, 2**31 - 1).astype("i4").tolist()
        remarks, taken = parsed.texts_of(found).to_list(), []
        for index, kind, entity, member, other, remark in zip(
            found.tolist(), *columns, others, remarks, strict=True
        ):
            links = self._slots.setdefault(entity, {})
            slots = links.get(member)
            if slots is None or kind == _INITIAL:
                ids = [int(n) for n in re.findall(r"\d{1,9}", remark)]
                slots = links[member] = [n for n in ids if n != other] + [other] * (kind == _REMOVE)
                listed += [(index, slot, n) for slot, n in enumerate(slots)]
            taken.append(nan if kind == _INITIAL else _move(slots, other, kind == _REMOVE))
        rows["old"][found] = taken
        if self._slots:
            for entity in rows["entity"][where(op, Op.EXIT)].tolist():
                self._slots.pop(entity, None)
        return _with_listed(rows, listed) if listed else rows


_INITIAL, _REMOVE = Op.INITIAL.value, Op.REMOVE.value


def _move(slots: list[int], entity: int, removing: bool) -> int:
    """Removal leaves a hole, and addition fills the first one."""
    sought = entity if removing else NO_ENTITY
    if sought not in slots:
        slots.append(sought)
    slot = slots.index(sought)
    slots[slot] = NO_ENTITY if removing else entity
    return slot


def _with_listed(rows: Rows, listed: list[tuple[int, int, int]]) -> Rows:
    source, slot, other = np.array(listed).T
    initial = rows["op"][source] == _INITIAL
    copied = {name: rows[name][source] for name in ("member", "entity", "time", "age")}
    extra = make(
        len(source),
        op=np.where(initial, TemporaryOp.LISTED, Op.ADD),
        flags=np.where(initial, 0, Flag.INFERRED),
        line=np.where(initial, rows["line"][source], 0),
        old=slot,
        new=other,
        **copied,
    )
    places = np.hstack([np.arange(len(rows["op"])), source + np.where(initial, 0.25, -0.25)])
    return take(join([rows, extra]), places.argsort(kind="stable"))


class TimeFunctions:
    """Matches time functions to events, as the modgen style prints only the function's name."""

    def __init__(self, names: MemberTable) -> None:
        self._names = names
        self._events: dict[tuple[str, str], str] = {}  # By kind and function. May be a guess.
        self._settled: set[tuple[str, str]] = set()
        self._matched: dict[tuple[str, str], str] = {}  # The function, by kind and event.

    def event(self, shape: Shape) -> str:
        key = shape.kind, shape.name
        if key not in self._events:
            declared = self._names.declared_event(*key)
            self._events[key] = declared or _by_convention(shape.name)
            if declared:
                self._settled.add(key)
                self._matched[shape.kind, declared] = shape.name
        return self._events[key]

    def function(self, shape: Shape) -> str:
        return self._matched.get((shape.kind, shape.name), "")

    def learn(self, parsed: ParsedBlock) -> None:
        """Match the events that occur in a block for the first time."""
        used = set(self._events)
        for shape in parsed.shapes:
            if shape.trace == "queued":
                self.event(shape)
        events = {
            code: shape
            for code, shape in enumerate(parsed.shapes)
            if shape.trace == "EVENT" and not shape.name.startswith(TICK_PREFIX)
        }
        for by_name in (True, False):
            for code, (kind, _, event) in events.items():
                if (kind, event) in self._matched:
                    continue
                free = {key for key in self._events if key[0] == kind} - self._settled
                if by_name:
                    free = {key for key in free if _bare(self._events[key]) == _bare(event)}
                free = _possible(parsed, code, free)
                if len(free) == 1:
                    self._settle(*free.pop(), event, used)

    def _settle(self, kind: str, function: str, event: str, used: set[tuple[str, str]]) -> None:
        names, guess = self._names, self._events[kind, function]
        if guess != event and any(self._events[key] == event for key in used if key[0] == kind):
            return  # Another function's rows have gone out under this name.
        if (kind, function) in used:  # Earlier rows went out under the guess.
            earlier = names.member(Role.EVENT, kind, guess)
            names.track[names.member(Role.EVENT, kind, event, function)] = names.track[earlier]
        self._events[kind, function] = event
        self._settled.add((kind, function))
        self._matched[kind, event] = function


def _bare(name: str) -> str:
    return name.replace("_", "").lower()


def _by_convention(function: str) -> str:
    return re.sub(r"^[tT]ime_?(?=.)|(?<=.)_?[tT]ime$", "", function, count=1)


def _possible(
    parsed: ParsedBlock, code: int, functions: set[tuple[str, str]]
) -> set[tuple[str, str]]:
    """An event's function gave the time at which it occurs, and is called again afterwards."""
    shape, entity, time = (parsed.columns[name] for name in ("shape", "id", "time"))
    keys = [(s.kind, s.name) if s.trace == "queued" else None for s in parsed.shapes]
    occurrences = np.flatnonzero(np.array([s.trace == "EVENT" for s in parsed.shapes])[shape])
    for row in np.flatnonzero(shape == code)[:_SAMPLES].tolist():
        if not functions:
            break
        own = np.flatnonzero(entity == entity[row])
        before = own[own < row]
        latest = dict(zip(shape[before].tolist(), time[before].tolist(), strict=True))
        functions = functions - {keys[each] for each, due in latest.items() if due != time[row]}
        for end in occurrences[occurrences > row][:1]:
            if again := {keys[each] for each in shape[own[(own > row) & (own < end)]]}:
                functions = {function for function in functions if function in again}
    return functions
