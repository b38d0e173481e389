"""Find stained cell membranes as ridges of DAB."""

import cv2
import numpy as np

from ihcq_gui.analysis.arrays import Mask, Plane
from ihcq_gui.analysis.filters import blurred, square, strips
from ihcq_gui.analysis.regions.settings import WORKING_MPP

# Tuned on the HER2 cores and fields, including the one field with an expert's outline.
SIGMA_UM = 0.45
MIN_CURVATURE_PER_UM2 = 0.07
"""How sharply DAB density must peak. This floor is what leaves negative tissue empty."""
MIN_RELATIVE_CURVATURE_PER_UM2 = 0.28
"""The same as a share of the density, since dark stain has more texture of its own."""
MAX_WIDTH_UM = 4.5
MIN_RISE = 0.03
"""Density above both sides. The edge of an evenly stained area curves too, but has no rise."""
GRANULE_UM = 1.5
CREST_WINDOW_UM = 10.5
CREST_SHARE = 0.85
CREST_SLACK = 0.28
"""Beside a dark membrane, lines below its `CREST_SHARE` less this slack are cytoplasm."""
MAX_LEAK = 0.35
THICK_SIGMA_UM = 0.9
MIN_THICK_DAB = 0.8
MIN_THICK_CURVATURE_PER_UM2 = 0.17

_REACH_PX = 16
"""No pixel further away than this decides whether one is membrane."""


def find_membranes(haematoxylin: Plane, dab: Plane, sensitivity: float) -> Mask:
    """Thin brown lines that are darker than both their sides."""
    found = np.empty(dab.shape, bool)
    for rows, around, own in strips(dab.shape, _REACH_PX):
        found[rows] = _ridges(haematoxylin[around], dab[around], sensitivity)[own]
    return found


def _ridges(haematoxylin: Plane, dab: Plane, sensitivity: float) -> Mask:
    smooth, blue = (blurred(stain, SIGMA_UM / WORKING_MPP) for stain in (dab, haematoxylin))
    ridge = _curves(smooth, sensitivity) & _rises(smooth, blue, sensitivity)
    ridge &= _reaches_crest(smooth, sensitivity)
    # Red cells and collagen refract, and draw grey lines that unmix as both stains.
    ridge &= smooth > blue
    return ridge | _thick(smooth, blue, sensitivity)


def _curves(dab: Plane, sensitivity: float) -> Mask:
    curvature = _curvature(dab)
    floor = np.maximum(MIN_CURVATURE_PER_UM2, MIN_RELATIVE_CURVATURE_PER_UM2 * dab)
    return curvature > floor * (WORKING_MPP**2 / sensitivity)


def _rises(dab: Plane, haematoxylin: Plane, sensitivity: float) -> Mask:
    rise = cv2.morphologyEx(dab, cv2.MORPH_TOPHAT, square(MAX_WIDTH_UM / WORKING_MPP))
    # No counterstain has exactly the standard hue, so the rim of a dark nucleus leaks into DAB.
    nuclei = cv2.dilate(haematoxylin, square(MAX_WIDTH_UM / WORKING_MPP))
    return (rise > MIN_RISE / sensitivity) & (rise > nuclei * (MAX_LEAK / sensitivity))


def _reaches_crest(dab: Plane, sensitivity: float) -> Mask:
    # One dark granule must not hide the beaded membrane that it belongs to.
    solid = cv2.morphologyEx(dab, cv2.MORPH_OPEN, square(GRANULE_UM / WORKING_MPP))
    crest = cv2.dilate(solid, square(CREST_WINDOW_UM / WORKING_MPP))
    return dab > CREST_SHARE * crest - CREST_SLACK * sensitivity


def _thick(dab: Plane, haematoxylin: Plane, sensitivity: float) -> Mask:
    """The crests of membranes so dense that they are flat on top, and have lost their colour."""
    dense = dab > MIN_THICK_DAB
    if not dense.any():
        return dense
    curvature = _curvature(blurred(dab + haematoxylin, THICK_SIGMA_UM / WORKING_MPP))
    return dense & (curvature > MIN_THICK_CURVATURE_PER_UM2 * WORKING_MPP**2 / sensitivity)


def _curvature(plane: Plane) -> Plane:
    """Minus the lower eigenvalue of the Hessian: large along a ridge, whichever way it runs."""
    mean = np.array([[0, 1, 0], [1, -4, 1], [0, 1, 0]], np.float32) / 2
    upright = np.array([[0, -1, 0], [1, 0, 1], [0, -1, 0]], np.float32) / 2
    diagonal = np.array([[1, 0, -1], [0, 0, 0], [-1, 0, 1]], np.float32) / 4
    spread = cv2.magnitude(cv2.filter2D(plane, -1, upright), cv2.filter2D(plane, -1, diagonal))
    return np.asarray(cv2.subtract(spread, cv2.filter2D(plane, -1, mean), spread))
