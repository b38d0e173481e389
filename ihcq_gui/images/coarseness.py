"""Telling an overview, on which cores can be found, from a scan in which cells can be measured."""

from ihcq_gui.analysis.shapes import CORE, Shape
from ihcq_gui.images.pixel_size import MPP_RANGE

_SMALLEST_CORE_UM = 100
"""Well below the finest punch, of 0.6 mm."""


def why_too_coarse(mpp: float, region: Shape | None) -> str:
    """Why an image, or a region of it, cannot be measured at `mpp`. Empty if it can."""
    if mpp > MPP_RANGE[1]:
        return (
            f"At {mpp:.3g} µm a pixel the image is too coarse to show cells. "
            "Check the pixel size, or measure the full-size scan."
        )
    if region and region.category == CORE and region.box.width * mpp < _SMALLEST_CORE_UM:
        return (
            f"A core is only {region.box.width} pixels wide, so the image is an overview that is "
            f"too coarse to show cells, or its pixel size is not {mpp:.3g} µm. "
            "Measure the full-size scan."
        )
    return ""
