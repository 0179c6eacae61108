"""Finds the command that was asked for, and turns errors into messages and exit statuses."""

import importlib
import pkgutil
import sys

import typer

from omptrace.cli import commands
from omptrace.core.errors import InputError, ModelError

WINDOW = "open"
HELP = """A debugger for discrete-event simulations.

`omptrace [TARGET]` opens the window, as `omptrace open` does. A MODEL is a .py file, an OpenM++
model folder or the name of an example. A TARGET is a MODEL or a trace file."""


def run_command(arguments: list[str]) -> int:
    names = [module.name for module in pkgutil.iter_modules(commands.__path__)]
    if arguments[:1] not in (["--help"], ["-h"]):
        if not arguments or arguments[0] not in names:
            arguments = [WINDOW, *arguments]
        names = arguments[:1]  # The others are not imported, to start sooner.
    app = typer.Typer(
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["--help", "-h"]},
    )
    app.callback(help=HELP)(lambda: None)
    for name in names:
        app.command(name)(importlib.import_module(f"{commands.__name__}.{name}").command)
    try:
        app(arguments, prog_name="omptrace")
    except (InputError, ModelError) as error:
        print(f"omptrace: {error}", file=sys.stderr)
        return 1 if isinstance(error, ModelError) else 2
    except SystemExit as done:
        return int(done.code or 0)
    return 0
