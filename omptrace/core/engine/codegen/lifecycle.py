"""Allocating, initializing, entering and exiting an entity."""

from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from omptrace.core.engine.codegen import attributes, events, links, sets, tables
from omptrace.core.engine.codegen.program import (
    CAUSE,
    LAST_ROW,
    RECORDING,
    SITE,
    Lines,
    Program,
    block,
)
from omptrace.core.engine.codegen.timers import timers_of
from omptrace.core.journal import Op
from omptrace.core.journal.schema import birth_ref
from omptrace.core.model.declarations import Identity
from omptrace.core.model.kinds import EntityKind, Field, KindEvent
from omptrace.core.model.scan import refusal
from omptrace.core.model.types import Time


def write_functions(program: Program, kind: EntityKind) -> None:
    program.define("allocate", kind, f"zeroed: bool = True, {SITE}", _allocate(program, kind))
    program.define("null", kind, "", _null(program, kind))
    program.method("initialize", kind, kind, _initialize(program, kind))
    program.method("enter", kind, kind, _enter(program, kind))
    program.method("announce", kind, kind, _announce(program, kind), CAUSE)
    program.method("exit", kind, kind, _exit(program, kind), SITE)


def engine_slots(program: Program, kind: EntityKind) -> dict[str, str]:
    """The slots that are not attributes, and an expression for the first value of each."""
    slots = {"_om_active": "False", "_om_entered": "False", "_om_initialized": "False"}
    slots["_om_site"] = "-1"  # Where it was created, until it enters.
    slots["_om_marks"] = "0"
    for event in kind.events:
        slots[program.name("_om_entry", event)] = "no_entry"
        if event.declaration and event.declaration.memory:
            slots[program.name("_om_memory", event)] = "0"
    slots |= {program.name("_om_due", timer): "inf" for timer in kind.timers}
    slots |= {program.name("_om_place", members): "None" for members in kind.sets}
    slots |= tables.slots(program, kind)
    return slots | {key: f"{program.value(e.factory)}()" for key, e in kind.unrecorded.items()}


def slot_types(program: Program, kind: EntityKind) -> dict[str, str]:
    """Every slot of a kind, and the annotation for what it holds."""
    by_first = {"False": "bool", "no_entry": "Entry", "inf": "float", "0.0": "float"}
    slots = {
        slot: "int" if first.lstrip("-").isdecimal() else by_first.get(first, "object")
        for slot, first in engine_slots(program, kind).items()
    }
    slots |= {field.slot: program.type_of(field) for field in kind.fields.values()}
    return slots | dict.fromkeys(tally_slots(program, kind), "object")


def tally_slots(program: Program, kind: EntityKind) -> list[str]:
    """These outlive the entity, because a multilink may still hold its memory."""
    return [program.name("_om_tallies", field) for field in links.tallied(program, kind)]


def _by_name(kind: EntityKind) -> list[Field]:
    return sorted(kind.fields.values(), key=lambda field: field.name)


def _initial_values(program: Program, kind: EntityKind) -> Lines:
    """As in OpenM++, a link that was set earlier is forgotten at this end only."""
    lines = []
    for field in (field for field in kind.fields.values() if not field.many):
        initial = "None" if field.is_link else program.value(field.initial)
        lines.append(f"self.{field.slot} = {initial}")
        if field.type is Time and field.initial:
            lines.append(program.rounding(f"self.{field.slot}"))
    return lines


def _zeros(program: Program, fields: Iterable[Field]) -> Lines:
    return [
        f"self.{field.slot} = {program.value(field.zero)}" for field in fields if not field.many
    ]


