"""Lays out a directed graph in columns, left to right, with few crossings."""

from collections import defaultdict
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from statistics import fmean
from typing import NamedTuple

Pair = tuple[int, int]
Slot = int | tuple[Pair, int]  # A node, or where a long edge passes through a column.
_PASSAGE = 0.35  # The height that a passing edge takes, in rows.
_SWEEPS = 4


class Part(NamedTuple):
    """A connected part of the graph. Places are (column, row), and rows need not be whole."""

    nodes: dict[int, tuple[int, float]]
    passages: dict[Pair, list[tuple[int, float]]]
    height: float


def lay_out(nodes: Iterable[int], edges: Iterable[Pair]) -> list[Part]:
    """The parts, largest first. Nodes that nothing depends on are in a part's last column."""
    groups = {node: [node] for node in sorted(nodes)}
    edges = sorted(edges)
    for pair in edges:
        smaller, larger = sorted((groups[node] for node in pair), key=len)
        if smaller is not larger:
            larger += smaller
            groups.update(dict.fromkeys(smaller, larger))
    own_edges = defaultdict(list)
    for pair in edges:
        own_edges[groups[pair[0]][0]].append(pair)
    parts = {group[0]: group for group in groups.values()}
    ordered = sorted(parts.items(), key=lambda part: (-len(part[1]), min(part[1])))
    return [_lay_out_part(sorted(group), own_edges[first]) for first, group in ordered]


def _columns(nodes: list[int], edges: list[Pair]) -> dict[int, int]:
    """Each node as far right as it can be. One edge of each cycle is left to run backwards."""
    readers: dict[int, list[int]] = {node: [] for node in nodes}
    for source, reader in edges:
        readers[source].append(reader)
    while True:
        try:
            order = list(TopologicalSorter(readers).static_order())
            break
        except CycleError as error:
            reader, source = error.args[1][:2]
            readers[source].remove(reader)
    depth: dict[int, int] = {}
    for node in order:
        depth[node] = max((depth[reader] + 1 for reader in readers[node]), default=0)
    deepest = max(depth.values())
    return {node: deepest - depth[node] for node in nodes}


def _lay_out_part(nodes: list[int], edges: list[Pair]) -> Part:
    column_of = _columns(nodes, edges)
    columns: list[list[Slot]] = [[] for _ in range(max(column_of.values()) + 1)]
    for node in nodes:
        columns[column_of[node]].append(node)
    left: dict[Slot, list[Slot]] = defaultdict(list)
    right: dict[Slot, list[Slot]] = defaultdict(list)
    crossed = {pair: range(column_of[pair[0]] + 1, column_of[pair[1]]) for pair in edges}
    for pair in edges:
        if column_of[pair[0]] < column_of[pair[1]]:
            passages: list[Slot] = [(pair, column) for column in crossed[pair]]
            for column, slot in zip(crossed[pair], passages, strict=True):
                columns[column].append(slot)
            for one, other in pairwise([pair[0], *passages, pair[1]]):
                right[one].append(other)
                left[other].append(one)
    height = max(sum(map(_size, column)) for column in columns)
    rows: dict[Slot, float] = {}
    for slots in columns:
        rows |= _spread(dict.fromkeys(slots, height / 2), height)
    for _ in range(_SWEEPS):
        for sweep, neighbours in ((columns[1:], left), (columns[-2::-1], right)):
            for slots in sweep:
                slots.sort(key=rows.__getitem__)
                wanted = {s: fmean(rows[other] for other in neighbours[s] or [s]) for s in slots}
                rows |= _spread(wanted, height)
    return Part(
        {node: (column_of[node], rows[node]) for node in nodes},
        {pair: [(column, rows[pair, column]) for column in crossed[pair]] for pair in edges},
        height,
    )


def _size(slot: Slot) -> float:
    return 1.0 if isinstance(slot, int) else _PASSAGE


def _spread(wanted: dict[Slot, float], height: float) -> dict[Slot, float]:
    """The middles nearest to those wanted at which nothing overlaps or sticks out."""
    order = sorted(wanted, key=wanted.__getitem__)
    packed, used = {}, 0.0
    runs: list[tuple[float, int]] = []  # Slots that touch: their summed shifts, and how many.
    for slot in order:
        packed[slot] = used + _size(slot) / 2
        used += _size(slot)
        total, count = wanted[slot] - packed[slot], 1
        while runs and runs[-1][0] / runs[-1][1] > total / count:
            total, count = total + runs[-1][0], count + runs.pop()[1]
        runs.append((total, count))
    shifts = (min(max(total / n, 0), height - used) for total, n in runs for _ in range(n))
    return {slot: packed[slot] + shift for slot, shift in zip(order, shifts, strict=True)}
