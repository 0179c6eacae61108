"""From the syntax of a declaration to its type."""

from dataclasses import replace

from omptrace.mpp.cpp import types
from omptrace.mpp.cpp.body import Body
from omptrace.mpp.cpp.program import Argument
from omptrace.mpp.cpp.syntax import Node
from omptrace.mpp.cpp.types import AUTO, CHAR, SIZE, STRING, Type
from omptrace.mpp.declarations.reader import arithmetic_name
from omptrace.mpp.problems import RefusalError

LARGEST_ARRAY = 100_000_000
_SEQUENCES = ("vector", "deque", "list", "forward_list", "queue", "stack", "initializer_list")
_NAMES = ("identifier", "field_identifier", "type_identifier", "primitive_type")


def find_type(body: Body, name: str) -> Type | None:
    if name in body.function.template_types:
        return body.function.template_types[name]
    if body.local(name):
        return None
    found = body.program.find(body.program.types, name, body.scope)
    return found() if found else None


def resolve(body: Body, node: Node) -> Type:
    """The type that a type specifier names."""
    match node.kind:
        case "type_descriptor":
            return declared(body, node, node.get("declarator"))[0]
        case "sized_type_specifier":
            return types.BUILT_IN[arithmetic_name([token.text for token in node.tokens])]
        case "placeholder_type_specifier":
            return AUTO
        case "decltype":
            return body.evaluate(node.children[0]).type
        case "template_type" | "template_function":
            return _template(body, node)
        case "qualified_identifier":
            return _nested_type(resolve(body, node["scope"]), node["name"])
        case "struct_specifier" | "class_specifier" | "enum_specifier":
            name = tag_name(node)
        case kind if kind in _NAMES:
            name = node.token.text
        case _:
            raise node.unsupported()
    if name in ("long", "short", "signed", "unsigned"):
        name = arithmetic_name([name])
    if found := find_type(body, name):
        return found
    outer, _, inner = name.rpartition("::")
    if outer and (container := find_type(body, outer)):
        return _nested_type(container, node, inner)
    raise RefusalError(f"the type {name} is not declared, or not supported", node.token)


def tag_name(node: Node) -> str:
    name = node.get("name")
    return name.text if name else f"(unnamed {node.position})"


def _nested_type(container: Type, node: Node, name: str = "") -> Type:
    name = name or node.text
    if name == "size_type":
        return SIZE
    if container.kind in ("sequence", "map", "set"):
        if name in ("iterator", "const_iterator"):
            return types.iterator(container)
        if name == "value_type":
            return container.element
    raise RefusalError(f"the type {container.name}::{name} is not supported", node.token)


def _template(body: Body, node: Node) -> Type:
    name = body.program.plain(node["name"].text)
    arguments = node["arguments"].children
    match name, len(arguments):
        case "basic_string", _:
            return STRING
        case "entity_ptr", 1:
            return types.link(resolve(body, arguments[0]).name)
        case "array", 2:
            item = resolve(body, arguments[0])
            return Type("sequence", name, parts=(item,), size=_size(body, arguments[1]))
        case "pair", 2:
            return types.pair(*(resolve(body, argument) for argument in arguments))
        case _, 1 if name in _SEQUENCES:
            return Type("sequence", name, parts=(resolve(body, arguments[0]),))
        case ("map" | "unordered_map", 2) | ("set" | "unordered_set", 1):
            parts = tuple(resolve(body, argument) for argument in arguments)
            keys = [parts[0]]
            if types.is_pair(parts[0]) and name.endswith("map"):
                keys = [field.type for field in parts[0].fields]
            if not all(key.is_number or key.kind == "string" for key in keys):
                raise RefusalError(
                    f"a {name} keyed by {parts[0].name} is not supported", node.token
                )
            return Type(name.removeprefix("unordered_"), name, parts=parts)
    raise RefusalError(f"the type {node.text} is not supported", node.token)


def _size(body: Body, node: Node) -> int:
    from omptrace.mpp.cpp.names import named  # A constant's name parses as a type in <...>.

    value = named(body, node.text) if node.kind == "type_descriptor" else body.evaluate(node)
    if not isinstance(value.constant, int) or not 0 <= value.constant <= LARGEST_ARRAY:
        raise RefusalError(f"a size must be a constant of at most {LARGEST_ARRAY:,}", node.token)
    return value.constant


def inner_declarator(node: Node) -> Node | None:
    if node.kind.endswith(("reference_declarator", "parenthesized_declarator")):
        return node.children[-1] if node.children else None
    return node.get("declarator")


def declared_name(declarator: Node) -> Node:
    while inner := inner_declarator(declarator):
        declarator = inner
    return declarator


def declared(body: Body, declaration: Node, declarator: Node | None) -> tuple[Type, Node | None]:
    """The type and the name that one declarator declares. For a function, its result."""
    type_ = resolve(body, declaration["type"])
    is_const = "const" in declaration.words
    while declarator and declarator.kind not in (*_NAMES, "structured_binding_declarator"):
        match declarator.kind.removeprefix("abstract_"):
            case "pointer_declarator":
                if type_ != AUTO:
                    type_ = STRING if type_ == CHAR and is_const else types.pointer(type_)
            case "reference_declarator":
                is_const |= declarator.token.text == "&&" and type_ != AUTO
                type_ = replace(types.reference(type_), checked=is_const)
            case "array_declarator":
                size = declarator.get("size")
                type_ = types.array(type_, _size(body, size) if size else None)
            case "function_declarator":
                if declarator["declarator"].kind == "parenthesized_declarator":
                    raise RefusalError("function pointers are not supported", declarator.token)
            case "init_declarator" | "parenthesized_declarator":
                pass
            case _:
                raise declarator.unsupported()
        declarator = inner_declarator(declarator)
    return type_, declarator


def function_declarator(node: Node | None) -> Node | None:
    while node and not node.kind.endswith("function_declarator"):
        node = inner_declarator(node)
    return node


def parameter_nodes(declarator: Node) -> list[Node]:
    return [node for node in declarator["parameters"].children if node.text != "void"]


def parameters(body: Body, declarator: Node) -> list[Argument]:
    found = []
    for node in parameter_nodes(declarator):
        type_, name = declared(body, node, node.get("declarator"))
        if type_.kind == "array":
            # Rows and structs are held whole. Numbers are reached through a pointer.
            whole = types.reference(types.array(type_.item, None))
            type_ = whole if type_.item.is_object else types.pointer(type_.item)
        elif type_.kind == "reference" and type_.checked and not type_.item.is_object:
            type_ = type_ if type_.item == AUTO else type_.item
        found.append(Argument(name, type_, node.get("default_value")))
    return found
