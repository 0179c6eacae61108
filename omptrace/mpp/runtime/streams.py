"""Open text files: C++ streams, OpenM++'s csv classes, C's FILE and MFC's CStdioFile."""

import io
import math
import re
from functools import lru_cache
from itertools import chain
from typing import Any, Self, TextIO

from omptrace.mpp.runtime.faults import Thrown
from omptrace.mpp.runtime.files import Files
from omptrace.mpp.runtime.memory import Pointer, fail, put, valid
from omptrace.mpp.runtime.numbers import single
from omptrace.mpp.runtime.text import REAL, leading_number, parse_number, print_into

# Flags of one field exclude each other.
_FIELDS_OF_FLAGS = {
    "floatfield": ("fixed", "scientific"),
    "adjustfield": ("left", "right"),
    "basefield": ("dec", "hex"),
}
FORMAT_FLAGS = ("showpoint", "showpos", "boolalpha", *chain(*_FIELDS_OF_FLAGS.values()))
Modes = tuple[str, ...]
FILE_FLAGS = {
    **{"modeRead": 0, "modeWrite": 1, "modeReadWrite": 2, "shareCompat": 0, "shareExclusive": 0x10},
    **{"shareDenyWrite": 0x20, "shareDenyRead": 0x30, "shareDenyNone": 0x40, "modeCreate": 0x1000},
    **{"modeNoTruncate": 0x2000, "typeText": 0x4000, "typeBinary": 0x8000},
    **{"begin": 0, "current": 1, "end": 2},
}
_BOTH_WAYS = "Both reading and writing one open file is not supported."
_NOT_FOUND = 2  # ENOENT
_DIRECTIVE = re.compile(
    r"%(\*?)(\d*)(hh|h|ll|l|L|z|I64|I32)?(\[\^?\]?[^]]*\]|.)|(\s+)|(.)", re.DOTALL
)
_BLANKS = re.compile(r"\s*")
_FIELDS = {
    **dict.fromkeys("du", re.compile("[-+]?[0-9]{1,30}")),
    "i": re.compile("[-+]?(0[xX][0-9a-fA-F]{1,30}|0[0-7]{0,30}|[0-9]{1,30})"),
    **dict.fromkeys("feEgG", REAL),
    "s": re.compile(r"\S+"),
    "c": re.compile(".+", re.DOTALL),
}


