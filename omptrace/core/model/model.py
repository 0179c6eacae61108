"""A model: its entity kinds, its parameters and how a case starts."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from itertools import pairwise
from math import inf
from typing import Any

from omptrace.core.errors import InputError
from omptrace.core.journal import Site
from omptrace.core.journal.tables import MeasuresMethod, TableInfo
from omptrace.core.model.entity import Entity
from omptrace.core.model.parameter_cells import ParameterCells
from omptrace.core.model.parameters import (
    Parameter,
    Parameters,
    declared_parameters,
    typed_parameter,
)
from omptrace.core.model.resolver import Resolver
from omptrace.core.model.scan import function_site, refusal, refuse_if_paused
from omptrace.core.model.streams import Generator
from omptrace.core.sources import Sources

SEED, CASES, END = "SimulationSeed", "SimulationCases", "SimulationEnd"
RunHook = Callable[[Any], object]


@dataclass(eq=False)
class Model:
    """`start` creates the entities of a case; their events run when it returns.

    If it is a generator, they run at each `yield`. With an `end` the model is time-based: one
    population, run up to and including that time. Without, each of `cases` runs until no event
    is left. By default the kinds and parameters are those beside `start` in its module.
    """

    start: Callable[[], Any]
    _: KW_ONLY
    entities: Sequence[type[Entity]] | None = None
    parameters: type[Parameters] | Sequence[Parameter] | None = None
    seed: int = 1
    cases: int = 1
    end: float | None = None
    start_time: float | None = 0.0  # Of entities made before the first event. OpenM++ has none.
    just_in_time: bool = False
    max_time: float = 0.0  # OpenM++'s SetMaxTime: times are rounded to the precision of this one.
    censor_event_time: bool = False
    name: str = ""
    source: str = ""
    sources: Sources | None = field(default=None, repr=False)  # The loader sets it.

    # The rest is for models translated from OpenM++. Each hook is given the run.
    prepare: RunHook | None = None  # Before anything else; its draws are discarded.
    on_activate: RunHook | None = None  # Whenever this run takes its turn among several.
    before_cases: RunHook | None = None
    after_cases: RunHook | None = None
    # By name, what describes each model_generated parameter as it is in the active run.
    generated_parameters: Mapping[str, Callable[[], ParameterCells]] = field(default_factory=dict)
    generator: Generator = field(default_factory=Generator)
    time_type: Callable[[float], float] | None = None  # Converts to a Time that is not a double.
    sets_max_time: bool = False  # Its code calls SetMaxTime.
    allow_time_travel: bool = False
    allow_clairvoyance: bool = False
    verify_attribute_modification: bool = True
    verify_timelike_attribute_access: bool = True
    own_case_loop: bool = False  # `start` runs once, and begins each case itself.
    modgen_rules: bool = False  # Events are recalculated in the order in which they were dirtied.
    recycles_entities: bool = False  # A new entity takes the memory of the last that left.
    recycles_state: bool = False  # So members can carry over from one case to the next.
    dependency_order: bool = False  # OpenM++'s alternate_attribute_dependency_implementation.
    infinite_time: float = inf  # What a time function returns for never.
    compiler: str = ""  # Whose meaning of C++ it follows. Empty for a model written in Python.
    sub_values: int = 1  # How many the model's own scenario has.
    other_tables: Sequence[TableInfo] = ()  # Those that are derived, or refused.
    measures_method: MeasuresMethod | None = None
    verify_valid_table_increment: bool = True
    population_scaling: Callable[[Any], float] | None = None
    scales_late: bool = False  # The factor depends on what happens in the run.
    close_tables: Callable[..., None] | None = None  # In the place of Kernel.final_accumulators.
    translated: Any = field(default=None, repr=False)  # What it can be compiled from.
    unsigned_64: Collection[tuple[str, str]] = ()  # Such attributes, by kind and name.
    sites: Sequence[Site] = field(default=(), repr=False)  # Its code knows these by number.
    notes: Sequence[str] = ()
    cannot_run: str = ""  # Why not, if it is only a fragment.
    source_files: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not callable(self.start):
            raise InputError("Give Model the function itself, as in Model(start), with no ().")
        site = function_site(self.start)
        refuse_if_paused(self.start, "the start function", "", may_yield=True)
        if self.end is not None and self.cases != 1:
            raise refusal(site, "a model has either an `end` or several `cases`, not both.")
        classes = self._beside_start(Entity) if self.entities is None else self.entities
        if not classes:
            raise refusal(site, "the model has no Entity class. List them in Model(entities=...).")
        resolver = Resolver(classes, self)
        self.kinds = resolver.kinds
        self.notes = (*self.notes, *resolver.notes)
        self.all_parameters = self._collect_parameters()
        tables = [table.info for kind in self.kinds for table in kind.tables]
        tables += [*resolver.refused_tables, *self.other_tables]
        self.all_tables = tuple(sorted(tables, key=lambda table: table.name))
        for first, second in pairwise(self.all_tables):
            if first.name == second.name:
                raise refusal(site, f"two tables are called {first.name}. Give one another name.")

    @property
    def method(self) -> MeasuresMethod:
        """How its tables' measures are worked out from several sub-values."""
        usual = MeasuresMethod.AGGREGATE if self.end is None else MeasuresMethod.AVERAGE
        return self.measures_method or usual

    @property
    def may_round(self) -> bool:
        """If no time is ever rounded, generated code need not ask each time."""
        return bool(self.max_time or self.time_type or self.sets_max_time)

    @property
    def keeps_quirks(self) -> bool:
        """Whether it is a model for OpenM++ itself, whose accidents are part of the run."""
        return bool(self.compiler) and not self.modgen_rules

    def _beside_start(self, base: type) -> list[Any]:
        values = getattr(self.start, "__globals__", {}).values()
        classes = (each for each in values if isinstance(each, type) and issubclass(each, base))
        return [each for each in dict.fromkeys(classes) if each is not base]

    def _collect_parameters(self) -> list[Parameter]:
        if self.parameters is None or isinstance(self.parameters, type):
            holders = [self.parameters] if self.parameters else self._beside_start(Parameters)
            own = [each for holder in holders for each in declared_parameters(holder)]
        else:
            own = list(self.parameters)
        framework: list[tuple[str, Any, str]] = [(SEED, self.seed, "Seed of the random streams")]
        if self.end is None:
            framework.append((CASES, self.cases, "Number of cases"))
        else:
            framework.append((END, float(self.end), "Time at which the run ends"))
        return [
            typed_parameter(name, default, lambda value: None, label)
            for name, default, label in framework
            if all(name != each.name for each in own)
        ] + own
