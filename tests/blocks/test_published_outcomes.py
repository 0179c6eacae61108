"""Twelve worked examples from MathWorks' documentation. Derived outcomes are marked so."""

from collections import defaultdict

import pytest
from block_runs import arrivals_at, run, sequence

from omptrace.blocks import (
    CancelTimeout,
    EntitySink,
    FifoQueue,
    FunctionCaller,
    GetAttribute,
    Inport,
    OutputSwitch,
    ReleaseGate,
    ScheduleTimeout,
    SetAttribute,
    SingleServer,
    StepSignal,
    Subsystem,
    TimeBasedGenerator,
)
from omptrace.core.journal import Op

GENERATION, COMPLETION = "EntityGeneration", "ServiceCompletion"


def by_instant(changes):
    values = defaultdict(list)
    for time, value in changes:
        values[round(time, 9)].append(value)
    return dict(values)


def test_t1_the_calendar_of_a_small_queue():
    def build():
        server = SingleServer("Server")
        sequence(1.3, 2.0, 0.7) >> server.t
        arrivals_at(0.9, 1.7, 3.8, 3.9, 6) >> FifoQueue("Queue") >> server >> EntitySink("Sink")

    result = run(build)
    assert result.calendar_after(0) == [(0.9, GENERATION)]
    assert result.arrivals("Queue")[0] == result.arrivals("Server")[0] == (0.9, 1)
    scheduled = [row for row in result.rows(Op.SCHEDULE) if result.time(row) == 0.9]
    assert [(round(row.new, 9), row.member.name) for row in scheduled] == [
        (2.2, COMPLETION),
        (1.7, GENERATION),
    ]
    assert result.calendar_after(1.8) == [(2.2, COMPLETION), (3.8, GENERATION)]
    assert result.calendar_after(2.3) == [(3.8, GENERATION), (4.2, COMPLETION)]
    # Derived.
    assert result.calendar_after(3.85) == [(3.9, GENERATION), (4.2, COMPLETION)]
    assert result.calendar_after(4) == [(4.2, COMPLETION), (6, GENERATION)]
    assert result.times("Sink")[:3] == pytest.approx([2.2, 4.2, 4.9])


def test_t2a_the_queue_stays_empty_when_completion_goes_first():
    result = run("dd1-tie", generation_priority=2, completion_priority=1)
    assert result.final("Sink", "a") == 20
    assert result.changes("Queue", "n") == []


def test_t2b_the_queue_fills_and_empties_at_each_tie_when_generation_goes_first():
    result = run("dd1-tie", generation_priority=1, completion_priority=2)
    assert by_instant(result.changes("Queue", "n")) == {time: [1, 0] for time in range(1, 21)}


def test_t2c_equal_priorities_in_randomized_order_give_a_mixture():
    result = run("dd1-tie", completion_priority=1, execution_order="randomized")
    instants = by_instant(result.changes("Queue", "n"))
    assert 0 < len(instants) < 20
    assert all(values == [1, 0] for values in instants.values())


def queue_lengths(period):
    def build():
        server = SingleServer("Server", service_time=1)
        generator = TimeBasedGenerator("Gen", interval=period)
        generator >> FifoQueue("Queue") >> server >> EntitySink("Sink")

    return by_instant(run(build, end_time=9.5).changes("Queue", "n"))


def test_t3_a_slightly_faster_generator_fills_the_queue_at_times():
    assert any(values[-1] > 0 for values in queue_lengths(0.85).values())


def test_t3_a_slower_generator_never_leaves_anything_waiting():
    assert all(values[-1] == 0 for values in queue_lengths(1.1).values())


def test_t3_times_that_differ_by_rounding_are_one_instant():
    # A later edition's queue also rises and falls at time 0; the 2008 queue, as T2 needs, does not.
    lengths, length, rises, falls = queue_lengths(0.3), 0, [], []
    for time, values in lengths.items():
        for value in values:
            (rises if value > length else falls).append(time)
            length = value
    assert rises == [round(0.3 * count, 9) for count in range(1, 32)]
    assert falls == list(range(1, 10))
    for time in (3, 6, 9):
        assert lengths[time][0] == lengths[time][1] + 1


