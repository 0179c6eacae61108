"""Events per second: omptrace recording everything, beside SimPy recording nothing."""

import random
import time
from pathlib import Path

import simpy

import omptrace

MODEL = Path(__file__).parent / "models" / "competing_hazards.py"
ROUNDS = 3


def simpy_rate(processes: int = 10_000, until: float = 50.0) -> float:
    environment, events = simpy.Environment(), 0

    def loop():
        nonlocal events
        while True:
            yield environment.timeout(random.expovariate(1.0))
            events += 1

    began = time.process_time()
    for _ in range(processes):
        environment.process(loop())
    environment.run(until=until)
    return events / (time.process_time() - began)


def omptrace_rate(**settings: object) -> float:
    began = time.process_time()
    recording = omptrace.run(MODEL, settings)
    return recording.steps / (time.process_time() - began)


def steady_cost(model: Path | str, steps: int, **settings: object) -> float:
    """Microseconds per event once the population has been created."""
    recording = omptrace.start(model, settings)
    began = time.process_time()
    recording.advance(steps)
    return (time.process_time() - began) / recording.steps * 1e6


def scaling() -> None:
    for name, model, size, steps in (
        ("all birthdays tied", MODEL, "People", 15),
        ("contagion, no ties", "contagion", "Founders", 4),
    ):
        small = min(steady_cost(model, steps * 1000, **{size: 1000}) for _ in range(ROUNDS))
        large = steady_cost(model, steps * 100_000, **{size: 100_000})
        print(
            f"{name}: {small:.1f} µs an event with 1,000 entities, "
            f"{large:.1f} with 100,000 ({large / small:.2f}x)"
        )


def main() -> None:
    workloads = {
        "SimPy, 10,000 processes, nothing recorded": simpy_rate,
        "omptrace, 6,000 cases of 1 person": lambda: omptrace_rate(SimulationCases=6000),
        "omptrace, 1 case of 1,000 people": lambda: omptrace_rate(People=1000),
        "omptrace, 1 case of 10,000 people": lambda: omptrace_rate(People=10_000),
    }
    rounds = [[measure() for measure in workloads.values()] for _ in range(ROUNDS)]
    best = [max(rates) for rates in zip(*rounds, strict=True)]
    for name, rate in zip(workloads, best, strict=True):
        print(f"{name:45} {rate:10,.0f} events/s  {rate / best[0]:5.2f} of SimPy")


if __name__ == "__main__":
    main()
    scaling()
