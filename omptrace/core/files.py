"""Saving a file so that a failure leaves the earlier one intact."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from omptrace.core.errors import InputError


def refuse_unless_file(path: Path) -> None:
    """Saving ends in a rename, which would put a file in the place of anything else."""
    if path.exists() and not path.is_file():
        what = "a folder" if path.is_dir() else "a device or a pipe"
        raise InputError(f"Cannot save {path}: it is {what}. Give a file name.")


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` once the block has ended without error."""
    target = path.resolve()
    temporary = target.with_name(f".{uuid.uuid4().hex[:12]}.omptrace-part")
    try:
        if replacing := target.exists():
            refuse_unless_file(path)
            if not target.stat().st_mode & stat.S_IWUSR:
                raise InputError(f"Cannot save {path}: it is read-only.")
        temporary.touch()
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        if replacing:
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"Cannot save {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()
