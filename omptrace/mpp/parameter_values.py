"""Parameter values: from the text of files and of --set to what translated code reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from omptrace.mpp.cpp import types
from omptrace.mpp.cpp.types import Type
from omptrace.mpp.declarations.parameters import MOST_CELLS, read_cells
from omptrace.mpp.declarations.reader import Reader
from omptrace.mpp.declarations.schema import Declarations, Parameter
from omptrace.mpp.problems import RefusalError
from omptrace.mpp.runtime.memory import fail
from omptrace.mpp.runtime.numbers import single
from omptrace.mpp.source import literals
from omptrace.mpp.source.tokens import Token, tokens_at

Cell = bool | int | float | str
_TRUTH = {"true": True, "1": True, "false": False, "0": False}
_NAMED_REALS = {"time_infinite": math.inf, "time_undef": math.nan, "null": math.nan}


class SubValues(list[Any]):
    """A value for each member of a run, in the order of the file. Their ids do not matter."""


@dataclass
class ParameterValues:
    """A scalar's value is a cell, and an array's is a tuple of them in row-major order."""

    declared: Parameter
    type: Type
    model: Declarations
    python_name: str

    def __post_init__(self) -> None:
        self.name = self.declared.place.text
        self.shape = self.model.shape(self.declared)
        self.size = math.prod(self.shape)
        if self.size > MOST_CELLS:
            raise RefusalError(f"a parameter may have at most {MOST_CELLS:,} values")
        enumeration = self.model.enumerations.get(self.type.name)
        named = enumeration and enumeration.kind != "range"
        self.levels = enumeration.level_names() if enumeration and named else []
        zeros: dict[str, Cell] = {"bool": False, "string": "", "int": 0, "level": self.type.low}
        self.zero = zeros.get(self.type.kind, 0.0)

    @property
    def stored_type(self) -> Type:
        """The C++ type of a cell: OpenM++ keeps levels and times as plain numbers."""
        if self.type.kind == "level":
            return types.INT
        return types.promoted(self.type) if self.type.kind == "time" else self.type

    def default(self) -> Any:
        if self.declared.generated or not self.declared.cells:
            return (self.zero,) * self.size if self.shape else self.zero
        values = [self._value(cells) for cells in self.declared.cells.values()]
        return SubValues(values) if len(values) > 1 else values[0]

    def parse(self, text: str) -> Any:
        """Read a value as a .dat file spells it. The outer braces may be left out."""
        place = self.declared.place
        try:
            if not self.shape:
                is_text = self.type.kind == "string"
                return self._value([place.respelled(text if is_text else text.strip(), "cell")])
            reader = Reader(tokens_at("{" + text + "}", place))
            cells = read_cells(reader)
            if reader.peek():
                raise RefusalError("its braces do not match")
            return self._value(cells)
        except RefusalError as refusal:
            raise ValueError(str(refusal)) from None
        except RecursionError:
            raise ValueError("it is nested too deeply") from None

    def show(self, value: Any) -> str:
        if isinstance(value, SubValues):
            value = value[0]
        if not self.shape:
            return self._spelled(value)
        runs = ((self._spelled(cell), len(list(same))) for cell, same in groupby(value))
        return ", ".join(
            f"({count}) {text}" if count > 2 else ", ".join([text] * count) for text, count in runs
        )

    def choices(self) -> tuple[str, ...]:
        if self.shape:
            return ()
        return ("false", "true") if self.type.kind == "bool" else tuple(self.levels)

    def cells(self, value: Any, member: int, series: Sequence[float] | None = None) -> list[Any]:
        """The cells that model code sees in one member of a run."""
        if isinstance(value, SubValues):
            if member >= len(value):
                fail(f"The parameter {self.name} has no sub-value {member}.")
            value = value[member]
        cells = list(value) if self.shape else [value]
        if self.declared.haz1rate and not self.declared.generated:
            cells = [-math.log(1.0 - cell) for cell in cells]
        if self.name in self.model.extended:
            self._extend(cells, series)
        return cells

    def nested(self, cells: list[Any]) -> Any:
        for size in reversed(self.shape):
            cells = [cells[at : at + size] for at in range(0, len(cells), size)]
        return cells[0]

    def _extend(self, cells: list[float], series: Sequence[float] | None) -> None:
        """Fill in later years from the last one given, growing with the index series if any."""
        width = self.size // self.shape[0]
        cells += [math.nan] * (self.size - len(cells))
        for index, cell in enumerate(cells):
            if math.isnan(cell):
                year = index // width
                if year == 0 or (series and not series[year - 1]):
                    fail(
                        f"{self.name} cannot be extended: its first value, or an index, is missing."
                    )
                cells[index] = cells[index - width] * (
                    series[year] / series[year - 1] if series else 1
                )

    def _value(self, tokens: list[Token]) -> Any:
        extended = self.name in self.model.extended and self.shape
        whole_years = extended and len(tokens) % (self.size // self.shape[0]) == 0
        if len(tokens) != self.size and not (whole_years and 0 < len(tokens) < self.size):
            place = tokens[0] if tokens else self.declared.place
            raise RefusalError(f"{self.name} needs {self.size} values but has {len(tokens)}", place)
        known: dict[str, Cell] = {}
        for token in tokens:
            if token.text not in known:
                known[token.text] = self._cell(token)
        cells = tuple(known[token.text] for token in tokens)
        return cells if self.shape else cells[0]

    def _cell(self, token: Token) -> Cell:
        text, type_ = token.text, self.type
        if type_.kind == "string":
            return literals.text(token) if token.kind == "string" else text
        try:
            if not text and token.file != self.declared.place.file:  # An empty cell of a csv file.
                return math.nan if self.name in self.model.extended else self.zero
            if type_.kind == "bool":
                return _TRUTH[text.lower()]
            if text in self.levels:
                return self.levels.index(text)
            if "_" in text and text.lower() not in _NAMED_REALS:
                raise ValueError
            if type_.is_integer:
                if not type_.low <= int(text) <= type_.high:
                    raise ValueError
                return int(text)
            return self._real(text.lower())
        except (KeyError, ValueError):
            raise RefusalError(f"'{text[:50]}' is not {self._expected()}", token) from None

    def _real(self, text: str) -> float:
        if text in _NAMED_REALS:
            return _NAMED_REALS[text]
        value = float(text if text.endswith("inf") else text.rstrip("fl"))
        if text.endswith("nan") or (self.declared.haz1rate and not 0 <= value < 1):
            raise ValueError
        return single(value) if self.type.bits == 32 else value

    def _expected(self) -> str:
        if self.levels:
            return f"one of {', '.join(self.levels)}"
        if self.type.kind == "bool":
            return "true or false"
        if self.type.is_integer:
            return f"a whole number from {self.type.low} to {self.type.high}"
        return "a probability below 1" if self.declared.haz1rate else "a number"

    def _spelled(self, cell: Cell) -> str:
        if isinstance(cell, bool):
            return str(cell).lower()
        if self.levels and isinstance(cell, int):
            spelled_alone = not self.shape or self.levels[cell].isidentifier()
            return self.levels[cell] if spelled_alone else str(cell)
        return "null" if cell != cell else str(cell)
