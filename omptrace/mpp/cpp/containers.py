"""The methods and operators of standard containers and strings."""

from dataclasses import replace

from omptrace.mpp.cpp import arithmetic, overloads, places, types
from omptrace.mpp.cpp.body import Body
from omptrace.mpp.cpp.initialization import construct, default, initialize
from omptrace.mpp.cpp.natives import Native, call_native, natives
from omptrace.mpp.cpp.syntax import Node
from omptrace.mpp.cpp.types import BOOL, SIZE, STRING, VOID, Type
from omptrace.mpp.cpp.values import Value, computed, constant, convert, retyped
from omptrace.mpp.problems import RefusalError

_EVERY = {
    "size_t size|length()": "len({this})",
    "bool empty()": "(len({this}) == 0)",
    "void reserve(size_t)": "{0}",
    "void shrink_to_fit()": "None",
}
_BACKWARDS = {
    "iterator rbegin|crbegin()": "(Backwards({this}), 0)",
    "iterator rend|crend()": "end(Backwards({this}))",
}
_SEQUENCE = natives(
    _EVERY
    | _BACKWARDS
    | {
        "void clear()": "{this}.clear()",
        "void push_back|push(item)": "{this}.append({0})",
        "void push_front(item)": "{this}.insert(0, {0})",
        "void pop_back()": "remove_at({this}, -1)",
        "void pop_front()": "remove_at({this}, 0)",
        "item& front()": "valid(({this}, 0))",
        "item& back|top()": "last({this})",
        "item& at(long)": "valid(({this}, {0}))",
        "item* data()": "({this}, 0)",
        "iterator begin|cbegin()": "({this}, 0)",
        "iterator end|cend()": "end({this})",
        "iterator erase(iterator)": "erase({0})",
        "iterator erase(iterator, iterator)": "erase({all})",
        "iterator insert(iterator, item)": "insert({all})",
        "iterator insert(iterator, iterator, iterator)": "insert_range({all}, layout)",
        "void resize(size_t, item)": "resize_with({this}, {all}, layout)",
        "void assign(size_t, item)": "overwrite(filled({all}, layout), {this}, [layout])",
        "void fill(item)": "fill(*whole({this}), {0}, layout)",
        "void reverse()": "{this}.reverse()",
        "iterator insert(iterator, size_t, item)": "insert_copies({all}, layout)",
    }
)
_TREE = natives(
    _EVERY
    | _BACKWARDS
    | {
        "void clear()": "{this}.clear()",
        "size_t count(key)": "tree_count({this}, {0}, kind)",
        "bool contains(key)": "(tree_count({this}, {0}, kind) > 0)",
        "iterator find(key)": "tree_find({this}, {0}, kind)",
        "iterator lower_bound(key)": "tree_range({this}, {0}, kind)[0]",
        "iterator upper_bound(key)": "tree_range({this}, {0}, kind)[1]",
        "range equal_range(key)": "tree_range({this}, {0}, kind)",
        "iterator begin|cbegin()": "whole({this})[0]",
        "iterator end|cend()": "end({this})",
        "iterator erase(iterator)": "erase({0})",
        "size_t erase(key)": "tree_erase({this}, {0}, kind)",
        "inserted insert(item)": "tree_insert({this}, {0}, kind)",
        "mapped& at(key)": "tree_at({this}, {0})",
    }
)
_HEAP = natives(
    {
        "size_t size()": "len({this}[1])",
        "bool empty()": "(len({this}[1]) == 0)",
        "item& top()": "valid(({this}[1], 0))",
        "void push(item)": "heap_push({this}, {0})",
        "void pop()": "heap_pop({this})",
    }
)
_TABLES = {"sequence": _SEQUENCE, "map": _TREE, "set": _TREE, "heap": _HEAP}
_STRING = natives(
    _EVERY
    | {
        "string c_str|data|string|generic_string()": "{this}",
        "string substr(size_t)": "substring({this}, {0})",
        "string substr(size_t, size_t)": "substring({this}, {all})",
        "size_t find|rfind(string)": "({this}.{name}({0}) % 2**64)",
        "size_t find|rfind(char)": "({this}.{name}(chr({0})) % 2**64)",
        "size_t find(string, size_t)": "({this}.find({all}) % 2**64)",
        "size_t find(char, size_t)": "({this}.find(chr({0}), {1}) % 2**64)",
        "bool starts_with(string)": "{this}.startswith({0})",
        "bool ends_with(string)": "{this}.endswith({0})",
        "int compare(string)": "compare({this}, {0})",
        "char at(long)": "character({this}, {0})",
        "char front()": "character({this}, 0)",
        "char back()": "character({this}[-1:], 0)",
        "filesystem::path stem|extension|filename|parent_path()": "path_part({this}, '{name}')",
    }
)
# Strings are immutable in Python, so these give the new text, which is then stored.
_STRING_CHANGES = natives(
    {
        "string clear()": "''",
        "string append(string)": "({this} + {0})",
        "string push_back(char)": "({this} + chr({0} & 255))",
        "string erase(size_t)": "spliced({this}, {0}, 2**62, '')",
        "string erase(size_t, size_t)": "spliced({this}, {all}, '')",
        "string insert(size_t, string)": "spliced({this}, {0}, 0, {1})",
        "string replace(size_t, size_t, string)": "spliced({this}, {all})",
        "string pop_back()": "{this}[:-1]",
        "string replace_filename(string)": "joined_path(path_part({this}, 'parent_path'), {0})",
    }
)


def for_items(overloads: list[Native], item: Type, kind: str = "") -> list[Native]:
    """Fill in the words `layout` and `kind`."""

    def spelled(code: str) -> str:
        code = code.replace("kind", repr(kind))
        return code.replace("layout", repr(types.layout(item))) if "layout" in code else code

    return [native._replace(code=spelled(native.code)) for native in overloads]


