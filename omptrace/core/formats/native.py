"""The native trace format: one Parquet file, described in docs/trace-formats.md.

The header is JSON in the file's metadata. Reading trusts nothing, and its checks raise ValueError.
In writing, a second thread encodes one row group while the next is recorded.
"""

import json
import zlib
from collections.abc import Generator, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from math import inf, nan
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from omptrace.core.errors import InputError
from omptrace.core.formats import arrow
from omptrace.core.formats.json_data import JsonError, from_json_data, to_json_data
from omptrace.core.formats.native_tables import check_tables, from_bytes, to_bytes
from omptrace.core.formats.spool import TextSpool
from omptrace.core.journal import NO_ROW, Chunk, Member, Op, Role, RunInfo, Site, Status
from omptrace.core.journal.columns import Rows, whole_steps
from omptrace.core.journal.imported import KEY, UNFINISHED, Imported
from omptrace.core.journal.schema import (
    NO_MEMBER,
    OPTIONAL_COLUMNS,
    ROW,
    RUN_FACTS,
    SITE_OPS,
    TEXT_OPS,
    VALUE_OPS,
    Column,
    Fact,
    ValueType,
    birth_ref,
    op_table,
    ref_is_row,
)
from omptrace.core.journal.store import MOST_ROWS
from omptrace.core.journal.tables import IncrementLog, joined
from omptrace.core.ordering import ORDERINGS, PHASE_NAMES

_NAME = pa.dictionary(pa.int32(), pa.string())
SCHEMA = pa.schema(
    [
        pa.field("case", pa.int32(), nullable=False),
        pa.field("step", pa.int32(), nullable=False),
        pa.field("time", pa.float64(), nullable=False),
        pa.field("op", _NAME, nullable=False),
        pa.field("kind", _NAME, nullable=False),
        pa.field("entity", pa.int32(), nullable=False),
        pa.field("name", _NAME, nullable=False),
        pa.field("old", pa.float64(), nullable=False),
        pa.field("new", pa.float64(), nullable=False),
        pa.field("cause", pa.int32(), nullable=False),
        pa.field("ref", pa.int32(), nullable=False),
        pa.field("member", pa.uint16(), nullable=False),
        pa.field("flags", pa.uint8(), nullable=False),
        pa.field("text", _NAME),
        pa.field("old_text", _NAME),
        pa.field("lot", pa.float64()),
        pa.field("line", pa.int32()),
        pa.field("printed_time", pa.float64()),
        pa.field("printed_age", pa.float64()),
        pa.field("increments", pa.large_binary()),  # Those of a row group, in its first row.
    ]
)
_NULLABLE = {column.name for column in SCHEMA if column.nullable}
NUMBERS = ("entity", "old", "new", "cause", "ref", "member", "flags")  # As in the journal.
OPTIONAL = {"lot": "lot", "line": "line", "printed_time": "time", "printed_age": "age"}
OP_NAMES = [op.name.lower() for op in Op]

REF_IS_TEXT = op_table(*TEXT_OPS)
_REF_IS_SITE = op_table(*SITE_OPS)
_HAS_VALUE = op_table(*VALUE_OPS)

GROUP_ROWS = 1 << 17
MOST_GROUP_ROWS = 1 << 21
MOST_GROUP_BYTES = 1 << 30
_ROWS_FOR_ALL_CORES = 1 << 22
VERSION = 2
VERSION_KEY = b"omptrace.version"
HEADER_KEY = b"omptrace.header"
CHECKSUM_KEY = b"omptrace.crc32"

MOST_MEMBERS = (1 << 16) - 1
_FEW_VALUES = ["op", "kind", "name", "text", "old_text"]
_RISING = ["cause", "line"]


def text_value_rows(members: Sequence[Member], columns: dict[str, Column]) -> Column:
    """The rows whose `old` and `new` are texts."""
    is_text = np.array([member.type is ValueType.TEXT for member in members])
    if not is_text.any():
        return np.empty(0, "i8")
    return np.flatnonzero(is_text[columns["member"]] & _HAS_VALUE[columns["op"]])


@dataclass
class Header:
    """What a native file holds besides its rows."""

    rows: int = 0
    status: Status = Status.RUNNING
    optional_columns: list[str] = field(default_factory=list)  # Those that are not all null.
    run: RunInfo = field(default_factory=RunInfo)
    members: list[Member] = field(default_factory=list)  # From number 1.
    sites: list[Site] = field(default_factory=list)


