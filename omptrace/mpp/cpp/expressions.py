"""Expressions, other than assignments, calls and lambdas."""

from dataclasses import replace

from omptrace.mpp.cpp import (
    arithmetic,
    containers,
    entities,
    names,
    overloads,
    places,
    streams,
    typenames,
    types,
)
from omptrace.mpp.cpp.body import Body, translates
from omptrace.mpp.cpp.initialization import construct, initialize, repeated
from omptrace.mpp.cpp.syntax import Node
from omptrace.mpp.cpp.types import BOOL, BRACES, CHAR, INT, LONG, SIZE, STRING, UINT, VOID, Type
from omptrace.mpp.cpp.values import Value, computed, constant, convert, retyped, truth
from omptrace.mpp.problems import RefusalError
from omptrace.mpp.source import literals


@translates("number_literal")
def _number(body: Body, node: Node) -> Value:
    value, suffix = literals.number(node.token)
    if isinstance(value, float):
        real = {"f": types.FLOAT, "l": types.LONG_DOUBLE}.get(suffix, types.DOUBLE)
        return convert(constant(value, types.DOUBLE), real)
    decimal = not node.token.text.startswith("0")
    for type_ in (INT, UINT, LONG, SIZE):
        signed = type_.low < 0
        allowed = not signed if "u" in suffix else signed or not decimal
        if allowed and value <= type_.high and ("l" not in suffix or type_.bits == 64):
            return constant(value, type_)
    raise RefusalError(f"{node.token.text} is too large")


@translates("string_literal", "concatenated_string")
def _string(body: Body, node: Node) -> Value:
    return constant("".join(literals.text(token) for token in node.tokens), STRING)


@translates("char_literal")
def _character(body: Body, node: Node) -> Value:
    text = literals.text(node.token)
    if len(text) != 1:
        raise node.unsupported()
    return convert(constant(ord(text), INT), CHAR)


@translates("true", "false")
def _boolean(body: Body, node: Node) -> Value:
    return constant(node.kind == "true", BOOL)


@translates("null")
def _null(body: Body, node: Node) -> Value:
    return Value("None", types.NULL)


@translates("this")
def _this(body: Body, node: Node) -> Value:
    if body.owner is None:
        raise RefusalError("'this' is used outside a member function")
    return places.pointer_to_lone(Value("self", body.owner))


@translates("identifier")
def _identifier(body: Body, node: Node) -> Value:
    return names.named(body, node.token.text)


@translates("parenthesized_expression")
def _parenthesized(body: Body, node: Node) -> Value:
    return body.evaluate(node.children[0])


@translates("initializer_list")
def _braces(body: Body, node: Node) -> Value:
    return Value("None", BRACES, items=tuple(body.evaluate_all(node.children)))


@translates("initializer_pair")
def _designated(body: Body, node: Node) -> Value:
    if len(node.children) != 2 or node["designator"].kind != "field_designator":
        raise node.unsupported()
    type_ = Type("designated", node["designator"].text)
    return Value("None", type_, items=(body.evaluate(node["value"]),))


@translates("compound_literal_expression")
def _typed_braces(body: Body, node: Node) -> Value:
    return initialize(body, typenames.resolve(body, node["type"]), body.evaluate(node["value"]))


@translates("comma_expression")
def _comma(body: Body, node: Node) -> Value:
    left, right = body.evaluate_all([node["left"], node["right"]])
    statements = (*(left.statements or [left.code]), *(right.statements or [right.code]))
    code, place = f"({left.code}, {right.code})[1]", right.place and places.OBJECT
    return Value(code, right.type, place, pure=False, statements=statements)


@translates("binary_expression")
def _binary(body: Body, node: Node) -> Value:
    operator = node["operator"].token.text
    left, right = body.evaluate_all([node["left"], node["right"]])
    if left.type.kind == "native" and operator in ("<<", ">>"):
        return streams.transfer(body, operator, left, right)
    return containers.binary(body, operator, left, right)


@translates("unary_expression")
def _unary(body: Body, node: Node) -> Value:
    operator, value = node.token.text, body.evaluate(node["argument"])
    if value.type.kind == "struct":
        return overloads.call_operator(body, operator, value)
    if operator == "!":
        return computed(f"(not {truth(value).code})", BOOL, value)
    if operator == "-":
        return arithmetic.negated(value)
    type_ = types.promoted(value.type)
    if operator == "+":
        return retyped(convert(value, type_), type_)
    return arithmetic.binary("^", value, constant(-1 if type_.low else type_.high, type_))


