"""The key to a timeline's markers: buttons on the screen, and plain drawing in an export."""

from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QAction, QIcon, QPainter, QPaintEvent
from PySide6.QtWidgets import QSizePolicy, QToolBar

from omptrace.core.replay.track import Track
from omptrace.ui.panels.timeline.markers import Marker, draw_marker, event_label, marker_of, sprite
from omptrace.ui.panels.timeline.picture import Picture, write
from omptrace.ui.theme import theme

if TYPE_CHECKING:
    from omptrace.ui.panels.timeline.following import JournalView


def key_of(track: Track) -> dict[str, Marker]:
    members = track.journal.members
    key = {event_label(members[event]): marker_of(track.journal, event) for event in track.events}
    return dict(sorted(key.items()))


def draw_key(painter: QPainter | None, picture: Picture) -> int:
    """Draw the key below a picture, in as many lines as it takes, and return its height."""
    frame = picture.frame
    x, y, line = frame.area.left(), frame.height + 2, frame.line
    for label, marker in key_of(picture.track).items():
        if label in picture.scene.hidden:
            continue
        width = frame.metrics.horizontalAdvance(label) + 2
        if x + line + width > frame.width and x > frame.area.left():
            x, y = frame.area.left(), y + line + 2
        if painter:
            painter.setFont(frame.font)
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            draw_marker(painter, marker, x + line / 2, y + line / 2, line * 0.7)
            write(painter, QRectF(x + line + 2, y, width, line), label, theme.colours.text)
        x += width + 2 * line
    return round(y + line + 4 - frame.height)


class Legend(QToolBar):
    """A button for each event, which hides or shows it. Those that do not fit are in a menu."""

    def __init__(self, plot: "JournalView") -> None:
        super().__init__()
        self._plot = plot
        self._shown: object = None
        self.setAccessibleName("Timeline legend")
        self.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.setIconSize(QSize(16, 16))
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        if layout := self.layout():
            layout.setContentsMargins(0, 0, 0, 0)
        self.actionTriggered.connect(self._toggle)
        plot.content_changed.connect(self._refresh)
        theme.changed.connect(self._refresh)
        self._refresh()

    def paintEvent(self, event: QPaintEvent) -> None:
        """No toolbar frame. A style sheet could say so too, but would freeze the palette."""

    def _refresh(self) -> None:
        plot = self._plot
        key = key_of(plot.content.track) if plot.content else {}
        if (key, plot.hidden_events) == self._shown:
            return
        self._shown = (key, plot.hidden_events)
        if [action.data() for action in self.actions()] != list(key):
            for action in self.actions():
                self.removeAction(action)
                action.deleteLater()
            for label in key:
                self.addAction(label.replace("&", "&&")).setData(label)
                self.widgetForAction(self.actions()[-1]).setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for action, (label, marker) in zip(self.actions(), key.items(), strict=True):
            hidden, font = label in plot.hidden_events, self.font()
            picture = sprite(marker.dimmed() if hidden else marker, 11, 2.0)
            font.setStrikeOut(hidden)
            action.setFont(font)
            action.setIcon(QIcon(picture.copy(6, 6, 32, 32)))
            action.setToolTip("Show these events" if hidden else "Hide these events")

    def _toggle(self, action: QAction) -> None:
        self._plot.set_hidden_events(self._plot.hidden_events ^ {action.data()})