def to_metadata(header: Header) -> dict[bytes, bytes]:
    run = replace(header.run, knows=header.run.knows - RUN_FACTS)
    text = json.dumps(to_json_data(replace(header, run=run)), separators=(",", ":")).encode()
    return {HEADER_KEY: text, CHECKSUM_KEY: b"%d" % zlib.crc32(text)}


def from_metadata(metadata: dict[bytes, bytes]) -> Header:
    text = metadata.get(HEADER_KEY, b"")
    if metadata.get(CHECKSUM_KEY) != b"%d" % zlib.crc32(text):
        raise ValueError("its header fails the checksum")
    try:
        header: Header = from_json_data(Header, json.loads(text))
        from_json_data(Imported, header.run.details.get(KEY, {}))
    except (JsonError, RecursionError) as error:
        raise ValueError(f"its header is malformed, {error}") from error
    if header.run.origin == "run":
        header.run = replace(header.run, knows=header.run.knows | RUN_FACTS)
    if header.run.part and header.run.part.entities:
        header.run = replace(header.run, knows=header.run.knows - {Fact.EVERY_ROW})
    return header


def check_rows(columns: dict[str, Column], start: int, members: list[Member], sites: int) -> None:
    op, member, cause, ref, old, new = (
        columns[name] for name in ("op", "member", "cause", "ref", "old", "new")
    )

    def refuse(bad: Column, problem: str, rows: Column | None = None) -> None:
        if bad.any():
            first = int(bad.argmax() if rows is None else rows[bad.argmax()])
            raise ValueError(f"row {start + first:,} {problem}")

    numbers = np.arange(start, start + len(op), dtype="i4")
    refuse(member >= len(members), "has an unknown name")
    refuse(columns["entity"] < 0, "has a negative entity id")
    refuse((cause < NO_ROW) | (cause >= numbers), "has a cause that is not an earlier row")
    is_calendar = ref_is_row(op)
    refuse(is_calendar & (ref >= numbers), "refers to no earlier row")
    rows = np.flatnonzero(ref < NO_ROW)
    refuse(op.take(rows) != Op.ENTER.value, "refers to no earlier row", rows)
    refuse(birth_ref(ref.take(rows)) >= sites, "refers to an unknown source line", rows)
    rows = np.flatnonzero(~is_calendar & (ref >= 0))
    kinds = op.take(rows)
    unknown = (_REF_IS_SITE.take(kinds) & (ref.take(rows) >= sites)) | REF_IS_TEXT.take(kinds)
    refuse(unknown, "refers to an unknown source line or text", rows)

    rows = np.flatnonzero((op == Op.ERROR.value) | (op == Op.CASE.value))
    unknown = np.isinf(old[rows]) | ((op[rows] == Op.ERROR.value) & (old[rows] >= sites))
    refuse(unknown, "has an impossible source line or case number", rows)
    is_link = np.array([known.role in (Role.LINK, Role.MULTILINK) for known in members])
    is_slot = (op == Op.ADD.value) | (op == Op.REMOVE.value)
    rows = np.flatnonzero(is_slot | is_link.take(member) if is_link.any() else is_slot)
    too_large = np.fmax(np.abs(old[rows]), np.abs(new[rows])) >= 1 << 31
    refuse(too_large | (is_slot[rows] & np.isnan(new[rows])), "links to no entity id", rows)


def read_native(path: Path, steps: int | None = None) -> Iterator[Chunk]:
    """Read to the end, or until at least `steps` steps are whole."""
    try:
        with (
            pa.OSFile(str(path)) as source,
            pq.ParquetFile(source, page_checksum_verification=True) as file,
            closing(_chunks(file, _header(file, path))) as chunks,
        ):
            fired = 0
            for chunk in chunks:
                yield chunk
                fired += int(np.count_nonzero(chunk.columns["op"] == Op.FIRE.value))
                if steps is not None and fired > steps:
                    return
    except (pa.ArrowException, OSError, ValueError) as error:
        if isinstance(error, FileNotFoundError | PermissionError):
            raise InputError(f"Cannot read {path}: it is missing or locked.") from error
        reason = "".join(filter(str.isprintable, str(error).partition("\n")[0]))[:200].rstrip(".")
        raise InputError(f"{path} is damaged or cut off: {reason}.") from error


