"""The source being written, and the phrases that every part of it uses."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from math import isfinite
from types import FunctionType, MethodType
from typing import Any, NamedTuple

from omptrace.core.engine.recorder import tag
from omptrace.core.journal import Member, Op
from omptrace.core.journal.tables import PushedIn
from omptrace.core.model import types
from omptrace.core.model.declarations import Identity
from omptrace.core.model.derivation import AGGREGATES
from omptrace.core.model.kinds import EntityKind, Field, KindEvent, KindTable, ReactionOrder
from omptrace.core.model.model import Model
from omptrace.core.ordering import OPENMPP, Ordering, Pending

Lines = list[str]
CAUSE, SITE, TIME = "cause: int", "site: int = -1", "time: float"  # Parameters.
# Switches in the source. None may be followed by an `elif`.
RECORDING, TABULATING, INLINING = "om_recording", "om_tabulating", "om_inlining"
LAST_ROW = f"(len(rows) + last if {RECORDING} else -1)"  # The number of the row just appended.


class When(Enum):
    """In which part of an entity's life a reaction runs."""

    ALWAYS = auto()
    ACTIVE = auto()
    BEFORE_ENTRY = auto()


class Reaction(NamedTuple):
    """Lines in a setter, which see `self`, `old`, `new`, `cause`, and for time `delta`."""

    order: ReactionOrder
    when: When
    lines: Callable[[], Lines]  # Called once all reactions are known.
    grows: Field | None = None  # The attribute that it advances with time.
    alone: Callable[[], Lines] | None = None  # Quicker lines, which spoil those variables.


def block(header: str, body: Iterable[str]) -> Lines:
    return [header, *(f"    {line}" for line in list(filter(None, body)) or ["pass"])]


def inlined(lines: Lines, *call: str) -> Lines:
    """Some lines in the place of a call. That is faster to interpret, but slower to compile."""
    return block(f"if {INLINING}:", lines) + block("else:", call)


def differs(attribute: Field, one: str, other: str) -> str:
    """The test for a change, between two names or slots."""
    if attribute.is_link:
        return f"{one} is not {other}"
    if attribute.type is bool:  # Python compares bools slowly, but is quick to jump on one.
        return f"(not {one} if {other} else {one})"
    return f"{one} != {other}"


def event_bit(event: KindEvent) -> int:
    """In `_om_marks`."""
    return 2 << event.kind.events.index(event)


def if_tabulating(lines: Lines) -> Lines:
    return block(f"if {TABULATING}:", lines) if lines else []


