"""Keeping the window open until its edits are on disk, and if one of them fails."""

from PySide6.QtCore import QEvent, QObject
from PySide6.QtWidgets import QWidget

from ihcq_gui.gui.session import Session

_PATIENCE_S = 1.0


class ClosingGuard(QObject):
    """Closing again after a failure closes: the user has been told by then."""

    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(window)
        self._session, self._window = session, window
        self._failure = ""
        self._waiting = self._warned = False
        session.tasks.edit_failed.connect(self._note)
        window.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() != QEvent.Type.Close or self._may_close():
            return False
        event.ignore()
        return True

    def _may_close(self) -> bool:
        if self._waiting:
            self._session.tasks.refused.emit(
                "The study's disk is not answering, so your last change is not saved yet. "
                "Wait for it, or close the window again to leave without that change."
            )
            warned, self._warned = self._warned, True
            return warned
        self._failure = ""
        # A cell that is still being typed in becomes an edit when it loses the focus.
        if focused := self._window.focusWidget():
            focused.clearFocus()
        if self._session.tasks.finish_edits(_PATIENCE_S):
            return self._all_saved()
        self._waiting = True
        self._session.announced.emit("Saving the last changes. The window will close then.")
        self._session.tasks.after_edits(self._close_if_saved)
        return False

    def _close_if_saved(self) -> None:
        self._waiting = self._warned = False
        if self._all_saved():
            self._window.close()

    def _all_saved(self) -> bool:
        if self._failure:
            self._session.announced.emit("")
            self._session.tasks.refused.emit(
                f"Your last change was not saved, so the window stays open. {self._failure}"
            )
        return not self._failure

    def _note(self, cause: str) -> None:
        self._failure = cause
