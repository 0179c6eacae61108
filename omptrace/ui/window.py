"""The main window: a frame into which each feature installs its panels and actions."""

import importlib
import pkgutil
from collections.abc import Callable
from enum import Enum, auto

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QAction, QCloseEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QMenu, QWidget

from omptrace.ui import features
from omptrace.ui.controller import Controller, Selection
from omptrace.ui.panels.panel import Panel

MENUS = ("File", "Run", "Debug", "View", "Learn", "Help")


class Place(Enum):
    """Panels in one place share it as tabs."""

    LEFT_TOP = auto()
    LEFT_BOTTOM = auto()
    CENTRE = auto()
    RIGHT_TOP = auto()
    RIGHT_BOTTOM = auto()
    BOTTOM = auto()


class MainWindow(QMainWindow):
    def __init__(self) -> None:
        super().__init__()
        self.controller = Controller(self)
        self.docks: dict[str, QDockWidget] = {}
        self.commands: dict[str, QAction] = {}
        # Each adds its entries to the menu of a right-click, wherever that was.
        self.context_providers: list[Callable[[QMenu, Selection], None]] = []
        # Each may open a path that is neither a model nor a trace, and says whether it did.
        self.openers: list[Callable[[str], bool]] = []
        self.menus = {name: self.menuBar().addMenu(f"&{name}") for name in MENUS}
        self._first_in: dict[Place, QDockWidget] = {}
        self.resize(1366, 768)
        for module in pkgutil.iter_modules(features.__path__):
            importlib.import_module(f"{features.__name__}.{module.name}").install(self)

    def open(self, target: str) -> None:
        if not any(opener(target) for opener in self.openers):
            self.controller.open(target)

    def add_panel(self, title: str, panel: QWidget, place: Place, shown: bool = True) -> None:
        dock = self.docks[title] = QDockWidget(title, self)
        dock.setObjectName(title)
        dock.setWidget(panel)
        panel.setAccessibleName(title)
        if place in self._first_in:
            self.tabifyDockWidget(self._first_in[place], dock)
        else:
            self._first_in[place] = dock
            area = Qt.DockWidgetArea
            top = area.BottomDockWidgetArea if place is Place.BOTTOM else area.TopDockWidgetArea
            self.addDockWidget(top, dock)
        dock.setVisible(shown)
        if isinstance(panel, Panel):
            panel.context_requested.connect(self.show_context_menu)
            dock.visibilityChanged.connect(lambda visible: visible and panel.catch_up())

    def show_panel(self, title: str) -> None:
        self.docks[title].show()
        self.docks[title].raise_()

    def add_command(
        self, menu: str, text: str, run: Callable[[], object], shortcut: str = "", tip: str = ""
    ) -> QAction:
        """Add an action to a menu. `commands` finds it by its text without any "…"."""
        action = self.commands[text.rstrip("…")] = QAction(text, self)
        action.setShortcut(shortcut)
        action.setToolTip(f"{tip or text} ({shortcut})" if shortcut else tip or text)
        action.setStatusTip(tip)
        action.triggered.connect(lambda: run())
        self.menus[menu].addAction(action)
        return action

    def show_context_menu(self, selection: Selection, where: QPoint) -> None:
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for provider in self.context_providers:
            provider(menu, selection)
        menu.popup(where)

    def closeEvent(self, event: QCloseEvent) -> None:
        self.controller.close()
        super().closeEvent(event)
