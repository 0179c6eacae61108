"""Binary operators on numbers, strings and pointers."""

from dataclasses import replace

from omptrace.mpp.cpp.types import BOOL, C_TEXT, CHAR, DOUBLE, LONG, STRING, Type, common, promoted
from omptrace.mpp.cpp.values import Value, computed, constant, convert, retyped, truth, wrapped
from omptrace.mpp.source.problems import RefusalError

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


def binary(operator: str, left: Value, right: Value) -> Value:
    if operator in ("&&", "||"):
        word = "and" if operator == "&&" else "or"
        return _joined(truth(left), word, truth(right), BOOL)
    kinds = {left.type.kind, right.type.kind}
    if "string" in kinds:
        return _on_strings(operator, left, right)
    if kinds & {"pointer", "link", "null", "iterator", "array", "function"}:
        return _on_pointers(operator, left, right)
    if operator in ("<<", ">>"):
        return _shifted(operator, left, right)
    if operator in ("==", "!=") and left.type.kind == "bool" and right.constant in (0, 1):
        # Python compares a bool slowly, but is quick to jump on one.
        negations = 1 + ((operator == "==") == right.constant)
        return computed(f"({'not ' * negations}{left.code})", BOOL, left, right)
    type_ = common(left.type, right.type)
    if operator in "+-*" and left.type == type_ and left.unwrapped:
        return _on_integers(operator, left.unwrapped, _operand(right, type_), type_)
    left, right = _operand(left, type_), _operand(right, type_)
    if operator in COMPARISONS:
        return computed(f"({left.code} {operator} {right.code})", BOOL, left, right)
    if type_.is_integer:
        return _on_integers(operator, left, right, type_)
    if operator not in "+-*/":
        raise RefusalError(f"{operator} needs whole numbers")
    if operator == "/" and right.limits[0] <= 0 <= right.limits[1]:
        first, again = right.named()
        result = computed(f"({left.code} / ({first} or Zero({again})))", DOUBLE, left, right)
    else:
        result = _joined(left, operator, right, DOUBLE)
    return convert(result, type_)


def _operand(value: Value, type_: Type) -> Value:
    """Python mixes an int with a float as C++ does, so that conversion can be left to it."""
    if value.type.is_integer and value.constant is None:
        if type_ == DOUBLE and value.within(-(2**53), 2**53):
            return value
        if type_.is_integer:
            return wrapped(value, type_)
    return convert(value, type_)


def _joined(left: Value, operator: str, right: Value, type_: Type) -> Value:
    """Long chains are written without brackets, which Python cannot nest deeply."""
    chain = "+" if operator == "-" else operator
    start = left.code[1:-1] if left.chain == chain else left.code
    result = computed(f"({start} {operator} {right.code})", type_, left, right)
    return result if result.constant is not None else replace(result, chain=chain)


def _on_integers(operator: str, left: Value, right: Value, type_: Type) -> Value:
    (a, b), (c, d) = left.limits, right.limits
    if operator in "/%":
        natural = a >= 0 and c > 0
        if natural:
            code = f"({left.code} {'//' if operator == '/' else '%'} {right.code})"
        else:
            code = f"{'quotient' if operator == '/' else 'remainder'}({left.code}, {right.code})"
        return computed(code, type_, left, right, bounds=(0, b) if natural else None)
    if operator in "&|^":
        return computed(f"(+({left.code} {operator} {right.code}))", type_, left, right)
    if operator not in "+-*":
        raise RefusalError(f"the operator {operator} is not supported")
    result = _joined(left, operator, right, type_)
    if result.constant is None:
        corners = {"+": (a + c, b + d), "-": (a - d, b - c), "*": (a * c, a * d, b * c, b * d)}
        low, high = min(corners[operator]), max(corners[operator])
        result = replace(result, bounds=(max(low, -(2**128)), min(high, 2**128)))
    return _fitted(result, type_)


def _fitted(exact: Value, type_: Type) -> Value:
    """Signed overflow is undefined. It wraps as on x86-64, with a warning."""
    if exact.constant is not None or exact.within(type_.low, type_.high):
        return wrapped(exact, type_)
    if type_.low == 0:
        return replace(wrapped(exact, type_), unwrapped=exact)
    low, high = exact.limits
    fits = f"{type_.low} <= " * (low < type_.low) + f"(t := {exact.code})"
    fits += f" <= {type_.high}" * (high > type_.high)
    code = f"(t if {fits} else overflowed(t, {type_.bits}))"
    return Value(code, type_, pure=exact.pure, unwrapped=exact)


def _shifted(operator: str, left: Value, right: Value) -> Value:
    type_ = promoted(left.type)
    if not (type_.is_integer and right.type.is_integer):
        raise RefusalError(f"{operator} needs whole numbers")
    code = f"({left.code} {operator} ({right.code} & {type_.bits - 1}))"
    bounds = None if operator == ">>" else (-(2**128), 2**128)
    return wrapped(computed(code, type_, left, right, bounds=bounds), type_)


