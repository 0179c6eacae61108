"""Every command as a whole process, and its twin in the Python API, at three sizes."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from timing import MODELS, OMPTRACE, cost

import omptrace

MODEL = MODELS / "competing_hazards.py"
CASES = (10, 1000, 10_000)  # About 90 steps and 700 rows each.
Timings = dict[str, tuple[float, float | None]]  # Of the command, and of its twin if it has one.


def seconds(call: Callable[[], object]) -> float:
    began = time.perf_counter()
    call()
    return time.perf_counter() - began


def measure(cases: int, folder: Path) -> Timings:
    settings, size = {"SimulationCases": cases}, ["--set", f"SimulationCases={cases}"]
    native, text, step = folder / "run.parquet", folder / "run.csv", 40 * cases
    work: dict[str, tuple[list[object], Callable[[], object] | None]] = {
        "run -o .parquet": (
            ["run", MODEL, *size, "-o", native],
            lambda: omptrace.run(MODEL, settings).save(native),
        ),
        "run -o .csv": (
            ["run", MODEL, *size, "-o", text],
            lambda: omptrace.run(MODEL, settings).save(text),
        ),
        "info .csv": (["info", text], lambda: omptrace.read(text)),
        "convert": (
            ["convert", text, folder / "other.parquet"],
            lambda: omptrace.read(text).save(folder / "other.parquet"),
        ),
        "explain .parquet": (
            ["explain", native, "--step", step],
            lambda: omptrace.read(native).explain(step),
        ),
        "hits .parquet": (
            ["hits", native, "children > 3"],
            lambda: omptrace.read(native).hits("children > 3", limit=50),
        ),
        "why .parquet": (["why", native, "--step", step], lambda: omptrace.why(native, step=step)),
        "diff .parquet .csv": (["diff", native, text], lambda: omptrace.diff(native, text)),
        "find": (
            ["find", MODEL, *size, "--where", "children > 5"],
            lambda: omptrace.find(MODEL, "children > 5", settings),
        ),
        "check": (["check", MODEL, *size], lambda: omptrace.check(MODEL, settings)),
        "--screenshot": ([native, "--step", step, "--screenshot", folder / "window.png"], None),
    }
    return {
        name: (cost([*OMPTRACE, *command]).seconds, seconds(call) if call else None)
        for name, (command, call) in work.items()
    }


def report(measure: Callable[[int, Path], Timings], sizes: tuple[int, ...]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        columns = [measure(cases, Path(folder)) for cases in sizes]
    print(f"{'Seconds: command / API':22}", *(f"{cases:>12,} cases" for cases in sizes))
    for name in columns[0]:
        cells = (column[name] for column in columns)
        print(f"{name:22}", *(f"{a:10.2f} / {f'{b:.2f}' if b else '-':>5}" for a, b in cells))


if __name__ == "__main__":
    report(measure, CASES)
