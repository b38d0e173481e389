"""The base of the window's dialogs."""

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QDialog, QDialogButtonBox, QWidget


class Dialog(QDialog):
    """It is deleted when it closes."""

    def __init__(self, title: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)

    def buttons(self, accept: str = "") -> QDialogButtonBox:
        """Cancel and a button that says `accept`, or else only Close."""
        kinds = QDialogButtonBox.StandardButton
        box = QDialogButtonBox(kinds.Cancel if accept else kinds.Close)
        box.rejected.connect(self.reject)
        if accept:
            button = box.addButton(accept, QDialogButtonBox.ButtonRole.AcceptRole)
            button.setProperty("role", "primary")
            button.setDefault(True)
            box.accepted.connect(self.accept)
        return box
