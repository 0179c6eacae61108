"""The methods and operators of standard containers and strings."""

from omptrace.mpp.cpp import arithmetic, overloads, places, types
from omptrace.mpp.cpp.body import Body
from omptrace.mpp.cpp.initialization import construct, default, initialize
from omptrace.mpp.cpp.natives import Natives, call_native, natives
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
_SEQUENCE = natives(
    _EVERY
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
        "void resize(size_t, item)": "resize({this}, {all}, layout)",
        "void assign(size_t, item)": "overwrite(filled({all}, layout), {this}, [layout])",
        "void fill(item)": "fill(*whole({this}), {0}, layout)",
        "void reverse()": "{this}.reverse()",
    }
)
_TREE = natives(
    _EVERY
    | {
        "void clear()": "{this}.clear()",
        "size_t count(key)": "(+(keyed({0}) in {this}))",
        "bool contains(key)": "(keyed({0}) in {this})",
        "iterator find(key)": "tree_find({this}, keyed({0}))",
        "iterator lower_bound(key)": "tree_bound({this}, keyed({0}), after=False)",
        "iterator upper_bound(key)": "tree_bound({this}, keyed({0}), after=True)",
        "iterator begin|cbegin()": "whole({this})[0]",
        "iterator end|cend()": "end({this})",
        "size_t erase(key)": "tree_erase({this}, keyed({0}))",
        "iterator erase(iterator)": "erase({0})",
        "inserted insert(item)": "tree_insert({this}, {0})",
        "mapped& at(key)": "tree_at({this}, keyed({0}))",
    }
)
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
        "string pop_back()": "{this}[:-1]",
        "string replace_filename(string)": "joined_path(path_part({this}, 'parent_path'), {0})",
    }
)


def with_layout(table: Natives, name: str, item: Type) -> Natives:
    def spelled(code: str) -> str:
        return code.replace("layout", repr(types.layout(item))) if "layout" in code else code

    return {name: [native._replace(code=spelled(native.code)) for native in table[name]]}


def compares_as_in_python(type_: Type) -> bool:
    if _is_standard_aggregate(type_):
        parts = [field.type for field in type_.fields] or [type_.item]
        return all(map(compares_as_in_python, parts))
    return type_.is_number or type_.kind == "string"


def _is_standard_aggregate(type_: Type) -> bool:
    return type_.kind == "sequence" or types.is_pair(type_)


def binary(body: Body, operator: str, left: Value, right: Value) -> Value:
    """A binary operator on anything but streams."""
    if _is_standard_aggregate(left.type) and left.type == right.type:
        if operator not in arithmetic.COMPARISONS or not compares_as_in_python(left.type):
            raise RefusalError(f"{operator} is not supported on this {left.type.name}")
        return computed(f"({left.code} {operator} {right.code})", BOOL, left, right)
    if "struct" in (left.type.kind, right.type.kind):
        return overloads.call_operator(body, operator, left, right)
    return arithmetic.binary(operator, left, right)


def map_entry(body: Body, container: Value, key: Value) -> Value:
    key_type, mapped = container.type.parts
    found = initialize(body, key_type, key).code
    code = f"tree_entry({container.code}, keyed({found}), {default(body, mapped).code})"
    return places.item(code, "1", mapped, pure=False)


def call_method(body: Body, owner: Value, name: str, arguments: list[Value]) -> Value:
    type_ = owner.type
    if type_.kind == "string":
        return _string_method(body, owner, name, arguments)
    if name.startswith("emplace"):
        name = {"emplace": "push" if type_.kind == "sequence" else "insert"}.get(name, name)
        name, arguments = (
            name.replace("emplace", "push"),
            [construct(body, type_.element, arguments)],
        )
    if name == "swap" and len(arguments) == 1:
        return swap(body, owner, arguments[0])
    if name == "pop":
        name = "pop_back" if type_.name == "stack" else "pop_front"
    if name == "resize" and len(arguments) == 1:
        arguments = [*arguments, default(body, type_.item)]
    if name == "size" and type_.size is not None:
        return constant(type_.size, SIZE)
    if name in ("begin", "cbegin"):
        require_order(type_)
    table = _SEQUENCE if type_.kind == "sequence" else _TREE
    if name not in table or (name == "data" and type_.item.is_object):
        raise RefusalError(f"{type_.name}::{name} is not supported")
    iterator = types.iterator(type_)
    known = {"item": type_.element, "key": type_.item, "mapped": type_.parts[-1]}
    known |= {"iterator": iterator, "inserted": types.pair(iterator, BOOL)}
    overloads = with_layout(table, name, type_.element)[name]
    value = call_native(body, name, overloads, arguments, owner, known)
    return Value(value.code, SIZE, bounds=(0, 2**31 - 1)) if name == "size" else value


def require_order(type_: Type) -> None:
    if type_.name.startswith("unordered_"):
        raise RefusalError(f"walking through an {type_.name} is not supported: it has no set order")


def check_list_edit(owner: Value, name: str, call: Node, *, assigned: bool) -> None:
    """Iterators are positions here, so an edit would move the others of a std::list."""
    edits = owner.type.name in ("list", "forward_list") and name in ("erase", "insert")
    if edits and (not assigned or "++" in call.text or "--" in call.text):
        raise RefusalError(f"list::{name} is supported only in the form it = items.{name}(it)")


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
    (steps, first), (more, second) = places.pinned(body, first), places.pinned(body, second)
    saved = body.temporary()
    steps += [*more, (saved, initialize(body, first.type, first).code)]
    steps.append((body.temporary(), places.store(body, first, second).code))
    return retyped(places.after(steps, places.store(body, second, Value(saved, first.type))), VOID)
