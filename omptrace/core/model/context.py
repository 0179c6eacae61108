"""The run that model code is in, and the functions through which it talks to that run."""

from math import inf, log
from typing import Any

from omptrace.core.compilable import compilable
from omptrace.core.errors import ModelError


class _NoRun:
    def __getattr__(self, name: str) -> Any:
        raise ModelError(
            "Entities and random numbers exist only during a run. Move this into the function "
            "that is given to Model, or into an event."
        )


run: Any = _NoRun()  # An EntityRun, put here by the engine, which this package does not import.


def current_run() -> Any:
    """The run in progress: it has `now`, `case_id`, `case_seed` and `sub_value`."""
    return run


# `_site` is the number of the calling line, in a function that the engine has linked.


def rand_uniform(stream: int, *, _site: int = -1) -> float:
    """The next number between 0 and 1 of a stream, as OpenM++'s RandUniform gives it."""
    source = run.streams[stream]
    value: float = source.ahead.pop() if source.ahead else source.uniform()
    if run.recording:
        run.record_draw(stream, value, run.caller_site() if _site < 0 else _site)
    return value


def rand_normal(stream: int, *, _site: int = -1) -> float:
    value: float = run.streams[stream].normal()
    if run.recording:
        run.record_draw(stream, value, run.caller_site() if _site < 0 else _site)
    return value


def rand_logistic(stream: int, *, _site: int = -1) -> float:
    uniform = run.streams[stream].uniform()
    value = log(uniform / (1 - uniform))
    if run.recording:
        run.record_draw(stream, value, run.caller_site() if _site < 0 else _site)
    return value


def rand_exponential(stream: int, hazard: float, *, _site: int = -1) -> float:
    """A waiting time under a constant hazard; never, if that is 0. It always spends a draw."""
    source = run.streams[stream]
    uniform = source.ahead.pop() if source.ahead else source.uniform()
    if run.recording:
        run.record_draw(stream, uniform, run.caller_site() if _site < 0 else _site)
    if hazard > 0.0:
        return -log(uniform) / hazard
    if hazard != 0:
        raise ModelError(f"A hazard cannot be {hazard!r}.")
    return inf


def note(text: str) -> None:
    """Put a line of free text in the journal."""
    run.note(str(text))


@compilable
def reach(entity: Any) -> Any:
    """Under just-in-time ageing, bring an entity up to global time, as following a link does."""
    if entity._time != run.now and run.just_in_time:
        entity._om_catch_up()
    return entity
