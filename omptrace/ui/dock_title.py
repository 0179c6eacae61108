"""How a panel is headed: by its tab or, if it is alone in its place, by a title like one."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QDockWidget, QHBoxLayout, QToolButton, QWidget

from omptrace.ui.icons import icon
from omptrace.ui.theme import theme

SIDE, ABOVE, RULE = 9, 2, 2  # A tab's padding, and the line under the one in front.


def tab_style() -> str:
    colours = theme.colours
    return f"""
        QTabBar {{ font-size: {theme.font_size}pt; }}
        QTabBar::tab {{
            background: {colours.window}; color: {colours.muted}; padding: {ABOVE}px {SIDE}px;
            border: none; border-bottom: {RULE}px solid transparent;
        }}
        QTabBar::tab:hover {{ color: {colours.text}; }}
        QTabBar::tab:selected {{ color: {colours.text}; border-bottom-color: {colours.accent}; }}
        QTabBar::tab:selected:focus {{ background: {colours.mark}; }}
    """


class DockTitle(QWidget):
    """It leaves the mouse to the dock, so dragging moves the panel and a double click floats it."""

    def __init__(self, dock: QDockWidget) -> None:
        super().__init__(dock)
        self._dock, self._titled = dock, True
        self._close = QToolButton(autoRaise=True)
        self._close.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._close.setToolTip(f"Close {dock.windowTitle()}. View › Panels brings it back")
        self._close.setAccessibleName(f"Close {dock.windowTitle()}")
        self._close.clicked.connect(dock.close)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 2, 0)
        row.addWidget(self._close, alignment=Qt.AlignmentFlag.AlignRight)
        dock.setTitleBarWidget(self)
        theme.changed.connect(self._restyle)
        self._restyle()

    def show_title(self, titled: bool) -> None:
        if titled != self._titled:
            self._titled = titled
            self._close.setVisible(titled)
            self.updateGeometry()

    def sizeHint(self) -> QSize:
        return QSize(0, (self.fontMetrics().height() + 2 * ABOVE + RULE) * self._titled)

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def paintEvent(self, event: QPaintEvent) -> None:
        title = self._dock.windowTitle()
        width = self.fontMetrics().horizontalAdvance(title) + 2 * SIDE
        with QPainter(self) as painter:
            painter.drawText(0, 0, width, self.height() - RULE, Qt.AlignmentFlag.AlignCenter, title)
            painter.fillRect(0, self.height() - RULE, width, RULE, theme.colours.accent)

    def _restyle(self) -> None:
        side = round(18 * theme.scale)
        self._close.setFixedSize(side, side)
        self._close.setIcon(icon("close", theme.colours.muted))
        self.updateGeometry()
