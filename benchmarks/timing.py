"""Times whole processes, for the benchmarks beside this file."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

OMPTRACE = [sys.executable, "-m", "omptrace"]
MODELS = Path(__file__).parent / "models"


class Cost(NamedTuple):
    seconds: float
    megabytes: float  # The largest resident size that was seen, of the process and its children.


def cost(command: list[object], folder: Path | None = None, *, memory: bool = False) -> Cost:
    """Exit status 1 is an answer, such as a difference or a finding; any other is a failure."""
    began, peak = time.perf_counter(), 0
    process = subprocess.Popen(
        [str(part) for part in command],
        cwd=folder,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    while memory and process.poll() is None:
        with suppress(psutil.Error):
            parent = psutil.Process(process.pid)
            family = [parent, *parent.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.05)
    if process.wait() not in (0, 1):
        raise SystemExit(f"This failed: {' '.join(map(str, command))}")
    return Cost(time.perf_counter() - began, peak / 2**20)


def best(command: list[object], folder: Path | None = None, repeats: int = 3) -> float:
    """The shortest of some runs. A long one is steady enough alone."""
    times = [cost(command, folder).seconds]
    while len(times) < repeats and times[0] < 20:
        times.append(cost(command, folder).seconds)
    return min(times)
