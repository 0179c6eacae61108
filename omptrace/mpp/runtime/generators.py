"""OpenM++'s random streams beyond lcg41: those made of <random>'s engines, and an entity's own."""

import struct
from functools import cache
from math import log
from typing import Any

from omptrace.core.compilable import INTERPRETED, compilable
from omptrace.core.model import context
from omptrace.core.model.streams import MODULUS, Generator, LcgStream, Stream
from omptrace.mpp.runtime import multipliers
from omptrace.mpp.runtime.distributions import new_distribution
from omptrace.mpp.runtime.engines import Engine, Ranlux48, Twister
from omptrace.mpp.runtime.memory import fail

_LOCAL_MULTIPLIER = 1187848453


class _StandardStream(Stream):
    """The library's std::uniform_real_distribution, drawn again if it gives 0."""

    def __init__(self, engine: Engine, library: str) -> None:
        super().__init__()
        self.engine = engine
        self.distribution = new_distribution(library, "uniform_real", 64, 0.0, 1.0)

    def uniform(self) -> float:
        return self.distribution.draw(self.engine) or self.uniform()


class ChosenGenerator(Generator):
    """A model chooses its streams and its case seeds with separate `use` statements."""

    def __init__(self, streams: str, cases: str, library: str) -> None:
        self.library = library
        self.kind = {"mt19937": Twister, "ranlux48": Ranlux48}.get(streams)
        if streams == "lcg200":
            self.stream_multipliers = multipliers.STREAM_MULTIPLIERS
        if cases == "lcg200":
            self.case_multipliers = multipliers.CASE_MULTIPLIERS

    def stream(self, seed: int, sub_value: int) -> Stream:
        if self.kind:
            return _StandardStream(self.kind([sub_value, seed]), self.library)
        return Generator.stream(self, seed, sub_value)


@cache
def _crc_table() -> list[int]:
    table = list(range(256))
    for _ in range(8):
        table = [entry >> 1 ^ (0xC96C5795D7870F42 if entry & 1 else 0) for entry in table]
    return table


def crc64(layout: str, value: float, crc: int) -> int:
    """The CRC-64 of xz over the bytes of a number, continuing from `crc`."""
    table = _crc_table()
    crc ^= 2**64 - 1
    for byte in struct.pack(layout, value):
        crc = table[(crc ^ byte) & 255] ^ crc >> 8
    return crc ^ 2**64 - 1


class LocalStreams(dict[int, Stream]):
    """The streams of one entity, seeded from its key, the run's seed and the sub-value."""

    def __init__(self, key: int) -> None:
        run = context.run
        self.seed = crc64("<i", run.sub_value, crc64("<i", run.streams.master_seed, key))

    def __missing__(self, number: int) -> Stream:
        seed = 1 + crc64("<i", number, self.seed) % (MODULUS - 1)
        return self.setdefault(number, LcgStream(seed, _LOCAL_MULTIPLIER, -1))  # To stay small.


@compilable
def draw_uniform(number: int, site: int) -> float:
    run = context.run
    stream = run.streams[number]
    value: float = stream.ahead.pop() if INTERPRETED and stream.ahead else stream.uniform()
    if run.recording:
        run.record_draw(number, value, site)
    return value


@compilable
def draw_normal(number: int, site: int) -> float:
    run = context.run
    value: float = run.streams[number].normal()
    if run.recording:
        run.record_draw(number, value, site)
    return value


@compilable
def draw_logistic(number: int, site: int) -> float:
    run = context.run
    value = _logit(run.streams[number].uniform())
    if run.recording:
        run.record_draw(number, value, site)
    return value


@compilable
def _logit(uniform: float) -> float:
    return log(uniform / (1 - uniform))


def start_local_streams(entity: Any, key: int) -> None:
    if entity.om_streams is None:
        entity.om_streams = LocalStreams(key)


@compilable
def local_draw(entity: Any, distribution: str, number: int, site: int) -> float:
    if entity.om_streams is None:
        fail(f"{entity!r} draws a random number before initialize_local_random_streams().")
    stream: Stream = entity.om_streams[number]
    value: float = stream.normal() if distribution == "RandNormal" else stream.uniform()
    if distribution == "RandLogistic":
        value = _logit(value)
    if context.run.recording:
        context.run.record_draw(number, value, site)
    return value
