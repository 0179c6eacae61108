"""The generated classes and functions of one run."""

import __future__

import sys
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from heapq import heappush
from math import floor, inf, isfinite, nan
from operator import attrgetter
from types import CodeType, FunctionType
from typing import Any

from omptrace.core.engine import codegen, linking
from omptrace.core.engine.codegen.lifecycle import slot_types
from omptrace.core.engine.codegen.program import Program
from omptrace.core.engine.codegen.switches import interpreted
from omptrace.core.engine.failures import GENERATED_FILE
from omptrace.core.engine.kernel import Kernel
from omptrace.core.engine.recorder import MOST_MEMBERS, increment_packers, pack
from omptrace.core.errors import ModelError
from omptrace.core.journal import NO_ROW, Member, Role
from omptrace.core.model import context
from omptrace.core.model.kinds import EntityKind, Field, KindEvent
from omptrace.core.model.model import Model
from omptrace.core.model.multilinks import Multilink
from omptrace.core.model.sets import Cell


class CompiledModel:
    """Numbers a model's members, runs the code generator, and makes a class for each kind."""

    def __init__(self, model: Model, run: Kernel, dirty: dict[int, Any]) -> None:
        self.model, self.run = model, run
        self.numbers: dict[Any, int] = {}
        self.events: dict[int, KindEvent] = {}
        self.kind_of: dict[type, EntityKind] = {}
        self._kinds_with: dict[str, tuple[type, ...]] = {}  # By attribute, for linked code.
        self.slot_types: dict[type, dict[str, str]] = {}
        self.allocators: dict[type, Callable[..., Any]] = {}
        self.namespace: dict[str, Any] = {
            "__name__": __name__, "run": run, "rows": run.rows, "dirty": dirty, "rounds": False,
            "heap": run.calendar.heap, "sites": run.sites_by_instruction, "last": run.base - 1,
            "no_entry": [inf, 0, 0, 0, NO_ROW, None], "pack": pack, "heappush": heappush,
            "calendar": run.calendar, "getframe": sys._getframe, "new_object": object.__new__,
            "inf": inf, "nan": nan, "floor": floor, "isfinite": isfinite, "bisect": bisect_right,
            "increments": run.increments, "amounts": run.amounts,
            "soon": run.calendar.soon,
            **{f"pack_increment{count}": each for count, each in enumerate(increment_packers)},
        }  # fmt: skip
        for kind in model.kinds:
            self._register(kind)
        self._labels = dict(self.numbers)
        sets = [members for kind in model.kinds for members in kind.sets]
        self._labels |= {members: index for index, members in enumerate(sets)}
        tables = (table for kind in model.kinds for table in kind.tables)
        self._labels |= {table: model.all_tables.index(table.info) for table in tables}
        fields = (field for kind in model.kinds for field in kind.fields.values())
        unnumbered = (field for field in fields if field not in self.numbers)
        self._labels |= {field: label for label, field in enumerate(unnumbered, MOST_MEMBERS)}
        self._cells = {members: defaultdict[Any, Cell](Cell) for members in sets}
        self.namespace |= {f"cells_{self._labels[m]}": cells for m, cells in self._cells.items()}
        names = sorted({event.name for event in self.events.values()})
        self._linked = {
            kind: {} if model.compiler else linking.link(kind, model.kinds, run.site)
            for kind in model.kinds
        }
        run.name_ranks = {name: rank for rank, name in enumerate(names)}
        self._generate()

    def name(self, verb: str, subject: object) -> str:
        return f"{verb}_{self._labels[subject]}"

    def function(self, verb: str, subject: object) -> Any:
        return self.namespace.get(self.name(verb, subject))

    def replace(self, names: Mapping[str, Any], bases: Mapping[str, Any]) -> None:
        """Before the run: take compiled functions, and classes that hold each kind's slots."""
        self.namespace |= names
        self.kind_of.clear()
        for kind in self.model.kinds:
            self._make_class(kind, (bases[self.name("Kind", kind)],), {})
        for kind in self.model.kinds:
            self._install(kind)

    def entry_of(self, entity: Any, event: KindEvent) -> Any:
        return getattr(entity, f"_om_entry_{self._labels[event]}")

    def memory_of(self, entity: Any, event: KindEvent) -> int:
        return int(getattr(entity, f"_om_memory_{self._labels[event]}"))

    def set_detail(self, recording: bool, tabulating: bool) -> None:
        """Each function is given other code, because calendar entries hold the functions."""
        for code in _compiled(self.source, recording, tabulating).co_consts:
            if isinstance(code, CodeType):
                self._functions[code.co_name].__code__ = code

    def activate(self) -> None:
        for members, cells in self._cells.items():
            members.declaration.cells = cells

    def change_priority(self, events: list[KindEvent], priority: int) -> None:
        for event in events:
            member = replace(self.run.members[self.numbers[event]], priority=priority)
            self.numbers[event] = self.run.member(member)
            self.events[self.numbers[event]] = event
        self._generate()

    def _register(self, kind: EntityKind) -> None:
        add, numbers = self.run.member, self.numbers
        label = (kind.cls.__doc__ or "").strip().partition("\n")[0]
        numbers[kind] = add(Member(Role.KIND, kind.name, kind.name, label=label))
        for field in kind.fields.values():
            if field.recorded or not field.declaration.only_for_tables:
                numbers[field] = add(field.member())
        for timer in kind.timers:
            numbers[timer,] = add(Member(Role.TIMER, kind.name, timer.expression, site=timer.site))
        for event in kind.events:
            numbers[event] = add(_event_member(event))
            self.events[numbers[event]] = event

    def _generate(self) -> None:
        run = self.run
        program = Program(
            self.model, run.ordering, run.options.watch_reads, bool(run.options.interventions),
            run.members, run.name_ranks,
            self.numbers, self._labels, self.namespace, self._linked,
        )  # fmt: skip
        self.source = codegen.write(program)
        self._functions: dict[str, FunctionType] = {}
        exec(_compiled(self.source, run.recording, run.tabulating), self.namespace, self._functions)
        self.namespace |= self._functions
        for kind in self.model.kinds:
            if kind.cls not in self.allocators:
                self._make_class(kind, (), slot_types(program, kind))
        for kind in self.model.kinds:
            self._install(kind)

    def _make_class(self, kind: EntityKind, bases: tuple[type, ...], slots: dict[str, str]) -> None:
        body: dict[str, Any] = {"__slots__": (*slots, "__weakref__")}
        body["__module__"] = kind.cls.__module__
        linked, methods = self._linked[kind], linking.methods(kind).items()
        own = {name: linked[method] for name, method in methods if method in linked}
        body |= own | {"_om_linked": tuple(own), "_om_spare": []}
        cls = type(kind.cls)(kind.name, (*bases, kind.cls), body)
        self.namespace[self.name("Kind", kind)] = cls
        self.kind_of[cls], self.slot_types[cls] = kind, slots
        self.allocators[kind.cls] = self.allocators[cls] = self.function("allocate", kind)
        for field in kind.fields.values():
            if field.many:
                self.namespace[self.name("Multilink", field)] = type(
                    "Multilink", (Multilink,), {"__slots__": (), "name": field.name}
                )

    def _install(self, kind: EntityKind) -> None:
        cls = self.function("Kind", kind)
        for verb in ("initialize", "enter", "exit", "grow", "catch_up", "unmark"):
            setattr(cls, f"_om_{verb}", self.function(verb, kind))
        cls._om_hooks = kind.function_hooks
        cls._om_set_time = self.function("set", kind.fields["time"])
        cls._om_kinds_with = self._kinds_with
        cls._om_kind_member = self.numbers[kind]
        for field in kind.fields.values():
            if field.key:
                getter = self.function("get", field) or attrgetter(field.slot)
                setter = self.function("assign", field) or _read_only(field)
                # Linked code uses these two, and gives the site.
                setattr(cls, f"_om_assign_{field.key}", setter)
                is_checked = self.function("get", field)
                reader = property(getter) if is_checked else getattr(cls, field.slot)
                setattr(cls, f"_om_read_{field.key}", reader)
                if self.model.compiler:
                    setter = partial(_assign_from_caller, setter)
                self._kinds_with[field.key] = (*self._kinds_with.get(field.key, ()), cls)
                setattr(cls, field.key, property(getter, setter))
            if field.many and field.inverse:
                multilink = self.function("Multilink", field)
                multilink.member = self.numbers[field]
                multilink.target = self.function("Kind", field.inverse.kind)
                for verb in ("changed", "attach", "detach"):
                    setattr(multilink, verb, self.function(verb, field))


