from PySide6.QtCore import QPoint, Qt

from ihcq_gui.gui.widgets.figure import FigureView
from ihcq_gui.gui.widgets.gallery import Gallery
from ihcq_gui.report.figures.drawing import Hotspot
from ihcq_gui.report.figures.rendering import save_figure
from ihcq_gui.workflows.quality.overview import overview


def two_cells(figure, ink):
    axes = figure.add_subplot(xlim=(0, 1), ylim=(0, 2), title=r"$\notmath{$")
    return [
        Hotspot(axes, 0.5, y, name, size=(1, 1)) for y, name in ((0.5, "lower"), (1.5, "upper"))
    ]


def test_a_cell_is_picked_by_a_click_or_by_keys(session, qtbot):
    view = FigureView(session.tasks, "Cells")
    qtbot.addWidget(view)
    view.resize(400, 400)
    view.show_drawing(two_cells)
    view.show()
    qtbot.waitUntil(lambda: view.rendered is not None, timeout=60_000)
    picked = []
    view.picked.connect(picked.append)
    for y in (100, 300, 399):
        qtbot.mouseClick(view, Qt.MouseButton.LeftButton, pos=QPoint(200, y))
    assert picked == ["upper", "lower"]
    for key in (Qt.Key.Key_Right, Qt.Key.Key_Right, Qt.Key.Key_Return):
        qtbot.keyClick(view, key)
    assert picked[2:] == ["upper"]


def test_a_figure_saves_as_png_and_svg(tmp_path):
    for name, mark in (("a.png", b"PNG"), ("a.svg", b"<svg")):
        save_figure(two_cells, tmp_path / name, (3, 2))
        assert mark in (tmp_path / name).read_bytes()[:400]


def test_a_stain_in_a_gallery_leads_to_its_sample(session, study, qtbot):
    session.show_study(study, overview(study))
    gallery = Gallery(session, "Stains")
    qtbot.addWidget(gallery)
    gallery.show_samples([(7, "first"), (9, "second\nline")])
    gallery.show()
    second = gallery.visualRect(gallery.model().index(1)).center()
    qtbot.mouseClick(gallery.viewport(), Qt.MouseButton.LeftButton, pos=second)
    assert session.selected.id == 9
