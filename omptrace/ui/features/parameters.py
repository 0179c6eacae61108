"""The command that edits a model's parameters and seed."""

from omptrace.core.engine.options import RunOptions
from omptrace.ui.controller import Controller
from omptrace.ui.panels.run_settings import RunSettings
from omptrace.ui.window import MainWindow

ORDER = -25


def install(window: MainWindow) -> None:
    controller = window.controller

    def run_beside(options: RunOptions) -> Controller:
        return window.open_beside(controller.target, options, controller.step).controller

    action = window.add_command(
        "File", "Parameters and seed…", lambda: RunSettings(window, controller, run_beside).open(),
        "Ctrl+E", "Run again with other parameters, another seed or another order of ties",
    )  # fmt: skip
    window.add_tool(action, "parameters", "Parameters")
    action.setEnabled(False)
    controller.state_changed.connect(
        lambda: action.setEnabled(controller.is_model and not controller.loading)
    )
