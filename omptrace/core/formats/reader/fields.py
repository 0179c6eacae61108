"""Tells the three styles apart by content, and parses a block of lines into numeric columns.

All lines are split at once with polars. Those that do not fit go one by one to `Layout.read`, which
is forgiving and slow: free text, and rows that an editor or a spreadsheet has changed.
"""

import csv
import re
import warnings
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache, partial, reduce
from math import inf, isnan, nan
from operator import xor
from typing import NamedTuple

import numpy as np
import polars as pl

from omptrace.core.formats.reader.source import Block
from omptrace.core.journal import Column

COLUMNS = ("line", "time", "entity", "age", "id", "trace", "value", "name", "remarks")
STAMP_WIDTH = 24
LARGEST_ID = 2**31 - 1
LINE_LIMIT_MESSAGE = "Maximum lines exceeded"
TICK_PREFIX = "scheduled - "

NAMELESS = ("enter", "exit")
VALUELESS = (*NAMELESS, "event", "multi")
WORDS = (*VALUELESS, "queued", "attr", "link", "multi++", "multi--", "selected++", "increment")

_STAMP = re.compile(r"\s*\d{4}-\d\d-\d\d \d\d:\d\d:\d\d\.\d{3}\s")
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?|[-+]?(inf|nan)", re.ASCII)
_MODGEN = re.compile(
    r"(\S+) - actor_id=(\d{1,10}) - case_seed=(-?\d+) - +: event=(.+) - time=(\S+)"
)
_MINUS_INFINITY = re.compile(r"#¿?\w+\?|['=]-inf")  # A formula, and #NAME? in any language.
_ONE_CELL = re.compile(r'"((?:[^"]|"")*+)"[,;\t]*')
_NUMBER_ADVICE = ". Thousands must not be grouped, and decimal commas need semicolons between cells"
_BARE_WORDS = (*NAMELESS, "event", "queued", "attr", "link")  # Their remarks are not needed.
# What a row of each shape must have to be taken in bulk.
_VALUE, _DUE, _REMARK, _INVALID, _KEEP = 1, 2, 4, 8, 16
_NEWLINE, _SPACE, _QUOTE, _MARK = b'\n "\x1f'
NUMBERS = ("time", "age", "value", "was")
_TYPES = {"id": pl.Int32, "line": pl.Int32} | dict.fromkeys(NUMBERS, pl.Float64)
_LONGEST_OVERFLOW = 400
_SAMPLE = 1 << 16

# Such a block is noticed by its height, and read again.
warnings.filterwarnings("ignore", "CSV malformed")


class DamagedRowError(Exception):
    """A line that is clearly a row, but cannot be read as one."""


class LineFields(NamedTuple):
    """The cells of one row."""

    kind: str
    trace: str
    name: str
    entity: int
    time: float
    age: float = nan
    value: float = nan
    was: float = nan  # In the modgen style, the case seed.
    remarks: str = ""
    counter: int = 0  # The Line column.


