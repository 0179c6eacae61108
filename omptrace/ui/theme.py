"""Light and dark colours. Event colours come from the colour-blind-safe Okabe-Ito set."""

from dataclasses import dataclass

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QColor, QPalette
from PySide6.QtWidgets import QApplication

from omptrace.core.journal import SELF_SCHEDULING_EVENT, Journal


@dataclass(frozen=True)
class Colours:
    window: str
    base: str
    stripe: str
    text: str
    muted: str
    line: str
    accent: str
    on_accent: str
    mark: str  # A background for what is new, tied or deciding.
    warning: str
    error: str
    events: tuple[str, ...]


LIGHT = Colours(
    "#eef0f3", "#ffffff", "#f5f7f9", "#1b1f24", "#59626e", "#c9cfd8", "#0065a3", "#ffffff",
    "#fff1c2", "#8a5a00", "#b3261e",
    ("#0072b2", "#d55e00", "#009e73", "#b8569a", "#c98a00", "#3d9bd1", "#6a4fb3", "#7a7a00"),
)  # fmt: skip
DARK = Colours(
    "#24282e", "#191c20", "#1f2328", "#e6e9ed", "#a0a9b5", "#414852", "#56b4e9", "#10151a",
    "#4a3f17", "#f0c04a", "#ff8a80",
    ("#56b4e9", "#ff8c42", "#2fcf9f", "#e89ac7", "#e69f00", "#9ad0f0", "#b39ddb", "#f0e442"),
)  # fmt: skip


class Theme(QObject):
    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.colours = LIGHT

    def apply(self, colours: Colours) -> None:
        self.colours = colours
        palette = QPalette(QColor(colours.window), QColor(colours.window))
        role = QPalette.ColorRole
        for colour, roles in (
            (colours.base, (role.Base, role.ToolTipBase)),
            (colours.stripe, (role.AlternateBase,)),
            (colours.text, (role.Text, role.WindowText, role.ButtonText, role.ToolTipText)),
            (colours.muted, (role.PlaceholderText,)),
            (colours.accent, (role.Highlight, role.Link, role.Accent)),
            (colours.on_accent, (role.HighlightedText,)),
        ):
            for each in roles:
                palette.setColor(each, QColor(colour))
        for each in (role.Text, role.WindowText, role.ButtonText):
            palette.setColor(QPalette.ColorGroup.Disabled, each, QColor(colours.muted))
        QApplication.setPalette(palette)
        self.changed.emit()

    def event_colour(self, journal: Journal, member: int) -> QColor:
        """One colour per event name, the same in every panel."""
        if journal.members[member].name == SELF_SCHEDULING_EVENT:
            return QColor(self.colours.muted)
        events = self.colours.events
        return QColor(events[journal.name_ranks[member] % len(events)])


theme = Theme()
