"""One parameter's value: as each sub-value gets it, as --set spells it and as code sees it."""

import math
import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice
from typing import Any

import numpy as np

from omptrace.core.engine.options import RunOptions
from omptrace.core.errors import InputError
from omptrace.core.formats.ini import section
from omptrace.core.journal import Column
from omptrace.core.model.parameter_cells import CellOrigin, Source
from omptrace.core.spelling import did_you_mean
from omptrace.mpp.declarations.schema import Declarations, ParameterDeclaration
from omptrace.mpp.parameters.cells import BadCell, Cell, CellReader, Route
from omptrace.mpp.parameters.initializers import place_of, split_cells, without_comments
from omptrace.mpp.runtime.memory import fail
from omptrace.mpp.runtime.numbers import single
from omptrace.mpp.source.problems import RefusalError
from omptrace.mpp.source.tokens import Token

_ID = r"\s*(-?[0-9]{1,10})\s*"
MOST_SHOWN = 100_000  # Values, counting a run of equal ones as one. More are only summed up.
_BATCH = 4096
_NOT_GIVEN = CellOrigin(Source.NONE)


class SubValues(list[Any]):
    """A parameter's value for each sub-value of a run."""


@dataclass
class SubValueChoice:
    """What an ini file asks of one parameter."""

    source: str = ""  # db, csv or iota.
    ids: list[int] | None = None  # Empty for the default one.


def read_choices(options: RunOptions, model: Declarations) -> dict[str, SubValueChoice]:
    """By parameter. A key may name a group, and OpenM++ takes the keys in alphabetical order."""
    choices: dict[str, SubValueChoice] = {}
    inputs = [name for name, parameter in model.parameters.items() if not parameter.generated]
    for title in ("SubFrom", "SubValues"):
        keys = section(options.ini_options, title)
        for key in sorted(keys, key=str.lower):
            place, text = f"{options.ini_file or 'ini_options'}: [{title}] {key}", keys[key].lower()
            names = [name for name in model.in_groups([key]) if name in inputs]
            if not names:
                hint = did_you_mean(key, [*inputs, *model.parameter_groups])
                raise InputError(f"{place}: the model has no such input parameter or group.{hint}")
            if title == "SubFrom" and text not in ("db", "csv", "iota"):
                raise InputError(f"{place} = {keys[key]}: expected db, csv or iota.")
            for name in names:
                choice = choices.setdefault(name, SubValueChoice())
                if title == "SubFrom":
                    choice.source = text
                elif choice.source == "iota":
                    raise InputError(f"{place}: this cannot be combined with iota in [SubFrom].")
                else:
                    choice.ids = _ids(text, options.sub_values, f"{place} = {keys[key]}")
    return choices


def _ids(text: str, count: int, place: str) -> list[int]:
    ids: list[int] | range
    if text == "default":
        return []
    if match := re.fullmatch(rf"\[{_ID},{_ID}\]", text):
        first, last = sorted(map(int, match.groups()))
        ids = range(first, last + 1)
    elif re.fullmatch("x[0-9a-f]+", text):
        ids = [bit for bit, digit in enumerate(f"{int(text[1:], 16):b}"[::-1]) if digit == "1"]
    elif re.fullmatch(f"{_ID}(,{_ID})*", text):
        ids = list(map(int, text.split(",")))
    else:
        raise InputError(f"{place}: expected ids such as 7, 2,1,4, [1,4] or x0F, or default.")
    if len(ids) not in (1, count) or len(set(ids)) < len(ids):
        raise InputError(
            f"{place}: expected one id, or a different one for each of the run's sub-values, of "
            f"which there are {count}. SubValues in [OpenM], or --sub-value, sets that number."
        )
    return list(ids)