@dataclass(frozen=True)
class Layout:
    """A trace's style, and how its lines are divided into cells."""

    style: str
    stamped: bool = False
    separator: str = ","
    columns: tuple[str, ...] = COLUMNS
    name_width: int = 40
    has_links: bool = False  # Then nullptr stands among the values.

    def is_header(self, line: str) -> bool:
        found = _header_layout(_uncelled(line), self.stamped)
        return found is not None and found.style == self.style

    def read(self, line: str) -> LineFields | None:
        """A row's fields, or None for free text."""
        line = _uncelled(line)
        if self.style == "modgen":
            return _modgen_fields(line)
        cells = self._cells(line)
        # OpenM++ prints Id 0 when model code changes its own copy of an attribute.
        is_copy = cells and cells.get("id") == "0" and cells["trace"].lower() in ("attr", "link")
        return self._fields(cells) if cells and not is_copy else None

    def is_whole(self, line: str) -> bool:
        """Whether a last line without a newline is all there, as far as can be told."""
        line = _uncelled(line)
        try:
            row = self.read(line)
        except DamagedRowError:
            return False
        if row is None:
            return line.startswith(LINE_LIMIT_MESSAGE) or self.is_header(line)
        if self.style == "modgen":
            return bool(re.search(r"(\.\d{15}|inf)\W*$", line))
        if self.style == "csv" and '"' in line and line.count('"') % 2:
            return False
        if row.trace.lower() == "queued" and "(" not in row.name:
            return bool(re.search(r"[.,]\d{6}$|inf$", row.remarks))
        if row.trace.lower().startswith("multi"):
            return row.remarks.endswith("}")
        if self.style == "csv":
            return len(_split(line, self.separator)) >= len(self.columns)
        if row.remarks:  # A number that was cut is still a number.
            return row.remarks.endswith(("initial", "nullptr", "inf"))
        return row.trace.lower() in NAMELESS or line.endswith((" ", ")"))

    def _cells(self, line: str) -> dict[str, str] | None:
        if self.style == "csv":
            split = _rejoined(_split(line, self.separator), self.separator)
            cells = dict(zip(self.columns, split, strict=False))
            if cells.get("trace", "").lower() in WORDS:
                return cells
            is_row = {"EVENT", "attr", "queued"} & set(split) and split[0].isdecimal()
            if is_row and len(split) > len(COLUMNS):
                raise DamagedRowError("it has too many columns, perhaps from decimal commas")
            return None
        words = line.split(None, 5)
        if len(words) < 5 or words[4].lower() not in WORDS or not words[3].isdecimal():
            return None
        if not re.match(r"-?(\d|inf|nan)", words[0]):
            return None
        cells = dict(zip(COLUMNS[1:6], words, strict=False))
        names = ("name", "remarks") if words[4].lower() in VALUELESS else COLUMNS[6:]
        rest = "".join(words[5:]).strip().split(None, len(names) - 1)
        return cells | dict(zip(names, rest, strict=False))

    def _fields(self, cells: dict[str, str]) -> LineFields:
        word, name, remarks = cells["trace"].lower(), *(cells.get(c, "") for c in COLUMNS[7:])
        time, age, entity = (self._number(cells.get(c, ""), c) for c in ("time", "age", "id"))
        if not (1 <= entity <= LARGEST_ID and entity.is_integer()):
            raise DamagedRowError(f'its Id, "{cells["id"][:40]}", is not an entity id')
        if not cells.get("entity") or not (name or word in NAMELESS):
            raise DamagedRowError("its Entity or its Name is missing")
        value = nan if word in VALUELESS else self._number(cells.get("value", ""), "value")
        if isnan(time) or (word == "queued" and isnan(value)):
            raise DamagedRowError("its time is not a number (NaN)")
        was = nan
        if word in ("attr", "link", "queued") and remarks.lower().startswith("was "):
            was = self._number(remarks[4:].strip(), "remarks")
        elif word in ("attr", "link"):
            if remarks.lower() != "initial":
                raise DamagedRowError('its Remarks are neither "initial" nor "was …"')
            remarks = "initial"
        counter = cells.get("line", "")
        return LineFields(
            cells["entity"], cells["trace"], name, int(entity), time, age, value, was, remarks,
            int(counter) if counter.isdecimal() and len(counter) < 10 else 0,
        )  # fmt: skip

    def _number(self, text: str, column: str) -> float:
        plain = text.lower()
        if plain == "nullptr" and column in ("value", "remarks"):
            return 0.0
        if self.style == "csv" and self.separator != "," and column != "id":
            plain = plain.replace(",", ".")
        if _NUMBER.fullmatch(plain):
            return float(plain)
        if _MINUS_INFINITY.fullmatch(plain):
            return -inf
        if plain == "-nan(ind)":  # From Microsoft's C library.
            return nan
        grouped = re.fullmatch(r"-?\d[\d.,\s]+", plain)
        raise DamagedRowError(
            f'"{text[:40]}" in its {column.title()} is not a plain number'
            + (_NUMBER_ADVICE if grouped else "")
        )


def unstamped(line: str) -> str:
    return line[found.end() :] if (found := _STAMP.match(line)) else line


