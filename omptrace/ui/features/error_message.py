"""Going to the case, entity and event of a pasted OpenM++ error message."""

from PySide6.QtCore import QObject, Qt
from PySide6.QtWidgets import QApplication, QInputDialog

from omptrace.core.errors import InputError
from omptrace.core.journal import Journal
from omptrace.core.replay import cursor
from omptrace.core.replay.breaks.error_message import ReportedError
from omptrace.debugger.breakpoints import options_for
from omptrace.ui.window import MainWindow


def install(window: MainWindow) -> None:
    ErrorFinder(window)


class ErrorFinder(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self.window, self.controller = window, window.controller
        self._row: int | None = None
        window.add_command(
            "Debug", "Go to OpenM++ error…", self._ask, "Ctrl+Shift+V",
            "Paste a run-time error message, to go to its case, entity and event",
        )  # fmt: skip
        self.controller.state_changed.connect(self._select_on_arrival)

    def _ask(self) -> None:
        dialog = QInputDialog(self.window)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.setOption(QInputDialog.InputDialogOption.UsePlainTextEditForTextInput)
        dialog.setWindowTitle("Go to OpenM++ error")
        dialog.setLabelText("The error message, as OpenM++ logged it:")
        if "entity_id" in (pasted := QApplication.clipboard().text()):
            dialog.setTextValue(pasted)
        dialog.textValueSelected.connect(self.go)
        dialog.open()

    def go(self, message: str) -> None:
        controller = self.controller
        try:
            error = ReportedError.parse(message)
        except InputError as problem:
            controller.report(str(problem))
            return
        if controller.is_model and (
            options := options_for(error, controller.journal, controller.options)
        ):
            controller.open(controller.target, options)

        def place(journal: Journal) -> int | None:
            if not error.is_within(journal) and not cursor.is_complete(journal):
                return None
            self._row = error.row(journal)
            if self._row is None:
                self._row = -1
                return controller.position
            return cursor.stop_at_or_after(journal, self._row + 1)

        controller.go(place)
        self._select_on_arrival()

    def _select_on_arrival(self) -> None:
        if self._row is not None and not self.controller.busy:
            row, self._row = self._row, None
            if row < 0:
                self.controller.report("The case that the message names is not in what is open.")
            else:
                self.controller.select_row(row)
