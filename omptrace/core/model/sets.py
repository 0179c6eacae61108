"""Entity sets: the entities of a kind that are present, sorted, in cells."""

from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from operator import itemgetter
from typing import Any

from sortedcontainers import SortedList

from omptrace.core.compilable import compilable
from omptrace.core.errors import ModelError
from omptrace.core.model import context
from omptrace.core.model.declarations import Declaration, Function
from omptrace.core.model.derived import Operand

_LISTED_PER_READ = 16  # So many entities can be listed in the time of one read of a SortedList.
_MOST_IN_A_LIST = 20_000  # Beyond it, moving a list's items up costs more than a SortedList.


class _FewKeys(list[Any]):
    """As much of a SortedList as a cell needs. It is much quicker to index."""

    __slots__ = ()

    def add(self, key: Any) -> None:
        insort(self, key)

    def remove(self, key: Any) -> None:
        del self[bisect_left(self, key)]

    def count(self, key: Any) -> int:
        return bisect_right(self, key) - bisect_left(self, key)


class Cell:
    """Entities sorted by the set's order attribute, then by id."""

    __slots__ = ("_listed", "_listed_size", "_reads", "damage", "keys", "size")

    def __init__(self) -> None:
        self.keys: _FewKeys | SortedList[Any] = _FewKeys()  # Each is an id, or (order, id).
        self.size = 0
        self.damage = ""
        # The entities as a plain list, once the reads since the last change have paid for one.
        self._listed: Sequence[Any] = ()
        self._listed_size = self._reads = 0

    @compilable
    def __len__(self) -> int:
        return self.size

    def __iter__(self) -> Iterator[Any]:
        # A copy, so that the loop may change who is in the set.
        return map(context.reach, [_entity(key) for key in self.keys])

    def __getitem__(self, index: int) -> Any:
        return context.reach(_entity(self.keys[index]))

    @compilable
    def at(self, index: int) -> Any:
        """The entity at an index, or None; it is not aged."""
        listed: int = self._listed_size
        if index >= 0 and index < listed:
            return self._listed[index]
        size: int = self.size
        if index < 0 or index >= size:
            return None
        reads: int = self._reads + 1
        self._reads = reads
        if reads * _LISTED_PER_READ > size + _LISTED_PER_READ:
            ids = self.keys if self.keys[0].__class__ is int else map(itemgetter(1), self.keys)
            self._listed, self._listed_size = list(map(context.run.entities.get, ids)), size
        return _entity(self.keys[index])

    def add(self, key: Any) -> None:
        self.keys.add(key)
        self.size, self._listed, self._listed_size, self._reads = len(self.keys), (), 0, 0
        if self.keys.__class__ is _FewKeys and len(self.keys) > _MOST_IN_A_LIST:
            self.keys = SortedList(self.keys)

    def remove(self, key: Any) -> None:
        self.keys.remove(key)
        self.size, self._listed, self._listed_size, self._reads = len(self.keys), (), 0, 0

    def random(self, uniform: float) -> Any:
        """The entity that a uniform draw picks, or None if the cell is empty."""
        entity = self.at(int(uniform * self.size))
        return None if entity is None else context.reach(entity)

    def erase(self, key: tuple[Any, int], name: str) -> None:
        """Erase as OpenM++ does, which damages its tree unless the entity is there just once."""
        if self.keys.count(key) != 1 and not self.damage:
            self.__class__, self._listed_size = DamagedCell, 0
            self.damage = (
                f"The entity set {name} is read, but OpenM++ damaged it at time "
                f"{context.run.now!r}, when it held entity {key[1]} twice or erased it twice. Its "
                "filter or a dimension depends on its order attribute. Choose another order."
            )
        if self.keys.count(key):
            self.remove(key)


@compilable
def _entity(key: Any) -> Any:
    return context.run.entities[key if key.__class__ is int else key[1]]


class DamagedCell(Cell):
    """A cell of which nobody can say what OpenM++ would read from it."""

    __slots__ = ()

    @property
    def size(self) -> int:
        raise ModelError(self.damage)

    @size.setter
    def size(self, size: int) -> None:
        pass


@dataclass(eq=False)
class EntitySet(Declaration):
    """With dimensions, `the_set[value]` is a cell. Without, the set is its own one cell."""

    _: KW_ONLY
    by: Sequence[Operand] = ()
    where: Operand | Function | None = None
    order: Operand | None = None
    # The current run's cells: by value, by tuple of values, or at () with no dimension.
    cells: defaultdict[Any, Cell] = field(default_factory=lambda: defaultdict(Cell))

    def __getitem__(self, index: Any) -> Any:
        return self.cells[index] if self.by else self.cells[()][index]

    def __len__(self) -> int:
        return sum(map(len, self.cells.values()))

    def __iter__(self) -> Iterator[Any]:
        return iter(self._whole())

    def random(self, uniform: float) -> Any:
        return self._whole().random(uniform)

    def _whole(self) -> Cell:
        if self.by:
            raise TypeError("this entity set has dimensions, so pick a cell first: the_set[value]")
        return self.cells[()]


def entity_set(
    *,
    by: Operand | Sequence[Operand] = (),
    where: Operand | Function | None = None,
    order: Operand | None = None,
    name: str = "",
) -> EntitySet:
    """The entities of the class that are present and for which `where` holds."""
    dimensions = [by] if isinstance(by, str | Declaration) else list(by)
    return EntitySet(by=dimensions, where=where, order=order, name=name)
