"""Making a value of a type: by default, by copying, from a braced list or by a constructor."""

from math import prod

from omptrace.mpp.cpp import places, types
from omptrace.mpp.cpp.body import Body
from omptrace.mpp.cpp.typenames import LARGEST_ARRAY
from omptrace.mpp.cpp.types import BRACES, CHAR, INT, SIZE, STRING, Field, Type
from omptrace.mpp.cpp.values import Value, constant, convert
from omptrace.mpp.problems import RefusalError


def zero(type_: Type) -> Value:
    """The default of a type that is not an object."""
    if type_.is_number:
        first = type_.low if type_.kind == "level" else 0
        return constant({"real": 0.0, "time": 0.0, "bool": False}.get(type_.kind, first), type_)
    return constant("", type_) if type_.kind == "string" else Value("None", type_)


def default(body: Body, type_: Type) -> Value:
    """C++ leaves some variables undefined; they are zero here."""
    return construct(body, type_, []) if type_.is_object else zero(type_)


def initialize(body: Body, type_: Type, value: Value) -> Value:
    """As in `T x = value`, an argument or a returned value."""
    if type_.kind == "reference":
        return bind(body, type_, value)
    if value.type == BRACES:
        return _from_braces(body, type_, list(value.items))
    if type_.is_pointer and value.constant == 0:
        return Value("None", type_)
    if not type_.is_object:
        return convert(value, type_)
    if value.type == type_:
        if value.place is None:
            return value
        return Value(f"copied({value.code}, {types.layout(type_)})", type_, pure=value.pure)
    if type_.kind == "array" and type_.item == CHAR and isinstance(value.constant, str):
        return _from_braces(body, type_, [constant(ord(c), CHAR) for c in value.constant + "\0"])
    if types.is_pair(type_) and types.is_pair(value.type):
        steps, held = places.pinned(body, value)
        parts = [places.item(held.code, str(i), f.type) for i, f in enumerate(held.type.fields)]
        return places.after(steps, _from_braces(body, type_, parts))
    if _constructors(body, type_) or type_.kind == "native":
        return construct(body, type_, [value])
    raise RefusalError(f"converting {value.type.name} to {type_.name} is not supported")


def refers_to(target: Type, source: Type) -> bool:
    """Whether a reference to `target` can be bound to a `source` without a copy."""
    if target.kind == source.kind == "array":
        return target.item == source.item
    return target == source or (target == types.STREAM and types.is_stream(source))


def bind(body: Body, type_: Type, value: Value) -> Value:
    if refers_to(type_.item, value.type) and (value.type.is_object or not type_.checked):
        return places.address(body, value)
    if not type_.checked:
        raise RefusalError(f"{type_.name} cannot refer to {value.type.name}")
    copy = initialize(body, type_.item, value)
    return copy if type_.item.is_object else Value(f"([{copy.code}], 0)", type_, pure=copy.pure)


def construct(body: Body, type_: Type, arguments: list[Value]) -> Value:
    """As in `T x(arguments)`."""
    from omptrace.mpp.cpp.overloads import call

    pure = all(argument.pure for argument in arguments)
    if len(arguments) == 1 and (arguments[0].type == type_ or not type_.is_object):
        return initialize(body, type_, arguments[0])
    if _constructors(body, type_):
        return call(body, body.program.functions[_constructors(body, type_)], arguments)
    if type_.name in types.NATIVE_CLASSES:
        words = [a.code if a.type.kind == "opaque" else convert(a, STRING).code for a in arguments]
        maker = "Stream" if types.is_stream(type_) else type_.name.title().replace("_", "")
        return Value(f"{maker}({', '.join(['files', repr(type_.name), *words])})", type_, pure=pure)
    if type_.kind == "struct" or (
        not arguments and type_.kind in ("array", "sequence", "map", "set")
    ):
        return _from_braces(body, type_, arguments)
    if type_.kind == "sequence" and type_.size is None and len(arguments) <= 2:
        if not arguments[0].type.is_number:
            return Value(f"copied(between({arguments[0].code}, {arguments[-1].code}), "
                         f"{types.layout(type_)})", type_, pure=pure)  # fmt: skip
        fill = (
            initialize(body, type_.item, arguments[1])
            if arguments[1:]
            else default(body, type_.item)
        )
        count = convert(arguments[0], SIZE).code
        return Value(f"filled({count}, {fill.code}, {types.layout(type_.item)})", type_, pure=pure)
    if type_.kind == "string" and len(arguments) == 2 and arguments[0].type.is_integer:
        letter = convert(arguments[1], INT).code
        return Value(f"(chr({letter}) * {arguments[0].code})", type_, pure=pure)
    if not arguments and not type_.is_object:
        return zero(type_)
    raise RefusalError(f"making {type_.name} in this way is not supported")


def field_default(body: Body, struct: Type, field: Field) -> Value:
    if field.initial is None or struct.record is None:
        return default(body, field.type)
    with body.elsewhere(struct.record.scope):
        return initialize(body, field.type, body.evaluate(field.initial))


def _constructors(body: Body, type_: Type) -> str:
    """The name under which a struct's constructors are listed, if it has any."""
    name = "::".join((*type_.record.scope, type_.record.scope[-1])) if type_.record else ""
    return name if name in body.program.functions else ""


def _shape(type_: Type) -> list[int]:
    return [type_.size or 0, *_shape(type_.item)] if type_.kind == "array" else []


def _from_braces(body: Body, type_: Type, items: list[Value]) -> Value:
    if not type_.is_object or type_.kind == "native" or _constructors(body, type_):
        return construct(body, type_, items)
    if len(items) == 1 and items[0].type == type_:
        return initialize(body, type_, items[0])
    if type_.name == "array" and len(items) == 1 and items[0].type == BRACES:
        items = list(items[0].items)  # std::array<T, N>{{...}}
    if type_.kind == "struct":
        if len(items) > len(type_.fields):
            raise RefusalError(f"too many values for {type_.name}")
        parts = [initialize(body, f.type, v) for f, v in zip(type_.fields, items, strict=False)]
        parts += [field_default(body, type_, field) for field in type_.fields[len(items) :]]
    elif type_.kind in ("array", "sequence", "map", "set"):
        parts = [initialize(body, type_.element, item) for item in _regrouped(type_, items)]
    else:
        raise RefusalError(f"{type_.name} cannot be made in this way")
    code = f"[{', '.join(part.code for part in parts)}]"
    if type_.kind in ("map", "set"):
        code = f"tree({code})"
    elif type_.size is not None and type_.size != len(parts):
        if prod(_shape(type_)) > LARGEST_ARRAY:
            raise RefusalError(f"an array may have at most {LARGEST_ARRAY:,} items")
        if len(parts) > type_.size:
            raise RefusalError(f"too many values for {type_.name}")
        padding = default(body, type_.item).code
        count = type_.size - len(parts)
        if type_.item.is_object:
            code = f"({code} + [{padding} for _ in range({count})])"
        else:
            code = f"({code} + [{padding}] * {count})"
    return Value(code, type_, pure=all(part.pure for part in parts))


def _regrouped(type_: Type, items: list[Value]) -> list[Value]:
    """Put back the inner braces that `int a[2][2] = {1, 2, 3, 4}` leaves out."""
    if type_.kind != "array" or type_.item.kind != "array":
        return items
    if not all(item.type.is_number for item in items):
        return items
    row = max(1, prod(_shape(type_.item)))
    return [Value("", BRACES, items=tuple(items[i : i + row])) for i in range(0, len(items), row)]