def test_t4_the_gate_opens_at_sys1_and_requests_at_sys2():
    result = run("gate-priority")
    rows = result.rows(Op.FIRE, Op.OPERATION, Op.SCHEDULE, Op.CHANGE)
    story = iter(
        (row.op, row.member.name, row.new if row.op is Op.CHANGE else row.member.phase)
        for row in rows
        if result.time(row) == 5
    )
    for expected in [
        (Op.CHANGE, "n", 5),
        (Op.OPERATION, "SubsystemExecution", 1),
        (Op.SCHEDULE, "Gate", 2),
        (Op.FIRE, "Gate", 2),
        (Op.OPERATION, "EntityDestruction", 1),
        (Op.SCHEDULE, "EntityRequest", 3),
        (Op.CHANGE, "n", 4),
        (Op.OPERATION, "SubsystemExecution", 1),
    ]:
        assert expected in story  # Consumes the story, so the order counts.


@pytest.mark.parametrize(("priority", "leaving"), [(0, 1), (1, 5)])
def test_t4_the_option_decides_how_many_leave(priority, leaving):
    # The numbers are derived; only the dependence is published.
    assert run("gate-priority", gate_priority=priority).times("Sink").count(5) == leaving


@pytest.mark.parametrize(("release", "passes"), [(None, []), (100, []), (900, [2])])
def test_t5_an_entity_passes_only_if_its_completion_precedes_the_release(release, passes):
    def build():
        gate = ReleaseGate("Gate", priority=release)
        StepSignal("Step", values=[0, 1], times=[2]) >> gate.vc
        arrivals_at(1) >> SingleServer("Server", service_time=1) >> gate >> EntitySink("Sink")

    assert run(build).times("Sink") == passes


def sources(result):
    source = result.attribute("Source")
    return by_instant((time, source[entity]) for time, entity in result.arrivals("Sink"))


def test_t6_port_selection_goes_first_at_the_switch():
    result = run("switch-race", end_time=3)
    for time in (1, 2, 3):
        numeric = [row for row in result.events(time) if row.member.phase == 4]
        assert [result.names[row.entity] for row in numeric] == ["Switch", "Top", "Bottom"]
    assert sources(result) == {1: [2], 2: [1, 1], 3: [2, 2]}  # Derived.


def test_t6_a_late_switch_changes_the_departures():
    result = run("switch-race", end_time=3, switch_priority=400)
    assert sources(result) == {1: [1, 2], 2: [2, 1], 3: [1, 2]}  # Derived.


@pytest.mark.parametrize(("stored", "ports"), [(False, [5, 1, 2, 3, 4]), (True, [1, 2, 3, 4, 5])])
def test_t7_a_route_is_stale_unless_the_entity_is_stored_first(stored, ports):
    def build():
        mark = SetAttribute("Set", attributes={"route": None})
        read = GetAttribute("Get", attributes=["route"])
        switch = OutputSwitch("Switch", outputs=5, by="signal", initial_port=5)
        sequence(10, 20, 30, 40, 50) >> mark.route
        read.route >> Subsystem("Port", function=lambda route: route / 10) >> switch.p
        last = arrivals_at(1, 2, 3, 4, 5) >> mark >> read
        (last >> SingleServer("Hold", service_time=0) if stored else last) >> switch
        for port in range(1, 6):
            switch[f"OUT{port}"] >> EntitySink(f"Sink {port}")

    result = run(build)
    used = {entity: p for p in range(1, 6) for _, entity in result.arrivals(f"Sink {p}")}
    assert [used[entity] for entity in range(1, 6)] == ports