def _allocate(program: Program, kind: EntityKind) -> Lines:
    """C++'s `new P()` or, if not `zeroed`, `new P`, which leaves plain numbers as they were."""
    cls, fields = program.name("Kind", kind), kind.fields.values()
    slots = engine_slots(program, kind)
    lines = [f"self = new_object({cls})"]
    lines += [f"self.{slot} = ()" for slot in tally_slots(program, kind)]
    multilinks = [f"self.{f.slot} = {program.name('Multilink', f)}(self)" for f in fields if f.many]
    if program.model.recycles_entities:
        renewed = dict(slots)
        for key, each in kind.unrecorded.items():
            if each.renew:
                renewed[key] = f"{program.value(each.renew)}(self.{key}, {slots[key]})"
        keeping = [
            *(f"self.{key} = {renewed[key]}" for key in kind.unrecorded),
            *_zeros(program, (field for field in fields if field.type not in (bool, int, float))),
            *multilinks,
            "return self",
        ]
        reuse = [f"self: {cls} = {cls}._om_spare.pop()", *links.touch_tallies(program, kind)]
        lines = block(f"if {cls}._om_spare:", reuse) + block("else:", [*lines, "zeroed = True"])
    lines += [f"self.{s} = {first}" for s, first in slots.items() if s not in kind.unrecorded]
    lines.append("self._om_site = site")
    lines += block("if not zeroed:", keeping) if program.model.recycles_entities else []
    lines += [f"self.{key} = {slots[key]}" for key in kind.unrecorded]
    values = _zeros(program, fields) if program.translated else _initial_values(program, kind)
    return [*lines, *multilinks, *values, "return self"]


def _null(program: Program, kind: EntityKind) -> Lines:
    """The entity that translated identities read through a null link: all follows from zeros."""
    if not program.translated:
        return []
    read = {far for each in program.kinds for f in each.fields.values() for _, far in f.linked}
    read = read.union(*(far.upstream() for far in read))
    steps = [(field, attributes.evaluate(program, field)) for field in _identities(kind)]
    for stage in (program.starts, program.resets):
        steps += [(field, stage[field]()) for field in kind.in_reaction_order() if field in stage]
    lines = [f"self = run.null_entities[{program.value(kind.name)}]", "cause = run.cause"]
    for field, step in steps:
        # Zeros may be nonsense to an identity. That matters only if it is read in this way.
        if field in read:
            lines += step
        else:
            lines += [*block("try:", step), "except Exception: pass"]
    return lines


def _initialize(program: Program, kind: EntityKind) -> Lines:
    touch = links.touch_tallies(program, kind)
    lines = _initial_values(program, kind) + touch
    for key, each in kind.unrecorded.items():
        if each.restarts:
            lines.append(f"self.{key} = {program.value(each.factory)}()")
    lines += [
        "number, time = run.new_entity(self)",
        "self._om_initialized = True",
        "self._case_id = run.case_id",
        "self._case_seed = run.case_seed",
        "cause = run.cause",
    ]
    if program.model.keeps_quirks:
        lines += _start_from_infinity(program, kind)
    else:
        lines += ["self._entity_id = number", "self._time = time"]
    # A first pass in dependency order, so that no Python function sees an input still at zero.
    for field in _in_dependency_order(kind):
        lines.append(f"self.{field.slot} = {attributes.result(program, field)}")
    lines += touch
    for field in kind.in_reaction_order():
        if field in program.starts:
            lines += program.starts[field]()
        elif field in program.clock_starts and not program.model.keeps_quirks:
            lines += program.clock_starts[field]()
    return lines + _evaluate_identities(program, kind)


def _start_from_infinity(program: Program, kind: EntityKind) -> Lines:
    """OpenM++ gives the id and the clocks their first values by changes, which have effects."""
    lines = []
    for name, value in (("entity_id", "number"), ("time", "time"), ("age", "0.0")):
        field = kind.fields[name]
        if not program.reaction_lines(field, active=False):
            lines.append(f"self.{field.slot} = {value}")
            continue
        if field.type is Time:
            lines.append(f"self.{field.slot} = {program.value(program.model.infinite_time)}")
        lines.append(f"{program.name('set', field)}(self, {value}, cause)")
    return lines