def _uncelled(line: str) -> str:
    """A spreadsheet that took a whole line for one cell puts it in quotes."""
    found = _ONE_CELL.fullmatch(line)
    return unstamped(found[1].replace('""', '"')) if found else line


def detect(lines: list[str]) -> Layout | None:
    """The layout of the first line that is a header or a row."""
    for stamped_line in lines:
        line = unstamped(stamped_line)
        stamped = line != stamped_line
        if found := _header_layout(_uncelled(line), stamped):
            return found
        for style in ("modgen", "csv", "readable"):  # A piece of a trace has no header.
            try:
                if Layout(style).read(line):
                    return Layout(style, stamped)
            except DamagedRowError:
                continue
    return None


def _header_layout(line: str, stamped: bool) -> Layout | None:
    plain = line.lower()
    if "trace" not in plain or "entity" not in plain:
        return None
    for separator in ",;\t|":
        cells = tuple(cell.lstrip("\ufeff") for cell in _split(plain, separator))
        if len(set(cells) & set(COLUMNS)) >= 6:
            own = (name in COLUMNS and cells.index(name) == i for i, name in enumerate(cells))
            names = (cells[i] if is_own else f"_{i}" for i, is_own in enumerate(own))
            return Layout("csv", stamped, separator, tuple(names))
    if tuple(plain.split()) == COLUMNS[1:]:
        width = plain.index("remarks") - plain.index("name") - 5
        return Layout("readable", stamped, name_width=max(width, 1))
    return None


def _split(line: str, separator: str) -> list[str]:
    # The csv module limits the size of a cell, which a long multilink passes.
    cells = next(csv.reader([line[:100_000]], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells]


def open_brackets(text: str) -> int:
    return sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))


def _rejoined(cells: list[str], separator: str) -> list[str]:
    """Without its quotes, an expression or a list of ids falls apart at its commas."""
    joined: list[list[str]] = []
    depth = 0
    for cell in cells:
        if depth > 0:
            joined[-1].append(cell)
        else:
            joined.append([cell])
        depth = max(depth + open_brackets(cell), 0)
    return [separator.join(parts) for parts in joined]


def modgen_shape(kind: str, what: str) -> tuple[str, str]:
    """The Trace and Name that the other styles have for a modgen row's `event=`."""
    if what.startswith(TICK_PREFIX):
        return "EVENT", what
    if what.startswith(f"{kind}."):
        return "EVENT", what[len(kind) + 1 :]
    return "queued", what


def _modgen_fields(line: str) -> LineFields | None:
    found = _MODGEN.fullmatch(line.strip().rstrip(",;")) if len(line) < 2000 else None
    if not found:
        return None
    kind, entity, seed, what, printed = found.groups()
    if not _NUMBER.fullmatch(printed) or isnan(time := float(printed)):
        raise DamagedRowError(f'its time, "{printed[:40]}", is not a number')
    if not 1 <= int(entity) <= LARGEST_ID:
        raise DamagedRowError(f"its actor_id, {entity}, is not an entity id")
    return LineFields(kind, *modgen_shape(kind, what), int(entity), time, nan, time, float(seed))


class Shape(NamedTuple):
    """The words of a row. A trace has few distinct ones."""

    kind: str
    trace: str
    name: str


FREE_TEXT = Shape("", "", "")


@dataclass
class ParsedBlock:
    """A block's rows. The column `line` counts from 0, and `shape` and `text` are indexes."""

    progress: float
    lines: int = 0
    columns: dict[str, Column] = field(default_factory=dict)
    shapes: list[Shape] = field(default_factory=list)
    # Free text, and remarks worth keeping. The first is for rows that have neither.
    texts: pl.Series = field(default_factory=lambda: pl.Series("text", [""]))
    cut: bool = False
    damage: tuple[int, str] | None = None  # A line and its fault. The rows stop before it.

    def add_texts(self, rows: Column | list[int], texts: pl.Series) -> None:
        self.columns["text"][rows] = np.arange(len(texts)) + len(self.texts)
        self.texts = self.texts.append(texts).rechunk()  # Gathering from pieces is slow.

    def texts_of(self, rows: Column) -> pl.Series:
        return self.texts.gather(self.columns["text"][rows])


