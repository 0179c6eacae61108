"""Putting a translated model together."""

import re
from functools import partial
from pathlib import Path
from typing import Any

from omptrace.core.engine.options import RunOptions
from omptrace.core.journal.tables import MeasuresMethod, TableInfo
from omptrace.core.model.model import CASES, END, Model
from omptrace.core.model.parameters import Parameter
from omptrace.core.probes import CodeProbes
from omptrace.mpp import fragments, translation
from omptrace.mpp.cpp import entities, framework, overloads, places
from omptrace.mpp.cpp.body import Body
from omptrace.mpp.cpp.program import Function, Program
from omptrace.mpp.cpp.values import Value
from omptrace.mpp.declarations.schema import Declarations, TableDeclaration
from omptrace.mpp.folder import ModelFolder, read_folder
from omptrace.mpp.kinds import KindBuilder, shown_types
from omptrace.mpp.parameters.declaring import declare_parameters
from omptrace.mpp.parameters.labelled import LabelledCells
from omptrace.mpp.probed_model import describe_model
from omptrace.mpp.runtime.generators import ChosenGenerator
from omptrace.mpp.runtime.namespace import new_namespace
from omptrace.mpp.screening import caller_name
from omptrace.mpp.session import Session
from omptrace.mpp.shutdown import Shutdown
from omptrace.mpp.source.problems import RefusalError, UnopenedError
from omptrace.mpp.source.stand_ins import OPTIONS_CALLBACK, OPTIONS_CALLER
from omptrace.mpp.source.tokens import mentions
from omptrace.mpp.table_filters import dispensable_filters
from omptrace.mpp.tables import other_tables, table_values

_MODGEN_TABLES = "Tables are tabulated by OpenM++'s rules, which may differ from Modgen's."
# Through these, a case can tell how many came before it.
_RUNNING_TOTALS = ("get_sum_weight", "population_scaling_factor", "global_event_counter")
_COMPUTED = "computed"


class _TablesRefusedError(Exception):
    """Some tables cannot be tabulated, and what was translated for them must be left out."""


def assemble(folder: Path, options: RunOptions, probes: CodeProbes | None = None) -> Model:
    try:
        return _without_filters(folder, options, {}, probes)
    except UnopenedError as error:
        sources = read_folder(folder, options, {})
        program = translation.read_program(sources, keep_going=options.keep_going)
        suspects = dict.fromkeys(dispensable_filters(program), "Its filter is being tried.")
        if not suspects:
            raise error from None
    _without_filters(folder, options, suspects)  # What is refused now is a fault of the run's own.
    tables = sources.declarations.tables
    for name in suspects:
        try:
            _without_filters(folder, options, {k: v for k, v in suspects.items() if k != name})
        except UnopenedError as error:
            file, line, message = error.first
            place = tables[name].place._replace(file=file, line=line) if file else None
            tables[name].refuse(message, place)
    reasons = {name: tables[name].refused for name in suspects if tables[name].refused}
    return _without_filters(folder, options, reasons, probes)


def _without_filters(
    folder: Path, options: RunOptions, reasons: dict[str, str], probes: CodeProbes | None = None
) -> Model:
    """The model without some tables, whose filters are left out too."""
    refused = reasons
    while True:
        sources = read_folder(folder, options, refused, unfiltered=reasons)
        try:
            return _assemble(folder, options, sources, probes)
        except _TablesRefusedError:
            refused = _refused(sources.declarations)


def _refused(declared: Declarations) -> dict[str, str]:
    return {name: table.refused for name, table in declared.tables.items() if table.refused}


