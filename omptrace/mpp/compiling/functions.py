"""Lowers one function among the others: its global names, attributes and calls."""

import ast
import builtins
import math
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from enum import EnumType
from functools import partial
from heapq import heappop, heappush
from inspect import CO_VARARGS, signature
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple, NoReturn, Protocol

from omptrace.core.engine.recorder import increment_packers, pack
from omptrace.mpp.compiling.layout import RUN_FIELDS, Layout
from omptrace.mpp.compiling.operands import (
    BOOL,
    DICT,
    ENTITY,
    ENTRY,
    FLOAT,
    HEAP,
    INT,
    LIST,
    NEVER,
    NONE,
    NUMBERS,
    OBJECT,
    RECORDS,
    UNKNOWN,
    UNSET,
    Operand,
    Unsupported,
    converted,
    is_entity,
    is_plain,
    literal,
    truth,
)  # fmt: skip
from omptrace.mpp.compiling.statements import Findings, Statements
from omptrace.mpp.runtime.faults import overflowed
from omptrace.mpp.runtime.numbers import MATH, single
from omptrace.mpp.translated import closures

MOST_RECURSIONS = 100  # Beyond it the run is interpreted, so that Python's own limit decides.
# The C library may round these otherwise than a C compiler that works them out in advance.
INEXACT_IN_C = (
    "atan", "cos", "erf", "erfc", "exp", "expm1", "log", "log10", "log1p", "pow", "sin", "tan",
    "tanh",
)  # fmt: skip
_SAME_IN_C = (*INEXACT_IN_C, "ceil", "fabs", "floor", "fmod", "round", "sqrt", "trunc")
# Functions of floats: what stands in for each, and the type of its result.
_OF_FLOATS: dict[Any, tuple[str, str]] = {
    **{MATH[name][0]: (f"libm.{name}", FLOAT) for name in _SAME_IN_C},
    **{each: (each.__name__, FLOAT) for each in (math.log, math.exp, math.sqrt, single)},
    **{each: (f"0 != libm.{each.__name__}", BOOL) for each in (math.isfinite, math.isnan)},
    math.floor: ("floor", INT),
}
_APPENDERS = {
    pack: ("append_row", (INT, INT, INT, INT, FLOAT, FLOAT)),
    increment_packers[0]: ("append_increment", (INT, INT, INT, INT, INT, FLOAT, FLOAT)),
}


class Source(NamedTuple):
    """A function that may be compiled."""

    name: str
    tree: ast.FunctionDef
    scope: str  # How `bind` finds its globals.
    globals: dict[str, Any]
    types: dict[str, str]  # Of its variables, where they are declared.
    result: str = ""
    file: str = ""  # Of its C++, if it is translated.


class Compiled(NamedTuple):
    """A function as compiled code calls it."""

    name: str
    parameters: list[str]  # Their types. One that is known in advance has none, and is not passed.
    result: str
    is_open: bool = False  # It is being lowered, so a call of it is recursive.


class Module(Protocol):
    """What a function needs from the module that it is compiled into."""

    layout: Layout
    run: Any

    def known(self, value: Any, path: str) -> Operand: ...
    def variable(self, source: Source, name: str) -> Operand | ast.expr: ...
    def source_of(self, function: Any) -> Source | None: ...
    def compiled(self, source: Source, arguments: Sequence[Operand]) -> Compiled | None: ...
    def methods_named(self, name: str) -> list[tuple[Operand, bool, Any]]: ...
    def caller(self, types: tuple[str, ...]) -> str: ...
    def site(self, file: str, line: int) -> int: ...


def _takes(function: FunctionType, count: int) -> bool:
    return function.__code__.co_argcount >= count or bool(function.__code__.co_flags & CO_VARARGS)


