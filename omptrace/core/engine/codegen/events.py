"""Dirtying, recalculating and firing events, and the ageing that comes first."""

from functools import partial
from math import inf

from omptrace.core.engine.codegen import attributes, marks, tables, timers
from omptrace.core.engine.codegen.program import (
    CAUSE,
    INLINING,
    LAST_ROW,
    RECORDING,
    TIME,
    Lines,
    Program,
    When,
    block,
    event_bit,
    inlined,
)
from omptrace.core.engine.recorder import FLAG_SHIFT
from omptrace.core.journal import Flag, Op
from omptrace.core.journal.tables import PushedIn
from omptrace.core.model.kinds import PLAIN_GROUP, EntityKind, Field, KindEvent
from omptrace.core.model.model import Model
from omptrace.core.ordering import OPENMPP

_BEFORE_ALL = -(2**81)  # Puts a dirty key before that of any event.
_OWN_ID = "entity = self._entity_id"
# An entry needs a number even with no row, so that no two keys are equal.
_NUMBER_ENTRY = [f"if {RECORDING}: row = {LAST_ROW}", "else: row = run.serial = run.serial + 1"]
_RECALCULATE_DIRTY = [
    "if len(dirty) == 1:",
    "    calculate, other, cause = dirty.popitem()[1]",
    "    calculate(other, cause)",
    "else: run.recalculate_in_order()",
]
_GROW_EVERYONE = [
    *block("for other in reversed(present):", ["if other._time < time: other._om_grow(time, row)"]),
    "run.aged_to = time",
]
GROW_EVERYONE = block(f"def grow_everyone({TIME}, row: int):", _GROW_EVERYONE)


def add_reactions(program: Program, kind: EntityKind) -> None:
    for event in kind.events:
        order = (PLAIN_GROUP, 0, f"{kind.name}::om_{event.name}_om_event")
        for near in event.inputs:
            at_once = None
            if program.has_marks:  # The order in which they are dirtied does not show.
                readers = [each for each in kind.events if near in each.inputs]
                at_once = readers * (event is readers[0])
            program.react(near, order, partial(program.dirty, event, at_once=at_once), When.ACTIVE)
        for link, far in event.linked:
            program.react(far, order, partial(_dirty_across, program, event, link), When.ACTIVE)


def write_functions(program: Program, kind: EntityKind) -> None:
    program.method("grow", kind, kind, _grow(program, kind, PushedIn.AGEING), TIME, CAUSE)
    if ages_silently(program, kind):
        program.method("age", kind, kind, _grow(program, kind), TIME)
    program.method("catch_up", kind, kind, _catch_up(program, kind))
    for event in kind.events:
        program.method("calculate", event, kind, _calculate(program, event), CAUSE)
        moved = [_OWN_ID, *_queue(program, event, "bits")]
        program.method("queue", event, kind, moved, TIME, CAUSE, "bits: int = 0")
        program.define("fire", event, "entry: Entry", _fire(program, event))


def ages_silently(program: Program, kind: EntityKind) -> bool:
    """Whether ageing only adds to clocks and durations that nothing else looks at."""
    return all(
        reaction.when is When.BEFORE_ENTRY or (reaction.grows and program.is_silent(reaction.grows))
        for reaction in program.reactions[kind.fields["time"]]
    )


def dirties_while_calculating(model: Model) -> bool:
    """Whether OpenM++'s rules for what a time function dirties are needed."""
    return bool(model.compiler) and time_functions_dirty(model)


def time_functions_dirty(model: Model) -> bool:
    """Whether one can dirty an event, by assigning or by ageing someone."""
    if not model.verify_attribute_modification:
        return True
    watched: list[Field] = []
    for kind in model.kinds if model.just_in_time else ():
        watched += (each for event in kind.events for each in event.all_inputs)
        watched += kind.timers
        watched += filter(None, (each.observed and each.observed.condition for each in kind.timers))
    return any(field.time_like for field in watched)


def _dirty_across(program: Program, event: KindEvent, link: Field) -> Lines:
    assert link.inverse is not None
    dirty = block("if other._om_active:", program.dirty(event, "other"))
    if program.model.keeps_quirks:  # OpenM++ does not ask whether the other has entered.
        key = program.dirty_key(event, "other")
        check = f"(run.check_dirtied_early, (other, {key}, other._om_initialized), cause)"
        early = f"dirty.setdefault({_BEFORE_ALL} + {key}, {check})"
        dirty += block("elif not other._om_entered:", [early])
    return program.each_linked(link.inverse, dirty)


