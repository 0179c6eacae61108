"""Reciprocal links, and aggregates over multilinks."""

from functools import partial

from omptrace.core.engine.codegen.program import CAUSE, Lines, Program, block, inlined
from omptrace.core.model.derivation import AGGREGATES
from omptrace.core.model.kinds import EntityKind, Field
from omptrace.core.model.tallies import SMALL, Aggregation


def add_reactions(program: Program, kind: EntityKind) -> None:
    for field in kind.fields.values():
        if field.is_link and not field.many:
            program.react(field, field.order, partial(_reciprocate, program, field))
        elif _is_aggregate(field):
            assert field.observed is not None
            program.react(field.observed, field.order, partial(_afresh, program, field))
            if field.noted:
                program.react(field.noted, field.order, partial(_adjust, program, field))
    for field in tallied(program, kind):
        program.react(field, (0, 0, ""), partial(_touch, program, field))


def write_functions(program: Program, kind: EntityKind) -> None:
    for field in kind.fields.values():
        if field.many:
            assert field.inverse is not None
            other = f"other: {program.type_of(field.inverse.kind)}"
            program.method("changed", field, kind, program.reaction_lines(field, True), CAUSE)
            program.method("attach", field, kind, _attach(program, field, "other"), other, CAUSE)
            program.method("detach", field, kind, _detach(program, field, "other"), other, CAUSE)
        elif _is_aggregate(field):
            program.method("aggregate", field, kind, _aggregate(program, field), CAUSE)


def tallied(program: Program, kind: EntityKind) -> list[Field]:
    """The attributes of a kind that are aggregated."""
    fields = (field for each in program.kinds for field in each.fields.values())
    noted = (field.noted for field in fields if _is_aggregate(field))
    return list(dict.fromkeys(field for field in noted if field and field.kind is kind))


def touch_tallies(program: Program, kind: EntityKind) -> Lines:
    """What must go with any change to an entity that its setters do not see."""
    return [line for field in tallied(program, kind) for line in _touch(program, field)]


def _touch(program: Program, field: Field) -> Lines:
    return [
        f"for tally, slot in self.{program.name('_om_tallies', field)}: tally.touched.add(slot)"
    ]


def _is_aggregate(field: Field) -> bool:
    return field.derived is not None and field.derived.function in AGGREGATES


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


def _afresh(program: Program, field: Field) -> Lines:
    return inlined(_aggregate(program, field), f"{program.name('aggregate', field)}(self, cause)")


def _aggregate(program: Program, field: Field) -> Lines:
    assert field.derived and field.observed
    if field.noted is None:
        return program.store(field, f"len(self.{field.observed.slot}.slot_of)")
    item, zero = f"other.{field.noted.slot}", program.value(field.initial)
    function, members = field.derived.function, f"self.{field.observed.slot}"
    if function == "sum_over":
        total = program.narrowed(field, f"total + {program.narrowed(field, item)}")
        walk = [f"total = {zero}", *program.each_linked(field.observed, [f"total = {total}"])]
    else:
        walk = ["items = []", *program.each_linked(field.observed, [f"items.append({item})"])]
        walk.append(f"total = {function[:3]}(items, default={zero})")
    watchers = program.name("_om_tallies", field.noted)
    how = Aggregation(function, field.noted.slot, watchers, field.initial, field.derived.convert)
    large, aged_to = f"len({members}.slots) > {SMALL}", "None"
    if program.model.just_in_time:  # The walk ages every member, so one is due at each time.
        large += f" and run.now in ({members}.aged_to, -inf)"
        aged_to = "None if run.now == -inf else run.now"
        walk.append(f"{members}.aged_to = run.now")
    return [
        f"total = {members}.tally({program.value(how)}).result({aged_to}) if {large} else None",
        *block("if total is None:", walk),
        *program.store(field, "total"),
    ]


def _adjust(program: Program, field: Field) -> Lines:
    """What a change in one member does to each aggregate that it is in."""
    assert field.derived and field.observed and field.observed.inverse
    current = f"other.{field.slot}"
    if field.derived.function == "sum_over":
        raised = program.intermediate(field, f"{current} + new")
        lines = program.store(field, f"{raised} - old", "other")
    else:
        better, worse = ("<", ">") if field.derived.function == "min_over" else (">", "<")
        lines = [
            *block(f"if new {better} {current}:", program.store(field, "new", "other")),
            f"elif old == {current} and new {worse} old:",
            f"    {program.name('aggregate', field)}(other, cause)",
        ]
    return program.each_linked(field.observed.inverse, lines)
