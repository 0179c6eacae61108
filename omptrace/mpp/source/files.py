"""Finding and reading a model's files."""

import codecs
import io
from pathlib import Path

from omptrace.mpp.problems import RefusalError
from omptrace.mpp.source.tokens import Labels, Token, tokenize

LARGEST_FILE = 64 * 2**20
MODULE_SUFFIXES = (".mpp", ".ompp")


def listed(folder: Path, suffixes: tuple[str, ...]) -> list[Path]:
    """The files that OpenM++ reads from a folder, in its order. It leaves modgen_* to Modgen."""
    if not folder.is_dir():
        return []
    files = (path for path in folder.iterdir() if path.suffix.lower() in suffixes)
    wanted = (path for path in files if not path.name.lower().startswith(("modgen_", "._")))
    return sorted((path for path in wanted if path.is_file()), key=lambda path: path.name)


def whole_file(path: Path, line: int = 0) -> Token:
    """A place for a problem that no token carries."""
    return Token("symbol", "", str(path), line)


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise RefusalError(f"the file is over {LARGEST_FILE >> 20} MB", whole_file(path))
        data = path.read_bytes()
    except OSError as error:
        raise RefusalError(f"cannot be read: {error.strerror}", whole_file(path)) from None
    # OpenM++'s own samples hold UTF-16 files, and comments in Windows code pages.
    wide = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = io.TextIOWrapper(io.BytesIO(data), "utf-16" if wide else "utf-8-sig", "replace").read()
    if "\0" in text:
        raise RefusalError("this is not a text file", whole_file(path))
    return text


def read_tokens(path: Path, labels: Labels | None = None) -> list[Token]:
    return tokenize(read_text(path), str(path), labels)
