"""Reaching a step by checkpoints, opening a far case, and recording on all cores.

python benchmarks/long_runs.py [--time-based MODEL NAME=VALUE] [--cases MODEL] [--steps N]
    [--only checkpoints|case|cores] [--engine python|compiled ...]

Only an OpenM++ model can be compiled. Its build is made before the timing.
"""

import argparse
import os
import random
import tempfile
import time
from pathlib import Path
from statistics import median

from driving import Driver, application
from timing import OMPTRACE, cost

from omptrace.core.engine.options import RunOptions
from omptrace.core.replay.describe import case_number
from omptrace.debugger.loading import load_model, locate
from omptrace.debugger.replay import Landmark, Replayer


def reach(replayer: Replayer, landmark: Landmark) -> float:
    began = time.process_time()
    replayer.start_before(landmark)
    for _ in replayer.batches(landmark.step):
        pass
    return time.process_time() - began


def time_based(model: str, setting: str, steps: int) -> None:
    options = RunOptions(dict([setting.split("=")]))
    loads = load_model(model, options), load_model(model, options)
    plain, replayer = (Replayer(options, lambda each=each: each) for each in loads)
    plain.why_no_checkpoints = "it is the peer"
    from_start = reach(plain, Landmark(steps))
    steps = min(steps, plain.steps - 1)
    for _ in replayer.survey(steps, 1):
        pass
    late = random.Random(1).sample(range(steps * 8 // 10, steps), 5)
    times = [reach(replayer, Landmark(step)) for step in sorted(late, reverse=True)]
    kept = replayer.checkpoints
    print(
        f"{Path(model).name}, {steps:,} steps: from the start {from_start:.2f} s; a late "
        f"step {median(times):.3f} s, at worst {max(times):.3f} s; {len(kept)} checkpoints, "
        f"{kept.nbytes >> 20} MB"
    )


def far_case(model: str) -> None:
    """From the command to the repaint, with the Cases panel closed, and then with it in sight."""
    driver = Driver()
    window, controller = driver.window, driver.window.controller
    window.open(model, RunOptions({"SimulationCases": 10_000_000}))
    driver.wait(lambda: not controller.busy)
    for way, number, pause in (("at once", 9_000_000, 0), ("from the list", 9_500_000, 5)):
        if pause:
            window.show_panel("Cases")
        until = time.monotonic() + pause
        driver.wait(lambda until=until: time.monotonic() > until)
        began = time.perf_counter()
        controller.opens_case(number)
        driver.wait(lambda: not controller.busy)
        window.repaint()
        seconds, journal = time.perf_counter() - began, controller.journal
        assert case_number(journal, len(journal) - 1) == number
        print(f"Case {number:,} of {Path(model).name}, {way}: {seconds:.2f} s")
    window.close()


def on_all_cores(model: str, engine: str, cases: int = 20_000) -> None:
    with tempfile.TemporaryDirectory() as name:
        folder, size = Path(name), f"SimulationCases={cases}"
        command = [*OMPTRACE, "run", locate(model), "--set", size, "--engine", engine]
        if engine == "compiled":
            cost([*command, "--steps", 1], folder)
        for workers in ([], ["--workers", 1], ["--workers", os.cpu_count()]):
            used = cost([*command, *workers, "-o", "run.parquet"], folder)
            flags = " ".join(map(str, ["--engine", engine, *workers]))
            print(
                f"{cases:,} cases to a native trace, {flags}: {used.seconds:.2f} s, "
                f"and {used.cpu_seconds:.2f} s of CPU time"
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--time-based", nargs=2, default=["mmc-queue", "end_time=1e9"])
    parser.add_argument("--steps", type=int, default=1_000_000)
    parser.add_argument("--cases", default="families")
    parser.add_argument("--only", choices=("checkpoints", "case", "cores"))
    parser.add_argument("--engine", nargs="+", choices=("python", "compiled"), default=["python"])
    given = parser.parse_args()
    if given.only in (None, "checkpoints"):
        time_based(*given.time_based, given.steps)
    if given.only in (None, "case"):
        with application():
            far_case(given.cases)
    if given.only in (None, "cores"):
        for engine in given.engine:
            on_all_cores(given.cases, engine)


if __name__ == "__main__":
    main()
