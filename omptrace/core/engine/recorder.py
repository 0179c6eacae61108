"""Collects journal rows as cheaply as Python can: one packed struct per row."""

import struct
import sys
from enum import Enum, auto
from math import nan
from types import FrameType
from typing import cast

import numpy as np

from omptrace.core.compilable import compilable
from omptrace.core.errors import ModelError
from omptrace.core.journal import NO_ROW, Chunk, Flag, Member, Op, Site
from omptrace.core.journal.growable import as_bytes
from omptrace.core.journal.schema import NO_MEMBER, ROW, Column, split_columns
from omptrace.core.journal.tables import INCREMENT, IncrementLog, PushedIn

# Records are padded, or Python would allocate them among the calendar's entries, which are of the
# same size. They would then be scattered through memory, and slow to write and to join. Rows and
# increments differ in size for the same reason.
# The first field is a tag: a row's member, flags and op, laid out as in ROW.
pack = struct.Struct("iiiidd16x").pack
_INCREMENT = struct.Struct("HHiii")  # The start of an INCREMENT.
# Here the first three fields are one tag, and the anchor is the length of `rows`.
# Interpreted code fills the padding with the first amounts, which is quicker than keeping floats.
PACKED_AMOUNTS = 3
increment_packers = [
    struct.Struct(f"qiiiidd{count}d{8 * (PACKED_AMOUNTS - count)}x").pack
    for count in range(PACKED_AMOUNTS + 1)
]
FLAG_SHIFT = 16
MOST_MEMBERS = 1 << 16
MOST_ROWS = 2_000_000_000
_MINUS_INFINITY = 0xFFF << 52  # Only a negative NaN has greater bits.
_PINNED = 500  # One record in so many outlives its chunk.
_WARNING = Flag.WARNING.value


class Detail(Enum):
    """How much of a run is recorded. Warnings, errors and loops always are."""

    FAULTS = auto()  # Tables are not followed, so the run has no increments from then on.
    TABLES = auto()  # Also the increments, and the CASE rows that they are anchored to.
    ALL = auto()


_KEPT = {Detail.FAULTS: {Op.ERROR, Op.LOOP}, Detail.TABLES: {Op.ERROR, Op.LOOP, Op.CASE}}


def tag(op: Op, member: int = 0, flags: int = 0) -> int:
    return op << 24 | int(flags) << FLAG_SHIFT | member


def _joined(records: list[bytes], dtype: np.dtype[np.void]) -> Column:
    """Whether or not they are padded, which they are not in compiled code."""
    data = b"".join(records)
    width = len(data) // len(records) if data else dtype.itemsize
    return np.ndarray(len(records), dtype, data, strides=(width,))


def _amounts(padded: Column, widths: Column, others: list[float]) -> Column:
    """All of some increments' amounts, from their padding and from the list of the others."""
    if not isinstance(others, list):  # Compiled code has no padding.
        return np.array(others)
    words = np.frombuffer(cast(bytes, padded.base))
    starts = np.arange(INCREMENT.itemsize, words.nbytes, padded.strides[0]) // words.itemsize
    before = widths.cumsum() - widths
    places = np.arange(before[-1] + widths[-1])
    amounts = words.take(places + (starts - before).repeat(widths), mode="clip")
    if others:
        is_other = places - before.repeat(widths) >= PACKED_AMOUNTS
        amounts[is_other] = np.frombuffer(struct.pack(f"{len(others)}d", *others))
    return amounts


def increment_tag(table: int, pushed_in: PushedIn, width: int) -> int:
    return width << 32 | pushed_in << 16 | table


def _plain_nans(values: Column) -> Column:
    """The sign of a NaN depends on the processor and on the C compiler, so it is not recorded."""
    if values.view("u8").max(initial=0) > _MINUS_INFINITY:
        return np.where(np.isnan(values), nan, values)
    return values