def _grow(program: Program, kind: EntityKind, pushed_in: PushedIn = PushedIn.OWN_AGEING) -> Lines:
    """Age an active entity to a later `time`."""
    clock = kind.fields["time"]
    if ages_silently(program, kind):
        program.ageing = pushed_in
        notices = program.before_change(clock)
        growth = [line for r in program.reactions_to(clock) if r.grows for line in r.lines()]
        program.ageing = PushedIn.CHANGE
        return [
            "delta = time - self._time",
            program.rounding("delta", is_positive=True),
            *notices,
            "self._time = time",
            *growth,
        ]
    has_tables = any(each.tables for each in program.kinds)
    recorded = [
        program.record(Op.AGE, kind, old="run.age_at(self, time)", new="time"),
        "count = len(rows)",
        *["pushed = len(increments)"] * has_tables,
        f"before, run.cause = run.cause, {LAST_ROW}",  # For the entities that it reaches.
        f"{program.name('set', clock)}(self, time, run.cause)",
        "run.cause = before",
        "if len(rows) == count: rows.pop()",  # Ageing with no effect is derived, not stored.
        *["if len(increments) > pushed: run.pushed_in_ageing(pushed)"] * has_tables,
    ]
    change = ["old, new = self._time, time", *attributes.active_change(program, clock)]
    unrecorded = inlined(change, f"{program.name('set', clock)}(self, time, -1)")
    return block(f"if {RECORDING}:", recorded) + block("else:", unrecorded)


def _age_silently(program: Program, kind: EntityKind, *, begins_step: bool = False) -> Lines:
    program.begins_step = begins_step
    lines = _grow(program, kind)
    program.begins_step = False
    return inlined(lines, f"{program.name('age', kind)}(self, time)")


def _catch_up(program: Program, kind: EntityKind) -> Lines:
    """The usual way in which a reached entity is aged; the run knows the others."""
    if not ages_silently(program, kind):
        return ["run.catch_up(self)"]
    flags = f"(run.calculating and {Flag.CALCULATING.value << FLAG_SHIFT})"
    row = program.record(Op.AGE, kind, cause="run.cause", old="self._age", new="time", flags=flags)
    return [
        "time = run.now",
        *block("if time > self._time and self._om_active:", [*_age_silently(program, kind), row]),
        "else: run.catch_up(self)",
    ]


def _fire(program: Program, event: KindEvent) -> Lines:
    kind, model = event.kind, program.model
    lines = [
        f"self: {program.type_of(kind)} = entry[6]",
        "time = entry[0]",
        "run.subject = entity = entry[8]",
        "entry[5] = None",
        *block(f"if {INLINING}:", marks.BEGIN) * program.has_marks,
    ]
    if model.modgen_rules:
        lines.append("run.current_time = time")
    # OpenM++ heeds the option only when it ages just in time.
    travels = model.allow_time_travel and (model.just_in_time or not model.keeps_quirks)
    past = [] if travels else ["run.refuse_past(entry)"]
    everyone = inlined(_GROW_EVERYONE, "grow_everyone(time, row)")

    def announce(age: str) -> Lines:
        row = program.record(
            Op.FIRE, event, entity="entity", cause="entry[4]", ref="entry[4]", old=age, new="time",
            flags=f"run.fire_flags << {FLAG_SHIFT}" if program.forkable else "",
        )  # fmt: skip
        return [row, f"row = {LAST_ROW}", f"if {RECORDING}: run.cause = row"]

    if ages_silently(program, kind):
        lines += block("if time > self._time:", _age_silently(program, kind, begins_step=True))
        lines += block("elif time < self._time:", past) + announce("self._age")
        if not model.just_in_time:
            lines += block("if len(entities) > 1 and time != run.aged_to:", everyone)
    else:
        lines += block("if time < self._time:", past) + announce("run.age_at(self, time)")
        if model.just_in_time:
            lines.append(f"if time > self._time: {program.name('grow', kind)}(self, time, row)")
        else:
            lines += block("if time != run.aged_to:", everyone)
    if travels:  # The entity's clock stays where it is, which FIRE cannot say.
        stays = program.record(Op.AGE, kind, cause="row", old="self._age", new="self._time")
        lines += block("if time < self._time:", [stays, "time = self._time"])
    if counter := kind.event_counter:
        lines += ["cause = row", *program.store(counter, f"self.{counter.slot} + 1")]
    lines += tables.count_event(program, event)
    if event.declaration is None:
        lines += timers.implement(program, kind)
    else:
        memory = f", self.{program.name('_om_memory', event)}" if event.declaration.memory else ""
        lines.append(f"{program.function(kind, event.declaration.implement)}(self{memory})")
    return lines + _recalculate(program, event)


def _recalculate(program: Program, event: KindEvent) -> Lines:
    """The event that fired is always recalculated. Mostly there is nothing to sort it among."""
    own = [f"{program.name('calculate', event)}(self, row)"]
    among_others = program.mark_dirty(event, "self", "row")
    if program.model.modgen_rules:  # A model's own loop recalculates when it next asks the queue.
        return [*among_others, "if not run.own_loop: run.recalculate()"]
    if dirties_while_calculating(program.model):
        return [*among_others, "run.recalculate()"]
    if event.declaration is None and program.ordering is OPENMPP:
        lines = _recalculate_after_tick(program, event)
    else:
        lines = block("if dirty:", among_others + _RECALCULATE_DIRTY) + block("else:", own)
        if program.has_marks:
            lines = inlined(marks.after_event(program, event, _RECALCULATE_DIRTY), *lines)
    lines.append("if dirty: run.recalculate_in_order()")  # A time function may age others.
    return lines + ["if departed: run.recycle()"] * program.model.recycles_entities


