"""The status bar: short announcements, and the running batch with its cancel button."""

from PySide6.QtWidgets import QHBoxLayout, QProgressBar, QStatusBar, QWidget

from ihcq_gui.gui.session import Session
from ihcq_gui.gui.widgets.text import button, label

_ANNOUNCEMENT_MS = 8000


class StatusBar(QStatusBar):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.setSizeGripEnabled(False)
        self._stage = label(role="muted")
        self._bar = QProgressBar(textVisible=False)
        self._bar.setFixedWidth(220)
        self._bar.setAccessibleName("Progress")
        self.cancel = button("Cancel", session.tasks.cancel_batches)
        self._batch = QWidget()
        row = QHBoxLayout(self._batch)
        row.setContentsMargins(0, 0, 6, 0)
        row.addStretch()
        for widget in (self._stage, self._bar, self.cancel):
            row.addWidget(widget)
        self.addPermanentWidget(self._batch)
        self.setFixedHeight(self.sizeHint().height())
        self._batch.hide()
        session.announced.connect(self._announce)
        session.tasks.progressed.connect(self._show_progress)
        session.tasks.batch_running.connect(self._show_batch)

    def _announce(self, text: str) -> None:
        self.showMessage(text, _ANNOUNCEMENT_MS)

    def _show_batch(self, running: bool) -> None:
        if self._batch.isHidden():
            self._show_progress("Starting", 0, 0)
        self._batch.setVisible(running)

    def _show_progress(self, stage: str, done: int, total: int) -> None:
        self._stage.setText(f"{stage}: {done} of {total}" if total else f"{stage}…")
        self._bar.setRange(0, total)
        self._bar.setValue(done)
