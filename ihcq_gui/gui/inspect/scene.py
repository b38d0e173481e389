"""A sample made ready to draw.

The functions run on worker threads, and import there what would slow the start of the window.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import cv2
import numpy as np

from ihcq_gui.analysis.arrays import Mask
from ihcq_gui.analysis.artefacts.kinds import Artefact
from ihcq_gui.analysis.profile import Profile, line_profile
from ihcq_gui.analysis.regions.corrections import Corrections, excluded_area
from ihcq_gui.analysis.regions.result import Segmentation
from ihcq_gui.analysis.regions.settings import Area
from ihcq_gui.analysis.shapes import Box
from ihcq_gui.analysis.verdict.evidence import Evidence, gather_evidence
from ihcq_gui.gui.inspect.appearance import EXCLUDED_COLOUR, TOP_DENSITY, Appearance, Region, Stain
from ihcq_gui.gui.inspect.picture import OpenPicture, open_picture
from ihcq_gui.gui.inspect.sources import MEASURES
from ihcq_gui.gui.viewer.camera import Camera, Point, Size
from ihcq_gui.gui.viewer.layers import Layer, MaskLayer, MaskStyle, PlaneLayer
from ihcq_gui.gui.viewer.line import Line
from ihcq_gui.gui.viewer.placed import Placed
from ihcq_gui.gui.viewer.pyramid import Pyramid, Raster
from ihcq_gui.progress import Progress, unwatched
from ihcq_gui.study.settings import MeasurementSettings

if TYPE_CHECKING:
    from ihcq_gui.analysis.regions.section import Section
    from ihcq_gui.workflows.measurement.measuring import PixelSize

__all__ = ["Findings", "Spot", "Survey", "examine", "find_pixel_size", "open_picture"]

_WINDOW_STEP_PX = 256
_MAX_WINDOW_PX = 2304**2


@dataclass(frozen=True, slots=True)
class Spot:
    """What was measured at one point."""

    dab: float
    haematoxylin: float
    region: Region | None
    """The innermost one."""
    artefact: Artefact | None = None
    excluded: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Outlines:
    """The regions and stains of one `place` of a picture, ready to draw."""

    place: Box
    regions: dict[Region, Pyramid]
    """Only those that are not empty."""
    stains: dict[Stain, Pyramid]
    excluded: Pyramid | None

    def layers(self, appearance: Appearance) -> dict[str, Layer]:
        """Of the regions, only the artefacts stay while a measure is explained."""
        layers: dict[str, Layer] = {}
        if (stain := appearance.stain) and stain in self.stains:
            layers[stain.value] = PlaneLayer(self._placed(self.stains[stain]), stain.colour_map())
        for region, coverage in self.regions.items():
            if appearance.explaining and region is not Region.ARTEFACTS:
                continue
            look = appearance.regions[region]
            fine = region in (Region.FOREGROUND, Region.BACKGROUND)
            layers[region.title] = MaskLayer(
                self._placed(coverage), region.colour, look.style, look.opacity, look.visible, fine
            )
        if self.excluded:
            shade = self._placed(self.excluded)
            layers["Excluded"] = MaskLayer(shade, EXCLUDED_COLOUR, MaskStyle.FILL, 0.55)
        return layers

    def _placed(self, pixels: Pyramid) -> Raster:
        return pixels


@dataclass(frozen=True, slots=True, eq=False)
class Survey(Outlines):
    """A slide that is too large to segment at once: its tissue and footprint, from afar."""

    section: "Section"
    area: Area
    non_specific: float | None
    picture: OpenPicture
    """Keeps the file open while a window of it is being segmented."""

    def window(self, camera: Camera) -> Box | None:
        """The part of the working grid that is in view, unless it is too much to segment."""
        (left, top), (right, bottom) = camera.to_image((0, 0)), camera.to_image(camera.viewport)
        scale = self.section.grid.width / self.place.width
        first, last = np.array([(left, top), (right, bottom)]) * scale / _WINDOW_STEP_PX
        corner, size = np.floor(first), np.ceil(last) - np.floor(first)
        box = Box(*(np.r_[corner, size] * _WINDOW_STEP_PX).astype(int).tolist())
        seen = box.overlap(self.section.grid)
        return seen if seen and seen.width * seen.height <= _MAX_WINDOW_PX else None

    def look_at(self, window: Box) -> "Findings":
        return _findings(self.section, window, self.non_specific)


@dataclass(frozen=True, slots=True, eq=False)
class Findings(Outlines):
    """A segmentation, addressed in the coordinates of its image."""

    segmentation: Segmentation
    evidence: Evidence
    window: Box | None
    """Of a `Survey`, if this is only a part of the picture."""

    @property
    def size(self) -> Size:
        return self.place.width, self.place.height

    def covers(self, point: Point) -> bool:
        place = self.place
        return place.left <= point[0] < place.right and place.top <= point[1] < place.bottom

    def explanation(self, name: str) -> dict[str, Layer]:
        """The overlay of one of the `MEASURES`, if it has a value."""
        measure = MEASURES[name]
        if getattr(self.evidence.reading, measure.field) is None:
            return {}
        masks = {part: part.places(self.segmentation, self.evidence) for part in measure.parts}
        return {
            part.legend: MaskLayer(
                self._placed(_rounded(mask, self.size)), part.colour, MaskStyle.FILL, part.opacity
            )
            for part, mask in masks.items()
            if mask.any()
        }

    def at(self, point: Point) -> Spot:
        column, row = map(int, self._on_grid(point))
        inside_out = Region.FOREGROUND, Region.BACKGROUND, Region.FOOTPRINT, Region.OFF_FOOTPRINT
        present = (each for each in inside_out if each in self.regions)
        artefacts = self.segmentation.artefacts.items()
        return Spot(
            float(self.segmentation.dab[row, column]),
            float(self.segmentation.haematoxylin[row, column]),
            next(
                (each for each in present if self.regions[each].levels[0][row, column] > 127), None
            ),
            next((kind for kind, patch in artefacts if self._holds(patch.mask, point)), None),
            bool(self.excluded and self.excluded.levels[0][row, column] > 127),
        )

    def along(self, line: Line) -> Profile:
        found = self.segmentation
        start, end = map(self._on_grid, line)
        return line_profile(found.dab, found.haematoxylin, found.mpp, start, end)

    def _holds(self, mask: Mask, point: Point) -> bool:
        column, row = np.multiply(self._inside(point), mask.shape[::-1]) // self.size
        return bool(mask[int(row), int(column)])

    def _on_grid(self, point: Point) -> Point:
        rows, columns = self.segmentation.dab.shape
        x, y = self._inside(point)
        return x * columns / self.size[0], y * rows / self.size[1]

    def _inside(self, point: Point) -> Point:
        return point[0] - self.place.left, point[1] - self.place.top

    def _placed(self, pixels: Pyramid) -> Raster:
        return Placed(pixels, self.place) if self.window else pixels


def find_pixel_size(
    picture: OpenPicture, given_mpp: float | None, settings: MeasurementSettings
) -> "PixelSize":
    from ihcq_gui.workflows.measurement.measuring import pixel_size

    return pixel_size(given_mpp, picture.slide, settings)


def examine(
    picture: OpenPicture,
    given_mpp: float | None,
    settings: MeasurementSettings,
    corrections: Corrections = (),
    progress: Progress = unwatched,
) -> Findings | Survey:
    from ihcq_gui.analysis.verdict.pooling import PooledReading
    from ihcq_gui.workflows.measurement.measuring import section_of

    section = section_of(picture.slide, given_mpp, settings, corrections, progress)
    if section.overview is None:
        return _findings(section, None, None)
    (tissue, footprint), place = section.outlined(section.overview), section.scan.box
    masks = {Region.OFF_FOOTPRINT: tissue & ~footprint, Region.FOOTPRINT: footprint}
    _, area = section.overview.exposure.corrected(section.corrections)
    regions, excluded = _drawable(masks, section, place)
    non_specific = PooledReading(section).non_specific
    return Survey(place, regions, {}, excluded, section, area, non_specific, picture)


def _findings(section: "Section", window: Box | None, non_specific: float | None) -> Findings:
    tile = section.tile(window or section.grid)
    found, place = tile.regions, section.in_pixels(tile.box)
    masks: dict[Region, Mask] = {
        Region.OFF_FOOTPRINT: found.off_footprint,
        Region.BACKGROUND: found.background,
        Region.FOREGROUND: found.foreground,
        Region.FOOTPRINT: found.footprint,
        Region.ARTEFACTS: np.any([patch.mask for patch in found.artefacts.values()], axis=0),
    }
    planes = {Stain.DAB: found.dab, Stain.HAEMATOXYLIN: found.haematoxylin}
    size = place.width, place.height
    stains = {stain: Pyramid.of_plane(plane, size, TOP_DENSITY) for stain, plane in planes.items()}
    evidence = gather_evidence(found, section.settings.marker, non_specific)
    regions, excluded = _drawable(masks, section, place)
    return Findings(place, regions, stains, excluded, found, evidence, window)


def _drawable(
    masks: dict[Region, Mask], section: "Section", place: Box
) -> tuple[dict[Region, Pyramid], Pyramid | None]:
    """The regions that are not empty, and the excluded area."""
    size = place.width, place.height
    excluded = excluded_area(section.corrections, place, masks[Region.FOOTPRINT].shape)
    regions = {region: _rounded(mask, size) for region, mask in masks.items() if mask.any()}
    return regions, _rounded(excluded, size) if excluded.any() else None


def _rounded(mask: Mask, size: Size) -> Pyramid:
    """Coverage whose edge is a curve at any zoom, while every pixel stays on its own side of it."""
    inside = mask.view(np.uint8) * np.uint8(255)
    soft = cv2.GaussianBlur(inside, (5, 5), 0.9)
    # The floor keeps a line one pixel wide unbroken, and the ceiling a hole that small open.
    soft = cv2.min(cv2.max(soft, inside & np.uint8(175)), inside | np.uint8(115))
    return Pyramid.of(np.asarray(soft, np.uint8), size)
