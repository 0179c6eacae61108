"""What a name stands for in an expression."""

import math
import sys

from omptrace.mpp.cpp import entities, overloads, places
from omptrace.mpp.cpp.body import Body
from omptrace.mpp.cpp.typenames import find_type
from omptrace.mpp.cpp.types import (
    BUILT_IN,
    DOUBLE,
    EVENT,
    FLOAT,
    IGNORE,
    INT,
    MANIPULATOR,
    SIZE,
    STREAM,
    STRING,
    Type,
)
from omptrace.mpp.cpp.values import Place, Value, constant
from omptrace.mpp.problems import RefusalError

_FLOAT_MAX = 3.4028234663852886e38
_REAL_LIMITS = {
    64: {"max": sys.float_info.max, "min": sys.float_info.min, "epsilon": sys.float_info.epsilon},
    32: {"max": _FLOAT_MAX, "min": 2.0**-126, "epsilon": 2.0**-23},
}
_CONSTANTS = {
    "M_PI": constant(math.pi, DOUBLE),
    "numbers::pi": constant(math.pi, DOUBLE),
    "M_E": constant(math.e, DOUBLE),
    "numbers::e": constant(math.e, DOUBLE),
    "M_SQRT2": constant(math.sqrt(2), DOUBLE),
    "M_LN2": constant(math.log(2), DOUBLE),
    "M_LN10": constant(math.log(10), DOUBLE),
    "HUGE_VAL": constant(math.inf, DOUBLE),
    "INFINITY": constant(math.inf, FLOAT),
    "NAN": constant(math.nan, FLOAT),
    "UNDEF_VALUE": constant(math.nan, DOUBLE),
    "ignore": Value("None", IGNORE),
    "string::npos": constant(SIZE.high, SIZE),
    "fmk::lcg_modulus": constant(2**31 - 1, BUILT_IN["long"]),
    **{
        name: Value("console", STREAM, places.OBJECT)
        for name in ("cout", "cerr", "clog", "stdout", "stderr")
    },
    **{
        name: Value(f"({name!r}, None)", MANIPULATOR)
        for name in (
            "endl",
            "flush",
            "fixed",
            "scientific",
            "left",
            "right",
            "boolalpha",
            "showpoint",
        )
    },
    **{
        f"{scope}::{mode}": Value(repr(mode), Type("opaque", "a file mode"))
        for scope in ("ios", "ios_base", "ofstream", "ifstream")
        for mode in ("in", "out", "app", "trunc")
    },
}
for _prefix, _type in (("DBL", DOUBLE), ("FLT", FLOAT)):
    for _limit, _value in _REAL_LIMITS[_type.bits].items():
        _CONSTANTS[f"{_prefix}_{_limit.upper()}"] = constant(_value, _type)
for _prefix, _name in {
    **{"INT": "int", "UINT": "uint", "LONG": "long", "LLONG": "long", "ULONG": "ulong"},
    **{"ULLONG": "ulong", "SIZE": "ulong", "SHRT": "short", "USHRT": "ushort"},
}.items():
    _type = BUILT_IN[_name]
    _CONSTANTS[f"{_prefix}_MIN"] = constant(_type.low, _type)
    _CONSTANTS[f"{_prefix}_MAX"] = constant(_type.high, _type)


def numeric_limit(type_: Type, name: str) -> Value:
    """std::numeric_limits<type>::name()."""
    limits: dict[str, float] = {}
    if type_.kind == "int":
        limits = {"min": type_.low, "lowest": type_.low, "max": type_.high}
    elif type_.kind == "real" and type_.bits in _REAL_LIMITS:
        limits = _REAL_LIMITS[type_.bits]
        limits = limits | {"lowest": -limits["max"], "infinity": math.inf, "quiet_NaN": math.nan}
    if name not in limits:
        raise RefusalError(f"numeric_limits<{type_.name}>::{name} is not supported")
    return constant(limits[name], type_)


def member(body: Body, owner: Value, name: str) -> Value | None:
    """A data member of an entity or a struct."""
    if owner.type.kind == "entity":
        return entities.member(body, owner, name)
    if owner.type == EVENT and name == "event_time":
        place = Place("member", owner.code, name, name)
        return Value(f"{owner.code}.{name}", body.program.type_named("Time"), place)
    for index, field in reversed(list(enumerate(owner.type.fields))):  # It may hide the base's.
        if field.name == name:
            return places.field(owner, index)
    found = body.program.find_member(body.program.values, owner.type, name)
    return found() if found else None


def lookup(body: Body, name: str) -> Value | None:
    if value := body.local(name):
        if value.type.kind == "moved":
            raise RefusalError(value.type.name)
        return value
    if body.owner and (value := member(body, Value("self", body.owner), name)):
        return value
    if found := body.program.find(body.program.values, name, body.scope):
        return found()
    outer, _, inner = name.rpartition("::")
    type_ = find_type(body, outer) if outer else None
    if type_ and body.owner and body.owner.is_a(type_):
        return member(body, Value("self", type_), inner)
    if type_ and type_.kind == "level" and inner in ("min", "max", "size"):
        size = type_.high - type_.low + 1
        return constant({"min": type_.low, "max": type_.high, "size": size}[inner], INT)
    return _CONSTANTS.get(body.program.plain(name))


def named(body: Body, name: str) -> Value:
    if name == "__LINE__":
        return constant(body.line, INT)
    if name in ("__func__", "__FUNCTION__", "__FILE__"):
        place = body.function.place.file if name == "__FILE__" else body.function.name
        return constant(place, STRING)
    if value := lookup(body, name):
        return value
    if defined := body.program.find(body.program.functions, name, body.scope):
        return overloads.as_value(body, defined)
    raise RefusalError(f"{name} is not declared, or not supported")
