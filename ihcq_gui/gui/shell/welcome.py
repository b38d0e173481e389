"""The screen that shows while no study is open."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import (
    QFrame,
    QHBoxLayout,
    QListWidget,
    QListWidgetItem,
    QVBoxLayout,
    QWidget,
)

from ihcq_gui.gui import theme
from ihcq_gui.gui.shell.studies import Studies
from ihcq_gui.gui.widgets.saving import is_out_of_sight
from ihcq_gui.gui.widgets.text import button, label, tooltip


class Welcome(QWidget):
    """The ways to start, and the recent studies."""

    def __init__(self, studies: Studies, plan_first: Callable[[], None]) -> None:
        super().__init__()
        self._studies = studies
        self._heading = label("Recent studies", "heading")
        self.recent = QListWidget()
        self.recent.setObjectName("card")
        self.recent.setAccessibleName("Recent studies")
        self.recent.setIconSize(QSize(22, 22))
        self.recent.setSpacing(3)
        self.recent.setMaximumHeight(220)
        self.recent.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.recent.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.recent.itemClicked.connect(self._open)
        self.recent.itemActivated.connect(self._open)
        cards = QHBoxLayout()
        cards.setSpacing(14)
        for icon, text, about, clicked in (
            (
                "play",
                "Demo",
                "A simulated titration, from its images to a protocol.",
                studies.open_demo,
            ),
            (
                "folder-image",
                "Your images…",
                "Choose a folder of stains, and start at once.",
                studies.ask_folder,
            ),
            ("plus", "New study…", "An empty study, kept where you choose.", studies.ask_new),
            (
                "folder-open",
                "Open…",
                "Go on with a study. All work is saved as you go.",
                studies.ask_open,
            ),
        ):
            cards.addWidget(_card(icon, text, about, clicked, primary=not cards.count()), 1)
        block = QWidget()
        block.setFixedWidth(880)
        column = QVBoxLayout(block)
        column.setSpacing(12)
        column.addStretch(2)
        column.addWidget(label("IHCQ", "title"))
        column.addWidget(label("Measure your stains, and find the settings that make good ones."))
        column.addSpacing(12)
        column.addLayout(cards)
        hint = "Or drop a folder of images, a sheet or a study here. F1 opens the manual."
        below = QHBoxLayout()
        below.addWidget(label(hint, "muted"), 1)
        below.addWidget(button("Nothing stained yet? Plan a titration…", plan_first))
        column.addLayout(below)
        column.addWidget(self._heading)
        column.addWidget(self.recent)
        column.addStretch(3)
        QHBoxLayout(self).addWidget(block)
        studies.recent_changed.connect(self._show_recent)
        self._show_recent()

    def _show_recent(self) -> None:
        self.recent.clear()
        for path in self._studies.recent:
            place = "Kept in your data folder" if is_out_of_sight(path) else path.parent
            item = QListWidgetItem(theme.icon("file-outline", "muted"), f"{path.stem}\n{place}")
            item.setData(Qt.ItemDataRole.UserRole, str(path))
            item.setToolTip(tooltip(str(path)))
            self.recent.addItem(item)
        for widget in (self._heading, self.recent):
            widget.setVisible(self.recent.count() > 0)

    def _open(self, item: QListWidgetItem) -> None:
        self._studies.open_paths([Path(item.data(Qt.ItemDataRole.UserRole))])


def _card(
    icon: str, text: str, about: str, clicked: Callable[[], None], *, primary: bool
) -> QFrame:
    card = QFrame()
    card.setObjectName("card")
    column = QVBoxLayout(card)
    column.setContentsMargins(16, 16, 16, 16)
    column.setSpacing(10)
    column.addWidget(button(text, clicked, icon=icon, primary=primary))
    column.addWidget(label(about, "muted", wrap=True))
    column.addStretch()
    return card