@dataclass
class ParameterValues:
    """A scalar's value is a cell, and an array's is a tuple of them in row-major order."""

    declared: ParameterDeclaration
    cells: CellReader
    model: Declarations
    python_name: str
    sub_value: int = 0  # The one that is shown.
    default: Any = None
    series: "ParameterValues | None" = None  # The index series that it is extended by.
    given: CellOrigin = _NOT_GIVEN  # Of the default.
    csv_lines: Column | None = None

    def __post_init__(self) -> None:
        self.name = self.declared.name
        self.shape = self.model.shape(self.declared)
        self.size = math.prod(self.shape)
        self.is_extended = self.name in self.model.extended

    def filled(self, cell: Cell) -> Any:
        return (cell,) * self.size if self.shape else cell

    def from_cells(self, cells: list[Cell], place: Token) -> Any:
        """An extended parameter may leave out whole years at its end."""
        whole_years = self.is_extended and len(cells) % (self.size // self.shape[0]) == 0
        if len(cells) != self.size and not (whole_years and 0 < len(cells) < self.size):
            needed = "one value" if self.size == 1 else f"{self.size} values"
            raise RefusalError(f"{self.name} needs {needed} but has {len(cells)}", place)
        return tuple(cells) if self.shape else cells[0]

    def from_initializer(self, initializer: Token) -> Any:
        cells: list[Any] = self._texts(initializer)
        for start in range(0, len(cells), _BATCH):  # In place, so as not to hold both.
            texts = cells[start : start + _BATCH]
            if self.cells.type.kind == "string":
                cells[start : start + _BATCH] = [
                    self.cells.unescaped(t[1:-1]) if t.startswith('"') else t for t in texts
                ]
                continue
            distinct = list(dict.fromkeys(filter(None, texts)))
            try:
                read = self.cells.plain_numbers(distinct) or map(self.cells.read, distinct)
                by_text = dict(zip(distinct, read, strict=True))
            except BadCell as error:
                raise RefusalError(str(error), place_of(error.text, initializer)) from None
            by_text[""] = math.nan if self.cells.is_real else self.cells.zero
            cells[start : start + _BATCH] = map(by_text.__getitem__, texts)
        return self.from_cells(cells, initializer)

    def parse(self, text: str) -> Any:
        """Read a value as a .dat file spells it. The outer braces may be left out."""
        if not self.shape:
            return self.cells.read(text)
        if "…" in text and text == self._default_text:
            return self.default
        if "…" in text and self.cells.type.kind != "string":
            raise ValueError("it has too many values to edit here. Give it a file in a scenario")
        try:
            initializer = "{" + without_comments(text) + "}"
            return self.from_initializer(self.declared.place.respelled(initializer, "values"))
        except RefusalError as refusal:
            raise ValueError(str(refusal)) from None

    def show(self, value: Any) -> str:
        return self._default_text if value is self.default else self._text(value)

    def choices(self) -> tuple[str, ...]:
        if self.shape:
            return ()
        return ("false", "true") if self.cells.type.kind == "bool" else tuple(self.cells.levels)

    def for_model(self, values: Mapping[str, Any], sub_value: int) -> Any:
        """What model code sees in one sub-value of a run that has these values: nested lists."""
        cells = self._cells(values, sub_value)
        if self.is_extended:
            self._extend(cells, values, sub_value)
        for size in reversed(self.shape):
            cells = [cells[at : at + size] for at in range(0, len(cells), size)]
        return cells[0]

    def _cells(self, values: Mapping[str, Any], sub_value: int) -> list[Any]:
        value = self.default if self.declared.generated else values[self.name]
        if isinstance(value, SubValues):
            if sub_value >= len(value):
                fail(f"The parameter {self.name} has no sub-value {sub_value}.")
            value = value[sub_value]
        cells = list(value) if self.shape else [value]
        cells += [math.nan] * (self.size - len(cells))
        if self.declared.haz1rate and not self.declared.generated:
            cells = [-math.log(1.0 - cell) for cell in cells]
        return cells

    def _extend(self, cells: list[float], values: Mapping[str, Any], sub_value: int) -> None:
        """Fill in later years from the last one given, growing with the index series if any."""
        series: Sequence[float] = ()
        if other := self.series:
            series = other._cells(values, sub_value)
            # OpenM++ extends parameters in the order of their names.
            if other.is_extended and (other.name < self.name or self.cells.route is Route.MODGEN):
                other._extend(series, values, sub_value)
            own, theirs = (self.model.enumerations[p.declared.dimensions[0]] for p in (self, other))
            series = series[own.low - theirs.low :]
        rounded = single if self.cells.type.bits == 32 else float
        width = self.size // self.shape[0]
        for index, cell in enumerate(cells):
            if math.isnan(cell):
                year = index // width
                if year == 0 or (series and not series[year - 1]):
                    fail(
                        f"{self.name} cannot be extended: its first value, or an index, is missing."
                    )
                growth = rounded(series[year] / series[year - 1]) if series else 1
                cells[index] = rounded(cells[index - width] * growth)

    def lines(self) -> Column | None:
        """Of each cell that its file gives. A .dat file's are found only now, to load quickly."""
        initializer = self.declared.initializer
        if self.csv_lines is not None or self.given.source is not Source.FILE:
            return self.csv_lines
        if not (initializer and initializer.line and self.shape):
            return None
        texts = self._texts(initializer, as_lines=True)
        numbers = {text: int(text or 0) for text in set(texts)}
        return np.fromiter(map(numbers.__getitem__, texts), "i4", len(texts))

    def _texts(self, initializer: Token, *, as_lines: bool = False) -> list[str]:
        """To Modgen a comma too many is an empty cell, unless the values are all there without."""
        if self.cells.route is not Route.MODGEN:
            return split_cells(initializer, as_lines=as_lines)
        texts = split_cells(initializer, blanks=True, as_lines=as_lines)
        if len(texts) - texts.count("") == self.size:
            return list(filter(None, texts)) if len(texts) > self.size else texts
        while len(texts) > self.size and not texts[-1]:
            texts.pop()
        if self.is_extended:
            return texts + [""] * (self.size - len(texts))
        if not as_lines and (empty := texts.count("")):
            meaning = "UNDEF_VALUE, which is NaN" if self.cells.is_real else "zero"
            note = f"{self.name} has no value in {empty:,} of its cells. Each is {meaning}."
            self.model.note(initializer, note)
        return texts

    @cached_property
    def _default_text(self) -> str:
        return self._text(self.default)

    def _text(self, value: Any) -> str:
        if isinstance(value, SubValues):
            value = value[min(self.sub_value, len(value) - 1)]
        if not self.shape:
            return self._spelled(value)
        if len(value) > MOST_SHOWN and next(islice(groupby(value), MOST_SHOWN, None), None):
            # The checksum tells one such value from another in a saved trace.
            is_text = self.cells.type.kind == "string"
            checksum = zlib.crc32(repr(value).encode() if is_text else np.array(value, float).data)
            start = ", ".join(map(self._spelled, value[:5]))
            return f"{start}, … ({len(value):,} values, checksum {checksum:08x})"
        parts = []
        for cell, same in groupby(value):
            text, count = self._spelled(cell), len([*same])
            parts += [f"({count}) {text}"] if count > 2 else [text] * count
        return ", ".join(parts)

    def _spelled(self, cell: Cell) -> str:
        if type(cell) is float:
            return "null" if cell != cell else repr(cell)
        levels = self.cells.levels
        if isinstance(cell, bool):
            return str(cell).lower()
        if isinstance(cell, str) and self.shape:
            return '"' + cell.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'
        if levels and isinstance(cell, int):
            return levels[cell] if not self.shape or levels[cell].isidentifier() else str(cell)
        return "null" if cell != cell else str(cell)
