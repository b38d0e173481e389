"""The study's painted pixels and retrained classifier, with undo."""

from collections.abc import Callable
from dataclasses import replace

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand

from ihcq_gui.analysis.tissue_maps.classifier import Dye
from ihcq_gui.gui.session import Session
from ihcq_gui.gui.tissue_maps.scene import OpenSample
from ihcq_gui.gui.viewer.brush import Stroke
from ihcq_gui.workflows.tissue_maps.dab_training import (
    DabTraining,
    Retrained,
    load_training,
    retrain,
    store_training,
)


class _Change(QUndoCommand):
    def __init__(
        self, text: str, old: DabTraining, new: DabTraining, store: Callable[[DabTraining], None]
    ) -> None:
        super().__init__(text)
        self._old, self._new, self._store = old, new, store

    def redo(self) -> None:
        self._store(self._new)

    def undo(self) -> None:
        self._store(self._old)


class Trainer(QObject):
    changed = Signal()
    classifier_changed = Signal()
    retrained = Signal()

    def __init__(self, session: Session, parent: QObject) -> None:
        super().__init__(parent)
        self._session = session
        self.training: DabTraining | None = None
        """`None` until it has been read, so that nothing can be stored over it unseen."""
        session.study_changed.connect(self._load)
        self._load()

    def paint(self, sample: OpenSample, stroke: Stroke, dye: Dye | None) -> None:
        if self.training:
            rgb = sample.prepared.rgb
            painted = self.training.painted(sample.id, rgb, stroke.mask(rgb.shape), dye)
            self._push("Erase" if dye is None else f"Paint {dye.noun}", painted)

    def retrain(self) -> None:
        if training := self.training:
            self._session.run_batch(lambda _, progress: retrain(training, progress), self._adopt)

    def reset(self) -> None:
        self._push("Reset the DAB classifier", DabTraining())

    def _adopt(self, retrained: Retrained) -> None:
        if self.training:
            self._push("Retrain the DAB classifier", replace(self.training, retrained=retrained))
            self.retrained.emit()

    def _push(self, text: str, new: DabTraining) -> None:
        if self.training:
            self._session.undo_stack.push(_Change(text, self.training, new, self._store))

    def _store(self, training: DabTraining) -> None:
        self._session.edit(lambda study: store_training(study, training), failed=self._not_stored)
        self._show(training)

    def _not_stored(self, message: str) -> None:
        self._session.tasks.refused.emit(message)
        self._load()

    def _load(self) -> None:
        self._show(None)
        if study := self._session.study:
            self._session.tasks.submit(lambda _: load_training(study), self._show, key=self)

    def _show(self, training: DabTraining | None) -> None:
        before, self.training = self.training, training
        self.changed.emit()
        if not (before and training and before.retrained is training.retrained):
            self.classifier_changed.emit()
