"""Pointers, iterators, copies and containers. See `cpp.types` for how values are held."""

import math
from typing import Any, NoReturn

from sortedcontainers import SortedDict

from omptrace.core.errors import ModelError

Pointer = tuple[Any, Any]
LARGEST_CONTAINER = 100_000_000
END = object()  # The key of a map's or a set's end().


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
    elif key is END:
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
    return len(container) if key is END else int(container.bisect_left(key))


def pointer_to(container: Any, position: int) -> Pointer:
    if type(container) is not SortedDict:
        return container, position
    return container, container.keys()[position] if 0 <= position < len(container) else END


def advanced(pointer: Pointer | None, steps: int) -> Pointer:
    if pointer is None:
        null_pointer()
    if steps == 0:
        return pointer
    if type(pointer[0]) not in (list, SortedDict):
        bad_index(steps, 1, "the variable pointed at")
    return pointer_to(pointer[0], _position(pointer) + steps)


def distance(first: Pointer, last: Pointer) -> int:
    return _position(last) - _position(first)


def end(container: Any) -> Pointer:
    return pointer_to(container, len(container))


def whole(container: Any) -> tuple[Pointer, Pointer]:
    return pointer_to(container, 0), end(container)


def last(items: list[Any]) -> Pointer:
    return valid((items, len(items) - 1))


def span(first: Pointer, last: Pointer) -> slice:
    start, stop = _position(first), _position(last)
    if first[0] is not last[0] or not 0 <= start <= stop <= len(first[0]):
        fail("These two iterators do not mark a range in one container.")
    return slice(start, stop)


def between(first: Pointer, last: Pointer) -> list[Any]:
    items = first[0].values() if type(first[0]) is SortedDict else first[0]
    return list(items[span(first, last)])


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
    del first[0][span(first, following)]
    return first


def insert(pointer: Pointer, value: Any) -> Pointer:
    pointer[0][span(pointer, pointer)] = [value]
    return pointer


def insert_range(pointer: Pointer, first: Pointer, last: Pointer, layout: Any) -> Pointer:
    pointer[0][span(pointer, pointer)] = copied(between(first, last), [layout])
    return pointer


def modf(value: float, whole_part: Pointer) -> float:
    container, key = valid(whole_part)
    fraction, container[key] = math.modf(value)
    return fraction