class IoStream:
    """A string stream, a file stream, or the console, whose lines go to the log."""

    file: TextIO | None = None
    throws = False  # When it fails.

    def __init__(self, files: Files, kind: str, text: str | None = None, mode: Modes = ()) -> None:
        self.files, self.kind = files, kind
        self.failed = self.ended = False
        self.settings = {"setprecision": 6, "setfill": 32, "setw": 0}
        self.flags: set[str] = set()
        self.undecided = ""  # The name of an fstream's file, until it is read or written.
        self.fetched = 0
        self.told = {0}
        self.unread = ""
        if not kind.endswith("fstream"):
            self.reset(text or "")
        elif text is not None:
            self.open(text, mode)

    def __del__(self) -> None:
        """Models leave it to the destructor to close a file, perhaps in every event."""
        self.close()

    @property
    def failed(self) -> bool:
        return self._failed

    @failed.setter
    def failed(self, failed: bool) -> None:
        self._failed = failed
        if failed and self.throws:
            raise Thrown("A stream could not be opened or read.", "ios_base::failure")

    def throw_on(self, states: Modes) -> None:
        self.throws = "failbit" in states
        self.failed = self.failed

    def reset(self, text: str) -> None:
        self.buffer = io.StringIO(text)
        self.unread = text

    def contents(self) -> str:
        return self.buffer.getvalue()

    def open(self, name: str, mode: Modes = ()) -> None:
        reads = self.kind == "ifstream" or (self.kind == "fstream" and (not mode or "in" in mode))
        if reads and not {"app", "trunc"} & {*mode}:
            self.file = self.files.read(name)
            if isinstance(self.file, io.TextIOWrapper) and "binary" in mode:
                self.file.reconfigure(newline="\n")
        else:
            self.file = self.files.write(name, append="app" in mode)
        may_write = self.kind == "fstream" and (not mode or "out" in mode)
        self.undecided = name if may_write and self.file and self.file.readable() else ""
        self.ended, self.unread, self.fetched, self.failed = False, "", 0, self.file is None
        if "ate" in mode and reads:
            self.seek(0, ("end",))

    def close(self) -> None:
        if self.file:
            self.file.close()
        self.file = None

    def is_open(self) -> bool:
        return self.file is not None

    def eof(self) -> bool:
        return self.ended

    def fail(self) -> bool:
        return self.failed

    def bad(self) -> bool:
        return False

    def good(self) -> bool:
        return not (self.failed or self.ended)

    def clear(self) -> None:
        self.failed = self.ended = False

    def flush(self) -> None:
        if self.kind == "console" and self.unread:
            self.files.log(self.unread.removesuffix("\n"))
            self.reset("")

    def apply(self, manipulator: tuple[str, Any]) -> Self:
        match manipulator:
            case "endl", _:
                self.write("\n")
            case "ws", _:
                while self.peek() >= 0 and self.unread[0].isspace():
                    self.unread = self.unread[1:]
            case "defaultfloat", _:
                self.set_flags((), ("floatfield",))
            case "setiosflags", modes:
                self.set_flags(modes)
            case "resetiosflags", modes:
                self.set_flags((), modes)
            case name, None if name.startswith("no"):
                self.flags.discard(name[2:])
            case name, None:
                rivals = (each for each in _FIELDS_OF_FLAGS.values() if name in each)
                self.set_flags((name,), next(rivals, ()))
            case name, value:
                self.settings[name] = value
        return self

    def set_flags(self, names: Modes, cleared: Modes = ()) -> None:
        self.flags.difference_update(*(_FIELDS_OF_FLAGS.get(name, [name]) for name in cleared))
        self.flags.update(names)

    def _spelled(self, value: str | float) -> str:
        flags = self.flags
        sign = "+" * ("showpos" in flags)
        if isinstance(value, float):
            style = "f" if "fixed" in flags else "e" if "scientific" in flags else "g"
            point = "#" * ("showpoint" in flags)
            return format(value, f"{sign}{point}.{self.settings['setprecision']}{style}")
        if isinstance(value, bool) and "boolalpha" in flags:
            return str(value).lower()
        if isinstance(value, int):
            return format(value, "x" if "hex" in flags else f"{sign}d")
        return str(value)

    def write(self, value: str | float) -> Self:
        text, settings = self._spelled(value), self.settings
        pad = text.ljust if "left" in self.flags else text.rjust
        text, settings["setw"] = pad(settings["setw"], chr(settings["setfill"])), 0
        if self.undecided:
            self.open(self.undecided, ("out",))
        if not self.kind.endswith("fstream"):
            self.buffer.write(text)
            self.unread += text
            if text.endswith("\n"):
                self.flush()
        elif self.file:
            if not self.file.writable():
                fail(_BOTH_WAYS)
            self.file.write(text)
        return self

    def _fetch(self) -> bool:
        if self.file and not self.file.readable():
            fail(_BOTH_WAYS)
        line, self.undecided = self.file.readline() if self.file else "", ""
        self.unread += line
        self.fetched += len(line)
        return bool(line)

    def read_line(self, target: Pointer, stop: str = "\n") -> Self:
        self._refuse_keyboard()
        while stop not in self.unread and self._fetch():
            pass
        if not self.failed:
            line, found, self.unread = self.unread.partition(stop)
            target[0][target[1]] = line
            self.ended, self.failed = not found, not (found or line)
        return self

    def read_buffer(self, buffer: Pointer, size: int, stop: str = "\n") -> Self:
        line = [""]
        self.read_line((line, 0), stop)
        self.failed |= print_into(buffer, size, line[0]) >= size
        return self

    def rest(self) -> str:
        """What rdbuf() gives to `<<`."""
        lines, self.unread = [self.unread], ""
        while self._fetch():
            lines.append(self.unread)
            self.unread = ""
        return "".join(lines)

    def tell(self) -> int:
        if self.failed:
            return -1
        held = self.fetched if self.kind.endswith("fstream") else len(self.contents())
        self.told.add(position := held - len(self.unread))
        return position

    def seek(self, position: int, origin: Modes = ("beg",)) -> Self:
        """Positions count letters and not bytes, so only those that tellg gave are safe."""
        if position not in self.told or (position and origin != ("beg",)):
            fail("seekg is supported only to the start, the end, or a position from tellg.")
        self.ended = False
        if self.failed or origin == ("cur",):
            return self
        if origin == ("end",):
            self.rest()
        elif self.file:
            self.file.seek(0)
            self.unread, self.fetched = "", len(self.file.read(position))
        elif not self.kind.endswith("fstream"):
            self.unread = self.contents()[position:]
        return self

    def peek(self) -> int:
        self.ended |= not (self.unread or self._fetch())
        return ord(self.unread[0]) if self.unread else -1

    def get(self) -> int:
        letter = -1 if self.failed else self.peek()
        self.failed = letter < 0
        self.unread = self.unread[not self.failed :]
        return letter

    def read_letter(self, target: Pointer) -> Self:
        if (letter := self.get()) >= 0:
            put(letter, *target)
        return self

    def ignore(self, count: int, stop: str = "") -> Self:
        while count and self.peek() >= 0:
            skipped, self.unread = self.unread[0], self.unread[1:]
            count = 0 if skipped == stop else count - 1
        return self

    def _refuse_keyboard(self) -> None:
        if self.kind == "keyboard":
            fail("Reading from the keyboard is not supported. Use a parameter.")

    def read(self, target: Pointer, kind: str, low: int = 0, high: int = 0) -> Self:
        self._refuse_keyboard()
        while not self.unread.strip() and self._fetch():
            pass
        text = self.unread.lstrip()
        if {"hex", "boolalpha"} & self.flags and kind in ("int", "bool"):
            fail("Reading with hex or boolalpha is not supported.")
        if self.failed or not text:
            self.ended, self.failed = not text, True
            return self
        if kind in ("string", "letters"):
            value: Any = text.split(maxsplit=1)[0]
            length = len(value)
        elif kind == "char":
            value, length = ord(text[0]), 1
        else:
            # Unlike strtod, a stream does not take the start of "Infected" for a number.
            digits = "" if text.lstrip("+-")[:1].isalpha() else text
            value, length = leading_number(digits, int if kind in ("int", "bool") else float)
        self.failed = length == 0
        if high:
            value += (high + 1) * (kind == "int" and low == 0 and -high <= value < 0)
            self.failed |= not low <= value <= high
            value = value != 0 if kind == "bool" else min(max(value, low), high)
        if kind == "letters":
            print_into(target, None, value)
        else:
            put(single(value) if kind == "float" else value, *target)
        self.unread = text[length:]
        self.ended = not self.unread and kind != "char"
        return self


