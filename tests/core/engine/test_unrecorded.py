"""A run that is not recorded is the same run, and recording can take it up at any step."""

from pathlib import Path

import numpy as np
import pytest

from omptrace.core.engine.options import RunOptions
from omptrace.core.engine.recorder import Detail
from omptrace.core.journal import Journal, Op, Status
from omptrace.core.journal.schema import SITE_OPS, TEXT_OPS
from omptrace.core.replay.calendar import Calendar
from omptrace.core.replay.entities import History, present
from omptrace.debugger.loading import open_journal, start_run

MPP = Path(__file__).parents[2] / "mpp"
RUNS = [
    *((MPP / "probes" / name, {}) for name in ("Careers", "Contagion", "Memory", "Wards")),
    (MPP / "cases" / "ClassicLoop", {}),
    *(("contagion", {"tie_policy": policy}) for policy in ("openmpp", "fifo", "lifo", "random")),
    *((name, {}) for name in ("hazards", "families", "mmc-queue")),
    ("mmc-queue", {"settings": {"execution_order": "randomized"}}),
]


def facts(journal, first_step):
    for number in range(journal.fire_row(first_step), len(journal)):
        row = journal.row(number)
        ref = journal.sites[row.ref] if row.op in SITE_OPS and row.ref >= 0 else None
        ref = journal.text(row) if row.op in TEXT_OPS else ref
        yield row.op, row.member, row.entity, row.flags, ref, repr(row.old), repr(row.new)


def state(journal, step):
    """The calendar and every attribute, just before a step."""
    position, calendar = journal.fire_row(step), Calendar(journal)
    calendar.move_to(position)
    values = {
        (entity, journal.members[member]): repr(journal.row(row).new + 0.0)
        for entity in journal["entity"][present(journal, position)].tolist()
        for member, row in History(journal, entity).state(position).items()
        if journal.members[member].role in ("attribute", "link")
    }
    return [(row.member, row.entity, row.new) for row in map(journal.row, calendar)], values


@pytest.mark.parametrize(("target", "options"), RUNS, ids=str)
def test_recording_from_a_step_gives_the_rest_of_the_whole_run(target, options):
    options = RunOptions(**options)
    whole = open_journal(target, options, 300)
    skipped = whole.steps // 2
    run = start_run(target, options)
    run.set_detail(Detail.FAULTS)
    run.advance(skipped)
    names = run.drain()
    assert len(names) == 0
    run.set_detail(Detail.ALL)
    late = Journal([names, *run.chunks(whole.steps - skipped)])
    assert list(facts(late, 1)) == list(facts(whole, skipped + 1))
    assert state(late, 1) == state(whole, skipped + 1)


def test_the_tables_detail_keeps_every_increment_and_only_case_rows():
    whole = open_journal("families", steps=400)
    run = start_run("families")
    run.set_detail(Detail.TABLES)
    lean = Journal(run.chunks(400))
    assert set(lean["op"]) == {Op.CASE}
    assert len(whole.increments.amounts)
    assert np.array_equal(lean.increments.amounts, whole.increments.amounts)
    assert np.array_equal(lean.increments.records["cell"], whole.increments.records["cell"])


def test_a_run_that_was_unrecorded_has_no_increments_from_then_on():
    """Its tables were not followed, so any would be wrong."""
    run = start_run("families")
    run.set_detail(Detail.FAULTS)
    run.advance(20)
    names = run.drain()
    run.set_detail(Detail.ALL)
    assert not len(Journal([names, *run.chunks(400)]).increments.records)


def test_an_unrecorded_run_still_reports_its_error():
    target = MPP / "probes" / "ErrPast"
    whole, run = open_journal(target), start_run(target)
    run.set_detail(Detail.FAULTS)
    lean = Journal(run.chunks())
    assert lean.status is Status.FAILED
    assert lean.text(lean.row(0)) == whole.text(whole.row(len(whole) - 1))


def test_a_run_rests_before_the_first_event_at_a_time():
    whole, run = open_journal("contagion"), start_run("contagion")
    times = whole["new"][whole.rows_of(Op.FIRE)]
    time = times[len(times) // 2]
    run.advance(10**9, before=time)
    assert run.steps == np.sum(times < time)