def _header(file: Any, path: Path) -> Header:
    metadata = file.metadata.metadata or {}
    if VERSION_KEY not in metadata:
        raise InputError(
            f"{path} is a Parquet file, but not an omptrace trace: it has no format version. "
            "Saving a trace again from another program drops that."
        )
    version = int(metadata[VERSION_KEY])
    if version > VERSION:
        raise InputError(
            f"{path} is in trace format version {version}, and this omptrace reads up to "
            f"version {VERSION}. Install a newer omptrace."
        )
    header = from_metadata(metadata)
    if header.rows > MOST_ROWS or len(header.members) > MOST_MEMBERS:
        raise ValueError(f"a trace has at most {MOST_ROWS:,} rows and {MOST_MEMBERS:,} names")
    if header.run.ordering not in ORDERINGS:
        raise ValueError(f"its event ordering {header.run.ordering!r} is unknown")
    if any(member.phase and member.phase not in PHASE_NAMES for member in header.members):
        raise ValueError("an event has an unknown phase")
    if sorted(header.optional_columns) != sorted(_NULLABLE & {*header.optional_columns}):
        raise ValueError("its header lists unknown columns")
    if version == 1 and any(name.lower().endswith("mpp") for name in header.run.source_files):
        header.run = replace(header.run, compiler="gcc")  # It had no choice of compiler.
    check_tables(header.run.tables)
    before_tables = SCHEMA.remove(SCHEMA.get_field_index("increments"))
    is_older = "increments" not in header.optional_columns
    if not (
        file.schema_arrow.equals(SCHEMA) or (is_older and file.schema_arrow.equals(before_tables))
    ):
        raise ValueError("its columns are not those of a trace")
    groups = [file.metadata.row_group(number) for number in range(file.num_row_groups)]
    if sum(group.num_rows for group in groups) != header.rows:
        raise ValueError(f"it does not hold the {header.rows:,} rows that its header counts")
    for group in groups:
        if not 0 < group.num_rows <= MOST_GROUP_ROWS:
            raise ValueError(f"a row group must have 1 to {MOST_GROUP_ROWS:,} rows")
        if group.total_byte_size > MOST_GROUP_BYTES:
            raise ValueError(f"a row group is larger than {MOST_GROUP_BYTES >> 20:,} MB")
    return header


def _chunks(file: Any, header: Header) -> Generator[Chunk, None, None]:
    info, status = header.run, header.status
    if status in (Status.RUNNING, Status.LOOP):  # A file cannot be continued.
        info, status = replace(info, notes=(*info.notes, UNFINISHED)), Status.FINISHED
    empty = {name: np.empty(0, ROW[name]) for name in ROW.names or ()}
    chunk = Chunk(empty, header.members, [], header.sites, info, status)
    if not header.rows:
        yield chunk
        return
    rows = _Rows(header)
    optional = [*header.optional_columns, *["step"] * bool(info.part)]
    for table in _tables(file, ["op", *NUMBERS, *optional]):
        start = rows.count
        chunk.columns, chunk.texts = rows.take(table)
        if "increments" in header.optional_columns and (data := table["increments"][0].as_py()):
            chunk.increments = from_bytes(data, info.tables, start, rows.count)
        chunk.progress = rows.count / header.rows
        chunk.status = status if rows.count == header.rows else Status.RUNNING
        yield chunk
        chunk = Chunk(empty)


def _tables(file: Any, columns: list[str]) -> Iterator[Any]:
    """Each row group, decoded on another thread while the one before it is in use."""
    is_long = file.metadata.num_rows > _ROWS_FOR_ALL_CORES
    read = partial(file.read_row_group, columns=columns, use_threads=is_long)
    with ThreadPoolExecutor(1) as decoder:
        coming = decoder.submit(read, 0)
        for number in range(file.num_row_groups):
            table = coming.result()
            if number + 1 < file.num_row_groups:
                coming = decoder.submit(read, number + 1)
            if len(table) != file.metadata.row_group(number).num_rows:
                raise ValueError("rows are missing")
            yield table