def binary(body: Body, operator: str, left: Value, right: Value) -> Value:
    """A binary operator on anything but streams."""
    if (left.type.kind == "sequence" or types.is_tuple(left.type)) and left.type == right.type:
        if operator not in arithmetic.COMPARISONS or not types.compares_as_in_python(left.type):
            raise RefusalError(f"{operator} is not supported on this {left.type.name}")
        return computed(f"({left.code} {operator} {right.code})", BOOL, left, right)
    if "struct" in (left.type.kind, right.type.kind):
        return overloads.call_operator(body, operator, left, right)
    return arithmetic.binary(operator, left, right)


def map_entry(body: Body, container: Value, key: Value) -> Value:
    key_type, mapped = container.type.parts
    found = initialize(body, key_type, key).code
    code = f"tree_entry({container.code}, {found}, lambda: {default(body, mapped).code})"
    return places.item(code, "1", mapped, pure=False)


def call_method(body: Body, owner: Value, name: str, arguments: list[Value]) -> Value:
    type_ = owner.type
    if type_.kind == "string":
        return _string_method(body, owner, name, arguments)
    if name.startswith("emplace"):
        name = name.replace("emplace", "insert" if type_.kind in ("map", "set") else "push")
        steps, arguments = places.forwarded(body, arguments)
        arguments = [places.after(steps, construct(body, type_.element, arguments))]
    if name == "swap" and len(arguments) == 1:
        return swap(body, owner, arguments[0])
    if name == "pop" and type_.kind == "sequence":
        name = "pop_back" if type_.name == "stack" else "pop_front"
    if name == "resize" and len(arguments) == 1:
        count, fresh = convert(arguments[0], SIZE), default(body, type_.item)
        return Value(f"resize({owner.code}, {count.code}, lambda: {fresh.code})", VOID, pure=False)
    if name == "size" and type_.size is not None:
        return constant(type_.size, SIZE)
    if name in ("begin", "cbegin"):
        require_order(type_)
    table = _TABLES[type_.kind]
    if name not in table or (name == "data" and type_.item.is_own_pointer):
        raise RefusalError(f"{type_.name}::{name} is not supported")
    iterator = types.iterator(type_)
    known = {"item": type_.element, "key": type_.item, "mapped": type_.parts[-1]}
    known |= {"iterator": iterator, "range": types.pair(iterator, iterator)}
    known["inserted"] = iterator if "multi" in type_.name else types.pair(iterator, BOOL)
    overloads = for_items(table[name], type_.element, type_.name)
    value = call_native(body, name, overloads, arguments, owner, known)
    if name == "size":
        return Value(value.code, SIZE, bounds=(0, 2**31 - 1), pure=owner.pure)
    return replace(value, container=type_) if value.place else value


def require_order(type_: Type) -> None:
    if type_.name.startswith("unordered_"):
        raise RefusalError(f"walking through an {type_.name} is not supported: it has no set order")


def check_edit(body: Body, owner: Value, name: str, call: Node) -> None:
    """Iterators and references are positions here, so an edit at the front moves them."""
    if owner.type.name not in ("list", "forward_list", "deque", "queue"):
        return
    if name.endswith("_front") or name in ("pop", "erase", "insert", "reverse"):
        _retire_positions(body, owner.type, name)
    if not owner.type.name.endswith("list"):
        return
    variables = (value for scope in body.variables for value in scope.values() if value)
    held = sum(value.type == types.iterator(owner.type) for value in variables)
    if name in ("erase", "insert"):
        if not call.follows("=") or "++" in call.text or "--" in call.text or held > 1:
            form = f"it = items.{name}(it), with no other iterator in scope"
            raise RefusalError(f"list::{name} is supported only in the form {form}")
    elif held and (name.endswith("_front") or name == "reverse"):
        raise RefusalError(f"list::{name} is not supported while an iterator is in scope")


def _retire_positions(body: Body, container: Type, edit: str, iterators: bool = False) -> None:
    """Refuse later use of the locals that C++ would keep pointing at an item that has moved."""
    retired = [types.iterator(container)] * iterators
    if container in body.pointed_into and not container.element.is_object:
        retired.append(types.pointer(container.element))
    for scope in body.variables:
        for word, value in scope.items():
            is_reference = value and value.container == container and not value.type.is_object
            if is_reference or (value and value.type in retired):
                reason = f"using {word} after {edit} is not supported: its item has moved"
                scope[word] = Value("", Type("moved", reason))


def _string_method(body: Body, owner: Value, name: str, arguments: list[Value]) -> Value:
    if name in _STRING_CHANGES:
        steps, owner = places.pinned(body, owner)
        changed = call_native(body, name, _STRING_CHANGES[name], arguments, owner)
        return places.after(steps, places.store(body, owner, convert(changed, owner.type)))
    if name not in _STRING:
        raise RefusalError(f"{owner.type.name}::{name} is not supported")
    return call_native(body, name, _STRING[name], arguments, convert(owner, STRING))


def swap(body: Body, first: Value, second: Value) -> Value:
    if first.type != second.type:
        raise RefusalError(f"cannot swap {first.type.name} and {second.type.name}")
    if first.type.kind in types.CONTAINERS and first.type.name != "array":
        _retire_positions(body, first.type, "swap", iterators=True)
    (steps, first), (more, second) = places.pinned(body, first), places.pinned(body, second)
    saved = body.temporary()
    steps += [*more, (saved, initialize(body, first.type, first).code)]
    steps.append((body.temporary(), places.store(body, first, second).code))
    return retyped(places.after(steps, places.store(body, second, Value(saved, first.type))), VOID)