class Recorder:
    """Generated code appends to `rows` itself; the next row's number is `len(rows) + base`."""

    __slots__ = (
        "_kept_ops", "_lots", "_member_ids", "_pinned_code", "_pinned_records", "_sent_members",
        "_site_ids", "_sites", "_text_count", "_text_ids", "_texts", "amounts", "base", "detail",
        "increments", "members", "recording", "rows", "sites_by_instruction", "tabulating",
    )  # fmt: skip

    def __init__(self) -> None:
        self.detail = Detail.ALL
        self.recording = True  # Whether the detail is ALL.
        self.tabulating = True  # Whether it has always been at least TABLES.
        self._kept_ops: set[Op] = set()
        self.rows: list[bytes] = []
        self.base = 0
        self.increments: list[bytes] = []
        self.amounts: list[float] = []
        self.members: list[Member] = [NO_MEMBER]
        self.sites_by_instruction: dict[int, int] = {}
        self._member_ids: dict[Member, int] = {}
        self._sent_members = 1
        self._texts: list[str] = []
        self._text_ids: dict[str, int] = {}
        self._text_count = 0
        self._sites: list[Site] = []
        self._site_ids: dict[Site, int] = {}
        self._pinned_code: list[object] = []
        self._pinned_records: list[bytes] = []
        self._lots: dict[int, float] = {}

    def set_detail(self, detail: Detail) -> None:
        self.detail, self.recording = detail, detail is Detail.ALL
        self.tabulating = self.tabulating and detail is not Detail.FAULTS
        self._kept_ops = _KEPT.get(detail, set())

    @compilable
    def record(
        self,
        op: Op,
        member: int = 0,
        entity: int = 0,
        cause: int = NO_ROW,
        ref: int = NO_ROW,
        old: float = nan,
        new: float = nan,
        flags: int = 0,
    ) -> int:
        """Append a row and return its number, or NO_ROW if such rows are not being recorded."""
        if not self.recording:
            if op not in self._kept_ops and not flags & _WARNING:
                return NO_ROW
            cause = NO_ROW
        rows = self.rows
        rows.append(pack(op << 24 | flags << FLAG_SHIFT | member, entity, cause, ref, old, new))
        return len(rows) + self.base - 1

    def pushed_in_ageing(self, first: int) -> None:
        """Mark the latest increments as those of an ageing, whose own row may have been dropped."""
        count = len(self.rows)
        for index in range(first, len(self.increments)):
            record = self.increments[index]
            table, pushed_in, width, row, anchor = _INCREMENT.unpack_from(record)
            place = min(row, count + self.base - 1), min(anchor, count)
            start = _INCREMENT.pack(table, pushed_in or PushedIn.AGEING, width, *place)
            self.increments[index] = start + record[len(start) :]

    def record_lot(self, row: int, lot: float) -> None:
        if self.recording:
            self._lots[row] = lot

    def member(self, member: Member) -> int:
        """The number of a member, which is added if it is new."""
        if member not in self._member_ids:
            if len(self.members) == MOST_MEMBERS:
                raise ModelError(f"The model has over {MOST_MEMBERS - 1} names and streams.")
            self._member_ids[member] = len(self.members)
            self.members.append(member)
        return self._member_ids[member]

    def text(self, text: str) -> int:
        if text not in self._text_ids:
            if len(self._text_ids) > 10_000:  # Keeps memory flat when every text differs.
                self._text_ids.clear()
            self._text_ids[text] = self._text_count
            self._text_count += 1
            self._texts.append(text)
        return self._text_ids[text]

    def site(self, site: Site) -> int:
        if site not in self._site_ids:
            self._site_ids[site] = len(self._site_ids)
            self._sites.append(site)
        return self._site_ids[site]

    def take_names(self, other: "Recorder") -> None:
        """Number members, texts and sites as another does. Both have been drained."""
        self.members[:], self._member_ids = other.members, other._member_ids
        self._sent_members, self._site_ids = other._sent_members, other._site_ids
        self._text_ids, self._text_count = other._text_ids, other._text_count
        self.sites_by_instruction.clear()

    def site_of_frame(self, frame: FrameType) -> int:
        """The site that a frame is at, remembered by the address of its instruction."""
        address = id(frame.f_code) + frame.f_lasti
        if address not in self.sites_by_instruction:
            self._pinned_code.append(frame.f_code)  # So that the address is not reused.
            site = Site(frame.f_code.co_filename, frame.f_lineno or 0)
            self.sites_by_instruction[address] = self.site(site)
        return self.sites_by_instruction[address]

    def caller_site(self, depth: int = 1) -> int:
        """The site from which the calling function was called."""
        if not self.recording:
            return -1
        frame = sys._getframe(depth + 1)
        try:
            return self.sites_by_instruction[id(frame.f_code) + frame.f_lasti]
        except KeyError:
            return self.site_of_frame(frame)

    def op_and_cause(self, row: int) -> tuple[int, int]:
        """Of a row that has not been drained. An earlier one passes for the start of a case."""
        if row < self.base:
            return Op.CASE, NO_ROW
        fields = np.frombuffer(self.rows[row - self.base], ROW, 1)[0]
        return int(fields["op"]), int(fields["cause"])

    def check_size(self) -> None:
        if self.base > MOST_ROWS:
            raise ModelError(f"A run can record at most {MOST_ROWS:,} rows.")

    def drain(self) -> Chunk:
        """Hand over everything recorded since the last call. Call it between steps only."""
        columns = split_columns(_joined(self.rows, ROW))
        columns["old"], columns["new"] = _plain_nans(columns["old"]), _plain_nans(columns["new"])
        if self._lots:
            columns["lot"] = np.zeros(len(self.rows))
            columns["lot"][np.array(list(self._lots)) - self.base] = list(self._lots.values())
            self._lots.clear()
        if isinstance(self.rows, list):
            # Python would hand the records' memory back to the system, and be slow to get it again.
            self._pinned_records = self.rows[::_PINNED] + self.increments[::_PINNED]
        chunk = Chunk(columns, self.members[self._sent_members :], self._texts, self._sites)
        if self.increments:
            padded = _joined(self.increments, INCREMENT)
            records = as_bytes(padded).copy().view(INCREMENT)
            amounts = _amounts(padded, records["width"], self.amounts)
            is_own = self.recording and records["pushed_in"] == PushedIn.OWN_AGEING.value
            records["anchor"] += np.add(is_own, self.base - 1, dtype="i4")
            chunk.increments = IncrementLog(records, _plain_nans(amounts))
            del self.increments[:], self.amounts[:]
        self._sent_members, self._texts, self._sites = len(self.members), [], []
        self.base += len(self.rows)
        self.rows.clear()
        return chunk
