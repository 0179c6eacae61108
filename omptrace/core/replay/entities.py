"""Who is present at a position, and the values and history of one entity."""

from functools import lru_cache
from math import inf, nan
from weakref import ref

import numpy as np

from omptrace.core.journal import NO_ENTITY, Journal, Op, Role
from omptrace.core.journal.schema import Column

_VALUE_OPS = [Op.INITIAL.value, Op.CHANGE.value]
_CLOCK_OPS = [Op.ENTER.value, Op.FIRE.value, Op.AGE.value, Op.EXIT.value]


def entry_row(journal: Journal, entity: int) -> int | None:
    """The ENTER row of an entity, if it has one."""
    entered = journal.entered
    # Ids mostly count up from the first, which saves the search.
    guess = entity - int(entered[0]) if len(entered) else -1
    if not (0 <= guess < len(entered) and entered[guess] == entity):
        found = np.flatnonzero(entered == entity)
        if not len(found):
            return None
        guess = int(found[0])
    return int(journal.rows_of(Op.ENTER)[guess])


def exit_row(journal: Journal, entity: int) -> int | None:
    found = np.flatnonzero(journal.exited == entity)
    return int(journal.rows_of(Op.EXIT)[found[-1]]) if len(found) else None


def entity_name(journal: Journal, entity: int) -> str:
    """Such as "Top 2", or the name that the model gave it."""
    if entity == NO_ENTITY:
        return "none"
    number = entry_row(journal, entity)
    if number is None:
        return f"entity {entity}"
    row = journal.row(number)
    return journal.text(row) or f"{row.member.kind} {entity}"


def present(journal: Journal, position: int, *, departed: bool = False) -> Column:
    """The ENTER rows of the entities in the case at a position, with or without the departed."""
    start = journal.case_start(max(position - 1, 0))
    entries, exits = (
        slice(journal.count_before(op, start), journal.count_before(op, position))
        for op in (Op.ENTER, Op.EXIT)
    )
    rows = journal.rows_of(Op.ENTER)[entries]
    return rows if departed else rows[~np.isin(journal.entered[entries], journal.exited[exits])]


class History:
    """The rows of one entity. It keeps up with a growing journal."""

    def __init__(self, journal: Journal, entity: int) -> None:
        self._journal = ref(journal)
        self.entity = entity
        self._rows: Column = np.empty(0, "i8")
        self._scanned = journal.case_start(entry_row(journal, entity) or 0)

    @property
    def journal(self) -> Journal:
        journal = self._journal()
        assert journal is not None
        return journal

    def rows(self, position: int | None = None) -> Column:
        """The entity's rows before a position, or all that are recorded."""
        entities = self.journal["entity"]
        position = len(entities) if position is None else position
        if self._scanned < position:
            found = np.flatnonzero(entities[self._scanned : position] == self.entity)
            self._rows = np.concatenate([self._rows, found + self._scanned])
            self._scanned = position
        return self._rows[: self._rows.searchsorted(position)]

    def changes(self, member: int, position: int | None = None) -> Column:
        """The INITIAL, CHANGE, ADD and REMOVE rows of one attribute or link."""
        rows = self.rows(position)
        rows = rows[self.journal["member"][rows] == member]
        op = self.journal["op"][rows]
        return rows[(op >= Op.CHANGE.value) & (op <= Op.REMOVE.value)]

    def latest(self, position: int) -> dict[int, int]:
        """For each attribute, link and multilink, the row that gave it its value (`new`)."""
        rows = self.rows(position)
        rows = rows[np.isin(self.journal["op"][rows], _VALUE_OPS)][::-1]
        members, newest = np.unique(self.journal["member"][rows], return_index=True)
        return dict(zip(members.tolist(), rows[newest].tolist(), strict=True))

    def linked(self, member: int, position: int) -> list[int]:
        """The entities that a link or multilink holds, the latter in slot order."""
        journal, rows = self.journal, self.changes(member, position)
        if journal.members[member].role is Role.LINK:
            return [int(value) for value in journal["new"][rows[-1:]] if value > NO_ENTITY]
        slots: dict[int, float] = {}
        columns = (journal[name][rows].tolist() for name in ("op", "old", "new"))
        for op, slot, other in zip(*columns, strict=True):
            if op == Op.ADD:
                slots[int(other)] = slot
            elif op == Op.REMOVE:
                slots.pop(int(other), None)
        return sorted(slots, key=slots.__getitem__)

    def clock(self, position: int) -> tuple[float, float]:
        """The entity's own time and age. Ageing that no row records is derived."""
        journal, rows = self.journal, self.rows(position)
        rows = rows[np.isin(journal["op"][rows], _CLOCK_OPS)]
        if not len(rows):
            return nan, nan
        last = journal.row(rows[-1])
        time, age = last.new, last.old
        if journal.info.just_in_time or last.op is Op.EXIT:
            return time, age
        # Everyone ages before each event, and age collects the rounding of each advance.
        fired = journal.rows_of(Op.FIRE)
        since = fired[journal.step_of(last.number) : journal.count_before(Op.FIRE, position)]
        times = np.maximum.accumulate(np.append(time, journal["new"][since]))
        if times[0] == -inf:
            return float(times[-1]), nan
        advances, anchor = np.diff(times), journal.info.time_anchor
        if anchor:
            advances = np.where(advances < anchor, (advances + anchor) - anchor, advances)
        return float(times[-1]), float(np.add.accumulate(np.append(age, advances))[-1])


def history(journal: Journal, entity: int) -> History:
    """The shared History of an entity, so that each row is scanned once."""
    return _cached_history(ref(journal), entity)


@lru_cache(maxsize=512)
def _cached_history(journal: "ref[Journal]", entity: int) -> History:
    alive = journal()
    assert alive is not None
    return History(alive, entity)
