"""The column of controls on the right of a step."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFormLayout, QScrollArea, QVBoxLayout, QWidget

from ihcq_gui.gui.widgets.text import label


class SidePanel(QScrollArea):
    """Add to `column`, top down. It scrolls where the screen is short."""

    def __init__(self, width: int = 300) -> None:
        super().__init__()
        self.setObjectName("sidePanel")
        self.setFixedWidth(width)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setWidgetResizable(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        body = QWidget()
        self.column = QVBoxLayout()
        outer = QVBoxLayout(body)
        outer.setContentsMargins(12, 6, 12, 12)
        outer.addLayout(self.column)
        outer.addStretch()
        self.setWidget(body)

    def add_section(self, title: str) -> QFormLayout:
        """Add a heading, and return the form under it."""
        form = QFormLayout()
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.column.addWidget(label(title, "heading"))
        self.column.addLayout(form)
        return form
