"""Random arrivals queue for one or more servers: M/M/1 and M/M/c (SimEvents)."""

from typing import Annotated

from omptrace.blocks import (
    BlockModel,
    EntitySink,
    Exponential,
    FifoQueue,
    NServer,
    Parameters,
    TimeBasedGenerator,
)


class Given(Parameters):
    mean_interval: Annotated[float, "Mean time between arrivals"] = 1.0
    mean_service: Annotated[float, "Mean service time"] = 1.5
    servers: Annotated[int, "How many are served at once"] = 2


def build():
    arrivals = TimeBasedGenerator(
        "Arrivals", interval=Exponential(Given.mean_interval), entity_type="Customer"
    )
    tellers = NServer(
        "Tellers", servers=Given.servers, service_time=Exponential(Given.mean_service)
    )
    arrivals >> FifoQueue("Queue") >> tellers >> EntitySink("Exit")


model = BlockModel(build, parameters=Given, end_time=200)
