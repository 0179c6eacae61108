"""Fixes the switches in generated source, and leaves out the lines that then never run.

Python would drop those too, but only after parsing them, and each leaves an idle instruction.
"""

import re

from omptrace.core.engine.codegen.program import INLINING, RECORDING, TABULATING

_INDENT = " " * 4
_NEAR = 4  # Lines that a short jump can usually pass.
_Statement = tuple[str, list["_Statement"]]  # A line, and those that are nested in it.


def interpreted(source: str, recording: bool, tabulating: bool) -> str:
    switches = {RECORDING: recording, TABULATING: tabulating, INLINING: True}
    for switch, is_on in switches.items():
        source = re.sub(rf"{switch}\b(?<![.\w]{switch})", str(is_on), source)
    bodies: list[list[_Statement]] = [[]]
    for line in source.split("\n"):
        code = line.lstrip(" ")
        del bodies[(len(line) - len(code)) // len(_INDENT) + 1 :]
        bodies.append([])
        bodies[-2].append((code, bodies[-1]))
    return "\n".join(_lines(bodies[0]))


def _live(statements: list[_Statement]) -> list[_Statement]:
    kept, switch = [], ""
    for code, body in statements:
        header = code.partition(":")[0]
        if header in ("if True", "if False") or (header == "else" and switch):
            if header == "if True" or (header, switch) == ("else", "if False"):
                kept += _live(_body_of(code, body))
            switch = header
        else:
            switch = ""
            kept.append((code, body))
    return kept


def _body_of(code: str, body: list[_Statement]) -> list[_Statement]:
    """Of a switch or an `else`, which may be on its own line."""
    return body or [(code.partition(":")[2].lstrip(), [])]


def _lines(statements: list[_Statement]) -> list[str]:
    lines: list[str] = []
    waiting = _live(statements)[::-1]
    while waiting:
        code, body = waiting.pop()
        nested = _nested(body) if body else []
        if len(nested) > _NEAR and code.startswith("if "):
            # Python 3.11 compares quickly only where the jump that follows is a short one.
            other = _take_alternative(waiting)
            header = f"if not ({code[3:-1]}):"
            lines += [header, *_nested(other)] if other else [f"{header} pass"]
            code = "else:"
        lines += [code, *nested]
    return lines


def _nested(statements: list[_Statement]) -> list[str]:
    return [_INDENT + line for line in _lines(statements) or ["pass"]]


def _take_alternative(waiting: list[_Statement]) -> list[_Statement]:
    """What runs if the `if` before these does not."""
    clauses = []
    while waiting and waiting[-1][0].startswith(("elif ", "else:")):
        clauses.append(waiting.pop())
    if not clauses:
        return []
    (code, body), *others = clauses
    return _body_of(code, body) if code.startswith("else") else [(code[2:], body), *others]