def _assemble(
    folder: Path, options: RunOptions, sources: ModelFolder, probes: CodeProbes | None
) -> Model:
    refused = _refused(sources.declarations)
    program = translation.read_program(sources, keep_going=options.keep_going, probes=probes)
    problems = program.problems
    framework.declare_variables(program)
    parameters = declare_parameters(program, options)
    shown = shown_types(program)
    kinds = [KindBuilder(program, name, shown) for name in program.declarations.entities]
    for kind in kinds:
        kind.declare_sets()
    for kind in kinds:
        kind.declare()
    drivers, presimulations = _drivers(program), _presimulations(program)
    translation.translate_reached(program)
    not_drivers = [*presimulations, *program.lambdas, *program.initializers.values()]
    not_drivers += [f for role, f in drivers.items() if role != "simulation"]
    for function in not_drivers + [function for kind in kinds for function in kind.functions]:
        if function.simulates:
            problems.add("SimulateEvents cannot be called from here", function.place)
    problems.raise_if_any()
    screens, closing = _closing_code(program) if options.closes_tables else ({}, [])
    if _refused(program.declarations) != refused:
        raise _TablesRefusedError

    namespace = new_namespace()
    namespace |= program.tables | {"stream_numbers": program.stream_numbers}
    namespace["time_infinite"] = program.values["time_infinite"]().constant
    timers = [function for kind in kinds for function in kind.time_functions]
    code = translation.compile_into(namespace, program, timers)
    outside = (*presimulations, *program.initializers.values(), *closing, *screens.values())
    code.options = options
    code.outside_run = {function.python_name for function in outside}
    called_back = (*program.lambdas, *(function for kind in kinds for function in kind.functions))
    code.called_back = {function.python_name for function in called_back}
    problems.raise_if_any()

    def compiled(function: Function) -> Any:
        return namespace[function.python_name]

    namespace["kinds"] = {kind.name: kind.build(compiled) for kind in kinds}
    if probes:
        describe_model(probes, program, namespace, shown)
    single_time = program.type_named("Time").bits == 32
    session = Session(
        program.declarations,
        namespace,
        code.interpreted,
        parameters,
        folder,
        Path(options.output_folder) if options.output_folder else None,
        single_time,
        program.static_guards,
        [compiled(function) for _, function in sorted(program.initializers.items())],
        [compiled(function) for function in presimulations],
        **{role: compiled(function) for role, function in drivers.items()},
    )
    others = list(other_tables(program))
    model = _model(sources, session, others, _notes(program, options))
    session.table_values = table_values(program.declarations, model.all_tables)
    screening = {number: compiled(function) for number, function in screens.items()}
    model.close_tables = Shutdown(session, screening, [compiled(each) for each in closing])
    model.unsigned_64 = {
        name for name, type_ in program.member_types.items() if type_.high >= 2**63
    }
    model.translated, model.sites = code, code.linker.sites
    if _loops_over_cases(program):
        model.own_case_loop = True
        session.opens_cases = mentions(sources.code, "StartCase")
    counts = mentions(sources.code, *_RUNNING_TOTALS)
    model.recycles_state = counts or any(kind.carries_state() for kind in kinds)
    return model


def _notes(program: Program, options: RunOptions) -> list[str]:
    model = program.declarations
    notes = [f"The table {name} is not tabulated: {why}" for name, why in _refused(model).items()]
    notes += [_MODGEN_TABLES] * (program.compiler.is_modgen and bool(model.tables)) + model.notes
    if model.sub_values > 1 and options.sub_values == 1:
        notes.append(
            f"The scenario has {model.sub_values} sub-samples, and this is the first. "
            f"--sub-value I/{model.sub_values} runs another. Actor ids are taken to go up by "
            f"{model.sub_values}, as in OpenM++."
        )
    if program.compiler.is_modgen and _loops_over_cases(program):
        notes.append("How Modgen seeds each case is not known. They are seeded as in OpenM++.")
    if model.classic and "time" not in model.numeric_types:
        notes.append("The model has no time_type, so TIME is taken to be double.")
    return list(dict.fromkeys(notes))


def _model(
    sources: ModelFolder, session: Session, tables: list[TableInfo], notes: list[str]
) -> Model:
    declared = sources.declarations
    settable = [each for each in session.parameters.values() if not each.declared.generated]
    defaults = {each.name: each.default for each in settable}
    parameters = [
        Parameter(
            each.name,
            defaults[each.name],
            partial(session.refresh, each.name),
            each.parse,
            each.show,
            declared.label(each.declared.place),
            each.choices(),
            own_cells=LabelledCells(each, session.namespace),
        )
        for each in settable
    ]
    if not declared.time_based and CASES not in defaults:
        parameters.append(Parameter(CASES, 1, id, _left_to_the_model, lambda _: _COMPUTED))
    method = declared.option("measures_method")
    by_weights = declared.is_on("weighted_tabulation") and not declared.time_based
    return Model(
        session.start,
        entities=list(session.namespace["kinds"].values()),
        parameters=parameters,
        generated_parameters={
            name: LabelledCells(each, session.namespace).generated
            for name, each in session.parameters.items()
            if each.declared.generated
        },
        end=defaults[END] if declared.time_based else None,
        start_time=None,
        just_in_time=declared.just_in_time,
        name=session.folder.name,
        source=str(session.folder),
        prepare=session.prepare,
        before_cases=session.before_cases,
        after_cases=session.after_cases,
        on_activate=session.activate,
        generator=ChosenGenerator(
            declared.framework.stream_generator,
            declared.framework.case_generator,
            declared.compiler.library,
        ),
        time_type=session.to_single if session.single_time else None,
        sets_max_time=mentions(sources.code, "SetMaxTime"),
        compiler=declared.compiler.name,
        recycles_entities=True,
        infinite_time=session.namespace["time_infinite"],
        dependency_order=declared.is_on("alternate_attribute_dependency_implementation"),
        modgen_rules=declared.compiler.is_modgen,
        notes=[] if declared.lacks else notes,
        cannot_run=fragments.needs(declared),
        sub_values=declared.sub_values,
        other_tables=tables,
        measures_method=MeasuresMethod(method) if method else None,
        verify_valid_table_increment=declared.is_on("verify_valid_table_increment"),
        population_scaling=session.scaling_of,
        scales_late=by_weights and declared.framework.scaling not in ("none", "disable"),
        source_files=[str(path) for path in sources.files],
        censor_event_time=declared.is_on("censor_event_time"),
        allow_time_travel=declared.is_on("allow_time_travel"),
        allow_clairvoyance=declared.is_on("allow_clairvoyance"),
        verify_attribute_modification=declared.is_on("verify_attribute_modification"),
        verify_timelike_attribute_access=declared.is_on("verify_timelike_attribute_access"),
    )


