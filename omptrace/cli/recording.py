"""What `run` and `convert` share: their output options, progress and summary."""

import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from omptrace.core.errors import InputError
from omptrace.core.formats.printing.ini import Ini, read_ini, unknown_names
from omptrace.core.formats.printing.options import Style
from omptrace.core.formats.spool import TextSpool
from omptrace.core.formats.writing import style_for, write_trace
from omptrace.core.journal import Chunk, Member, Op, RunInfo, Status

StyleOption = Annotated[
    Style | None,
    typer.Option(
        "--style",
        case_sensitive=False,
        help="One of OpenM++'s text styles. By default .csv is csv and .txt is readable.",
    ),
]
IniOption = Annotated[
    Path | None,
    typer.Option("--ini", help="An OpenM++ ini file whose [EventTrace] options to follow."),
]


class Recording:
    """Checks where and how to save before any work is done, and counts the rows that pass by."""

    def __init__(
        self, source: Path, output: Path | None, style: Style | None, ini: Path | None
    ) -> None:
        self.output, self.style = output, style
        self.ini: Ini | None = read_ini(ini) if ini else None
        self.options = self.ini.options if self.ini else None
        self.counts = np.zeros(len(Op), "i8")
        self.info = RunInfo()
        self.failure = ""
        self._members: list[Member] = []
        if output:
            style_for(output, style, self.options)
            if output.exists() and any(path and output.samefile(path) for path in (source, ini)):
                raise InputError(f"{output} is also the input. Save under another name.")
        elif style:
            raise InputError("--style needs a file to write: add -o FILE.")
        _warn(self.ini.warnings if self.ini else [])

    def save(self, chunks: Iterable[Chunk]) -> None:
        if self.output is None:
            for _ in self._watched(chunks):
                pass
            return
        _warn(write_trace(self._watched(chunks), self.output, self.style, self.options))
        _warn(unknown_names(self.options, self._members) if self.options else [])

    def summary(self) -> str:
        nouns = {Op.FIRE: ("step", "steps"), Op.ENTER: ("entity", "entities")}
        if self.counts[Op.CASE] > 1:
            nouns[Op.CASE] = ("case", "cases")
        counts = {op: int(self.counts[op]) for op in nouns}
        listed = ", ".join(f"{count:,} {nouns[op][count != 1]}" for op, count in counts.items())
        saved = f" Saved {self.output}." if self.output else ""
        return f"{self.info.title or 'Trace'}: {listed}.{saved}"

    def _watched(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        showing = sys.stderr.isatty()
        with TextSpool() as texts:
            try:
                for chunk in chunks:
                    self._count(chunk, texts)
                    if showing:
                        share = "" if chunk.progress is None else f"{chunk.progress:4.0%}  "
                        steps = f"\r{share}{self.counts[Op.FIRE]:,} steps"
                        print(steps, end="", file=sys.stderr, flush=True)
                    yield chunk
            finally:
                if showing:
                    print(f"\r{'':40}\r", end="", file=sys.stderr, flush=True)

    def _count(self, chunk: Chunk, texts: TextSpool) -> None:
        op = np.ascontiguousarray(chunk.columns["op"])
        for counted in (Op.CASE, Op.FIRE, Op.ENTER):
            self.counts[counted] += np.count_nonzero(op == counted.value)
        self.info = chunk.info or self.info
        self._members += chunk.members
        texts.extend(chunk.texts)
        if chunk.status in (Status.FAILED, Status.LOOP):
            for ref in chunk.columns["ref"][(op == Op.ERROR) | (op == Op.LOOP)][-1:]:
                self.failure = texts[ref]


def _warn(warnings: list[str]) -> None:
    for warning in warnings:
        print(f"omptrace: {warning}", file=sys.stderr)
