"""Marks the engine's own functions that are compiled along with a model's.

Compiled code that calls a marked function gets a typed copy of its source, so the function is
written once. Its `float`, `int` and `bool` annotations must be exact, and it must not look at
frames or record warnings.
"""

from collections.abc import Callable
from typing import Any, TypeVar

Marked = TypeVar("Marked", bound=Callable[..., Any])
COMPILABLE: list[Callable[..., Any]] = []
INTERPRETED = True  # Compiled code reads it as False, and so leaves out what only helps Python.


def compilable(function: Marked) -> Marked:
    COMPILABLE.append(function)
    return function
