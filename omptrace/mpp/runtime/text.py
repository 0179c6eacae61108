"""C strings, std::string and printf."""

import posixpath
import re
from collections.abc import Callable
from typing import Any

from omptrace.mpp.runtime.memory import Pointer, bad_index, fail, valid

_CONVERSION = re.compile(
    r"%([-+ #0]*)(\*|\d*)(?:\.(\*|\d*))?(hh|h|ll|l|L|z|j|t|I64)?(.)", re.DOTALL
)
INTEGER = re.compile(r"\s*[-+]?[0-9]{1,30}")
REAL = re.compile(
    r"\s*[-+]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[-+]?[0-9]+)?|inf|nan)", re.IGNORECASE
)


def formatted(pattern: str, *arguments: Any) -> str:
    waiting = list(reversed(arguments))

    def take() -> Any:
        if not waiting:
            fail(f"The format {pattern!r} needs more values than it was given.")
        return waiting.pop()

    def converted(match: re.Match[str]) -> str:
        flags, width, precision, length, letter = match.groups()
        if letter == "%":
            return "%"
        width = str(take()) if width == "*" else width
        precision = "" if precision is None else f".{take() if precision == '*' else precision}"
        value = take()
        if letter in "uxXo" and isinstance(value, int):
            value %= 2**64 if length in ("l", "ll", "z") else 2**32
        if max(len(width), len(precision) - 1) > 4:
            fail(f"The format {match[0]} asks for 10,000 characters or more.")
        try:
            return str(f"%{flags}{width}{precision}{letter}" % value)
        except (TypeError, ValueError, OverflowError):
            fail(f"The format {match[0]} cannot print {value!r}.")

    return _CONVERSION.sub(converted, pattern)


def c_string(characters: list[int], start: int) -> str:
    return "".join(chr(code & 255) for code in characters[start:]).partition("\0")[0]


def print_into(buffer: Pointer, limit: int | None, text: str) -> int:
    characters, start = valid(buffer)
    written = [*map(ord, text if limit is None else text[: max(0, limit - 1)]), 0]
    if start + len(written) > len(characters):
        bad_index(start + len(written) - 1, len(characters), "the buffer")
    characters[start : start + len(written)] = written
    return len(text)


def character(text: str, index: int) -> int:
    if not 0 <= index <= len(text):
        bad_index(index, len(text), "the string")
    return ord(text[index : index + 1] or "\0")


def substring(text: str, start: int, count: int = 2**62) -> str:
    if start > len(text):
        bad_index(start, len(text), "the string")
    return text[start : start + count]


def spliced(text: str, start: int, count: int, new: str) -> str:
    return text[:start] + new + substring(text, start)[count:]


def compare(first: str, second: str) -> int:
    return (first > second) - (first < second)


def parse_number(text: str, kind: Callable[[Any], float], *, required: bool = False) -> float:
    """The number at the start of a text, as atoi and strtod read it."""
    match = (INTEGER if kind is int else REAL).match(text)
    if required and not match:
        fail(f"{text!r} is not a number.")
    return kind(match[0] if match else 0)


def joined_path(folder: str, name: str) -> str:
    return posixpath.join(folder, name)


def path_part(path: str, part: str) -> str:
    folder, name = posixpath.split(path)
    stem, extension = posixpath.splitext(name)
    return {"parent_path": folder, "filename": name, "stem": stem, "extension": extension}[part]
