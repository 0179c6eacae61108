"""Leaves out of a linked function the tests that it has already passed.

The translator guards every `p->x` and every `a[i]`, as it sees one expression at a time. A guard of
a local variable need not be repeated until that changes, or until other model code has run.
"""

import ast
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from omptrace.mpp.runtime.numbers import HELPERS

MAY_HAVE_GUARDS = re.compile(r"\((v\d+_\w*) if (0 <= )?\1\b")
# Calls that run no model code and move no clock back, so that who has been aged stays so.
_HARMLESS = re.compile(
    r"_om_assign_(?!time$)\w+|_om_catch_up|at|used|draw_\w+|"
    + "|".join(("null_pointer", "past_end", "bad_index", "overflowed", "to_time", *HELPERS))
)
_NATURAL, _BELOW, _REACHED = "natural", "below", "reached"


class _Fact(NamedTuple):
    """Something that is known of a local variable."""

    name: str
    what: str
    detail: Any = None  # The limit that it is below, or how it was reached.


def drop_repeated_guards(function: ast.FunctionDef) -> None:
    if not any(isinstance(node, ast.Nonlocal) for node in ast.walk(function)):
        _Dropper().generic_visit(function)


def _guarded(node: ast.IfExp) -> list[_Fact]:
    """What holds after a guard, whose value is then its variable."""
    match node:
        case ast.IfExp(
            ast.Compare(ast.Name(name), [ast.IsNot()], [ast.Constant(None)]),
            ast.Name(found) | ast.IfExp(body=ast.Name(found)),
            ast.Call(ast.Name("null_pointer")),
        ) if found == name and _is_local(name):
            return [_Fact(name, _REACHED, ast.dump(node.body))]
        case ast.IfExp(
            ast.Compare(
                ast.Constant(0), [ast.LtE(), ast.Lt()], [ast.Name(name), ast.Constant(size)]
            ),
            ast.Name(found),
            ast.Call(ast.Name("past_end" | "bad_index")),
        ) if found == name and _is_local(name):
            return [_Fact(name, _NATURAL), _Fact(name, _BELOW, size)]
    return []


def _is_local(name: str) -> bool:
    return bool(re.match(r"v\d+_", name))


def _runs_model_code(node: ast.AST) -> bool:
    if isinstance(node, ast.Call):
        return not _HARMLESS.fullmatch(getattr(node.func, "id", getattr(node.func, "attr", "")))
    return isinstance(node, ast.Yield | ast.YieldFrom)


def _counter(node: ast.AST) -> ast.Name | None:
    """The target of `i = i + 1`."""
    match node:
        case ast.Assign(
            [ast.Name(name) as target], ast.BinOp(ast.Name(same), ast.Add(), ast.Constant(1))
        ):
            return target if same == name else None
    return None


class _Dropper(ast.NodeTransformer):
    """Goes through a function in the order in which it runs."""

    def __init__(self) -> None:
        self._facts = set[_Fact]()

    def _holds(self, fact: _Fact) -> bool:
        if fact.what != _BELOW:
            return fact in self._facts
        return any(each[:2] == fact[:2] and each.detail <= fact.detail for each in self._facts)

    def _forget(self, *nodes: ast.AST) -> None:
        """Keep what these leave true. Their children are not looked at."""
        if not self._facts:
            return
        counters = set(map(_counter, nodes))
        for node in nodes:
            if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
                kept = _NATURAL * (node in counters)
                self._facts = {f for f in self._facts if f.name != node.id or f.what == kept}
            elif _runs_model_code(node):
                self._facts = {f for f in self._facts if f.what != _REACHED}

    @contextmanager
    def _perhaps(self) -> Iterator[None]:
        """Around code that may not run."""
        before = set(self._facts)
        yield
        self._facts &= before

    def _block(self, statements: list[ast.stmt]) -> None:
        for statement in statements:
            self.visit(statement)

    def visit_IfExp(self, node: ast.IfExp) -> ast.expr:
        if facts := _guarded(node):
            if all(map(self._holds, facts)):
                return ast.copy_location(ast.Name(facts[0].name, ast.Load()), node)
            self._facts.update(facts)
            return node
        node.test = self.visit(node.test)
        with self._perhaps():
            node.body = self.visit(node.body)
        with self._perhaps():
            node.orelse = self.visit(node.orelse)
        return node

    def visit_BoolOp(self, node: ast.BoolOp) -> ast.expr:
        node.values[0] = self.visit(node.values[0])
        with self._perhaps():
            node.values[1:] = map(self.visit, node.values[1:])
        return node

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        node.left, node.comparators[0] = self.visit(node.left), self.visit(node.comparators[0])
        with self._perhaps():
            node.comparators[1:] = map(self.visit, node.comparators[1:])
        return node

    def visit_NamedExpr(self, node: ast.NamedExpr) -> ast.expr:
        node.value = self.visit(node.value)
        self._forget(node.target)
        return node

    def visit_Assign(self, node: ast.Assign) -> ast.stmt:
        node.value = self.visit(node.value)
        if counter := _counter(node):
            self._forget(node, counter)
            return node
        node.targets = list(map(self.visit, node.targets))
        match node.targets, node.value:
            case [ast.Name(name)], ast.Constant(int(value)) if value >= 0 and _is_local(name):
                self._facts.add(_Fact(name, _NATURAL))
        return node

    def visit_If(self, node: ast.If) -> ast.stmt:
        node.test = self.visit(node.test)
        for branch in (node.body, node.orelse):
            with self._perhaps():
                self._block(branch)
        return node

    def visit_While(self, node: ast.While) -> ast.stmt:
        self._forget(*ast.walk(node))
        with self._perhaps():
            node.test = self.visit(node.test)
            match node.test:
                case ast.Compare(
                    ast.Name(name), [ast.Lt() | ast.LtE() as by], [ast.Constant(int(end))]
                ):
                    self._facts.add(_Fact(name, _BELOW, end + isinstance(by, ast.LtE)))
            self._block(node.body)
        return node

    def visit(self, node: ast.AST) -> Any:
        if not node._fields or isinstance(node, ast.Constant):
            return node
        if isinstance(node, _IN_ORDER):
            self.generic_visit(node)
            self._forget(node)
            return node
        if method := getattr(self, f"visit_{type(node).__name__}", None):
            return method(node)
        self._forget(*ast.walk(node))
        if isinstance(node, ast.For | ast.Try):
            with self._perhaps():
                self._block(node.body)
        return node


# Python runs their parts from left to right, and all of them.
_IN_ORDER = (
    ast.Expr, ast.Return, ast.Call, ast.Attribute, ast.Subscript, ast.BinOp, ast.UnaryOp, ast.Tuple,
    ast.List, ast.Slice,
)  # fmt: skip
