"""A workshop that raises all 19 kinds of event (SimEvents).

Jobs wait for a machine, and give up if they wait too long. Every third job is urgent and
preempts. Finished jobs are counted, and a bell releases them for shipping.
"""

from omptrace.blocks import (
    BlockModel,
    CancelTimeout,
    DepartureCounter,
    EnabledGate,
    EntitySink,
    EventBasedSequence,
    FifoQueue,
    FunctionCaller,
    Inport,
    OutputSwitch,
    PriorityQueue,
    ReleaseGate,
    ScheduleTimeout,
    SetAttribute,
    SignalLatch,
    SingleServer,
    Subsystem,
    TimeBasedGenerator,
)


def build():
    jobs = TimeBasedGenerator("Jobs", interval=1, entity_type="Job")
    rank = SetAttribute("Rank", attributes={"rank": None})
    patience = ScheduleTimeout("Patience", interval=1.5)
    queue = PriorityQueue("Queue", sort_by="rank")
    machine = SingleServer("Machine", service_time=1.75, preempt_by="rank")
    EventBasedSequence("Ranks", values=[2, 2, 1]) >> rank.rank
    jobs >> rank >> patience >> queue >> CancelTimeout("In time") >> machine
    queue.TO >> EntitySink("Gave up")
    machine.P >> EntitySink("Scrapped")

    counter = DepartureCounter("Counter", edge="falling")
    shelf = FifoQueue("Shelf")
    door = EnabledGate("Door")
    hatch = ReleaseGate("Hatch")
    dock = OutputSwitch("Dock", by="signal", store=True, initial_port=1)
    machine >> counter >> shelf >> door >> hatch >> dock
    dock.OUT1 >> EntitySink("Van")
    dock.OUT2 >> EntitySink("Train")

    ticks = TimeBasedGenerator("Ticks", interval=2, at_start=False, entity_type="Tick")
    clock = Subsystem("Clock", function=lambda count: count % 2)
    bell = FunctionCaller("Bell")
    stocked = Subsystem("Stocked", function=lambda n: n > 0, inports=[Inport("vc")])
    route = SignalLatch("Route", initial=1)
    ticks >> EntitySink("Spent")
    ticks.d >> clock >> bell.ts >> hatch.fcn
    clock >> counter.tr
    shelf.n >> stocked >> door.en
    EventBasedSequence("Routes", values=[2, 1]) >> route.input
    clock >> route.wtr
    route.out >> dock.p


model = BlockModel(build, end_time=24)
