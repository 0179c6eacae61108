"""Tables, code and partial runs through the command line, Python and the window, at two sizes."""

import os
from collections.abc import Callable
from pathlib import Path

from commands import Timings, report, seconds
from timing import OMPTRACE, cost

import omptrace

MODEL, CELL = "families", ("BirthsByAge", "Births", "[25,35)")
CASES = (5000, 50_000)  # About 16 steps each.
VIEWS = ("order", "code", "life", "population", "tables")


def measure(cases: int, folder: Path) -> Timings:
    settings, model = {"SimulationCases": cases}, [MODEL, "--set", f"SimulationCases={cases}"]
    other, both = settings | {"LeavingAge": 18}, [MODEL, *model, "--set-b", "LeavingAge=18"]
    native, step, late = folder / "run.parquet", 14 * cases, cases - 10
    work: dict[str, tuple[list[object], Callable[[], object] | None]] = {
        "run -o": (
            ["run", *model, "-o", native],
            lambda: omptrace.run(MODEL, settings).save(native),
        ),
        "run --from-case": (
            ["run", *model, "--from-case", late, "-o", folder / "late.parquet"],
            lambda: omptrace.run(MODEL, settings, from_case=late),
        ),
        "run --entities": (
            ["run", *model, "--entities", 1, "-o", folder / "few.parquet"],
            lambda: omptrace.run(MODEL, settings, entities=(1,)),
        ),
        "tables": (["tables", *model], lambda: omptrace.tables(MODEL, settings)),
        "cell": (["cell", *model, *CELL], lambda: omptrace.cell(MODEL, *CELL, settings=settings)),
        "cell .parquet": (
            ["cell", native, *CELL],
            lambda: omptrace.cell(omptrace.read(native), *CELL),
        ),
        "compare": (
            ["compare", *both],
            lambda: omptrace.compare_tables(
                *(omptrace.tables(MODEL, s) for s in (settings, other))
            ),
        ),
        "compare a cell": (
            ["compare", *both, *CELL],
            lambda: omptrace.compare_cell(
                MODEL, MODEL, *CELL, settings_a=settings, settings_b=other
            ),
        ),
        "code": (["code", *model, "--step", step], lambda: omptrace.code(MODEL, step, settings)),
        "why": (
            ["why", *model, "--step", step],
            lambda: omptrace.why(MODEL, step=step, settings=settings),
        ),
        "history .parquet": (
            ["history", native, cases],
            lambda: omptrace.read(native).history(cases),
        ),
    }
    for view in VIEWS:
        picture = ["--view", view, "--screenshot", folder / "window.png"]
        work[f"window, {view}"] = [*model, "--step", step, *picture], None
    return {
        name: (cost([*OMPTRACE, *command]).seconds, seconds(call) if call else None)
        for name, (command, call) in work.items()
    }


if __name__ == "__main__":
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    report(measure, CASES)
