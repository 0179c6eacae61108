"""The entities at the many end of a link."""

from collections.abc import Callable, Iterator
from heapq import heappop, heappush
from typing import Any, ClassVar

from omptrace.core.journal import Op
from omptrace.core.model import context


class Multilink:
    """A list of slots. Removal leaves a hole, which the next addition fills."""

    __slots__ = ("_holes", "_owner", "_slot_of", "slots")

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
        self._slot_of: dict[Any, int] = {}
        self._holes: list[int] = []

    def __len__(self) -> int:
        return len(self._slot_of)

    def __contains__(self, entity: object) -> bool:
        return entity in self._slot_of

    def __iter__(self) -> Iterator[Any]:
        return (context.reach(entity) for entity in self.slots if entity is not None)

    def __repr__(self) -> str:
        return repr([entity for entity in self.slots if entity is not None])

    def first(self) -> Any:
        """The entity in the first slot that has one, or None."""
        return next(iter(self), None)

    def add(self, entity: Any) -> None:
        """Link an entity. One that is already here is ignored."""
        run = self._permitted(entity)
        if entity.__class__ is not self.target:
            run.refuse_value(self._owner, self.name, entity, f"a {self.target.__name__}")
        self.insert(entity, run.cause, run.caller_site())

    def remove(self, entity: Any) -> None:
        """Unlink an entity. One that is not here is ignored."""
        run = self._permitted(entity)
        self.erase(entity, run.cause, run.caller_site())

    def clear(self) -> None:
        run = self._permitted(None)
        self.erase_all(run.cause, run.caller_site())

    # The engine calls these, with the row that is the cause.

    def insert(self, entity: Any, cause: int, site: int = -1) -> None:
        if entity in self._slot_of:
            return
        if self._holes:
            slot = heappop(self._holes)
            self.slots[slot] = entity
        else:
            slot = len(self.slots)
            self.slots.append(entity)
        self._slot_of[entity] = slot
        cause = self._record(Op.ADD, entity, slot, cause, site)
        type(self).changed(self._owner, cause)
        type(self).attach(self._owner, entity, cause)

    def erase(self, entity: Any, cause: int, site: int = -1) -> None:
        if entity in self._slot_of:
            cause = self._vacate(entity, cause, site)
            type(self).changed(self._owner, cause)
            type(self).detach(self._owner, entity, cause)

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

    def _vacate(self, entity: Any, cause: int, site: int) -> int:
        slot = self._slot_of.pop(entity)
        self.slots[slot] = None
        heappush(self._holes, slot)
        return self._record(Op.REMOVE, entity, slot, cause, site)

    def _record(self, op: Op, entity: Any, slot: int, cause: int, site: int) -> int:
        owner = self._owner
        if not owner._om_active:
            return cause
        row: int = context.run.record(
            op, self.member, owner._entity_id, cause, site, slot, entity._entity_id
        )
        return row

    def _permitted(self, entity: Any) -> Any:
        if context.run.calculating:
            context.run.refuse_assignment(self._owner, self.name, entity)
        return context.run
