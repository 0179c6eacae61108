"""Saving a file so that a failure leaves the earlier one intact."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from omptrace.core.errors import InputError


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path, which replaces `path` once the block has ended without error."""
    target = path.resolve()
    temporary = target.with_name(f".{uuid.uuid4().hex[:12]}.omptrace-part")
    try:
        temporary.touch()
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    except OSError as error:
        raise InputError(f"Cannot save {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()
