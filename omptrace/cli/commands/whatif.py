"""omptrace whatif: fork a run, and compare the branch with its parent."""

from pathlib import Path
from typing import Annotated

import typer

from omptrace.cli.arguments import (
    Json,
    ModelArgument,
    Scenario,
    Settings,
    SubValue,
    Ties,
    model_prints_aside,
    run_options,
)
from omptrace.cli.comparison import Entities, Steps, show
from omptrace.core.errors import InputError
from omptrace.debugger.sources import MOST_STEPS
from omptrace.debugger.whatif import describe_branch, what_if

Texts = list[str] | None


def command(
    model: ModelArgument,
    step: Annotated[int, typer.Option(min=1, help="Fork just before this step.")] = 1,
    first: Annotated[
        Texts, typer.Option(metavar="ENTITY.EVENT", help="Let this tied event go first.")
    ] = None,
    attribute: Annotated[
        Texts, typer.Option(metavar="ENTITY.NAME=VALUE", help="Change an attribute.")
    ] = None,
    priority: Annotated[
        Texts, typer.Option(metavar="EVENT=NUMBER", help="Change an event's priority.")
    ] = None,
    parameter: Annotated[
        Texts, typer.Option(metavar="NAME=VALUE", help="Change a parameter from that step on.")
    ] = None,
    policy: Annotated[
        str | None,
        typer.Option(metavar="POLICY[:SEED]", help="Rerun from the start under this tie policy."),
    ] = None,
    output: Annotated[Path | None, typer.Option("-o", "--output", help="Save the branch.")] = None,
    settings: Settings = None,
    scenario: Scenario = None,
    ties: Ties = "openmpp",
    sub_value: SubValue = "0/1",
    entities: Entities = 3,
    steps: Steps = MOST_STEPS,
    as_json: Json = False,
) -> None:
    """Change something between two events, and show how the run then differs."""
    options = run_options(settings, scenario, ties, sub_value)
    with model_prints_aside():
        fork = what_if(
            model,
            step,
            first=first or (),
            attributes=_pairs("--attribute", attribute),
            priorities=_pairs("--priority", priority),
            parameters=_pairs("--parameter", parameter),
            ties=policy,
            options=options,
            steps=steps,
        )
    if output:
        fork.branch.save(output)
    title = describe_branch(options, fork.options, fork.parent.journal)
    show(fork.comparison, (model, title), entities, as_json)
    if not fork.comparison.same:
        raise typer.Exit(1)


def _pairs(option: str, texts: Texts) -> dict[str, str]:
    pairs = {}
    for text in texts or ():
        name, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"{option} {text}: expected NAME=VALUE.")
        pairs[name.strip()] = value
    return pairs
