"""Conditions and watches, such as `Host.phase == INFECTIOUS and age > 30`, as column arithmetic.

A condition is looked at twice in each step that involves an entity: when the entity has aged but
nothing has changed, and when the step is over. Values in between are passing ones.
"""

import ast
import operator
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from math import inf, nan
from typing import Any, NoReturn

import numpy as np

from omptrace.core.errors import InputError
from omptrace.core.journal import (
    NO_ENTITY,
    Column,
    Fact,
    Journal,
    Member,
    Op,
    ParameterInfo,
    Role,
    ValueType,
)
from omptrace.core.journal.clocks import clocks_of
from omptrace.core.journal.columns import among, pair
from omptrace.core.journal.multilinks import size_changes
from omptrace.core.journal.names import display_name, members_called
from omptrace.core.journal.schema import VALUE_ROLES
from omptrace.core.journal.values import display_levels, display_value, format_number, format_value
from omptrace.core.replay.breakpoints.derived import ARGUMENTS, Derivation, carried, previous
from omptrace.core.replay.breakpoints.lookups import CLOCKS, Asked, Lookup, values_of
from omptrace.core.replay.breakpoints.parameter_arrays import Axis, parameter_array, picked
from omptrace.core.replay.entities import (
    IdIndex,
    block_count,
    entity_name,
    entry_row,
    history,
    rows_between,
)
from omptrace.core.spelling import did_you_mean

LONGEST = 1000
EVENT = "event"
BUILT_IN = ("age", "time", "entity_id", "case_id", "case_seed", EVENT)
CONSTANTS = {"true": 1, "false": 0, "none": NO_ENTITY, "nullptr": NO_ENTITY, "never": inf}

Columns = Mapping[str, Any]
Formula = Callable[[Columns], Any]

_TOKEN = re.compile(
    r""""[^"]*"|'[^']*'|\d[\w.]*(?:(?<=[eE])[-+]\d+)?|[^\W\d]\w*|&&|\|\||!=|->|::|.""", re.DOTALL
)
_NUMBER = r"[0-9]+\.?[0-9]*([eE][-+]?[0-9]+)?"
_KEYWORDS = ("and", "or", "not", "in")
_FROM_CPP = {"&&": " and ", "||": " or ", "!": " not ", "::": ".", "->": "."}
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.Div: np.divide,
    ast.Mod: np.mod, ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt,
    ast.LtE: operator.le, ast.Gt: operator.gt, ast.GtE: operator.ge,
}  # fmt: skip
_FUNCTIONS = {"abs": np.abs, "floor": np.floor, "isnan": np.isnan}
_ROW = 0xFFFFFFFF
_NONE: Column = np.empty(0, "i8")
_CLOCKS = {"age", "time", EVENT}
_CLOCK_COLUMNS = {"age": "old", "time": "new"}
_OWN_ROWS = ""  # As a source: an entity's entry, and all its clock rows if a clock is read.


class UnknownName(InputError):
    """A name that the journal does not have. A file may still bring it."""


@dataclass(frozen=True)
class Term:
    """A formula over the variables that it names. Truth is 1 or 0, and NaN is unknown."""

    formula: Formula
    variables: frozenset[str] = frozenset()
    is_test: bool = False
    is_name: bool = False
    all_of: tuple["Term", ...] = ()  # The operands, if it is an `and`.
    any_of: tuple["Term", ...] = ()  # The operands, if it is an `or`.


@dataclass(frozen=True)
class Expression:
    """A parsed condition or watch."""

    whole: Term
    kinds: frozenset[str]  # The entity kinds that have every attribute named.
    derived: Mapping[str, Derivation | Lookup]  # The variables that are worked out from others.
    block: int = 0  # The one block that it is about, if it names blocks and nothing else.

    @property
    def inputs(self) -> frozenset[str]:
        """The attributes and built-in names that it is worked out from."""
        plain = self.whole.variables - self.derived.keys()
        return plain.union(*(each.inputs for each in self.derived.values()))

    @property
    def looks_a_step_back(self) -> bool:
        """Whether a hit depends on how the entity's last step began: see `rising_rows`."""
        parts = self.whole.all_of or [self.whole]
        return EVENT in self.whole.variables and not any(map(_needs_event, parts))


def pointing(text: str, at: int, message: str) -> str:
    return f"{message}\n  {text}\n  {' ' * at}^"


def parse(text: str, journal: Journal) -> Expression:
    """Raises InputError, with a mark under the mistake."""
    if len(text) > LONGEST:
        raise InputError(f"A condition can have at most {LONGEST:,} characters.")
    try:
        return _Parser(" ".join(text.split()), journal).expression()
    except (RecursionError, MemoryError):
        raise InputError("The condition is nested too deeply.") from None


def vocabulary(journal: Journal) -> list[str]:
    """The names that a condition can use."""
    shown = [member for member in journal.members if not member.hidden]
    names = {m.name for m in shown if m.role in (*VALUE_ROLES, Role.EVENT, Role.KIND)}
    names |= {f"{m.kind}.{m.name}" for m in shown if m.role in VALUE_ROLES}
    names |= {level for member in shown for level in member.levels if level.isidentifier()}
    names |= {
        f"{link.name}.{m.name}"
        for link in shown
        for m in shown
        if link.role is Role.LINK and m.kind == link.target and m.role in VALUE_ROLES
    }
    names |= {display_name(journal, m) for m in shown if m.role is Role.TIMER}
    names |= {each.name for each in journal.info.parameters if each.array or "," not in each.value}
    for block in range(1, block_count(journal) + 1):
        kind = _kind_of(journal, block)
        own = (m.name for m in shown if m.kind == kind and m.role in VALUE_ROLES)
        names |= {f"{block_to_type(journal, block)}.{name}" for name in own}
    return sorted({*names, *BUILT_IN, *CONSTANTS, *ARGUMENTS, *_FUNCTIONS})


