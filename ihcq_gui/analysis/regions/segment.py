"""Split an image into the regions of Arar et al. 2017, section 2.1."""

from dataclasses import dataclass

import cv2
import numpy as np

from ihcq_gui.analysis.arrays import Mask, Plane, Rgb
from ihcq_gui.analysis.artefacts.kinds import Artefact, Patch
from ihcq_gui.analysis.artefacts.survey import find_artefacts
from ihcq_gui.analysis.colour import optical_density, require_colour, unmix
from ihcq_gui.analysis.filters import coverage, resized
from ihcq_gui.analysis.lighting import flat_fielded
from ihcq_gui.analysis.regions.corrections import (
    Corrections,
    changes_footprint,
    corrected_footprint,
    excluded_area,
)
from ihcq_gui.analysis.regions.footprint import find_footprint
from ihcq_gui.analysis.regions.foreground import find_background, find_foreground
from ihcq_gui.analysis.regions.result import Segmentation, Status, mask_at
from ihcq_gui.analysis.regions.settings import (
    ASSUMED_MPP,
    STANDARD_COLOURS,
    WORKING_MPP,
    Area,
    Colours,
    SegmentationSettings,
)
from ihcq_gui.analysis.regions.tissue import enough, find_tissue
from ihcq_gui.analysis.shapes import Box
from ihcq_gui.analysis.white import estimate_white, exposure_gain, find_unscanned, measure_roughness
from ihcq_gui.errors import ImageError

COARSE_MPP = 2.0
"""Glass, tissue and footprints are large, and are found at this pixel size."""

MAX_LEFT_OUT = 0.8
"""An image that is spoilt nearly all over is measured as it is, since a user may still want it."""

SIMILAR_GRIDS = (0.8, 1.3)
"""Between these ratios of pixel size, averaging would blur a second time what the camera has."""
SHARPENING = 0.4
"""Tuned so that HER2 membranes that were averaged to 1 µm pixels are as dense as at 0.5 µm."""

MIN_SIDE_UM = 8.0
MAX_AREA_MM2 = 2000.0
"""More than the whole of a glass slide, 75 × 25 mm."""


@dataclass(frozen=True, slots=True, eq=False)
class Exposure:
    """Where the antibody was applied."""

    status: Status
    footprint: Mask | None = None
    """`None` for all the tissue."""

    def corrected(self, corrections: Corrections) -> tuple[Status, Area]:
        if changes_footprint(corrections) or self.footprint is not None:
            return Status.OK, Area.FOOTPRINT
        return self.status, Area.TISSUE


@dataclass(frozen=True, slots=True, eq=False)
class Whole:
    """What a tile takes from the section that it is part of."""

    white: Plane
    exposure: Exposure
    edge_stain: Mask
    """It is judged along the whole rim of the tissue."""
    threshold: float | None
    """The DAB above which all is foreground, under the paper's rule."""


def segment(rgb: Rgb, mpp: float | None, settings: SegmentationSettings) -> Segmentation:
    """The regions of a picture in memory, with standard colours. `Section` takes any size.

    `mpp` is the image's pixel size in µm, or `None` for `ASSUMED_MPP`. Raises `ImageError` for an
    image that is greyscale, dark-field or of an impossible size.
    """
    mpp = ASSUMED_MPP if mpp is None else mpp
    require_measurable_size(rgb.shape, mpp)
    require_colour(rgb)
    box = Box(0, 0, *rgb.shape[1::-1])
    working = resampled(rgb, working_shape(box, mpp))
    return segment_piece(working, settings, STANDARD_COLOURS, (), box)


def working_shape(box: Box, mpp: float) -> tuple[int, int]:
    factor = mpp / WORKING_MPP
    return max(1, round(box.height * factor)), max(1, round(box.width * factor))


def resampled(rgb: Rgb, shape: tuple[int, ...]) -> Rgb:
    """A picture on another grid, about as sharp as a scan on that grid would be."""
    rgb, ratio = np.ascontiguousarray(rgb), rgb.shape[0] / shape[0]
    if rgb.shape[:2] == shape[:2] or ratio >= SIMILAR_GRIDS[1]:
        return resized(rgb, shape)
    if ratio <= SIMILAR_GRIDS[0]:  # Wide pixels spread a thin membrane, and make it pale.
        amount = SHARPENING * (1 - ratio**2)
        rgb = np.asarray(cv2.addWeighted(rgb, 1 + amount, cv2.blur(rgb, (3, 3)), -amount, 0))
    return np.asarray(cv2.resize(rgb, (shape[1], shape[0]), interpolation=cv2.INTER_LANCZOS4))