@lru_cache(maxsize=4)
def _compiled(source: str, recording: bool, tabulating: bool) -> CodeType:
    text = interpreted(source, recording, tabulating)
    return compile(text, GENERATED_FILE, "exec", __future__.annotations.compiler_flag)


def _event_member(event: KindEvent) -> Member:
    declared, label, time_name = event.declaration, "Updates self-scheduling attributes", ""
    if declared and declared.time_function:
        label = declared.label or (declared.implement.__doc__ or "").strip().partition("\n")[0]
        time_name = declared.time_name or declared.time_function.__name__
    return Member(
        Role.EVENT,
        event.kind.name,
        event.name,
        label=label,
        hidden=declared is None,
        priority=event.priority,
        depends=event.depends,
        time_function=time_name,
        site=event.site,
        time_site=event.time_site,
    )


def _assign_from_caller(assign: Callable[[Any, Any, int], None], entity: Any, value: Any) -> None:
    assign(entity, value, context.run.caller_site())


def _read_only(field: Field) -> Callable[..., None]:
    def refuse(entity: Any, value: Any, site: int = -1) -> None:
        why = "use its add, remove or clear" if field.many else "omptrace maintains it"
        raise ModelError(f"{field.name} of {entity!r} cannot be assigned: {why}.")

    return refuse
