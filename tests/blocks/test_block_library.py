"""What each block does, beyond the published examples."""

from math import exp, gamma, inf

import pytest
from block_runs import arrivals_at, run, sequence

from omptrace.blocks import (
    Attribute,
    CancelTimeout,
    Constant,
    DepartureCounter,
    Discrete,
    EnabledGate,
    EntitySink,
    EventBasedGenerator,
    EventBasedRandom,
    EventBasedSequence,
    Exponential,
    FifoQueue,
    FunctionCaller,
    GetAttribute,
    InfiniteServer,
    Inport,
    InputSwitch,
    LogNormal,
    Normal,
    NServer,
    OutputSwitch,
    PathCombiner,
    PriorityQueue,
    ReleaseGate,
    ScheduleTimeout,
    SetAttribute,
    SignalLatch,
    SingleServer,
    StepSignal,
    Subsystem,
    TimeBasedGenerator,
    Triangular,
    Uniform,
    Weibull,
)
from omptrace.core.journal import Op


def marked(name, *values):
    block = SetAttribute(f"Set {name}", attributes={name: None})
    return sequence(*values, name=f"Values of {name}") >> block[name]


def step(*values, name="Step"):
    """Takes the second value at time 1, the third at 2 and so on."""
    return StepSignal(name, values=values, times=range(1, len(values)))


def opens_at(time, name="Gate"):
    return StepSignal(f"{name} opens", values=[0, 1], times=[time]) >> EnabledGate(name)


@pytest.mark.parametrize(("restart", "times"), [("immediate", [4.5, 6.5]), ("delayed", [6.5, 8.5])])
def test_a_blocked_generator_pauses_and_restarts(restart, times):
    def build():
        generator = TimeBasedGenerator("Gen", interval=2, at_start=False, restart=restart)
        generator >> opens_at(4.5) >> EntitySink("Sink")

    result = run(build)
    assert result.times("Sink")[:2] == times
    assert result.changes("Gen", "pe") == [(2, 1), (times[0], 0)]


@pytest.mark.parametrize(
    ("when_blocked", "arrivals"), [("keep", [(2.5, 1), (3, 2)]), ("discard", [(3, 3)])]
)
def test_a_blocked_event_based_generator_keeps_or_discards(when_blocked, arrivals):
    def build():
        generator = EventBasedGenerator("Gen", when_blocked=when_blocked)
        step(0, 1, 2, 3) >> generator.vc >> opens_at(2.5) >> EntitySink("Sink")

    assert run(build).arrivals("Sink") == arrivals


def test_a_generator_that_may_not_be_blocked_stops_the_run():
    def build():
        arrivals_at(1, when_blocked="error") >> opens_at(2) >> EntitySink("Sink")

    assert 'Port OUT of TimeBasedGenerator "Gen" is blocked' in run(build, fails=True).error


@pytest.mark.parametrize(
    ("port", "edge", "times"),
    [
        ("ts", None, [1, 2, 3, 4, 5, 6]),
        ("vc", None, [1, 2, 4, 5, 6]),
        ("vc", "rising", [1, 2, 6]),
        ("vc", "falling", [4, 5]),
        ("tr", None, [1, 6]),
        ("tr", "falling", [4, 5]),
        ("tr", "either", [1, 4, 5, 6]),
    ],
)
def test_each_kind_of_signal_event(port, edge, times):
    def build():
        generator = EventBasedGenerator("Gen", edge=edge)
        step(0, 1, 2, 2, 0, -1, 0) >> generator[port] >> EntitySink("Sink")

    assert run(build).times("Sink") == times


def test_a_full_queue_blocks_a_finished_server():
    def build():
        first = SingleServer("First", service_time=1)
        line = arrivals_at(0, 1, 2) >> first >> FifoQueue("Queue", capacity=1)
        line >> SingleServer("Second", service_time=4) >> EntitySink("Sink")

    result = run(build)
    assert result.times("Sink") == [5, 9, 13]
    assert result.changes("First", "pe") == [(3, 1), (5, 0)]
    assert result.final("First", "w") == (1 + 1 + 3) / 3
    assert result.final("First", "util") == 5 / 20
    assert result.final("Queue", "len") == (3 + 4) / 20


