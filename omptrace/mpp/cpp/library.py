"""Free functions of the C++ library: <cmath>, min and max, tuples, moves and smart pointers."""

import sys
from dataclasses import replace

from omptrace.mpp.cpp import arithmetic, c_library, containers, effects, overloads, places, types
from omptrace.mpp.cpp.body import Body
from omptrace.mpp.cpp.initialization import initialize, repeated
from omptrace.mpp.cpp.natives import call_native, natives
from omptrace.mpp.cpp.types import BRACES, DOUBLE, FLOAT, INT, STRING, VOID, Type
from omptrace.mpp.cpp.values import Value, computed, constant, convert, retyped, wrapped, zero
from omptrace.mpp.runtime.numbers import MATH, SINGLE_FUNCTIONS
from omptrace.mpp.source.problems import RefusalError

_NATIVES = natives("""
    bool isnan|isinf|isfinite(double): math.{name}({0})
    bool IsUndefined(double): math.isnan({0})
    bool signbit(double): (c_copysign(1.0, {0}) < 0)
    long lround(double): int(c_round({0}))
    llong llround(double): int(c_round({0}))
    long lrint(double): int(c_rint({0}))
    double modf(double, double*): split_real(math.modf, {all})
    double frexp(double, int*): split_real(math.frexp, {all})
    double ldexp(double, int): math.ldexp({all})
    double lerp(double, double, double): lerp({all})
""")
_FIXED_TYPE = {"d": DOUBLE, "i": INT}
_TRUNCATING_ABS = "abs drops the fraction here, as OpenM++ does on Linux. std::abs would keep it."
_EVALUATED_TWICE = "{} is taken to be the macro of Windows, which evaluates an argument twice."
_PLATFORMS = {"linux": "g++ on Linux", "darwin": "clang on macOS", "win32": "Visual C++ on Windows"}
_STARTS_PROGRAMS = ("system", "popen", "_popen", "fork", "execl", "execv", "execvp")


def call(
    body: Body, written: str, arguments: list[Value], explicit: tuple[Type, ...]
) -> Value | None:
    """Call a library function, if there is one of this name."""
    name = body.program.plain(written)
    command = str(arguments[0].constant) if name == "system" and len(arguments) == 1 else ""
    if command.strip().lower() in ("pause", "cls"):  # These only tend the console.
        return constant(0, INT)
    if name in _STARTS_PROGRAMS:
        raise RefusalError(f"{name}: a translated model cannot start programs")
    if name in _NATIVES:
        return call_native(body, name, _NATIVES[name], arguments)
    overloaded = _sees_overloads(body, written)
    if name == "abs" and not overloaded and len(arguments) == 1:
        if not arguments[0].type.is_integer:
            body.note(_TRUNCATING_ABS)
            arguments = [Value(f"whole_abs({arguments[0].code})", DOUBLE, pure=arguments[0].pure)]
        arguments = [convert(arguments[0], INT)]
    if name == "abs" and len(arguments) == 1 and arguments[0].type.is_integer:
        type_ = types.promoted(arguments[0].type)
        magnitude = computed(f"abs({arguments[0].code})", type_, *arguments, bounds=(0, type_.high))
        return wrapped(magnitude, type_)
    if name in ("labs", "llabs"):
        type_ = body.program.type_named("long" if name == "labs" else "llong")
        return call(body, "std::abs", [convert(value, type_) for value in arguments], ())
    name = "fabs" if name == "abs" else name
    if name in MATH:
        in_single = overloaded and _takes_floats(arguments)
        return _mathematical(body, name, arguments, FLOAT if in_single else DOUBLE)
    if name.removesuffix("f") in MATH:
        return _mathematical(body, name[:-1], arguments, FLOAT)
    is_macro = written in ("min", "max") and body.program.compiler.is_modgen and not explicit
    if is_macro and len(arguments) == 2:
        return _windows_extreme(body, name, *arguments)
    if name in ("min", "max", "clamp"):
        steps, held = places.forwarded(body, arguments)
        result = places.after(steps, _extreme(body, name, held, *explicit[:1]))
        return _referring(body, name, arguments, result)
    if name[:-1] in ("min", "max", "clamp") and name[-1] in _FIXED_TYPE:
        return _extreme(body, name[:-1], arguments, _FIXED_TYPE[name[-1]])
    return _utility(body, name, arguments, explicit) or c_library.call(body, name, arguments)


def _sees_overloads(body: Body, name: str) -> bool:
    """Without std::, g++ finds only C's functions: abs of an int, and sqrt of a double."""
    headers = {"math.h", "stdlib.h"} if name == "abs" else {"math.h"}
    position = body.function.node.position if body.function.node else -1
    return (
        body.program.compiler.has_global_overloads
        or name.removeprefix("::").startswith("std::")
        or not headers.isdisjoint(body.program.standard_headers)
        or any(
            used in ("", name) and (body.scope[: len(scope)] == scope if scope else at < position)
            for used, scope, at in body.program.from_std
        )
    )


