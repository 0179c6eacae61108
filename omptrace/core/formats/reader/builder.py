"""Builds a chunk of the journal: its members, the file's rows and the inferred ones."""

import re
from collections.abc import Sequence
from dataclasses import replace
from enum import IntEnum

import numpy as np
from numpy.typing import ArrayLike

from omptrace.core.errors import InputError
from omptrace.core.formats.reader.fields import TICK_PREFIX
from omptrace.core.journal import NO_ROW, SELF_SCHEDULING_EVENT, Flag, Member, Op, Role, ValueType
from omptrace.core.journal.columns import Rows, join, size, where
from omptrace.core.journal.schema import NO_MEMBER, OPTIONAL_COLUMNS, ROW, Column
from omptrace.core.ordering import SELF_SCHEDULING_PRIORITY

MOST_NAMES = 20_000
_READABLE_KIND_WIDTH = 8
_WHOLE_NUMBERS = ("entity_id", "case_id", "case_seed", "lifecycle_counter", "lifecycle_event")
_TIME_LIKE = re.compile(r"(time|age)$|om_(active_spell_)?(weighted_)?duration($|_FOR_)")
_TIMER_VALUE = re.compile(r"om_(self_scheduling|trigger|duration_trigger|duration_counter)_")
_FILLERS: dict[str, tuple[np.dtype[np.generic] | str, float]] = {
    **{name: (ROW[name], 0) for name in ("op", "member", "flags", "entity")},
    **{name: (ROW[name], np.nan) for name in ("old", "new")},
    "ref": (ROW["ref"], NO_ROW),
    **{name: OPTIONAL_COLUMNS[name] for name in ("time", "age", "line")},
}
PLACES_PER_ROW = 16
NOWHERE = 2**31 - 1


class Trait(IntEnum):
    """What the reader needs to know about an attribute."""

    NONE = 0
    CASE_ID = 1
    CASE_SEED = 2
    CENSOR_TIME = 3
    TIMER_VALUE = 4
    PRELUDE = 5  # It and those below change just before an event is printed.
    TIME = 6


_TRAITS = {trait.name.lower(): trait for trait in (*list(Trait)[1:4], Trait.TIME)}


class MemberTable:
    """Numbers the names and texts of a trace as they are first met."""

    def __init__(self, style: str, model: Sequence[Member] = ()) -> None:
        self.members = [NO_MEMBER]
        self.attached = bool(model)
        self.texts: list[str] = []  # Those not yet sent.
        self.undeclared_events: set[str] = set()  # Events that the model does not have.
        self._style, self._model = style, model
        self._declared = {(m.role, m.kind, m.name): m for m in model}
        self._ids: dict[tuple[Role, str, str], int] = {}
        self._members_sent, self._texts_sent = 1, 0
        self._signatures: dict[str, int] = {}
        # Indexed by member.
        self.kind = np.zeros(1 << 16, "u2")
        self.hidden_event = np.zeros(1 << 16, "u2")  # For a timer: its kind's.
        self.trait = np.zeros(1 << 16, "u1")
        self.signature = np.zeros(1 << 16, "u2")  # Equal for a timer and its om_ attribute.
        self.track = np.arange(1 << 16, dtype="u2")  # Equal for two names of one event.

    def member(self, role: Role, kind: str, name: str, time_function: str = "") -> int:
        if (role, kind, name) not in self._ids:
            self._add(role, kind, name)
            if time_function:
                self.members[-1] = replace(self.members[-1], time_function=time_function)
        return self._ids[role, kind, name]

    def add_texts(self, texts: list[str]) -> int:
        """Returns the number of the first."""
        self.texts += texts
        return self._texts_sent + len(self.texts) - len(texts)

    def drain(self) -> tuple[list[Member], list[str]]:
        members, texts, self.texts = self.members[self._members_sent :], self.texts, []
        self._members_sent += len(members)
        self._texts_sent += len(texts)
        return members, texts

    def declared_event(self, kind: str, time_function: str) -> str | None:
        found = (m for m in self._model if m.kind == kind and m.time_function == time_function)
        return next((member.name for member in found), None)

    def firing_ranks(self) -> Column | None:
        """The order in which one hidden event updates its timers; None if they are nameless."""
        timers = [(i, m.name) for i, m in enumerate(self.members) if m.role is Role.TIMER]
        if any(name.startswith(TICK_PREFIX) for _, name in timers):
            return None
        timers.sort(key=lambda t: (not t[1].startswith("trigger_"), _attribute_name(t[1])))
        ranks = np.zeros(len(self.members), "i4")
        ranks[[index for index, _ in timers]] = np.arange(len(timers))
        return ranks

    def _add(self, role: Role, kind: str, name: str) -> None:
        if len(self.members) > MOST_NAMES:
            raise InputError(f"it has more than {MOST_NAMES:,} different names")
        owner = None if role is Role.KIND else self.member(Role.KIND, kind, kind)
        hidden = self.member(Role.EVENT, kind, SELF_SCHEDULING_EVENT) if role is Role.TIMER else 0
        index = self._ids[role, kind, name] = len(self.members)
        member = self._describe(role, self._whole_kind(kind), name)
        self.members.append(member)
        self.kind[index], self.hidden_event[index] = owner or index, hidden
        if role is Role.ATTRIBUTE:
            if member.time_like or name.startswith("lifecycle_"):
                self.trait[index] = Trait.PRELUDE
            if _TIMER_VALUE.match(name):
                self.trait[index] = Trait.TIMER_VALUE
            self.trait[index] = _TRAITS.get(name, self.trait[index])
        if role is Role.TIMER or self.trait[index] == Trait.TIMER_VALUE:
            key = _attribute_name(name).replace("om_", "")
            self.signature[index] = self._signatures.setdefault(key, len(self._signatures) + 1)

    def _whole_kind(self, kind: str) -> str:
        if self._style != "readable":
            return kind
        whole = {m.kind for m in self._model if m.kind[:_READABLE_KIND_WIDTH] == kind}
        return whole.pop() if len(whole) == 1 else kind

    def _describe(self, role: Role, kind: str, name: str) -> Member:
        if role is Role.KIND:
            name = kind
        elif name.startswith(TICK_PREFIX):
            timers = [m.name for m in self._model if m.role is Role.TIMER and m.kind == kind]
            numbered = enumerate(sorted(timers, key=str.lower))
            name = {f"{TICK_PREFIX}{number}": timer for number, timer in numbered}.get(name, name)
        if declared := self._declared.get((role, kind, name)):
            # A file holds no texts for a text attribute to point at.
            is_text = declared.type is ValueType.TEXT
            return replace(declared, type=ValueType.FLOAT) if is_text else declared
        if name == SELF_SCHEDULING_EVENT:
            return Member(role, kind, name, hidden=True, priority=SELF_SCHEDULING_PRIORITY)
        if role is Role.EVENT and any(member.role is Role.KIND for member in self._model):
            self.undeclared_events.add(f"{kind}.{name}")
        if role in (Role.LINK, Role.MULTILINK):
            return Member(role, kind, name, ValueType.ENTITY)
        if role is not Role.ATTRIBUTE:
            return Member(role, kind, name)
        held = ValueType.INT if name in _WHOLE_NUMBERS else ValueType.FLOAT
        hidden, time_like = name.startswith("om_"), bool(_TIME_LIKE.match(name))
        return Member(role, kind, name, held, hidden=hidden, time_like=time_like)


