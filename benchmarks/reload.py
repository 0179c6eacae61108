"""From saving a change in an OpenM++ model to seeing its first step in the window.

python benchmarks/reload.py FOLDER [REBUILD COMMAND ...]

The folder is copied first. If a command is given, such as `make -C FOLDER`, it is timed as
OpenM++'s rebuild, after a module of FOLDER is touched.
With no display, set QT_QPA_PLATFORM=offscreen.
"""

import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from PySide6.QtWidgets import QApplication
from timing import cost

from omptrace.ui.window import MainWindow

ROUNDS = 5
PAUSE = 2.0  # A person takes at least this long between one reload and the next save.


def settle(window: MainWindow, at_least: float = 0.0) -> None:
    until = time.perf_counter() + at_least
    while window.controller.busy or time.perf_counter() < until:
        QApplication.processEvents()
        time.sleep(0.001)
    window.repaint()


def main(model: str, *rebuild: str) -> None:
    application = QApplication([])
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(shutil.copytree(model, Path(temporary) / Path(model).name))
        module = min((folder / "code").glob("*.mpp"))
        window = MainWindow()
        window.show()
        window.controller.open(str(folder), None, 1)
        times = []
        for _ in range(ROUNDS):
            settle(window, PAUSE)
            before, began = window.controller.journal, time.perf_counter()
            module.write_bytes(module.read_bytes() + b"\n// Changed.\n")
            window.controller.reload()
            settle(window)
            times.append(time.perf_counter() - began)
            if window.controller.journal is before or window.controller.journal.steps < 1:
                raise SystemExit("The model did not reload.")
        window.close()
    application.quit()
    ours = statistics.median(times)
    print(
        f"omptrace, save to first step: {ours:.2f} s (median of {ROUNDS}, best {min(times):.2f} s)"
    )
    if rebuild:
        (Path(model) / "code" / module.name).touch()
        theirs = cost(list(rebuild)).seconds
        print(f"OpenM++, rebuild: {theirs:.1f} s, which is {theirs / ours:.0f} times as long")


if __name__ == "__main__":
    if len(sys.argv) < 2:
        raise SystemExit(__doc__)
    main(*sys.argv[1:])
