"""Turns a Python entity's reads, assignments, draws and exits into direct calls of the engine.

Each call is given the number of its line as a constant, so recording inspects no frame. The model's
own functions are left as they are: a run calls copies that are compiled from the same source. What
is not linked still works, through properties and frames.
"""

import ast
import linecache
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from omptrace.core.journal import Site
from omptrace.core.model import context
from omptrace.core.model.entity import Entity, EntityClass
from omptrace.core.model.kinds import EntityKind

_DRAWS = context.rand_uniform, context.rand_normal, context.rand_logistic, context.rand_exponential
_MULTILINK_ARGUMENTS = {"add": 1, "remove": 1, "clear": 0}
_VALUE, _OWNER = "_om_value", "_om_owner"
_Function = ast.FunctionDef | ast.Lambda


def methods(kind: EntityKind) -> dict[str, FunctionType]:
    """The plain methods that the model gives a kind. Its class notices if one is replaced."""
    found = {
        key: (base, each) for base in kind.cls.__mro__[::-1] for key, each in vars(base).items()
    }
    return {
        key: each
        for key, (base, each) in found.items()
        if type(each) is FunctionType and isinstance(base, EntityClass) and base is not Entity
        if key == "__init__" or not key.startswith("__")
    }


def link(
    kind: EntityKind, kinds: Sequence[EntityKind], number: Callable[[Site], int]
) -> dict[Any, FunctionType]:
    """A linked copy of each function that is only ever given an entity of this kind."""
    events = [each.declaration for each in kind.events if each.declaration]
    candidates = [
        *(function for each in events for function in (each.implement, each.time_function)),
        *(field.function for field in kind.fields.values() if not field.linked),
        *(function for _, function in kind.timer_hooks),
        *methods(kind).values(),
    ]
    files: dict[str, list[FunctionType]] = {}
    for function in dict.fromkeys(each for each in candidates if type(each) is FunctionType):
        files.setdefault(function.__code__.co_filename, []).append(function)
    linked: dict[Any, FunctionType] = {}
    for file, functions in files.items():
        with warnings.catch_warnings(action="ignore"):  # They were given when it was loaded.
            linked |= dict(_link_file(file, functions, _Linker(kind, kinds, file, number)))
    return linked


def _link_file(
    file: str, functions: list[FunctionType], linker: "_Linker"
) -> Iterator[tuple[FunctionType, FunctionType]]:
    source = "".join(linecache.getlines(file))
    plain = _plain_codes(source, file)
    # Otherwise the file has changed since it was loaded, or the function has probes.
    functions = [each for each in functions if plain.get(_place(each.__code__)) == each.__code__]
    if not functions:
        return
    tree = ast.parse(source)
    for node in _definitions(tree):
        line = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
        place = getattr(node, "name", "<lambda>"), line
        for function in (each for each in functions if _place(each.__code__) == place):
            linker.link(node, function)
            break
    codes = _codes(ast.fix_missing_locations(tree), file)
    for function in functions:
        code = codes.get(_place(function.__code__))
        if code and code.co_freevars == function.__code__.co_freevars:
            parts = function.__name__, function.__defaults__, function.__closure__
            copy = FunctionType(code, function.__globals__, *parts)
            copy.__kwdefaults__, copy.__dict__ = function.__kwdefaults__, vars(function)
            yield function, copy


def _definitions(tree: ast.AST) -> list[_Function]:
    return [node for node in ast.walk(tree) if isinstance(node, _Function)]


def _place(code: CodeType) -> tuple[str, int]:
    return code.co_name, code.co_firstlineno


def _codes(source: Any, file: str) -> dict[tuple[str, int], CodeType]:
    """The functions of a module that their name and line tell apart."""
    try:
        found = [compile(source, file, "exec", dont_inherit=True)]
    except (SyntaxError, ValueError, RecursionError):
        return {}
    for code in found:
        found += (each for each in code.co_consts if isinstance(each, CodeType))
    counts = Counter(map(_place, found))
    return {_place(code): code for code in found if counts[_place(code)] == 1}


_plain_codes = lru_cache(maxsize=16)(_codes)


def _bound_names(nodes: Iterable[ast.AST]) -> Counter[object]:
    """How often each name is given a value, in any way. It may count too many."""
    names = Counter[object]()
    for node in nodes:
        if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
            names[node.id] += 1
        elif not isinstance(node, ast.keyword):
            names.update(getattr(node, field, None) for field in ("arg", "name", "asname", "rest"))
    return names


