"""The ids that OpenM++ lists in the remarks of a multilink's rows."""

from omptrace.core.formats.columns import Rows, where
from omptrace.core.formats.printing.messages import Pile
from omptrace.core.journal import Op
from omptrace.core.journal.schema import Column

_INITIAL, _ADD = Op.INITIAL.value, Op.ADD.value


class Multilinks:
    def __init__(self) -> None:
        self._slots: dict[int, dict[int, dict[float, int]]] = {}  # By entity and multilink.

    def lists(self, rows: Rows, index: Column, initial: Column, pile: Pile) -> Column:
        """The ids after each of some INITIAL, ADD and REMOVE rows, as the details of messages.

        An `initial` ADD belongs to the list of the INITIAL row before it.
        """
        found: list[list[int]] = []
        starts: dict[tuple[int, int], list[int]] = {}
        columns = (rows[name][index].tolist() for name in ("op", "entity", "member", "old", "new"))
        for op, entity, member, slot, other, listed in zip(*columns, initial, strict=True):
            slots = self._slots.setdefault(entity, {}).setdefault(member, {})
            ids: list[int] = []
            if op == _INITIAL:
                slots.clear()
                starts[entity, member] = ids
            elif op == _ADD:
                slots[slot] = int(other)
            else:
                slots.pop(slot, None)
            if listed:
                starts.get((entity, member), []).append(int(other))
            else:
                ids += (held for _, held in sorted(slots.items()))
            found.append(ids)
        if self._slots:
            for entity in rows["entity"][where(rows["op"], Op.EXIT)].tolist():
                self._slots.pop(entity, None)
        return pile.numbered([",".join(map(str, ids)) for ids in found])