class BlockLines:
    """The bytes of a block, and where each of its lines lies."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.bytes = np.frombuffer(data, "u1")
        pieces = np.array_split(self.bytes, 1 + (len(data) >> 18))  # Each fits in the cache.
        self.count = sum(int(np.count_nonzero(piece == _NEWLINE)) for piece in pieces)

    @cached_property
    def ends(self) -> Column:
        return np.flatnonzero(self.bytes == _NEWLINE)

    @cached_property
    def starts(self) -> Column:
        return np.hstack([0, self.ends[:-1] + 1])

    def text(self, index: int) -> str:
        line = self.data[self.starts[index] : self.ends[index]]
        return unstamped(line.decode(errors="replace").rstrip("\r").replace("\r", " "))


def parse_block(layout: Layout, block: Block) -> ParsedBlock:
    lines = BlockLines(block.data)
    parsed = ParsedBlock(block.progress, lines.count)
    parsed.columns["line"] = np.arange(lines.count, dtype="i4")
    parsed.columns["text"] = np.zeros(lines.count, "i4")
    read_table = {"csv": _csv, "readable": _readable, "modgen": _modgen}[layout.style]
    frame = None if block.unfinished else read_table(layout, lines)
    if frame is None:
        parsed.columns |= {name: np.full(lines.count, np.nan) for name in NUMBERS}
        parsed.columns |= {n: np.zeros(lines.count, "i4") for n in ("id", "counter", "shape")}
        parsed.columns["initial"] = np.zeros(lines.count, bool)
        odd = np.arange(lines.count)
    else:
        odd = _take_frame(layout, frame, parsed)
    if len(odd):
        _take_lines(layout, lines, odd, parsed, block.unfinished)
    return parsed


def _take_frame(layout: Layout, frame: pl.DataFrame, parsed: ParsedBlock) -> Column:
    """Fill in the columns, and return the lines that do not look like sound rows."""
    was, words = pl.col("was"), ("entity", "trace", "name")
    cells = frame.select(  # One query, since each must wait for polars' threads.
        *(pl.col(name).fill_null(nan) for name in NUMBERS),
        pl.col("id").fill_null(0),
        "initial",
        counter=pl.col("line").fill_null(0) if "line" in frame else pl.lit(0, pl.Int32),
        hash=reduce(xor, (pl.col(name).hash(seed) for seed, name in enumerate(words, 1))),
        incomplete=(was if layout.style == "modgen" else pl.col("age")).is_null(),
        valueless=pl.col("value").is_null(),
        unremarked=was.is_null() & ~pl.col("initial") & ~pl.col("was_null"),
    )
    firsts, shape = _factorize(cells["hash"])
    named = frame[:, words]
    parsed.shapes = [_shape(layout, *named.row(first)) for first in firsts.tolist()]
    needs = np.array([_needs(found) for found in parsed.shapes], "u1").take(shape)
    columns = {name: _array(cells[name]) for name in (*NUMBERS, "id", "counter", "initial")}
    parsed.columns |= columns | {"shape": shape}

    odd = (columns["id"] <= 0) | np.isnan(columns["time"]) | (needs & _INVALID != 0)
    odd |= _array(cells["incomplete"])
    odd |= (needs & _VALUE != 0) & _array(cells["valueless"])
    odd |= (needs & _DUE != 0) & np.isnan(columns["value"])
    odd |= (needs & _REMARK != 0) & _array(cells["unremarked"])
    if len(kept := np.flatnonzero(is_kept := (needs & _KEEP != 0) & ~odd)):
        remarks = frame["remarks"].filter(is_kept).fill_null("")
        odd[kept[_array(remarks.str.contains(r"[\[{][^\]}]*$"))]] = True
        parsed.add_texts(kept, remarks)
    return np.flatnonzero(odd)


def _factorize(hashes: pl.Series) -> tuple[Column, Column]:
    """The first row of each distinct hash, rising, and each row's place among those."""
    hashes = hashes.rechunk()
    firsts, values = np.sort(hashes.arg_unique().to_numpy()), hashes.to_numpy().view("i8")
    distinct = values[firsts]
    for shift in range(0, 48, 4):  # A table by a few bits is quicker than a search.
        if len(set((slots := distinct >> shift & 0xFFFF).tolist())) == len(distinct):
            table = np.empty(1 << 16, "i8")
            table[slots] = np.arange(len(slots))
            return firsts, table.take(values >> shift & 0xFFFF)
    order = distinct.argsort()
    return firsts, order[distinct[order].searchsorted(values)]