def _in_dependency_order(kind: EntityKind) -> list[Field]:
    graph = {field: field.inputs for field in _by_name(kind) if attributes.is_scanned(field)}
    try:
        return [field for field in TopologicalSorter(graph).static_order() if field in graph]
    except CycleError as error:
        cycle = error.args[1]
        names = " → ".join(field.name for field in cycle)
        raise refusal(cycle[0].site, f"these identities depend on themselves: {names}.") from None


def _identities(kind: EntityKind) -> list[Field]:
    return [field for field in kind.in_reaction_order() if isinstance(field.declaration, Identity)]


def _evaluate_identities(program: Program, kind: EntityKind) -> Lines:
    return [line for field in _identities(kind) for line in attributes.evaluate(program, field)]


def _enter(program: Program, kind: EntityKind) -> Lines:
    lines = ["run.admit(self)", "cause = run.cause"]
    for field in kind.in_reaction_order():
        if field in program.resets:
            lines += program.resets[field]()
    lines += links.touch_tallies(program, kind)
    lines += _evaluate_identities(program, kind)
    lines += [f"{program.name('place', members)}(self)" for members in kind.sets]
    lines += tables.enter(program, kind)
    lines += [
        "self._om_active = self._om_entered = True",
        f"if {RECORDING}: cause = {program.name('announce', kind)}(self, cause)",
        "self._om_site = -1",
    ]
    lines += tables.count_in_lifecycle(program, kind, 0)
    by_name = sorted(kind.events, key=lambda event: event.name)  # The order shows under Modgen.
    return lines + _mark_dirty(program, by_name)


def _mark_dirty(program: Program, events: Iterable[KindEvent]) -> Lines:
    return [line for event in events for line in program.mark_dirty(event, "self", "cause")]


def _announce(program: Program, kind: EntityKind) -> Lines:
    """Record the ENTER row, whose number is returned, and the values that follow it."""
    birth = f"{birth_ref(0)} - self._om_site"
    lines = [
        program.record(Op.ENTER, kind, ref=birth, old="self._age", new="self._time"),
        f"cause = {LAST_ROW}",
    ]
    for field in _by_name(kind):
        if field.many:
            lines.append(f"self.{field.slot}.record_initial(cause)")
        elif field.recorded:
            value = program.number(field, f"self.{field.slot}")
            lines.append(program.record(Op.INITIAL, field, new=value))
    lines += [line for timer in timers_of(program, kind) for line in timer.announce()]
    return [*lines, "return cause"]


def _exit(program: Program, kind: EntityKind) -> Lines:
    leaving = [
        program.record(Op.EXIT, kind, ref="site", old="self._age", new="self._time"),
        f"cause = {LAST_ROW}",
    ]
    for members in kind.sets:
        leaving += sets.leave(program, members)
    leaving += tables.leave(program, kind)
    for event in kind.events:
        slot = f"self.{program.name('_om_entry', event)}"
        cancel = program.record(Op.CANCEL, event, ref="entry[4]", old="entry[0]", new="inf")
        leaving += [f"entry = {slot}", f"{slot} = no_entry"]
        leaving += block("if entry[5] is not None:", ["entry[5] = None", cancel])
    if program.model.keeps_quirks and events.dirties_while_calculating(program.model):
        # Cancelled events stand among the dirty ones, and so decide which is next in line.
        leaving += _mark_dirty(program, kind.events)
    leaving.append("self._om_active = False")
    lines = ["run.dismiss(self)", "cause = run.cause", *block("if self._om_active:", leaving)]
    ends = [field for field in _by_name(kind) if field.is_link]
    lines += [f"{program.name('set', end)}(self, None, cause)" for end in ends if not end.many]
    lines += [f"self.{end.slot}.erase_all(cause)" for end in ends if end.many]
    return lines + ["departed.append(self)"] * program.model.recycles_entities
