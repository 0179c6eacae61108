"""OpenM++'s random streams and case seeds."""

from abc import ABC, abstractmethod
from functools import cache, lru_cache
from math import log, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

from omptrace.core.compilable import INTERPRETED, compilable

MODULUS = 2**31 - 1
_STREAM_SPACING = 376740290
_SINGLES, _BATCH = 32, 128  # A batch takes about as long as that many singles.

# The multipliers of OpenM++'s lcg41 generator, one pair for each of 41 sub-values.
STREAM_MULTIPLIERS = (
    16807, 1826645050, 519701294, 1912518406, 87921397, 755482893, 673205363, 727452832,
    630360016, 1142281875, 219667202, 200558872, 1185331463, 573186566, 396907481, 1106264918,
    1605529283, 1902548864, 1444095898, 1600915560, 1987505485, 1323051066, 1715488211,
    1289290241, 967740346, 1644645313, 2142074246, 1397488348, 97473033, 1210640156, 990191797,
    640039787, 1141672104, 2081478048, 1236995837, 1985494258, 84845685, 184528125, 1303680654,
    61496220, 1096609123,
)  # fmt: skip
CASE_MULTIPLIERS = (
    470583131, 1278375574, 1182424016, 465267208, 236156608, 507096703, 1030737213, 1192442634,
    286354484, 1963413634, 929285805, 1074439303, 1866718706, 1746251423, 444178200, 1076542630,
    289753891, 490363125, 803959450, 37939113, 1153920361, 1010788020, 1148043095, 1422167303,
    1596996927, 396692538, 2125924067, 290525234, 1412033687, 70608958, 366654164, 29727326,
    40186327, 1271122795, 940165244, 735279377, 1988769561, 988683283, 1943943356, 1294875557,
    914624015,
)  # fmt: skip


class Stream(ABC):
    """A sequence of random numbers."""

    __slots__ = ("spare",)
    # The next uniform numbers, last first. Whoever pops one saves a call of `uniform`.
    ahead: Any = ()

    def __init__(self) -> None:
        self.spare: float | None = None

    @abstractmethod
    def uniform(self) -> float: ...

    @compilable
    def normal(self) -> float:
        """The polar method, which makes two numbers and keeps one for the next call."""
        if self.spare is not None:
            value, self.spare = self.spare, None
            return value
        while True:
            x, y = 2 * self.uniform() - 1, 2 * self.uniform() - 1
            if (radius := x * x + y * y) < 1:
                factor = sqrt(-2 * log(radius) / radius)
                self.spare = factor * y
                return factor * x


class LcgStream(Stream):
    """A multiplicative congruential generator, as in OpenM++'s lcg41 and lcg200."""

    __slots__ = ("ahead", "multiplier", "singles", "state")

    def __init__(self, seed: int, multiplier: int, singles: int = _SINGLES) -> None:
        """After so many `singles`, numbers are made a batch at a time. With -1 they never are."""
        self.spare, self.state, self.multiplier = None, seed, multiplier
        self.ahead, self.singles = (), singles

    @compilable
    def uniform(self) -> float:
        if INTERPRETED:
            if not self.singles:
                return (self.ahead or self._batch()).pop()
            self.singles -= 1
        state: int = self.state
        multiplier: int = self.multiplier
        self.state = state = state * multiplier % 2147483647
        return state / 2147483647.0

    def _batch(self) -> list[float]:
        states = self.state * _powers(self.multiplier) % MODULUS
        self.state, self.ahead = states.item(0), (states / MODULUS).tolist()
        return self.ahead


class Generator:
    """lcg41. A subclass with other multipliers, or another `stream`, is another generator."""

    stream_multipliers: tuple[int, ...] = STREAM_MULTIPLIERS
    case_multipliers: tuple[int, ...] = CASE_MULTIPLIERS

    def stream(self, seed: int, sub_value: int) -> Stream:
        return LcgStream(seed, self.stream_multipliers[sub_value % len(self.stream_multipliers)])

    def master_seed(self, seed: int, sub_value: int, case: int) -> int:
        """The seed of a sub-value's case, counted from 0, found without those before it."""
        extra, index = divmod(sub_value, len(self.case_multipliers))
        first = seed % 2**31 + extra
        return first * _power(self.case_multipliers[index], case) % MODULUS if case else first


class Streams(dict[int, Stream]):
    """The streams of one case, by number. Each starts when it is first used."""

    def __init__(self, generator: Generator, sub_value: int) -> None:
        self.generator = generator
        self.sub_value = sub_value
        self.master_seed = 1

    @compilable
    def restart(self, master_seed: int) -> None:
        self.master_seed = master_seed
        self.clear()

    def __missing__(self, number: int) -> Stream:
        seed = self.master_seed * _spacing(number) % MODULUS
        stream = self[number] = self.generator.stream(seed, self.sub_value)
        return stream


def _power(base: int, exponent: int) -> int:
    """Under the modulus. Cases come in order, so most of it has just been worked out."""
    return _remembered_power(base, exponent & ~255) * _remembered_power(base, exponent & 255)


@lru_cache(maxsize=1024)
def _remembered_power(base: int, exponent: int) -> int:
    return pow(base, exponent, MODULUS)


@cache
def _powers(multiplier: int) -> NDArray[np.int64]:
    return np.array([pow(multiplier, n, MODULUS) for n in range(_BATCH, 0, -1)], np.int64)


@cache
def _spacing(number: int) -> int:
    if not isinstance(number, int) or number < 0:
        raise ValueError(f"a stream is a whole number from 0, not {number!r}")
    return pow(_STREAM_SPACING, number, MODULUS)
