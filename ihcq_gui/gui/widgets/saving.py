"""Asking where to save a file."""

from collections.abc import Mapping
from pathlib import Path

from platformdirs import user_data_path, user_documents_path
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from ihcq_gui.study.file import Study

SHEETS = {".xlsx": "Excel workbook", ".csv": "CSV", ".tsv": "TSV"}


def is_out_of_sight(path: Path) -> bool:
    """Whether it is in the data folder, like the demo and the studies that start from a folder."""
    return path.is_relative_to(user_data_path("ihcq", appauthor=False).resolve())


def beside(study: Study | None, name: str = "") -> Path:
    """A place to propose: by the study, unless that is out of sight."""
    if study and not is_out_of_sight(study.path):
        return study.path.parent / name
    return (user_documents_path() if user_documents_path().is_dir() else Path.home()) / name


def ask_save_path(
    parent: QWidget, title: str, proposal: Path, kinds: Mapping[str, str]
) -> Path | None:
    """A path with one of the suffixes in `kinds`, which is free or may be replaced.

    `proposal` has no suffix yet, and gets the first.
    """
    filters = {f"{name} (*{suffix})": suffix for suffix, name in kinds.items()}
    usual = next(iter(kinds))
    name, chosen = QFileDialog.getSaveFileName(
        parent, title, f"{proposal}{usual}", ";;".join(filters)
    )
    if not name:
        return None
    if Path(name).suffix.lower() in kinds:
        return Path(name)
    # The dialog has asked about another name. Its own default suffix would miss "run 1.5".
    path = Path(name + filters.get(chosen, usual))
    return path if not path.exists() or _may_replace(parent, title, path) else None


def _may_replace(parent: QWidget, title: str, path: Path) -> bool:
    answers = QMessageBox.StandardButton
    question = f"{path.name} exists already. Replace it?"
    box = QMessageBox(QMessageBox.Icon.Warning, title, question, answers.Yes | answers.No, parent)
    box.setTextFormat(Qt.TextFormat.PlainText)
    box.setDefaultButton(answers.No)
    answer = box.exec()
    box.deleteLater()
    return answer == answers.Yes
