"""Runs the stages that turn a text trace into chunks."""

import csv
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from omptrace.core.errors import InputError
from omptrace.core.formats.encoding import refuse_utf16
from omptrace.core.formats.reader.assembler import Assembler
from omptrace.core.formats.reader.builder import MemberTable, make
from omptrace.core.formats.reader.fields import COLUMNS, Layout, ParsedBlock, detect, parse_block
from omptrace.core.formats.reader.report import TraceFacts, run_info
from omptrace.core.formats.reader.source import Block, read_blocks
from omptrace.core.formats.reader.threads import ThreadSeparator
from omptrace.core.formats.reader.translate import RowTranslator
from omptrace.core.journal import Chunk, Member, Op, Status
from omptrace.core.journal.columns import Rows

LONGEST_PREAMBLE = 1 << 22  # Bytes of free text before the first header or row.
_WORKERS = 2
_BLOCKS_AHEAD = 3
_LARGE_ALLOCATION = 31 << 20  # Bytes. glibc ignores those of 32 MB and more.


def read_text_trace(
    path: Path, steps: int | None, model: Sequence[Member], follow: Callable[[], bool] | None
) -> Iterator[Chunk]:
    blocks, head = read_blocks(path, follow), []
    for block in blocks:
        if not block.data:
            yield Chunk(_no_rows())
            continue
        head.append(block)
        if layout := _recognise(path, head):
            break
    else:
        raise _refusal(path, head)
    with closing(ThreadSeparator()) as threads:
        reader = _Reader(path, layout, model, threads)
        for chunk in reader.chunks(_parsed_blocks(layout, chain(head, blocks))):
            # One step more, since an explanation may look at the next event.
            if steps is not None and reader.facts.sent[Op.FIRE] > steps:
                chunk.status = Status.FINISHED
            yield chunk
            if chunk.status is Status.FINISHED:
                return


def _recognise(path: Path, head: list[Block]) -> Layout | None:
    data = head[-1].data
    if len(head) == 1:
        refuse_utf16(path, data)
        if b"\0" in data[:1024]:
            raise InputError(
                f"{path} is not a trace: it is a binary file. Unpack an archive other than a "
                "gzipped text, and save a spreadsheet as CSV."
            )
    try:
        layout = detect(data.decode(errors="replace").replace("\r", "").split("\n"))
    except csv.Error:
        layout = None
    if layout is None and sum(len(block.data) for block in head) > LONGEST_PREAMBLE:
        raise _refusal(path, head)
    if layout and (missing := [name for name in COLUMNS[1:] if name not in layout.columns]):
        raise InputError(f"{path} lacks the column {', '.join(missing).title()} of a csv trace.")
    return layout and replace(layout, has_links=b"nullptr" in data)


def _refusal(path: Path, head: list[Block]) -> InputError:
    if not any(block.data.strip() for block in head):
        return InputError(
            f"{path} is empty. OpenM++ writes a trace when the model has `options event_trace = "
            "on;` and is run with -OpenM.TraceToFile true."
        )
    return InputError(
        f"{path} is not an event trace: it has no header or row of OpenM++'s csv, readable or "
        "modgen style, and it is not a .parquet file saved by omptrace."
    )


def _parsed_blocks(layout: Layout, blocks: Iterator[Block]) -> Iterator[ParsedBlock]:
    """Parse a few blocks ahead on other threads, as polars releases the interpreter's lock."""
    # glibc keeps twice as much freed memory as the largest piece that it has been given back.
    # Otherwise it returns each block's pages to the system, and the next one faults them in again.
    np.empty(_LARGE_ALLOCATION, "u1")
    ahead: deque[Future[ParsedBlock]] = deque()
    pool = ThreadPoolExecutor(_WORKERS)
    try:
        for number, block in enumerate(blocks):
            if block.data:
                ahead.append(pool.submit(parse_block, layout, block))
            while len(ahead) > (min(number, _BLOCKS_AHEAD) if block.data else 0):
                yield ahead.popleft().result()
            if not block.data:
                yield ParsedBlock(block.progress)
        while ahead:
            yield ahead.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def _no_rows() -> Rows:
    return make(0) | {"cause": np.empty(0, "i4")}


class _Reader:
    def __init__(
        self, path: Path, layout: Layout, model: Sequence[Member], threads: ThreadSeparator
    ) -> None:
        self.facts = TraceFacts(layout.style)
        self._path, self._threads = path, threads
        self._names = MemberTable(layout.style, model)
        self._translator = RowTranslator(self._names, self.facts)
        self._assembler = Assembler(self._names, self.facts)

    def chunks(self, blocks: Iterator[ParsedBlock]) -> Iterator[Chunk]:
        threads, assembler, damage = self._threads, self._assembler, ""
        for parsed in blocks:
            quiet, first_line = not parsed.lines, self.facts.lines + 1
            try:
                rows = make(0) if quiet else self._translator.translate(parsed)
            except InputError as error:
                raise InputError(f"{self._path} cannot be read: {error}.") from error
            rows = self._sift(rows, hold=not quiet)
            yield self._chunk(assembler.feed(rows, quiet=quiet), parsed.progress)
            if parsed.damage:
                damage = f"{self._path}, line {first_line + parsed.damage[0]}: {parsed.damage[1]}."
                self.facts.cut = True
                break
        last = assembler.feed(self._sift(make(0), hold=False), final=True)
        for others in threads.others():
            yield self._chunk(last, 1.0)
            for rows in others:
                yield self._chunk(assembler.feed(rows), 1.0)
            last = assembler.feed(make(0), final=True)
        if len(self._names.members) == 1 and not self.facts.truncated:
            raise InputError(f"{self._path} has the header of a trace, but no rows.")
        if damage:
            yield self._chunk(last, 1.0)
            raise InputError(f"{damage} Mend or delete that line, or use the original file.")
        yield self._chunk(last, 1.0, Status.FINISHED)

    def _sift(self, rows: Rows, hold: bool) -> Rows:
        rows = self._threads.sift(rows, hold)
        if self._threads.count > 1:
            cases, self.facts.threads = self._assembler.cases, self._threads.count
            cases.stride = max(cases.stride, self._threads.count)
        return rows

    def _chunk(self, rows: Rows | None, progress: float, status: Status = Status.RUNNING) -> Chunk:
        whole, skips_ids = status is Status.FINISHED, self._assembler.cases.skips_ids()
        info = run_info(self._path, self.facts, self._names, skips_ids, whole)
        members, texts = self._names.drain()
        return Chunk(rows or _no_rows(), members, texts, [], info, status, progress)
