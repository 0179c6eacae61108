"""The race detector: replays arbitrary ties in other orders, and compares the outcomes."""

from omptrace.debugger.checks.races.detector import find_races

__all__ = ["find_races"]