class _Csv:
    def __init__(self, files: Files, kind: str, name: str | None = None) -> None:
        self.files = files
        self.name = ""
        self.file: TextIO | None = None
        self.fields: list[float] = []
        self.records = 0
        if name is not None:
            self.open(name)

    def open(self, name: str) -> None:
        self.close()
        self.name = name

    def close(self) -> None:
        if self.file:
            self.file.close()
        self.file, self.fields, self.records = None, [], 0

    def _at_start(self, action: str) -> TextIO:
        if self.file is None or self.records:
            fail(f"{action} needs an open csv file at its first record: {self.name!r}.")
        return self.file


@lru_cache(maxsize=4096)  # Most cells of microdata are codes.
def _number_in(cell: str) -> float:
    return parse_number(cell, float) if cell else math.nan


class InputCsv(_Csv):
    """OpenM++'s input_csv, which reads records of numbers."""

    def open(self, name: str) -> None:
        super().open(name)
        self.file = self.files.read(name)
        if self.file is None:
            fail(f"The input csv file {name!r} was not found in {self.files.model} or here.")

    def read_header(self) -> str:
        return self._at_start("read_header").readline().removesuffix("\n")

    def read_record(self, wanted: int) -> bool:
        """Read forwards to a record. As in OpenM++, a last line with no line end is not one."""
        self.fields = []
        line = ""
        while self.file and self.records <= wanted:
            line = self.file.readline()
            if not line.endswith("\n"):
                return False
            self.records += 1
        cells = line[:-1].split(",")
        del cells[len(cells) - (not cells[-1]) :]
        self.fields = list(map(_number_in, cells))
        return bool(line)

    def field(self, index: int) -> float:
        if not 0 <= index < len(self.fields):
            fail(f"Record {self.records} of the input csv file {self.name!r} has no field {index}.")
        return self.fields[index]


