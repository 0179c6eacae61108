"""Runs and traces for scripts and notebooks."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from omptrace.core.engine.kernel import Kernel
from omptrace.core.engine.options import RunOptions
from omptrace.core.errors import Fault, InputError, ModelError
from omptrace.core.journal import Journal, Op, Status
from omptrace.debugger.loading import Target, is_model, open_journal, start_run

if TYPE_CHECKING:
    import polars as pl

    from omptrace.core.replay.tiebreak import TieBreak


class Recording:
    """A journal, and the run that can still add to it, if there is one."""

    def __init__(self, journal: Journal, kernel: Kernel | None = None) -> None:
        self.journal = journal
        self._kernel = kernel

    def __repr__(self) -> str:
        journal = self.journal
        return f"<Recording of {journal.info.title}: {journal.steps:,} steps, {journal.status}>"

    @property
    def steps(self) -> int:
        return self.journal.steps

    @property
    def error(self) -> ModelError | None:
        """The model error or zero-time loop at which the journal ends, if any."""
        journal = self.journal
        ops = {Status.FAILED: Op.ERROR, Status.LOOP: Op.LOOP}
        if journal.status not in ops or not len(rows := journal.rows_of(ops[journal.status])):
            return None
        row = journal.row(rows[-1])
        fault = Fault(int(row.new)) if row.op is Op.ERROR else Fault.EXCEPTION
        return ModelError(journal.text(row), fault)

    def advance(self, steps: int | None = 1, *, check: bool = True) -> "Recording":
        """Fire more events, or all with None. With `check`, a model error is raised."""
        if self._kernel:
            for chunk in self._kernel.chunks(steps):
                self.journal.append(chunk)
        if check and (error := self.error):
            raise error
        return self

    def frame(self) -> "pl.DataFrame":
        from omptrace.core.journal.frame import to_frame

        return to_frame(self.journal)

    def explain(self, step: int) -> "TieBreak":
        """Why the event of a step came next."""
        from omptrace.core.replay.tiebreak import explain_step

        if not 1 <= step <= self.steps:
            raise InputError(f"There is no step {step}: {self.steps:,} steps are recorded.")
        return explain_step(self.journal, step)

    def save(self, path: str | Path, style: str | None = None) -> None:
        """Write the native format for `.parquet`, and otherwise one of OpenM++'s styles."""
        from omptrace.core.formats.writing import write_trace

        write_trace(self.journal.chunks(), Path(path), style)


def start(model: Target, settings: Mapping[str, Any] | None = None, **options: Any) -> Recording:
    """Set a run up, to be stepped with `advance`. The options are the fields of RunOptions."""
    kernel = start_run(model, RunOptions(dict(settings or {}), **options))
    return Recording(Journal(), kernel).advance(0, check=False)


def run(
    model: Target, settings: Mapping[str, Any] | None = None, *, check: bool = True, **options: Any
) -> Recording:
    """Run a model to its end. With `check=False` a failed run is returned, with its `error`."""
    return start(model, settings, **options).advance(None, check=check)


def read(trace: str | Path) -> Recording:
    """Open a trace file. This never runs code."""
    if is_model(trace):
        raise InputError(f"{trace} is a model, not a trace. Use omptrace.run for it.")
    return Recording(open_journal(trace))
