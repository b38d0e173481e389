"""Bringing a picture to `WORKING_MPP`, and the sizes that can be measured there."""

import cv2
import numpy as np

from ihcq_gui.analysis.arrays import Rgb
from ihcq_gui.analysis.filters import resized
from ihcq_gui.analysis.regions.settings import WORKING_MPP
from ihcq_gui.analysis.shapes import Box
from ihcq_gui.errors import ImageError

SIMILAR_GRIDS = (0.8, 1.3)
"""Between these ratios of pixel size, averaging would blur a second time what the camera has."""
SHARPENING = 0.4
"""Tuned so that HER2 membranes that were averaged to 1 µm pixels are as dense as at 0.5 µm."""
MIN_SIDE_UM = 8.0
MAX_AREA_MM2 = 2000.0
"""More than the whole of a glass slide, 75 × 25 mm."""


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


def require_measurable_size(shape: tuple[int, ...], mpp: float) -> None:
    height_um, width_um = shape[0] * mpp, shape[1] * mpp
    size = f"At {mpp:g} µm a pixel the image is {width_um:.0f} × {height_um:.0f} µm"
    if not min(height_um, width_um) >= MIN_SIDE_UM:
        raise ImageError(f"{size}, too small to hold a cell.")
    if height_um * width_um > MAX_AREA_MM2 * 1e6:
        raise ImageError(
            f"{size}, above the limit of {MAX_AREA_MM2:g} mm². Crop it or check the pixel size."
        )
