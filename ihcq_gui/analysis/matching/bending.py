"""The stretching that is left after an affine placement."""

from dataclasses import dataclass

import cv2
import numpy as np

from ihcq_gui.analysis.arrays import Floats, Mask, Plane
from ihcq_gui.analysis.filters import resized
from ihcq_gui.analysis.matching.affine import rescaling, transformed
from ihcq_gui.analysis.matching.section import Section, even_contrast, local_mean

WINDOW_PX = 29
"""The neighbourhood that moves as one. Tuned on the serial lung sections."""


@dataclass(frozen=True, slots=True)
class Alignment:
    """A fixed pixel p lies at `matrix` @ (p + `flow`[p]) in the moving section."""

    matrix: Floats
    flow: Plane
    """(height, width, 2), on the grid of the fixed section."""

    def carry(self, points: Floats) -> Floats:
        """Fixed (x, y) to moving. Beyond the tissue, the nearest stretch goes on."""
        last = np.array(self.flow.shape[1::-1]) - 1
        x, y = np.rint(points.clip(0, last)).astype(int).T
        return transformed(self.matrix, points + self.flow[y, x])

    def pull(self, plane: np.ndarray, outside: float = 0) -> np.ndarray:
        """A plane or picture on the grid of the moving section, laid on the fixed one."""
        places = cv2.transform(_displaced(self.flow), self.matrix[:2])
        return cv2.remap(plane, places, None, cv2.INTER_LINEAR, borderValue=(outside,) * 3)

    def regridded(self, shape: tuple[int, ...], to_moving: Floats) -> "Alignment":
        """The same, from the fixed section resized to `shape` and on through `to_moving`."""
        to_old = rescaling(shape, self.flow.shape)
        flow = resized(self.flow, shape) / to_old.diagonal()[:2].astype(np.float32)
        return Alignment(to_moving @ self.matrix @ to_old, flow)


def rigid(fixed: Section, matrix: Floats) -> Alignment:
    """An alignment with no stretching yet."""
    return Alignment(matrix, np.zeros((*fixed.structure.shape, 2), np.float32))


def bend(fixed: Section, moving: Section, start: Alignment) -> Alignment:
    """Improve `start` by optical flow (Farnebäck 2003), where both sections have tissue."""
    shared = fixed.hull & (start.pull(moving.hull.astype(np.float32)) > 0.5)
    if not shared.any():
        return start
    first, second = (
        _as_bytes(fixed.structure, shared),
        _as_bytes(start.pull(moving.structure), shared),
    )
    flow = np.zeros_like(start.flow)
    gaussian = cv2.OPTFLOW_FARNEBACK_GAUSSIAN
    cv2.calcOpticalFlowFarneback(first, second, flow, 0.5, 2, WINDOW_PX, 3, 5, 1.1, gaussian)
    step = np.dstack([local_mean(flow[..., axis], shared, 3) for axis in (0, 1)])
    onward = _displaced(step)
    before = cv2.remap(start.flow, onward, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
    return Alignment(start.matrix, step + before)


def _displaced(flow: Plane) -> Plane:
    """Each pixel's own (x, y) plus its flow."""
    return np.stack(list(np.indices(flow.shape[:2], np.float32))[::-1], axis=2) + flow


def _as_bytes(structure: Plane, inside: Mask) -> np.ndarray:
    """A grey picture with the same contrast everywhere, whatever the stain."""
    pattern = (structure - local_mean(structure, inside, 12)) * inside
    return np.clip(128 + 45 * even_contrast(pattern, inside, 12), 0, 255).astype(np.uint8)
