"""Reciprocal links, aggregates over multilinks, and entity sets."""

from functools import partial

from omptrace.core.engine.codegen.program import Lines, Program, When, block
from omptrace.core.model.derivation import AGGREGATES
from omptrace.core.model.kinds import PLAIN_GROUP, Field, Kind, KindSet


def add_reactions(program: Program, kind: Kind) -> None:
    for known in kind.fields.values():
        if known.is_link and not known.many:
            program.react(known, known.order, partial(_reciprocate, program, known))
        elif _is_aggregate(known):
            assert known.observed is not None
            afresh = f"{program.name('aggregate', known)}(self, cause)"
            program.react(known.observed, known.order, [afresh].copy)
            if known.noted:
                program.react(known.noted, known.order, partial(_adjust, program, known))
    for members in kind.sets:
        place = [f"{program.name('place', members)}(self)"]
        for known in filter(None, {*members.dimensions, members.filter, members.order}):
            program.react(known, (PLAIN_GROUP, members.name), place.copy, When.ACTIVE)


def write_functions(program: Program, kind: Kind) -> None:
    for known in kind.fields.values():
        if known.many:
            program.define("changed", known, "self, cause", program.reaction_lines(known, True))
            program.define("attach", known, "self, other, cause", _attach(program, known, "other"))
            program.define("detach", known, "self, other, cause", _detach(program, known, "other"))
        elif _is_aggregate(known):
            program.define("aggregate", known, "self, cause", _aggregate(program, known))
    for members in kind.sets:
        program.define("place", members, "self", _place(program, members))


def leave_set(program: Program, members: KindSet) -> Lines:
    slot = f"self.{program.name('_om_place', members)}"
    return block(
        f"if {slot} is not None:", [f"keys, key = {slot}", "keys.remove(key)", f"{slot} = None"]
    )


def _is_aggregate(known: Field) -> bool:
    return known.derived is not None and known.derived.function in AGGREGATES


def _reciprocate(program: Program, link: Field) -> Lines:
    return [
        *block("if old is not None:", _detach(program, link, "old")),
        *block("if new is not None:", _attach(program, link, "new")),
    ]


def _attach(program: Program, end: Field, other: str) -> Lines:
    back = end.inverse
    assert back is not None
    if back.many:
        return [*program.reach(other), f"{other}.{back.slot}.insert(self, cause)"]
    return [*program.reach(other), f"{program.name('set', back)}({other}, self, cause)"]


def _detach(program: Program, end: Field, other: str) -> Lines:
    back = end.inverse
    assert back is not None
    if back.many:
        return [*program.reach(other), f"{other}.{back.slot}.erase(self, cause)"]
    cut = f"if {other}.{back.slot} is self: {program.name('set', back)}({other}, None, cause)"
    return [*program.reach(other), cut]


def _aggregate(program: Program, known: Field) -> Lines:
    assert known.derived and known.observed
    if known.noted is None:
        return program.store(known, f"len(self.{known.observed.slot})")
    item, zero = f"other.{known.noted.slot}", program.value(known.initial)
    if known.derived.function == "sum_over":
        total = program.narrowed(known, f"total + {program.narrowed(known, item)}")
        summing = program.each_linked(known.observed, [f"total = {total}"])
        return [f"total = {zero}", *summing, *program.store(known, "total")]
    gathering = program.each_linked(known.observed, [f"items.append({item})"])
    best = f"{known.derived.function[:3]}(items, default={zero})"
    return ["items = []", *gathering, *program.store(known, best)]


def _adjust(program: Program, known: Field) -> Lines:
    """What a change in one member does to each aggregate that it is in."""
    assert known.derived and known.observed and known.observed.inverse
    current = f"other.{known.slot}"
    if known.derived.function == "sum_over":
        raised = program.intermediate(known, f"{current} + new")
        lines = program.store(known, f"{raised} - old", "other")
    else:
        better = "<" if known.derived.function == "min_over" else ">"
        lines = [
            *block(f"if new {better} {current}:", program.store(known, "new", "other")),
            f"elif old == {current}: {program.name('aggregate', known)}(other, cause)",
        ]
    return program.each_linked(known.observed.inverse, lines)


def _place(program: Program, members: KindSet) -> Lines:
    cell = ", ".join(f"self.{dimension.slot}" for dimension in members.dimensions)
    key = f"(self.{members.order.slot}, self._entity_id)" if members.order else "self._entity_id"
    join = [
        f"keys = {program.name('cells', members)}[({cell})].keys",
        f"key = {key}",
        "keys.add(key)",
        f"self.{program.name('_om_place', members)} = (keys, key)",
    ]
    if members.filter:
        join = block(f"if self.{members.filter.slot}:", join)
    return leave_set(program, members) + join
