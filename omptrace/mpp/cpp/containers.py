"""The methods of standard containers and strings, and the algorithms on them."""

from omptrace.mpp.cpp import places, types
from omptrace.mpp.cpp.body import Body
from omptrace.mpp.cpp.initialization import construct, default, initialize
from omptrace.mpp.cpp.natives import Natives, call_native, natives
from omptrace.mpp.cpp.syntax import Node
from omptrace.mpp.cpp.types import BOOL, LONG, SIZE, STRING, VOID, Type
from omptrace.mpp.cpp.values import Value, constant, convert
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
        "size_t count(key)": "(+({0} in {this}))",
        "bool contains(key)": "({0} in {this})",
        "iterator find(key)": "tree_find({this}, {0})",
        "iterator lower_bound(key)": "tree_bound({this}, {0}, after=False)",
        "iterator upper_bound(key)": "tree_bound({this}, {0}, after=True)",
        "iterator begin|cbegin()": "whole({this})[0]",
        "iterator end|cend()": "end({this})",
        "size_t erase(key)": "tree_erase({this}, {0})",
        "iterator erase(iterator)": "erase({0})",
        "inserted insert(item)": "tree_insert({this}, {0})",
        "mapped& at(key)": "tree_at({this}, {0})",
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
_ALGORITHMS = natives(
    {
        "void sort|stable_sort(iterator, iterator)": "sort({all})",
        "void sort|stable_sort(iterator, iterator, order)": "{name}({all})",
        "void reverse(iterator, iterator)": "reverse({all})",
        "void fill(iterator, iterator, item)": "fill({all}, layout)",
        "void iota(iterator, iterator, item)": "iota({all})",
        "iterator find(iterator, iterator, item)": "find({all})",
        "iterator find_if(iterator, iterator, test)": "find_if({all})",
        "long count(iterator, iterator, item)": "between({0}, {1}).count({2})",
        "long count_if(iterator, iterator, test)": "sum(map({2}, between({0}, {1})))",
        "bool any_of(iterator, iterator, test)": "any(map({2}, between({0}, {1})))",
        "bool all_of(iterator, iterator, test)": "all(map({2}, between({0}, {1})))",
        "iterator min_element|max_element(iterator, iterator)": "{name}({all})",
        "iterator min_element|max_element(iterator, iterator, order)": "{name}({all})",
        "iterator lower_bound|upper_bound(iterator, iterator, item)": "{name}({all})",
        "long distance(iterator, iterator)": "distance({all})",
        "iterator next(iterator)": "advanced({0}, 1)",
        "iterator next(iterator, long)": "advanced({all})",
        "iterator prev(iterator)": "advanced({0}, -1)",
    }
)
ALGORITHMS = frozenset([*_ALGORITHMS, "accumulate"])
_NEED_PLAIN_ITEMS = ("find", "count", "lower_bound", "upper_bound", "iota")


def _with_layout(table: Natives, name: str, item: Type) -> Natives:
    def spelled(code: str) -> str:
        return code.replace("layout", repr(types.layout(item))) if "layout" in code else code

    return {name: [native._replace(code=spelled(native.code)) for native in table[name]]}


def map_entry(body: Body, container: Value, key: Value) -> Value:
    key_type, mapped = container.type.parts
    found = initialize(body, key_type, key).code
    code = f"tree_entry({container.code}, {found}, {default(body, mapped).code})"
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
    overloads = _with_layout(table, name, type_.element)[name]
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


def call_algorithm(body: Body, name: str, nodes: list[Node]) -> Value:
    if not nodes:
        raise RefusalError(f"{name} needs arguments")
    first = body.evaluate(nodes[0])
    if first.type.kind == "array" and not first.type.item.is_object:
        first = convert(first, types.pointer(first.type.item))
    if first.type.kind not in ("iterator", "pointer") or (
        first.type.kind == "pointer" and first.type.item.is_object
    ):
        raise RefusalError(f"{name} is supported on iterators, not on {first.type.name}")
    item = first.type.item.element if first.type.kind == "iterator" else first.type.item
    body.lambda_hint = [item, item]
    arguments = [first, *body.evaluate_all(nodes[1:])]
    body.lambda_hint = []
    if name == "accumulate":
        return _accumulate(body, arguments, item)
    known = {"iterator": first.type, "item": item}
    function = arguments[-1].type
    if function.kind == "function":
        given = [
            p.item if p.kind == "reference" and p.item.is_object else p for p in function.parts[1:]
        ]
        fits = all(p == item or (p.is_pointer and p.parts == item.parts) for p in given)
        if not fits or function.parts[0] != BOOL:
            raise RefusalError(f"the function given to {name} must take {item.name} and give bool")
        known |= {"order": function, "test": function}
    else:
        known |= {"order": VOID, "test": VOID}
        compares = name in _NEED_PLAIN_ITEMS or "sort" in name or name.endswith("_element")
        plain = item.is_number or item.kind == "string" or item.name.startswith("pair<")
        is_entity = item.is_pointer and item.item.kind == "entity"
        if compares and not plain and not (is_entity and name in ("find", "count")):
            raise RefusalError(f"{name} cannot compare values of {item.name}")
    known["long"] = LONG
    return call_native(
        body, name, _with_layout(_ALGORITHMS, name, item)[name], arguments, None, known
    )


def _accumulate(body: Body, arguments: list[Value], item: Type) -> Value:
    from omptrace.mpp.cpp.arithmetic import binary

    if len(arguments) != 3:
        raise RefusalError("accumulate is supported with three arguments")
    first, last, start = arguments
    step = convert(binary("+", Value("a", start.type), Value("b", item)), start.type)
    items = f"between({first.code}, {initialize(body, first.type, last).code})"
    return Value(f"reduce(lambda a, b: {step.code}, {items}, {start.code})", start.type, pure=False)
