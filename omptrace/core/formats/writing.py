"""Saves a journal as a trace file, a chunk at a time."""

import gzip
from collections.abc import Generator, Iterable, Iterator
from contextlib import closing, nullcontext
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from omptrace.core.errors import InputError
from omptrace.core.files import atomic_path
from omptrace.core.formats.printing.live import LiveMessages
from omptrace.core.formats.printing.options import Style, TraceOptions
from omptrace.core.formats.printing.recorded import RecordedMessages
from omptrace.core.formats.printing.styles import PRINTERS, ModgenPrinter, Printer
from omptrace.core.formats.spool import TextSpool
from omptrace.core.journal import Chunk

NATIVE_SUFFIX = ".parquet"
_TEXT_SUFFIXES = (".csv", ".txt", ".log", ".trace")


def write_trace(
    chunks: Iterable[Chunk],
    path: Path,
    style: Style | str | None = None,
    options: TraceOptions | None = None,
) -> list[str]:
    """Save atomically: as a native file if the name ends in .parquet, else as text.

    Returns a sentence for each thing that the file lacks and its reader might not expect to.
    """
    warnings: list[str] = []
    for _ in writing_trace(chunks, path, style, options, warnings):
        pass
    return warnings


def writing_trace(
    chunks: Iterable[Chunk],
    path: Path,
    style: Style | str | None = None,
    options: TraceOptions | None = None,
    warnings: list[str] | None = None,
) -> Generator[float, None, None]:
    """Save in short steps, yielding the share that is done. Closing early saves nothing."""
    chosen, share = style_for(path, style, options), 0.0

    def followed() -> Iterator[Chunk]:
        nonlocal share
        for chunk in chunks:
            share = chunk.progress or share
            yield chunk

    with atomic_path(path) as temporary, temporary.open("wb") as file:
        if chosen is None:
            from omptrace.core.formats.native import writing_native

            steps = writing_native(followed(), file)
        else:
            printer = PRINTERS[chosen](options or TraceOptions())
            steps = _writing_text(followed(), printer, file, path.suffix.lower() == ".gz")
        with closing(steps):
            for _ in steps:
                yield share
    if chosen and warnings is not None:
        warnings += printer.warnings()


def style_for(
    path: Path, style: Style | str | None = None, options: TraceOptions | None = None
) -> Style | None:
    """The text style in which to write a file, or None for the native format."""
    if path.is_dir():
        raise InputError(f"Cannot save {path}: it is a folder. Give a file name.")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix == NATIVE_SUFFIX:
        if style or options or path.suffix.lower() != suffix:
            raise InputError(
                f"{path}: the native format always holds the whole run, compressed. A style, "
                "[EventTrace] options and .gz are for text traces: name the file .csv or .txt."
            )
        return None
    if style:
        return Style(style)
    if suffix not in _TEXT_SUFFIXES:
        raise InputError(
            f"{path}: the name does not tell the format. End it in {NATIVE_SUFFIX} (native), "
            ".csv or .txt, or give a --style."
        )
    options = options or TraceOptions()
    return options.report_style or (Style.CSV if suffix == ".csv" else options.default_style)


def _writing_text(
    chunks: Iterator[Chunk], printer: Printer, file: BinaryIO, zipped: bool
) -> Generator[None, None, None]:
    first = next(chunks, None)
    if first is None:
        return
    target: gzip.GzipFile | BinaryIO
    with (
        TextSpool() as texts,
        gzip.GzipFile("", "wb", 4, file, 0) if zipped else nullcontext(file) as target,
    ):
        source: LiveMessages | RecordedMessages
        if first.info is None or first.info.origin == "run":
            source = LiveMessages(texts, ageing=not isinstance(printer, ModgenPrinter))
        else:
            source = RecordedMessages(texts)
        for messages in source.batches(chain([first], chunks)):
            target.write(printer.text(messages).encode(errors="backslashreplace"))
            yield
