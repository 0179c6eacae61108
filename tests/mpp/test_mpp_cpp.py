"""Each construct of C++ gives what it gives in OpenM++. The expected lines are its output."""

import pytest
from mpp_models import cpp_cases, hosted, logged


@pytest.mark.parametrize("case", list(cpp_cases()), ids=lambda case: case.name)
def test_construct(case, tmp_path):
    assert logged(hosted(tmp_path, case.statements, case.definitions)) == case.expected