class _Rows:
    """Turns consecutive Arrow tables into journal columns and texts."""

    def __init__(self, header: Header) -> None:
        self.count = self._step = 0
        self._header = header
        self._members = [NO_MEMBER, *header.members]
        self._text_count = 0
        self._text_numbers: dict[str, int] = {}
        self._new_texts: list[str] = []

    def take(self, table: Any) -> tuple[dict[str, Column], list[str]]:
        arrays = {name: _whole(table[name]) for name in table.column_names}
        columns = {name: arrow.to_numpy(arrays[name], ROW[name]) for name in NUMBERS}
        names = arrays["op"].dictionary.to_pylist()
        if unknown := set(names) - set(OP_NAMES):
            raise ValueError(f"it has rows of the unknown kind {unknown.pop()!r}")
        ops = np.array([OP_NAMES.index(name) for name in names], "u1")
        columns["op"] = ops.take(arrow.to_numpy(arrays["op"].indices, "i4"))
        for name, source in OPTIONAL.items():
            if name in arrays:
                dtype, filler = OPTIONAL_COLUMNS[source]
                columns[source] = values = arrow.to_numpy(arrays[name], dtype)
                if arrays[name].null_count:
                    valid = arrow.valid_rows(arrays[name])
                    columns[source] = np.full(len(values), filler, dtype)
                    columns[source][valid] = values[valid]
        if "step" in arrays:
            columns["step"] = arrow.to_numpy(arrays["step"], "i4")
            fired = np.hstack([self._step, columns["step"][columns["op"] == Op.FIRE.value]])
            if (np.diff(fired) <= 0).any():
                raise ValueError("its steps are out of order")
            self._step = int(fired[-1])
        check_rows(columns, self.count, self._members, len(self._header.sites))
        self._put_texts_back(columns, arrays)
        self.count += len(table)
        texts, self._new_texts = self._new_texts, []
        return columns, texts

    def _put_texts_back(self, columns: dict[str, Column], arrays: dict[str, Any]) -> None:
        value_rows = text_value_rows(self._members, columns)
        for name, side in (("old_text", "old"), ("text", "new")):
            if not np.isnan(columns[side][value_rows]).all():
                raise ValueError("a text attribute holds a number")
            if name not in arrays or arrays[name].null_count == len(arrays[name]):
                continue
            rows, levels = arrow.valid_rows(arrays[name]), arrays[name].dictionary.to_pylist()
            numbers = np.array([self._number(text) for text in levels])
            numbers = numbers[arrow.to_numpy(arrays[name].indices, "i4")[rows]]
            targets = {side: np.isin(rows, value_rows)}
            if name == "text":
                targets["ref"] = REF_IS_TEXT[columns["op"][rows]]
            for target, chosen in targets.items():
                if chosen.any():
                    columns[target] = columns[target].copy()
                    columns[target][rows[chosen]] = numbers[chosen]

    def _number(self, text: str) -> int:
        if text not in self._text_numbers:
            if len(self._text_numbers) > 100_000:  # Keeps memory flat when every text differs.
                self._text_numbers.clear()
            self._text_numbers[text] = self._text_count
            self._text_count += 1
            self._new_texts.append(text)
        return self._text_numbers[text]


def _whole(column: Any) -> Any:
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_dictionary(array.type):
        array.validate(full=True)
    return array


def writing_native(chunks: Iterable[Chunk], file: BinaryIO) -> Generator[None, None, None]:
    """Write the file, pausing after each row group."""
    with (
        TextSpool() as texts,
        pq.ParquetWriter(
            file,
            SCHEMA.with_metadata({VERSION_KEY: str(VERSION)}),
            compression="snappy",
            use_dictionary=_FEW_VALUES,
            column_encoding=dict.fromkeys(_RISING, "DELTA_BINARY_PACKED"),
            write_statistics=["case", "step"],
            write_page_checksum=True,
            write_batch_size=GROUP_ROWS,
        ) as writer,
        ThreadPoolExecutor(1) as encoder,
    ):
        tables = _Tables(texts)
        writing: Future[None] | None = None
        for columns in whole_steps(tables.noted(chunks), GROUP_ROWS, MOST_GROUP_ROWS):
            table = tables.table(columns)
            if writing:
                writing.result()
            writing = encoder.submit(writer.write_table, table, MOST_GROUP_ROWS)
            yield
        if writing:
            writing.result()
        tables.header.run = replace(tables.header.run, input_files=())  # They were this save's.
        writer.add_key_value_metadata(to_metadata(tables.header))


