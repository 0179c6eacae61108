"""<algorithm> and <numeric>, and memset and memcpy on whole arrays."""

from omptrace.mpp.cpp import arithmetic, containers, places, typenames, types
from omptrace.mpp.cpp.body import Body
from omptrace.mpp.cpp.initialization import default, initialize
from omptrace.mpp.cpp.natives import call_native, natives
from omptrace.mpp.cpp.syntax import Node
from omptrace.mpp.cpp.types import BOOL, DOUBLE, INT, VOID, Type
from omptrace.mpp.cpp.values import Value, convert, retyped, truth
from omptrace.mpp.problems import RefusalError

_ALGORITHMS = natives(
    {
        "void sort|stable_sort(iterator, iterator)": "{name}({all})",
        "void sort|stable_sort(iterator, iterator, order)": "{name}({all})",
        "void reverse(iterator, iterator)": "reverse({all})",
        "void fill(iterator, iterator, item)": "fill({all}, layout)",
        "void iota(iterator, iterator, item)": "iota({all})",
        "iterator copy(iterator, iterator, iterator)": "copy({all}, layout)",
        "iterator partial_sum(iterator, iterator, iterator)": "partial_sum({all})",
        "iterator find(iterator, iterator, item)": "find({all})",
        "iterator find_if(iterator, iterator, test)": "find_if({all})",
        "iterator remove(iterator, iterator, item)": "remove({all}, layout)",
        "iterator remove_if(iterator, iterator, test)": "remove_if({all}, layout)",
        "iterator unique(iterator, iterator)": "unique({all}, layout)",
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
NAMES = frozenset([*_ALGORITHMS, "accumulate", "memset", "memcpy"])
_ORDERING = ("sort", "stable_sort", "min_element", "max_element")
_MATCHING = ("find", "count", "remove", "unique")
_SEARCHING = (*_MATCHING, "lower_bound", "upper_bound")


def call(body: Body, name: str, nodes: list[Node]) -> Value:
    if not nodes:
        raise RefusalError(f"{name} needs arguments")
    if name.startswith("mem"):
        return _on_whole_array(body, name, body.evaluate_all(nodes))
    first = body.evaluate(nodes[0])
    if first.type.kind == "array" and not first.type.item.is_object:
        first = convert(first, types.pointer(first.type.item))
    if not arithmetic.is_position(first.type):
        raise RefusalError(f"{name} is supported on iterators, not on {first.type.name}")
    item = first.type.item.element if first.type.kind == "iterator" else first.type.item
    body.lambda_hint = [item, item]
    arguments = [first, *body.evaluate_all(nodes[1:])]
    body.lambda_hint = []
    if name == "accumulate":
        return _accumulate(body, arguments, item)
    if name in _ORDERING and len(arguments) == 2 and not containers.compares_as_in_python(item):
        arguments.append(comparison(body, "<", item))
    _check_items(name, item, arguments[-1])
    function = arguments[-1].type if arguments[-1].type.kind == "function" else VOID
    known = {"iterator": first.type, "item": item, "order": function, "test": function}
    overloads = containers.with_layout(_ALGORITHMS, name, item)[name]
    return call_native(body, name, overloads, arguments, None, known)


def _check_items(name: str, item: Type, last: Value) -> None:
    if last.type.kind == "function":
        result, *taken = last.type.parts
        taken = [p.item if p.kind == "reference" and p.item.is_object else p for p in taken]
        fits = all(p == item or (p.is_pointer and p.parts == item.parts) for p in taken)
        if not fits or result != BOOL or len(taken) != 1 + (name in _ORDERING):
            raise RefusalError(f"the function given to {name} must take {item.name} and give bool")
    elif name in _SEARCHING:
        is_entity = item.is_pointer and item.item.kind == "entity"
        # C++ compares in the wider type, so the value must not be narrowed to the items'.
        narrows = item.is_integer and last.type.kind in ("real", "time")
        narrows |= item.bits == 32 and item.kind == "real" and last.type.bits == 64
        comparable = containers.compares_as_in_python(item) or (is_entity and name in _MATCHING)
        if narrows or not comparable:
            raise RefusalError(f"{name} cannot compare {item.name} with {last.type.name}")
    elif name in ("iota", "partial_sum") and item not in (INT, types.LONG, types.SIZE, DOUBLE):
        raise RefusalError(f"{name} is not supported on {item.name}")


def comparison(body: Body, operator: str, item: Type) -> Value:
    """A function that compares two items with an operator, as std::less does."""
    if item.is_pointer:
        raise RefusalError("ordering pointers by address is not supported")
    first, second = (Value(name, item, places.OBJECT if item.is_object else None) for name in "ab")
    test = truth(containers.binary(body, operator, first, second))
    return Value(
        f"(lambda a, b: {test.code})", Type("function", "an order", parts=(BOOL, item, item))
    )


def standard_order(body: Body, node: Node) -> Value | None:
    """std::less<T> or std::greater<T>."""
    operator = {"less": "<", "greater": ">"}.get(body.program.plain(node.token.text))
    if operator is None:
        return None
    given = [
        typenames.resolve(body, each) for each in node["arguments"].children
    ] or body.lambda_hint
    return comparison(body, operator, given[0]) if given else None


def _accumulate(body: Body, arguments: list[Value], item: Type) -> Value:
    if len(arguments) != 3:
        raise RefusalError("accumulate is supported with three arguments")
    first, last, start = arguments
    step = convert(arithmetic.binary("+", Value("a", start.type), Value("b", item)), start.type)
    items = f"between({first.code}, {initialize(body, first.type, last).code})"
    return Value(f"reduce(lambda a, b: {step.code}, {items}, {start.code})", start.type, pure=False)


def _on_whole_array(body: Body, name: str, arguments: list[Value]) -> Value:
    if len(arguments) == 3 and arguments[0].type.kind == "array":
        target, source, size = arguments
        is_zero = name == "memset" and source.constant == 0
        is_twin = name == "memcpy" and source.type == target.type
        if size.constant == types.size_of(target.type) and (is_zero or is_twin):
            value = default(body, target.type) if is_zero else source
            return retyped(places.store(body, target, value), VOID)
    raise RefusalError(f"{name} is supported only to zero or to copy a whole array of numbers")
