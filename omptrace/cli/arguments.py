"""Arguments that several commands share."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from typing import Annotated

import typer

from omptrace.core.engine.options import RunOptions
from omptrace.core.errors import InputError
from omptrace.core.ordering import TIE_POLICIES

ModelArgument = Annotated[
    str, typer.Argument(metavar="MODEL", help="A .py file, an OpenM++ model folder or an example.")
]
TargetArgument = Annotated[str, typer.Argument(metavar="TARGET", help="A model or a trace file.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Set a parameter. May be repeated."),
]
Scenario = Annotated[
    Path | None, typer.Option(help="For an OpenM++ model: the folder with its parameters.")
]
Ties = Annotated[
    str,
    typer.Option(
        metavar="POLICY[:SEED]", help=f"How ties of equal priority go: {', '.join(TIE_POLICIES)}."
    ),
]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON.")]


def run_options(
    settings: list[str] | None, scenario: Path | None = None, ties: str = "openmpp"
) -> RunOptions:
    values = {}
    for setting in settings or ():
        name, equals, value = setting.partition("=")
        if not equals:
            raise InputError(f"--set {setting}: expected NAME=VALUE.")
        values[name.strip()] = value
    policy, _, seed = ties.partition(":")
    if policy not in TIE_POLICIES or not (seed or "1").isdecimal():
        raise InputError(f"--ties {ties}: expected one of {', '.join(TIE_POLICIES)}[:SEED].")
    return RunOptions(values, policy, int(seed or 1), scenario=str(scenario) if scenario else None)


@contextmanager
def model_prints_aside() -> Iterator[None]:
    """Send what model code prints to standard error, so that the result stays clean."""
    with redirect_stdout(sys.stderr):
        yield
