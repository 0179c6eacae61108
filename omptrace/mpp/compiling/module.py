"""Writes the one module of typed Python into which a model is compiled.

It holds the translated functions, the engine's generated ones and the marked parts of the kernel,
each lowered from the source that the interpreted engine runs.
"""

import ast
import builtins
import inspect
import re
import textwrap
from collections.abc import Sequence
from pathlib import Path
from types import FunctionType
from typing import Any

from omptrace.core.compilable import COMPILABLE
from omptrace.core.engine.codegen.program import INLINING, RECORDING, TABULATING
from omptrace.core.engine.entity_run import EntityRun
from omptrace.mpp import runtime
from omptrace.mpp.compiling.functions import Compiled, Function, Source
from omptrace.mpp.compiling.layout import OWNED, Layout
from omptrace.mpp.compiling.operands import (
    DICT,
    ENTRY,
    NEVER,
    NONE,
    NUMBERS,
    OBJECT,
    UNKNOWN,
    UNSET,
    Operand,
    Unsupported,
    converted,
    declared,
    is_entity,
    is_plain,
    literal,
)  # fmt: skip
from omptrace.mpp.compiling.statements import Findings, parameters_of
from omptrace.mpp.runtime.faults import Unset
from omptrace.mpp.runtime.namespace import new_namespace
from omptrace.mpp.translated import TranslatedCode, closures

STAND_INS = Path(__file__).with_name("stand_ins.py")
ENGINE, MODEL = "engine", "model"  # The two namespaces that `bind` is given.
_DIRECTIVES = (
    "language_level=3, infer_types=False, auto_pickle=False, emit_code_comments=False, "
    "optimize.unpack_method_calls=False"
)
# The generated functions that Python calls often, or that make calendar entries.
_EXPORTED = re.compile(
    "(fire|calculate|queue|allocate|initialize|enter|exit|grow|catch_up|changed|attach|detach)_"
)
_METHODS = ("_fire", "_ready", "recalculate", "open_case", "close_case")
_KEPT_BY_RUN = {
    RECORDING: "run.recording", TABULATING: "run.tabulating", "last": "run.base - 1",
    INLINING: "False", "rounds": "run.rounds", "anchor": "run.time_anchor",
}  # fmt: skip
_PLACE = re.compile(r"  # (\d+)$")
_OWN_NAME = re.compile(r"\b(?:c\d+|do\d+_\w+)\b")