def block_to_type(journal: Journal, block: int) -> str:
    """A block's name before a dot: in quotes if it is no word, or is also other blocks' kind."""
    name = entity_name(journal, block)
    is_plain = name.isidentifier() and name not in _KEYWORDS
    return name if is_plain and not _is_kind_of_others(journal, name, block) else f'"{name}"'


def _kind_of(journal: Journal, entity: int) -> str:
    return journal.row(entry_row(journal, entity) or 0).member.kind


def _is_kind_of_others(journal: Journal, name: str, block: int) -> bool:
    others = (each for each in range(1, block_count(journal) + 1) if each != block)
    return any(_kind_of(journal, each) == name for each in others)


def _tight(level: str) -> str:
    return level.replace(" ", "").replace("∞", "inf").replace("(-inf", "[-inf")


def _first_cell(parameter: ParameterInfo) -> str:
    firsts = (items[0] for items in parameter.array.items) if parameter.array else ()
    return parameter.name + "".join(f'["{i}"]' if "," in i else f"[{i}]" for i in firsts)


def _truth(value: Any) -> Any:
    return np.abs(np.sign(value))


def _both(*values: Any) -> Any:
    return reduce(lambda a, b: np.where((a == 0) | (b == 0), 0.0, _truth(a) * _truth(b)), values)


def _either(*values: Any) -> Any:
    return 1 - _both(*(1 - _truth(value) for value in values))


def _combine(function: Callable[..., Any], *terms: Term, is_test: bool = False) -> Term:
    variables = frozenset().union(*(term.variables for term in terms))
    return Term(lambda of: function(*(term.formula(of) for term in terms)), variables, is_test)


def _constant(value: float) -> Term:
    return Term(lambda of: np.float64(value))


def _holds(term: Term, values: Columns) -> Any:
    return np.abs(term.formula(values)) > 0


def _needs_event(term: Term) -> bool:
    """Whether it is about the event alone, and holds only when one fires."""
    return term.variables == {EVENT} and not _holds(term, {EVENT: np.float64(-1)})


