"""What the questions take: a model, a trace, or something already recorded."""

from omptrace.core.engine.options import RunOptions
from omptrace.core.journal import Journal
from omptrace.debugger.loading import Target, is_model, open_journal
from omptrace.debugger.recording import Recording

Source = Target | Recording | Journal
MOST_STEPS = 2_000_000  # For which a model is run, since some never end.


def journal_of(
    source: Source,
    options: RunOptions | None = None,
    steps: int = MOST_STEPS,
    *,
    lenient: bool = False,
) -> Journal:
    """A trace is read whole. With `lenient`, it is no error to give it options."""
    if isinstance(source, Journal | Recording):
        return source if isinstance(source, Journal) else source.journal
    if is_model(source):
        return open_journal(source, options, steps)
    return open_journal(source, None if lenient else options)
