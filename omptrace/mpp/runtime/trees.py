"""std::map, std::set, std::multimap and std::multiset.

A set holds each item under its key, and a map holds the pair [key, value]. Where keys may repeat,
an item is held under (key, n), and n rises in order of insertion.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any

from sortedcontainers import SortedDict

from omptrace.mpp.runtime.memory import END, Pointer, fail, pointer_to


def _keyed(key: Any) -> Any:
    return tuple(map(_keyed, key)) if type(key) is list else key


def _span(items: Any, key: Any, kind: str) -> tuple[int, int]:
    """The positions of the items that have a key."""
    key = _keyed(key)
    low, high = ((key, 0), (key, math.inf)) if "multi" in kind else (key, key)
    return items.bisect_left(low), items.bisect_right(high)


def tree(items: Iterable[Any], kind: str) -> Any:
    made: Any = SortedDict()
    for item in items:
        tree_insert(made, item, kind)
    return made


def tree_insert(items: Any, item: Any, kind: str) -> Any:
    key = _keyed(item[0] if kind.endswith("map") else item)
    if "multi" not in kind:
        is_new = key not in items
        items.setdefault(key, item)
        return [(items, key), is_new]
    start, stop = _span(items, key, kind)
    key = key, items.keys()[stop - 1][1] + 1 if stop > start else 0
    items[key] = item
    return items, key


def tree_entry(items: Any, key: Any, make: Callable[[], Any]) -> Any:
    return items.get(held := _keyed(key)) or items.setdefault(held, [key, make()])


def tree_at(items: Any, key: Any) -> Pointer:
    if (key := _keyed(key)) not in items:
        fail(f"The map has no key {key!r}.")
    return items[key], 1


def tree_count(items: Any, key: Any, kind: str) -> int:
    return len(range(*_span(items, key, kind))) if "multi" in kind else int(_keyed(key) in items)


def tree_find(items: Any, key: Any, kind: str) -> Pointer:
    if not tree_count(items, key, kind):
        return items, END
    return tree_range(items, key, kind)[0] if "multi" in kind else (items, _keyed(key))


def tree_range(items: Any, key: Any, kind: str) -> list[Pointer]:
    return [pointer_to(items, position) for position in _span(items, key, kind)]


def tree_erase(items: Any, key: Any, kind: str) -> int:
    found = items.keys()[slice(*_span(items, key, kind))]
    for each in found:
        del items[each]
    return len(found)
