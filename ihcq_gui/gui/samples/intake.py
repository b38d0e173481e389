"""Taking in what the user drops or chooses: images, folders and sheets."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from ihcq_gui.errors import IhcqError, SheetError
from ihcq_gui.gui.samples.mapping import MappingDialog
from ihcq_gui.gui.session import Session
from ihcq_gui.images.files import IMAGE_SUFFIXES
from ihcq_gui.phrases import counted
from ihcq_gui.sheets.grid import SHEET_SUFFIXES
from ihcq_gui.sheets.survey import Questions, holds_labels, holds_samples, questions
from ihcq_gui.study.file import Study
from ihcq_gui.workflows.samples.importing import Imported, add_images, import_sheets

_SHEETS_LOOKED_AT = 8


@dataclass(slots=True)
class _Load:
    """What is still to be imported, in the order in which it must be."""

    images: list[Path] = field(default_factory=list)
    sample_sheets: list[tuple[Path, Questions]] = field(default_factory=list)
    label_sheets: list[Path] = field(default_factory=list)
    nearby_sheets: list[Path] = field(default_factory=list)
    """Sheets that lie in a given folder, which are offered but not imported."""


class Intake(QObject):
    started = Signal()
    failed = Signal(str)
    adding_bare_images = Signal()
    """Images are about to be added that no sheet comes with."""
    sheets_found = Signal(object)
    """The paths of sheets in a folder that was added."""

    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session, self._widget = session, parent

    def add(self, paths: Sequence[Path]) -> None:
        """Import images and folders, then sample sheets, then label sheets."""
        if paths:
            self.started.emit()
            self._session.tasks.submit(lambda _: _sort_out(paths), self._next, self.failed.emit)

    def ask_images(self) -> None:
        names, _ = QFileDialog.getOpenFileNames(
            self._widget,
            "Add images",
            self._folder(),
            name_filter("Images", sorted(IMAGE_SUFFIXES)),
        )
        self.add([Path(name) for name in names])

    def ask_folder(self) -> None:
        if name := QFileDialog.getExistingDirectory(self._widget, "Add a folder", self._folder()):
            self.add([Path(name)])

    def ask_samples(self) -> None:
        if path := self._ask_sheet("Import a sample sheet"):
            self.add([path])

    def ask_labels(self) -> None:
        if path := self._ask_sheet("Import labels"):
            self.started.emit()
            self._next(_Load(label_sheets=[path]))

    def _ask_sheet(self, title: str) -> Path | None:
        name, _ = QFileDialog.getOpenFileName(
            self._widget, title, self._folder(), name_filter("Sheets", SHEET_SUFFIXES)
        )
        return Path(name) if name else None

    def _folder(self) -> str:
        return str(study.path.parent) if (study := self._session.study) else ""

    def _next(self, load: _Load) -> None:
        if load.images:
            images, load.images = load.images, []
            if not (load.sample_sheets or load.nearby_sheets):
                self.adding_bare_images.emit()
            self._import(load, lambda study: add_images(study, images))
        elif load.sample_sheets:
            self._map_columns(load, *load.sample_sheets.pop(0))
        elif load.label_sheets:
            sheet = load.label_sheets.pop(0)
            self._import(load, lambda study: import_sheets(study.path, labels=sheet))
        elif load.nearby_sheets:
            self.sheets_found.emit(load.nearby_sheets)

    def _map_columns(self, load: _Load, sheet: Path, asked: Questions) -> None:
        def proceed(mapping: Mapping[str, str]) -> None:
            self._import(load, lambda study: import_sheets(study.path, sheet, mapping=mapping))

        if not asked.unknown:
            proceed({})
            return
        dialog = MappingDialog(sheet.name, asked, self._widget)
        dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        dialog.mapped.connect(proceed)
        self._session.study_changed.connect(dialog.reject)
        dialog.open()

    def _import(self, load: _Load, work: Callable[[Study], Imported]) -> None:
        self._session.edit(work, partial(self._imported, load), self.failed.emit)

    def _imported(self, load: _Load, totals: Imported) -> None:
        samples, labels = counted(totals.samples, "sample"), counted(totals.labels, "label")
        self._session.announced.emit(f"The study has {samples} and {labels}.")
        self._next(load)


def _sort_out(paths: Sequence[Path]) -> _Load:
    load = _Load()
    for path in paths:
        if path.is_dir():
            load.images.append(path)
            load.nearby_sheets += [sheet for sheet in _sheets_in(path) if sheet not in paths]
        elif path.suffix.lower() in IMAGE_SUFFIXES:
            load.images.append(path)
        elif path.suffix.lower() not in SHEET_SUFFIXES:
            raise IhcqError(
                f"{path.name} is not a kind of image or sheet that IHCQ reads. Nothing was added."
            )
        else:
            if labelled := holds_labels(path):
                load.label_sheets.append(path)
            if not labelled or holds_samples(path):
                load.sample_sheets.append((path, questions(path)))
    return load


def _sheets_in(folder: Path) -> list[Path]:
    found = []
    files = sorted(path for path in folder.iterdir() if path.suffix.lower() in SHEET_SUFFIXES)
    for path in files[:_SHEETS_LOOKED_AT]:
        with suppress(SheetError):
            if holds_samples(path) or holds_labels(path):
                found.append(path)
    return found


def name_filter(kind: str, suffixes: Sequence[str]) -> str:
    return f"{kind} ({' '.join(f'*{suffix}' for suffix in suffixes)})"
