"""Customers per second through one M/M/1 queue: blocks, recording everything, beside SimPy.

python benchmarks/queue_vs_simpy.py [CUSTOMERS]
"""

import random
import sys
import time

import simpy

from omptrace.blocks import (
    BlockModel,
    EntitySink,
    Exponential,
    FifoQueue,
    SingleServer,
    TimeBasedGenerator,
)
from omptrace.core.engine.options import RunOptions
from omptrace.core.journal import Journal

MEAN_SERVICE = 0.8  # Arrivals are 1 apart on average.
REPEATS = 3


def with_blocks(end_time):
    def build():
        arrivals = TimeBasedGenerator("Arrivals", interval=Exponential(1))
        server = SingleServer("Server", service_time=Exponential(MEAN_SERVICE))
        arrivals >> FifoQueue("Queue") >> server >> EntitySink("Sink")

    run = BlockModel(build, end_time=end_time).start(RunOptions())
    journal = Journal(run.chunks())
    blocks = {block.name: block for block in run.blocks}
    return blocks["Sink"].a.value, blocks["Queue"].w.value, len(journal)


def with_simpy(end_time):
    draw, environment = random.Random(1).expovariate, simpy.Environment()
    server, waits = simpy.Resource(environment), []

    def customer():
        arrived = environment.now
        with server.request() as turn:
            yield turn
            waited = environment.now - arrived
            yield environment.timeout(draw(1 / MEAN_SERVICE))
        waits.append(waited)

    def arrivals():
        while True:
            environment.process(customer())
            yield environment.timeout(draw(1))

    environment.process(arrivals())
    environment.run(end_time)
    return len(waits), sum(waits) / len(waits), 0


def main():
    end_time = int(sys.argv[1]) if len(sys.argv) > 1 else 100_000
    rates = []
    for name, simulate in (("omptrace blocks", with_blocks), ("SimPy", with_simpy)):
        seconds = []
        for _ in range(REPEATS):
            began = time.process_time()
            served, wait, rows = simulate(end_time)
            seconds.append(time.process_time() - began)
        rates.append(served / min(seconds))
        print(
            f"{name:16} {rates[-1]:9,.0f} customers per CPU second, mean wait {wait:.2f}, "
            f"{rows / served:.0f} rows recorded for each"
        )
    print(f"Ratio {rates[0] / rates[1]:.2f}. Theory gives a mean wait of", end=" ")
    print(f"{MEAN_SERVICE**2 / (1 - MEAN_SERVICE):.2f}.")


if __name__ == "__main__":
    main()
