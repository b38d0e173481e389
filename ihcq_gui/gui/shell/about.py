"""The application's icon, and the box that says what IHCQ is and what it is built on."""

from importlib.resources import files

from PySide6.QtGui import QIcon
from PySide6.QtWidgets import (
    QHBoxLayout,
    QLabel,
    QVBoxLayout,
    QWidget,
)

from ihcq_gui import __version__
from ihcq_gui.gui.widgets.dialog import Dialog
from ihcq_gui.gui.widgets.table import FigureTable
from ihcq_gui.gui.widgets.text import label

_ICON_PX = 80
_PURPOSE = (
    "Measures immunohistochemistry stains and finds the settings that give good ones. "
    "It is for research and method development, and grades a stain, not a patient."
)
_PAPERS = (
    "Arar et al. 2017, “Computational Immunohistochemistry: Recipes for Standardization of "
    "Immunostaining”, for staining quality and process parameters.",
    "Azar et al. 2014, for tissue maps and the matching of paired antibodies.",
)
_TERMS = (
    "© The IHCQ developers, under the BSD 3-Clause licence. It uses the libraries below, among "
    "them Qt (© The Qt Company) under the LGPL. The desktop bundle has the full texts in its "
    "“licences” folder."
)


def application_icon() -> QIcon:
    return QIcon(str(files("ihcq_resources") / "icon.svg"))


def show_about(parent: QWidget) -> None:
    dialog = Dialog("About IHCQ", parent)
    column = QVBoxLayout(dialog)
    column.addLayout(_banner())
    for heading, paragraphs in (("Methods", _PAPERS), ("Licences", [_TERMS])):
        column.addSpacing(8)
        column.addWidget(label(heading, "heading"))
        for paragraph in paragraphs:
            column.addWidget(label(paragraph, wrap=True))
    column.addWidget(_libraries(), 1)
    column.addWidget(dialog.buttons())
    dialog.resize(620, 580)
    dialog.show()


def _banner() -> QHBoxLayout:
    picture = QLabel()
    picture.setPixmap(application_icon().pixmap(_ICON_PX))
    words = QVBoxLayout()
    words.addWidget(label(f"IHCQ {__version__}", "headline"))
    words.addWidget(label(_PURPOSE, wrap=True))
    row = QHBoxLayout()
    row.setSpacing(12)
    row.addWidget(picture)
    row.addLayout(words, 1)
    return row


def _libraries() -> FigureTable:
    lines = (files("ihcq_resources") / "licences.tsv").read_text("utf-8").splitlines()
    table = FigureTable("Libraries and their licences", titles=2)
    table.show_rows(["Library", "Licence"], [line.split("\t") for line in lines])
    return table
