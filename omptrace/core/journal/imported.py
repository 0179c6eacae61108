"""What the reader of a text trace found out about the file."""

from dataclasses import dataclass, field, fields
from typing import Self

from omptrace.core.journal.schema import RunInfo

KEY = "trace"  # In RunInfo.details.


@dataclass(frozen=True)
class Imported:
    """The fields are stored in native files: only add. The defaults describe a live run."""

    lines: int = 0
    truncated: bool = False
    threads: int = 1
    free_text: int = 0
    precision: str = ""
    # What may be pending without being on the calendar.
    hides_events: bool = False
    hides_timers: bool = False
    lacks: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    ini: str = ""

    @classmethod
    def of(cls, info: RunInfo) -> Self:
        found = info.details.get(KEY, {})
        return cls(
            **{known.name: found[known.name] for known in fields(cls) if known.name in found}
        )
