"""Where panels go: the default arrangement, and how docks look as tabs."""

from enum import Enum, auto
from functools import partial
from itertools import pairwise

from PySide6.QtCore import QObject, QPoint, Qt, QTimer
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QDockWidget, QMainWindow, QMenu, QTabBar, QTabWidget

from omptrace.ui.dock_title import DockTitle, tab_style
from omptrace.ui.theme import theme

ACROSS, DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical
AREA = Qt.DockWidgetArea.TopDockWidgetArea


class Place(Enum):
    """Panels in one place share it as tabs."""

    LEFT_TOP = auto()
    LEFT_BOTTOM = auto()
    CENTRE = auto()
    RIGHT_TOP = auto()
    RIGHT_BOTTOM = auto()
    BOTTOM = auto()


# These come first in their places, in this order. The others follow as they were added.
FIRST_TABS = (
    "Entities", "Inspector", "What happened", "Calendar", "Tie-break",
    "Timeline", "Source", "Dependencies",
)  # fmt: skip
COLUMNS = {
    (Place.LEFT_TOP, Place.LEFT_BOTTOM): 0.22,
    (Place.CENTRE,): 0.42,
    (Place.RIGHT_TOP, Place.RIGHT_BOTTOM): 0.36,
}  # With their shares of the width.
HEIGHTS = {
    Place.LEFT_TOP: 0.28, Place.LEFT_BOTTOM: 0.42, Place.CENTRE: 0.70,
    Place.RIGHT_TOP: 0.33, Place.RIGHT_BOTTOM: 0.37, Place.BOTTOM: 0.30,
}  # fmt: skip


class Docking(QObject):
    def __init__(self, window: QMainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._homes: dict[QDockWidget, tuple[Place, bool]] = {}
        self._titles: dict[QDockWidget, DockTitle] = {}
        self._arranged = False
        options = QMainWindow.DockOption
        window.setDockOptions(
            options.AllowNestedDocks | options.AllowTabbedDocks | options.GroupedDragging
        )
        window.setTabPosition(Qt.DockWidgetArea.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        window.setDocumentMode(True)
        self._dresser = QTimer(self, singleShot=True, interval=0)
        self._dresser.timeout.connect(self.dress)
        theme.changed.connect(self._dress_soon)

    def add(self, dock: QDockWidget, place: Place, shown: bool) -> None:
        neighbours = [other for other in self.in_place(place) if not other.isFloating()]
        self._homes[dock] = (place, shown)
        self._titles[dock] = DockTitle(dock)
        for signal in (dock.topLevelChanged, dock.dockLocationChanged, dock.visibilityChanged):
            signal.connect(self._dress_soon)
        if self._arranged:
            self._window.addDockWidget(AREA, dock)
            front = [other for other in neighbours if not other.visibleRegion().isEmpty()]
            if neighbours:
                self._window.tabifyDockWidget((front or neighbours)[0], dock)
            dock.setVisible(shown)
            for other in front:
                other.raise_()

    def in_place(self, place: Place) -> list[QDockWidget]:
        """The docks that belong in a place, in the order of their tabs."""

        def rank(dock: QDockWidget) -> tuple[bool, int]:
            title = dock.objectName()
            order = FIRST_TABS.index(title) if title in FIRST_TABS else len(FIRST_TABS)
            return not self._homes[dock][1], order

        return sorted((dock for dock, home in self._homes.items() if home[0] is place), key=rank)

    def toggles(self) -> list[QAction]:
        """For each panel, the action that opens or closes it."""
        return [dock.toggleViewAction() for place in Place for dock in self.in_place(place)]

    def arrange(self) -> None:
        """Put every panel where it is by default."""
        window, first = self._window, self._first_docks()
        for dock in self._homes:
            if self._arranged:
                dock.setFloating(False)
                window.removeDockWidget(dock)
        columns = [[first[place] for place in column if place in first] for column in COLUMNS]
        tops = [column[0] for column in columns if column]
        rows = tops[:1] + ([first[Place.BOTTOM]] if Place.BOTTOM in first else [])
        if rows:
            window.addDockWidget(AREA, rows[0])
        for line, direction in ((rows, DOWN), (tops, ACROSS), *((each, DOWN) for each in columns)):
            for before, after in pairwise(line):
                window.splitDockWidget(before, after, direction)
        for place, dock in first.items():
            for other in self.in_place(place)[1:]:
                window.tabifyDockWidget(dock, other)
        for dock, (_, shown) in self._homes.items():
            dock.setVisible(shown)
        for dock in first.values():
            dock.raise_()
        self._arranged = True
        self.balance()

    def balance(self) -> None:
        """Give each place its default share of the window."""
        window, first = self._window, self._first_docks()
        self.dress()
        widths = {place: share for column, share in COLUMNS.items() for place in column}
        for shares, whole, direction in (
            (widths, window.width(), ACROSS),
            (HEIGHTS, window.height(), DOWN),
        ):
            places = [place for place in shares if place in first]
            sizes = [round(shares[place] * whole) for place in places]
            window.resizeDocks([first[place] for place in places], sizes, direction)

    def dress(self) -> None:
        """A panel that has a tab needs no title bar as well."""
        window = self._window
        for dock in self._homes:
            tabbed = not dock.isFloating() and any(
                not other.isHidden() for other in window.tabifiedDockWidgets(dock)
            )
            self._titles[dock].show_title(not tabbed)
        style = tab_style()
        direct = Qt.FindChildOption.FindDirectChildrenOnly
        for bar in window.findChildren(QTabBar, options=direct):
            if not bar.styleSheet():
                bar.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
                bar.customContextMenuRequested.connect(self._show_tab_menu)
            if bar.styleSheet() != style:
                bar.setStyleSheet(style)
                bar.setElideMode(Qt.TextElideMode.ElideNone)
                bar.setUsesScrollButtons(True)
                bar.setExpanding(False)
                bar.setDrawBase(False)
                bar.setAccessibleName("Panels")

    def _show_tab_menu(self, where: QPoint) -> None:
        bar = self.sender()
        assert isinstance(bar, QTabBar)
        title, menu = bar.tabText(bar.tabAt(where)), QMenu(self._window)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for dock in self._homes:
            if dock.windowTitle() == title:
                menu.addAction(f"Close {title}", dock.close)
                menu.addAction(f"Float {title}", partial(dock.setFloating, True))
                menu.addSeparator()
        menu.addActions(self.toggles())
        menu.popup(bar.mapToGlobal(where))

    def _first_docks(self) -> dict[Place, QDockWidget]:
        return {place: docks[0] for place in Place if (docks := self.in_place(place))}

    def _dress_soon(self) -> None:
        self._dresser.start()