class OutputCsv(_Csv):
    """OpenM++'s output_csv, which writes records of numbers."""

    digits = 6

    def open(self, name: str) -> None:
        super().open(name)
        self.file = self.files.write(name)

    def precision(self, digits: int) -> None:
        self._at_start("precision")
        self.digits = digits

    def write_header(self, header: str) -> None:
        self._at_start("write_header").write(header + "\n")

    def write_line(self, line: str) -> None:
        if self.file is None or self.fields:
            fail(f"write_line needs an open csv file with no record under way: {self.name!r}.")
        self.file.write(line + "\n")
        self.records += 1

    def write_record(self) -> bool:
        cells = [
            f"{value:.{self.digits}g}" if math.isfinite(value) else "" for value in self.fields
        ]
        self.fields = []
        if self.file is None:
            return False
        self.file.write(",".join(cells) + "\n" * bool(cells))
        self.records += 1
        return True


class TextFile:
    """A file that is open for reading, and then held whole, or for writing."""

    output: TextIO | None = None

    def __init__(self, files: Files | None = None, text: str = "") -> None:
        self.files, self.text, self.position = files, text, 0
        self.name, self.ended, self.is_open = "", False, False

    def __del__(self) -> None:
        self.close()

    def open(self, name: str, mode: str) -> bool:
        if self.files is None or (mode[:1] == "r" and "+" in mode):
            fail("A file that is open for both reading and writing is not supported.")
        self.close()
        if mode[:1] != "r":
            self.output = self.files.write(name, append=mode[:1] == "a")
        elif file := self.files.read(name):
            with file:
                self.text = file.read()
        else:
            return False
        self.name, self.is_open = name, True
        return True

    def open_with_flags(self, name: str, flags: int) -> bool:
        is_new = flags & FILE_FLAGS["modeCreate"] and not flags & FILE_FLAGS["modeNoTruncate"]
        return self.open(name, "r" if flags % 4 == 0 else "w" if is_new else "a")

    def close(self) -> int:
        if self.output:
            self.output.close()
        self.output, self.text, self.position, self.ended, self.is_open = None, "", 0, False, False
        return 0

    def write(self, text: str) -> int:
        return self.output.write(text) if self.output else -1

    def take(self, most: int = 2**62) -> str:
        """Up to the end of the line."""
        if self.output:
            fail(f"Reading {self.name}, which is open for writing, is not supported.")
        stop = self.text.find("\n", self.position, self.position + most) + 1
        self.ended |= not stop and self.position + most > len(self.text)
        taken = self.text[self.position : stop or self.position + most]
        self.position += len(taken)
        return taken

    def gets(self, buffer: Pointer, size: int) -> Pointer | None:
        if not (line := self.take(size - 1)):
            return None
        print_into(buffer, None, line)
        return buffer

    def getc(self) -> int:
        return ord(letter) if (letter := self.take(1)) else -1

    def read_string(self, target: Pointer) -> bool:
        line = self.take()
        put(line.removesuffix("\n"), *target)
        return bool(line)

    def seek(self, offset: int, origin: int = 0) -> int:
        if self.output and (offset, origin) != (0, 2):
            fail(f"Seeking in {self.name}, which is open for writing, is not supported.")
        self.position, self.ended = offset + (0, self.position, len(self.text))[origin], False
        return self.position

    def scan(self, pattern: str, *targets: Pointer | int) -> int:
        """scanf. The numbers among the targets are the sizes that scanf_s takes."""
        waiting = [target for target in reversed(targets) if not isinstance(target, int)]
        count = 0
        for skip, width, length, letter, blank, literal in _DIRECTIVE.findall(pattern):
            if blank or (letter and letter[0] not in "c["):
                self._match(_BLANKS)
            if blank:
                continue
            is_over = self.position >= len(self.text)
            if literal or letter == "%":
                found = self._match(re.compile(re.escape(literal or "%")), looks_ahead=False)
            else:
                most = int(width or (1 if letter == "c" else 2**31))
                found = self._match(_field(letter), most, looks_ahead=letter != "c")
            if not found:
                self.ended |= is_over
                return count or -is_over
            if not (skip or literal or letter == "%"):
                if not waiting:
                    fail(f"The format {pattern!r} needs more places than it was given.")
                _store(valid(waiting.pop()), found, letter, length)
                count += 1
        return count

    def _match(
        self, pattern: re.Pattern[str], most: int = 2**31, *, looks_ahead: bool = True
    ) -> str:
        match = pattern.match(self.text, self.position, self.position + most)
        self.position = match.end() if match else self.position
        self.ended |= looks_ahead and self.position >= len(self.text)
        return match[0] if match else ""