def test_a_queue_of_capacity_0_holds_nothing():
    def build():
        server = SingleServer("Server", service_time=3)
        arrivals_at(1, 2) >> FifoQueue("Queue", capacity=0) >> server >> EntitySink("Sink")

    result = run(build)
    assert result.times("Queue") == result.times("Server") == [1, 4]


@pytest.mark.parametrize(
    ("direction", "order"), [("ascending", [2, 4, 3, 1]), ("descending", [1, 3, 2, 4])]
)
def test_a_priority_queue_sorts_and_keeps_equals_in_arrival_order(direction, order):
    def build():
        queue = PriorityQueue("Queue", sort_by="rank", direction=direction)
        line = arrivals_at(1, 2, 3, 4) >> marked("rank", 3, 1, 2, 1) >> queue
        line >> opens_at(5) >> EntitySink("Sink")

    assert [entity for _, entity in run(build).arrivals("Sink")] == order


@pytest.mark.parametrize(
    ("server", "arrivals"),
    [
        (lambda **given: NServer("Server", servers=2, **given), [(2, 2), (4, 3), (6, 1)]),
        (lambda **given: InfiniteServer("Server", **given), [(2, 2), (3, 3), (6, 1)]),
    ],
)
def test_several_entities_are_served_at_once(server, arrivals):
    def build():
        line = arrivals_at(1, 1, 1) >> marked("work", 5, 1, 2) >> FifoQueue("Queue")
        line >> server(service_time=Attribute("work")) >> EntitySink("Sink")

    assert run(build).arrivals("Sink") == arrivals


def test_a_preempted_entity_can_resume_through_the_same_queue():
    def build():
        merge = PathCombiner("Merge")
        server = SingleServer(
            "Server", service_time=Attribute("work"), preempt_by="rank", residual="work"
        )
        arrivals_at(0, 2) >> marked("rank", 2, 1) >> marked("work", 5, 1) >> merge.IN1
        merge >> PriorityQueue("Queue", sort_by="rank") >> server >> EntitySink("Sink")
        server.P >> merge.IN2

    assert run(build).arrivals("Sink") == [(3, 2), (6, 1)]


def test_a_release_passes_one_pending_entity_and_is_otherwise_lost():
    def build():
        gate = step(0, 1, 2, 3) >> ReleaseGate("Gate").vc
        arrivals_at(1.5, 1.5, 1.5) >> FifoQueue("Queue") >> gate >> EntitySink("Sink")

    result = run(build)
    assert result.times("Sink") == [2, 3]
    assert len(result.notes) == 1


def test_a_gate_ends_as_its_signal_says_however_its_events_are_shuffled():
    def build():
        server = SingleServer("Server", service_time=1)
        TimeBasedGenerator("Gen", interval=1, priority=1) >> FifoQueue("Queue") >> server
        server >> EntitySink("Sink")
        gate = server.n >> EnabledGate("Gate", priority=900)  # n goes 1, 0, 1 at each hand-over.
        TimeBasedGenerator("Other", interval=1, priority=999) >> gate >> EntitySink("Passed")

    assert run(build, execution_order="randomized").times("Passed") == list(range(21))


def routed(*blocks, times=(1, 2, 3, 4), **settings):
    def build():
        switch = OutputSwitch("Switch", **settings)
        line = arrivals_at(*times)
        for block in blocks:
            line = line >> block()
        line >> switch
        if settings["by"] == "signal":
            StepSignal("Port", values=[1, 2], times=[2.5]) >> switch.p
        switch.OUT1 >> SingleServer("One", service_time=2.75) >> EntitySink("Sink")
        switch.OUT2 >> EntitySink("Two")

    return run(build, end_time=max(times) + 20)


