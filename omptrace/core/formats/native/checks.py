"""What must hold in a native file for every view of its journal to work. Raises ValueError."""

import numpy as np

from omptrace.core.formats.native import layout
from omptrace.core.formats.native.header import Header
from omptrace.core.journal import NO_ROW, Member, Op, Role
from omptrace.core.journal.schema import SITE_OPS, Column, ref_is_row
from omptrace.core.ordering import ORDERINGS, PHASE_NAMES

MOST_MEMBERS = (1 << 16) - 1
MOST_ROWS = (1 << 31) - 2
_REF_IS_SITE = layout.op_table(*SITE_OPS)


def check_header(header: Header) -> None:
    if header.rows > MOST_ROWS or len(header.members) > MOST_MEMBERS:
        raise ValueError(f"a trace has at most {MOST_ROWS:,} rows and {MOST_MEMBERS:,} names")
    if header.run.ordering not in ORDERINGS:
        raise ValueError(f"its event ordering {header.run.ordering!r} is unknown")
    if any(member.phase and member.phase not in PHASE_NAMES for member in header.members):
        raise ValueError("an event has an unknown phase")
    optional = [field.name for field in layout.SCHEMA if field.nullable]
    if sorted(header.optional_columns) != sorted({*optional} & {*header.optional_columns}):
        raise ValueError("its header lists unknown columns")


def check_rows(columns: dict[str, Column], start: int, members: list[Member], sites: int) -> None:
    op, member, cause, ref, old, new = (
        columns[name] for name in ("op", "member", "cause", "ref", "old", "new")
    )

    def refuse(bad: Column, problem: str, rows: Column | None = None) -> None:
        if bad.any():
            first = int(bad.argmax() if rows is None else rows[bad.argmax()])
            raise ValueError(f"row {start + first:,} {problem}")

    numbers = np.arange(start, start + len(op), dtype="i4")
    refuse(member >= len(members), "has an unknown name")
    refuse(columns["entity"] < 0, "has a negative entity id")
    refuse((cause < NO_ROW) | (cause >= numbers), "has a cause that is not an earlier row")
    is_calendar = ref_is_row(op)
    refuse((ref < NO_ROW) | (is_calendar & (ref >= numbers)), "refers to no earlier row")
    rows = np.flatnonzero(~is_calendar & (ref >= 0))
    kinds = op.take(rows)
    unknown = (_REF_IS_SITE.take(kinds) & (ref.take(rows) >= sites)) | layout.REF_IS_TEXT.take(
        kinds
    )
    refuse(unknown, "refers to an unknown source line or text", rows)

    rows = np.flatnonzero((op == Op.ERROR.value) | (op == Op.CASE.value))
    unknown = np.isinf(old[rows]) | ((op[rows] == Op.ERROR.value) & (old[rows] >= sites))
    refuse(unknown, "has an impossible source line or case number", rows)
    is_link = np.array([known.role in (Role.LINK, Role.MULTILINK) for known in members])
    is_slot = (op == Op.ADD.value) | (op == Op.REMOVE.value)
    rows = np.flatnonzero(is_slot | is_link.take(member) if is_link.any() else is_slot)
    too_large = np.fmax(np.abs(old[rows]), np.abs(new[rows])) >= 1 << 31
    refuse(too_large | (is_slot[rows] & np.isnan(new[rows])), "links to no entity id", rows)
