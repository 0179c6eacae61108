"""Numbers that are made a batch at a time are those that the generator gives one by one."""

from copy import deepcopy

import pytest

from omptrace.core.model.streams import MODULUS, STREAM_MULTIPLIERS, LcgStream


@pytest.mark.parametrize("multiplier", [STREAM_MULTIPLIERS[0], max(STREAM_MULTIPLIERS)])
@pytest.mark.parametrize("seed", [1, MODULUS - 1])
def test_a_long_stream_follows_the_recurrence(seed, multiplier):
    stream = LcgStream(seed, multiplier)
    for count in range(1, 700):
        if count == 200:
            stream = deepcopy(stream)
        drawn = stream.ahead.pop() if stream.ahead and count % 3 else stream.uniform()
        assert drawn == seed * pow(multiplier, count, MODULUS) % MODULUS / MODULUS
