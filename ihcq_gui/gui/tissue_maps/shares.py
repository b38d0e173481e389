"""The table of what a sample is made of."""

from dataclasses import astuple

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from ihcq_gui.analysis.tissue_maps.display import CLASS_COLOURS
from ihcq_gui.analysis.tissue_maps.result import CLASS_TITLES
from ihcq_gui.gui.widgets.text import label
from ihcq_gui.workflows.tissue_maps.maps import Composition

_COLUMNS = {
    "Image": "Share of the whole image",
    "Core": "Share of the tissue and the lumina that it encloses",
    "Under DAB": "Share of the stained area, estimated from the haematoxylin that shows through",
}


class Shares(QWidget):
    """Its swatches are also the legend of the overlays."""

    def __init__(self) -> None:
        super().__init__()
        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        for row, (title, colour) in enumerate(zip(CLASS_TITLES, CLASS_COLOURS, strict=True), 1):
            swatch = QLabel()
            swatch.setFixedSize(12, 12)
            swatch.setStyleSheet(f"background: {colour}; border: 1px solid gray")
            grid.addWidget(swatch, row, 0)
            grid.addWidget(label(title), row, 1)
        self.cells = {name: [label() for _ in CLASS_TITLES] for name in _COLUMNS}
        for column, (name, tip) in enumerate(_COLUMNS.items(), 2):
            for row, cell in enumerate([label(name, "muted"), *self.cells[name]]):
                cell.setToolTip(tip)
                grid.addWidget(cell, row, column, Qt.AlignmentFlag.AlignRight)
        self.note = label(role="muted", wrap=True)
        grid.addWidget(self.note, len(CLASS_TITLES) + 1, 0, 1, len(_COLUMNS) + 2)
        self.show_composition(None)

    def show_composition(self, composition: Composition | None) -> None:
        for cells in self.cells.values():
            for cell in cells:
                cell.setText("–")
        self.note.setText(_note(composition) if composition else "")
        self.note.setVisible(bool(self.note.text()))
        if composition:
            columns = composition.fractions, composition.core_fractions, composition.under_dab
            for cells, shares in zip(self.cells.values(), columns, strict=True):
                for cell, share in zip(cells, astuple(shares) if shares else (), strict=False):
                    cell.setText("–" if share is None else f"{100 * share:.1f} %")
        self.cells["Under DAB"][-1].clear()


def _note(composition: Composition) -> str:
    if composition.status.message:
        return composition.status.message
    if under := composition.under_dab:
        dark = f"{100 * under.too_dark:.1f} % of the DAB is too dark to see through."
        return dark if under.too_dark >= 0.0005 else ""
    if composition.fractions.dab:
        return "Too little is stained, or unstained, to tell what lies under the DAB."
    return ""
