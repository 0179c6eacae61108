"""What a user pins to a run."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Bookmark:
    step: int
    note: str = ""


@dataclass(frozen=True)
class Watch:
    text: str
    entity: int | None = None  # None follows whoever acts.
