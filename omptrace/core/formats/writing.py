"""Saves a journal as a trace file, a chunk at a time."""

from collections.abc import Iterable
from pathlib import Path

from omptrace.core.files import atomic_path
from omptrace.core.formats.printing.live import LiveMessages
from omptrace.core.formats.printing.options import Style, TraceOptions
from omptrace.core.formats.printing.styles import CsvPrinter
from omptrace.core.journal import Chunk


def write_trace(
    chunks: Iterable[Chunk],
    path: Path,
    style: Style | str | None = None,
    options: TraceOptions | None = None,
) -> None:
    printer = CsvPrinter(options or TraceOptions())
    with atomic_path(path) as temporary, temporary.open("w", encoding="utf-8", newline="") as file:
        for messages in LiveMessages().batches(chunks):
            file.write(printer.text(messages))