class Function(Statements):
    """One pass over a function of a module."""

    def __init__(self, module: Module, source: Source, findings: Findings) -> None:
        super().__init__(source.tree, source.types, findings)
        self.module, self.source, self.layout = module, source, module.layout
        self.fixed_result = source.result
        self._site = -1
        # An array that starts unset may be added to without harm.
        calls = (node for node in ast.walk(source.tree) if isinstance(node, ast.Call | ast.List))
        parts = (each for node in calls for each in ast.iter_child_nodes(node))
        self.keeps_items_boxed = any(getattr(each, "id", "").endswith("_unset") for each in parts)

    def begin_statement(self, node: ast.stmt) -> None:
        super().begin_statement(node)
        if self.source.file:
            self._site = self.module.site(self.source.file, node.lineno)
            self.place = f"  # {self._site}"

    # Names and attributes.

    def global_name(self, name: str) -> Operand:
        return self.expression(self.module.variable(self.source, name))

    def store_global(self, name: str, value: Operand) -> None:
        self.emit(f"{self.global_name('variables').code}[{name!r}] = {converted(value, OBJECT)}")

    def attribute(self, owner: Operand, name: str) -> Operand:
        if owner.type == NEVER or (owner.is_literal and name == "value"):  # Of an IntEnum.
            return owner
        name = name.removeprefix("_om_read_")
        if name == "__class__":
            if owner.type in NUMBERS:
                return self.module.known(getattr(builtins, owner.type), owner.type)
            return Operand(f"type({owner.code})")
        if owner.path and owner.value is not UNKNOWN:
            return self._of_known(owner, name)
        if type_ := self.layout.slot_type(owner.type, name):
            return Operand(f"{owner.code}.{name}", type_)
        if kind := self._kind_with(owner, name):
            return self.attribute(self._as_kind(owner, kind), name)
        found = self.layout.class_attribute(owner.type, name)
        if isinstance(found, property):
            if isinstance(found.fget, FunctionType):
                return self._call(self.module.known(found.fget, "None"), [owner])
            return self.attribute(owner, f"_{name}")
        return Operand(f"{converted(owner, OBJECT)}.{name}")

    def _kind_with(self, owner: Operand, slot: str) -> str:
        return self.layout.kind_with(slot) if owner.type in (OBJECT, ENTITY) else ""

    def _as_kind(self, owner: Operand, kind: str) -> Operand:
        return Operand(f"cython.cast({kind}, {owner.code}, typecheck=True)", kind)

    def _of_known(self, owner: Operand, name: str) -> Operand:
        run, value = self.module.run, getattr(owner.value, name, UNKNOWN)
        if owner.value is run and name in RUN_FIELDS:
            return Operand(f"state.{name}", RUN_FIELDS[name])
        is_fixed = isinstance(owner.value, ModuleType | EnumType) or owner.value is run.model
        if is_fixed or isinstance(value, MethodType) or self.layout.is_owned(value):
            return self.module.known(value, f"{owner.path}.{name}")
        return Operand(f"{owner.code}.{name}")

    def read_item(self, container: Operand, key: Operand) -> Operand:
        held = container.value
        if self.module.source_of(getattr(type(held), "__getitem__", None)):
            return self._call(self._of_known(container, "__getitem__"), [key])
        found = self.item(container, key)
        if type(held) is tuple and {*map(type, held)} == {float}:
            return Operand(converted(found, FLOAT), FLOAT)
        return found

    def store_attribute(self, owner: Operand, name: str, value: Operand) -> None:
        if name in self.layout.properties and owner.value is not self.module.run:
            raise Unsupported("an assignment that is not linked")
        if owner.type != NEVER:
            is_state = owner.value is self.module.run and name in RUN_FIELDS
            is_slot = self.layout.slot_type(owner.type, name) or self._kind_with(owner, name)
            generic = Operand(f"{converted(owner, OBJECT)}.{name}")
            place = self.attribute(owner, name) if is_state or is_slot else generic
            self.emit(f"{place.code} = {converted(value, place.type)}")

    def closure(self, node: ast.Lambda | ast.FunctionDef) -> Operand:
        """It stays interpreted, but the function around it need not."""
        if not self.source.file:
            raise Unsupported("a closure")
        outer, index = self.captured(node), list(closures(self.tree)).index(node)
        path = f"closure_maker({self.source.name!r}, {index}, {', '.join(outer)!r})"
        return self._call_object(self.module.known(UNKNOWN, path).code, list(map(self.name, outer)))

    # Calls.

    def call(self, node: ast.Call) -> Operand:
        owner, method = None, ""
        if isinstance(node.func, ast.Attribute):
            owner, method = self.expression(node.func.value), node.func.attr
            if owner.type == RECORDS and method == "append":
                return self._append(owner, node.args[0])
            if isinstance(owner.value, ModuleType) or (
                owner.type == OBJECT and owner.path and self.layout.is_owned(owner.value)
            ):
                owner, method = self.attribute(owner, method), ""
        callee = owner or self.expression(node.func)
        match node.args, node.keywords:
            case [ast.Starred(ast.Subscript(ast.Tuple(parts), ast.Slice(None, None, _)))], []:
                callee, *backwards = self.operands([callee, *parts])
                arguments = backwards[::-1]
            case parts, [_, *_] as keywords if self._takes_keywords(callee, method):
                given = self.operands([*parts, *(each.value for each in keywords)])
                names = (each.arg or "" for each in keywords)
                named = dict(zip(names, given[len(parts) :], strict=True))
                bound = signature(callee.value).bind(*given[: len(parts)], **named)
                bound.apply_defaults()
                arguments = [
                    each if isinstance(each, Operand) else literal(each) for each in bound.args
                ]
            case parts, keywords if keywords or any(isinstance(p, ast.Starred) for p in parts):
                callee = self.simple(callee)
                codes = [f"{converted(callee, OBJECT)}.{method}" if method else callee.code]
                frame, *codes = *self._frame(), *codes, *self.rebuilt([*parts, *keywords])
                return self.effect(f"{frame}({', '.join(codes)})")
            case parts, _:
                callee, *arguments = self.operands([callee, *parts])
        if any(each.type == NEVER for each in (callee, *arguments)):
            return Operand("None", NEVER, None)
        if method:
            return self._call_method(callee, method, arguments)
        return self._call(callee, arguments)

    def _takes_keywords(self, callee: Operand, method: str) -> bool:
        return not method and bool(self.module.source_of(getattr(callee.value, "__func__", None)))

    def _append(self, records: Operand, node: ast.expr) -> Operand:
        function, parts = "append_amount", [node]
        types: Sequence[str] = [FLOAT]
        if isinstance(node, ast.Call) and getattr(node.func, "id", "").startswith("pack"):
            (function, types), parts = _APPENDERS[self.expression(node.func).value], node.args
        codes = ", ".join(map(converted, self.operands(parts), types))
        return self.effect(f"{function}({records.code}, {codes})", NONE)

    def _call(self, callee: Operand, arguments: list[Operand]) -> Operand:
        function, given = callee.value, arguments
        if function is not UNKNOWN and (found := self._stand_in(function, arguments)):
            return found
        if isinstance(function, MethodType):
            owner = self.module.known(function.__self__, f"{callee.path}.__self__")
            function, given = function.__func__, [owner, *arguments]
        if (source := self.module.source_of(function)) and (found := self._direct(source, given)):
            return found
        if function is bisect_left or function is bisect_right:
            found = self._call_object(callee.code, arguments, may_warn=False)
            return Operand(converted(found, INT), INT)
        result = getattr(function, "__annotations__", {}).get("return")
        found = self._call_object(callee.code, arguments, NEVER if result is NoReturn else OBJECT)
        types = {each.type for each in arguments}
        # A function of floats may also take whole numbers, and a whole number may be too large.
        is_exact = result is bool or function is overflowed or (result is float and FLOAT in types)
        if is_exact and result and UNSET not in types:
            return Operand(converted(found, result.__name__), result.__name__)
        return found

    def _direct(self, source: Source, arguments: list[Operand]) -> Operand | None:
        taken = source.tree.args
        arguments, rest = arguments[: len(taken.args)], arguments[len(taken.args) :]
        missing = len(taken.args) - len(arguments)
        if missing > len(taken.defaults) or (rest and not taken.vararg):
            return None
        for default in taken.defaults[len(taken.defaults) - missing :]:
            value = eval(ast.unparse(default), source.globals)
            if not is_plain(value):
                return None
            arguments = [*arguments, literal(value)]
        if taken.vararg:
            arguments.append(Operand(f"({''.join(f'{converted(x, OBJECT)}, ' for x in rest)})"))
        if not (target := self.module.compiled(source, arguments)):
            return None
        pairs = zip(arguments, target.parameters, strict=True)
        code = f"{target.name}({', '.join(converted(*pair) for pair in pairs if pair[1])})"
        if not target.is_open:
            return self.effect(code, target.result)
        self.emit("state.depth += 1")
        self.emit(f"if state.depth > {MOST_RECURSIONS}: state.give_up()")
        result = self.effect(code, target.result)
        self.emit("state.depth -= 1")
        return result

    def _frame(self, count: int | None = None) -> list[str]:
        """Model code calls Python through a frame at its own line, where warnings then point."""
        path = f"frame_at({self._site}, {count})"
        return [self.module.known(UNKNOWN, path).code] if self.source.file else []

    def _call_object(
        self, function: str, arguments: list[Operand], type_: str = OBJECT, *, may_warn: bool = True
    ) -> Operand:
        frame = self._frame(len(arguments)) if may_warn else []
        parts = [*map(Operand, (*frame, function)), *arguments]
        types = [each.type if each.type in NUMBERS else OBJECT for each in parts]
        codes = ", ".join(map(converted, parts, types))
        return self.effect(f"{self.module.caller(tuple(types))}({codes})", type_)

    def _call_method(self, owner: Operand, name: str, arguments: list[Operand]) -> Operand:
        is_of_list = bool(self.source.file) and name in ("append", "pop")
        if owner.type in (LIST, DICT, HEAP, RECORDS) or is_of_list or type(owner.value) is dict:
            codes = ", ".join(converted(each, OBJECT) for each in arguments)
            return self.effect(f"{owner.code}.{name}({codes})")
        kinds = self.layout.kinds_with_method(owner.type, name)
        methods = [] if is_entity(owner.type) else self.module.methods_named(name)
        methods = [each for each in methods if _takes(each[2], len(arguments) + 1)]
        if kinds[1:] or methods:
            owner, *arguments = map(self.simple, (owner, *arguments))

        def of_kind(kind: str, *others: str) -> Operand:
            function = self.module.known(self.layout.class_attribute(kind, name), "None")
            entity = owner if owner.type == kind else self._as_kind(owner, kind)
            call = partial(self._call, function, [entity, *arguments])
            test = Operand(f"isinstance({owner.code}, {kind})", BOOL)
            return self.chosen(test, call, partial(of_kind, *others)) if others else call()

        def of_class(*candidates: tuple[Operand, bool, Any]) -> Operand:
            if not candidates:
                if name == "__len__":
                    return self.effect(f"len({owner.code})", INT)
                return self._call_object(f"{converted(owner, OBJECT)}.{name}", arguments)
            cls, is_overridden, function = candidates[0]
            test = "(type({}) is {})" if is_overridden else "is_a({}, {})"
            known = self.module.known(function, f"{cls.path}.{name}")
            call = partial(self._call, known, [Operand(owner.code), *arguments])
            otherwise = partial(of_class, *candidates[1:])
            return self.chosen(Operand(test.format(owner.code, cls.code), BOOL), call, otherwise)

        return of_kind(*kinds) if kinds else of_class(*methods)

    def _stand_in(self, function: Any, arguments: list[Operand]) -> Operand | None:
        types = {each.type for each in arguments}
        if not arguments or UNSET in types:
            return None
        first = arguments[0]
        if stand_in := next(
            (found for each, found in _OF_FLOATS.items() if each is function), None
        ):
            codes = ", ".join(converted(each, FLOAT) for each in arguments)
            return Operand(f"({stand_in[0]}({codes}))", stand_in[1])
        if function is heappush and first.type == HEAP:
            return self.effect(f"heappush({first.code}, {converted(arguments[1], ENTRY)})", NONE)
        if function is heappop and first.type == HEAP:
            return self.effect(f"heappop({first.code})", ENTRY)
        if function is object.__new__:
            kind = self.layout.kind_of[first.value]
            return self.effect(f"{kind}.__new__({first.code})", kind)
        if function is len:
            size = {ENTRY: "{}.size", RECORDS: "{}.count"}.get(first.type, "len({})")
            if first.type != OBJECT:
                return Operand(size.format(first.code), INT)
            return self._call_method(first, "__len__", [])
        if function is sorted and types == {DICT}:
            return self.effect(f"sorted({first.code})", LIST)
        if function is type:
            return self.attribute(first, "__class__")
        if function is bool:
            return truth(first)
        if function is float and first.type in (*NUMBERS, OBJECT):
            code = converted(first, FLOAT) if first.type != OBJECT else f"float({first.code})"
            return Operand(converted(Operand(code), FLOAT), FLOAT)
        if function is int and first.type in NUMBERS:
            is_real = first.type == FLOAT
            return Operand(f"truncated({first.code})" if is_real else converted(first, INT), INT)
        if function is int and types == {OBJECT} and not arguments[1:]:
            return self.effect(f"int({first.code})")
        if function is abs and first.type == FLOAT:
            return Operand(f"libm.fabs({first.code})", FLOAT)
        if function is abs and first.type == INT:
            return Operand("(0 - {0} if {0} < 0 else {0})".format(self.simple(first).code), INT)
        if function in (min, max) and len(arguments) == 2 and types in ({INT}, {FLOAT}):
            a, b = (self.simple(each).code for each in arguments)
            return Operand(f"({b} if {b} {'<' if function is min else '>'} {a} else {a})", *types)
        return None
