"""A message is one row of an OpenM++ trace, before it is selected and given a style."""

from enum import IntEnum
from typing import Any

LIMIT_LINE = "Maximum lines exceeded, increase using EventTrace.MaximumLines\n"


class Form(IntEnum):
    """The kind of a message. Each comment gives its value and its detail."""

    EVENT = 0  # the entity's time; the name in modgen style
    TICK = 1  # A self-scheduling EVENT. As above.
    QUEUED = 2  # the new time; (the old time, the name in modgen style)
    TIMER = 3  # A self-scheduling `queued`. the due time
    ENTER = 4
    EXIT = 5
    ATTRIBUTE_START = 6  # the value
    ATTRIBUTE = 7  # the new value; the old one
    LINK_START = 8  # an entity id or 0
    LINK = 9  # the new id; the old one
    MULTILINK_START = 10  # -; the ids
    ADD = 11  # an id; the ids afterwards
    REMOVE = 12  # As above.
    SELECTED = 13  # the id that is traced from now on
    INCREMENT = 14  # the increment; the remarks
    OTHER = 15  # As above. Its name starts with the word in its Trace column.
    NOTE = 16  # -; free text, with its line ending
    CASE = 17  # Prints nothing. the seed of the messages that follow


# form, time, entity kind, age, entity id, name, value, detail. A plain tuple, for speed.
Message = tuple[Form, float, str, float, int, str, float, Any]


def note(text: str, end: str = "\n") -> Message:
    return (Form.NOTE, 0.0, "", 0.0, 0, "", 0.0, text + end)


def new_case(seed: float) -> Message:
    return (Form.CASE, 0.0, "", 0.0, 0, "", seed, None)