def _left_to_the_model(text: str) -> int:
    if text != _COMPUTED:
        raise ValueError("this model works out its number of cases from other parameters")
    return 1


def _numbered(program: Program, prefix: str) -> list[Function]:
    """Those with no number run first, in the order of the files."""
    pattern = re.compile(f"{prefix}(0|[1-9][0-9]{{0,8}})?")
    matches = filter(None, map(pattern.fullmatch, program.functions))
    ordered = sorted(matches, key=lambda match: int(match[1] or -1))
    found = [function for match in ordered for function in program.functions[match[0]]]
    for function in found:
        with program.problems.collecting(function.place):
            if overloads.signature(program, function):
                raise RefusalError(f"{function.name} is supported only without parameters")
    return found


def _presimulations(program: Program) -> list[Function]:
    found = _numbered(program, "PreSimulation")
    if OPTIONS_CALLBACK in program.functions and not program.compiler.is_modgen:
        found[:0] = program.functions[OPTIONS_CALLER]
    for function in found:
        program.reach(function)
    return found


def _closing_code(program: Program) -> tuple[dict[int, Function], list[Function]]:
    """The screening functions by number, and those that run after the last case."""
    tables = list(program.declarations.tables.values())
    screens = {}
    for number in sorted({table.screening for table in tables if not table.refused} - {0}):
        screened = [table for table in tables if table.screening == number]
        if caller_name(number) not in program.functions:
            for table in screened:
                table.refuse(f"TransformScreened{number} is not defined")
        else:
            screens[number] = program.functions[caller_name(number)][0]
            _translate_for(program, [screens[number]], screened)
    derived = [table for table in tables if not (table.entity or table.refused)]
    closing = _numbered(program, "PostSimulation") + _numbered(program, "UserTables")
    if not derived:  # Nothing that they do could show.
        return screens, []
    _translate_for(program, closing, derived)
    return screens, closing


def _translate_for(
    program: Program, functions: list[Function], tables: list[TableDeclaration]
) -> None:
    """Translate what only some tables need. If that is refused, so are they."""
    for function in functions:
        program.reach(function)
    translation.translate_reached(program)
    for function in (function for function in functions if function.simulates):
        program.problems.add("SimulateEvents cannot be called from here", function.place)
    if program.problems.found:
        file, line, message = min(program.problems.found)
        for table in tables:
            table.refuse(message, table.place._replace(file=file, line=line) if file else None)
        raise _TablesRefusedError


def _loops_over_cases(program: Program) -> bool:
    """Whether the model's own Simulation() runs its cases, as in Modgen."""
    is_case_based = not program.declarations.time_based
    return is_case_based and program.compiler.is_modgen and "Simulation" in program.functions


def _drivers(program: Program) -> dict[str, Function]:
    """The model's functions that the framework calls, by the session's name for them."""
    roles = {
        "simulation": "CaseSimulation",
        "before": "Simulation_start",
        "after": "Simulation_end",
    }
    if program.declarations.time_based or _loops_over_cases(program):
        roles = {"simulation": "Simulation"}
    if program.declarations.lacks:
        return {}
    if roles["simulation"] not in program.functions:
        lacking = "Simulation" if program.compiler.is_modgen else roles["simulation"]
        hint = ". With no `use` statement, it is read as Modgen's" * program.declarations.classic
        program.problems.add(f"the model does not define the function {lacking}{hint}")
        return {}
    drivers = {}
    for role, name in roles.items():
        for function in program.functions.get(name, [])[:1]:
            with program.problems.collecting(function.place):
                call = partial(_call_driver, name)
                drivers[role] = translation.written(program, function.place, "", call)
    return drivers


def _call_driver(name: str, body: Body) -> Value:
    program, arguments = body.program, []
    if name != "Simulation":
        type_ = entities.named_type(program, "case_info")
        arguments = [Value("case_info", type_, places.OBJECT)]

        def make(other: Body) -> Value:
            return Value(f"put({other.default(type_).code}, variables, 'case_info')", type_)

        if -1 not in program.initializers:  # It comes before every global variable.
            program.initializers[-1] = translation.written(program, body.function.place, "", make)
    return overloads.call(body, program.functions[name], arguments)
