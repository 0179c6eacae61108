"""A gate opens when five entities wait; its priority decides if one leaves or all (SimEvents).

Without a priority the gate closes at SYS1, before its SYS2 request for a second entity.
With gate_priority=1, every request goes before the closing, and the queue empties.
"""

from typing import Annotated

from omptrace.blocks import (
    BlockModel,
    EnabledGate,
    EntitySink,
    FifoQueue,
    Parameters,
    Subsystem,
    TimeBasedGenerator,
)


class Given(Parameters):
    gate_priority: Annotated[int, "Priority of opening and closing; 0 for SYS1"] = 0
    threshold: Annotated[int, "Queue length at which the gate opens"] = 5


def build():
    arrivals = TimeBasedGenerator("Arrivals", interval=1, at_start=False)
    queue = FifoQueue("Queue")
    gate = EnabledGate("Gate", priority=Given.gate_priority or None)
    long_enough = Subsystem("Long enough", function=lambda n: n >= Given.threshold)

    arrivals >> queue >> gate >> EntitySink("Sink")
    queue.n >> long_enough >> gate.en


model = BlockModel(build, parameters=Given, end_time=12)