@translates("conditional_expression")
def _conditional(body: Body, node: Node) -> Value:
    parts = [node["condition"], node["consequence"], node["alternative"]]
    condition, first, second = body.evaluate_all(parts)
    first, second = _beside(body, first, second), _beside(body, second, first)
    result = arithmetic.chosen(truth(condition), first, second)
    return replace(result, place=places.OBJECT) if result.type.is_object else result


def _beside(body: Body, branch: Value, other: Value) -> Value:
    """An attribute of type Time or of an enumeration takes the plain type of the other branch."""
    if not (branch.is_attribute and branch.type.kind in ("time", "level")):
        return branch
    if other.is_attribute or other.type.kind not in ("int", "bool", "real"):
        return branch
    if branch.type.kind == "time" and other.type.is_integer:
        body.note(f"this ?: cuts a Time down to {other.type.name}, as it does in OpenM++.")
    return convert(branch, other.type)


@translates("cast_expression")
def _cast(body: Body, node: Node) -> Value:
    return cast(body, typenames.resolve(body, node["type"]), body.evaluate(node["value"]))


def cast(body: Body, type_: Type, value: Value) -> Value:
    if type_ == VOID:
        return retyped(value, VOID)
    if type_.kind == "reference":
        raise RefusalError("a cast to a reference is not supported")
    return retyped(initialize(body, type_, value), type_)


@translates("sizeof_expression")
def _sizeof(body: Body, node: Node) -> Value:
    if value := node.get("value"):
        while value.kind == "parenthesized_expression":
            value = value.children[0]
        named = typenames.find_type(body, value.text) if value.kind == "identifier" else None
        type_ = named or body.evaluate(value).type
    else:
        type_ = typenames.resolve(body, node["type"])
    return constant(types.size_of(type_), SIZE)


@translates("pointer_expression")
def _pointer(body: Body, node: Node) -> Value:
    argument = node["argument"]
    value = body.evaluate(argument)
    if node.token.text == "*":
        return places.dereference(body, value)
    if value.type.kind == "function":
        return value
    if value.container:
        body.pointed_into.add(value.container)
    if value.type.kind == "struct" and argument.kind == "subscript_expression" and value.place:
        row = body.evaluate(argument["argument"]).type
        if row.kind in ("array", "pointer") or row.name in ("vector", "array"):
            code = f"({value.place.owner}, {value.place.key})"  # It can reach its neighbours.
            return Value(code, types.pointer(value.type), pure=value.pure)
    return places.address(body, value)


@translates("subscript_expression")
def _subscript(body: Body, node: Node) -> Value:
    indices = node["indices"].children
    if len(indices) != 1:
        raise node.unsupported()
    container, index = body.evaluate_all([node["argument"], indices[0]])
    if container.type.kind == "map":
        return containers.map_entry(body, container, index)
    if container.type.kind == "struct":
        return overloads.call_operator(body, "[]", container, index)
    if container.type.name == "input_csv":
        return Value(f"{container.code}.field({convert(index, LONG).code})", types.DOUBLE)
    return places.subscript(body, container, index, node["argument"].text[:60])


def operand_of(body: Body, node: Node) -> Value:
    """The object to the left of `.` or `->`."""
    value = body.evaluate(node["argument"])
    if node["operator"].token.text == "->" and value.type.kind not in ("multilink", "entity_set"):
        return places.dereference(body, value)
    return value


@translates("field_expression")
def _field(body: Body, node: Node) -> Value:
    owner, name = operand_of(body, node), node["field"].text
    if value := names.member(body, owner, name):
        return value
    raise RefusalError(f"{owner.type.name} has no member {name}")


@translates("new_expression")
def _new(body: Body, node: Node) -> Value:
    type_ = typenames.resolve(body, node["type"])
    given = node.get("arguments")
    arguments = body.evaluate_all(given.children) if given else []
    if size := node.get("declarator"):
        if type_.is_own_pointer or arguments or size.children[1:]:
            raise RefusalError("new[] is supported only for one dimension of numbers or structs")
        code = f"({repeated(body, type_, body.evaluate(size['length']))}, 0)"
    elif type_.kind == "entity" and not arguments:
        code = entities.allocation(type_)
    elif given and given.kind == "initializer_list":
        code = places.pointer_to_lone(initialize(body, type_, body.evaluate(given))).code
    else:
        code = places.pointer_to_lone(construct(body, type_, arguments)).code
    return Value(code, types.pointer(type_), pure=False)


@translates("delete_expression")
def _delete(body: Body, node: Node) -> Value:
    return retyped(body.evaluate(node.children[0]), VOID)