class _Parser:
    def __init__(self, text: str, journal: Journal) -> None:
        self.text, self.journal = text, journal
        self.values = [member for member in journal.members if member.role in VALUE_ROLES]
        self.kinds = {member.kind for member in journal.members if member.kind}
        self.all_kinds = frozenset(self.kinds)
        self.derived: dict[str, Derivation | Lookup] = {}
        self.blocks = {entity_name(journal, n): n for n in range(1, block_count(journal) + 1)}
        # Each name and string gets a plain stand-in, so that none is a keyword of Python.
        self.words: dict[str, str] = {}
        self.source, self.offsets = "", list[int]()
        for token in _TOKEN.finditer(text):
            word = token[0]
            if re.fullmatch(r"""[^\W\d]\w*|["'].+""", word) and word not in _KEYWORDS:
                self.words[f"w{token.start()}"] = word
                word = f" w{token.start()} "
            elif word[0].isdigit() and not re.fullmatch(_NUMBER, word):
                self.fail(token.start(), f"{word} is not a number.")
            elif word == "=" and text[token.start() - 1 : token.end() + 1].count("=") == 1:
                if text[token.start() - 1 : token.start()] not in "<>":
                    self.fail(token.start(), "Compare with ==, not with =.")
            elif not (word.isascii() and word.isprintable()) or word in "#\\":
                self.fail(token.start(), f"A condition cannot hold {word!r}.")
            word = _FROM_CPP.get(word, word)
            word = word if self.source else word.lstrip()
            self.source += word
            self.offsets += [token.start()] * len(word)
        self.offsets.append(len(text))

    def fail(
        self, at: int | ast.expr, message: str, error: type[Exception] = InputError
    ) -> NoReturn:
        place = at if isinstance(at, int) else self.offsets[at.col_offset]
        raise error(pointing(self.text, place, message))

    def expression(self) -> Expression:
        try:
            tree = ast.parse(self.source, mode="eval").body
        except SyntaxError as error:
            at = self.offsets[min((error.offset or 0) - 1, len(self.source))]
            if "closed" in error.msg:
                self.fail(at, "This bracket is not closed.")
            self.fail(at, "The condition goes wrong here.")
        whole, block = self.term(tree), 0
        named = {n: v.block for n, v in self.derived.items() if isinstance(v, Lookup) and v.block}
        if named and whole.variables <= {*named, "time"}:
            block = next(iter(named.values()))
            self.kinds = {_kind_of(self.journal, block)}
        return Expression(whole, frozenset(self.kinds), self.derived, block)

    def term(self, node: ast.expr, beside: ast.expr | None = None) -> Term:
        match node:
            case ast.BoolOp(op=op, values=values):
                terms = tuple(map(self.term, values))
                if isinstance(op, ast.And):
                    return replace(_combine(_both, *terms, is_test=True), all_of=terms)
                return replace(_combine(_either, *terms, is_test=True), any_of=terms)
            case ast.UnaryOp(op=ast.Not(), operand=operand):
                return _combine(lambda value: 1 - _truth(value), self.term(operand), is_test=True)
            case ast.UnaryOp(op=ast.USub(), operand=operand):
                return _combine(operator.neg, self.term(operand))
            case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
                return _combine(_OPERATORS[type(op)], self.term(left), self.term(right))
            case ast.Compare(left=left, ops=ops, comparators=others):
                tests = map(self.comparison, [left, *others], ops, others)
                return _combine(_both, *tests, is_test=True)
            case ast.Call(func=ast.Name(), keywords=[]):
                return self.call(node)
            case ast.Constant(value=int() | float() as value) if abs(value) < 1e308:
                return _constant(value)
            case ast.Name() | ast.Attribute():
                return self.far_name(node) or self.name(node, beside)
            case ast.Subscript():
                return self.cell(node)
        self.fail(node, "A condition has names, numbers, + - * / %, comparisons, and, or, not.")

    def call(self, node: ast.Call) -> Term:
        word = self.spelling(node.func)[1]
        if word in _FUNCTIONS:
            if len(node.args) != 1:
                self.fail(node, f"{word} takes one number.")
            operand = self.term(node.args[0])
            return self.is_nan(operand) if word == "isnan" else _combine(_FUNCTIONS[word], operand)
        text = self.written(node)
        if declared := self.declared(node):
            self.kinds &= {member.kind for member in declared}
            return Term(
                operator.itemgetter(declared[0].name), frozenset([declared[0].name]), is_name=True
            )
        if word not in ARGUMENTS:
            self.fail(
                node,
                f"The only functions are {', '.join(_FUNCTIONS)}, durations, counts of changes "
                "such as transitions, and derived attributes that the model has."
                f"{did_you_mean(word, [*_FUNCTIONS, *ARGUMENTS])}",
            )
        self.derived[text] = self.derivation(word, node)
        return Term(operator.itemgetter(text), frozenset([text]))

    def is_nan(self, operand: Term) -> Term:
        """Unknown, and not true, where a link is empty or a file shows no value."""
        info, known = self.journal.info, []
        for name in sorted(operand.variables):
            found = self.derived.get(name, Lookup(name))
            if isinstance(found, Derivation) or (name in BUILT_IN and name not in CLOCKS):
                continue
            if name in self.derived or Fact.EVERY_ROW not in info.knows or info.is_of_blocks:
                known.append(self.lookup(f"known {name}", replace(found, asked=Asked.KNOWN)))

        def test(value: Any, *flags: Any) -> Any:
            return np.where(reduce(operator.mul, flags, 1), np.isnan(value), nan)

        return _combine(test, operand, *known, is_test=True)

    def lookup(self, text: str, found: Lookup) -> Term:
        self.derived[text] = found
        return Term(operator.itemgetter(text), frozenset([text]), is_name=True)

    def path(self, node: ast.expr) -> list[str]:
        """The words of `a.b.c`."""
        before = self.path(node.value) if isinstance(node, ast.Attribute) else []
        return [*before, self.spelling(node)[1]]

    def block_called(self, word: str) -> int:
        block = self.blocks.get(word.strip("\"'"), 0)
        return 0 if block and _is_kind_of_others(self.journal, word, block) else block

    def far_name(self, node: ast.expr) -> Term | None:
        """An attribute of a named block, or of the entity that some links lead to."""
        *owners, name = words = self.path(node)
        if not owners:
            return None
        block, kinds = self.block_called(owners[0]), self.kinds
        if block:
            kinds, owners = {_kind_of(self.journal, block)}, owners[1:]
        elif owners[0] in self.all_kinds:
            kinds, owners = kinds & {owners[0]}, owners[1:]
        if not (block or (owners and any(m.name == owners[0] for m in self.values))):
            return None
        for hop, owner in enumerate(owners):
            links = [m for m in self.values if m.name == owner and m.kind in kinds]
            if not links:
                self.fail(node, f"{' or '.join(sorted(kinds))} has no {owner}.", UnknownName)
            if links[0].role is not Role.LINK:
                what = "holds many entities" if links[0].role is Role.MULTILINK else "is no link"
                self.fail(node, f"{owner} {what}, so it cannot be followed.")
            if not (hop or block):
                self.kinds = {link.kind for link in links}
            # A text trace does not say what a link leads to.
            kinds = {kind for m in links for kind in ([m.target] if m.target else self.all_kinds)}
        having = [m.name for m in self.values if m.kind in kinds]
        if name not in (*having, *CLOCKS, "entity_id"):
            hint = did_you_mean(name, having)
            self.fail(node, f"{'.'.join(words[:-1])} has no {name}.{hint}", UnknownName)
        return self.lookup(".".join(words), Lookup(name, tuple(owners), block))

    def parameter_called(self, node: ast.expr, name: str) -> ParameterInfo | None:
        journal = self.journal
        if not (found := next((p for p in journal.info.parameters if p.name == name), None)):
            return None
        what_ifs = map(journal.row, journal.rows_of(Op.INTERVENE))
        if any(re.match(rf"What if {re.escape(name)}[ \[]", journal.text(row)) for row in what_ifs):
            self.fail(node, f"A what-if changes {name}, so write the value meant.", UnknownName)
        return found

    def parameter(self, node: ast.expr, name: str) -> Term | None:
        if not (found := self.parameter_called(node, name)):
            return None
        if found.array:
            self.fail(node, f"{name} is an array. Name a cell, as in {_first_cell(found)}.")
        if found.value in ("true", "false"):
            return _constant(CONSTANTS[found.value])
        try:
            return _constant(float(found.value))
        except ValueError:
            if found.value not in found.choices:
                self.fail(node, f"The parameter {name} is not one number. Write the value meant.")
            return _constant(found.choices.index(found.value))

    def cell(self, node: ast.Subscript) -> Term:
        """`Rate[FEMALE][40]`, or `Rate[sex, 40]`."""
        root: ast.expr = node
        indexes: list[ast.expr] = []
        while isinstance(root, ast.Subscript):
            indexes[:0] = root.slice.elts if isinstance(root.slice, ast.Tuple) else [root.slice]
            root = root.value
        name = self.spelling(root)[1]
        found = self.parameter_called(node, name)
        if not (found and found.shape):
            arrays = [each.name for each in self.journal.info.parameters if each.shape]
            hint = did_you_mean(name, arrays)
            self.fail(node, f"There is no array parameter {name}.{hint}", UnknownName)
        try:
            array = parameter_array(found)
        except ValueError:
            why = "The cells of {} are texts, or were not recorded. Write the value meant."
            self.fail(node, why.format(name), UnknownName)
        if len(indexes) != len(array.axes):
            self.fail(node, f"Name a cell of {name} as in {_first_cell(found)}.")
        term = _combine(array.at, *map(partial(self.place, name), indexes, array.axes))
        if not term.variables and np.isnan(term.formula({})):
            self.fail(node, f"That cell of {name} is given no value.")
        return term

    def place(self, array: str, node: ast.expr, axis: Axis) -> Term:
        """Where along an axis an index points: an item's name, a number or an attribute."""
        word, items = self.spelling(node)[1], [*map(_tight, axis.items)]
        if not isinstance(node, ast.Subscript) and (item := _tight(word.strip("\"'"))) in items:
            return _constant(items.index(item))
        members = [*self.values, *self.enumerated_parameters()]
        # A Python list is indexed by an IntEnum, whose levels its items do not name.
        fitting = [m.levels for m in members if len(m.levels) == len(items) and items[0] == "0"]
        if levels := next((each for each in fitting if word in each), None):
            return _constant(levels.index(word))
        ends = f"It runs from {axis.items[0]} to {axis.items[-1]}."
        try:
            index = self.term(node)
        except UnknownName:
            if not isinstance(node, ast.Name) or not (hint := did_you_mean(word, axis.items)):
                raise
            self.fail(node, f"{array} has no item {word}.{hint}", UnknownName)
        member = next((m for m in members if m.name == self.recorded_name(word)), None)
        if member and member.type is ValueType.TEXT:
            return _combine(lambda at: picked(axis.places_of(self.journal.texts), at), index)
        if member and member.levels and member.levels not in fitting:
            places = axis.places_of(member.levels)
            if not np.isnan(places).all():
                return _combine(partial(picked, places), index)
            if len(member.levels) != len(items):
                self.fail(node, f"The levels of {word} are not items of {array}. {ends}")
            return index
        place = _combine(axis.places, index)
        if not place.variables and np.isnan(place.formula({})):
            self.fail(node, f"{array} has no item {self.written(node)}. {ends}")
        return place

    def enumerated_parameters(self) -> list[Member]:
        """As attributes, to look their levels up."""
        parameters = self.journal.info.parameters
        levels = {p.name: p.array.levels if p.array else p.choices for p in parameters}
        return [
            Member(Role.ATTRIBUTE, "", name, ValueType.ENUM, own)
            for name, own in levels.items()
            if not all(level.lstrip("-").isdecimal() for level in own)
        ]

    def written(self, node: ast.expr) -> str:
        """As the model's own derived attributes are labelled."""
        return re.sub(r"\bw[0-9]+\b| ", lambda word: self.words.get(word[0], ""), ast.unparse(node))

    def declared(self, node: ast.expr | None) -> list[Member]:
        """The model's own attributes for a call that cannot be worked out from other rows."""
        if not isinstance(node, ast.Call) or self.spelling(node.func)[1] in ARGUMENTS:
            return []
        text = self.written(node)
        fitting = (m for m in self.values if m.hidden and m.kind in self.kinds)
        shown = partial(display_name, self.journal)
        return [m for m in fitting if text in (m.label.replace(" ", ""), shown(m))]

    def derivation(self, word: str, node: ast.Call) -> Derivation:
        roles, given = ARGUMENTS[word], node.args
        if word in ("duration", "weighted_duration") and len(given) == len(roles) - 2:
            return Derivation(word, noted=self.attribute(given[0]) if given else "")
        if word.endswith("duration") and len(given) == 1 == len(roles) - 1:
            given = [*given, ast.Constant(1)]  # The state is true.
        if len(given) != len(roles):
            self.fail(node, f"Write {word}({', '.join(map(str.upper, roles))}).")
        found = Derivation(word, self.attribute(given[0]))
        if found.watched in BUILT_IN:
            self.fail(given[0], f"{word} cannot watch {found.watched}, whose changes have no rows.")
        for role, argument in zip(roles[1:], given[1:], strict=True):
            if role == "attribute":
                found = replace(found, noted=self.attribute(argument))
            elif (state := self.term(argument, given[0])).variables:
                self.fail(argument, f"Expected a value of {found.watched}, not an attribute.")
            else:
                found = replace(found, states=(*found.states, float(state.formula({}))))
        return found

    def attribute(self, node: ast.expr) -> str:
        term = self.term(node)
        name = next(iter(term.variables), "")
        is_count = any(m.name == name and m.role is Role.MULTILINK for m in self.values)
        if not term.is_name or is_count or name in (*BUILT_IN[2:], *self.derived):
            self.fail(node, "Expected the name of an attribute.")
        return name

    def comparison(self, left: ast.expr, op: ast.cmpop, right: ast.expr) -> Term:
        if isinstance(op, ast.In | ast.NotIn):
            if not isinstance(right, ast.Tuple | ast.List | ast.Set) or not right.elts:
                self.fail(right, "After `in` comes a list, such as (1, 2).")
            tests = [self.comparison(left, ast.Eq(), each) for each in right.elts]
            found = _combine(_either, *tests)
            return found if isinstance(op, ast.In) else _combine(lambda value: 1 - value, found)
        if isinstance(op, ast.Eq | ast.NotEq) and (ticked := self.ticked(left, right)):
            return ticked if isinstance(op, ast.Eq) else _combine(lambda value: 1 - value, ticked)
        compare = _OPERATORS[type(op)]

        def unless_unknown(first: Any, second: Any) -> Any:
            return np.where(np.isnan(first) | np.isnan(second), np.nan, compare(first, second))

        return _combine(unless_unknown, self.term(left, right), self.term(right, left))

    def ticked(self, left: ast.expr, right: ast.expr) -> Term | None:
        """For `event == birthdays`: self-scheduling attributes share one hidden event."""
        texts = [self.written(side).strip("\"'") for side in (left, right)]
        if EVENT not in texts:
            return None
        name = texts[texts[0] == EVENT]
        timers = [self.journal.members[n] for n in members_called(self.journal, name, Role.TIMER)]
        if not timers or members_called(self.journal, name, Role.EVENT):
            return None
        self.kinds &= {timer.kind for timer in timers}
        names = sorted({timer.name for timer in timers})
        ticks = (self.lookup(f"tick {each}", Lookup(each, asked=Asked.TICKED)) for each in names)
        return _combine(_either, *ticks)

    def spelling(self, node: ast.expr | None) -> tuple[str, str]:
        """What stands before a dot, if anything, and the name."""
        match node:
            case ast.Name(id=name):
                return "", self.words.get(name, name)
            case ast.Attribute(value=value, attr=name):
                return self.spelling(value)[1] or "?", self.words.get(name, name)
            case ast.Subscript(value=value):
                return self.spelling(value)
        return "", ""

    def name(self, node: ast.expr, beside: ast.expr | None) -> Term:
        owner, name = self.spelling(node)
        compared = next((m.name for m in self.declared(beside)), self.spelling(beside)[1])
        compared = self.recorded_name(compared)
        is_far = isinstance(beside, ast.Attribute) and self.path(beside)[-2] not in self.all_kinds
        peers = [m for m in self.values if m.name == compared and (is_far or m.kind in self.kinds)]
        peers += [each for each in self.enumerated_parameters() if each.name == compared]
        if compared == EVENT:
            return self.event(node, name.strip("\"'"))
        if (level := self.level(name, peers)) is not None:
            return _constant(level)
        if owner and owner not in self.all_kinds:
            links = (m.name for m in self.values if m.role is Role.LINK)
            hint = did_you_mean(owner, {*self.all_kinds, *self.blocks, *links})
            what = "block" if self.blocks else "entity kind or link"
            self.fail(node, f"There is no {what} {owner}.{hint}", UnknownName)
        name = self.recorded_name(name)
        having = {member.kind for member in self.values if member.name == name}
        if having or name in BUILT_IN:
            having = set(self.all_kinds) if name in BUILT_IN else having
            self.kinds &= having & {owner} if owner else having
            if not self.kinds:
                message = f"{owner} has no {name}." if owner and owner not in having else ""
                self.fail(node, message or f"No one kind has {name} and the rest.", UnknownName)
            return Term(operator.itemgetter(name), frozenset([name]), is_name=True)
        if name.lower() in CONSTANTS:
            return _constant(CONSTANTS[name.lower()])
        if block := self.blocks.get(name.strip("\"'")):
            return _constant(block)
        if value := self.parameter(node, name):
            return value
        if levels := next((member.levels for member in peers if member.levels), None):
            self.fail(node, f"{compared} is one of {', '.join(levels[:12])}; {name} is not.")
        events = {m.name for m in self.journal.members if m.role is Role.EVENT}
        names = vocabulary(self.journal)  # An event can stand only beside `event`, so it is last.
        others = [each for each in names if each not in events]
        hint = did_you_mean(name, others) or did_you_mean(name, names)
        if not hint and Fact.DECLARATIONS not in self.journal.info.knows:
            hint = " A trace has numbers for enumerations, unless its model is attached."
        self.fail(node, f"There is nothing called {name}.{hint}", UnknownName)

    def recorded_name(self, name: str) -> str:
        found = members_called(self.journal, name, *VALUE_ROLES)
        return self.journal.members[found[0]].name if found else name

    def level(self, name: str, peers: list[Member]) -> float | None:
        bare = name.strip("\"'")
        for member in peers:
            if bare in member.levels:
                return member.levels.index(bare)
            labels = member.level_labels if bare != name else ()
            for levels in (member.levels, display_levels(self.journal, member), labels):
                # As a table spells it, too. A label that two levels share names neither.
                if (spellings := [*map(_tight, levels)]).count(_tight(bare)) == 1:
                    return spellings.index(_tight(bare))
            if member.type is ValueType.TEXT and bare != name:
                texts = self.journal.texts
                return texts.index(bare) if bare in texts else -1
        return None

    def event(self, node: ast.expr, name: str) -> Term:
        ranked = zip(self.journal.members, self.journal.name_ranks, strict=True)
        events = {member.name: rank for member, rank in ranked if member.role is Role.EVENT}
        for number in members_called(self.journal, name, Role.EVENT):
            name = self.journal.members[number].name
        if name not in events:
            self.fail(node, f"There is no event {name}.{did_you_mean(name, events)}", UnknownName)
        return _constant(events[name])


