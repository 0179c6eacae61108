"""Copies all of a run's state into bytes, and puts such a copy back, in any process.

What exists before a run is set up is its baseline: the engine, the model's code and its variables.
Those objects are never copied. They are numbered in the order of a walk, which each load repeats,
and are refilled in place, so code that holds one keeps working. The rest is pickled.
"""

import gc
import hashlib
import io
import marshal
import os
import pickle
import random
import re
import sys
from collections import defaultdict, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from enum import Enum
from functools import lru_cache, partial
from itertools import chain, repeat
from operator import is_
from pathlib import Path
from struct import Struct
from types import (
    BuiltinFunctionType,
    CellType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
)
from typing import Any

import numpy as np

from omptrace.core.engine.kernel import Kernel
from omptrace.core.model.entity import Entity
from omptrace.core.probes import HANDLERS, SWITCHES
from omptrace.debugger.state.walk import PLAIN, constant_inputs, library_of

# These belong to the process, or to whoever is watching, and not to the run.
_NOT_STATE = frozenset([
    "_cases", "_collector", "_pinned_code", "_pinned_records", "observers", "sites_by_instruction",
    "sources", "translated",
])  # fmt: skip
_NOT_ENTERED = frozenset(["__builtins__", "__loader__", "__spec__", HANDLERS, SWITCHES])
# What their classes hold is settled when the model is loaded.
_FIXED = (
    *("omptrace.core.probes", "omptrace.core.sources", "omptrace.core.journal"),
    *("omptrace.mpp.cpp", "omptrace.mpp.declarations", "omptrace.mpp.parameters"),
    *("omptrace.mpp.source", "omptrace.mpp.translated", "omptrace.debugger", "logging", "typing"),
    "ctypes",
)
_CHANGELESS = (Enum, frozenset, np.ufunc, np.generic, np.dtype, Path, Struct, re.Pattern)
_VALUES_VIEW: type = type({}.values())
_Parts = list[Any]
_Filler = Callable[[Any, _Parts], object]


class Uncopyable(Exception):
    """A run's state cannot be copied or put back. The text says what is in the way."""


