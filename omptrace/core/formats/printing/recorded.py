"""Turns the journal of a text trace back into that trace's messages, in the file's order."""

from collections.abc import Iterable, Iterator
from math import inf, isnan

import numpy as np

from omptrace.core.formats.printing.messages import LIMIT_LINE, Form, Message, new_case, note
from omptrace.core.formats.printing.names import Names
from omptrace.core.formats.regrouping import Columns, whole_steps
from omptrace.core.formats.spool import TextSpool
from omptrace.core.journal import SELF_SCHEDULING_EVENT, Chunk, Flag, Op, Role, RunInfo

_BATCH = 2048
_FIELDS = ("op", "flags", "member", "entity", "ref", "old", "new", "time", "age", "line")
_OTHER_FORMS = {"INCREMENT": Form.INCREMENT, "selected++": Form.SELECTED}
_STATEFUL = (Op.CASE, Op.ADD, Op.EXIT)  # Needed even when the reader inferred them.


class RecordedMessages:
    def __init__(self, texts: TextSpool) -> None:
        self.names = Names()
        self.info = RunInfo()
        self._texts = texts
        self._now = -inf
        self._slots: dict[int, dict[int, dict[float, int]]] = {}  # By entity and multilink.
        self._initial_ids: list[int] = []
        self._initial_line = 0
        self._met_limit = False

    def batches(self, chunks: Iterable[Chunk]) -> Iterator[list[Message]]:
        out: list[Message] = []
        for columns in whole_steps(self._learnt(chunks), 1 << 14, 1 << 21):
            order = _file_order(columns)
            for first in range(0, len(order), _BATCH):
                rows = order[first : first + _BATCH]
                values = (columns[name][rows].tolist() for name in _FIELDS)
                for row in zip(*values, strict=True):
                    self._add(out, *row)
                yield out[:-1]  # The last may still gain ids, or prove to be a cut line.
                out = out[-1:]
        source = self.info.details.get("trace")
        is_cut = isinstance(source, dict) and source.get("truncated") and not self._met_limit
        if is_cut and out and out[-1][0] is Form.NOTE:
            out[-1] = note(out[-1][7].removesuffix("\n"), end="")
        yield out

    def _learnt(self, chunks: Iterable[Chunk]) -> Iterator[Columns]:
        for chunk in chunks:
            self.info = chunk.info or self.info
            self.names.extend(chunk.members)
            self._texts.extend(chunk.texts)
            unknown = np.full(len(chunk), np.nan)
            yield {
                "time": unknown,
                "age": unknown,
                "line": np.zeros(len(chunk), "i4"),
            } | chunk.columns

    def _add(
        self, out: list[Message], op: int, flags: int, number: int, entity: int, ref: int,
        old: float, new: float, time: float, age: float, line: int,
    ) -> None:  # fmt: skip
        member, names = self.names.members[number], self.names
        name, printed = member.name, not flags & Flag.INFERRED.value
        head = (self._now if isnan(time) else time, member.kind, age, entity)
        match op:
            case Op.CHANGE:
                form = Form.LINK if member.role is Role.LINK else Form.ATTRIBUTE
                out.append((form, *head, name, new, old))
            case Op.SCHEDULE:
                was = inf if isnan(old) else old
                out.append((Form.QUEUED, *head, name, new, (was, names.calculations[number])))
            case Op.FIRE:
                self._now = new
                if name != SELF_SCHEDULING_EVENT:
                    out.append((Form.EVENT, *head, name, new, names.occurrences[number]))
            case Op.TICK:
                out.append((Form.TICK, *head, name, head[0], names.occurrences[number]))
                if not isnan(new):
                    out.append((Form.TIMER, *head, name, new, None))
            case Op.TIMER:
                out.append((Form.TIMER, *head, name, new, None))
            case Op.INITIAL if member.role is Role.MULTILINK:
                self._initial_line, self._initial_ids = line, []
                self._slots.setdefault(entity, {})[number] = {}
                out.append((Form.MULTILINK_START, *head, name, 0.0, self._initial_ids))
            case Op.INITIAL:
                form = Form.LINK_START if member.role is Role.LINK else Form.ATTRIBUTE_START
                out.append((form, *head, name, new, None))
            case Op.ADD | Op.REMOVE:
                slots = self._slots.setdefault(entity, {}).setdefault(number, {})
                slots.pop(old, None)
                if op == Op.ADD:
                    slots[old] = int(new)
                if printed and line == self._initial_line:
                    self._initial_ids.append(int(new))
                elif printed:
                    ids = [other for _, other in sorted(slots.items())]
                    out.append((Form.ADD if op == Op.ADD else Form.REMOVE, *head, name, new, ids))
            case Op.ENTER | Op.EXIT:
                if op == Op.EXIT:
                    self._slots.pop(entity, None)
                if printed:
                    out.append((Form.ENTER if op == Op.ENTER else Form.EXIT, *head, "", 0.0, None))
            case Op.CASE:
                self._now = -inf
                out.append(new_case(new if new > 0 else 0.0))
            case Op.NOTE:
                out.append(note(self._texts[ref]))
                self._met_limit |= out[-1][7] == LIMIT_LINE
            case Op.OTHER:
                word, _, rest = name.partition(" ")
                form = _OTHER_FORMS.get(word, Form.OTHER)
                name = name if form is Form.OTHER else rest
                out.append((form, *head, name, new, self._texts[ref]))


def _file_order(columns: Columns) -> np.ndarray:
    """The rows that count, by case and line. An inferred one stays before the row it precedes."""
    op, line = columns["op"], columns["line"]
    printed = columns["flags"] & Flag.INFERRED.value == 0
    rows = np.flatnonzero(printed | np.isin(op, _STATEFUL))
    marks = np.flatnonzero(printed)
    lines = np.append(line[marks], np.iinfo("i4").max)[marks.searchsorted(rows)]
    lines[op[rows] == Op.CASE.value] = 0
    order: np.ndarray = rows[np.lexsort((lines, np.cumsum(op == Op.CASE.value)[rows]))]
    return order
