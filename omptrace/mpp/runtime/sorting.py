"""std::sort and heaps. Items that tie come out in the order that g++'s library gives them."""

from collections.abc import Callable
from functools import cmp_to_key
from typing import Any

from omptrace.mpp.runtime.memory import fail

Order = Callable[[Any, Any], bool]
Heap = list[Any]  # A std::priority_queue: its order, then the list of its items.
_INSERTION_SORTED = 16


def stably_sorted(items: list[Any], less: Order | None) -> list[Any]:
    return sorted(items, key=cmp_to_key(lambda a, b: -1 if less(a, b) else 0) if less else None)


def roughly_sort(items: list[Any], start: int, stop: int, depth: int, less: Order) -> None:
    """Introsort, up to its last pass. That one is an insertion sort, and so is stable."""
    while stop - start > _INSERTION_SORTED:
        if depth == 0:
            items[start:stop] = _heap_sorted(items[start:stop], less)
            return
        depth -= 1
        cut = _partition(items, start, stop, less)
        roughly_sort(items, cut, stop, depth, less)
        stop = cut


def _partition(items: list[Any], start: int, stop: int, less: Order) -> int:
    a, b, c = start + 1, (start + stop) // 2, stop - 1
    if less(items[a], items[b]):
        median = b if less(items[b], items[c]) else c if less(items[a], items[c]) else a
    else:
        median = a if less(items[a], items[c]) else c if less(items[b], items[c]) else b
    pivot = items[median]
    items[start], items[median] = pivot, items[start]
    low, high = start + 1, stop - 1
    while True:
        while low < len(items) and less(items[low], pivot):
            low += 1
        while high >= 0 and less(pivot, items[high]):
            high -= 1
        if high < 0 or low == len(items):
            fail("The comparison given to std::sort is true for equal items. Use < and not <=.")
        if low >= high:
            return low
        items[low], items[high] = items[high], items[low]
        low, high = low + 1, high - 1


def _rise(items: list[Any], hole: int, top: int, item: Any, less: Order) -> None:
    while hole > top and less(items[parent := (hole - 1) // 2], item):
        items[hole], hole = items[parent], parent
    items[hole] = item


def _settle(items: list[Any], top: int, item: Any, less: Order) -> None:
    """Move a hole down to a leaf, then let the item rise from there."""
    hole = top
    while (child := 2 * hole + 1) < len(items):
        if child + 1 < len(items) and not less(items[child + 1], items[child]):
            child += 1
        items[hole], hole = items[child], child
    _rise(items, hole, top, item, less)


def heap_push(heap: Heap, item: Any) -> None:
    less, items = heap
    items.append(item)
    _rise(items, len(items) - 1, 0, item, less)


def heap_pop(heap: Heap) -> Any:
    less, items = heap
    if not items:
        fail("An item was removed from an empty container.")
    greatest, last = items[0], items.pop()
    if items:
        _settle(items, 0, last, less)
    return greatest


def _heap_sorted(items: list[Any], less: Order) -> list[Any]:
    for top in reversed(range(len(items) // 2)):
        _settle(items, top, items[top], less)
    return [heap_pop([less, items]) for _ in range(len(items))][::-1]
