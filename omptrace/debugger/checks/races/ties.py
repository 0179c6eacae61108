"""Which instants hold a tie that no priority decided, and other orders for their events."""

from collections.abc import Iterator
from itertools import combinations
from random import Random
from typing import NamedTuple

import numpy as np

from omptrace.core.journal import Journal, Member, Op, Status
from omptrace.core.ordering import OPENMPP
from omptrace.core.replay.calendar import is_queued

MOST_TIED_STEPS = 60_000
LEAST_FOR_EACH_PAIR = 40  # Instants that are replayed for a pair of events, past that limit.
_SYSTEM_PHASES = (1, 2, 3)  # SimEvents documents their order, so it is not arbitrary.

Pair = frozenset[str]


class Firing(NamedTuple):
    """An event of an instant, named so that it is the same in every order."""

    label: str
    entity: int
    nth: int  # How often it has already fired in this instant.


class Order(NamedTuple):
    """Events of one label go together, and among themselves as before, reversed or shuffled."""

    labels: tuple[str, ...]
    kept: frozenset[str]  # The labels whose entities keep their order.
    shuffled: bool = False


class Ties(NamedTuple):
    starts: list[int]  # The first step of each instant to replay.
    left_out: int
    last_step: int  # Up to which the outcomes are compared.


def label_of(member: Member) -> str:
    """In a block model, one name stands for an event of every block."""
    return member.label if member.phase else member.name


def is_arbitrary(member: Member) -> bool:
    return member.phase not in _SYSTEM_PHASES


def arbitrary_ties(journal: Journal, steps: int) -> Ties:
    """The ties in the whole instants among the first steps."""
    fired, times, members = journal.rows_of(Op.FIRE), journal["new"], journal["member"]
    if not len(fired):
        return Ties([], 0, 0)
    cases = journal.rows_of(Op.CASE).searchsorted(fired)
    starts = np.flatnonzero(np.append(True, (np.diff(times[fired]) != 0) | (np.diff(cases) != 0)))
    if steps < len(fired) or journal.status is not Status.FINISHED:
        steps = int(starts[starts.searchsorted(min(steps, len(fired) - 1), "right") - 1])
    tiers = np.array([(m.priority or 0) if is_arbitrary(m) else np.nan for m in journal.members])
    waiting = journal.rows_of(Op.SCHEDULE)
    waiting = waiting[is_queued(journal, waiting)]
    winners, pairs = [np.empty(0, "i8")], [np.empty(0, "i8")]
    for tier in np.unique(tiers[members[fired]]):
        own, rivals = fired[tiers[members[fired]] == tier], waiting[tiers[members[waiting]] == tier]
        if len(own):
            latest = own[np.maximum(own.searchsorted(journal.until[rivals]) - 1, 0)]
            tied = (rivals < latest) & (latest < journal.until[rivals])
            tied &= times[latest] == times[rivals]
            winners.append(fired.searchsorted(latest[tied]))
            pairs.append(members[latest[tied]].astype("i8") << 16 | members[rivals[tied]])
    winner, pair = np.concatenate(winners), np.concatenate(pairs)
    instant, pair = starts.searchsorted(winner[winner < steps], "right") - 1, pair[winner < steps]
    every = np.unique(instant)
    ends = np.append(starts[1:], len(fired))
    sizes = (ends - starts)[every]
    chosen = every[np.cumsum(sizes) - sizes < MOST_TIED_STEPS]
    if len(chosen) < len(every) and journal.info.ordering != OPENMPP.name:
        steps = int(starts[every[len(chosen)]])  # A swap changes who is older in later ties.
    elif len(chosen) < len(every):
        for each in np.unique(pair):
            first = np.unique(instant[pair == each])[:LEAST_FOR_EACH_PAIR]
            sizes = (ends - starts)[first]
            chosen = np.union1d(chosen, first[np.cumsum(sizes) - sizes < MOST_TIED_STEPS // 4])
    if len(chosen):  # What a swap changes shows within its case.
        steps = min(steps, int(cases.searchsorted(cases[starts[chosen[-1]]], "right")))
    return Ties((starts[chosen] + 1).tolist(), len(every) - len(chosen), steps)


def orders(labels: tuple[str, ...], crowded: bool, settled: set[Pair]) -> list[Order]:
    """Few orders that together swap every pair of `labels` that is not settled.

    With three events or more there is a shuffle too: reversing A B A' changes nothing for B.
    """
    kept = frozenset(label for label in labels if frozenset([label]) in settled)
    before = {
        label: [other for other in labels[:place] if frozenset((other, label)) in settled]
        for place, label in enumerate(labels)
    }

    def arranged(wish: list[str]) -> tuple[str, ...]:
        placed: dict[str, None] = {}

        def place(label: str) -> None:
            if label not in placed:
                for other in before[label]:
                    place(other)
                placed[label] = None

        for label in wish:
            place(label)
        return tuple(placed)

    def swapped(order: tuple[str, ...]) -> Iterator[Pair]:
        places = {label: place for place, label in enumerate(order)}
        return (frozenset((a, b)) for a, b in combinations(labels, 2) if places[a] > places[b])

    backwards = list(labels[::-1])
    found = [arranged(backwards)]
    covered = {*settled, *swapped(found[0])}
    for first, second in combinations(labels, 2):
        if frozenset((first, second)) not in covered:
            order = arranged([second, *backwards])
            if fresh := set(swapped(order)) - covered:
                covered |= fresh
                found.append(order)
    result = [Order(order, kept) for order in found]
    if crowded:
        wish = (
            [*labels[1:], labels[0]] if len(labels) < 4 else Random(1).sample(labels, len(labels))
        )
        result.append(Order(arranged(wish), kept, shuffled=True))
    return result
