"""Watching and ending the process that runs a model."""

import sys
from contextlib import suppress
from time import monotonic

import psutil

MEMORY_LIMIT = psutil.virtual_memory().total // 2
_LISTING_SECONDS = 1.0  # Finding a process's children means looking at every process.
_NICENESS = 5  # A quarter of a shared core. No less, since it may have to stay so.


class ProcessTree:
    """A process and all that it has started.

    The model may be in any of them: on Windows, a venv's python.exe only launches the real one.
    """

    def __init__(self, pid: int) -> None:
        self._root = psutil.Process(pid)
        self._members = [self._root]
        self._listed_at = monotonic()

    def excess(self) -> str:
        """Why it must be stopped, if one of its processes takes too much memory."""
        if monotonic() > self._listed_at + _LISTING_SECONDS:
            self._list()
        for process in self._members:
            with suppress(psutil.Error):
                if process.memory_info().rss > MEMORY_LIMIT:
                    most = f"{MEMORY_LIMIT >> 20:,} MB of memory"
                    return f"The model was stopped because it took more than {most}."
        return ""

    def set_background(self, is_background: bool) -> None:
        """Lower its priority, or restore it. Linux and macOS let few users restore it."""
        with suppress(psutil.Error):
            priority = psutil.Process().nice()
            if is_background and sys.platform == "win32":
                priority = psutil.BELOW_NORMAL_PRIORITY_CLASS
            elif is_background:
                priority += _NICENESS
            for process in self._members:
                process.nice(priority)

    def kill(self) -> None:
        self._list()
        for process in self._members:
            with suppress(psutil.Error):
                process.kill()

    def _list(self) -> None:
        with suppress(psutil.Error):
            self._members = [*self._root.children(recursive=True), self._root]
        self._listed_at = monotonic()
