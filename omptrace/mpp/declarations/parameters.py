"""`parameters { ... };`, in model code and in .dat files."""

from itertools import pairwise

from omptrace.mpp.declarations.reader import Reader
from omptrace.mpp.declarations.schema import NUMERIC_TYPES, Declarations, Parameter
from omptrace.mpp.problems import Problems, RefusalError
from omptrace.mpp.source.tokens import Token

MOST_CELLS = 20_000_000


def read_parameters(reader: Reader, model: Declarations, problems: Problems) -> None:
    for statement in reader.statements():
        with problems.collecting(statement.tokens[0]):
            parameter = _read_parameter(statement)
            statement.expect(";")
            name = parameter.place.text
            known = model.parameters.setdefault(name, parameter)
            if known is not parameter:
                merge(known, parameter)


def merge(known: Parameter, again: Parameter) -> None:
    """Take the values that a second declaration of a parameter gives."""
    name = known.place.text
    # Older scenarios give the seed as an int. Each value is checked against the model's type.
    same_type = known.type == again.type or {known.type, again.type} <= NUMERIC_TYPES
    if not same_type or known.dimensions != again.dimensions:
        declared = f"{known.type} {name}" + "".join(f"[{d}]" for d in known.dimensions)
        raise RefusalError(f"this differs from the declaration {declared}", again.place)
    if known.cells and again.cells:
        raise RefusalError(f"the parameter {name} is given a value twice", again.place)
    known.cells = known.cells or again.cells


def _read_parameter(reader: Reader) -> Parameter:
    generated = reader.accept("model_generated", "derived")
    haz1rate = reader.accept("haz1rate")
    drawn = int(reader.accept("cumrate"))
    if drawn and reader.accept("["):
        drawn = reader.integer()
        reader.expect("]")
    type_name = "double" if drawn or haz1rate else reader.type_name()
    name, dimensions = reader.name(), reader.dimensions()
    if not 0 <= drawn <= len(dimensions):
        raise RefusalError(f"the cumrate {name.text} has too few dimensions", name)
    parameter = Parameter(name, type_name, dimensions, generated, drawn, haz1rate)
    pairs = pairwise(reader.tokens[: reader.index])
    parameter.short_names = [word.text for word, after in pairs if after.text == "=>"]
    if reader.accept("="):
        parameter.cells[0] = read_cells(reader)
    return parameter


def read_cells(reader: Reader) -> list[Token]:
    """A value, a braced list, or either after a repeat count such as (3)."""
    if reader.accept("("):
        count = reader.integer()
        reader.expect(")")
        cells = read_cells(reader)
        _check_size(count * len(cells))
        return cells * count
    if not reader.accept("{"):
        return [reader.constant()]
    cells = []
    while not reader.accept("}"):
        cells += read_cells(reader)
        _check_size(len(cells))
        if reader.peek() != "}":
            reader.expect(",")
        while reader.accept(","):
            pass
    return cells


def _check_size(cells: int) -> None:
    if not 0 <= cells <= MOST_CELLS:
        raise RefusalError(f"a parameter may have at most {MOST_CELLS:,} values")
