"""Gives each event of a swapped tie the random numbers that it had in the original order."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from random import Random
from statistics import NormalDist
from typing import Any, NamedTuple

from omptrace.debugger.checks.races.ties import Firing

Source = tuple[Any, str]  # A stream, and the name of its method.
Levels = Mapping[Source, float]
LONGEST_FLAT_CALL = 2000  # Draws. Code that draws until it likes a number must get others.


class Call(NamedTuple):
    """Who draws a number: an event or, if `calculating`, its time function."""

    firing: Firing
    calculating: bool


@dataclass
class RecordedDraws:
    """The numbers of one instant. Of a time calculated twice, the last calculation counts."""

    by_call: dict[Call, dict[Source, list[float]]] = field(default_factory=dict)
    sources: list[Source] = field(default_factory=list)  # In the order of drawing.

    def sizes(self, firing: Firing) -> dict[Source, int]:
        drawn = self.by_call.get(Call(firing, False), {})
        return {source: len(numbers) for source, numbers in drawn.items()}


class DrawReplayer:
    """Stands in for `run.streams`.

    With an `original`, the numbers come from that. With `flat`, every draw that an event makes
    from a stream gives one number, so that it cannot matter who draws when.
    """

    def __init__(
        self,
        streams: Any,
        caller: Callable[[], Call],
        original: RecordedDraws | None,
        flat: Levels | None,
    ) -> None:
        self.streams = streams
        self.recorded = RecordedDraws()
        self.call: Call | None = None  # Cleared for each step.
        self._caller, self._original, self._flat = caller, original, flat
        self._spares: Random | None = None

    def __getitem__(self, stream: Any) -> "_Stream":
        return _Stream(self, stream)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.streams, name)

    def draw(self, source: Source) -> float:
        call = self._caller()
        if call != self.call:
            if call.calculating or call not in self.recorded.by_call:
                self.recorded.by_call[call] = defaultdict(list)
            self.call = call
        numbers = self.recorded.by_call[call][source]
        if self._flat and not call.calculating and len(numbers) < LONGEST_FLAT_CALL:
            number = _shaped(source, self._flat.get(source, 0.5))
        elif self._original is None:
            self.recorded.sources.append(source)
            number = getattr(self.streams[source[0]], source[1])()
        elif len(numbers) < len(earlier := self._original.by_call.get(call, {}).get(source, ())):
            number = earlier[len(numbers)]
        else:
            self._spares = self._spares or Random(1)
            number = _shaped(source, self._spares.random())
        numbers.append(number)
        return number

    def finish(self) -> None:
        """Leave the streams where the original order left them."""
        for stream, method in self._original.sources if self._original else ():
            getattr(self.streams[stream], method)()


def flat_levels(*recordings: RecordedDraws) -> list[Levels]:
    """For each stream: a low number, a high one, and then numbers that were really drawn."""
    shares: dict[Source, list[float]] = defaultdict(list)
    for draws in recordings:
        for (_, calculating), drawn in draws.by_call.items():
            for source, numbers in () if calculating else drawn.items():
                shares[source] += (
                    map(NormalDist().cdf, numbers) if source[1] == "normal" else numbers
                )
    picks: list[Callable[[list[float]], float]] = [
        lambda seen: min(0.02, *seen),
        lambda seen: max(0.98, *seen),
        lambda seen: seen[0],
        lambda seen: seen[-1],
    ]
    return [{source: pick(seen) for source, seen in shares.items() if seen} for pick in picks]


class _Stream:
    ahead = ()  # Every draw must come through here.

    def __init__(self, replayer: DrawReplayer, stream: Any) -> None:
        self._replayer, self._stream = replayer, stream

    def uniform(self) -> float:
        return self._replayer.draw((self._stream, "uniform"))

    def normal(self) -> float:
        return self._replayer.draw((self._stream, "normal"))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._replayer.streams[self._stream], name)


def _shaped(source: Source, share: float) -> float:
    return NormalDist().inv_cdf(share) if source[1] == "normal" else share
