"""Tissue that is out of focus."""

import cv2
import numpy as np

from ihcq_gui.analysis.arrays import Mask, Rgb
from ihcq_gui.analysis.filters import coverage, dilated, opened, resized, square

# Tuned on the HER2 cores and fields, sharp and blurred.
WINDOW_UM = 34.0
MIN_SHARPNESS = 0.103
"""Detail of 1 µm over detail of 4 µm. Pale and dark tissue are alike in this ratio."""
NOISE_LEVELS = 0.15
MIN_STRUCTURE_LEVELS = 0.9
"""Mucus and colloid have less coarse detail than this, and so no focus to judge."""
FAINTEST_STRUCTURE_LEVELS = 0.2
MIN_SHARP_SHARE = 0.1
MIN_RADIUS_UM = 14.0
MIN_ENLARGEMENT = 1.2


def find_blur(rgb: Rgb, tissue: Mask, mpp: float, enlarged: float = 1.0) -> Mask:
    """Where the picture has the coarse detail of tissue without the fine.

    `tissue` and the result are on a grid of `mpp`, four times coarser than `rgb`. A picture that
    was `enlarged` to that grid never had such fine detail, and is judged on its own pixels.
    """
    if enlarged < MIN_ENLARGEMENT:
        return _out_of_focus(rgb, tissue, mpp)
    own, coarse = (
        tuple(max(round(side / enlarged), 1) for side in each.shape[:2]) for each in (rgb, tissue)
    )
    soft = _out_of_focus(resized(rgb, own), coverage(tissue, coarse) > 127, mpp)
    return (coverage(soft, tissue.shape) > 127) & tissue


def _out_of_focus(rgb: Rgb, tissue: Mask, mpp: float) -> Mask:
    green = cv2.extractChannel(rgb, 1)
    # The kernel has a gain of 64. Eighths of a grey level survive averaging in bytes.
    curvature = cv2.convertScaleAbs(cv2.Laplacian(green, cv2.CV_16S, ksize=5), alpha=8 / 64)
    fine = resized(curvature, tissue.shape).astype(np.float32) / 8
    coarse = np.abs(cv2.Laplacian(resized(green, tissue.shape), cv2.CV_32F))
    window, weight = square(WINDOW_UM / mpp).shape, tissue.astype(np.float32)
    cover = cv2.blur(weight, window)
    detail, structure = cv2.blur(fine * weight, window), cv2.blur(coarse * weight, window)
    soft = detail - NOISE_LEVELS * cover < MIN_SHARPNESS * structure
    # No section is mucus all over: with nothing sharp in it, even faint structure counts.
    nothing_sharp = np.count_nonzero(tissue & ~soft) < MIN_SHARP_SHARE * np.count_nonzero(tissue)
    least = FAINTEST_STRUCTURE_LEVELS if nothing_sharp else MIN_STRUCTURE_LEVELS
    soft &= structure > np.maximum(least * cover, 0.1)
    # The window reaches into sharp tissue before it leaves the blurred.
    return dilated(opened(soft, MIN_RADIUS_UM / mpp), WINDOW_UM / 3 / mpp) & tissue
