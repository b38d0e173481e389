"""The controls for painting examples and retraining the DAB classifier."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QAction, QActionGroup, QColor, QIcon, QPainter, QPixmap
from PySide6.QtWidgets import QGridLayout, QHBoxLayout, QSlider, QWidget

from ihcq_gui.analysis.tissue_maps.classifier import Dye
from ihcq_gui.analysis.tissue_maps.evaluation import FOLDS, QUADRATIC
from ihcq_gui.gui.actions import Action, action_button, install
from ihcq_gui.gui.tissue_maps.scene import PAINT_COLOURS
from ihcq_gui.gui.tissue_maps.trainer import Trainer
from ihcq_gui.gui.viewer.brush import BrushTool
from ihcq_gui.gui.widgets.text import button, label
from ihcq_gui.workflows.tissue_maps.dab_training import DabTraining

_KEYS = {Dye.DAB: "D", Dye.HAEMATOXYLIN: "H", Dye.GLASS: "G"}


class PaintingControls(QWidget):
    brush_changed = Signal()

    def __init__(self, page: QWidget, trainer: Trainer, brush: BrushTool) -> None:
        super().__init__()
        self._trainer = trainer
        self.brushes = self._install_brushes(page)
        self.counts = {dye: label(role="muted") for dye in Dye}
        size = QSlider(Qt.Orientation.Horizontal)
        size.setRange(4, 80)
        size.setValue(brush.diameter_px)
        size.setAccessibleName("Brush size")
        size.valueChanged.connect(brush.set_diameter)
        self.state = label(role="muted", wrap=True)
        self.retrain_button = button("Retrain", trainer.retrain, primary=True)
        self.reset_button = button("Reset", trainer.reset)
        self.reset_button.setToolTip("Drop all painting and use the shipped classifier again")

        grid = QGridLayout(self)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        for row, (dye, action) in enumerate(self.brushes.items()):
            grid.addWidget(action_button(action), row, 0)
            if dye is not None:
                grid.addWidget(self.counts[dye], row, 1, Qt.AlignmentFlag.AlignRight)
        sizing = QHBoxLayout()
        sizing.setSpacing(6)
        sizing.addWidget(label("Brush size"))
        sizing.addWidget(size, 1)
        buttons = QHBoxLayout()
        buttons.setSpacing(6)
        buttons.addWidget(self.retrain_button)
        buttons.addWidget(self.reset_button)
        self.state.setContentsMargins(0, 4, 0, 4)
        grid.addLayout(sizing, grid.rowCount(), 0, 1, 2)
        grid.addWidget(self.state, grid.rowCount(), 0, 1, 2)
        grid.addLayout(buttons, grid.rowCount(), 0, 1, 2)
        trainer.changed.connect(self._show_training)
        self._show_training()

    @property
    def active(self) -> bool:
        return any(action.isChecked() for action in self.brushes.values())

    @property
    def dye(self) -> Dye | None:
        """What the brush paints; `None` for the eraser."""
        return next((dye for dye, action in self.brushes.items() if action.isChecked()), None)

    @property
    def colour(self) -> str | None:
        return None if self.dye is None else PAINT_COLOURS[self.dye]

    def _install_brushes(self, page: QWidget) -> dict[Dye | None, QAction]:
        def changed(_: bool) -> None:
            self.brush_changed.emit()

        table = [Action(f"Paint {d.noun}", changed, key, checked=False) for d, key in _KEYS.items()]
        table.append(Action("Erase", changed, "E", "eraser", checked=False))
        brushes = dict(zip([*_KEYS, None], install(page, table).values(), strict=True))
        group = QActionGroup(self)
        group.setExclusionPolicy(QActionGroup.ExclusionPolicy.ExclusiveOptional)
        for dye, action in brushes.items():
            group.addAction(action)
            if dye is not None:
                swatch = QPixmap(20, 20)
                swatch.fill(Qt.GlobalColor.transparent)
                with QPainter(swatch) as painter:
                    painter.fillRect(3, 4, 12, 12, QColor(PAINT_COLOURS[dye]))
                action.setIcon(QIcon(swatch))
        return brushes

    def _show_training(self) -> None:
        training = self._trainer.training or DabTraining()
        for dye, count in zip(Dye, training.counts, strict=True):
            self.counts[dye].setText(f"{count:,} px" if count else "")
        self.state.setText(describe(training))
        self.retrain_button.setEnabled(not training.lack and not training.up_to_date)
        self.reset_button.setEnabled(bool(training.paintings or training.retrained))


def describe(training: DabTraining) -> str:
    """Which classifier is in use, and what to do next."""
    if retrained := training.retrained:
        own, shipped = (
            f"{100 * error:.1f}\N{NO-BREAK SPACE}%"
            for error in (retrained.curves.errors[QUADRATIC][-1], retrained.shipped_error)
        )
        text = (
            f"Using your classifier. Its {FOLDS}-fold error is {own}; "
            f"the shipped one gets {shipped} of the same pixels wrong."
        )
        return text if training.up_to_date else f"{text} The painting has changed since."
    if not training.paintings:
        return "Using the shipped classifier. If it misjudges your DAB, paint all three kinds."
    return f"Using the shipped classifier. {training.lack or 'Ready to retrain.'}"
