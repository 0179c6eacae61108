"""What-if changes in the middle of a block model's run."""

import json

import pytest
from block_runs import arrivals_at, run

from omptrace.blocks import (
    Constant,
    EnabledGate,
    EntitySink,
    PriorityQueue,
    ScheduleTimeout,
    SetAttribute,
    SingleServer,
)
from omptrace.core.engine.options import Change, Intervention
from omptrace.core.journal import Op


def test_a_new_priority_reorders_pending_and_later_events():
    what = Intervention(5, Change.PRIORITY, "EntityGeneration", value="3")
    assert run("dd1-tie", what).changes("Queue", "n") == [(1, 1), (1, 0)]


def test_a_priority_parameter_does_the_same():
    what = Intervention(5, Change.PARAMETER, "generation_priority", value="3")
    assert run("dd1-tie", what).changes("Queue", "n") == [(1, 1), (1, 0)]


def test_a_priority_takes_an_event_out_of_its_system_phase():
    what = Intervention(2, Change.PRIORITY, "Gate", value="1")
    assert run("gate-priority", what).times("Sink").count(5) == 5


def test_another_tied_event_can_go_first():
    what = Intervention(2, Change.FIRST, "ServiceCompletion", entity=3)
    assert run("dd1-tie", what).changes("Queue", "n")[0] == (2, 1)


def test_more_servers_take_in_those_who_wait():
    settings = {"servers": 1, "mean_service": 1000.0, "end_time": 20}
    result = run("mmc-queue", Intervention(8, Change.PARAMETER, "servers", value="4"), **settings)
    now = result.time(result.rows(Op.INTERVENE)[0])
    assert result.times("Tellers") == [0, now, now, now]


def shut_gate():
    gate = Constant("Allowed", value=0) >> EnabledGate("Gate")
    line = arrivals_at(1, 2, 3) >> SetAttribute("Set", attributes={"rank": 5})
    line >> PriorityQueue("Queue", sort_by="rank") >> gate >> EntitySink("Sink")


def test_an_attribute_and_a_signal_can_be_set():
    ids = run(shut_gate).ids
    result = run(
        shut_gate,
        Intervention(3, Change.ATTRIBUTE, "rank", len(ids) + 2, "1"),
        Intervention(3, Change.ATTRIBUTE, "out", ids["Allowed"], "1"),
    )
    assert result.arrivals("Sink") == [(2, 2), (2, 1), (3, 3)]


def test_an_event_can_be_cancelled_after_its_priority_changed():
    def build():
        server = SingleServer("Server", service_time=2)
        arrivals_at(1) >> ScheduleTimeout("Limit", interval=5) >> server >> EntitySink("Sink")

    result = run(build, Intervention(2, Change.PRIORITY, "Timeout", value="1"))
    assert not result.rows(Op.FIRE, name="Timeout")
    assert [row.member.priority for row in result.rows(Op.CANCEL)] == [700, 1]


@pytest.mark.parametrize(
    ("what", "message"),
    [
        (Intervention(2, Change.ATTRIBUTE, "n", 2, "3"), 'n of FifoQueue "Queue" cannot be set'),
        (Intervention(2, Change.ATTRIBUTE, "size", 5, "3"), "no attribute size"),
        (Intervention(2, Change.ATTRIBUTE, "size", 99, "3"), "not present"),
        (Intervention(2, Change.PRIORITY, "EntityRequest", value="3"), "takes no priority"),
        (Intervention(2, Change.PRIORITY, "ServiceCompletion", value="0"), "from 1"),
        (Intervention(2, Change.PARAMETER, "seed", value="3"), "before the run"),
        (Intervention(2, Change.PARAMETER, "period", value="-1"), "at least 0"),
    ],
)
def test_a_change_that_cannot_be_made_says_why(what, message):
    assert message in run("dd1-tie", what, fails=True).error


def test_check_finds_a_race_between_equal_priorities_and_none_when_they_differ(cli):
    equal = [f"--set={block}_priority=1" for block in ("top", "bottom", "switch")]
    findings = json.loads(cli("check", "switch-race", "--json", *equal).out)["findings"]
    assert {finding["kind"] for finding in findings} == {"order-sensitive"}
    assert cli("check", "switch-race").status == 0


def test_diff_finds_the_first_tie_that_goes_the_other_way(cli, tmp_path):
    other = tmp_path / "other.parquet"
    cli("run", "dd1-tie", "--set", "generation_priority=3", "-o", other)
    result = cli("diff", "dd1-tie", other)
    assert result.status == 1
    assert "step 2" in result.out