def _attribute_name(expression: str) -> str:
    """The om_ name of a self-scheduling expression's attribute."""
    if "(" not in expression:
        return expression
    name = re.sub(r"(\w+)\(", r"om_\1(", expression).replace("()", "")
    for printed, spelt in zip("(,).-", ("_FOR_", "_X_", "", "o", "m"), strict=True):
        name = name.replace(printed, spelt)
    return name


class TemporaryOp(IntEnum):
    """Kinds of row that exist only while a file is read."""

    LISTED = 100  # An ADD that stands for an id in a multilink's remarks.
    ABSORBED = 101  # The queued row after a self-scheduling EVENT; its TICK takes the time.


def make(count: int, **columns: ArrayLike) -> Rows:
    return {
        name: np.full(count, columns.get(name, filler), dtype)
        for name, (dtype, filler) in _FILLERS.items()
    }


class RowOrder(IntEnum):
    """The order of what stands before a file's row. CANCEL rows go just after what ends them."""

    UNCHANGED = 1
    HIDDEN_EVENT = 2
    EXIT = 3
    END = 5
    CASE = 7
    FIRST_SIGHT = 8
    FIRE = 9
    TICK = 10
    ENTER = 11
    ROW = 12


def place(row: Column, slot: ArrayLike) -> Column:
    """A number that sorts rows into journal order. Place 0 is before this chunk."""
    return row.astype("i8") * PLACES_PER_ROW + slot


class ChunkBuilder:
    """Rows are named by ids, which `finish` turns into row numbers. Earlier rows keep theirs."""

    def __init__(self, rows: Rows, first: int) -> None:
        self.rows, self.first = rows, first
        self.places = np.arange(size(rows), dtype="i4") * PLACES_PER_ROW + RowOrder.ROW.value
        self._added, self._places = [make(0)], [self.places]
        self._count = size(rows)
        self._edits: list[tuple[str, Column, Column]] = []
        self._indexes: Column = np.empty(0, "i8")  # In the finished chunk, by id less `first`.

    def add(
        self, op: Op, places: Column, flags: ArrayLike = Flag.INFERRED, **columns: ArrayLike
    ) -> Column:
        self._added.append(make(len(places), op=op.value, flags=flags, **columns))
        self._places.append(places.astype("i4"))
        self._count += len(places)
        return np.arange(self._count - len(places), self._count) + self.first

    def edit(self, column: str, ids: Column, values: Column) -> None:
        """Set a column. The values of `ref` and `cause` are ids."""
        self._edits.append((column, ids, values))

    def number(self, ids: Column) -> Column:
        """Row numbers for ids, once the chunk is finished."""
        numbers = self._indexes.take(ids - self.first, mode="clip") + self.first
        earlier = np.flatnonzero(ids < self.first)
        numbers[earlier] = ids[earlier]
        return numbers

    def finish(self, cause: int) -> Rows:
        """The journal's columns. A row's cause is what began its step, unless it was edited."""
        self.places[where(self.rows["op"], TemporaryOp.ABSORBED)] = NOWHERE
        places = np.concatenate(self._places)
        order = places.argsort(kind="stable")
        self._indexes = np.empty(len(order), "i8")
        self._indexes[order] = np.arange(len(order))
        order = order[: np.count_nonzero(places != NOWHERE)]
        # Added rows are few, so they are written over stand-ins and not joined to the file's.
        rows = {name: column.take(order, mode="clip") for name, column in self.rows.items()}
        added = self._indexes[size(self.rows) :]
        for name, values in join(self._added).items():
            rows[name][added] = values
        heads = where(rows["op"], Op.CASE, Op.FIRE, Op.END)
        causes = np.hstack([cause, heads + self.first]).astype("i4")
        rows["cause"] = np.repeat(causes, np.diff(heads, prepend=0, append=len(order)))
        rows["cause"][heads] = NO_ROW
        for column, ids, values in self._edits:
            stored = self.number(values) if column in ("ref", "cause") else values
            rows[column][self._indexes.take(ids - self.first)] = stored
        return rows