def rows_of_members(journal: Journal, members: list[int], start: int, stop: int) -> Column:
    return np.flatnonzero(among(journal["member"][start:stop], members)) + start


def _indexed(journal: Journal, op: Op, start: int, stop: int) -> Column:
    return journal.rows_of(op)[rows_between(journal, op, start, stop)]


def _members(journal: Journal, expression: Expression, name: str) -> list[int]:
    return [
        number
        for number, member in enumerate(journal.members)
        if member.name == name and member.role in VALUE_ROLES and member.kind in expression.kinds
    ]


def rows_read(
    journal: Journal, expression: Expression, source: str, start: int, stop: int
) -> Column:
    """The rows in a range that set an attribute, or those of `_OWN_ROWS`."""
    if source != _OWN_ROWS:
        rows = rows_of_members(journal, _members(journal, expression, source), start, stop)
        return journal.with_op(rows, Op.INITIAL, Op.CHANGE, Op.ADD, Op.REMOVE)
    if not expression.inputs & _CLOCKS:
        return _indexed(journal, Op.ENTER, start, stop)
    indexed = (_indexed(journal, op, start, stop) for op in (Op.ENTER, Op.FIRE, Op.EXIT))
    return np.hstack([*indexed, np.flatnonzero(journal["op"][start:stop] == Op.AGE.value) + start])


