"""The entities at the many end of a link."""

from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from typing import Any, ClassVar

from omptrace.core.compilable import compilable
from omptrace.core.journal import Op
from omptrace.core.model import context
from omptrace.core.model.tallies import Aggregation, Tally, new_tally

_ADD, _REMOVE = Op.ADD, Op.REMOVE  # Members of enums are slow to look up.


class Multilink:
    """A list of slots. Removal leaves a hole, which the next addition fills."""

    __slots__ = ("_front", "_holes", "_owner", "_tallies", "aged_to", "slot_of", "slots")

    # A subclass for each declared multilink supplies these.
    name: ClassVar[str]
    member: ClassVar[int]
    target: ClassVar[type]
    changed: ClassVar[Callable[[Any, int], None]]  # Updates the owner's aggregates.
    attach: ClassVar[Callable[[Any, Any, int], None]]  # These two keep the other end in step.
    detach: ClassVar[Callable[[Any, Any, int], None]]

    def __init__(self, owner: Any) -> None:
        self._owner = owner
        self.slots: list[Any] = []
        self.slot_of: dict[Any, int] = {}
        self._holes: list[int] = []
        self._front = 0  # Every slot before it is a hole.
        self._tallies: dict[Aggregation, Tally] | None = None
        self.aged_to: float | None = None  # When an aggregate last aged every member.

    @compilable
    def __len__(self) -> int:
        return len(self.slot_of)

    def __contains__(self, entity: object) -> bool:
        return entity in self.slot_of

    def __iter__(self) -> Iterator[Any]:
        return (context.reach(entity) for entity in self.slots if entity is not None)

    def __repr__(self) -> str:
        return repr([entity for entity in self.slots if entity is not None])

    def first(self) -> Any:
        """The entity in the first slot that has one, or None."""
        return context.reach(self.slots[self.front()]) if self.slot_of else None

    def add(self, entity: Any, site: int = -1) -> None:
        """Link an entity. One that is already here is ignored."""
        self.add_at_site(entity, context.run.caller_site() if site < 0 else site)

    @compilable
    def add_at_site(self, entity: Any, site: int) -> None:
        run = context.run
        if run.calculating:
            self._check_permitted(entity)
        if entity.__class__ is not self.target:
            run.refuse_value(self._owner, self.name, entity, f"a {self.target.__name__}")
        self.insert(entity, run.cause, site)

    def remove(self, entity: Any, site: int = -1) -> None:
        """Unlink an entity. One that is not here is ignored."""
        self.remove_at_site(entity, context.run.caller_site() if site < 0 else site)

    @compilable
    def remove_at_site(self, entity: Any, site: int) -> None:
        if context.run.calculating:
            self._check_permitted(entity)
        self.erase(entity, context.run.cause, site)

    def clear(self, site: int = -1) -> None:
        if (run := context.run).calculating:
            self._check_permitted(None)
        self.erase_all(run.cause, run.caller_site() if site < 0 else site)

    def front(self) -> int:
        """The first slot that is not a hole, or the number of slots."""
        while self._front < len(self.slots) and self.slots[self._front] is None:
            self._front += 1
        return self._front

    def finish_all(self, finish: Callable[[Any], object]) -> None:
        """OpenM++'s FinishAll. A member that `finish` leaves linked is dropped at this end only."""
        run = context.run
        for slot, entity in enumerate(self.slots):
            if entity is not None:
                finish(context.reach(entity))
                if self.slots[slot] is not None:
                    self._vacate(self.slots[slot], run.cause, run.caller_site())
        type(self).changed(self._owner, run.cause)

    def tally(self, how: Aggregation) -> Tally:
        self._tallies = self._tallies or {}
        if how not in self._tallies:
            self._tallies[how] = new_tally(self.slots, how)
        return self._tallies[how]

    # The engine calls these, with the row that is the cause.

    @compilable
    def insert(self, entity: Any, cause: int, site: int = -1) -> None:
        if entity in self.slot_of:
            return
        if self._holes:
            slot = heappop(self._holes)
            self.slots[slot] = entity
            self._front = slot if slot < self._front else self._front
        else:
            slot = len(self.slots)
            self.slots.append(entity)
        self.slot_of[entity] = slot
        if self._tallies or context.run.recording:
            cause = self._record(_ADD, entity, slot, cause, site)
        type(self).changed(self._owner, cause)
        type(self).attach(self._owner, entity, cause)

    @compilable
    def erase(self, entity: Any, cause: int, site: int = -1) -> None:
        if entity in self.slot_of:
            cause = self._vacate(entity, cause, site)
            type(self).changed(self._owner, cause)
            type(self).detach(self._owner, entity, cause)

    @compilable
    def erase_all(self, cause: int, site: int = -1) -> None:
        for entity in self.slots:
            if entity is not None:
                type(self).detach(self._owner, entity, self._vacate(entity, cause, site))
        type(self).changed(self._owner, cause)

    def record_initial(self, cause: int) -> None:
        row = context.run.record(Op.INITIAL, self.member, self._owner._entity_id, cause)
        for slot, entity in enumerate(self.slots):
            if entity is not None:
                self._record(Op.ADD, entity, slot, row, -1)

    @compilable
    def _vacate(self, entity: Any, cause: int, site: int) -> int:
        slot = self.slot_of.pop(entity)
        self.slots[slot] = None
        heappush(self._holes, slot)
        if self._tallies or context.run.recording:
            cause = self._record(_REMOVE, entity, slot, cause, site)
        return cause

    @compilable
    def _record(self, op: Op, entity: Any, slot: int, cause: int, site: int) -> int:
        owner = self._owner
        if self._tallies:
            for tally in self._tallies.values():
                tally.touched.add(slot)
        if not (owner._om_active and context.run.recording):
            return cause
        row: int = context.run.record(
            op, self.member, owner._entity_id, cause, site, slot, entity._entity_id
        )
        return row

    def _check_permitted(self, entity: Any) -> None:
        if context.run.model.verify_attribute_modification:
            context.run.refuse_assignment(self._owner, self.name, entity)