def _takes_floats(arguments: list[Value]) -> bool:
    """std::pow(x, 2) of a float is a double, unless an argument is one of OpenM++'s classes."""
    kinds = [types.promoted(value.type) for value in arguments]
    if any(value.is_attribute or value.type.kind in ("time", "level") for value in arguments):
        return FLOAT in kinds and DOUBLE not in kinds
    return all(kind == FLOAT for kind in kinds)


def _mathematical(body: Body, name: str, arguments: list[Value], type_: Type) -> Value:
    count = MATH[name][1]
    if len(arguments) != count:
        raise RefusalError(f"{name} takes {count} arguments")
    values = [convert(convert(value, type_), DOUBLE) for value in arguments]
    code = f"c_{name}({body.arguments(values)})"
    if name in SINGLE_FUNCTIONS and any(value.constant is None for value in values):
        _note_platform(body, name)
        if type_ == FLOAT:
            return computed(f"c_{name}f({body.arguments(values)})", FLOAT, *values)
    # The commonest two skip the wrapper that turns Python's exceptions into inf and NaN.
    first, again = values[0].named()
    if name == "log" and values[0].limits[0] > 0:
        code = f"log({values[0].code})"
    elif name == "log":
        code = f"(log({again}) if {first} > 0.0 else c_log({again}))"
    elif name == "exp":
        code = f"(exp({again}) if {first} < 709.0 else c_exp({again}))"
    return convert(computed(code, DOUBLE, *values), type_)


def _note_platform(body: Body, name: str) -> None:
    program = body.program
    if program.compiler.platform != sys.platform and not program.uses_math:
        program.uses_math = not body.in_assertion
        body.note(
            f"{name} and its like come from this computer's C library. Their last bit may differ "
            f"from that of {_PLATFORMS[program.compiler.platform]}."
        )


def _windows_extreme(body: Body, name: str, first: Value, second: Value) -> Value:
    """min and max are macros in Windows' headers, so the argument chosen is evaluated again."""
    if first.type.is_number and second.type.is_number and first.pure and second.pure:
        result = _extreme(body, name, [second, first], types.common(first.type, second.type))
        if all(map(places.can_be_located, (first, second))):
            return _referring(body, name, [second, first], result)
        return result

    def warning(analysis: effects.Analysis) -> str:
        repeats = any(analysis.of(value.code).writes for value in (first, second))
        return f"depends_on_compiler({_EVALUATED_TWICE.format(name)!r}) or " * repeats

    test = arithmetic.binary("<" if name == "min" else ">", first, second)
    test = Value(f"({body.program.deferred(warning)}{test.code})", test.type, pure=test.pure)
    return places.either(body, test, first, second)


def _referring(body: Body, name: str, arguments: list[Value], result: Value) -> Value:
    """min, max and clamp give a reference to one of their arguments."""
    if not any(each.type == result.type and places.can_be_located(each) for each in arguments):
        return result
    taken = replace(types.reference(result.type), checked=True)

    def referent() -> str:
        pairs = body.arguments([initialize(body, taken, each) for each in arguments])
        return f"extreme_item({name!r}, {pairs})"

    return replace(result, referent=referent)


def _extreme(body: Body, name: str, arguments: list[Value], type_: Type | None = None) -> Value:
    braced = len(arguments) == 1 and arguments[0].type == BRACES and name != "clamp"
    if braced:
        arguments = list(arguments[0].items)
    elif len(arguments) != 2 + (name == "clamp"):
        raise RefusalError(f"this form of {name} is not supported")
    if not arguments or not all(v.type.is_number or v.type == STRING for v in arguments):
        raise RefusalError(f"{name} is supported on numbers and strings")
    if type_ is None:
        # With mixed types, or with attributes, only OpenM++'s overload for double fits.
        # Each attribute is a C++ type of its own.
        kinds = {(v.type, v.place.slot if v.place and v.is_attribute else "") for v in arguments}
        type_ = arguments[0].type if len(kinds) == 1 else DOUBLE
    values = [convert(value, type_) for value in arguments]
    listed = f"[{', '.join(value.code for value in values)}]" if braced else body.arguments(values)
    result = computed(f"{name}({listed})", type_, *values)
    if name != "clamp" and len(values) == 2 and result.pure and result.constant is None:
        first, second = body.temporary(), body.temporary()  # Python's own are slow to call.
        sign = ">" if name == "min" else "<"
        test = f"({first} := {values[0].code}) {sign} ({second} := {values[1].code})"
        result = replace(result, code=f"({second} if {test} else {first})")
    if type_.is_integer and result.constant is None and name != "clamp":
        pick = min if name == "min" else max
        limits = [value.limits for value in values]
        return replace(result, bounds=(pick(a for a, _ in limits), pick(b for _, b in limits)))
    return result