def test_an_output_switch_routes_by_each_rule():
    assert routed(by="round robin").arrivals("One") == [(1, 1), (3.75, 3)]
    assert routed(by="first unblocked").arrivals("Two") == [(2, 2), (3, 3)]
    assert routed(by="signal").arrivals("Two")[0] == (2.5, 2)
    by_port = routed(lambda: marked("port", 2, 1, 2, 2), by="attribute", attribute="port")
    assert by_port.arrivals("One") == [(2, 2)]
    assert 160 < len(routed(by="equiprobable", times=range(0, 1200, 3)).times("Two")) < 240


def test_a_storing_switch_takes_an_entity_in_while_its_port_is_blocked():
    result = routed(by="signal", store=True)
    assert result.arrivals("Switch")[1] == (2, 2)
    assert result.arrivals("Two")[0] == (2.5, 2)
    assert result.changes("Switch", "pe") == [(2, 1), (2.5, 0)]


def test_a_blocked_entity_moves_when_the_signal_that_routes_it_changes():
    def mark():
        return step(1, 1, 1, 2) >> SetAttribute("Set", attributes={"port": None})

    assert routed(mark, by="attribute", attribute="port").arrivals("Two")[0] == (3, 2)


@pytest.mark.parametrize(
    ("merger", "by", "order"),
    [
        (InputSwitch, "round robin", [1, 3, 2, 4]),
        (PathCombiner, "round robin", [1, 3, 2, 4]),
        (PathCombiner, "IN1", [1, 2, 3, 4]),
    ],
)
def test_merging_blocks_take_their_inputs_in_turn(merger, by, order):
    def build():
        merge = merger("Merge", by=by)
        arrivals_at(1, 1, name="A") >> FifoQueue("Queue A") >> merge.IN1
        arrivals_at(2, 2, name="B") >> FifoQueue("Queue B") >> merge.IN2
        merge >> opens_at(3) >> EntitySink("Sink")

    assert run(build).arrivals("Sink") == [(3, entity) for entity in order]


def timing_out(**settings):
    def build():
        timeout = ScheduleTimeout("Timeout", interval=2, **settings)
        line = arrivals_at(1, 2) >> FifoQueue("Queue") >> timeout
        line >> SingleServer("Server", service_time=5) >> EntitySink("Sink")

    return build


def test_a_timeout_with_no_port_to_leave_by_is_an_error_or_a_discard():
    assert 'in SingleServer "Server", whose port TO' in run(timing_out(), fails=True).error
    result = run(timing_out(without_port="discard"))
    assert result.changes("Server", "to") == [(3, 1), (5, 2)]
    assert len(result.rows(Op.CANCEL, name="ServiceCompletion")) == len(result.notes) == 2


def test_a_second_timeout_with_the_same_tag_replaces_the_first():
    def build():
        server = SingleServer("Server", service_time=9)
        first, second = ScheduleTimeout("A", interval=1), ScheduleTimeout("B", interval=3)
        arrivals_at(1) >> first >> second >> server >> EntitySink("Sink")
        server.TO >> EntitySink("Late")

    assert run(build).times("Late") == [4]


@pytest.mark.parametrize(
    "block",
    [
        lambda missing: CancelTimeout("Block", missing=missing),
        lambda missing: GetAttribute("Block", attributes=["size"], missing=missing),
    ],
)
def test_what_is_missing_is_an_error_or_a_warning(block):
    def model(missing):
        return lambda: arrivals_at(1) >> block(missing) >> EntitySink("Sink")

    assert '"Block"' in run(model("error"), fails=True).error
    assert run(model("warn")).notes[0].startswith("Warning")


def test_a_counter_includes_the_current_entity_and_can_be_reset():
    def build():
        counter = step(0, 0, 0, 1) >> DepartureCounter("Counter", attribute="count").tr
        arrivals_at(1, 2, 3, 4) >> counter >> EntitySink("Sink")

    assert run(build).attribute("count") == {1: 1, 2: 2, 3: 1, 4: 2}


def test_a_latch_reads_and_writes_on_separate_signals():
    def build():
        latch = sequence(10, 20, 30) >> SignalLatch("Latch", initial=5).input
        step(0, 1, 2, 2, 3, name="Writes") >> latch.wvc
        step(0, 0, 0, 1, name="Reads") >> latch.rtr

    result = run(build)
    assert result.changes("Latch", "mem") == [(1, 10), (2, 20), (4, 30)]
    assert result.changes("Latch", "out") == [(3, 20)]


