"""Arguments that several commands share."""

import re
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
SubValue = Annotated[
    str, typer.Option(metavar="I/N", help="Run OpenM++'s sub-value I, counted from 0, of N.")
]
Json = Annotated[bool, typer.Option("--json", help="Print only JSON.")]


def run_options(
    settings: list[str] | None,
    scenario: Path | None = None,
    ties: str = "openmpp",
    sub_value: str = "0/1",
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
    share = re.fullmatch(r"([0-9]{1,5})/([0-9]{1,5})", sub_value)
    if not share or int(share[1]) >= int(share[2]):
        raise InputError(f"--sub-value {sub_value}: expected I/N, with I from 0 to N - 1.")
    return RunOptions(
        values,
        policy,
        int(seed or 1),
        sub_value=int(share[1]),
        sub_values=int(share[2]),
        scenario=str(scenario) if scenario else None,
    )


@contextmanager
def model_prints_aside() -> Iterator[None]:
    """Send what model code prints to standard error, so that the result stays clean."""
    with redirect_stdout(sys.stderr):
        yield