class Baseline:
    """The objects of a run that has not been set up, and what each held then."""

    def __init__(self, run: Kernel) -> None:
        self.run = run
        self._folder = Path(getattr(run, "model").source).parent  # noqa: B009
        self.objects: list[Any] = []
        self._holders: list[tuple[int, Callable[[Any], _Parts], _Filler, _Parts]] = []
        self._memo: dict[int, tuple[int, Any]] = {}
        with run.sources, _not_collecting():
            self._walk([run, *run.sources.modules.values()])
        names = " ".join(type(each).__name__ for each in self.objects)
        self._signature = hashlib.sha1(names.encode()).digest()
        # A holder of something that is copied by value changes whenever that does.
        self._always = {
            place
            for place, (*_, parts) in enumerate(self._holders)
            if not PLAIN.issuperset(map(type, parts))
            and not all(type(part) in PLAIN or id(part) in self._memo for part in parts)
        }

    def copy(self, extra: object = None, fixed_cells: Iterable[CellType] = ()) -> bytes:
        """All that has changed since the baseline, with more that refers to it. Raises Uncopyable.

        `fixed_cells` are those that a copy could not stand in for.
        """
        file = io.BytesIO()
        pickler = _Pickler(file, self._folder, {*map(id, fixed_cells)})
        inputs = enumerate(constant_inputs(self.run)[1], len(self.objects))
        pickler.memo = self._memo | {id(each): (number, each) for number, each in inputs}
        try:
            with self.run.sources, _not_collecting():
                changed = {}
                for place, (number, parts_of, _, first) in enumerate(self._holders):
                    parts = parts_of(self.objects[number])
                    same = len(parts) == len(first) and all(map(is_, parts, first))
                    if not same or place in self._always:
                        changed[place] = parts
                pickler.dump((changed, extra, outside_numbers()))
                while pickler.waiting:  # A batch at a time, so that links cause no recursion.
                    batch, pickler.waiting = pickler.waiting, []
                    pickler.dump([(each, _accessors(each.__class__)[0](each)) for each in batch])
                pickler.dump(None)
        except Exception as error:  # Each type refuses in its own way.
            raise Uncopyable(str(error)) from None
        return self._signature + file.getvalue()

    def restore(self, copy: bytes) -> Any:
        """Gives the copy's `extra`. After Uncopyable, the run is of no more use."""
        if not copy.startswith(self._signature):
            raise Uncopyable("it is of another model")
        # The unpickler's memo cannot be assigned, so a preamble fills it with the baseline.
        remember = pickle.NONE + pickle.BINPERSID + pickle.MEMOIZE + pickle.POP
        named = [*self.objects, *constant_inputs(self.run)[1]]
        stream = remember * len(named) + copy[len(self._signature) :]
        unpickler = _Unpickler(io.BufferedReader(io.BytesIO(stream)), named)
        try:
            with self.run.sources, _not_collecting():
                changed, extra, (of_python, of_numpy) = unpickler.load()
                while batch := unpickler.load():
                    for each, values in batch:
                        _accessors(each.__class__)[1](each, values)
                self._fill(changed)
        except Exception as error:
            raise Uncopyable(str(error)) from None
        random.setstate(of_python)
        if of_numpy:
            np.random.set_state(of_numpy)
        return extra

    def reset(self) -> None:
        """Leave the model as it was loaded, so that its next run has the same baseline."""
        self._fill({})

    def _fill(self, changed: dict[int, _Parts]) -> None:
        for place, (number, parts_of, fill, first) in enumerate(self._holders):
            holder, parts = self.objects[number], changed.get(place, first)
            now = parts_of(holder)
            if len(now) != len(parts) or not all(map(is_, now, parts)):
                fill(holder, parts)

    def _walk(self, roots: list[Any]) -> None:
        waiting, memo = deque(roots), self._memo
        for unseen in (self.run.sites_by_instruction, self.run.observers, _UNSET):
            self._name(unseen)
        for constant in constant_inputs(self.run)[0]:
            self._name(constant)
        while waiting:
            value = waiting.popleft()
            if type(value) in PLAIN or id(value) in memo:
                continue
            found = self._structure(value)
            if found is None:
                continue
            number = self._name(value)
            waiting += found[0]
            for parts_of, fill in found[1]:
                self._holders.append((number, parts_of, fill, parts := parts_of(value)))
                if isinstance(value, dict) and parts_of is _items:
                    for key in _NOT_ENTERED & value.keys():
                        self._name(value[key])
                if not isinstance(value, set) and not PLAIN.issuperset(map(type, parts)):
                    waiting += parts

    def _name(self, value: Any) -> int:
        if id(value) not in self._memo:
            self._memo[id(value)] = len(self.objects), value
            self.objects.append(value)
        return self._memo[id(value)][0]

    def _structure(self, value: Any) -> tuple[list[Any], list[tuple[Any, _Filler]]] | None:
        """An object's fixed parts, and how to read and refill the others. None: copy it whole."""
        cls = type(value)
        if cls in _CONTAINERS:
            return [], [_CONTAINERS[cls]]
        match value:
            case tuple():
                parts = [each for each in value if type(each) not in PLAIN]
                is_fixed = all(type(e) in _CONTAINERS or self._structure(e) for e in parts)
                return (parts, []) if is_fixed else None
            case FunctionType():
                fixed: list[Any] = [*(value.__closure__ or ())]
                if library_of(value, self._folder) not in (None, "omptrace", "builtins"):
                    return fixed, []
                if not _is_installed(value.__globals__):
                    fixed += [value.__globals__, vars(value)]
                return fixed, [(_defaults, _fill_defaults)] * bool(any(_defaults(value)))
            case CellType():
                return [], [(_cell, _fill_cell)]
            case MethodType():
                return [value.__self__, value.__func__], []
            case BuiltinFunctionType():
                owner = value.__self__
                is_free = owner is None or isinstance(owner, ModuleType | type)
                return ([owner], []) if is_free or self._structure(owner) else None
            case _ if cls is _VALUES_VIEW:
                return gc.get_referents(value), []
            case property():
                return [value.fget, value.fset], []
            case staticmethod() | classmethod():
                return [value.__func__], []
            case partial():
                return [value.func, *value.args, value.keywords], []
            case ModuleType():
                return [vars(value)] * (library_of(value, self._folder) is None), []
            case type():
                library = library_of(value, self._folder)
                is_made = not hasattr(sys.modules.get(value.__module__), value.__name__)
                is_own = library is None or (library == "omptrace" and is_made)
                return [*value.__bases__], [(_class_items, _fill_class)] * is_own
            case random.Random() if cls is not random.SystemRandom:
                return [], [(lambda each: [each.getstate()], lambda each, p: each.setstate(p[0]))]
            case _ if isinstance(value, _CHANGELESS) or cls.__module__.startswith(_FIXED):
                return [], []
            case io.IOBase():
                return None
            case _ if hasattr(cls, "cache_info") and library_of(value, self._folder):
                return [], []
        base = next(each for each in cls.__mro__ if not _is_written_in_python(each))
        if cls.__name__.endswith(("_descriptor", "getter", "_abc_data")) or base is object:
            return [cls], [(_attributes, _fill_attributes)] * (base is object)
        if base in _CONTAINERS:
            return [cls], [(_attributes, _fill_attributes), _CONTAINERS[base]]
        return None


