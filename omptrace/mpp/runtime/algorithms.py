"""Functions of <algorithm> and <numeric>."""

import operator
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import cmp_to_key
from itertools import accumulate, groupby, pairwise
from typing import Any

from omptrace.mpp.runtime.memory import (
    Pointer,
    advanced,
    between,
    copied,
    distance,
    fail,
    filled,
    span,
)

Order = Callable[[Any, Any], bool]
_INSERTION_SORTED = 16  # Up to this length, g++'s std::sort keeps equal items in order.


def _write(items: list[Any], target: Pointer) -> Pointer:
    stop = advanced(target, len(items))
    target[0][span(target, stop)] = items
    return stop


def copy(first: Pointer, last: Pointer, target: Pointer, layout: Any) -> Pointer:
    return _write(copied(between(first, last), [layout]), target)


def partial_sum(first: Pointer, last: Pointer, target: Pointer) -> Pointer:
    return _write(list(accumulate(between(first, last))), target)


def remove_if(first: Pointer, last: Pointer, test: Callable[[Any], bool], layout: Any) -> Pointer:
    return _write(
        copied([item for item in between(first, last) if not test(item)], [layout]), first
    )


def remove(first: Pointer, last: Pointer, unwanted: Any, layout: Any) -> Pointer:
    return remove_if(first, last, lambda item: bool(item == unwanted), layout)


def unique(first: Pointer, last: Pointer, layout: Any) -> Pointer:
    return _write(copied([item for item, _ in groupby(between(first, last))], [layout]), first)


def fill(first: Pointer, last: Pointer, value: Any, layout: Any) -> None:
    first[0][span(first, last)] = filled(distance(first, last), value, layout)


def iota(first: Pointer, last: Pointer, start: Any) -> None:
    first[0][span(first, last)] = [start + step for step in range(distance(first, last))]


def reverse(first: Pointer, last: Pointer) -> None:
    first[0][span(first, last)] = between(first, last)[::-1]


def stable_sort(first: Pointer, last: Pointer, less: Order | None = None) -> None:
    key = cmp_to_key(lambda a, b: -1 if less(a, b) else 0) if less else None
    first[0][span(first, last)] = sorted(between(first, last), key=key)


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
