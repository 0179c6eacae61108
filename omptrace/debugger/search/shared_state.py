"""Tells whether a model keeps anything from one case to the next."""

import hashlib
import io
import itertools
import pickle
import random
import sys
from array import array
from collections import deque
from collections.abc import Iterator
from enum import Enum
from pathlib import Path
from types import FunctionType, MethodType, ModuleType
from uuid import uuid4

import numpy as np

from omptrace.core.engine.kernel import Kernel
from omptrace.core.model.declarations import Declaration
from omptrace.core.model.entity import Entity
from omptrace.core.model.model import Model

_PLAIN = (bool, int, float, complex, str, bytes, Enum, itertools.count, type(None))
_COLLECTIONS = (list, tuple, deque, bytearray, array)


def outside_numbers() -> str:
    """The state of the generators that a process starts with, which differs between two."""
    of_numpy = np.random.get_state() if "numpy.random" in sys.modules else None
    return hashlib.sha1(pickle.dumps((random.getstate(), of_numpy))).hexdigest()


def fingerprint(model: Model) -> str:
    """A digest of the data that the model's code can reach outside its entities."""
    folder = Path(model.source).parent
    digest, seen = hashlib.sha1(), set()
    waiting: list[object] = [model.start, *(kind.cls for kind in model.kinds)]
    held = []  # Keeps temporaries alive, so that their ids stay their own.
    while waiting:
        value = waiting.pop()
        if isinstance(value, _PLAIN):
            digest.update(repr(value).encode(errors="replace"))
        elif isinstance(value, np.ndarray | np.generic):
            digest.update(value.tobytes())
        elif id(value) not in seen:
            seen.add(id(value))
            held.append(value)
            parts = list(_parts(value, folder))
            digest.update(b"%d," % len(parts))
            waiting += parts
    return digest.hexdigest()


def _parts(value: object, folder: Path) -> Iterator[object]:
    match value:
        case Kernel() | Entity() | Declaration() | Model():
            return
        case dict():
            yield from (each for key, each in value.items() if not str(key).startswith("__"))
        case set() | frozenset():  # The order of strings differs between processes.
            yield from sorted(value, key=repr)
        case _ if isinstance(value, _COLLECTIONS):
            yield from value
        case io.StringIO() | io.BytesIO() if not value.closed:
            yield value.getvalue()[value.tell() :]  # What is still to be read.
        case io.IOBase() if value.closed or not value.readable():
            return
        case Iterator():  # How far it has got cannot be seen, so it counts as changed.
            yield uuid4().hex
        case random.Random():
            yield value.getstate()
        case MethodType():
            yield from (value.__self__, value.__func__)
        case ModuleType() | type() | FunctionType() if not _is_the_models(value, folder):
            return
        case FunctionType():
            cells = [cell.cell_contents for cell in value.__closure__ or ()]
            yield from (value.__globals__, value.__defaults__, vars(value), *cells)
        case _ if hasattr(value, "bit_generator"):
            yield value.bit_generator.state
        case _:
            yield dict(getattr(value, "__dict__", {}))
            slots = getattr(type(value), "__slots__", ())
            yield from (getattr(value, slot, None) for slot in slots)


def _is_the_models(value: object, folder: Path) -> bool:
    """Whether a module, class or function comes from the model's own folder."""
    module = value if isinstance(value, ModuleType) else sys.modules.get(value.__module__)
    if module is None or module.__name__.partition(".")[0] == "omptrace":
        return False
    file = Path(getattr(module, "__file__", None) or "/")
    return file.is_relative_to(folder) and "site-packages" not in file.relative_to(folder).parts
