"""A D/D/1 queue in which every arrival ties with a service completion (SimEvents).

The lower priority number goes first. If that is the completion, the queue stays empty. If it
is the generation, the queue's `n` goes to 1 and back to 0 within each instant. With equal
priorities, try execution_order=randomized.
"""

from typing import Annotated

from omptrace.blocks import (
    BlockModel,
    EntitySink,
    FifoQueue,
    Parameters,
    SingleServer,
    TimeBasedGenerator,
)


class Given(Parameters):
    generation_priority: Annotated[int, "Priority of an arrival; the lower goes first"] = 1
    completion_priority: Annotated[int, "Priority of a service completion"] = 2
    period: Annotated[float, "Time between arrivals"] = 1.0


def build():
    arrivals = TimeBasedGenerator(
        "Arrivals", interval=Given.period, priority=Given.generation_priority
    )
    queue = FifoQueue("Queue")
    server = SingleServer("Server", service_time=1, priority=Given.completion_priority)
    arrivals >> queue >> server >> EntitySink("Sink")


model = BlockModel(build, parameters=Given, end_time=20)
