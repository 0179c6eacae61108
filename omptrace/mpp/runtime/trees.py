"""std::map and std::set."""

from collections.abc import Iterable
from typing import Any

from sortedcontainers import SortedDict

from omptrace.mpp.runtime.memory import END, Pointer, fail, pointer_to


def keyed(key: Any) -> Any:
    return tuple(key) if type(key) is list else key


def tree(items: Iterable[Any]) -> Any:
    """A set holds each key under itself, and a map holds the pair [key, value] under its key."""
    made: Any = SortedDict()
    for item in items:
        tree_insert(made, item)
    return made


def tree_insert(items: Any, item: Any) -> list[Any]:
    key = keyed(item[0]) if type(item) is list else item
    is_new = key not in items
    items.setdefault(key, item)
    return [(items, key), is_new]


def tree_entry(items: Any, key: Any, default: Any) -> Any:
    return items.get(key) or items.setdefault(
        key, [list(key) if type(key) is tuple else key, default]
    )


def tree_at(items: Any, key: Any) -> Pointer:
    if key not in items:
        fail(f"The map has no key {key!r}.")
    return items[key], 1


def tree_find(items: Any, key: Any) -> Pointer:
    return items, key if key in items else END


def tree_bound(items: Any, key: Any, *, after: bool) -> Pointer:
    return pointer_to(items, items.bisect_right(key) if after else items.bisect_left(key))


def tree_erase(items: Any, key: Any) -> int:
    return int(items.pop(key, END) is not END)