def sources_of(expression: Expression) -> list[str]:
    """All that `becomes_true` may ask `rows_read` for."""
    return [*expression.inputs - set(BUILT_IN), _OWN_ROWS]


def needs_only_latest(journal: Journal, expression: Expression) -> bool:
    """Whether, of the steps before a range, each entity's latest row of each source is enough."""
    counts = {member.name for member in journal.members if member.role is Role.MULTILINK}
    needs_more = expression.derived or expression.looks_a_step_back or expression.inputs & counts
    return Fact.EVERY_ROW in journal.info.knows and not needs_more


def step_start(journal: Journal, row: int) -> int:
    """The latest FIRE or CASE row."""
    return max(journal.case_start(row), int(journal.latest(Op.FIRE, np.array([row]))[0]))


def becomes_true(
    journal: Journal,
    expression: Expression,
    start: int,
    stop: int,
    read: Callable[[str], Column] | None = None,
) -> tuple[Column, Column]:
    """Where the condition becomes true for some entity: by ageing alone, and by a step's end.

    Each is a `pair` of the entity and a row, which may be that of a linked entity or a block.
    `read` can narrow `rows_read`, from the start of the case, to the rows that matter.
    """
    begin, since = journal.case_start(start), step_start(journal, start)
    read = cache(read or partial(rows_read, journal, expression, start=begin, stop=stop))
    with np.errstate(all="ignore"):
        attributes = expression.inputs - set(BUILT_IN)
        screen = _Screen(journal, attributes, read, since, _has_every_clock(journal, begin, stop))
        possible = screen.may_hold(expression.whole)
        if possible is not None and not len(possible):
            return _NONE, _NONE
        rows = np.concatenate([*map(read, sources_of(expression))])
        entities = journal["entity"].take(rows)
        may_rise = ~np.isin(entities, screen.always_holds(expression.whole))
        if possible is not None:
            may_rise &= np.isin(entities, possible)
        rows = rows.compress(may_rise)
        of_kind = np.array([member.kind in expression.kinds for member in journal.members])
        rows = rows.compress(of_kind.take(journal["member"].take(rows)))
        entities = journal["entity"].take(rows)
        keys = pair(entities, rows)
        if lookups := [each for each in expression.derived.values() if isinstance(each, Lookup)]:
            if expression.block:  # Its clock moves with every event.
                clocks = _indexed(journal, Op.FIRE, begin, stop)
                clocks = clocks if "time" in expression.inputs else clocks[:0]
                keys = keys.compress(entities == expression.block)
                keys = np.hstack([keys, pair(np.full(len(clocks), expression.block), clocks)])
            entries = journal.with_op(keys & _ROW, Op.ENTER)
            far = [each.changes(journal, entries, slice(begin, stop)) for each in lookups]
            keys = np.unique(np.concatenate([keys, *far]))
        if begin < start:  # Only those with new rows can have new hits.
            keys = keys.compress(np.isin(keys >> 32, keys.compress(keys & _ROW >= start) >> 32))
        if not len(keys):
            return _NONE, _NONE
        since = 0 if expression.looks_a_step_back else since
        early, late = _Samples(journal, expression, np.sort(keys), since).rising_rows()
    return early[early & _ROW >= start], late[late & _ROW >= start]


