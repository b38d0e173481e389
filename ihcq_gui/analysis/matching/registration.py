"""Following a placement with the stretching of the tissue, as exactly as two pictures allow."""

from contextlib import suppress
from dataclasses import dataclass

import cv2
import numpy as np

from ihcq_gui.analysis.arrays import Floats, Plane, Rgb
from ihcq_gui.analysis.filters import blurred, scaled
from ihcq_gui.analysis.matching.affine import rescaling, transformed
from ihcq_gui.analysis.matching.bending import Alignment, bend, rigid
from ihcq_gui.analysis.matching.result import Fit, inverse
from ihcq_gui.analysis.matching.section import Section, local_mean

FINE_RADIUS_PX = 300
_FINE_ROUNDS = 4


@dataclass(frozen=True, slots=True)
class Registration:
    """Two sections, and the way from the first to the second."""

    fixed: Section
    moving: Section
    alignment: Alignment

    def carry(self, points: Floats) -> Floats:
        """Rows of (x, y) in the fixed picture, to the moving picture."""
        inside = transformed(inverse(self.fixed.to_image), points)
        return transformed(self.moving.to_image, self.alignment.carry(inside))

    def pictures(self, fixed: Rgb, moving: Rgb) -> tuple[Rgb, Rgb]:
        """The pictures that the sections came from, both on the grid of the fixed section."""
        ways = rigid(self.fixed, np.eye(3)), self.alignment
        first, second = (
            Alignment(section.to_image @ way.matrix, way.flow).pull(rgb, outside=255)
            for section, way, rgb in zip(
                (self.fixed, self.moving), ways, (fixed, moving), strict=True
            )
        )
        return first, second


def align(fixed: Section, moving: Section, fit: Fit) -> Registration:
    """Add the stretching to `fit`, well enough to compare stains."""
    matrix = fit.matrix if fit.is_proven else _by_layout(fixed, moving, fit.matrix)
    return Registration(fixed, moving, bend(fixed, moving, rigid(fixed, matrix)))


def refine(rough: Registration, fixed: Section, moving: Section) -> Registration:
    """Go on with the same two sections prepared at `FINE_RADIUS_PX`."""
    alignment = bend(rough.fixed, rough.moving, rough.alignment).regridded(
        fixed.structure.shape, inverse(moving.to_image) @ rough.moving.to_image
    )
    for _ in range(_FINE_ROUNDS):
        alignment = bend(fixed, moving, alignment)
    return Registration(fixed, moving, alignment)


def reconcile(forward: Registration, backward: Registration) -> Registration:
    """Split the difference between the ways there and back, whose errors partly cancel."""
    way = forward.alignment
    grid = np.indices(way.flow.shape[:2])[::-1].reshape(2, -1).T.astype(float)
    missed = (grid - backward.alignment.carry(way.carry(grid))).reshape(way.flow.shape)
    flow = way.flow + blurred((missed / 2).astype(np.float32), 2)
    return Registration(forward.fixed, forward.moving, Alignment(way.matrix, flow))


def _by_layout(fixed: Section, moving: Section, matrix: Floats) -> Floats:
    """Improve a placement that tiles could not, by the correlation of coarse structure."""
    for shrink in (0.25, 0.5):
        (first, to_first), (second, to_second) = _coarse(fixed, shrink), _coarse(moving, shrink)
        start = (to_second @ matrix @ inverse(to_first))[:2].astype(np.float32)
        until = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 30, 1e-4)
        # OpenCV raises an error when the correlation has no peak to climb.
        with suppress(cv2.error):
            _, found = cv2.findTransformECC(first, second, start, cv2.MOTION_AFFINE, until)
            better = inverse(to_second) @ np.vstack([found, (0, 0, 1)]) @ to_first
            stretches = np.linalg.svd(np.linalg.solve(matrix, better)[:2, :2], compute_uv=False)
            matrix = better if np.abs(stretches - 1).max() < 0.3 else matrix
    return matrix


def _coarse(section: Section, shrink: float) -> tuple[Plane, Floats]:
    pattern = (section.structure - local_mean(section.structure, section.hull, 30)) * section.hull
    small = scaled(pattern, shrink)
    return blurred(small, 0.7), rescaling(pattern.shape, small.shape)
