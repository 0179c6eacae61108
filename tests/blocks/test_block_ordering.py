"""Phases, the randomized order, the tolerance, livelock and the 19 kinds of event."""

import sys
from collections import Counter

import pytest
from block_runs import arrivals_at, run

from omptrace.blocks import (
    EntitySink,
    EventBasedGenerator,
    FifoQueue,
    FunctionCaller,
    Inport,
    PathCombiner,
    SignalLatch,
    SingleServer,
    StepSignal,
    Subsystem,
    TimeBasedGenerator,
)
from omptrace.core.journal import Op
from omptrace.core.replay.tiebreak import explain_step

ON_CALENDAR = {
    "CounterReset", "EntityGeneration", "EntityRequest", "Gate", "PortSelection", "Release",
    "ServiceCompletion", "StorageCompletion", "Timeout",
}  # fmt: skip
MAYBE = {"SubsystemExecution", "FunctionCall", "MemoryRead", "MemoryWrite"}
OFF_CALENDAR = {
    "EntityAdvancement", "EntityDestruction", "Preemption", "SampleTimeHit", "Trigger",
    "ValueChange",
}  # fmt: skip
EPS = sys.float_info.epsilon


def names(rows):
    return {row.member.name for row in rows}


def test_the_example_raises_all_19_kinds_on_or_off_the_calendar_as_documented():
    result = run("event-kinds")
    assert names(result.rows(Op.FIRE)) == ON_CALENDAR
    assert names(result.rows(Op.OPERATION)) == OFF_CALENDAR | MAYBE


def test_a_priority_puts_each_maybe_kind_on_the_calendar():
    def build():
        step = StepSignal("Step", values=[0, 1], times=[1])
        latch = SignalLatch("Latch", write_priority=3, read_priority=4)
        echo = Subsystem("Echo", function=lambda x: x, inports=[Inport("vc", priority=2)])
        step >> latch.input
        step >> FunctionCaller("Call", priority=1).tr >> latch.wfcn
        step >> echo

    result = run(build)
    assert [(row.member.name, row.member.priority) for row in result.rows(Op.FIRE)][1:] == [
        ("FunctionCall", 1),
        ("SubsystemExecution", 2),
        ("MemoryWrite", 3),
        ("MemoryRead", 4),
    ]
    assert not names(result.rows(Op.OPERATION)) & MAYBE


def test_each_rule_explains_a_step():
    def rules(example, **settings):
        journal = run(example, **settings).journal
        return {explain_step(journal, step).rule for step in range(1, journal.steps + 1)}

    assert {"phase", "priority", "time"} <= rules("switch-race")
    assert "scheduling order" in rules("switch-race", top_priority=0, switch_priority=0)
    assert "random" in rules("dd1-tie", completion_priority=1, execution_order="randomized")


def three_clocks():
    for name in "ABC":
        TimeBasedGenerator(name, interval=1) >> EntitySink(f"Sink {name}")


def orders(**settings):
    result = run(three_clocks, **settings)
    fired = "".join(result.names[row.entity] for row in result.rows(Op.FIRE))
    return [fired[start : start + 3] for start in range(0, len(fired), 3)]


def test_every_randomized_order_is_equally_likely():
    counts = Counter(orders(execution_order="randomized", end_time=2999))
    assert len(counts) == 6
    assert sum((count - 500) ** 2 / 500 for count in counts.values()) < 20.5  # Chi-square, 0.1%.


def test_the_randomized_order_follows_its_own_seed_only():
    first = orders(execution_order="randomized")
    assert first == orders(execution_order="randomized", seed=2)
    assert first != orders(execution_order="randomized", execution_seed=2)


def test_system_phases_stay_first_in_first_out_when_randomized():
    def build():
        step = StepSignal("Step", values=[0, 1], period=1)
        for name in "ABC":
            step >> EventBasedGenerator(name).vc >> EntitySink(f"Sink {name}")

    result = run(build, execution_order="randomized")
    fired = result.rows(Op.FIRE, name="EntityGeneration")
    assert "".join(result.names[row.entity] for row in fired) == "ABC" * 20


def race(first, second):
    def build():
        arrivals_at(first, name="Low", priority=9) >> EntitySink("Sink 1")
        arrivals_at(second, name="High", priority=1) >> EntitySink("Sink 2")

    return run(build)


@pytest.mark.parametrize("scale", [2.0**-20, 1.0, 16.0])
@pytest.mark.parametrize(("apart", "winner"), [(128, "High"), (129, "Low")])
def test_times_tie_up_to_128_eps_apart(scale, apart, winner):
    result = race(scale, scale * (1 + apart * EPS))
    assert result.names[result.rows(Op.FIRE)[0].entity] == winner


def test_a_time_that_the_tolerance_moved_is_kept_in_the_journal():
    result = race(0.1 + 0.2, 0.3)
    moved = result.rows(Op.SCHEDULE, block="High")[0]
    assert (moved.old, moved.new) == (0.3, 0.30000000000000004)
    assert "asked for was 0.3." in result.notes[0]
    assert "within SimEvents' tolerance" in explain_step(result.journal, 1).sentence


def test_an_event_within_the_tolerance_of_the_end_time_still_runs():
    def build():
        TimeBasedGenerator("Gen", interval=0.1, at_start=False) >> EntitySink("Sink")

    assert run(build, end_time=0.3).final("Sink", "a") == 3


def burst():
    arrivals_at(*[1] * 2000) >> EntitySink("Sink")


def test_2000_simultaneous_events_exceed_the_default_limit_for_a_block():
    result = run(burst, fails=True)
    assert (
        'Livelock: TimeBasedGenerator "Gen" has had over 1,000 events at time 1.0' in result.error
    )
    assert result.rows(Op.LOOP)
    assert run(burst, max_events_per_block=2000).final("Sink", "a") == 2000


def test_the_model_has_a_limit_of_its_own():
    result = run(three_clocks, fails=True, max_events_per_model=2)
    assert "max_events_per_model" in result.error


def signal_loop():
    count = Subsystem("Count", function=lambda kick, own: own + 1)
    StepSignal("Kick", values=[0, 1], times=[1]) >> count.Din1
    count >> count.Din2


def entity_loop(holder):
    merge = PathCombiner("Merge")
    arrivals_at(1) >> merge.IN1 >> holder >> merge.IN2


@pytest.mark.parametrize(
    ("build", "repeating"),
    [
        (signal_loop, "SubsystemExecution of Count"),
        (lambda: entity_loop(FifoQueue("Queue")), "EntityAdvancement of Queue"),
        (lambda: TimeBasedGenerator("Gen", interval=0) >> EntitySink("S"), "EntityGeneration"),
    ],
)
def test_endless_repetition_stops_the_run_and_names_what_repeats(build, repeating):
    assert repeating in run(build, fails=True).error.partition("Repeating")[2]


def test_a_server_cannot_hand_an_entity_to_itself():
    result = run(lambda: entity_loop(SingleServer("Server", service_time=0)))
    assert result.final("Server", "pe") == 1