class _Unset:
    """Stands for a slot or a closure's cell that has no value."""


_UNSET = _Unset()


def _is_written_in_python(cls: type) -> bool:
    """Then its instances hold nothing but their attributes, and what a base gives them."""
    is_heap_type, is_immutable = cls.__flags__ >> 9 & 1, cls.__flags__ >> 8 & 1
    return bool(is_heap_type and not is_immutable) and not any(
        type(each).__name__ in ("method_descriptor", "wrapper_descriptor")
        and each.__objclass__ is cls
        for each in vars(cls).values()
    )


def _is_installed(variables: dict[str, Any]) -> bool:
    """Whether these are the globals of one of our own modules, which keep no state of a run."""
    name = variables.get("__name__", "")
    return (
        name.startswith("omptrace.") and getattr(sys.modules.get(name), "__dict__", 0) is variables
    )


# How each kind of holder is read as a flat list, and refilled from one.


def _items(holder: Any) -> _Parts:
    return [*dict.keys(holder), *dict.values(holder)]


def _pairs(parts: _Parts) -> Iterator[tuple[Any, Any]]:
    return zip(parts, parts[len(parts) // 2 :], strict=False)


def _fill_dict(holder: Any, parts: _Parts) -> None:
    dict.clear(holder)
    dict.update(holder, _pairs(parts))


def _refiller(base: Any) -> tuple[Callable[[Any], _Parts], _Filler]:
    def fill(holder: Any, parts: _Parts) -> None:
        base.clear(holder)
        (base.update if base is set else base.extend)(holder, parts)

    return lambda holder: [*base.__iter__(holder)], fill


_CONTAINERS: dict[type, tuple[Callable[[Any], _Parts], _Filler]] = {
    **dict.fromkeys([dict, defaultdict], (_items, _fill_dict)),
    **{base: _refiller(base) for base in (list, set, deque)},
}


def _defaults(function: Any) -> _Parts:
    return [function.__defaults__, function.__kwdefaults__]


def _fill_defaults(function: Any, parts: _Parts) -> None:
    function.__defaults__, function.__kwdefaults__ = parts


def _cell(cell: CellType) -> _Parts:
    with suppress(ValueError):
        return [cell.cell_contents]
    return []


def _fill_cell(cell: CellType, parts: _Parts) -> None:
    cell.cell_contents = parts[0] if parts else None
    if not parts:
        del cell.cell_contents


def _class_items(cls: type) -> _Parts:
    own = {
        name: value
        for name, value in vars(cls).items()
        if not name.startswith(("__", "_abc_")) or isinstance(value, FunctionType)
    }
    return _items(own)


def _fill_class(cls: type, parts: _Parts) -> None:
    wanted = dict(_pairs(parts))
    for name, value in _pairs(_class_items(cls)):
        if name not in wanted:
            type.__delattr__(cls, name)
        elif wanted[name] is value:
            del wanted[name]
    for name, value in wanted.items():
        type.__setattr__(cls, name, value)


@lru_cache(maxsize=512)
def _slots(cls: type) -> dict[str, Any]:
    members = chain.from_iterable(vars(base).items() for base in reversed(cls.__mro__))
    return {
        name: slot
        for name, slot in members
        if isinstance(slot, MemberDescriptorType) and "__slots__" in vars(slot.__objclass__)
    }


def _attributes(holder: Any) -> _Parts:
    found = dict(getattr(holder, "__dict__", {}))
    for name, slot in _slots(holder.__class__).items():
        with suppress(AttributeError):
            found[name] = slot.__get__(holder)
    if type(holder).__module__.startswith("omptrace."):
        found = {name: value for name, value in found.items() if name not in _NOT_STATE}
    return _items(found)


def _fill_attributes(holder: Any, parts: _Parts) -> None:
    wanted, slots = dict(_pairs(parts)), _slots(holder.__class__)
    for name in dict(_pairs(_attributes(holder))).keys() - wanted.keys():
        slots[name].__delete__(holder) if name in slots else vars(holder).pop(name)
    for name, value in wanted.items():
        slots[name].__set__(holder, value) if name in slots else vars(holder).update({name: value})


@lru_cache(maxsize=64)
def _accessors(cls: type) -> tuple[Callable[[Any], Any], Callable[[Any, Any], None]]:
    """Read and write all of an entity's slots in one statement, since there may be millions."""
    names = [name for name, slot in _slots(cls).items() if getattr(cls, name) is slot]
    listed = "".join(f"entity.{name}, " for name in names)
    made: dict[str, Any] = {}
    exec(f"def read(entity): return {listed}\ndef write(entity, values): {listed} = values", made)
    is_plain = len(names) == len(_slots(cls)) and cls.__setattr__ is object.__setattr__  # type: ignore[comparison-overlap]
    is_plain &= not cls.__dictoffset__

    def read(entity: Any) -> Any:
        try:
            return made["read"](entity) if is_plain else _attributes(entity)
        except AttributeError:
            return [*map(getattr, repeat(entity), names, repeat(_UNSET))]

    def write(entity: Any, values: Any) -> None:
        if not is_plain:
            _fill_attributes(entity, values)
        elif isinstance(values, tuple):
            made["write"](entity, values)
        else:
            for name, value in zip(names, values, strict=True):
                if value is not _UNSET:
                    setattr(entity, name, value)

    return read, write


class _Pickler(pickle.Pickler):
    """An entity is first written empty, and waits for its values to be written."""

    def __init__(self, file: io.BytesIO, folder: Path, fixed_cells: set[int]) -> None:
        super().__init__(file, pickle.HIGHEST_PROTOCOL)
        self.waiting: list[Any] = []
        self._folder, self._fixed_cells = folder, fixed_cells

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, Entity):
            self.waiting.append(value)
            return object.__new__, (type(value),)
        match value:
            case FunctionType() if "<" in value.__qualname__ or value.__closure__:
                home = value.__globals__
                home = home["__name__"] if _is_installed(home) else home
                made = marshal.dumps(value.__code__), home, value.__closure__
                return _function, made, _defaults(value), None, None, _fill_defaults
            case MethodType():
                return _method, (value.__func__, value.__self__)
            case CellType() if id(value) in self._fixed_cells:
                raise Uncopyable("a function shares a local with the one that runs the events")
            case CellType():
                return _empty_cell, (), _cell(value), None, None, _fill_cell
            case _ if value is sys.stdout or value is sys.stderr:
                return _console, ()
            case io.IOBase() if value.closed:
                return _closed_file, ()
            case io.TextIOWrapper() if value.name == os.devnull:
                return _discarding_file, ()
            case io.TextIOWrapper() if not value.writable() and isinstance(value.name, str | Path):
                return _reopened, (value.name, value.encoding, value.errors, value.tell())
            case _ if hasattr(type(value), "cache_info"):
                function = value.__wrapped__
                if library_of(function, self._folder) is None and value.cache_info().currsize:
                    raise Uncopyable(f"{function.__name__} has a cache")
                return _emptied_cache, (function, value.cache_parameters())
        if library_of(type(value), self._folder) is None and not isinstance(value, type | Enum):
            # What a model's class chooses to leave out of a pickle is state all the same.
            cls = type(value)
            if all(map(_is_written_in_python, cls.__mro__[:-1])):
                return object.__new__, (cls,), _attributes(value), None, None, _fill_attributes
        return NotImplemented


class _Unpickler(pickle.Unpickler):
    def __init__(self, file: Any, baseline: list[Any]) -> None:
        super().__init__(file)
        self._baseline = iter(baseline)

    def persistent_load(self, _: Any) -> Any:
        return next(self._baseline)


def _function(code: bytes, home: Any, closure: Any) -> FunctionType:
    """`home` is its globals, or the name of their module."""
    variables = vars(sys.modules[home]) if isinstance(home, str) else home
    return FunctionType(marshal.loads(code), variables, closure=closure)


def _method(function: Any, owner: Any) -> MethodType:
    return MethodType(function, owner)


def _empty_cell() -> CellType:
    return CellType()


def _console() -> Any:
    return sys.stdout


def _closed_file() -> io.StringIO:
    with io.StringIO() as file:
        return file


def _discarding_file() -> Any:
    return Path(os.devnull).open("w", encoding="utf-8")


def _reopened(name: str, encoding: str, errors: str, position: int) -> Any:
    file = Path(name).open(encoding=encoding, errors=errors)  # noqa: SIM115
    file.seek(position)
    return file


def _emptied_cache(function: Any, settings: dict[str, Any]) -> Any:
    return lru_cache(**settings)(function)


def outside_numbers() -> tuple[Any, Any]:
    """The state of Python's and numpy's own generators."""
    return random.getstate(), np.random.get_state() if "numpy.random" in sys.modules else None


@contextmanager
def _not_collecting() -> Iterator[None]:
    """The collector would rescan the whole population many times over."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on:
            gc.enable()