def _array(column: pl.Series) -> Column:
    """A copy that can be written to, of a column without nulls."""
    return np.concatenate([chunk.to_numpy() for chunk in column.get_chunks()])


@lru_cache(maxsize=4096)
def _shape(layout: Layout, *words: str | None) -> Shape:
    kind, trace, name = ((word or "").strip() for word in words)
    if layout.style == "modgen":
        if not (kind.endswith(" - actor_id") and name.endswith(" - time")):
            return FREE_TEXT
        kind = kind.removesuffix(" - actor_id")
        trace, name = modgen_shape(kind, name.removesuffix(" - time"))
    spaced = (kind + trace + name) if layout.style == "readable" else (kind + trace)
    return FREE_TEXT if " " in spaced or '"' in kind + trace + name else Shape(kind, trace, name)


@lru_cache(maxsize=4096)
def _needs(shape: Shape) -> int:
    word = shape.trace.lower()
    if not (shape.kind and word[:1].isalpha() and (shape.name or word in NAMELESS)):
        return _INVALID
    if open_brackets(shape.name):
        return _INVALID
    needs = 0 if word in _BARE_WORDS else _KEEP
    if word == "queued":
        return _DUE if "(" in shape.name else _DUE | _REMARK
    if word in ("attr", "link"):
        needs |= _REMARK
    if word in ("attr", "multi++", "multi--", "selected++", "increment"):
        needs |= _VALUE
    return 0 if word in VALUELESS and word != "multi" else needs


def _take_lines(
    layout: Layout, lines: BlockLines, odd: Column, parsed: ParsedBlock, unfinished: bool
) -> None:
    columns, keep = parsed.columns, np.ones(lines.count, bool)
    codes = {shape: code for code, shape in enumerate(parsed.shapes)}
    texts: dict[int, str] = {}
    for index in odd.tolist():
        line = lines.text(index)
        try:
            parsed.cut = unfinished and not layout.is_whole(line)
            row = None if parsed.cut else layout.read(line)
        except (DamagedRowError, csv.Error) as error:
            parsed.damage, keep[index:] = (index, str(error)), False
            break
        shape = Shape(*row[:3]) if row else FREE_TEXT
        if shape not in codes:
            codes[shape] = len(parsed.shapes)
            parsed.shapes.append(shape)
        columns["shape"][index] = codes[shape]
        columns["id"][index] = row.entity if row else 0
        columns["counter"][index] = row.counter if row else 0
        columns["initial"][index] = row is not None and row.remarks == "initial"
        for name in NUMBERS:
            columns[name][index] = getattr(row, name, np.nan)
        if row is None:
            texts[index] = line
            keep[index] = bool(line.strip(f' \t"{layout.separator}')) and not layout.is_header(line)
        elif row.trace.lower() not in _BARE_WORDS:
            texts[index] = row.remarks
    parsed.add_texts(list(texts), pl.Series(list(texts.values()), dtype=pl.String))
    if not keep.all():
        parsed.columns = {name: column[keep] for name, column in columns.items()}