class ModuleWriter:
    """Lowers functions as they are first called. `run` is interpreted, and has not begun."""

    def __init__(self, run: EntityRun) -> None:
        run.activate()
        self.run, self.layout = run, Layout(run)
        self.code: TranslatedCode = run.model.translated
        self.interpreted: dict[str, str] = {}  # The functions that stay so, and why.
        self._during_run = self.code.during_run()
        self._steady = self.code.steady_variables()
        self._fixed = {*new_namespace(), "run", "to_time", "time_infinite", "kinds"}
        trees: list[Any] = ast.parse(run.compiled.source).body
        self._generated = {run.compiled.namespace[tree.name]: tree for tree in trees}
        self._sources: dict[Any, Source] = {}
        self._compiled: dict[object, Compiled | None] = {}
        self._called_while_open: set[str] = set()
        self._definitions: dict[str, list[str]] = {}
        self._constants: dict[str, Operand] = {}  # By path.
        self._sites: dict[tuple[str, int], int] = {}

    def text(self) -> str:
        exports = self._exports()
        used = dict.fromkeys(_OWN_NAME.findall("\n".join(exports)))
        for name in (waiting := list(used)):
            found = _OWN_NAME.findall("\n".join(self._definitions.get(name, [])))
            waiting += [each for each in dict.fromkeys(found) if each not in used]
            used |= dict.fromkeys(found)
        constants = [each for each in self._constants.values() if each.code in used]
        lines = [f"# cython: {_DIRECTIVES}", *STAND_INS.read_text("utf-8").split("\n")]
        lines += [*self.layout.lines(), "state = cython.declare(State)"]
        lines += [f"{each.code} = cython.declare({declared(each.type)})" for each in constants]
        lines += [line for name in used for line in self._definitions.get(name, [])] + exports
        lines += [
            "def bind(own_state, find):",
            f" global {', '.join(['state', *(c.code for c in constants)])}",
        ]
        lines += [" state = own_state", " found = find(PATHS)"]
        lines += [f" {each.code} = found[{index}]" for index, each in enumerate(constants)]
        places = {n: int(m[1]) for n, line in enumerate(lines, 1) if (m := _PLACE.search(line))}
        paths = "".join(f"{each.path}, " for each in constants)
        facts = {"PATHS": f"({paths})", "SITES": ascii(list(self._sites)), "PLACES": ascii(places)}
        return "\n".join([*lines, *(f"{name} = {text!a}" for name, text in facts.items()), ""])

    def _exports(self) -> list[str]:
        """Python functions for what interpreted code calls. Each has the prefix of its home."""
        lines = []
        for function, tree in self._generated.items():
            if _EXPORTED.match(tree.name):
                if not (found := self._export(ENGINE, function)):
                    raise Unsupported(f"{tree.name}: {self.interpreted[tree.name]}")
                lines += found
        for name in _METHODS:
            lines += self._export("run", getattr(EntityRun, name), self.known(self.run, "run"))
        called: dict[str, None] = {}
        named = self.code.called_back.union(*map(self.code.names_in, self._during_run))
        for name in self._during_run:
            source = self.source_of(self.code.interpreted[name])
            assert source
            is_driver = name not in named  # The session holds it, as it was translated.
            if is_driver or not self.compiled(
                source, [Operand("")] * len(parameters_of(source.tree))
            ):
                called |= dict.fromkeys(self.code.names_in(name))
            for inner in closures(source.tree):
                called |= {each.id: None for each in ast.walk(inner) if isinstance(each, ast.Name)}
        for name in (name for name in called if name in self.code.functions):
            lines += self._export(MODEL, self.code.interpreted[name])
        return lines

    def _export(self, home: str, function: Any, *known: Operand) -> list[str]:
        source = self.source_of(function)
        assert source
        names = [each.arg for each in parameters_of(source.tree)]
        arguments = [*known, *map(Operand, names[len(known) :])]
        if not (target := self.compiled(source, arguments)):
            return []
        defaults = list(map(ast.unparse, source.tree.args.defaults))
        names[len(names) - len(defaults) :] = map("{}={}".format, names[-len(defaults) :], defaults)
        pairs = zip(arguments, target.parameters, strict=True)
        call = f"{target.name}({', '.join(converted(*pair) for pair in pairs if pair[1])})"
        returns = "return " * (target.result not in (NONE, NEVER))
        return [f"def {home}__{source.name}({', '.join(names)}): {returns}{call}"]

    # What a function asks for.

    def site(self, file: str, line: int) -> int:
        return self._sites.setdefault((file, line), len(self._sites))

    def caller(self, types: tuple[str, ...]) -> str:
        """A function that calls its first argument with the others, since each call is much C."""
        function = Compiled(f"do0_{'_'.join(types)}", list(types), OBJECT)
        given = {f"x{index}": Operand(f"x{index}", type_) for index, type_ in enumerate(types)}
        call = f"return x0({', '.join([*given][1:])})"
        self._definitions[function.name] = _definition(function, given, {}, [call])
        return function.name

    def known(self, value: Any, path: str, type_: str = OBJECT) -> Operand:
        """A constant of the module, which `bind` sets for each run."""
        if is_plain(value):
            return literal(value)
        if self.layout.is_owned(value):
            path = self.layout.owned[id(value)]
        elif isinstance(value, Unset):
            type_ = UNSET
        if path == "None":  # It is only called, and directly.
            return Operand("None", OBJECT, value, path)
        operand = Operand(f"c{len(self._constants)}", OWNED.get(path, type_), value, path)
        return self._constants.setdefault(path, operand)

    def variable(self, source: Source, name: str) -> Operand | ast.expr:
        path, type_ = f"{source.scope}[{name!r}]", self._type(self.code.types.get(name, ""))
        if source.scope == ENGINE and name in _KEPT_BY_RUN:
            return ast.parse(_KEPT_BY_RUN[name], mode="eval").body
        if name == "INTERPRETED":
            return literal(False)
        if source.scope == MODEL and name != "slice":
            if name in self._steady:  # It is set before the first case.
                path = f"{MODEL}.get({name!r}, {0 if type_ in NUMBERS else None})"
                return self.known(UNKNOWN, path, type_ or OBJECT)
            if name not in self._fixed and not re.match(r"[fk]\d+_", name):
                found = Operand(f"{self.known(source.globals, MODEL, DICT).code}[{name!r}]")
                return Operand(converted(found, type_), type_) if type_ in NUMBERS else found
        if name not in source.globals:
            return self.known(getattr(builtins, name), name)
        type_ = {"no_entry": ENTRY, "variables": DICT}.get(name, OBJECT)
        return self.known(source.globals[name], path, type_)

    def methods_named(self, name: str) -> list[tuple[Operand, bool, Any]]:
        """Each class whose method of a name is marked, whether it is overridden, and the method."""
        found = []
        for function in COMPILABLE:
            owner, _, method = function.__qualname__.rpartition(".")
            cls = function.__globals__.get(owner)
            if cls and method == name and not issubclass(EntityRun, cls):
                path = f"{_scope_of(function)}[{owner!r}]"
                is_overridden = any(name in vars(each) for each in cls.__subclasses__())
                found.append((self.known(cls, path), is_overridden, function))
        return found

    def source_of(self, function: Any) -> Source | None:
        if not isinstance(function, FunctionType):
            return None
        if function not in self._sources:
            if function in self.code.names:
                self._sources[function] = self._translated_source(self.code.names[function])
            elif function in self._generated:
                self._sources[function] = _annotated(self._generated[function], ENGINE, function)
            elif function in COMPILABLE:
                tree: Any = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
                self._sources[function] = _annotated(tree, _scope_of(function), function)
        return self._sources.get(function)

    def _type(self, held_as: str) -> str:
        return held_as if held_as in NUMBERS else self.layout.kind_named.get(held_as, "")

    def _translated_source(self, name: str) -> Source:
        function = self.code.functions[name]
        tree = self.code.parsed(function, typed=True).body[0]
        names = set(re.findall(r"\bv\d+_\w*", function.text))
        held = {each: self.code.types.get(each, "") for each in names} | {"self": function.owner}
        types = {each: type_ for each in held if (type_ := self._type(held[each]))}
        result = "" if "_unset" in function.text else self._type(function.result)
        return Source(name, tree, MODEL, self.code.namespace, types, result, function.file)

    def compiled(self, source: Source, arguments: Sequence[Operand]) -> Compiled | None:
        """The function for such arguments, or None if it stays interpreted."""
        given = {}
        for parameter, argument in zip(parameters_of(source.tree), arguments, strict=True):
            type_ = OBJECT if argument.type == NONE else argument.type
            if type_ != UNSET:
                type_ = source.types.get(parameter.arg, type_)
            is_known = argument.path and self.layout.is_owned(argument.value)
            own = Operand(f"{parameter.arg}_{type_}", type_)
            given[parameter.arg] = argument if is_known else own
        key = source.tree, *(each.path or each.type for each in given.values())
        if key not in self._compiled:
            name = f"do{len(self._compiled)}_{source.name}"
            types = ["" if each.path else each.type for each in given.values()]
            self._compiled[key] = opened = Compiled(name, types, _foreseen_result(source), True)
            try:
                self._compiled[key] = self._lower(source, given, opened)
            except (Unsupported, RecursionError) as error:
                self.interpreted[source.name], self._compiled[key] = str(error), None
                self._definitions[name] = self._calling_python(source, given, opened)
        if (found := self._compiled[key]) and found.is_open:
            self._called_while_open.add(found.name)
        return found

    def _lower(self, source: Source, given: dict[str, Operand], opened: Compiled) -> Compiled:
        if source.tree.args.vararg and source.file:
            raise Unsupported("any number of arguments")
        findings = Findings()
        while True:
            before, function = findings.summary(), Function(self, source, findings)
            for parameter, argument in given.items():
                function.receive(parameter, argument)
            if function.block(source.tree.body).type != NEVER:
                function.leave(literal(None))
            is_recursive = opened.name in self._called_while_open
            if is_recursive and findings.result != opened.result:
                source = source._replace(result=opened.result)
            elif findings.summary() == before:
                break
        done = opened._replace(result=findings.result, is_open=False)
        self._definitions[done.name] = _definition(done, given, function.variables, function.lines)
        if source.file or runtime.__name__ in source.scope:  # These work on the model's numbers.
            self._definitions[done.name].insert(0, "@cython.overflowcheck(True)")
        return done

    def _calling_python(
        self, source: Source, given: dict[str, Operand], opened: Compiled
    ) -> list[str]:
        """For those that called it before it turned out not to compile."""
        if opened.name not in self._called_while_open:
            return []
        function = self.known(UNKNOWN, f"{source.scope}[{source.name!r}]")
        call = Operand(f"{function.code}({', '.join(each.code for each in given.values())})")
        lines = (
            [call.code, "return 0"]
            if opened.result == NONE
            else [f"return {converted(call, opened.result)}"]
        )
        return _definition(opened, given, {}, lines)


