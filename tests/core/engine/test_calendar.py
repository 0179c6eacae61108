"""Holding back most of a large calendar never changes the order in which events fire."""

from heapq import heappop, heappush
from math import inf
from random import Random

import numpy as np
import pytest

from omptrace.core.engine import calendar as calendar_module
from omptrace.core.engine import kernel
from omptrace.core.engine.calendar import ACTION, Calendar, TieScheduler
from omptrace.core.engine.options import RunOptions
from omptrace.debugger.loading import open_journal, start_run

DELAYS = {
    "spread": lambda random: random.expovariate(1),
    "tied": lambda random: random.choice([0.0, 0.5, 1.0, 1.0]),
    "on the edges of buckets": lambda random: random.randrange(64) / 32,
    "of any size": lambda random: 10.0 ** random.randrange(-20, 308),
}


@pytest.fixture
def crowded_early(monkeypatch):
    for module in (calendar_module, kernel):
        monkeypatch.setattr(module, "CROWDED", 4)
    monkeypatch.setattr(calendar_module, "_STEPS_BETWEEN_COUNTS", 16)


@pytest.mark.parametrize("start", [0.0, -7.25, 2020.0, 1e17])
@pytest.mark.parametrize("delay", DELAYS.values(), ids=DELAYS)
def test_entries_come_out_in_the_order_of_a_plain_heap(crowded_early, delay, start):
    random, calendar, plain, now = Random(1), Calendar(), [], start
    has_held = False
    for step in range(1500):
        for number in range(random.randrange(3) if step % 100 else 40):
            time, row = min(now + delay(random), 1.7e308), 50 * step + number
            entry = [time, random.randrange(2), 0, random.randrange(99), row, True, None, 0, 0]
            heappush(plain, entry)
            if time < calendar.horizon or random.random() < 0.1:
                heappush(calendar.heap, entry)
            elif time < calendar.far:
                calendar.later[time + calendar.offset].append(entry)
            else:
                calendar.distant.append(entry)
        if plain and random.random() < 0.2:
            random.choice(plain)[ACTION] = None
        calendar.tidy(step)
        has_held |= calendar.horizon < inf
        while plain and not plain[0][ACTION]:
            heappop(plain)
        assert calendar.next_time() == (plain[0][0] if plain else inf)
        if plain:
            assert sorted(calendar.tied()) == sorted(
                e for e in plain if e[5] and e[0] == plain[0][0]
            )
            now = plain[0][0]
            assert heappop(calendar.heap) is heappop(plain)
    assert has_held


@pytest.mark.parametrize("policy", ["openmpp", "lifo", "random"])
def test_a_run_is_the_same_when_entries_are_held_back(request, policy):
    options = RunOptions({"Founders": 40}, tie_policy=policy)
    plain = open_journal("contagion", options)
    request.getfixturevalue("crowded_early")
    held = open_journal("contagion", options)
    for name in ("op", "member", "entity", "cause", "ref", "new"):
        assert np.array_equal(held[name], plain[name], equal_nan=True)


def test_a_tool_is_given_the_ties_that_are_held_back(crowded_early):
    calendar = Calendar()
    entries = [[float(number // 20), 0, 0, number, 0, True, None, 0, 0] for number in range(60)]
    calendar.heap += entries
    calendar.tidy(0)
    assert len(calendar.heap) < 20
    assert TieScheduler(calendar).take_due() == entries[:20]


def test_a_case_begins_with_nothing_held_from_the_last(crowded_early):
    run = start_run("contagion", RunOptions({"Founders": 40}))
    run.advance(1)
    assert run.calendar.later
    run.begin_case(1, 1)
    assert not run.calendar.pending()
