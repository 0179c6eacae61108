"""Text files are read as UTF-8. This names the one other encoding that users often meet."""

from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from pathlib import Path

from omptrace.core.errors import InputError


def refuse_utf16(path: Path, start: bytes) -> None:
    if start.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise InputError(
            f'{path} is UTF-16 text, as PowerShell\'s > and the "Unicode" choice of Notepad and '
            "Excel write it. Save it as UTF-8: in Notepad, File > Save As > Encoding, or in "
            "PowerShell, Get-Content OLD | Set-Content -Encoding UTF8 NEW."
        )