def _field(letter: str) -> re.Pattern[str]:
    if letter[0] == "[" and len(letter) > 2:
        negated = letter[1] == "^"
        members = re.escape(letter[1 + negated : -1]).replace("\\-", "-")
        return re.compile(f"[{'^' * negated}{members}]+")
    return _FIELDS.get(letter) or fail(f"Reading with %{letter} is not supported.")


def _store(target: Pointer, text: str, letter: str, length: str) -> None:
    if letter in "diu":
        is_octal = letter == "i" and text.lstrip("+-").startswith("0")
        put(int(text, 16 if "x" in text.lower() else 8 if is_octal else 10), *target)
    elif letter in "feEgG":
        put(float(text) if length else single(float(text)), *target)
    elif letter == "c":
        for offset, each in enumerate(text):
            put(ord(each), *valid((target[0], target[1] + offset) if offset else target))
    else:
        print_into(target, None, text)


class Console(TextFile):
    """stdout and stderr."""

    files: Files

    def write(self, text: str) -> int:
        self.files.log(text.removesuffix("\n"))
        return len(text)


def open_file(variables: dict[str, Any], name: str, mode: str) -> TextFile | None:
    file = TextFile(variables["files"])
    if file.open(name, mode):
        return file
    variables["errno"] = _NOT_FOUND
    return None


def open_file_into(variables: dict[str, Any], target: Pointer, name: str, mode: str) -> int:
    return 0 if put(open_file(variables, name, mode), *valid(target)) else _NOT_FOUND


def opened(file: TextFile | None) -> TextFile:
    return file or fail("A null FILE pointer was used. Test whether the file was opened.")


def mfc_file(files: Files, name: str, flags: int) -> TextFile:
    file = TextFile(files)
    if not file.open_with_flags(name, flags):
        raise Thrown(f"The file {name} was not found.", "CException*")
    return file