def _recalculate_after_tick(program: Program, event: KindEvent) -> Lines:
    """It draws nothing and has no row in a trace, so its turn does not matter."""
    own = ["cause = row", *timers.earliest(program, event.kind), *_queue(program, event)]
    is_dirty, before, after = f"(dirty and {program.dirty_key(event, 'self')} in dirty)", [], []
    if program.has_marks:
        is_dirty = f"(marks & {event_bit(event)} if {INLINING} else {is_dirty})"
        before = block(f"if {INLINING}:", marks.END)
        marked = block(f"if marks > {marks.NO_MARKS}:", marks.recalculate(program, event.kind))
        after = block(f"if {INLINING}:", marked)
    lines = before + block(f"if self._om_active and not {is_dirty}:", own) + after
    return lines + block("if dirty:", _RECALCULATE_DIRTY)


def _calculate(program: Program, event: KindEvent) -> Lines:
    declared = event.declaration
    lines = ["if not self._om_active: return"]
    if declared is None:
        return [*lines, _OWN_ID, *timers.earliest(program, event.kind), *_queue(program, event)]
    lines += [
        f"if {RECORDING}: run.cause = cause",
        f"run.subject = {_OWN_ID}",
        f"run.calculating = {program.numbers[event]}",
        f"time = {program.function(event.kind, declared.time_function)}(self)",
    ]
    if declared.memory:
        lines += [
            "if time.__class__ is tuple: time, run.memory = time",
            f"self.{program.name('_om_memory', event)} = run.checked_memory()",
        ]
    lines += [
        "if time.__class__ is not float or time != time: time = run.checked_time(time)",
        "run.calculating = 0",
        program.rounding("time"),
    ]
    if not program.model.verify_attribute_modification:
        lines.append("if not self._om_active: return")
    infinite = ""
    if (never := program.model.infinite_time) < inf:
        lines += ["infinite = time == inf", f"if time == {never!r}: time = inf"]
        infinite = f"infinite * {Flag.INFINITE.value << FLAG_SHIFT}"
    lines += _queue(program, event, if_dormant=infinite)
    if declared.memory:
        lines.append(program.record(Op.MEMORY, event, cause="row", new="run.memory"))
    return lines


def _queue(program: Program, event: KindEvent, bits: str = "", if_dormant: str = "") -> Lines:
    """Replace the event's entry. One that is not queued has a short entry that never runs."""
    slot, fire = f"self.{program.name('_om_entry', event)}", program.name("fire", event)
    announce = partial(
        program.record,
        Op.SCHEDULE,
        event,
        entity="entity",
        ref="prior[4]",
        old="prior[0]",
        new="time",
    )
    member = program.numbers[event]
    if program.ordering is OPENMPP:
        first, second = program.tie_fields(event)
        entry = f"[time, {first}, {second}, entity, row, {fire}, self, {member}, entity]"
        push = [f"{slot} = entry = {entry}", *inlined(_push(event), "heappush(heap, entry)")]
    else:
        push = [f"{slot} = run.enqueue(time, {member}, entity, row, {fire}, self)"]
    queued, flags = "time < inf", bits or if_dormant
    if program.model.censor_event_time:
        # Lowering the censor time does not take off the calendar what is already on it.
        queued += " and (time <= self._censor_time or time == prior[0] and len(prior) > 6)"
        flags = f"{flags or 0} | (time < inf) * {Flag.CENSORED.value << FLAG_SHIFT}"
    dormant = [f"{slot} = [time, {if_dormant or 0}, 0, 0, row, True]"]  # See is_truly_infinite.
    replace = [
        "prior[5] = None",
        *block(f"if {queued}:", [announce(flags=bits), *_NUMBER_ENTRY, *push]),
        *block("else:", [announce(flags=flags), f"row = {LAST_ROW}", *dormant]),
    ]
    if event.declaration and program.ordering is OPENMPP and not bits:
        # An entry whose time stays can stay in the heap, since its row is not part of the key.
        keep = [announce(), f"if {RECORDING}: prior[4] = row = {LAST_ROW}"]
        # So can one that is not queued, unless its row has flags.
        stands = f"is {fire}" if flags else "is not None"
        replace = block(f"if time == prior[0] and prior[5] {stands}:", keep) + block(
            "else:", replace
        )
    return [f"prior = {slot}", *replace]


def _push(event: KindEvent) -> Lines:
    near = ["heappush(heap, entry)"]
    if event.declaration is None:  # A tick is often the next event, and can then skip the heap.
        near = [
            "if soon or not heap or heap[0][0] <= time: heappush(heap, entry)",
            "else: soon.append(entry)",
        ]
    return [
        *block("if time < calendar.horizon:", near),
        "elif time < calendar.far: calendar.later[time + calendar.offset].append(entry)",
        "else: calendar.distant.append(entry)",
    ]
