"""omptrace run: record a run of a model."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from omptrace.cli.arguments import (
    ModelArgument,
    Scenario,
    Settings,
    Ties,
    model_prints_aside,
    run_options,
)
from omptrace.cli.recording import Ini, StyleOption, Tally, save
from omptrace.core.engine.options import RunOptions
from omptrace.core.errors import ModelError
from omptrace.debugger.loading import start_run


def command(
    model: ModelArgument,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The trace to write: .parquet, .csv or .txt."),
    ] = None,
    style: StyleOption = None,
    ini: Ini = None,
    settings: Settings = None,
    scenario: Scenario = None,
    ties: Ties = "openmpp",
    loop_limit: Annotated[
        int, typer.Option(min=1, help="Stop when one event fires this often in one instant.")
    ] = RunOptions.loop_limit,
    output_folder: Annotated[
        Path | None, typer.Option(help="For an OpenM++ model: where its own code may write files.")
    ] = None,
) -> None:
    """Run a model and record its trace. Without -o, only print a summary."""
    options = replace(
        run_options(settings, scenario, ties),
        loop_limit=loop_limit,
        output_folder=str(output_folder) if output_folder else None,
    )
    tally = Tally()
    with model_prints_aside():
        chunks = tally.watch(start_run(model, options).chunks())
        save(chunks, output, style, ini)
    print(tally.summary(output))
    if tally.failure:
        raise ModelError(tally.failure)
