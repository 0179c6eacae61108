"""`omptrace [TARGET]`."""

import gc
import os
import re
import sys
from dataclasses import replace
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from omptrace.cli.arguments import Scenario, Settings, SubValue, Ties, run_options
from omptrace.core.engine.options import RunOptions
from omptrace.core.errors import InputError
from omptrace.debugger.feeds import ModelFeed
from omptrace.debugger.loading import is_model, locate

if TYPE_CHECKING:
    from omptrace.ui.window import MainWindow

FIRST_EXAMPLE = "twirl"
SMALLEST, LARGEST = 400, 8192
LIBRARIES = (
    "On Debian or Ubuntu, Qt needs: sudo apt-get install libegl1 libgl1 libfontconfig1 "
    "libdbus-1-3 libglib2.0-0 libxkbcommon-x11-0 libxcb-cursor0 libxcb-icccm4 libxcb-keysyms1 "
    "libxcb-shape0 fonts-dejavu-core."
)


class Scheme(StrEnum):
    SYSTEM = "system"
    LIGHT = "light"
    DARK = "dark"


def command(
    target: Annotated[
        str | None,
        typer.Argument(metavar="[TARGET]", help="A model, a trace file or a workspace."),
    ] = None,
    step: Annotated[int, typer.Option(min=0, help="Start after this many events.")] = 0,
    settings: Settings = None,
    scenario: Scenario = None,
    ties: Ties = "openmpp",
    sub_value: SubValue = "0/1",
    output_folder: Annotated[
        Path | None, typer.Option(help="For an OpenM++ model: where it may write files.")
    ] = None,
    lesson: Annotated[
        str | None, typer.Option(metavar="NAME[#PAGE]", help="Open a lesson, by its name or path.")
    ] = None,
    screenshot: Annotated[
        Path | None,
        typer.Option(metavar="F.png", help="Save a picture and exit. Needs no display."),
    ] = None,
    size: Annotated[
        str | None, typer.Option(metavar="WIDTHxHEIGHT", help="Such as 1920x1080.")
    ] = None,
    theme: Annotated[Scheme | None, typer.Option(help="The colours, for this time only.")] = None,
) -> None:
    """Open the window, on the twirl example if no TARGET is given."""
    if lesson is not None and target is not None:
        raise InputError("Give a TARGET or --lesson, not both.")
    options, pixels = run_options(settings, scenario, ties, sub_value), _parse_size(size)
    options = replace(options, output_folder=str(output_folder) if output_folder else None)
    name = FIRST_EXAMPLE if target is None else target
    name = str(locate(name)) if lesson is None else f"lesson:{lesson}"
    runs = lesson is None and is_model(name)
    if lesson is not None and (step or options != RunOptions()):
        raise InputError("A lesson chooses its own step and settings. A page is --lesson NAME#3.")
    if not runs and options != RunOptions():
        raise InputError(f"{target} is not a model, so it has no parameters or other run options.")
    _choose_platform(screenshot is not None)
    # The worker loads the model while this process loads Qt.
    feed = ModelFeed(name, options) if runs else None

    def open_in(window: "MainWindow") -> None:
        if feed:
            window.controller.open_feed(feed, name, options, step)
        else:
            window.open(name, options, step)
        if target is None and lesson is None and screenshot is None:
            window.welcomed.emit()

    gc.disable()  # Loading makes little garbage, and the window collects on a timer.
    try:
        load_qt()
        from omptrace.ui import app

        app.application(f"The window cannot open. Check that the display works. {LIBRARIES}")
        if screenshot is None:
            app.show_window(open_in, theme, pixels)
        elif (shown := app.save_screenshot(open_in, theme, pixels, screenshot)) < step:
            print(f"omptrace: the run stops at step {shown:,}, which is shown.", file=sys.stderr)
    finally:
        gc.enable()
        if feed:
            feed.close()


def _parse_size(size: str | None) -> tuple[int, int] | None:
    if size is None:
        return None
    match = re.fullmatch(r"(\d{1,5})[x×](\d{1,5})", size.lower())
    if not match or not all(SMALLEST <= int(side) <= LARGEST for side in match.groups()):
        raise InputError(f"--size {size}: expected WIDTHxHEIGHT, each {SMALLEST} to {LARGEST}.")
    return int(match[1]), int(match[2])


def _choose_platform(for_screenshot: bool) -> None:
    if sys.platform in ("win32", "darwin") or os.environ.get("QT_QPA_PLATFORM"):
        return
    if for_screenshot:
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    elif not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError(
            "There is no display to open the window on. Run omptrace on a desktop or over "
            "`ssh -X`, or save a picture with --screenshot F.png. `omptrace --help` lists the "
            "commands that need no display."
        )


def load_qt() -> None:
    try:
        import PySide6.QtWidgets  # noqa: F401
    except ImportError as error:
        raise InputError(f"Qt cannot be loaded: {error}. {LIBRARIES}") from error
