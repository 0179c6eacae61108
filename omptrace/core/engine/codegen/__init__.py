"""Writes the Python that runs a model's entities.

Reading an attribute is a C-level getter, and each attribute has one setter with its reactions
unrolled. No text of the model reaches the source: slots are checked identifiers, and every
other name or value goes in through the namespace.
"""

from omptrace.core.engine.codegen import (
    attributes,
    derived,
    events,
    lifecycle,
    links,
    marks,
    sets,
    tables,
    timers,
)
from omptrace.core.engine.codegen.program import Program


def write(program: Program) -> str:
    program.dispensable = tables.find_dispensable(program)
    program.has_marks = not (
        program.model.modgen_rules or events.time_functions_dirty(program.model)
    )
    for kind in program.kinds:
        for stage in (attributes, links, sets, events, derived, timers, tables):
            stage.add_reactions(program, kind)
    for kind in program.kinds:
        for stage in (attributes, links, sets, marks, events, tables, lifecycle):
            stage.write_functions(program, kind)
    return "\n".join(program.lines + events.GROW_EVERYONE)