def test_call_f1_and_its_consequences_precede_f2():
    def build():
        caller = step(0, 1, 2) >> FunctionCaller("Call").vc
        step(1, 1, 0, name="Allowed") >> caller.e2
        second = caller.f2 >> Subsystem("Second", function=lambda: 1)
        (
            caller.f1
            >> Subsystem("First", function=lambda: 1)
            >> Subsystem("Echo", function=lambda x: x)
        )
        return second

    result = run(build)
    executions = result.rows(Op.OPERATION, name="SubsystemExecution")
    names = [result.names[row.entity] for row in executions if result.time(row) == 1]
    assert names == ["First", "Echo", "Second"]


def test_a_delayed_call_is_dropped_if_it_is_disabled_when_due():
    def build():
        caller = step(0, 1, 2) >> FunctionCaller("Call", delay=1.5, priority=1).vc
        step(1, 1, 1, 0, name="Allowed") >> caller.e1
        caller >> EventBasedGenerator("Gen") >> EntitySink("Sink")

    assert run(build).times("Sink") == [2.5]


def test_a_subsystem_updates_all_its_outputs_before_anything_reacts():
    def build():
        both = step(0, 1) >> Subsystem("Both", function=lambda x: (x, x), outputs=2)
        gap = Subsystem("Gap", function=lambda a, b: a - b, inports=[Inport(), Inport()])
        both.Dout1 >> gap.Din1
        both.Dout2 >> gap.Din2

    result = run(build)
    assert result.final("Both", "Dout2") == 1
    assert result.changes("Gap", "Dout1") == []


@pytest.mark.parametrize(
    ("then", "rest"),
    [("cycle", [1, 2]), ("hold", [2, 2]), ("infinity", [inf, inf]), ("zero", [0, 0])],
)
def test_what_follows_the_end_of_a_sequence(then, rest):
    def build():
        mark = SetAttribute("Set", attributes={"x": None})
        EventBasedSequence("Values", values=[1, 2], then=then) >> mark
        arrivals_at(1, 2, 3, 4) >> mark >> EntitySink("Sink")

    assert list(run(build).attribute("x").values()) == [1, 2, *rest]


@pytest.mark.parametrize(
    ("distribution", "mean"),
    [
        (Exponential(2), 2),
        (Uniform(1, 4), 2.5),
        (Triangular(0, 1, 5), 2),
        (Normal(3, 2), 3),
        (LogNormal(0, 0.5), exp(0.125)),
        (Weibull(2, 3), 2 * gamma(4 / 3)),
        (Discrete({1: 3, 5: 0, 9: 1}), 3),
    ],
)
def test_each_distribution_has_its_mean(distribution, mean):
    values = [distribution.quantile((index + 0.5) / 4000) for index in range(4000)]
    assert values == sorted(values)
    assert sum(values) / 4000 == pytest.approx(mean, rel=1e-3)


def test_draws_are_recorded_and_no_other_block_shifts_them():
    def model(service_time):
        def build():
            generator = EventBasedRandom("Gaps", distribution=Exponential(1)) >> TimeBasedGenerator(
                "Gen"
            )
            generator >> InfiniteServer("Delay", service_time=service_time) >> EntitySink("Sink")

        return build

    result = run(model(1))
    assert result.times("Delay") == run(model(Uniform(0, 1))).times("Delay")
    assert result.times("Delay") != run(model(1), seed=2).times("Delay")
    assert result.times("Delay")[1] == Exponential(1).quantile(result.rows(Op.DRAW)[0].new)


def test_a_negative_time_stops_the_run_and_names_the_block():
    def build():
        server = Constant("Time", value=-1) >> SingleServer("Server")
        arrivals_at(1) >> server >> EntitySink("Sink")

    assert 'service_time of SingleServer "Server" came out as -1.0' in run(build, fails=True).error
