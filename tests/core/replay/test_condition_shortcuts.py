"""Screening entities and keeping only their latest rows must never change a condition's hits."""

import random

import numpy as np
import pytest
from generated_models import runs
from hypothesis import given, settings

from omptrace.core.formats.trace_file import read_trace, write_trace
from omptrace.core.journal import Journal, Op, Role
from omptrace.core.journal.clocks import clocks_of
from omptrace.core.replay.breakpoints import expression
from omptrace.core.replay.breakpoints.breakpoint import Hits
from omptrace.debugger.loading import open_journal


def conditions(journal, count, seed=1):
    """Their thresholds are values that some entity had, or the next number to either side."""
    choose = random.Random(seed)
    rows = np.flatnonzero(journal["entity"] > 0)
    clocks = clocks_of(journal).at(journal["entity"][rows], rows)
    values = {name: each[np.isfinite(each)] for name, each in clocks._asdict().items()}
    kind = journal.row(journal.rows_of(Op.FIRE)[-1]).member.kind
    shown = {n: m for n, m in enumerate(journal.members) if m.kind == kind and not m.hidden}
    for number, member in shown.items():
        own = journal.with_op(np.flatnonzero(journal["member"] == number), Op.CHANGE)
        if member.role is Role.ATTRIBUTE and member.name.isidentifier() and len(own):
            values.setdefault(member.name, np.nan_to_num(journal["new"][own], posinf=0, neginf=0))
    events = [member.name for member in shown.values() if member.role is Role.EVENT]
    names = ["age", "age", *(name for name in values if len(values[name]))]

    def part(depth):
        name, luck = choose.choice(names), choose.random()
        if depth and luck < 0.7:
            parts = (part(depth - 1) for _ in range(choose.randint(2, 3)))
            joined = choose.choice([" and ", " and ", " or "]).join(parts)
            return f"{'not ' * (luck < 0.1)}({joined})"
        if events and luck > 0.9:
            return f"event {choose.choice(['==', '==', '!='])} {choose.choice(events)}"
        value = float(choose.choice(values[name]))
        value = float(np.nextafter(value, value + choose.choice([0, 0, 0, -1, 1])))
        name = choose.choice([name] * 9 + [f"{name} % 1", f"{name} + {choose.choice(names)}"])
        return f"{name} {choose.choice(['>', '>=', '<', '<=', '==', '!='])} {value!r}"

    return [part(choose.randint(0, 2)) for _ in range(count)]


def found(journal, text, stride):
    hits = Hits(journal, text)
    hits.check()
    while not hits.done:
        hits.advance(stride)
    return sorted(
        zip(*(c.tolist() for c in (hits.positions, hits.rows, hits.entities)), strict=True)
    )


def assert_shortcuts_change_nothing(journal, count, stride):
    for text in conditions(journal, count):
        with pytest.MonkeyPatch.context() as plain:
            plain.setattr(expression._Screen, "may_hold", lambda *_: None)
            plain.setattr(expression._Screen, "always_holds", lambda *_: np.empty(0, "i8"))
            expected = found(journal, text, len(journal))
        with pytest.MonkeyPatch.context() as short:
            short.setattr("omptrace.core.replay.breakpoints.long_cases._ROWS_AN_ENTITY", 0)
            assert found(journal, text, stride) == expected, text


@settings(max_examples=30, derandomize=True)
@given(runs())
def test_a_generated_model_has_the_same_hits(record):
    assert_shortcuts_change_nothing(record().journal, 6, 60)


@pytest.mark.parametrize("example", ["contagion", "twirl", "hazards"])
def test_an_example_and_its_trace_have_the_same_hits(tmp_path, example):
    journal = open_journal(example)
    write_trace(journal.chunks(), tmp_path / "run.csv")
    for each in (journal, Journal(read_trace(tmp_path / "run.csv"))):
        assert_shortcuts_change_nothing(each, 25, len(each) // 8)