class _Tables:
    """Makes Arrow tables of consecutive groups of rows, and gathers the header."""

    def __init__(self, texts: TextSpool) -> None:
        self.header = Header()
        self._texts = texts
        self._case, self._step, self._time = 0, 0, -inf
        self._rows, self._increments = 0, list[IncrementLog]()  # Those written, and those waiting.

    def noted(self, chunks: Iterable[Chunk]) -> Iterator[Rows]:
        header = self.header
        for chunk in chunks:
            header.rows += len(chunk)
            header.status, header.run = chunk.status, chunk.info or header.run
            header.members += chunk.members
            header.sites += chunk.sites
            self._texts.extend(chunk.texts)
            self._increments.append(chunk.increments)
            yield chunk.columns

    def table(self, columns: Rows) -> Any:
        members, member = [NO_MEMBER, *self.header.members], columns["member"].astype("i8")
        arrays = self._positions(columns)
        arrays["op"] = arrow.to_names(columns["op"], OP_NAMES)
        for column in ("kind", "name"):
            names = [getattr(each, column) for each in members]
            levels = {name: level for level, name in enumerate(dict.fromkeys(names))}
            codes = np.array([levels[name] for name in names], "i4")
            arrays[column] = arrow.to_names(codes.take(member), list(levels))
        arrays |= self._take_texts(columns, text_value_rows(members, columns))
        sources = {name: name for name in NUMBERS} | OPTIONAL
        for name, source in sources.items():
            if source in columns:
                dtype = ROW[name] if name in NUMBERS else OPTIONAL_COLUMNS[source][0]
                arrays[name] = arrow.to_arrow(columns[source].astype(dtype, copy=False))
        arrays |= self._take_increments(len(member))
        optional = self.header.optional_columns
        optional += sorted(_NULLABLE & arrays.keys() - {*optional})
        arrays |= {c.name: pa.nulls(len(member), c.type) for c in SCHEMA if c.name not in arrays}
        return pa.Table.from_arrays([arrays[n] for n in SCHEMA.names], schema=SCHEMA)

    def _positions(self, columns: Rows) -> dict[str, Any]:
        """The columns that are there only for other programs. Each changes at few rows."""
        op = columns["op"]
        marks = np.flatnonzero(op <= Op.FIRE.value)
        fired = op[marks] == Op.FIRE.value
        cases = np.cumsum(np.hstack([self._case, ~fired]), dtype="i4")
        steps = np.cumsum(np.hstack([self._step, fired]), dtype="i4")
        if "step" in columns:
            steps = np.maximum.accumulate(np.hstack([self._step, columns["step"][marks] * fired]))
            steps = steps.astype("i4")
        times = np.hstack([self._time, np.where(fired, columns["new"][marks], -inf)])
        self._case, self._step, self._time = cases[-1], steps[-1], times[-1]
        lengths = np.diff(marks, prepend=0, append=len(op))
        named = {"case": cases, "step": steps, "time": times}
        return {name: arrow.to_arrow(values.repeat(lengths)) for name, values in named.items()}

    def _take_increments(self, count: int) -> dict[str, Any]:
        self._rows += count
        own, later = joined(self._increments).split(self._rows)
        self._increments = [later]
        return {"increments": arrow.to_lone_value(to_bytes(own), count)} if len(own.records) else {}

    def _take_texts(self, columns: Rows, value_rows: Column) -> dict[str, Any]:
        """Move texts into columns of their own, and blank the numbers that stood for them."""
        ref, old, new = columns["ref"], columns["old"], columns["new"]
        ref_rows = np.flatnonzero(REF_IS_TEXT.take(columns["op"]) & (ref >= 0))
        old_rows, new_rows = (value_rows[side[value_rows] >= 0] for side in (old, new))
        arrays = {}
        for name, rows, numbers in (
            ("text", np.hstack([ref_rows, new_rows]), np.hstack([ref[ref_rows], new[new_rows]])),
            ("old_text", old_rows, old[old_rows]),
        ):
            if len(rows):
                used, levels = np.unique(numbers.astype("i8"), return_inverse=True)
                codes, valid = np.zeros(len(ref), "i4"), np.zeros(len(ref), bool)
                codes[rows], valid[rows] = levels, True
                arrays[name] = arrow.to_names(codes, [self._texts[n] for n in used], valid)
        ref[ref_rows], old[old_rows], new[new_rows] = NO_ROW, nan, nan
        return arrays