class _Linker(ast.NodeTransformer):
    """Rewrites the functions of one kind that are in one file."""

    def __init__(
        self,
        kind: EntityKind,
        kinds: Sequence[EntityKind],
        file: str,
        number: Callable[[Site], int],
    ) -> None:
        self._kind, self._file, self._number = kind, file, number
        self._attributes = {field.key for each in kinds for field in each.fields.values()}
        self._self, self._draws = "", dict[str, int]()

    def link(self, node: _Function, function: FunctionType) -> None:
        parameters, bound = node.args.posonlyargs + node.args.args, _bound_names(ast.walk(node))
        if not parameters or bound[parameters[0].arg] > 1:
            return
        self._self = parameters[0].arg
        self._draws = {
            name: each.__code__.co_argcount
            for name, each in function.__globals__.items()
            if type(each) is FunctionType and each in _DRAWS
            if name not in bound and name not in function.__code__.co_freevars
        }
        if isinstance(node, ast.Lambda):
            node.body = self.visit(node.body)
        else:
            node.body = self.visit(ast.Module(node.body, [])).body

    def visit_ClassDef(self, node: ast.ClassDef) -> ast.AST:
        return node

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.ctx, ast.Load) and self._own_field(node):
            node.attr = f"_om_read_{node.attr}"
        return node

    def visit_Assign(self, node: ast.Assign) -> Any:
        self.generic_visit(node)
        target, *others = node.targets
        if others or not isinstance(target, ast.Attribute) or target.attr not in self._attributes:
            return node
        site, verb = self._site(target), f"_om_assign_{target.attr}"
        if self._own_field(target):
            return self._fill(f"{self._self}.{verb}(om_part, {site})", target, node.value)
        if self._is_self(target.value):
            return node
        return self._fill(
            f"{_VALUE} = om_part; {_OWNER} = om_part\n"
            f"if {_OWNER}.__class__ in {self._self}._om_kinds_with[{target.attr!r}]: "
            f"{_OWNER}.{verb}({_VALUE}, {site})\n"
            f"else: {_OWNER}.{target.attr} = {_VALUE}",
            target,
            node.value,
            target.value,
        )

    def visit_AugAssign(self, node: ast.AugAssign) -> Any:
        target = node.target
        if not (isinstance(target, ast.Attribute) and self._own_field(target)):
            return self.generic_visit(node)
        old = ast.copy_location(ast.Attribute(target.value, target.attr, ast.Load()), target)
        new = ast.copy_location(ast.BinOp(old, node.op, node.value), node)
        return self.visit(ast.Assign([target], new))

    def visit_Call(self, node: ast.Call) -> Any:
        function, count = node.func, len(node.args)
        held = self._own_field(function.value) if isinstance(function, ast.Attribute) else None
        self.generic_visit(node)
        if node.keywords or any(isinstance(each, ast.Starred) for each in node.args):
            return node
        match function:
            case ast.Name(name) if self._draws.get(name) == count:
                node.keywords = [ast.keyword("_site", ast.Constant(self._site(function)))]
            case ast.Attribute(_, verb) if held and held.many:
                if _MULTILINK_ARGUMENTS.get(verb) == count:
                    function.attr += "_at_site" * count
                    node.args.append(ast.Constant(self._site(function)))
            case ast.Attribute(owner, "exit") if count == 0 and self._inherits(owner, "exit"):
                function.attr, node.args = "_om_exit", [ast.Constant(self._site(function))]
            case ast.Attribute(owner, "wait") if count == 1 and self._inherits(owner, "wait"):
                own = self._self  # Only a float is added here, so that errors keep their words.
                text = (
                    f"{own}._time + {_VALUE} if ({_VALUE} := om_part).__class__ is (0.0).__class__"
                )
                statement: Any = self._fill(f"{text} else {own}.wait({_VALUE})", node, *node.args)
                return statement[0].value
        return node

    def _is_self(self, node: ast.expr) -> bool:
        return isinstance(node, ast.Name) and node.id == self._self

    def _own_field(self, node: ast.expr) -> Any:
        is_own = isinstance(node, ast.Attribute) and self._is_self(node.value)
        return self._kind.by_key(getattr(node, "attr", "")) if is_own else None

    def _inherits(self, owner: ast.expr, method: str) -> bool:
        return self._is_self(owner) and getattr(self._kind.cls, method) is getattr(Entity, method)

    def _site(self, node: ast.expr) -> int:
        """As Python counts it, an attribute is on the line on which it ends."""
        return self._number(Site(self._file, node.end_lineno or node.lineno))

    def _fill(self, text: str, place: ast.expr, *parts: ast.expr) -> list[ast.stmt]:
        """Statements at the place of a node, with a part for each `om_part`."""
        tree, waiting = ast.parse(text), iter(parts)
        for node in ast.walk(tree):
            ast.copy_location(node, place)

        class Filler(ast.NodeTransformer):
            def visit_Name(self, node: ast.Name) -> ast.expr:
                return next(waiting) if node.id == "om_part" else node

        return list(Filler().visit(tree).body)
