"""What is remembered for this computer and not for a study: the theme, and where batches run."""

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import (
    QComboBox,
    QFormLayout,
    QLineEdit,
    QSpinBox,
    QWidget,
)

from ihcq_gui.gui import theme
from ihcq_gui.gui.session import Session
from ihcq_gui.gui.widgets.dialog import Dialog
from ihcq_gui.gui.widgets.text import label
from ihcq_gui.workflows.running.batch import Workers

_THEMES = {"As the system": None, "Light": theme.LIGHT, "Dark": theme.DARK}
_MOST_JOBS = 256
_JOBS = "Automatic uses every core that the memory allows. Fewer leave the computer free."
_SCHEDULER = (
    "Leave it empty to work on this computer. A cluster must see the images under the same path."
)


def apply_theme() -> None:
    theme.apply(_THEMES.get(str(QSettings().value("theme"))))


def preferred_workers() -> Workers:
    jobs, scheduler = (str(QSettings().value(key, "")) for key in ("jobs", "scheduler"))
    return Workers(int(jobs) or None if jobs.isdecimal() else None, scheduler or None)


class PreferencesDialog(Dialog):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__("Preferences", parent)
        self._session = session
        self.setMinimumWidth(480)
        self.theme = QComboBox()
        self.theme.addItems(list(_THEMES))
        self.theme.setCurrentText(str(QSettings().value("theme")))
        self.jobs = QSpinBox(maximum=_MOST_JOBS)
        self.jobs.setSpecialValueText("Automatic")
        self.jobs.setValue(session.workers.jobs or 0)
        self.scheduler = QLineEdit(session.workers.scheduler or "", clearButtonEnabled=True)
        self.scheduler.setPlaceholderText("tcp://host:8786")
        form = QFormLayout(self)
        form.addRow("&Theme", self.theme)
        form.addRow("&Images at once", self.jobs)
        form.addRow("", label(_JOBS, "muted", wrap=True))
        form.addRow("&Dask scheduler", self.scheduler)
        form.addRow("", label(_SCHEDULER, "muted", wrap=True))
        form.addRow(self.buttons("OK"))
        self.accepted.connect(self._store)

    def _store(self) -> None:
        settings, name = QSettings(), self.theme.currentText()
        settings.setValue("jobs", self.jobs.value())
        settings.setValue("scheduler", self.scheduler.text().strip())
        self._session.use_workers(preferred_workers())
        if name != settings.value("theme", next(iter(_THEMES))):
            settings.setValue("theme", name)
            apply_theme()