@dataclass
class Program:
    """The source for one run, and the reactions that are gathered before it is written."""

    model: Model
    ordering: Ordering
    watch_reads: bool
    forkable: bool  # Whether a what-if may put an event first.
    members: list[Member]
    name_ranks: dict[str, int]
    numbers: dict[Any, int]  # The member of each kind, field and event, and of each (timer,).
    labels: dict[Any, int]  # The same, but fixed when a what-if changes a member.
    namespace: dict[str, Any]
    linked: dict[EntityKind, dict[Any, Any]]  # The copy to call in the place of a function.
    values: dict[object, str] = field(default_factory=dict)  # Their names in the namespace.
    shared_lines: dict[object, str] = field(default_factory=dict)
    lines: Lines = field(default_factory=list)
    reactions: defaultdict[Field, list[Reaction]] = field(default_factory=lambda: defaultdict(list))
    # What an active entity does just before an attribute changes.
    notices: defaultdict[Field, Lines] = field(default_factory=lambda: defaultdict(list))
    # The same for tables. Each is given `differs`.
    table_notices: defaultdict[Field, list[Callable[[str], Lines]]] = field(
        default_factory=lambda: defaultdict(list)
    )
    # The tables and attributes that a run can do without, unless it tabulates.
    dispensable: set[Field | KindTable] = field(default_factory=set)
    has_marks: bool = False  # See `marks.py`.
    ageing: PushedIn = PushedIn.CHANGE  # Another while an ageing with no effects is written.
    begins_step: bool = False  # Whether that ageing comes before all else in its step.
    # What to do at initialization and at entry, for derived attributes.
    starts: dict[Field, Callable[[], Lines]] = field(default_factory=dict)
    clock_starts: dict[Field, Callable[[], Lines]] = field(default_factory=dict)
    resets: dict[Field, Callable[[], Lines]] = field(default_factory=dict)

    @property
    def kinds(self) -> list[EntityKind]:
        return self.model.kinds

    @property
    def translated(self) -> bool:
        return bool(self.model.compiler)

    def name(self, verb: str, subject: object) -> str:
        return f"{verb}_{self.labels[subject]}"

    def define(self, verb: str, subject: object, parameters: str, body: Iterable[str]) -> None:
        self.lines.extend(block(f"def {self.name(verb, subject)}({parameters}):", body))

    def type_of(self, subject: EntityKind | Field) -> str:
        """The annotation for an entity, or for the value of an attribute."""
        if isinstance(subject, EntityKind):
            return self.name("Kind", subject)
        if subject.inverse and not subject.many:
            return self.type_of(subject.inverse.kind)
        if (subject.kind.name, subject.name) in self.model.unsigned_64:
            return "object"
        if isinstance(subject.type, types.Enumeration):
            return "int"
        plain = float if subject.type is types.Time else subject.type
        return plain.__name__ if plain in (float, int, bool) and not subject.many else "object"

    def method(
        self, verb: str, subject: object, kind: EntityKind, body: Iterable[str], *parameters: str
    ) -> None:
        """Define a function of an entity."""
        self.define(verb, subject, ", ".join([f"self: {self.type_of(kind)}", *parameters]), body)

    def value(self, value: Any) -> str:
        """An expression for any object."""
        plain = value is None or type(value) in (bool, int)
        if plain or (type(value) is float and isfinite(value)):
            return repr(value)
        key = value if type(value) in (str, MethodType) else id(value)
        name = self.values.setdefault(key, f"value_{len(self.namespace)}")
        self.namespace[name] = value
        return name

    def function(self, kind: EntityKind, function: Any) -> str:
        """The name of a function of the model's that is given an entity of a kind."""
        is_linked = type(function) is FunctionType and function in self.linked[kind]
        return self.value(self.linked[kind][function] if is_linked else function)

    def interval(self, partition: types.Partition, expression: str) -> str:
        call = f"{self.value(partition.interval)}({expression})"
        if type(partition) is not types.Partition:
            return call
        return f"(bisect({self.value(partition.bounds)}, {expression}) if {INLINING} else {call})"

    def react(
        self,
        to: Field,
        order: ReactionOrder,
        lines: Callable[[], Lines],
        when: When = When.ALWAYS,
        grows: Field | None = None,
        alone: Callable[[], Lines] | None = None,
    ) -> None:
        self.reactions[to].append(Reaction(order, when, lines, grows, alone))

    def reactions_to(self, changed: Field) -> list[Reaction]:
        return sorted(self.reactions[changed], key=lambda reaction: reaction.order)

    def reaction_lines(self, changed: Field, active: bool) -> Lines:
        skipped = When.BEFORE_ENTRY if active else When.ACTIVE
        reactions = (r for r in self.reactions_to(changed) if r.when is not skipped)
        return [line for reaction in reactions for line in reaction.lines()]

    def before_change(self, attribute: Field, differs: str = "") -> Lines:
        """`differs` tests the local `value`, where it is not yet known that there is a change."""
        notices, own = self.table_notices[attribute], self.notices[attribute]
        lines = [line for notice in notices for line in notice(differs)]
        if len(notices) > 1:
            lines = self.shared(attribute.kind, lines, *["value: float"] * bool(differs))
        return (block(f"if {differs}:", own) if own and differs else own) + lines

    def shared(self, kind: EntityKind, lines: Lines, *parameters: str) -> Lines:
        """Lines that recur. They are inlined, but compiled once, as a function."""
        if (key := (kind, *lines)) not in self.shared_lines:
            self.shared_lines[key] = verb = f"shared{len(self.shared_lines)}"
            self.method(verb, kind, kind, lines, *parameters)
        arguments = ", ".join(["self", *(each.partition(":")[0] for each in parameters)])
        return inlined(lines, f"{self.name(self.shared_lines[key], kind)}({arguments})")

    def upkeep(self, subject: Field | KindTable, lines: Lines) -> Lines:
        """Lines that only keep an attribute or a table up to date."""
        return if_tabulating(lines) if subject in self.dispensable else lines

    def is_silent(self, attribute: Field) -> bool:
        """Whether a change after entry leaves no row and sets nothing off."""
        reactions = self.reactions[attribute]
        return not attribute.recorded and all(r.when is When.BEFORE_ENTRY for r in reactions)

    def record(
        self,
        op: Op,
        subject: object,
        *,
        entity: str = "self._entity_id",
        cause: str = "cause",
        ref: str = "-1",
        old: str = "nan",
        new: str = "nan",
        flags: str = "",
    ) -> str:
        first = f"{tag(op, self.numbers[subject])}{f' | {flags}' if flags else ''}"
        fields = f"{first}, {entity}, {cause}, {ref}, {old}, {new}"
        return f"if {RECORDING}: rows.append(pack({fields}))"

    def number(self, attribute: Field, expression: str) -> str:
        """An attribute's value as the journal holds it."""
        if attribute.is_link:
            return f"(0 if {expression} is None else {expression}._entity_id or -0.0)"
        if attribute.type is str:
            return f"run.text({expression})"
        if types.is_enum(attribute.type):
            indexes = {level.name: index for index, level in enumerate(attribute.type)}
            return f"{self.value(indexes)}[{expression}._name_]"  # A member is slow to hash.
        return expression

    def on_change(self, attribute: Field, site: str, *, ticked: bool = False) -> Lines:
        """What follows when an attribute of an active entity has gone from `old` to `new`.

        Most steps are ticks. There `cause` is the last row, and often one identity alone reacts.
        """
        reactions = self.reaction_lines(attribute, active=True)
        match self.reactions[attribute]:
            case [only] if ticked and only.alone:
                reactions = inlined(only.alone(), *reactions)
        if not attribute.recorded:
            return reactions
        old, new = (self.number(attribute, name) for name in ("old", "new"))
        row = self.record(Op.CHANGE, attribute, ref=site, old=old, new=new)
        row_number = "cause + 1" if ticked else "len(rows) + last"
        return [row, f"if {RECORDING}: cause = {row_number}", *reactions] if reactions else [row]

    def store(
        self, attribute: Field, expression: str, owner: str = "self", *, inline: bool = False
    ) -> Lines:
        """Give a maintained attribute a value, as a consequence of `cause`.

        `inline` saves the call, where the entity is active and nothing later needs `cause`.
        """
        return self.upkeep(attribute, self._store(attribute, expression, owner, inline))

    def _store(self, attribute: Field, expression: str, owner: str, inline: bool) -> Lines:
        expression = self.narrowed(attribute, expression)
        lines = []
        if attribute.type is types.Time and self.model.may_round:
            lines, expression = [f"value = {expression}", self.rounding("value")], "value"
        if self.is_silent(attribute) and not self.table_notices[attribute]:
            return [*lines, f"{owner}.{attribute.slot} = {expression}"]
        if self.ageing:
            slot = f"self.{attribute.slot}"
            notices = self.before_change(attribute, f"value != {slot}")
            return [*(lines or [f"value = {expression}"]), *notices, f"{slot} = value"]
        if inline:
            changed = [
                *self.before_change(attribute),
                f"self.{attribute.slot} = new",
                *self.on_change(attribute, "-1", ticked=attribute.is_timer),
            ]
            lines += [f"new = {expression}", f"old = self.{attribute.slot}"]
            return lines + block(f"if {differs(attribute, 'old', 'new')}:", changed)
        call = f"{self.name('set', attribute)}({owner}, {{}}, cause)".format
        is_aggregate = attribute.derived and attribute.derived.function in AGGREGATES
        if attribute.is_link or not (is_aggregate or isinstance(attribute.declaration, Identity)):
            return [*lines, call(expression)]
        is_new = differs(attribute, "value", f"{owner}.{attribute.slot}")
        changes = f"if not {INLINING} or {is_new}: {call('value')}"
        return [*(lines or [f"value = {expression}"]), changes]  # Mostly it stays as it is.

    def narrowed(self, attribute: Field, expression: str) -> str:
        convert = attribute.derived.convert if attribute.derived else None
        return f"{self.value(convert)}({expression})" if convert else expression

    def intermediate(self, attribute: Field, expression: str) -> str:
        """A bracketed part of a derived attribute's formula."""
        rounds = attribute.derived.intermediate if attribute.derived else None
        return f"{self.value(rounds) if rounds else ''}({expression})"

    def rounding(self, variable: str, *, is_positive: bool = False) -> str:
        if not self.model.may_round:
            return ""
        rounded = f"to_time({variable})"
        if self.model.time_type is None:  # The usual case saves a call.
            is_usual = f"{variable} > 0.0 and " * (not is_positive) + f"{variable} < anchor"
            rounded = f"({variable} + anchor) - anchor if {is_usual} else {rounded}"
        return f"if rounds: {variable} = {rounded}"

    def reach(self, entity: str) -> Lines:
        if not self.model.just_in_time:
            return []
        return [f"if {entity}._time != run.now: {entity}._om_catch_up()"]

    def each_linked(self, end: Field, body: Lines) -> Lines:
        """Run some lines with `other` as each entity that one end of a link holds, aged."""
        assert end.inverse is not None
        other = f"other: {self.type_of(end.inverse.kind)}"
        body = block("if other is not None:", self.reach("other") + body)
        if end.many:
            return [other, *block(f"for other in self.{end.slot}.slots:", body)]
        return [f"{other} = self.{end.slot}", *body]

    def tie_fields(self, event: KindEvent) -> tuple[int, int]:
        """The parts of OpenM++'s key that come between time and entity."""
        priority = self.members[self.numbers[event]].priority
        key = OPENMPP.key_function()(Pending(0, priority, 0, self.name_ranks[event.name], 0, 0, 0))
        return key[1], key[2]

    def dirty_rank(self, event: KindEvent) -> int:
        first, second = self.tie_fields(event)
        return ((first << 16) + second) << 32

    def dirty_key(self, event: KindEvent, owner: str) -> str:
        """Recalculation follows OpenM++'s order with time left out, as one sortable number."""
        return f"{self.dirty_rank(event)} + {owner}._entity_id".removeprefix("0 + ")

    def mark_dirty(
        self, event: KindEvent, owner: str, cause: str, at_once: Sequence[KindEvent] | None = None
    ) -> Lines:
        """The first cause stands. With no rows there is none, and `at_once` are marked instead."""
        events, marks = [event] if at_once is None else at_once, f"{owner}._om_marks"
        key, calculate = self.dirty_key(event, owner), self.name("calculate", event)
        recorded = [first := f"dirty.setdefault({key}, ({calculate}, {owner}, {cause}))"]
        unrecorded = [
            f"dirty[{self.dirty_key(each, owner)}] = {self.name('calculate', each)}, {owner}, -1"
            for each in events
        ]
        if self.has_marks:
            recorded = [
                *block(f"if {marks}:", [self.add_mark(event, marks, cause)]),
                f"else: {first}",
            ]
            marked = f"if {marks}: {marks} |= {sum(map(event_bit, set(events)))}"
            unrecorded = [marked, *block("else:", unrecorded)] if events else []
        lines = block(f"if {RECORDING}:", recorded)
        return inlined(lines + block("else:", unrecorded) * bool(events), first)

    def add_mark(self, event: KindEvent, marks: str, cause: str) -> str:
        bit, index = event_bit(event), event.kind.events.index(event)
        causes = self.name("causes", event.kind)
        return f"if not {marks} & {bit}: {marks} += {bit}; {causes}[{index}] = {cause}"

    def dirty(
        self, event: KindEvent, owner: str = "self", at_once: Sequence[KindEvent] | None = None
    ) -> Lines:
        row = self.record(Op.DIRTY, event, entity=f"{owner}._entity_id")
        return [row, *self.mark_dirty(event, owner, LAST_ROW, at_once)]
