"""Random number generators beyond the engine's lcg41, and the streams that an entity owns."""

import random
import struct
import sys
from abc import abstractmethod
from functools import cache
from math import log, nextafter
from typing import Any

from omptrace.core.model import context
from omptrace.core.model.streams import MODULUS, Generator, LcgStream, Stream
from omptrace.mpp.runtime import multipliers
from omptrace.mpp.runtime.memory import fail

_WORD = 2**32 - 1
_BELOW_ONE = nextafter(1.0, 0.0)
_LOCAL_MULTIPLIER = 1187848453


def seed_sequence(seeds: tuple[int, ...], count: int) -> list[int]:
    """std::seed_seq::generate, as the C++ standard defines it, for 7 words or more."""
    words = [0x8B8B8B8B] * count
    gap = 11 if count >= 623 else 7 if count >= 68 else 5 if count >= 39 else 3
    near = (count - gap) // 2
    far = near + gap
    for k in range(count):
        mixed = words[k] ^ words[(k + near) % count] ^ words[k - 1]
        first = 1664525 * (mixed ^ mixed >> 27) & _WORD
        second = first + (len(seeds) if k == 0 else k + (seeds[k - 1] if k <= len(seeds) else 0))
        words[(k + near) % count] = words[(k + near) % count] + first & _WORD
        words[(k + far) % count] = words[(k + far) % count] + second & _WORD
        words[k] = second & _WORD
    for k in range(count):
        mixed = words[k] + words[(k + near) % count] + words[k - 1] & _WORD
        first = 1566083941 * (mixed ^ mixed >> 27) & _WORD
        second = first - k & _WORD
        words[(k + near) % count] ^= first
        words[(k + far) % count] ^= second
        words[k] = second
    return words


class _StandardStream(Stream):
    """std::uniform_real_distribution as g++ has it, drawn again if it gives 0."""

    @abstractmethod
    def fraction(self) -> float: ...

    def uniform(self) -> float:
        return min(self.fraction(), _BELOW_ONE) or self.uniform()


class Mt19937(_StandardStream):
    def __init__(self, seed: int, member: int) -> None:
        super().__init__()
        self.twister = random.Random(0)
        self.twister.setstate((3, (*seed_sequence((member, seed), 624), 624), None))

    def fraction(self) -> float:
        return self.twister.getrandbits(64) / 2**64


class Ranlux48(_StandardStream):
    """Subtract-with-carry with lags 5 and 12, of which 11 numbers in every 389 are used."""

    def __init__(self, seed: int, member: int) -> None:
        super().__init__()
        words = seed_sequence((member, seed), 24)
        pairs = zip(words[::2], words[1::2], strict=True)
        self.recent = [(low + (high << 32)) % 2**48 for low, high in pairs]
        self.carry = int(self.recent[-1] == 0)
        self.used = 0

    def _next(self) -> int:
        steps = 1
        if self.used == 11:
            steps, self.used = 389 - 10, 0
        recent, carry = self.recent, self.carry
        for _ in range(steps):
            value = recent[-5] - recent[-12] - carry
            carry = value < 0
            recent.append(value % 2**48)
        self.recent, self.carry, self.used = recent[-12:], carry, self.used + 1
        return recent[-1]

    def fraction(self) -> float:
        return (self._next() + self._next() * 2.0**48) / 2.0**96


class ChosenGenerator(Generator):
    """A model chooses its streams and its case seeds with separate `use` statements."""

    def __init__(self, streams: str, cases: str) -> None:
        self.kind = {"mt19937": Mt19937, "ranlux48": Ranlux48}.get(streams)
        if streams == "lcg200":
            self.stream_multipliers = multipliers.STREAM_MULTIPLIERS
        if cases == "lcg200":
            self.case_multipliers = multipliers.CASE_MULTIPLIERS

    def stream(self, seed: int, member: int) -> Stream:
        return self.kind(seed, member) if self.kind else super().stream(seed, member)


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
    """The streams of one entity, seeded from its key, the run's seed and the member."""

    def __init__(self, key: int) -> None:
        run = context.run
        self.seed = crc64("<i", run.sub_value, crc64("<i", run.streams.master_seed, key))

    def __missing__(self, number: int) -> Stream:
        seed = 1 + crc64("<i", number, self.seed) % (MODULUS - 1)
        return self.setdefault(number, LcgStream(seed, _LOCAL_MULTIPLIER))


def start_local_streams(entity: Any, key: int) -> None:
    if entity.om_streams is None:
        entity.om_streams = LocalStreams(key)


def local_draw(entity: Any, distribution: str, number: int) -> float:
    if entity.om_streams is None:
        fail(f"{entity!r} draws a random number before initialize_local_random_streams().")
    stream: Stream = entity.om_streams[number]
    value = stream.normal() if distribution == "RandNormal" else stream.uniform()
    if distribution == "RandLogistic":
        value = log(value / (1 - value))
    context.run.record_draw(number, value, sys._getframe(1))
    return value
