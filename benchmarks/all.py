"""Runs every benchmark, each beside its peer.

python benchmarks/all.py [--openmpp FOLDER EXECUTABLE NAME=VALUE]...

Each --openmpp gives a model folder, that model as built elsewhere, and its usual size. It is also
timed at a tenth of that size and at ten times.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

SCRIPTS = (
    "engine_vs_simpy",
    "queue_vs_simpy",
    "open_trace",
    "searching",
    "commands",
    "features",
    "window",
    "large_trace",
    "life_and_population",
    "step_code",
    "code_view",
    "long_runs",
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    names = ("FOLDER", "EXECUTABLE", "NAME=VALUE")
    parser.add_argument("--openmpp", nargs=3, action="append", default=[], metavar=names)
    commands = [[script] for script in SCRIPTS]
    for folder, executable, setting in parser.parse_args().openmpp:
        name, usual = setting.split("=")
        sizes = [f"{name}={max(round(int(usual) * scale), 1)}" for scale in (0.1, 1, 10)]
        commands += [["record_vs_openmpp", folder, executable, *sizes], ["reload", folder]]
        commands += [["compiled", folder, executable, f"{name}={10 * int(usual)}"]]
        commands += [["tables", folder, executable, setting], ["tables_view", folder, setting]]
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    failed = 0
    for script, *arguments in commands:
        print(f"\n== {script}", *arguments[:1], flush=True)
        file = Path(__file__).with_name(f"{script}.py")
        failed += subprocess.call([sys.executable, file, *arguments]) != 0
    return failed


if __name__ == "__main__":
    sys.exit(main())