def _utility(
    body: Body, name: str, arguments: list[Value], explicit: tuple[Type, ...]
) -> Value | None:
    """<tuple>, <utility>, <iterator> and <memory>."""
    parts = explicit or tuple(value.type for value in arguments)
    match name, arguments:
        case "make_pair", [_, _] if len(parts) == 2:
            return body.construct(types.pair(*parts), arguments)
        case "make_tuple", [_, *_]:
            return body.construct(types.tuple_of(*parts), arguments)
        case "tie", [_, *_]:
            given = Value("", BRACES, items=tuple(arguments))
            return replace(initialize(body, types.tuple_of(*parts), given), items=given.items)
        case "move", [value]:
            return replace(value, movable=not value.is_attribute)
        case "swap", [first, second]:
            return containers.swap(body, first, second)
        case "to_string", [value]:
            pattern = "%d" if value.type.is_integer else "%f"
            number = convert(value, types.promoted(value.type))
            return computed(f"({pattern!r} % {number.code})", types.STRING, value)
        case "size", [value]:
            if value.type.kind not in ("array", "string", *types.CONTAINERS):
                raise RefusalError(f"{value.type.name} has no size")
            if value.type.size is not None:
                return constant(value.type.size, types.SIZE)
            return Value(f"len({value.code})", types.SIZE, bounds=(0, 2**31 - 1), pure=value.pure)
        case "begin" | "end", [value]:
            if value.type.kind not in ("array", "sequence"):
                raise RefusalError(f"begin and end are not supported on {value.type.name}")
            edge = f"whole({value.code})[{int(name == 'end')}]"
            code = places.following(body, edge, value.type.item)
            return Value(code, types.iterator(value.type), pure=value.pure)
        case "back_inserter", [value]:
            if value.type.kind != "sequence":
                raise RefusalError(f"{value.type.name} has no back to insert at")
            type_ = Type("back_inserter", "a back_inserter", parts=value.type.parts)
            return Value(f"({value.code}, None)", type_, pure=value.pure)
        case "inserter", [value, _] if value.type.kind in ("map", "set"):
            return Value(value.code, Type("inserter", "an inserter", parts=(value.type,)))
        case "om_put", [out, value]:
            return _put(body, out, value)
        case "make_unique", [count] if len(explicit) == 1 and explicit[0].kind == "array":
            items = repeated(body, explicit[0].item, count)
            return Value(f"({items}, 0)", types.smart_pointer(explicit[0]), pure=False)
        case "make_unique" | "make_shared", _ if len(explicit) == 1:
            steps, arguments = places.forwarded(body, arguments)
            type_ = types.smart_pointer(explicit[0])
            made = places.pointer_to_lone(body.construct(explicit[0], arguments))
            return places.after(steps, Value(made.code, type_, pure=False))
    return None


def _put(body: Body, out: Value, value: Value) -> Value | None:
    """`*out++ = value`, for any output iterator."""
    if out.type.kind == "inserter":
        return containers.call_method(body, Value(out.code, out.type.item), "insert", [value])
    if out.type.kind == "back_inserter":
        items = Value(f"{out.code}[0]", types.vector(out.type.item))
        return containers.call_method(body, items, "push_back", [value])
    return overloads.call_stand_in(body, "om_assign", [out, value])


def get(index: Value, struct: Value) -> Value:
    """std::get<index>."""
    if struct.type.name == "array" and index.constant in range(struct.type.size or 0):
        return places.item(struct.code, index.code, struct.type.item, pure=struct.pure)
    if not types.is_tuple(struct.type) or index.constant not in range(len(struct.type.parts)):
        raise RefusalError("get is supported with the position of an item in a pair or a tuple")
    return places.field(struct, int(index.constant or 0))


def untie(body: Body, tie: Value, value: Value) -> Value:
    """std::tie(a, b) = value."""
    if value.items or not types.is_tuple(value.type) or len(value.type.parts) != len(tie.items):
        raise RefusalError(f"assigning {value.type.name} to this std::tie is not supported")
    if not all(target.pure for target in tie.items):
        raise RefusalError("a std::tie whose arguments have effects is not supported")
    steps, held = places.pinned(body, value)
    targets = []
    for index, target in enumerate(tie.items):
        if target.type != types.IGNORE:
            pins, target = places.pinned(body, target)
            steps += pins
            targets.append((target, initialize(body, target.type, places.field(held, index))))
    steps += [(body.temporary(), places.store(body, *pair).code) for pair in targets]
    return places.after(steps, Value("None", VOID))


def call_smart(body: Body, owner: Value, name: str, arguments: list[Value]) -> Value | None:
    """Destructors are refused, so a smart pointer does nothing that a plain one does not."""
    plain = types.pointer(owner.type.item)
    if name == "get" and not arguments:
        return retyped(owner, plain)
    if name == "release" and not arguments:
        return initialize(body, plain, replace(owner, movable=True))
    if name == "reset" and len(arguments) <= 1:
        value = initialize(body, owner.type, arguments[0]) if arguments else zero(owner.type)
        return retyped(places.store(body, owner, value), VOID)
    return None
