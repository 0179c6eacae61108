"""Pointers, iterators, copies and containers. See `cpp.types` for how values are held."""

import math
import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable
from functools import cmp_to_key
from itertools import pairwise
from typing import Any, NoReturn

from sortedcontainers import SortedDict

from omptrace.core.errors import ModelError

Pointer = tuple[Any, Any]
Order = Callable[[Any, Any], bool]
LARGEST_CONTAINER = 100_000_000
_END = object()  # The key of a map's or a set's end().
_INSERTION_SORTED = 16  # Up to this length, g++'s std::sort keeps equal items in order.


def fail(message: str) -> NoReturn:
    raise ModelError(message)


def null_pointer() -> NoReturn:
    fail("A null link or pointer was followed. Test it before using ->.")


def bad_index(index: int, size: int, name: str) -> NoReturn:
    fail(f"The index {index} is out of bounds: {name} has {size} items, counted from 0.")


def out_of_range(value: int, name: str, low: int, high: int) -> NoReturn:
    fail(f"The value {value} is out of bounds: {name} runs from {low} to {high}.")


class Members:
    """An entity's members as a container, so that a pointer can refer to one."""

    def __init__(self, entity: object) -> None:
        self.entity = entity

    def __getitem__(self, name: str) -> Any:
        return getattr(self.entity, name)

    def __setitem__(self, name: str, value: object) -> None:
        setattr(self.entity, name, value)


def put(value: Any, container: Any, key: Any) -> Any:
    container[key] = value
    return value


def valid(pointer: Pointer | None) -> Pointer:
    if pointer is None:
        null_pointer()
    container, key = pointer
    if type(container) is list:
        if not 0 <= key < len(container):
            bad_index(key, len(container), "the array or container")
    elif key is _END:
        fail("An iterator at the end of its container was followed.")
    return pointer


def same(first: Pointer | None, second: Pointer | None) -> bool:
    if first is None or second is None:
        return first is second
    owners = [getattr(container, "entity", container) for container in (first[0], second[0])]
    return owners[0] is owners[1] and first[1] == second[1]


def _position(pointer: Pointer) -> int:
    container, key = pointer
    if type(container) is not SortedDict:
        return int(key)
    return len(container) if key is _END else int(container.bisect_left(key))


def _at(container: Any, position: int) -> Pointer:
    if type(container) is not SortedDict:
        return container, position
    return container, container.keys()[position] if 0 <= position < len(container) else _END


def advanced(pointer: Pointer | None, steps: int) -> Pointer:
    if pointer is None:
        null_pointer()
    if steps == 0:
        return pointer
    if type(pointer[0]) not in (list, SortedDict):
        bad_index(steps, 1, "the variable pointed at")
    return _at(pointer[0], _position(pointer) + steps)


def distance(first: Pointer, last: Pointer) -> int:
    return _position(last) - _position(first)


def end(container: Any) -> Pointer:
    return _at(container, len(container))


def whole(container: Any) -> tuple[Pointer, Pointer]:
    return _at(container, 0), end(container)


def last(items: list[Any]) -> Pointer:
    return valid((items, len(items) - 1))


def _span(first: Pointer, last: Pointer) -> slice:
    start, stop = _position(first), _position(last)
    if first[0] is not last[0] or not 0 <= start <= stop <= len(first[0]):
        fail("These two iterators do not mark a range in one container.")
    return slice(start, stop)


def between(first: Pointer, last: Pointer) -> list[Any]:
    items = first[0].values() if type(first[0]) is SortedDict else first[0]
    return list(items[_span(first, last)])


def copied(value: Any, layout: Any) -> Any:
    if layout is None:
        return value
    if type(layout) is tuple:
        return [copied(part, inner) for part, inner in zip(value, layout, strict=True)]
    if type(value) is SortedDict:
        return SortedDict({key: copied(item, layout[0]) for key, item in value.items()})
    return list(value) if layout[0] is None else [copied(item, layout[0]) for item in value]


def overwrite(value: Any, target: Any, layout: Any) -> Any:
    """Assign in place, so that references to the target and to its fields stay good."""
    if type(layout) is tuple:
        for index, inner in enumerate(layout):
            target[index] = (
                value[index] if inner is None else overwrite(value[index], target[index], inner)
            )
    elif type(target) is list:
        target[:] = copied(value, layout)
    elif target is not value:
        target.clear()
        target.update(copied(value, layout))
    return target


