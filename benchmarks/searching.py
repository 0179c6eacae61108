"""Breakpoint searches beside running again, `find` on one and two workers, and flat memory."""

import tempfile
import time
from pathlib import Path

from timing import MODELS, OMPTRACE, best, cost

import omptrace

MODEL = MODELS / "competing_hazards.py"
SHAPES = {"20,000 cases": {"SimulationCases": 20_000}, "1 case": {"People": 20_000}}
BREAKPOINTS = (
    "time 70",
    "event divorce",
    "moved die in 77",
    "change children",
    "entity 15000",
    "children > 5",
    "children > 5 and married and age > 60",
    "married and age > 30",
    "age > 80 or children > 6",
    "event == die and age > 95",
    "age > 20 * children + 90",
    "duration(married) > 30",
    "age > 200",
    "tie",
    "tie priority",
)
RARE = "children > 6"


def searches() -> None:
    for shape, settings in SHAPES.items():
        began = time.perf_counter()
        recording = omptrace.run(MODEL, settings)
        running = time.perf_counter() - began
        print(
            f"{shape}: {len(recording.journal):,} rows, run in {running:.2f} s. The first hit of:"
        )
        for text in BREAKPOINTS:
            seconds = []
            for _ in range(3):
                began = time.perf_counter()
                found = recording.hits(text, limit=1)
                seconds.append(time.perf_counter() - began)
            text += "" if found else " (none)"
            print(f"  {text:46} {min(seconds) * 1000:7.1f} ms {running / min(seconds):7.0f}x")


def workers() -> None:
    find = [*OMPTRACE, "find", MODEL, "--where", RARE, "--set", "SimulationCases=100000"]
    one, two = (best([*find, "--workers", count], repeats=2) for count in (1, 2))
    print(f"find, 100,000 cases: {one:.1f} s on one worker, {two:.1f} s on two ({one / two:.2f}x)")


def memory() -> None:
    with tempfile.TemporaryDirectory() as folder:
        for name, command in (
            ("run -o", ["run", MODEL, "-o", Path(folder) / "run.parquet"]),
            ("find", ["find", MODEL, "--where", RARE, "--workers", 1]),
        ):
            small, large = (
                cost([*OMPTRACE, *command, "--set", f"SimulationCases={cases}"], memory=True)
                for cases in (10_000, 100_000)
            )
            print(f"{name}: {small.megabytes:.0f} MB, and {large.megabytes:.0f} MB at ten times")


if __name__ == "__main__":
    searches()
    workers()
    memory()