def _scope_of(function: Any) -> str:
    return f"modules[{function.__module__!r}].__dict__"


def _annotated(tree: ast.FunctionDef, scope: str, function: FunctionType) -> Source:
    def type_of(annotation: ast.expr | None) -> str:
        text = ast.unparse(annotation) if annotation else ""
        is_typed = text in NUMBERS or (scope == ENGINE and (is_entity(text) or text == ENTRY))
        return text * is_typed

    types = {each.arg: type_ for each in tree.args.args if (type_ := type_of(each.annotation))}
    return Source(tree.name, tree, scope, function.__globals__, types, type_of(tree.returns))


def _foreseen_result(source: Source) -> str:
    returns = (node for node in ast.walk(source.tree) if isinstance(node, ast.Return))
    return source.result or (OBJECT if any(node.value for node in returns) else NONE)


def _definition(
    function: Compiled, given: dict[str, Operand], variables: dict[str, str], body: list[str]
) -> list[str]:
    parameters = {each.code: each.type for each in given.values() if not each.path}
    used = set(re.findall(r"\w+", "\n".join(body)))
    variables = parameters | {name: type_ for name, type_ in variables.items() if name in used}
    types = ", ".join(f"{name}={declared(type_)}" for name, type_ in variables.items())
    lines = ["@cython.cfunc", *[f"@cython.locals({types})"] * bool(types)]
    if function.result in (NONE, NEVER):
        lines += ["@cython.returns(cython.int)", "@cython.exceptval(-1, check=False)"]
    else:
        lines.append(f"@cython.returns({declared(function.result)})")
    return [*lines, f"def {function.name}({', '.join(parameters)}):", *(f" {x}" for x in body)]
