"""Functions of <algorithm> and <numeric>."""

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from itertools import accumulate, groupby
from typing import Any

from omptrace.mpp.runtime.memory import (
    Pointer,
    advanced,
    between,
    copied,
    distance,
    overwrite,
    pointer_to,
    span,
)
from omptrace.mpp.runtime.sorting import Order, roughly_sort, stably_sorted


def _write(items: list[Any], target: Pointer, layout: Any = None) -> Pointer:
    """Assign item by item, so that a reference goes on referring to its position."""
    container, stop = target[0], advanced(target, len(items))
    for index, item in enumerate(copied(items, [layout]), span(target, stop).start):
        container[index] = item if layout is None else overwrite(item, container[index], layout)
    return stop


def _places(first: Pointer, last: Pointer) -> Iterator[Pointer]:
    positions = span(first, last)
    return (pointer_to(first[0], at) for at in range(positions.start, positions.stop))


def for_each(first: Pointer, last: Pointer, step: Callable[[Any, Any], Any]) -> None:
    for place in _places(first, last):
        step(*place)


def transform(
    first: Pointer,
    last: Pointer,
    target: Pointer,
    step: Callable[[Any, Any], Any],
    test: Callable[[Any], bool] | None,
    layout: Any,
) -> Pointer:
    """A target with no key is a back_inserter."""
    for container, key in _places(first, last):
        if test is None or test(container[key]):
            if target[1] is None:
                target[0].append(step(container, key))
            else:
                target = _write([step(container, key)], target, layout)
    return target


def partial_sum(first: Pointer, last: Pointer, target: Pointer) -> Pointer:
    return _write(list(accumulate(between(first, last))), target)


def remove_if(first: Pointer, last: Pointer, test: Callable[[Any], bool], layout: Any) -> Pointer:
    return _write([item for item in between(first, last) if not test(item)], first, layout)


def remove(first: Pointer, last: Pointer, unwanted: Any, layout: Any) -> Pointer:
    return remove_if(first, last, lambda item: bool(item == unwanted), layout)


def unique(first: Pointer, last: Pointer, layout: Any) -> Pointer:
    return _write([item for item, _ in groupby(between(first, last))], first, layout)


def fill(first: Pointer, last: Pointer, value: Any, layout: Any) -> None:
    _write([value] * distance(first, last), first, layout)


def fill_n(first: Pointer, count: int, value: Any, layout: Any) -> None:
    fill(first, advanced(first, max(count, 0)), value, layout)


def iota(first: Pointer, last: Pointer, start: Any) -> None:
    _write([start + step for step in range(distance(first, last))], first)


def reverse(first: Pointer, last: Pointer, layout: Any) -> None:
    _write(between(first, last)[::-1], first, layout)


def stable_sort(layout: Any, first: Pointer, last: Pointer, less: Order | None = None) -> None:
    _write(stably_sorted(between(first, last), less), first, layout)


def sort(layout: Any, first: Pointer, last: Pointer, less: Order | None = None) -> None:
    items = between(first, last)
    if less:  # Without one, items that tie are the same.
        roughly_sort(items, 0, len(items), 2 * (len(items).bit_length() - 1), less)
    _write(stably_sorted(items, less), first, layout)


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