def _has_every_clock(journal: Journal, start: int, stop: int) -> bool:
    """Whether an entity's age and time are always those on one of its own rows."""
    info = journal.info
    if Fact.AGEING not in info.knows or info.is_of_blocks:
        return False
    has_ended = info.ends_at_end_time and len(journal.rows_of(Op.END))
    if has_ended and len(journal.exited) < len(journal.entered):
        return False
    if info.just_in_time:
        return True
    cases = journal.counts(Op.CASE, _indexed(journal, Op.ENTER, start, stop))
    return bool(np.diff(cases).all())  # Each is alone in its case.


@dataclass
class _Screen:
    """Rules entities out by the parts of a condition that have one variable each.

    It tests the values on the rows as they lie, which is far cheaper than following each entity.
    An entity may be listed more than once.
    """

    journal: Journal
    attributes: frozenset[str]
    read: Callable[[str], Column]
    since: int  # Rows before this one are of earlier steps.
    has_every_clock: bool

    def may_hold(self, term: Term) -> Column | None:
        """The entities for which it may hold at some time, or None for all."""
        if tested := self._tested(term):
            return self._owners(*tested)
        if term.any_of and Fact.EVERY_ROW in self.journal.info.knows:
            parts = [each for each in map(self.may_hold, term.any_of) if each is not None]
            return np.concatenate(parts) if len(parts) == len(term.any_of) else None
        found = None
        for part in sorted(term.all_of, key=lambda each: bool(each.variables & _CLOCKS)):
            if (more := self.may_hold(part)) is not None:
                found = more if found is None else more.compress(np.isin(more, found))
                if not len(found):  # So the many clock rows are often not read.
                    break
        return found

    def always_holds(self, term: Term) -> Column:
        """Some entities for which it held before, and holds throughout."""
        if Fact.EVERY_ROW not in self.journal.info.knows or _needs_event(term):
            return _NONE
        if tested := self._tested(term):
            rows, holds = tested
            held = self._owners(rows, holds & (rows < self.since))
            return held.compress(~np.isin(held, self._owners(rows, ~holds)))
        if parts := [*map(self.always_holds, term.all_of)]:
            return reduce(lambda a, b: a.compress(np.isin(a, b)), parts)
        return np.concatenate([_NONE, *map(self.always_holds, term.any_of)])

    def _tested(self, term: Term) -> tuple[Column, Column] | None:
        """The rows that give its one variable a value, and whether it holds for each."""
        journal, name = self.journal, next(iter(term.variables), "")
        if _needs_event(term):
            rows = journal.with_op(self.read(_OWN_ROWS), Op.FIRE)
            values = journal.name_ranks.take(journal["member"].take(rows))
        elif len(term.variables) != 1:
            return None
        elif name in _CLOCK_COLUMNS and self.has_every_clock:
            rows = self.read(_OWN_ROWS)
            values = journal[_CLOCK_COLUMNS[name]].take(rows)
        elif name in self.attributes and not _is_count(journal, rows := self.read(name)):
            values = values_of(journal, rows)
        else:
            return None
        return rows, _holds(term, {name: values})

    def _owners(self, rows: Column, wanted: Column) -> Column:
        return self.journal["entity"].take(rows.compress(wanted))


