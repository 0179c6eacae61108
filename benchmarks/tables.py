"""What tables cost: in recording, beside OpenM++, and in memory as a run grows.

python benchmarks/tables.py FOLDER EXECUTABLE NAME=VALUE

The executable is that model as OpenM++ built it, with its .sqlite beside it. The setting is the
size of the run, such as SimulationCases=20000.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from timing import OMPTRACE, best, cost

import omptrace
from omptrace.core.journal import Status

STEPS_IN_A_TURN = 4096


def recording_seconds(models: list[Path], settings: dict[str, str], engine: str) -> list[float]:
    """CPU times. The runs take short turns, so that a busy machine slows them alike."""
    runs = [omptrace.start(each, settings, engine=engine) for each in models]
    seconds = [0.0] * len(models)
    while runs[0].journal.status is Status.RUNNING:
        for index, run in enumerate(runs):
            began = time.thread_time()
            run.advance(STEPS_IN_A_TURN)
            seconds[index] += time.thread_time() - began
    return seconds


def recording(model: Path, settings: dict[str, str], folder: Path) -> None:
    """Beside a copy that suppresses every table, which has the same events."""
    bare = shutil.copytree(model, folder / model.name, copy_function=shutil.copyfile)
    names = [table.name for table in omptrace.start(model, settings).journal.info.tables]
    (bare / "code/zz_suppress.mpp").write_text(f"tables_suppress {', '.join(names)};\n")
    for engine in ("python", "compiled"):
        on, off = recording_seconds([model, bare], settings, engine)
        print(
            f"recording, {engine}: {on:.2f} s with {len(names)} tables, {off:.2f} s with none "
            f"({on / off - 1:+.0%})"
        )


def main(path: str, executable: str, size: str) -> None:
    model, built, (name, value) = Path(path).resolve(), Path(executable), size.split("=")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        recording(model, {name: value}, folder / "bare")

        shutil.copy(built.with_suffix(".sqlite"), folder)
        peer = best([shutil.copy(built, folder), f"-Parameter.{name}", value], folder)
        tables = [*OMPTRACE, "tables", model, "-o", "tables", "--engine", "compiled", "--workers"]
        for workers in sorted({1, os.cpu_count() or 1}):
            own = best([*tables, workers, "--set", size], folder)
            print(
                f"tabulating with --workers {workers}: {own:.2f} s; "
                f"OpenM++ on one thread {peer:.2f} s ({peer / own:.2f}x)"
            )
        for count in (int(value), 10 * int(value)):
            command = [*tables, 1, "--set", f"{name}={count}"]
            cost(command, folder)  # Or the process that verifies the build would be counted.
            peak = cost(command, folder, memory=True).megabytes
            print(f"memory at {name}={count}: {peak:.0f} MB")


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
