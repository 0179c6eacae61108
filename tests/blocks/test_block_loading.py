"""Mistakes in a block model are refused when it loads, with the block and the port."""

import csv

import pytest

from omptrace.core.engine.options import RunOptions
from omptrace.core.errors import InputError
from omptrace.debugger.loading import load_model, start_run

MODEL = """from omptrace.blocks import *
def build():
    gen, sink = TimeBasedGenerator("Gen", interval=1), EntitySink("Sink")
    {}
model = BlockModel(build)
"""
QUEUE = 'queue = FifoQueue("Queue"); '
LINE = "gen >> sink; "


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("pass", 'Port OUT of TimeBasedGenerator "Gen" is not connected'),
        (
            QUEUE + LINE + "gen >> queue",
            'Port OUT of TimeBasedGenerator "Gen" is already connected',
        ),
        (QUEUE + LINE + "queue >> sink", 'Port IN of EntitySink "Sink" is already connected'),
        (QUEUE + "gen.d >> queue.IN", 'a signal, but Port IN of FifoQueue "Queue" takes entities'),
        (QUEUE + "gen.d >> queue", 'FifoQueue "Queue" has no such input'),
        (QUEUE + "gen >> queue.n", 'Port n of FifoQueue "Queue" is an output'),
        (QUEUE + "queue.IN >> sink", 'Port IN of FifoQueue "Queue" is an input'),
        (QUEUE + "queue.OUT2 >> sink", 'FifoQueue "Queue" has no port OUT2. Its ports are IN, OUT'),
        ("sink >> gen", 'EntitySink "Sink" has no port OUT'),
        ("gen >> 3", "3 is neither"),
        ("3 >> gen.t", "use a Constant"),
        ('gen >> PathCombiner("Merge")', 'which port of PathCombiner "Merge" to connect: IN1, IN2'),
        ('gen >> EnabledGate("Gate") >> sink', 'Port en of EnabledGate "Gate" is not connected'),
        ('gen >> ReleaseGate("Gate") >> sink', "needs one of its ports ts, tr, vc, fcn"),
        ('g = ReleaseGate("G"); gen >> g >> sink; gen.d >> g.tr; gen.d >> g.vc', "tr and vc"),
        ('gen >> SingleServer("S") >> sink', 'Port t of SingleServer "S" is not connected'),
        (LINE + "sink.a >> gen.t", "do not also give its interval"),
        ('gen >> SingleServer("S", service_time=1, preempt_by="x") >> sink', "Port P of"),
        ('gen >> SingleServer("S", service_time="1") >> sink', "must be a number, not '1'"),
        ('SingleServer("S", priority=0)', "must be a whole number of at least 1, not 0"),
        ('FifoQueue("Queue", capacity=1.5)', 'FifoQueue "Queue", capacity must'),
        ('OutputSwitch("Switch", by="random")', "must be one of 'round robin', "),
        ('ReleaseGate("Gate", edge="up")', "must be one of 'rising', "),
        ('OutputSwitch("Switch", store=True)', 'only with by="signal"'),
        ('gen >> FifoQueue("Sink") >> sink', 'Two blocks are called "Sink"'),
        ('StepSignal("Step", values=[1, 2], times=[1, 2])', "one for each value after the first"),
        ("Exponential(0)", "needs a mean above 0"),
        (
            'm, s = PathCombiner("M"), OutputSwitch("S"); gen >> m.IN1 >> s; '
            "s.OUT1 >> m.IN2; s.OUT2 >> sink",
            "closes a loop in which nothing can hold an entity",
        ),
        (
            "[gen := gen >> DepartureCounter(str(n)) for n in range(101)]; gen >> sink",
            "over 100 blocks",
        ),
    ],
)
def test_a_mistake_is_refused_with_its_line(tmp_path, body, message):
    path = tmp_path / "wrong.py"
    path.write_text(MODEL.format(body), encoding="utf-8")
    with pytest.raises(InputError, match=r"wrong\.py:[34]\b") as refusal:
        load_model(path)
    assert message in str(refusal.value)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (RunOptions({"generation_priority": "0"}), r"at least 1, not 0\. \(dd1_tie\.py:\d+\)"),
        (RunOptions({"execution_order": "sorted"}), "one of arbitrary, randomized"),
        (RunOptions({"end_time": "-1"}), "at least 0"),
        (RunOptions(tie_policy="lifo"), "execution_order"),
    ],
)
def test_a_wrong_setting_is_refused_before_the_run(options, message):
    with pytest.raises(InputError, match=message):
        start_run("dd1-tie", options)


def recorded_csv(cli, tmp_path, *arguments):
    assert cli("run", *arguments, "-o", tmp_path / "run.csv").status == 0
    with (tmp_path / "run.csv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def test_the_csv_has_every_value_of_the_queue_length(cli, tmp_path):
    rows = recorded_csv(cli, tmp_path, "dd1-tie", "--set", "end_time=2")
    lengths = [row for row in rows if (row["Entity"], row["Name"]) == ("FifoQueue", "n")]
    assert [row["Time"] + row["Value"] for row in lengths] == ["00", "11", "10", "21", "20"]


def test_the_csv_has_all_19_kinds_as_events(cli, tmp_path):
    rows = recorded_csv(cli, tmp_path, "event-kinds")
    assert len({row["Name"] for row in rows if row["Trace"] == "EVENT"}) == 19