def segment_piece(
    rgb: Rgb,
    settings: SegmentationSettings,
    colours: Colours,
    corrections: Corrections,
    box: Box,
    whole: Whole | None = None,
) -> Segmentation:
    """Unmix the stains of a picture at `WORKING_MPP`, and find its regions.

    `box` is what it spans in the coordinates of `corrections`.
    """
    shape = rgb.shape[:2]
    coarse_shape = tuple(round(side * WORKING_MPP / COARSE_MPP) for side in shape)

    unscanned = find_unscanned(rgb)
    roughness = measure_roughness(rgb, coarse_shape)
    white = whole.white if whole else white_of(rgb, unscanned, roughness, colours)
    if white.ndim > 1:
        rgb, white = flat_fielded(rgb, white)
    haematoxylin, dab = unmix(rgb, white, colours)
    haematoxylin[unscanned] = dab[unscanned] = 0

    coarse_haematoxylin, coarse_dab = (resized(p, coarse_shape) for p in (haematoxylin, dab))
    roughness *= exposure_gain(white)
    coarse_tissue = find_tissue(coarse_haematoxylin, coarse_dab, roughness, COARSE_MPP)
    density = optical_density(resized(rgb, coarse_shape), white)
    density[coverage(unscanned, coarse_shape) > 0] = 0
    artefacts = find_artefacts(
        rgb,
        density,
        coarse_haematoxylin,
        coarse_dab,
        coarse_tissue,
        COARSE_MPP,
        shape[0] / box.height,
    )
    if whole:
        artefacts = _with_edge_stain(artefacts, whole.edge_stain, coarse_tissue)
    spoilt = _to_leave_out(artefacts)
    if spoilt is not None:
        coarse_tissue = enough(coarse_tissue & ~spoilt)
    tissue = (coverage(coarse_tissue, shape) > 127) & ~unscanned

    if whole:
        exposure = whole.exposure
    else:
        exposure = find_exposure(
            coarse_haematoxylin, coarse_dab, coarse_tissue, shape, settings.area
        )
    status, area = exposure.corrected(corrections)
    footprint = tissue if exposure.footprint is None else exposure.footprint
    if corrections:
        kept = ~excluded_area(corrections, box, shape)
        tissue, footprint = tissue & kept, corrected_footprint(footprint, corrections, box) & kept
    if not tissue.any():
        status = Status.NO_TISSUE

    np.maximum(haematoxylin, 0, out=haematoxylin)
    np.maximum(dab, 0, out=dab)
    exposed = footprint & tissue
    if whole and whole.threshold is not None:
        foreground = exposed & (dab >= whole.threshold)
    else:
        foreground = find_foreground(haematoxylin, dab, exposed, settings)
    background = find_background(foreground, exposed)
    if spoilt is not None:
        # Only now, or the cut would look like the edge of a stain.
        left_out = (coverage(spoilt, shape) > 127) & ~tissue
        haematoxylin[left_out] = dab[left_out] = 0
        footprint = footprint & ~left_out
    if corrections:
        haematoxylin[~kept] = dab[~kept] = 0
    regions = tissue, footprint, foreground, background
    return Segmentation(status, area, WORKING_MPP, haematoxylin, dab, *regions, artefacts)


def white_of(rgb: Rgb, unscanned: Mask, roughness: Plane, colours: Colours) -> Plane:
    """The blank field's white if there is one, else the picture's own."""
    if colours.white:
        return np.array(colours.white, np.float32)
    return estimate_white(rgb, unscanned, roughness)


def find_exposure(
    haematoxylin: Plane, dab: Plane, tissue: Mask, shape: tuple[int, ...], area: Area
) -> Exposure:
    """From coarse planes. The footprint comes at `shape`."""
    if area is Area.TISSUE or not tissue.any():
        return Exposure(Status.OK)
    spot = find_footprint(haematoxylin, dab, tissue, shape)
    if spot and (spot.distinct or area is Area.FOOTPRINT):
        return Exposure(Status.OK, spot.mask)
    return Exposure(Status.NO_FOOTPRINT if area is Area.FOOTPRINT else Status.OK)


def paper_threshold(regions: Segmentation, settings: SegmentationSettings) -> float:
    """The least DAB that the paper's rule takes for foreground in `regions`."""
    exposed = regions.tissue & regions.footprint
    stained = find_foreground(regions.haematoxylin, regions.dab, exposed, settings)
    return float(regions.dab[stained].min(initial=np.inf))


def _with_edge_stain(
    artefacts: dict[Artefact, Patch], edge_stain: Mask, tissue: Mask
) -> dict[Artefact, Patch]:
    others = dict(artefacts)
    others.pop(Artefact.EDGE, None)
    own = mask_at(edge_stain, tissue.shape) & tissue
    for patch in others.values():
        own &= ~patch.mask
    return others | {Artefact.EDGE: Patch(own, float(own[tissue].mean()))} if own.any() else others


def _to_leave_out(artefacts: dict[Artefact, Patch]) -> Mask | None:
    patches = artefacts.values()
    if not patches or sum(each.tissue_share for each in patches) > MAX_LEFT_OUT:
        return None
    return np.asarray(np.any([each.mask for each in patches], axis=0))


def require_measurable_size(shape: tuple[int, ...], mpp: float) -> None:
    height_um, width_um = shape[0] * mpp, shape[1] * mpp
    size = f"At {mpp:g} µm a pixel the image is {width_um:.0f} × {height_um:.0f} µm"
    if not min(height_um, width_um) >= MIN_SIDE_UM:
        raise ImageError(f"{size}, too small to hold a cell.")
    if height_um * width_um > MAX_AREA_MM2 * 1e6:
        raise ImageError(
            f"{size}, above the limit of {MAX_AREA_MM2:g} mm². Crop it or check the pixel size."
        )
