"""The columns of a native file."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from omptrace.core.journal import Member, Op
from omptrace.core.journal.schema import TEXT_OPS, Column, ValueType

_NAME = pa.dictionary(pa.int32(), pa.string())
SCHEMA = pa.schema(
    [
        pa.field("case", pa.int32(), nullable=False),
        pa.field("step", pa.int32(), nullable=False),
        pa.field("time", pa.float64(), nullable=False),
        pa.field("op", _NAME, nullable=False),
        pa.field("kind", _NAME, nullable=False),
        pa.field("entity", pa.int32(), nullable=False),
        pa.field("name", _NAME, nullable=False),
        pa.field("old", pa.float64(), nullable=False),
        pa.field("new", pa.float64(), nullable=False),
        pa.field("cause", pa.int32(), nullable=False),
        pa.field("ref", pa.int32(), nullable=False),
        pa.field("member", pa.uint16(), nullable=False),
        pa.field("flags", pa.uint8(), nullable=False),
        pa.field("text", _NAME),
        pa.field("old_text", _NAME),
        pa.field("lot", pa.float64()),
        pa.field("line", pa.int32()),
        pa.field("printed_time", pa.float64()),
        pa.field("printed_age", pa.float64()),
    ]
)
NUMBERS = ("entity", "old", "new", "cause", "ref", "member", "flags")  # As in the journal.
OPTIONAL = {"lot": "lot", "line": "line", "printed_time": "time", "printed_age": "age"}
OP_NAMES = [op.name.lower() for op in Op]

GROUP_ROWS = 1 << 17
MOST_GROUP_ROWS = 1 << 21
MOST_GROUP_BYTES = 1 << 30


def op_table(*ops: Op) -> Column:
    """Indexed by a column of ops, it says which rows are of these."""
    return np.isin(np.arange(len(Op)), ops)


REF_IS_TEXT = op_table(*TEXT_OPS)
_HAS_VALUE = op_table(Op.CHANGE, Op.INITIAL, Op.READ)


def text_value_rows(members: Sequence[Member], columns: dict[str, Column]) -> Column:
    """The rows whose `old` and `new` are texts."""
    is_text = np.array([member.type is ValueType.TEXT for member in members])
    if not is_text.any():
        return np.empty(0, "i8")
    return np.flatnonzero(is_text[columns["member"]] & _HAS_VALUE[columns["op"]])
