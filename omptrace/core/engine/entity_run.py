"""OpenM++'s layer on the kernel: cases, ageing, and recalculating what is dirty."""

import sys
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from heapq import heappop, heappush
from itertools import filterfalse, islice
from math import inf, isfinite, isnan, log, nan
from operator import itemgetter
from types import FrameType, GeneratorType
from typing import Any, NoReturn

from omptrace.core.compilable import INTERPRETED, compilable
from omptrace.core.engine.calendar import ACTION, ENTITY, MEMBER, ROW, SUBJECT, TIME, Entry
from omptrace.core.engine.codegen.events import dirties_while_calculating
from omptrace.core.engine.compiled_model import CompiledModel
from omptrace.core.engine.failures import MPP_WORDS, PYTHON_WORDS, own_site, place
from omptrace.core.engine.interventions import plan_interventions
from omptrace.core.engine.kernel import Kernel, Turn
from omptrace.core.engine.options import Change, Intervention, RunOptions
from omptrace.core.engine.recorder import FLAG_SHIFT, Detail, pack, tag
from omptrace.core.errors import Fault, InputError, ModelError
from omptrace.core.journal import NO_ROW, Chunk, Flag, Member, Op, Role, RunInfo, Site, Status
from omptrace.core.journal.schema import Column
from omptrace.core.model import context, types
from omptrace.core.model.kinds import Field, KindEvent
from omptrace.core.model.model import CASES, END, SEED, Model
from omptrace.core.model.parameters import typed_parameter
from omptrace.core.model.streams import MODULUS, Streams
from omptrace.core.ordering import TIE_POLICIES
from omptrace.core.tables import Accumulators

MOST_MEMORY = 65535
_CALCULATING = Flag.CALCULATING.value << FLAG_SHIFT