def _is_count(journal: Journal, rows: Column) -> bool:
    return bool(len(rows)) and journal.row(rows[0]).member.role is Role.MULTILINK


class _Samples:
    """Rows sorted by entity, cut into visits: one entity's rows within one step."""

    def __init__(
        self, journal: Journal, expression: Expression, keys: Column, since: int = 0
    ) -> None:
        """An entity's rows before `since` make one visit, as only its state after them matters."""
        self.journal, self.expression = journal, expression
        self.rows, self.entity = keys & _ROW, keys >> 32
        self.op, self.member = (journal[name].take(self.rows) for name in ("op", "member"))
        if any(isinstance(each, Lookup) for each in expression.derived.values()):
            foreign = journal["entity"].take(self.rows) != self.entity  # They only mark a moment.
            self.op[foreign], self.member[foreign] = Op.OTHER.value, 0
        self.step = journal.counts(Op.FIRE, self.rows)
        self.is_first = np.hstack([True, self.entity[1:] != self.entity[:-1]])
        opens = np.hstack([True, self.step[1:] != self.step[:-1]])
        opens = (opens | (self.op == Op.EXIT.value)) & (self.rows >= since)
        self.first = np.flatnonzero(opens | self.is_first)
        self.last = np.hstack([self.first[1:], len(keys)]) - 1

    def rising_rows(self) -> tuple[Column, Column]:
        term, count = self.expression.whole, len(self.first)
        after = {
            name: self._after(name) for name in term.variables - self.expression.derived.keys()
        }
        before = {name: self._before(name, values) for name, values in after.items()}
        for name, (old, new) in self.derived().items():
            before[name], after[name] = old[self.first], new[self.last]
        entities = self.entity[self.first]
        for name, each in self.expression.derived.items():
            if isinstance(each, Lookup):
                # A clock has moved on by a visit's first row, and nothing else has changed.
                opening = self.rows[self.first] - (each.name not in CLOCKS)
                before[name] = each.at(self.journal, entities, np.maximum(opening, 0))
                before[name] *= each.asked is not Asked.TICKED
                after[name] = each.at(self.journal, entities, self.rows[self.last])
        if EVENT in after:  # So that each firing is a hit, also two in a row.
            before[EVENT] = np.full(count, -1.0)
        early, late = (np.broadcast_to(_holds(term, of), count) for of in (before, after))
        new_entity = self.is_first[self.first]
        early = early & ~new_entity
        earlier = np.hstack([False, late[:-1]]) & ~new_entity
        rises = early & ~earlier
        if EVENT in after:
            rises &= ~np.hstack([False, early[:-1]])
        keys = pair(self.entity, self.rows)
        return keys[self.first[rises]], keys[self.last[late & ~early]]

    def derived(self) -> dict[str, tuple[Column, Column]]:
        """Each derived attribute just before and just after each row."""
        derived, around = self.expression.derived, cache(self._around)
        return {
            name: each.values(self.is_first, around)
            for name, each in derived.items()
            if isinstance(each, Derivation)
        }

    def _around(self, name: str) -> tuple[Column, Column]:
        journal, rows = self.journal, self.rows
        if name in ("age", "time"):
            clock = getattr(clocks_of(journal).at(self.entity, rows), name)
            return clock, clock
        wanted = np.isin(self.member, _members(journal, self.expression, name), kind="table")
        wanted &= np.isin(self.op, [Op.INITIAL, Op.CHANGE]) & (
            journal["entity"][rows] == self.entity
        )
        values = np.full(len(rows), nan)
        values[wanted] = values_of(journal, rows[wanted])
        after = carried(values, wanted, self.is_first, nan)
        before = previous(after, self.is_first, nan)
        # The first change's old value also serves a trace that shows no initial values.
        unknown = wanted & (self.op == Op.CHANGE.value) & np.isnan(before)
        return np.where(unknown, journal["old"][rows], before), after

    def _before(self, name: str, after: Column) -> Column:
        if name in BUILT_IN:
            return after
        # The first change's old value also serves a trace that shows no initial values.
        before = np.where(self.is_first[self.first], nan, np.roll(after, 1))
        opening = self.rows[self.first]
        changes = np.isin(self.member[self.first], _members(self.journal, self.expression, name))
        changes &= (self.op[self.first] == Op.CHANGE.value) & np.isnan(before)
        return np.where(changes, self.journal["old"].take(opening), before)

    def _latest(self, wanted: Column) -> Column:
        """For each visit, the entity's latest wanted row as an index, or -1."""
        marks = np.where(wanted | self.is_first, np.arange(len(wanted)), 0)
        latest = np.maximum.accumulate(marks).take(self.last)
        return np.where(wanted.take(latest), latest, -1)

    def _after(self, name: str) -> Column:
        journal, rows = self.journal, self.rows
        if name in ("age", "time"):
            return self._clock(name)
        if name == "entity_id":
            return self.entity[self.last].astype("f8")
        if name in ("case_id", "case_seed"):
            case = journal.rows_of(Op.CASE)[journal.counts(Op.CASE, rows[self.last]) - 1]
            return journal["old" if name == "case_id" else "new"][case]
        if name == EVENT:
            fires = self.op[self.first] == Op.FIRE.value
            return np.where(fires, journal.name_ranks[self.member[self.first]], -1.0)
        wanted = np.isin(self.member, _members(journal, self.expression, name), kind="table")
        latest = self._latest(wanted)
        if _is_count(journal, rows[wanted]):
            totals = np.cumsum(size_changes(self.op) * wanted)
            at_entry = self._latest(wanted & (self.op == Op.INITIAL.value))
            return np.where(at_entry < 0, nan, totals[self.last] - totals[at_entry])
        values = np.full(len(rows), nan)
        values[wanted] = values_of(journal, rows[wanted])
        return np.where(latest < 0, nan, values.take(latest))

    def _clock(self, name: str) -> Column:
        """As it is when each visit's step is over."""
        journal, rows = self.journal, self.rows[self.last]
        ends = np.full(len(rows), len(journal))
        following = (Op.FIRE, self.step[self.last]), (Op.END, journal.counts(Op.END, rows))
        for op, index in following:
            if len(stops := journal.rows_of(op)):
                np.minimum(ends, stops.take(index, mode="clip"), out=ends, where=index < len(stops))
        clock = clocks_of(journal).at(self.entity[self.last], ends - 1)
        return clock.time if name == "time" else clock.age


