"""Fine detail, which tells tissue from glass however pale the tissue is."""

import cv2
import numpy as np

from ihcq_gui.analysis.arrays import Plane, Rgb
from ihcq_gui.analysis.filters import resized

# Tuned on HER2 cores and fields, atlas cores, and real cores restained in simulation.
GLASS_ROUGHNESS = 2.0
"""Glass is smoother than this, in grey levels, and tissue hardly ever is."""


def measure_roughness(rgb: Rgb, shape: tuple[int, ...]) -> Plane:
    """Mean fine detail in grey levels, on a coarser grid of `shape`."""
    green = cv2.extractChannel(rgb, 1)
    detail = cv2.absdiff(green, cv2.blur(green, (7, 7)))
    # Eighths of a grey level survive averaging in bytes, which is much faster than in floats.
    return resized(cv2.convertScaleAbs(detail, alpha=8), shape).astype(np.float32) / np.float32(8)
