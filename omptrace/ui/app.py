"""Starts Qt and shows the window, to a person or for a screenshot."""

import gc
import os
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from types import TracebackType

from PySide6.QtCore import QEvent, QSettings, Qt, QtMsgType, qInstallMessageHandler
from PySide6.QtWidgets import QApplication

from omptrace.core.errors import InputError
from omptrace.core.files import atomic_path
from omptrace.ui.theme import theme
from omptrace.ui.window import MainWindow

Opener = Callable[[MainWindow], None]


def application(cannot_start: str) -> QApplication:
    """The one application. If Qt cannot reach a screen, print `cannot_start` and exit."""
    if isinstance(running := QApplication.instance(), QApplication):
        return running
    said: list[str] = []

    def listen(kind: QtMsgType, _: object, message: str) -> None:
        if kind == QtMsgType.QtFatalMsg:  # Qt would abort the process next.
            reason = " ".join(said[:1])
            print(f"omptrace: {cannot_start} Qt said: {reason or message}", file=sys.stderr)
            os._exit(2)
        said.append(message)

    qInstallMessageHandler(listen)
    app = QApplication(["omptrace"])
    qInstallMessageHandler(None)
    app.setOrganizationName("omptrace")
    app.setApplicationName("omptrace")
    return app


def show_window(open_in: Opener, scheme: str | None, size: tuple[int, int] | None) -> None:
    """Run until the last window is closed."""
    # A collection on a feed's thread would destroy Qt objects there, so a timer does them all.
    # That timer also lets Python see a Ctrl-C.
    from pyqtgraph.util.garbage_collector import GarbageCollector

    collector = GarbageCollector(interval=0.25)
    theme.restore(scheme)
    window = MainWindow()
    if size:
        window.resize(*size)
    elif not QSettings().contains("layout/geometry"):
        room = window.screen().availableGeometry().size()
        window.resize((room * 0.85).expandedTo(window.size()).boundedTo(room))

    def report(kind: type[BaseException], error: BaseException, _: TracebackType | None) -> None:
        if not isinstance(error, InputError):
            traceback.print_exception(error)
            error = InputError(f"omptrace has a fault of its own. {kind.__name__}: {error}")
        active = QApplication.activeWindow()
        (active if isinstance(active, MainWindow) else window).controller.report(str(error))

    sys.excepthook = report
    signal.signal(signal.SIGINT, lambda *_: QApplication.closeAllWindows())
    gc.freeze()
    window.show()
    open_in(window)
    QApplication.exec()
    collector.timer.stop()


def save_screenshot(
    open_in: Opener, scheme: str | None, size: tuple[int, int] | None, path: Path
) -> int:
    """Save the window once its cursor has arrived, and return the step that it shows."""
    with tempfile.TemporaryDirectory() as folder:
        # The picture does not depend on the user's settings, and does not change them.
        QSettings.setDefaultFormat(QSettings.Format.IniFormat)
        QSettings.setPath(QSettings.Format.IniFormat, QSettings.Scope.UserScope, folder)
        theme.choose(scheme or "light")
        window = MainWindow(remembers_layout=False)
        window.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
        window.resize(*size or (1366, 768))
        window.show()
        controller = window.controller
        try:
            open_in(window)
            while controller.busy:
                _spin(10)
            if controller.problem and not len(controller.journal):
                raise InputError(controller.problem)
            for _ in range(100):  # Briefly, for the rows that lie ahead on the timeline.
                if controller.intake.working:
                    _spin(10)
            if controller.problem and not controller.is_model:  # The file is damaged further on.
                raise InputError(controller.problem)
            _spin(100)
            with atomic_path(path) as temporary:
                if not window.grab().save(str(temporary), "PNG"):
                    raise OSError("the picture could not be written")
            return controller.step
        finally:
            window.close()
            window.deleteLater()


def _spin(milliseconds: int) -> None:
    """Sleeps outside Qt, where a Ctrl-C is not swallowed by a slot."""
    for _ in range(0, milliseconds, 5):
        QApplication.processEvents()
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        time.sleep(0.005)
