"""The question of which events a step's changes send for recalculation."""

import numpy as np

from omptrace.core.journal import SELF_SCHEDULING_EVENT, Fact, Journal, Op, Row
from omptrace.core.journal.schema import Column
from omptrace.core.journal.values import format_time
from omptrace.core.ordering import ORDERINGS, PHASE
from omptrace.core.replay.calendar import Calendar, current_rows
from omptrace.core.replay.cursor import stop_at_or_after
from omptrace.core.replay.describe import describe, event_in_entity
from omptrace.core.replay.entities import entity_name, history
from omptrace.debugger.teaching.questions import Choice, Question, Unaskable, listed

MOST_CHOICES = 8
MOST_FACTS = 6
_CHANGES = (Op.CHANGE, Op.ADD, Op.REMOVE)


def recalculation_question(calendar: Calendar) -> Question:
    journal = calendar.journal
    if PHASE in ORDERINGS[journal.info.ordering].rules:
        raise Unaskable("Blocks schedule their events directly, so nothing is recalculated.")
    if Fact.CAUSES not in journal.info.knows:
        raise Unaskable("This trace does not record what caused a recalculation. Open its model.")
    return _Step(journal, calendar.position).question()


class _Step:
    def __init__(self, journal: Journal, position: int) -> None:
        self.journal, self.fired = journal, journal.row(position)
        self.rows = np.arange(position, stop_at_or_after(journal, position + 1))
        self.op, self.events = journal["op"][self.rows], self._events(self.rows)
        self.changes = self.rows[np.isin(self.op, _CHANGES)]

    def question(self) -> Question:
        journal = self.journal
        if (self.op == Op.ERROR.value).any():
            raise Unaskable("The run stops in this step.")
        shown = np.array([not member.hidden for member in journal.members])
        visible = self.changes[shown[journal["member"][self.changes]]]
        if not len(visible):
            raise Unaskable("This step changes no attribute.")
        candidates, more = self._candidates()
        if not candidates:
            raise Unaskable("There is no other event that this step could affect.")
        choices = tuple(map(self._choice, candidates))
        # The changes that explain the answer are told, even where they are hidden or many.
        dirtied = (self._first(Op.DIRTY, row) for row in candidates)
        told = {row.cause for row in dirtied if row and row.cause > self.fired.number}
        told |= set(
            [row for row in visible.tolist() if row not in told][: max(0, MOST_FACTS - len(told))]
        )
        facts = [describe(journal, number) for number in sorted(told)]
        if untold := len(set(visible.tolist()) - told):
            facts.append(f"and {untold:,} more")
        name = event_in_entity(journal, self.fired)
        prompt = (
            f"{name} fires next, with the changes below. Which {'of these' if more else 'other'} "
            "events are sent for recalculation? Tick all that are, or none."
        )
        remark = "" if any(each.right for each in choices) else "None of these is recalculated."
        step = journal.step_of(self.fired.number)
        return Question(step, prompt, choices, True, tuple(facts), remark)

    def _events(self, rows: Column) -> Column:
        """One number for each pair of an entity and an event."""
        return self.journal["entity"][rows].astype("i8") << 16 | self.journal["member"][rows]

    def _candidates(self) -> tuple[list[Row], bool]:
        """Some events that exist before the step, and whether others were left out."""
        journal = self.journal
        rows = current_rows(journal, self.fired.number)
        own = np.array([member.name != SELF_SCHEDULING_EVENT for member in journal.members])
        rows = rows[own[journal["member"][rows]] & (self._events(rows) != self.events[0])]
        near = np.isin(journal["entity"][rows], journal["entity"][self.rows])
        rows = rows[np.argsort(~near, kind="stable")]
        dirty = np.isin(self._events(rows), self.events[self.op == Op.DIRTY.value])
        share = max(MOST_CHOICES // 2, MOST_CHOICES - int((~dirty).sum()))
        chosen = map(journal.row, np.hstack([rows[dirty][:share], rows[~dirty]])[:MOST_CHOICES])
        ordered = sorted(chosen, key=lambda row: (row.entity, row.member.name))
        return ordered, len(rows) > MOST_CHOICES

    def _first(self, op: Op, event: Row) -> Row | None:
        found = self.rows[
            (self.op == op.value) & (self.events == event.entity << 16 | event.member_id)
        ]
        return self.journal.row(found[0]) if len(found) else None

    def _choice(self, event: Row) -> Choice:
        name, dirty = event_in_entity(self.journal, event), self._first(Op.DIRTY, event)
        due = "never due" if event.new == np.inf else f"due at {format_time(event.new)}"
        if dirty:
            reason = f"{name} is sent for recalculation{self._why_dirty(event, dirty)}"
        else:
            reason = f"{name} is not recalculated{self._why_clean(event)}"
        return Choice(name, due, dirty is not None, reason)

    def _why_dirty(self, event: Row, dirty: Row) -> str:
        journal, why = self.journal, "."
        if dirty.cause > self.fired.number:
            cause = journal.row(dirty.cause)
            name, why = cause.member.name, f", after “{describe(journal, cause.number)}”."
            linked = [each for each in event.member.depends if each.endswith(f"->{name}")]
            if cause.entity == event.entity and name in event.member.depends:
                why = f", because its time function names “{name}”, which changes."
            elif linked:
                why = (
                    f", because its time function names {listed(_spelt(linked))}, and “{name}” "
                    f"changes in {entity_name(journal, cause.entity)}."
                )
        if (result := self._first(Op.SCHEDULE, event)) is None:
            return f"{why} But its entity exits first."
        if result.new == event.new:
            return f"{why} Its time is still {format_time(result.new)}."
        return f"{why} Its time goes from {format_time(event.new)} to {format_time(result.new)}."

    def _why_clean(self, event: Row) -> str:
        journal, depends = self.journal, event.member.depends
        if self._first(Op.CANCEL, event):
            return ": its entity exits, which cancels it."
        if not depends:
            return ": its time function names no attribute, so no change can reach it."
        named = f": its time function names only {listed(_spelt(depends))}"
        for each in depends:
            link, _, name = each.rpartition("->")
            members = [number for number, m in enumerate(journal.members) if m.name == name]
            if len(found := self.changes[np.isin(journal["member"][self.changes], members)]):
                elsewhere = entity_name(journal, int(journal["entity"][found[0]]))
                mine = self._through(event.entity, link)
                if mine != elsewhere:
                    whose = f"its {link} is {mine}" if link else f"not in {mine}"
                    return f"{named}. The change to “{name}” is in {elsewhere}, and {whose}."
        return f"{named}, and {'that does not change' if len(depends) == 1 else 'none changes'}."

    def _through(self, entity: int, link: str) -> str:
        """The name of an entity, or of the one that its link leads to."""
        journal, past, position = self.journal, history(self.journal, entity), self.fired.number
        if link:
            links = (each for each in past.latest(position) if journal.members[each].name == link)
            entity = next((other for each in links for other in past.linked(each, position)), 0)
        return entity_name(journal, entity)


def _spelt(depends: list[str] | tuple[str, ...]) -> list[str]:
    return [f"“{each.replace('->', '.')}”" for each in depends]
