"""A splitter that stays where the user has put it."""

from collections.abc import Mapping

from PySide6.QtCore import QByteArray, QSettings, Qt
from PySide6.QtWidgets import QSplitter, QWidget


def remembered_splitter(name: str, way: Qt.Orientation, shares: Mapping[QWidget, int]) -> QSplitter:
    """It divides its room by `shares` until it is first moved."""
    splitter, key = QSplitter(way, childrenCollapsible=False), f"splitters/{name}"
    for pane in shares:
        splitter.addWidget(pane)
    splitter.setSizes([1000 * share for share in shares.values()])
    if isinstance(state := QSettings().value(key), QByteArray):
        splitter.restoreState(state)
    splitter.splitterMoved.connect(lambda: QSettings().setValue(key, splitter.saveState()))
    return splitter