def derived_at(
    journal: Journal, expression: Expression, entities: Column, rows: Column
) -> dict[str, Column]:
    """An expression's derived variables for some entities, each once its row has happened.

    The entities are in order of entry.
    """
    found = {
        name: each.at(journal, entities, rows)
        for name, each in expression.derived.items()
        if isinstance(each, Lookup)
    }
    if len(found) == len(expression.derived):
        return found
    start, stop = entry_row(journal, int(entities[0])) or 0, int(rows.max()) + 1
    index, lasts = IdIndex(), pair(entities, rows)
    index.extend(entities)
    parts = [lasts]  # Each ages up to its last row, whoever's that is.
    for first in range(start, stop, 1 << 20):
        part = slice(first, min(first + (1 << 20), stop))
        places = index.places(journal["entity"][part])
        theirs = np.flatnonzero(places >= 0)
        theirs = theirs[theirs + first < rows[places[theirs]]]
        parts.append(pair(entities[places[theirs]], theirs + first))
    keys = np.sort(np.concatenate(parts))
    with np.errstate(all="ignore"):
        derived = _Samples(journal, expression, keys).derived()
    return found | {name: after[keys.searchsorted(lasts)] for name, (_, after) in derived.items()}


def watch_text(
    journal: Journal, expression: Expression, entity: int, position: int, *, exact: bool = False
) -> str:
    """An expression's value for one entity at a position: as shown, or `exact` as recorded."""
    entity = expression.block or entity
    entered = entry_row(journal, entity)
    if entered is None or entered >= position:
        return "not entered"
    kind = journal.row(entered).member.kind
    if kind not in expression.kinds:
        return f"not about {kind}"
    past, case = history(journal, entity), journal.row(journal.case_start(entered))
    values: dict[str, Any] = dict(zip(("time", "age"), past.clock(position), strict=True))
    values |= {"entity_id": entity, "case_id": case.old, "case_seed": case.new, EVENT: -1}
    if step := journal.steps_at(position):
        fired = journal.row(journal.fire_row(step))
        values[EVENT] = journal.name_ranks[fired.member_id] if fired.entity == entity else -1
    if expression.derived:
        derived = derived_at(journal, expression, np.array([entity]), np.array([position - 1]))
        values |= {name: found[0] for name, found in derived.items()}
    shown = None
    for far in expression.derived.values():
        if isinstance(far, Lookup):
            named = (m for m in journal.members if m.role is not Role.MULTILINK)
            shown = next((m for m in named if m.name == far.name and m.role in VALUE_ROLES), None)
    for number, row in past.latest(position).items():
        member = journal.members[number]
        if member.name in expression.whole.variables and member.name not in BUILT_IN:
            many = member.role is Role.MULTILINK
            value = values_of(journal, np.array([row]))[0]
            values[member.name] = len(past.linked(number, position)) if many else value
            shown = None if many else member
    with np.errstate(all="ignore"):
        term = expression.whole
        result = float(term.formula({n: np.float64(values.get(n, nan)) for n in term.variables}))
    if result != result:
        return "unknown"
    if term.is_test:
        return "true" if result else "false"
    if shown and term.is_name:
        return (format_value if exact else display_value)(journal, shown, result)
    return format_number(result).removesuffix(".0")