def _table(
    data: bytes | Column,
    count: int,
    names: list[str],
    separator: str,
    quote: str | None = None,
    has_links: bool = False,
) -> pl.DataFrame | None:
    """One row for each line, or None if polars sees it otherwise."""
    read = partial(
        pl.read_csv,
        schema={name: _TYPES.get(name, pl.String) for name in names},
        separator=separator,
        quote_char=quote,
        truncate_ragged_lines=True,
        infer_schema_length=0,
    )
    frame = None
    if isinstance(data, bytes) and data[:1].isdigit():  # Most blocks need no copy and no leniency.
        has_links = has_links or b"nullptr" in data[:_SAMPLE]
        with suppress(pl.exceptions.PolarsError):
            frame = read(data, has_header=False, ignore_errors=has_links)
    if frame is None:
        first = separator.join(names).encode() + b"\n"  # It takes the width from the first line.
        headed = b"".join((first, data if isinstance(data, bytes) else data.data))
        with suppress(pl.exceptions.PolarsError):
            frame = read(headed, ignore_errors=True, encoding="utf8-lossy")
    return frame if frame is not None and frame.height == count else None


def _csv(layout: Layout, lines: BlockLines) -> pl.DataFrame | None:
    names = ["stamp", *layout.columns[1:]] if layout.stamped else list(layout.columns)
    if layout.stamped and layout.columns[0] != "line":
        return None
    frame = _table(lines.data, lines.count, names, layout.separator, '"', layout.has_links)
    if frame is None:  # A stray quote in free text has swallowed the lines after it.
        data = lines.bytes.copy()
        quotes = np.flatnonzero(data == _QUOTE)
        owners = lines.ends.searchsorted(quotes)
        stray = np.bincount(owners, minlength=lines.count) % 2 == 1
        data[quotes[stray[owners]]] = _SPACE
        data[lines.starts[stray]] = ord("?")
        frame = _table(data, lines.count, names, layout.separator, '"')
        if frame is not None:
            frame = frame.with_columns(id=pl.when(pl.Series(~stray)).then("id"))
    return None if frame is None else _with_remarks(frame)


def _readable(layout: Layout, lines: BlockLines) -> pl.DataFrame | None:
    """Walk along all lines at once as printf did, and mark where each field ends."""
    data, ends = lines.bytes.copy(), lines.ends
    widths = {"time": 13, "entity": 8, "age": 10, "id": 8, "trace": 11, "value": 13}
    widths = ({"stamp": STAMP_WIDTH - 1} if layout.stamped else {}) | widths
    widths["name"] = layout.name_width
    at = lines.starts
    for width in widths.values():
        at = np.minimum(at + width, ends)
        overflowing = np.flatnonzero(data[at] > _SPACE)
        for _ in range(_LONGEST_OVERFLOW):
            if not len(overflowing):
                break
            at[overflowing] += 1
            overflowing = overflowing[data[at[overflowing]] > _SPACE]
        data[at] = _MARK
        at += 1
    data[ends] = _NEWLINE
    frame = _table(data, lines.count, [*widths, "remarks"], chr(_MARK))
    stripped = pl.col("remarks").str.strip_chars()
    return None if frame is None else _with_remarks(frame.with_columns(stripped))


def _with_remarks(frame: pl.DataFrame) -> pl.DataFrame:
    remarks = pl.col("remarks")
    return frame.with_columns(
        was=remarks.str.strip_prefix("was ").cast(pl.Float64, strict=False),
        initial=remarks.eq_missing("initial"),
        was_null=remarks.eq_missing("was nullptr"),
    )


def _modgen(layout: Layout, lines: BlockLines) -> pl.DataFrame | None:
    frame = _table(lines.data, lines.count, ["entity", "actor", "seed", "name", "time"], "=")
    if frame is None:
        return None
    seed = pl.col("seed").str.strip_suffix(" -  : event").cast(pl.Float64, strict=False)
    return frame.select(
        "name",
        "time",
        entity=pl.col("entity").str.slice(STAMP_WIDTH) if layout.stamped else "entity",
        id=pl.col("actor").str.strip_suffix(" - case_seed").cast(pl.Int32, strict=False),
        value="time",
        was=seed,
        age=pl.lit(np.nan),
        trace=pl.lit(""),
        remarks=pl.lit(""),
        initial=pl.lit(False),
        was_null=pl.lit(False),
    )