def filled(count: int, value: Any, layout: Any) -> list[Any]:
    if count > LARGEST_CONTAINER:
        fail(f"A container of {count:,} items is over the limit of {LARGEST_CONTAINER:,}.")
    return [value] * count if layout is None else [copied(value, layout) for _ in range(count)]


def resize(items: list[Any], count: int, value: Any, layout: Any) -> None:
    items[count:] = []
    items += filled(count - len(items), value, layout)


def remove_at(items: list[Any], index: int) -> None:
    if not items:
        fail("An item was removed from an empty container.")
    del items[index]


def erase(first: Pointer, last: Pointer | None = None) -> Pointer:
    following = last or advanced(valid(first), 1)
    if type(first[0]) is SortedDict:
        del first[0][first[1]]
        return following
    del first[0][_span(first, following)]
    return first


def insert(pointer: Pointer, value: Any) -> Pointer:
    pointer[0][_span(pointer, pointer)] = [value]
    return pointer


def fill(first: Pointer, last: Pointer, value: Any, layout: Any) -> None:
    first[0][_span(first, last)] = filled(distance(first, last), value, layout)


def iota(first: Pointer, last: Pointer, start: Any) -> None:
    first[0][_span(first, last)] = [start + step for step in range(distance(first, last))]


def reverse(first: Pointer, last: Pointer) -> None:
    first[0][_span(first, last)] = between(first, last)[::-1]


def stable_sort(first: Pointer, last: Pointer, less: Order | None = None) -> None:
    key = cmp_to_key(lambda a, b: -1 if less(a, b) else 0) if less else None
    first[0][_span(first, last)] = sorted(between(first, last), key=key)


def sort(first: Pointer, last: Pointer, less: Order | None = None) -> None:
    stable_sort(first, last, less)
    items = between(first, last)
    if (
        less
        and len(items) > _INSERTION_SORTED
        and any(a != b and not less(a, b) for a, b in pairwise(items))
    ):
        fail(
            "std::sort was given different items that tie. Their order depends on the C++ "
            "library: break the tie, or use std::stable_sort."
        )


def find_if(first: Pointer, last: Pointer, test: Callable[[Any], bool]) -> Pointer:
    hits = (index for index, item in enumerate(between(first, last)) if test(item))
    return advanced(first, next(hits, distance(first, last)))


def find(first: Pointer, last: Pointer, wanted: Any) -> Pointer:
    return find_if(first, last, lambda item: bool(item == wanted))


def min_element(first: Pointer, last: Pointer, less: Order = operator.lt) -> Pointer:
    items, best = between(first, last), 0
    for index, item in enumerate(items):
        best = index if less(item, items[best]) else best
    return advanced(first, best)


def max_element(first: Pointer, last: Pointer, less: Order = operator.lt) -> Pointer:
    return min_element(first, last, lambda a, b: less(b, a))


def lower_bound(first: Pointer, last: Pointer, value: Any) -> Pointer:
    return advanced(first, bisect_left(between(first, last), value))


def upper_bound(first: Pointer, last: Pointer, value: Any) -> Pointer:
    return advanced(first, bisect_right(between(first, last), value))


def modf(value: float, whole_part: Pointer) -> float:
    container, key = valid(whole_part)
    fraction, container[key] = math.modf(value)
    return fraction


def tree(items: Iterable[Any]) -> Any:
    """A set holds each key under itself, and a map holds the pair [key, value] under its key."""
    made: Any = SortedDict()
    for item in items:
        tree_insert(made, item)
    return made


def tree_insert(items: Any, item: Any) -> list[Any]:
    key = item[0] if type(item) is list else item
    is_new = key not in items
    items.setdefault(key, item)
    return [(items, key), is_new]


def tree_entry(items: Any, key: Any, default: Any) -> Any:
    return items.get(key) or items.setdefault(key, [key, default])


def tree_at(items: Any, key: Any) -> Pointer:
    if key not in items:
        fail(f"The map has no key {key!r}.")
    return items[key], 1


def tree_find(items: Any, key: Any) -> Pointer:
    return items, key if key in items else _END


def tree_bound(items: Any, key: Any, *, after: bool) -> Pointer:
    return _at(items, items.bisect_right(key) if after else items.bisect_left(key))


def tree_erase(items: Any, key: Any) -> int:
    return int(items.pop(key, _END) is not _END)
