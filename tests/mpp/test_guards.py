"""A guard is left out only where it cannot fail and has nothing to do."""

import ast
import textwrap

import pytest
from cpp_runs import run

from omptrace.mpp.guards import drop_repeated_guards

INDEX = "(v1_i if 0 <= v1_i < 3 else past_end(v1_i, 3, 'a'))"
REACH = (
    "((v2_p if v2_p._time == run.now else v2_p._om_catch_up() or v2_p)"
    " if v2_p is not None else null_pointer())"
)


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        ("a[INDEX] = b[INDEX] + c[INDEX]", 1),
        ("x = a[INDEX]\nv1_i = v1_i + 1\nx = a[INDEX]", 2),
        ("x = a[INDEX] + (v1_i := 7) + a[INDEX]", 2),
        ("x = y and a[INDEX]\nx = a[INDEX]", 2),
        ("x = a[INDEX] if y else a[INDEX]\nx = a[INDEX]", 3),
        ("if y: x = a[INDEX]\nx = a[INDEX]", 2),
        ("v1_i = 0\nwhile v1_i < 3:\n x = a[INDEX]\n v1_i = v1_i + 1", 0),
        ("v1_i = 0\nwhile v1_i <= 3:\n x = a[INDEX]\n v1_i = v1_i + 1", 1),
        ("v1_i = 0\nwhile v1_i < 3:\n v1_i = v1_i + 1\n x = a[INDEX]", 1),
        ("v1_i = 0\nwhile v1_i < 3:\n x = a[INDEX]\n v1_i = v1_i - 1", 1),
        ("v1_i = -1\nwhile v1_i < 3:\n x = a[INDEX]\n v1_i = v1_i + 1", 1),
        ("v1_i = 0\nwhile v1_i < 3:\n v1_i = v1_i + 1\nx = a[INDEX]", 1),
        ("x = a[INDEX]\nwhile y:\n x = a[INDEX]\n v1_i = x", 2),
        ("try:\n x = f3_f()\n x = a[INDEX]\nexcept Jump: pass\nx = a[INDEX]", 2),
        ("def change():\n nonlocal v1_i\nv1_i = 0\nx = a[INDEX]\nchange()\nx = a[INDEX]", 2),
        ("x = a[INDEX]\nf = lambda: a[INDEX]", 2),
        ("x = REACH._age + REACH._time\nREACH._om_assign_a_size(log(x), 0)\nx = REACH._age", 1),
        ("REACH._om_assign_time(0.0, 0)\nx = REACH._age", 2),
        ("x = REACH._age + f3_f() + REACH._age", 2),
        ("x = REACH._age\nyield\nx = REACH._age", 2),
        ("x = REACH._age\nwhile y:\n x = REACH._age\n f3_f()", 2),
        ("v2_p = REACH._a_mother\nx = REACH._age", 2),
    ],
)
def test_which_guards_stay(body, kept):
    code = textwrap.indent(body.replace("INDEX", INDEX).replace("REACH", REACH), " ")
    [function] = ast.parse(f"def f():\n{code}").body
    drop_repeated_guards(function)
    text = ast.unparse(function)
    assert text.count("past_end") + text.count("null_pointer") == kept


@pytest.mark.parametrize(
    ("loop", "index"),
    [
        ("for (int i = 0; i <= 3; i++) show(a[i]);", 3),
        ("for (int i = 0; i < 3; i++) { show(a[i]); i += 2; show(a[i]); i -= 2; }", 3),
        ("for (int i = 0; i < 3; i++) { show(a[i]); if (i == 2) i = -2; }", -1),
        ("for (int i = 0; i < 3; i++) { auto f = [&] { i = 5; }; f(); show(a[i]); }", 5),
        ("for (int i = 0; i < 3; i++) { int &j = i; j = 4; show(a[i]); }", 4),
    ],
)
def test_a_loop_that_leaves_its_array_is_still_stopped(loop, index, tmp_path):
    error = run(tmp_path, "int a[3] = {1, 2, 3};" + loop).error
    assert f"The index {index} is out of bounds" in error