def test_t8_the_departure_count_is_stale_on_the_way():
    def build():
        generator = TimeBasedGenerator("Gen", interval=1)
        mark = SetAttribute("Set", attributes={"INDEX": None})
        generator.d >> mark.INDEX
        generator >> mark >> EntitySink("Sink")

    assert run(build, end_time=3).attribute("INDEX") == {1: 0, 2: 1, 3: 2, 4: 3}


def test_t9_a_hand_over_shows_every_value_of_the_instant():
    def build():
        server = SingleServer("Server", service_time=2)
        arrivals_at(1, 2) >> FifoQueue("Queue") >> server >> EntitySink("Sink")

    assert by_instant(run(build).changes("Server", "n")) == {1: [1], 3: [0, 1], 5: [0]}


@pytest.mark.parametrize(("watched", "seen"), [("n", 1), ("len", 2)])
def test_t10_len_is_updated_before_n(watched, seen):
    def build():
        queue = FifoQueue("Queue")
        arrivals_at(1, 2, 3) >> queue >> SingleServer("S", service_time=3) >> EntitySink("Sink")
        look = Subsystem("Look", function=lambda *both: both, inports=[Inport(None)] * 2, outputs=2)
        queue.n >> look.Din1
        queue.len >> look.Din2
        queue[watched] >> FunctionCaller("Call").vc >> look.fcn

    result = run(build, end_time=4)  # At 4, n falls from 2 to 1.
    assert result.final("Look", "Dout1") == seen
    assert result.final("Look", "Dout2") == result.final("Queue", "len") == 3 / 4


def impatient(service_time, timeout_priority=700):
    def build():
        queue = FifoQueue("Queue")
        patience = ScheduleTimeout("Patience", interval=3, priority=timeout_priority)
        server = SingleServer("Server", service_time=service_time)
        arrivals_at(1, 5) >> patience >> queue >> CancelTimeout("Cancel") >> server
        server >> EntitySink("Served")
        queue.TO >> EntitySink("Gave up")

    return run(build)


def test_t11_an_entity_still_queued_at_its_timeout_leaves_unserved():
    result = impatient(service_time=10)
    assert result.arrivals("Gave up") == [(8, 2)]
    assert result.arrivals("Server") == [(1, 1)]
    assert (result.final("Queue", "to"), result.final("Queue", "d")) == (1, 1)


def test_t11_a_timeout_is_cancelled_when_the_entity_gets_through():
    result = impatient(service_time=6)
    assert result.arrivals("Gave up") == []
    assert [row.old for row in result.rows(Op.CANCEL, name="Timeout")] == [4, 8]
    assert result.changes("Cancel", "rt") == [(1, 3), (7, 1)]


@pytest.mark.parametrize(("priority", "gave_up"), [(700, []), (100, [8])])
def test_t11_priorities_decide_a_tie_with_a_completion(priority, gave_up):
    assert impatient(7, priority).times("Gave up") == gave_up  # Derived.


def preempting(second_rank, direction="ascending"):
    def build():
        mark = SetAttribute("Set", attributes={"rank": None})
        sequence(5, second_rank) >> mark.rank
        server = SingleServer(
            "Server", service_time=5, preempt_by="rank", direction=direction, residual="left"
        )
        arrivals_at(0, 2) >> mark >> server >> EntitySink("Done")
        server.P >> EntitySink("Evicted")

    return run(build)


@pytest.mark.parametrize(("rank", "direction"), [(4, "ascending"), (6, "descending")])
def test_t12_a_better_rank_evicts_the_occupant_at_once(rank, direction):
    result = preempting(rank, direction)
    assert result.arrivals("Evicted") == [(2, 1)]
    assert result.arrivals("Done") == [(7, 2)]
    assert result.attribute("left") == {1: 3}  # Derived.
    assert result.final("Server", "p") == 1


def test_t12_an_equal_rank_does_not_preempt():
    result = preempting(5)
    assert result.arrivals("Evicted") == []
    assert result.arrivals("Done") == [(5, 1), (10, 2)]
