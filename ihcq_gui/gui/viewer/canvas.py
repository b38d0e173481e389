"""The widget that draws a picture under its layers."""

from collections.abc import Mapping
from dataclasses import replace

from PySide6.QtCore import QSize, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QSizePolicy, QWidget

from ihcq_gui.gui import theme
from ihcq_gui.gui.viewer import decorations
from ihcq_gui.gui.viewer.camera import Camera, Point, Size
from ihcq_gui.gui.viewer.layers import Layer, bounds, compose
from ihcq_gui.gui.viewer.pyramid import Raster
from ihcq_gui.gui.viewer.scale import Scale
from ihcq_gui.gui.viewer.tool import Tool

_MOST_PIXELS_IN_MOTION = 2_500_000
"""A larger frame with four layers took over 25 ms, so it drops to 100 % scaling until it rests."""

_REST_MS = 150


class Canvas(QWidget):
    """A picture or a message, and a camera that only code moves. `Viewer` adds mouse and keys."""

    camera_changed = Signal()
    picture_changed = Signal()
    """Another picture, none, or another pixel size."""
    tool_changed = Signal()
    sampled = Signal(object)
    """A frame was made for this `Camera`, which is in physical pixels."""

    def __init__(self, parent: QWidget | None = None) -> None:
        super().__init__(parent)
        self.picture: Raster | None = None
        self.scale: Scale | None = None
        self.layers: Mapping[str, Layer] = {}
        self.tool: Tool | None = None
        self.message = ""
        self.caption = ""
        self.camera = Camera((0, 0), 1.0, (1, 1))
        self.fitted = True
        """Whether the picture follows the size of the widget."""
        self._bare = False
        self._thumbnail = QImage()
        self._frame: tuple[Camera, QImage] | None = None
        self._moving = QTimer(self, singleShot=True, interval=_REST_MS)
        self._moving.timeout.connect(self.update)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 150)

    def show_picture(self, picture: Raster, scale: Scale | None = None) -> None:
        """Show all of a new picture, with no layers."""
        self.picture, self.scale, self.message = picture, scale, ""
        shrink = 2 * decorations.OVERVIEW_SIDE_PX / max(picture.size)
        width, height = (max(1, round(side * shrink)) for side in picture.size)
        self._thumbnail = compose(picture, (), Camera.fitting(picture.size, (width, height)))
        self.camera, self.fitted = Camera.fitting(picture.size, self._viewport()), True
        self.set_layers({})
        self.picture_changed.emit()

    def show_message(self, message: str) -> None:
        """Show plain text in place of the picture."""
        self.picture, self.message = None, message
        self.set_layers({})
        self.picture_changed.emit()

    def set_layers(self, layers: Mapping[str, Layer]) -> None:
        """Replace the layers. The first is drawn lowest."""
        self.layers = dict(layers)
        self.redraw()

    def set_bare(self, bare: bool) -> None:
        """Hide the layers and the tool for a moment, without forgetting them."""
        self._bare = bare
        self.redraw()

    def set_scale(self, scale: Scale | None) -> None:
        if scale != self.scale:
            self.scale = scale
            self.update()
            self.picture_changed.emit()

    def set_caption(self, caption: str) -> None:
        self.caption = caption
        self.update()

    def set_tool(self, tool: Tool | None) -> None:
        if tool is not self.tool:
            self.tool = tool
            self.update()
            self.tool_changed.emit()

    def redraw(self) -> None:
        """Sample the picture and layers again, as when their pixels have changed."""
        self._frame = None
        self.update()

    def look(self, camera: Camera) -> None:
        """Move the view, which then stays put when the widget is resized."""
        if self.picture:
            self.camera = camera.kept_on(self.picture.size)
            self.fitted = self.camera == Camera.fitting(self.picture.size, self._viewport())
            self._moving.start()
            self.update()
            self.camera_changed.emit()

    def fit(self) -> None:
        if self.picture:
            self.look(Camera.fitting(self.picture.size, self._viewport()))

    def zoom_by(self, factor: float, anchor: Point | None = None) -> None:
        """Magnify about a point on screen, by default the middle."""
        if self.picture:
            anchor = anchor or (self.width() / 2, self.height() / 2)
            self.look(self.camera.zoomed(factor, anchor, self.picture.size))

    def actual_size(self) -> None:
        self.zoom_by(1 / self.camera.zoom)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if self.picture and self.fitted:
            self.fit()
        else:
            self.camera = replace(self.camera, viewport=self._viewport())

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.fillRect(self.rect(), theme.colours().canvas)
            if self.picture:
                self._paint_picture(painter, self.picture)
            else:
                flags = Qt.AlignmentFlag.AlignCenter | Qt.TextFlag.TextWordWrap
                painter.drawText(self.rect().adjusted(32, 32, -32, -32), flags, self.message)
            if self.caption:
                decorations.draw_caption(painter, self.camera, self.caption)

    def _paint_picture(self, painter: QPainter, picture: Raster) -> None:
        ratio = self.devicePixelRatioF()
        if (
            self._moving.isActive()
            and self.width() * self.height() * ratio**2 > _MOST_PIXELS_IN_MOTION
        ):
            ratio = 1.0
        device = self.camera.on_device(ratio)
        if self._frame is None or self._frame[0] != device:
            frame = compose(picture, () if self._bare else self.layers.values(), device)
            frame.setDevicePixelRatio(ratio)
            self._frame = device, frame
            self.sampled.emit(device)
        painter.setClipRect(bounds(picture, self.camera))
        painter.drawImage(0, 0, self._frame[1])
        painter.setClipping(False)
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
        if self.tool and not self._bare:
            self.tool.paint(painter, self.camera)
        decorations.draw_overview(painter, self.camera, picture.size, self._thumbnail)
        decorations.draw_zoom(painter, self.camera)
        if self.scale:
            decorations.draw_scale_bar(painter, self.camera, self.scale)

    def _viewport(self) -> Size:
        return max(self.width(), 1), max(self.height(), 1)
