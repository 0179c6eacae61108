"""Predict, then reveal, on whatever is open."""

from omptrace.ui.panels.teaching.classroom import Classroom
from omptrace.ui.window import MainWindow

ORDER = 32


def install(window: MainWindow) -> None:
    window.add_command(
        "Learn", "Predict, then reveal", Classroom.of(window).start_predicting, "Ctrl+Shift+L",
        "Hide what happens next, and try to say what it will be",
    )  # fmt: skip