def as_text(value: Value) -> Value:
    if value.type == CHAR:
        return Value(f"chr({value.code} & 255)", STRING, pure=value.pure)
    return convert(value, STRING)


def _on_strings(operator: str, left: Value, right: Value) -> Value:
    type_ = left.type
    if any(v.type.kind == "null" or (v.constant == 0 and v.type != CHAR) for v in (left, right)):
        return _on_pointers(operator, left, right)
    if all(v.type.is_c_text or v.type.kind in ("array", "pointer") for v in (left, right)):
        if operator not in ("==", "!="):
            raise RefusalError(f"{operator} is not supported on two pointers to text")
        test = f"same_text_pointer({convert(left, C_TEXT).code}, {convert(right, C_TEXT).code})"
        return computed(f"({'not ' * (operator == '!=')}{test})", BOOL, left, right)
    left, right = as_text(left), as_text(right)
    if operator == "/" and type_.name == "path":
        return computed(f"joined_path({left.code}, {right.code})", type_, left, right)
    if operator == "+":
        return _joined(left, operator, right, STRING)
    if operator in COMPARISONS:
        return computed(f"({left.code} {operator} {right.code})", BOOL, left, right)
    raise RefusalError(f"the operator {operator} is not supported on strings")


def decayed(value: Value) -> Value:
    if value.type.kind != "array":
        return value
    if value.type.item.is_own_pointer:
        return computed(
            f"({value.code}, 0)", Type("iterator", "a pointer", parts=(value.type,)), value
        )
    return convert(value, Type("pointer", f"{value.type.item.name}*", parts=value.type.parts))


def is_position(type_: Type) -> bool:
    return type_.kind == "iterator" or (type_.kind == "pointer" and not type_.item.is_own_pointer)


def pointee(position: Type) -> Type:
    return position.item.element if position.kind == "iterator" else position.item


def _on_pointers(operator: str, left: Value, right: Value) -> Value:
    left, right = decayed(left), decayed(right)
    if left.type.is_integer and operator == "+":
        left, right = right, left
    if operator in ("==", "!="):
        left, right = (Value("None", v.type) if v.constant == 0 else v for v in (left, right))
        if is_position(left.type) and is_position(right.type):
            of_structs = all(v.type.item.kind == "struct" for v in (left, right))
            same = "same_struct" if of_structs else "same"
            test = f"{'' if operator == '==' else 'not '}{same}({left.code}, {right.code})"
            return computed(f"({test})", BOOL, left, right)
        if "None" in (left.code, right.code) or (left.type.is_pointer and right.type.is_pointer):
            word = "is" if operator == "==" else "is not"
            return computed(f"({left.code} {word} {right.code})", BOOL, left, right)
    elif is_position(left.type) and right.type.is_integer and operator in "+-":
        return computed(f"advanced({left.code}, {operator}{right.code})", left.type, left, right)
    elif is_position(left.type) and is_position(right.type) and operator in ("-", *COMPARISONS):
        distance = computed(f"distance({right.code}, {left.code})", LONG, left, right)
        return distance if operator == "-" else binary(operator, distance, constant(0, LONG))
    raise RefusalError(f"{left.type.name} {operator} {right.type.name} is not supported")


def negated(value: Value) -> Value:
    type_ = promoted(value.type)
    low, high = value.limits
    if not type_.is_integer:
        return computed(f"(-{value.code})", type_, value)
    result = computed(f"(-{value.code})", type_, value, bounds=(-high, -low))
    return wrapped(result, type_)


def chosen(condition: Value, first: Value, second: Value) -> Value:
    """The conditional operator."""
    if first.type != second.type:
        first, second = decayed(first), decayed(second)
    if first.type.is_c_text and second.type.kind == "string":
        type_ = second.type
    elif first.type == second.type or second.type.kind == "null":
        type_ = first.type
    elif first.type.is_pointer and second.constant == 0:
        type_, second = first.type, Value("None", first.type)
    elif second.type.is_pointer and first.constant == 0:
        type_, first = second.type, Value("None", second.type)
    elif first.type.is_number and second.type.is_number:
        type_ = common(first.type, second.type)
    else:
        type_ = second.type if first.type.kind in ("null", "pointer") else first.type
    if not type_.is_object:
        first, second = convert(first, type_), convert(second, type_)
    elif first.type != second.type:
        raise RefusalError(f"cannot choose between {first.type.name} and {second.type.name}")
    if condition.constant is not None:
        return retyped(first if condition.constant else second, type_)
    rest = second.code[1:-1] if second.chain == "if" else second.code
    result = computed(
        f"({first.code} if {condition.code} else {rest})", type_, condition, first, second
    )
    bounds = min(first.limits[0], second.limits[0]), max(first.limits[1], second.limits[1])
    if result.constant is not None:
        return result
    return replace(result, bounds=bounds if type_.is_integer else None, chain="if")