class EntityRun(Kernel):
    """One run of a model that is made of entities. Generated code calls many of its methods."""

    __slots__ = (
        "_draw_tags", "aged_to", "calculating", "current_time", "dirty", "entities",
        "just_in_time", "memory", "own_loop", "rounds", "streams", "subject", "time_anchor",
    )  # fmt: skip

    def __init__(self, model: Model, options: RunOptions) -> None:
        super().__init__(TIE_POLICIES[options.tie_policy], options, model.all_parameters)
        self.model = model
        self.just_in_time = model.just_in_time
        self.calculating = 0  # The event whose time function is running, or 0.
        self.subject = 0  # The entity whose event is firing or being calculated.
        self.memory: Any = 0  # The one cell through which every memory event gets its number.
        self.entities: dict[int, Any] = {}  # Those present, by id, in order of entry.
        self._blamed: tuple[int, int, str, Site | None] | None = None
        self.dirty: dict[int, Any] = {}
        self._single_pass = dirties_while_calculating(model)
        self.words = MPP_WORDS if model.compiler else PYTHON_WORDS
        self.departed: list[Any] = []  # Those that have left, until their memory is free.
        self.null_entities: dict[str, Any] = {}  # By kind, for a translated model.
        self.aged_to = nan  # The time that everyone has reached, if there is one.
        self.time_anchor = 0.0
        self._as_time = model.time_type or self.to_time
        self.model_state: dict[str, Any] = {}  # A translated model parks its globals here.
        self.warning_counts: Counter[object] = Counter()  # By place, so that they can be limited.
        self._draw_tags: dict[int, int] = {}
        self.has_tables = bool(model.all_tables)
        self.weight_sum = 0.0  # Of the weights that a translated model has set.
        self.case_id = self.case_seed = 0
        self.case_row = NO_ROW
        self._next_case = options.first_case
        self.own_loop = False  # Whether the model is turning the event queue itself.
        self.current_time = 0.0  # Under Modgen's rules: of the latest event or entry.
        # `prepare` may change these five.
        self.single_case = False
        self.seed = self.values[SEED]
        self.case_count = self.values.get(CASES, 1)
        self.end_time = inf if model.end is None else float(self.values[END])
        self.sub_value, self.sub_values = options.sub_value, options.sub_values
        if self.seed >= 2**31:  # A combined seed also says whose run it was.
            self.sub_value = self.seed // 2**31
        if self.seed <= 0 or self.seed % 2**31 % MODULUS == 0:
            raise InputError(f"{SEED} cannot be {self.seed}: every random number would be 0.")
        if self.case_count < 1:
            raise InputError(f"{CASES} must be at least 1, not {self.case_count}.")
        self.streams = Streams(model.generator, self.sub_value)
        for site in model.sites:
            self.site(site)
        self.compiled = CompiledModel(model, self, self.dirty)
        self.compiled.namespace |= {"entities": self.entities, "departed": self.departed}
        self.compiled.namespace["present"] = self.entities.values()
        self.allocators = self.compiled.allocators
        self.set_max_time(model.max_time)
        plan_interventions(self, self._intervene)

    def activate(self) -> None:
        if context.run is self and self.model.compiler:
            return  # No other run has had a turn, so a translated model's variables stand.
        context.run = self
        if self.model.on_activate:
            self.model.on_activate(self)
        super().activate()
        self.compiled.activate()

    def drain(self) -> Chunk:
        chunk = super().drain()
        self.compiled.namespace["last"] = self.base - 1
        return chunk

    def set_detail(self, detail: Detail, *, announce: bool = True) -> None:
        self.compiled.set_detail(
            detail is Detail.ALL, self.tabulating and detail is not Detail.FAULTS
        )
        super().set_detail(detail, announce=announce)
        self.compiled.namespace["last"] = self.base - 1

    def record_present(self) -> None:
        case = self.case_row = self.record(Op.CASE, old=self.case_id, new=self.case_seed)
        self.activate()
        entries = []
        for entity in self.entities.values():
            kind = self.compiled.kind_of[type(entity)]
            entered = self.compiled.function("announce", kind)(entity, case)
            for event in kind.events:
                entry = self.compiled.entry_of(entity, event)
                if entry[ACTION]:
                    entries.append((entry[ROW], entry, entity, event, entered))
                else:  # It has fired, or has never been calculated.
                    entry[ROW] = NO_ROW
        for _, entry, entity, event, self.cause in sorted(entries, key=itemgetter(0)):
            member, number = self.compiled.numbers[event], entity._entity_id
            censored = entry[ACTION] is True and entry[TIME] < inf
            self.record_entry(entry, member, number, Flag.CENSORED.value * censored)
            if event.declaration and event.declaration.memory:
                memory = self.compiled.memory_of(entity, event)
                self.record(Op.MEMORY, member, number, entry[ROW], new=memory)
        self.cause = case

    def info(self) -> RunInfo:
        model = self.model
        sites = (site for member in self.members for site in (member.site, member.time_site))
        files = model.source_files or dict.fromkeys(site.file for site in sites if site)
        return RunInfo(
            title=model.name,
            source=model.source,
            ordering=self.ordering.name,
            case_based=model.end is None,
            just_in_time=model.just_in_time,
            end_time=self.end_time,
            time_anchor=self.time_anchor,
            parameters=self.parameter_infos(),
            source_files=tuple(files),
            compiler=model.compiler,
            notes=tuple(model.notes),
            tables=model.all_tables,
            population_scaling=self._scaling_if_known(),
            infinite_time=inf if model.modgen_rules else model.infinite_time,
            details=({"time_type": "float"} if model.time_type else {})
            | ({"cannot_run": model.cannot_run} if model.cannot_run else {}),
        )

    def entity_name(self, entity: int) -> str:
        firing = self.firing[SUBJECT] if self.firing and self.firing[ENTITY] == entity else None
        return str(self.entities.get(entity) or firing or f"entity {entity}")

    def population(self) -> int:
        return len(self.entities)

    def progress(self) -> float | None:
        if self.model.end is not None:
            return super().progress()
        return min(self.case_id // self.sub_values / max(self.own_cases(), 1), 1.0)

    # Tables.

    def population_scaling(self) -> float:
        """By default each sub-value's cases stand for those of the whole run."""
        if self.model.population_scaling:
            return self.model.population_scaling(self)
        return self.case_count / max(self.own_cases(), 1) if self.model.end is None else 1.0

    def _scaling_if_known(self) -> float | None:
        if not self.has_tables:
            return 1.0
        if not self.case_begun or (self.model.scales_late and self.status is not Status.FINISHED):
            return None
        factor = self.population_scaling()
        return factor if isfinite(factor) else None

    def final_accumulators(self, totals: Sequence[Accumulators], values: dict[str, Column]) -> None:
        if self.model.close_tables:
            self.model.close_tables(self, totals, values)
        else:
            super().final_accumulators(totals, values)

    # Cases.

    def prepare(self) -> None:
        self.streams.restart(self.seed % 2**31)
        if self.model.prepare:
            self.model.prepare(self)

    def cases(self) -> Iterator[Turn]:
        model = self.model
        self.prepare()
        if model.compiler:
            self._make_null_entities()
        if model.end is not None:
            self.set_end_time()
        if model.before_cases:
            model.before_cases(self)
        if model.own_case_loop:
            yield from self._run_start()
        else:
            while self._next_case < self.options.first_case + self.cases_to_run():
                self.open_case()
                yield from self._run_start()
                self.close_case()
        self.close_case()
        if model.after_cases:
            model.after_cases(self)

    def own_cases(self) -> int:
        """This sub-value's share of the cases."""
        if self.model.end is not None or self.single_case:
            return 1
        share, remainder = divmod(int(self.case_count), self.sub_values)
        return share + (self.options.sub_value < remainder)

    def cases_to_run(self) -> int:
        left, wanted = self.own_cases() - self.options.first_case, self.options.case_count
        return left if wanted is None else min(left, wanted)

    def skip_cases(self, count: int, steps: int, last_id: int) -> None:
        """Before the set-up: leave out the first cases, which took so many steps and entities."""
        self._next_case, self.steps, self.last_id = self._next_case + count, steps, last_id

    def go_on_from(self, other: "EntityRun") -> None:
        """After `skip_cases`: take the names and totals of a drained run at the same step."""
        self.take_names(other)
        self._draw_tags.clear()  # Compiled code holds this dictionary itself.
        self._draw_tags.update(other._draw_tags)
        self.weight_sum, self.warning_counts = other.weight_sum, other.warning_counts
        self._described = other._described

    @compilable
    def open_case(self) -> None:
        """Begin the next case, with its own random streams."""
        model, master_seed, case = self.model, self.seed % 2**31, self._next_case
        self._next_case = case + 1
        if model.end is None:
            master_seed = model.generator.master_seed(self.seed, self.sub_value, case)
            self.case_id = case * self.sub_values + self.options.sub_value
            self.case_seed = master_seed + self.sub_value * 2**31
        self.streams.restart(master_seed)
        self.subject, self.aged_to, self.current_time = 0, nan, 0.0
        self.begin_case(self.case_id, self.case_seed)
        self.case_row = self.cause

    @compilable
    def close_case(self) -> None:
        """Every entity that is left exits, the newest first."""
        for entity in reversed(list(self.entities.values())):
            entity._om_exit()
        self.dirty.clear()
        self.recycle()

    def _run_start(self) -> Iterator[Turn]:
        """Run the model's `start`, and the events that it asks for."""
        started = self.model.start()
        if type(started) is not GeneratorType:
            started = iter([None])
        for turn in started:
            if turn is Turn.ONE_EVENT:
                yield turn
                self.subject, self.firing, self.cause = 0, None, self.case_row
                continue
            self.own_loop = False
            self.recalculate()
            yield Turn.ALL_EVENTS
            self.subject = 0
            if self.model.end is not None:
                if self.end_time < inf:
                    self._age_to_end()
                self.close_case()

    def _age_to_end(self) -> None:
        """To tables this is a step of its own, but OpenM++ takes it as part of the last event."""
        own_step = not self.model.keeps_quirks
        self.steps += own_step
        try:
            self.age_everyone(self.end_time, self.cause)
        finally:
            self.steps -= own_step
        self.now = self.end_time

    @compilable
    def recalculate(self) -> None:
        """In OpenM++'s order or, under a model's own loop, in the order dirtied, as in Modgen."""
        dirty = self.dirty
        if INTERPRETED and self.firing and self.firing[SUBJECT]._om_marks:
            self.firing[SUBJECT]._om_unmark()  # Its event has asked what is due next.
        if self.own_loop:
            self._recalculate_as_dirtied()
        elif self._single_pass:
            self._recalculate_once()
            if dirty and self.model.end is not None:
                self._recalculate_before_firing()
        else:
            self.recalculate_in_order()
        if not dirty:
            dirty.clear()
        if self.departed:
            self.recycle()

    @compilable
    def recalculate_in_order(self) -> None:
        dirty = self.dirty
        while dirty:
            for key in sorted(dirty):
                calculate, entity, cause = dirty.pop(key)
                calculate(entity, cause)
        dirty.clear()  # An emptied dict is as slow to walk as it was at its largest.

    @compilable
    def _recalculate_as_dirtied(self) -> None:
        """No event is calculated twice, so time functions that dirty each other come to an end."""
        dirty, done = self.dirty, set[int]()
        while dirty and (keys := list(filterfalse(done.__contains__, dirty))):
            for key in keys:
                calculate, entity, cause = dirty[key]
                calculate(entity, cause)
                del dirty[key]
            done.update(keys)

    @compilable
    def _recalculate_once(self) -> None:
        """OpenM++ walks the dirty events once. One that a time function dirties joins the walk
        only if it comes after the next in line, and otherwise keeps its time for now."""
        dirty, waiting = self.dirty, sorted(self.dirty)
        while waiting:
            key, count = heappop(waiting), len(dirty)
            calculate, entity, cause = dirty[key]
            calculate(entity, cause)
            if waiting and len(dirty) > count:
                for fresh in islice(reversed(dirty), len(dirty) - count):
                    if fresh > waiting[0]:
                        heappush(waiting, fresh)
            del dirty[key]

    def _recalculate_before_firing(self) -> None:
        """A time-based run walks them again once it has seen that an event is due."""
        if self.calendar.next_time() <= self.end_time:
            self._recalculate_once()
            if self.calendar.next_time() > self.end_time:
                raise ModelError(
                    "A time function has dirtied an event, which then moved past the end of the "
                    "run. OpenM++ would overrun the end here, which is not supported."
                )

    def dirty_event(self, key: int) -> tuple[int, int, int]:
        """The priority, name rank and entity id in a key of `dirty`."""
        return -(key >> 48), key >> 32 & 0xFFFF, key & 0xFFFFFFFF

    # Entities.

    @compilable
    def recycle(self) -> None:
        """Free the memory of those that have left. The last to be freed is the first reused."""
        for entity in self.departed if self.model.modgen_rules else reversed(self.departed):
            entity._om_spare.append(entity)
        self.departed.clear()

    def _make_null_entities(self) -> None:
        kinds = sorted(self.model.kinds, key=lambda kind: kind.name)
        self.null_entities |= {kind.name: self.allocators[kind.cls]() for kind in kinds}
        for kind in kinds:
            self.compiled.function("null", kind)()

    @compilable
    def new_entity(self, entity: Any) -> tuple[int, float]:
        """The id and time of an entity that is being initialized."""
        self.last_id += 1
        number = self.last_id * self.sub_values + self.options.sub_value
        if self.calculating:
            self._check_effect(f"a new {type(entity).__name__}")
        for observer in self.observers:
            observer.entity_created(entity, number)
        if self.model.modgen_rules:
            return number, self.current_time
        if self.now == -inf and self.model.start_time is not None:
            return number, float(self.model.start_time)
        return number, -self.model.infinite_time if self.now == -inf else self.now

    @compilable
    def admit(self, entity: Any) -> None:
        if self.calculating:
            self._check_effect(f"{entity!r} enter")
        if entity._om_entered:
            raise ModelError(f"{entity!r} has already entered the simulation once.")
        if not entity._om_initialized:
            raise ModelError(f"A {type(entity).__name__} {self.words.enters_too_soon}.")
        if not isfinite(entity._time):
            remedy = f"Set its time {self.words.before_entry}."
            raise ModelError(f"{entity!r} cannot enter at time {entity._time}. {remedy}")
        self.entities[entity._entity_id] = entity
        self.current_time = entity._time
        if entity._time != self.aged_to:
            self.aged_to = nan

    @compilable
    def dismiss(self, entity: Any) -> None:
        if self.calculating:
            self._check_effect(f"{entity!r} exit")
        if entity._om_active:
            del self.entities[entity._entity_id]
        elif entity._om_entered:
            raise ModelError(f"{entity!r} has already left the simulation.")
        elif self.model.compiler:
            raise ModelError(f"{entity!r} calls exit_simulation() before enter_simulation().")

    def check_dirtied_early(self, dirtied: tuple[Any, int, bool], cause: int) -> None:
        """Stop where it matters that OpenM++ dirtied an entity's event before it entered."""
        entity, key, had_id = dirtied
        what = f"A change across a link dirtied an event of {entity!r}"
        if not entity._om_entered:
            problem = ", which has not called enter_simulation(). OpenM++ would queue it anyway."
        elif not had_id and sum(other >> 32 == key >> 32 for other in self.dirty) > 1:
            problem = (
                " before its initialize_attributes(). That breaks the order in which OpenM++ "
                "recalculates events. Set the link after initialize_attributes()."
            )
        else:
            return
        self.cause = cause
        raise ModelError(what + problem)

    def _check_effect(self, what: str) -> None:
        if self.model.verify_attribute_modification:
            self.refuse_effect(f"It makes {what}.")

    # Time and ageing.

    def set_max_time(self, most: float) -> None:
        self.time_anchor = 2.0 ** int(log(most) / log(2.0)) if most >= 1 else 0.0
        self.rounds = self.compiled.namespace["rounds"] = bool(
            self.time_anchor or self.model.time_type
        )
        self.compiled.namespace["anchor"] = self.time_anchor
        self.compiled.namespace["to_time"] = self._as_time

    def set_end_time(self) -> None:
        """OpenM++ holds the end as a Time, so an event that is due at the end is within the run."""
        self.end_time = self._as_time(float(self.values[END]))

    @compilable
    def to_time(self, value: float) -> float:
        """Drop the digits that would be lost anyway at the largest time of the run."""
        anchor = self.time_anchor
        if value > 0:
            return (value + anchor) - anchor if value < anchor else value
        return (value - anchor) + anchor if value > -anchor else value

    @compilable
    def age_at(self, entity: Any, time: float) -> float:
        age: float = entity._age
        if time <= entity._time:
            return age
        if self.rounds:
            return self._as_time(age + self._as_time(time - entity._time))
        return age + (time - entity._time)

    def age_everyone(self, time: float, cause: int) -> None:
        self.compiled.namespace["grow_everyone"](time, cause)

    @compilable
    def catch_up(self, entity: Any) -> None:
        """Age an entity that is reached through a link or a set, and is not at global time."""
        now = self.now
        if now == -inf:  # Before the first event, OpenM++'s time is minus TIME_INFINITE.
            now = -self.model.infinite_time
            if now == -inf or entity._time <= now or self.model.modgen_rules:
                return
        if entity._time > now:
            if not self.model.allow_clairvoyance:
                raise ModelError(
                    f"{entity!r} is reached at time {now!r}, but its own time is already "
                    f"{entity._time!r}: its attributes are from the future."
                )
        else:
            cause, calculating, self.calculating = self.cause, self.calculating, 0
            if entity._om_active:
                age, flags = self.age_at(entity, now), Flag.CALCULATING.value * bool(calculating)
                member = entity._om_kind_member
                cause = self.record(Op.AGE, member, entity._entity_id, cause, -1, age, now, flags)
            before, self.cause = self.cause, cause
            entity._om_set_time(now, cause)
            self.cause, self.calculating = before, calculating

    # What model code adds to the journal.

    @compilable
    def record_draw(self, stream: int, value: float, site: int) -> None:
        first: int = self._draw_tags.get(stream) or self._name_stream(stream)
        if self.calculating:
            first |= _CALCULATING
        self.rows.append(pack(first, self.subject, self.cause, site, nan, value))

    def _name_stream(self, stream: int) -> int:
        member = self.member(Member(Role.STREAM, "", f"stream {stream}"))
        return self._draw_tags.setdefault(stream, tag(Op.DRAW, member))

    def note(self, text: str) -> None:
        if self.recording:
            flags = Flag.CALCULATING.value * bool(self.calculating)
            self.record(Op.NOTE, 0, self.subject, self.cause, self.text(text), flags=flags)

    def warn(self, fault: Fault, text: str) -> None:
        """Record a fault that the run goes on past, at the model's line that is running."""
        site = own_site(traceback.walk_stack(sys._getframe()))
        message = self.text(f"{self.running()[2]}{place(site)}: {text}")
        flags = Flag.WARNING.value | Flag.CALCULATING.value * bool(self.calculating)
        number = self.site(site) if site else -1
        self.record(Op.NOTE, 0, self.subject, self.cause, message, number, fault, flags)

    # What tools and translated models may do with events.

    def firing_time_if_queued(self) -> float:
        """OpenM++ leaves the event that fires on its queue, until it is recalculated."""
        if (firing := self.firing) is None:
            return inf
        event = self.compiled.events[firing[MEMBER]]
        return firing[TIME] if self.compiled.entry_of(firing[SUBJECT], event) is firing else inf

    def try_time_function(
        self, entity: Any, event: KindEvent, own_time: float, now: float
    ) -> float | None:
        """What a time function gives at these clock times, or None if it fails. Leaves no row."""
        kept = entity._time, self.now, self.subject, self.calculating, len(self.rows)
        entity._time, self.now = own_time, now
        self.subject, self.calculating = entity._entity_id, self.compiled.numbers[event]
        try:
            assert event.declaration and event.declaration.time_function
            result = event.declaration.time_function(entity)
            return float(result[0] if isinstance(result, tuple) else result)
        except Exception:  # The run itself never made this call, so its failure is no fault.
            return None
        finally:
            entity._time, self.now, self.subject, self.calculating, rows = kept
            del self.rows[rows:]

    def move(self, entity: Any, name: str, time: float) -> None:
        """Put an event at another time without calling its time function."""
        event = next(e for e in self.compiled.kind_of[type(entity)].events if e.name == name)
        moved = Flag.MOVED.value << FLAG_SHIFT
        self.compiled.function("queue", event)(entity, time, self.cause, moved)

    # What-ifs.

    def _intervene(self, what: Intervention) -> None:
        if what.change is Change.ATTRIBUTE:
            self._set_attribute(what, self.cause)
        elif what.change is Change.PRIORITY:
            self._set_priority(what, self.cause)
        elif what.name == END:
            self.set_end_time()
        elif what.name == CASES:
            self.case_count = self.values[CASES]
        elif what.name == SEED:
            self.seed = self.values[SEED]
            self.streams.restart(self.seed % 2**31)
        self.recalculate()

    def _set_attribute(self, what: Intervention, cause: int) -> None:
        entity = self.entities.get(what.entity)
        if entity is None:
            raise ModelError(f"Entity {what.entity} is not present at step {what.step}.")
        field = self.compiled.kind_of[type(entity)].fields.get(what.name)
        if field is None or not field.recorded or not self.compiled.function("assign", field):
            raise ModelError(f"{entity!r} has no attribute {what.name} that can be assigned.")
        if self.just_in_time and entity._time < self.now:
            self.catch_up(entity)
        value: Any
        try:
            if field.inverse:
                value = None if what.value in ("none", "0") else self.entities[int(what.value)]
                if value and self.compiled.kind_of[type(value)] is not field.inverse.kind:
                    raise ValueError
            elif isinstance(field.type, types.Enumeration):
                value = field.type.levels.index(what.value)
            else:
                value = typed_parameter(what.name, field.initial, id).parse(what.value)
        except (KeyError, ValueError):
            raise ModelError(f"{what.name} of {entity!r} cannot be {what.value!r}.") from None
        if field.type is types.Time:
            value = self.to_time(value)
        self.compiled.function("set", field)(entity, value, cause)

    def _set_priority(self, what: Intervention, cause: int) -> None:
        events = [e for kind in self.model.kinds for e in kind.events if e.name == what.name]
        if not events or not what.value.removeprefix("-").isdecimal():
            raise ModelError(f"No event {what.name} can be given the priority {what.value!r}.")
        self.compiled.change_priority(events, int(what.value))
        for entity in self.entities.values():
            for event in events:
                if self.compiled.kind_of[type(entity)] is event.kind:
                    entry = self.compiled.entry_of(entity, event)
                    if callable(entry[ACTION]):  # It keeps its time, so no draw is spent.
                        self.compiled.function("queue", event)(entity, entry[TIME], cause)

    # The rules that model code must keep.

    def running(self) -> tuple[int, int, str, Site | None]:
        if self._blamed or not self.calculating:
            return self._blamed or super().running()
        member, entity = self.calculating, self.subject
        where = f"In the time function of {self.event_name(member, entity)}"
        if self.now > -inf:
            where += f" at time {self.now!r}"
        return member, entity, where, self.members[member].time_site

    def diagnose(self, error: BaseException) -> tuple[Fault, str]:
        fault, message = super().diagnose(error)
        subjects = tuple(f"'{kind.name}' object" for kind in self.model.kinds)
        if isinstance(error, AttributeError) and str(error).startswith(subjects):
            message += " Declare it in the class with a type, as in `count: int = 0`."
        return fault, message

    def refuse_assignment(self, entity: Any, name: str, value: Any) -> NoReturn:
        self.refuse_effect(
            f"It assigns {self.words.value(value)} to the attribute {name} of {entity!r}."
        )

    def refuse_effect(self, effect: str) -> NoReturn:
        raise ModelError(
            f"{effect} A time function must not modify anything, even to the same value, because "
            "its event has not happened yet.",
            Fault.SIDE_EFFECT,
        )

    def refuse_read(self, entity: Any, name: str, value: Any) -> NoReturn:
        raise ModelError(
            f"It reads the time-like attribute {name} of {entity!r} "
            f"(now {self.words.value(value)}), which changes between events. "
            f"Use {self.words.wait}(...) for now, or a self-scheduling attribute.",
            Fault.TIME_LIKE,
        )

    def refuse_value(self, entity: Any, name: str, value: Any, expected: str) -> NoReturn:
        given = self.words.value(value)
        raise ModelError(f"{name} of {entity!r} must be {expected}, but was given {given}.")

    def refuse_increment(self, entity: Any, table: str, amount: str, value: float) -> NoReturn:
        raise ModelError(
            f"{entity!r} gives the table {table} an invalid increment: {amount} is {value}."
        )

    def refuse_past(self, entry: Entry) -> NoReturn:
        entity, member = entry[SUBJECT], entry[MEMBER]
        where = f"In the time function of {self.event_name(member, entry[ENTITY])}"
        self._blamed = (member, entry[ENTITY], where, self._return_site(entry))
        self.cause = entry[ROW]
        self.steps -= 1
        wait = self.words.wait
        raise ModelError(
            f"It returned {entry[TIME]!r}, which is in the past: earlier than the entity's own "
            f"time {entity._time!r}. Return {wait}(0) to fire now, or {wait}(delay) for later.",
            Fault.PAST_TIME,
        )

    def coerce(self, entity: Any, field: Field, value: Any) -> Any:
        try:
            return types.coerce(field.type, value)
        except TypeError as error:
            self.refuse_value(entity, field.name, value, str(error))

    def checked_time(self, time: Any) -> float:
        if isinstance(time, bool) or not hasattr(time, "__float__") or isnan(time):
            choices = f"a time, {self.words.wait}(delay) or {self.words.never}"
            raise ModelError(f"It returned {time!r}. Return {choices}.")
        return float(time)

    def checked_memory(self) -> int:
        if self.memory not in range(MOST_MEMORY + 1):
            raise ModelError(f"Its memory is {self.memory!r}, not a whole number to {MOST_MEMORY}.")
        return int(self.memory)

    def watch_read(self, entity: Any, field: Field, value: float) -> None:
        """Record that a time function read something whose change would not recalculate it."""
        event, subject = self.compiled.events[self.calculating], self.entities.get(self.subject)
        if entity is subject and field in event.inputs:
            return
        if any(
            far is field and getattr(subject, link.slot) is entity for link, far in event.linked
        ):
            return
        member, site = self.compiled.numbers[field], self.caller_site(2)
        flags = Flag.CALCULATING.value
        self.record(Op.READ, member, entity._entity_id, self.cause, site, new=value, flags=flags)

    def _return_site(self, entry: Entry) -> Site | None:
        """Find the line that returned a time by calling its function again; the run is over."""
        event = self.compiled.events[entry[MEMBER]]
        function = event.declaration.time_function if event.declaration else None
        entity, found, profiler = entry[SUBJECT], event.time_site, sys.getprofile()

        def watch(frame: FrameType, what: str, result: Any) -> None:
            nonlocal found
            returned = result[0] if isinstance(result, tuple) and result else result
            ours = what == "return" and frame.f_code is getattr(function, "__code__", None)
            if ours and isinstance(returned, int | float) and returned < entity._time:
                found = Site(frame.f_code.co_filename, frame.f_lineno)

        sys.setprofile(watch)
        try:
            time = self.try_time_function(entity, event, entity._time, self.now)
        finally:
            sys.setprofile(profiler)
        return event.time_site if time is None else found
