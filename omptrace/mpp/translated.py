"""A model's translated functions with their types, from which it is run or compiled."""

import ast
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

from omptrace.core.engine.options import RunOptions
from omptrace.mpp.cpp.program import ITEM_MARKS, without_item_marks
from omptrace.mpp.guards import MAY_HAVE_GUARDS, drop_repeated_guards
from omptrace.mpp.linking import Linker

_NAME = re.compile(r"\b[fgkp]\d+_\w*")


class TranslatedFunction(NamedTuple):
    """The Python of one function, in which each item of an array is marked with its type."""

    text: str
    file: str
    lines: list[int]  # Of C++, for each line of the text.
    owner: str  # The type of `self`.
    result: str


def closures(node: ast.AST) -> Iterator[ast.Lambda | ast.FunctionDef]:
    """The outermost functions that are defined within some code, in order."""
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.Lambda | ast.FunctionDef):
            yield child
        else:
            yield from closures(child)


@dataclass
class TranslatedCode:
    """Types are `float`, `int`, `bool` or an entity's name. Any other value has none here."""

    namespace: dict[str, Any]
    linker: Linker
    types: dict[str, str]  # Of variables and parameters, by Python name.
    functions: dict[str, TranslatedFunction] = field(default_factory=dict)
    interpreted: dict[str, Any] = field(default_factory=dict)  # What each name was defined as.
    outside_run: set[str] = field(default_factory=set)  # Called before the cases, or after.
    options: RunOptions = field(default_factory=RunOptions)  # Those that it was loaded with.
    compilations: dict[str, Any] = field(default_factory=dict)  # Kept here by the debugger.
    is_probed: bool = False
    called_back: set[str] = field(default_factory=set)  # By the engine, or through a pointer.

    def parsed(self, function: TranslatedFunction, *, typed: bool = False) -> Any:
        """The linked module, under the C++'s line numbers. If typed, an item is `a[i:float]`."""
        text = function.text
        for type_, mark in ITEM_MARKS.items() if typed else ():
            text = text.replace(mark, f":{type_}")
        tree: Any = ast.parse(without_item_marks(text))
        for node in ast.walk(tree):
            if isinstance(node, ast.stmt | ast.expr | ast.arg | ast.keyword):
                node.lineno = node.end_lineno = function.lines[node.lineno - 1]
                node.col_offset = node.end_col_offset = 0
        self.linker.link(tree, function.file)
        if MAY_HAVE_GUARDS.search(text):
            drop_repeated_guards(tree.body[0])
        return tree

    @cached_property
    def names(self) -> dict[Any, str]:
        """Of the interpreted functions, once all are defined."""
        return {function: name for name, function in self.interpreted.items()}

    def expression_of(self, function: Any, owner: str, variables: str) -> str:
        """What an identity's function returns, if that is only slots, parameters and operators."""
        if self.is_probed:
            return ""
        text = self.functions[self.names[function]].text.partition(":\n return ")[2]
        words = re.findall(r"(?<![.\w])[A-Za-z_]\w*", text)
        if not all(
            re.fullmatch(r"self|t|if|else|and|or|not|is|None|True|False|p\d\w*", w) for w in words
        ):
            return ""
        text = re.sub(r"(?<![.\w])p\d\w*", rf"{variables}['\g<0>']", text)
        return (
            ""
            if re.search(r"\n|(?<!\bself)\.[A-Za-z_]", text)
            else without_item_marks(text).replace("self.", f"{owner}.")
        )

    @contextmanager
    def as_translated(self) -> Iterator[None]:
        """Within it the namespace has no compiled functions, for whatever looks into it."""
        current = {name: self.namespace[name] for name in self.interpreted}
        self.namespace.update(self.interpreted)
        try:
            yield
        finally:
            self.namespace.update(current)

    def closure_maker(self, name: str, index: int, outer: str) -> Callable[..., Any]:
        """What makes one of a function's `closures`, given the outer variables that it reads."""
        function = self.functions[name]
        inner = list(closures(self.parsed(function).body[0]))[index]
        tree: Any = ast.parse(f"def make({outer}): return {getattr(inner, 'name', None)}")
        for node in ast.walk(tree):
            ast.copy_location(node, inner)
        if isinstance(inner, ast.Lambda):
            tree.body[0].body[0].value = inner
        else:
            tree.body[0].body.insert(0, inner)
        made: dict[str, Any] = {}
        exec(compile(tree, function.file, "exec", dont_inherit=True), self.namespace, made)
        return made["make"]

    def names_in(self, name: str) -> list[str]:
        """The functions, globals, tables and parameters that a function names."""
        return _NAME.findall(self.functions[name].text.partition(":")[2])

    def during_run(self) -> list[str]:
        """The functions that may be called from the first case to the last."""
        outside = self._reached(self.outside_run).keys() - self.called_back
        has_inner = re.compile(r"\n *def |\blambda\b").search  # Which may be kept for later.
        functions = self.functions.items()
        return list(self._reached(n for n, f in functions if n not in outside or has_inner(f.text)))

    def steady_variables(self) -> set[str]:
        """The parameters and globals that keep their values from the first case to the last."""
        names = {each for name in self.functions for each in self.names_in(name) if each[0] in "gp"}
        for name in self.during_run():
            names -= set(re.findall(r"\b(?:global|nonlocal) (\w+)", self.functions[name].text))
        for function in self.functions.values():  # Their addresses are taken.
            names -= set(re.findall(r"'(\w+)'", function.text))
        return names

    def _reached(self, first: Iterable[str]) -> dict[str, None]:
        found = dict.fromkeys(first)
        for name in (waiting := list(found)):
            for each in self.names_in(name) if name in self.functions else ():
                if each in self.functions and each not in found:
                    found[each] = None
                    waiting.append(each)
        return found
