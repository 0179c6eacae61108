"""Getters, setters and identities."""

from functools import partial
from typing import Any

from omptrace.core.engine.codegen.links import touch_tallies
from omptrace.core.engine.codegen.program import (
    CAUSE,
    INLINING,
    RECORDING,
    SITE,
    Lines,
    Program,
    block,
    differs,
    inlined,
)
from omptrace.core.journal import Op
from omptrace.core.model import types
from omptrace.core.model.declarations import Attribute, Function, Identity
from omptrace.core.model.kinds import EntityKind, Field

_QUICK_INT = 2**30 - 1  # Python compares larger ones slowly.
_UNLESS_LINKED = block(
    "if site < 0 and self._om_active:",
    [
        "frame = getframe(1)",
        "try: site = sites[id(frame.f_code) + frame.f_lasti]",
        "except KeyError: site = run.site_of_frame(frame)",
    ],
)


def add_reactions(program: Program, kind: EntityKind) -> None:
    for field in kind.fields.values():
        if not isinstance(field.declaration, Identity):
            continue
        lines = partial(evaluate, program, field)
        alone = None if field.is_link else partial(lines, inline=True)
        for near in field.inputs:
            program.react(near, field.order, lines, alone=alone)
        for link, far in field.linked:
            program.react(far, field.order, partial(_evaluate_across, program, field, link))


def evaluate(
    program: Program, identity: Field, owner: str = "self", *, inline: bool = False
) -> Lines:
    return program.store(identity, result(program, identity, owner), owner, inline=inline)


def result(program: Program, identity: Field, owner: str = "self") -> str:
    """An expression for the value that an identity should have."""
    if identity.source:
        return f"{owner}.{identity.source.slot}"
    assert identity.function is not None
    if not is_scanned(identity):
        call, own = f"{program.value(identity.function)}({owner})", plain(program, identity, owner)
        return f"({own} if {INLINING} else {call})" if own else call
    function = _null_safe(identity.function, identity) if identity.linked else identity.function
    call = f"{program.function(identity.kind, function)}({owner})"
    if identity.type is bool:
        return f"bool({call})"
    return f"run.coerce({owner}, {program.value(identity)}, {call})"


def plain(program: Program, identity: Field, owner: str = "self") -> str:
    """A translated identity's expression, if that calls nothing and so can have no fault."""
    code = program.model.translated
    if not code or not identity.function:
        return ""
    return str(code.expression_of(identity.function, owner, program.value(code.namespace)))


def is_scanned(field: Field) -> bool:
    """Whether it is an identity written in Python, whose result nobody has converted."""
    declared = field.declaration
    return isinstance(declared, Identity) and bool(field.function) and declared.depends is None


def is_assignable(field: Field) -> bool:
    if field in field.kind.lifecycle:
        return False
    return isinstance(field.declaration, Attribute) or (field.is_link and not field.many)


def write_functions(program: Program, kind: EntityKind) -> None:
    for field in kind.fields.values():
        new = f"new: {program.type_of(field)}"
        if not field.many:
            program.method("set", field, kind, _setter(program, field), new, CAUSE, SITE)
        if field.key and is_assignable(field):
            program.method("assign", field, kind, _assignment(program, field), new, SITE)
        if field.key and (checks := _read_checks(program, field)):
            body = [f"value = self.{field.slot}", *checks, "return value"]
            program.method("get", field, kind, body)


def _evaluate_across(program: Program, identity: Field, link: Field) -> Lines:
    assert link.inverse is not None
    return program.each_linked(link.inverse, evaluate(program, identity, "other"))


def _setter(program: Program, field: Field) -> Lines:
    return [f"old = self.{field.slot}", *block(f"if {_differs(field)}:", _change(program, field))]


def _change(program: Program, field: Field) -> Lines:
    body = block("if self._om_active:", active_change(program, field))
    return body + block("else:", _put(program, field) + program.reaction_lines(field, active=False))


def active_change(program: Program, field: Field) -> Lines:
    """From `old` to `new`."""
    return program.before_change(field) + _put(program, field) + program.on_change(field, "site")


def _put(program: Program, field: Field) -> Lines:
    moves = ["delta = new - old", program.rounding("delta")] * (field.name == "time")
    return [f"self.{field.slot} = new", *moves]


def _assignment(program: Program, field: Field) -> Lines:
    name, lines = program.value(field.name), []
    if program.model.verify_attribute_modification:
        lines.append(f"if run.calculating: run.refuse_assignment(self, {name}, new)")
    lines += _type_check(program, field)
    if field.type is types.Time:
        lines.append(program.rounding("new"))
    setter = program.name("set", field)
    if not field.recorded:  # Time or age.
        moved = program.record(
            Op.AGE, field.kind, cause="run.cause", old="self._age", new="self._time"
        )
        active = block("if self._om_active:", [moved, "run.aged_to = nan"])
        return [
            *lines,
            *touch_tallies(program, field.kind),
            f"{setter}(self, new, run.cause)",
            *active,
        ]
    change = [
        *([] if program.translated else block(f"if {RECORDING}:", _UNLESS_LINKED)),
        "cause = run.cause",
        *inlined(_change(program, field), f"{setter}(self, new, cause, site)"),
    ]
    return [*lines, f"old = self.{field.slot}", *block(f"if {_differs(field)}:", change)]


def _differs(field: Field) -> str:
    return differs(field, "old", "new")


def _type_check(program: Program, field: Field) -> Lines:
    if field.inverse:
        target = field.inverse.kind
        wrong = f"new is not None and new.__class__ is not {program.name('Kind', target)}"
        expected = program.value(f"a {target.name} or None")
        return [f"if {wrong}: run.refuse_value(self, {program.value(field.name)}, new, {expected})"]
    if not getattr(field.declaration, "checked", True):
        return []
    exact = float if field.type is types.Time else field.type
    wrong = f"new.__class__ is not {program.value(exact)}"
    if exact is int:
        is_small = f"new < {_QUICK_INT} and new > {-_QUICK_INT}"
        wrong += f" or not ({is_small} or {-types.LARGEST_INT} <= new <= {types.LARGEST_INT})"
    return [f"if {wrong}: new = run.coerce(self, {program.value(field)}, new)"]


def _read_checks(program: Program, field: Field) -> Lines:
    lines = []
    if field.time_like and program.model.verify_timelike_attribute_access:
        lines.append(
            f"if run.calculating: run.refuse_read(self, {program.value(field.name)}, value)"
        )
    elif program.watch_reads and field.recorded:
        number = "len(value)" if field.many else program.number(field, "value")
        lines.append(f"if run.calculating: run.watch_read(self, {program.value(field)}, {number})")
    if field.is_link and not field.many and (reach := program.reach("value")):
        lines += block("if value is not None:", reach)
    return lines


class _Zeros:
    """What an identity reads through a null link."""

    def __init__(self, kind: EntityKind) -> None:
        vars(self).update(
            (field.key, None if field.is_link else types.zero(field.type))
            for field in kind.fields.values()
        )

    def __bool__(self) -> bool:
        return False


class _WithZeros:
    def __init__(self, entity: Any, zeros: dict[str, _Zeros]) -> None:
        self._entity, self._zeros = entity, zeros

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._entity, name)
        return self._zeros.get(name) if value is None else value


def _null_safe(function: Function, identity: Field) -> Function:
    zeros = {link.key: _Zeros(far.kind) for link, far in identity.linked}

    def call(entity: Any) -> Any:
        try:
            return function(entity)
        except AttributeError as error:
            if error.obj is not None:
                raise
        return function(_WithZeros(entity, zeros))

    return call
