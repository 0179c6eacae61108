"""What `run` and `convert` share: their output options, progress and summary."""

import sys
from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from omptrace.core.formats.printing.options import Style
from omptrace.core.formats.writing import write_trace
from omptrace.core.journal import Chunk, Op, RunInfo, Status

StyleOption = Annotated[
    Style | None,
    typer.Option("--style", help="One of OpenM++'s text styles. By default the suffix decides."),
]
Ini = Annotated[
    Path | None, typer.Option(help="An OpenM++ ini file whose [EventTrace] options to follow.")
]


def save(
    chunks: Iterable[Chunk], output: Path | None, style: Style | None, ini: Path | None
) -> None:
    if output is None:
        deque(chunks, maxlen=0)
    else:
        write_trace(chunks, output, style)


class Tally:
    """Counts the rows that pass by, and shows progress on a terminal."""

    def __init__(self) -> None:
        self.counts = np.zeros(len(Op), "i8")
        self.info = RunInfo()
        self.failure = ""
        self._texts: list[str] = []

    def watch(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        showing = sys.stderr.isatty()
        try:
            for chunk in chunks:
                self._count(chunk)
                if showing:
                    share = "" if chunk.progress is None else f"{chunk.progress:4.0%}  "
                    print(f"\r{share}{self.counts[Op.FIRE]:,} steps", end="", file=sys.stderr)
                yield chunk
        finally:
            if showing:
                print(f"\r{'':40}\r", end="", file=sys.stderr)

    def _count(self, chunk: Chunk) -> None:
        op = chunk.columns["op"]
        self.counts += np.bincount(op, minlength=len(Op))
        self.info = chunk.info or self.info
        self._texts += chunk.texts
        if chunk.status in (Status.FAILED, Status.LOOP):
            for ref in chunk.columns["ref"][(op == Op.ERROR) | (op == Op.LOOP)][-1:]:
                self.failure = self._texts[ref]

    def summary(self, output: Path | None) -> str:
        nouns = {Op.FIRE: ("step", "steps"), Op.ENTER: ("entity", "entities")}
        if self.counts[Op.CASE] > 1:
            nouns[Op.CASE] = ("case", "cases")
        counts = (
            f"{self.counts[op]:,} {noun[int(self.counts[op] != 1)]}" for op, noun in nouns.items()
        )
        saved = f" Saved {output}." if output else ""
        return f"{self.info.title or 'Trace'}: {', '.join(counts)}.{saved}"
