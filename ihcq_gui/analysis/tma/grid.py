"""Rows and columns for cores that lie on a skewed, bent and incomplete grid."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from ihcq_gui.analysis.arrays import Floats, Ints
from ihcq_gui.analysis.shapes import CORE, Shape

Circle: TypeAlias = tuple[float, float, float]
"""(x, y, radius)."""

_AXIS_TOLERANCE_RAD = np.radians(25)
_NEARNESS = 4
"""A neighbour's say in a core's place falls with this power of its distance."""


@dataclass(frozen=True, slots=True)
class Core:
    """A core in full-size pixels. Rows and columns count from 0 at the top left."""

    x: float
    y: float
    radius: float
    row: int
    column: int
    rank: int = 0
    """Above 0 for a further piece at a place that is taken."""

    @property
    def name(self) -> str:
        return core_name(self.row, self.column) + (f"-{self.rank + 1}" if self.rank else "")

    @property
    def shape(self) -> Shape:
        return replace(Shape.circle(self.x, self.y, self.radius, self.name), category=CORE)


def core_name(row: int, column: int) -> str:
    """`A1` is top left and `B1` below it. `AA` follows `Z`."""
    letters, number = "", row + 1
    while number:
        number, letter = divmod(number - 1, 26)
        letters = chr(ord("A") + letter) + letters
    return f"{letters}{column + 1}"


def name_cores(circles: Sequence[Circle]) -> list[Core]:
    """Fit a grid to circles, and give them back as cores in reading order."""
    if not circles:
        return []
    places = grid_places(np.array(circles)[:, :2]).tolist()
    return _numbered(
        Core(*circle, row, column) for circle, (column, row) in zip(circles, places, strict=True)
    )


def with_core(cores: Sequence[Core], circle: Circle) -> list[Core]:
    """Add a core, or put back one that was moved, and name it from its neighbours.

    The others keep their names, unless it starts a row above them or a column to their left.
    """
    if len(cores) < 3:
        return name_cores([*((core.x, core.y, core.radius) for core in cores), circle])
    points = np.array([(core.x, core.y) for core in cores])
    places = np.array([(core.column, core.row) for core in cores])
    steps = (circle[:2] - points) @ np.linalg.inv(grid_axes(points))
    weights = _weights(steps)
    column, row = np.rint(weights @ (places + steps) / weights.sum()).astype(int).tolist()
    return _numbered([*cores, Core(*circle, row, column, rank=len(cores))])


def grid_axes(points: Floats) -> Floats:
    """The step to the next column and the step to the next row, as the rows of a matrix."""
    if len(points) < 2:
        return np.eye(2)
    spots = points @ (1, 1j)
    nearest = _steps_to_nearest(spots)
    # Four times the angle is the same for all four neighbours.
    turn = np.exp(1j * np.angle(np.exp(4j * np.angle(nearest)).sum()) / 4)
    across, down = (_typical_step(spots, direction) for direction in (turn, 1j * turn))
    across = across or (-1j * down if down else complex(np.abs(nearest).min() or 1))
    down = down or 1j * across
    return np.array([(across.real, across.imag), (down.real, down.imag)])


def grid_order(points: Floats) -> float:
    """1 if all nearest neighbours lie along a square or a honeycomb grid, near 0 if at random."""
    angles = np.angle(_steps_to_nearest(points @ (1, 1j)))
    return max(float(abs(np.exp(1j * sides * angles).mean())) for sides in (4, 6))


def grid_places(points: Floats) -> Ints:
    """(column, row) of each point.

    The grid grows from its middle, always by the core that its placed neighbours are surest of.
    So it follows bends, and a gap is measured in steps and not counted in cores.
    """
    at = points @ np.linalg.inv(grid_axes(points))
    places = np.zeros(at.shape, np.int64)
    votes, weights = np.zeros(at.shape), np.zeros(len(at))
    waiting = np.ones(len(at), np.bool_)
    latest = int(np.abs(at - np.median(at, axis=0)).sum(axis=1).argmin())
    for _ in range(len(at) - 1):
        waiting[latest] = False
        weight = _weights(at - at[latest])
        votes += weight[:, None] * (places[latest] + at - at[latest])
        weights += weight
        guess = votes / weights[:, None]
        misfit = np.abs(guess - np.rint(guess)).max(axis=1)
        latest = int(np.where(waiting, weights * (0.51 - misfit) ** 2, -1).argmax())
        places[latest] = np.rint(guess[latest])
    return places - places.min(axis=0)


def _steps_to_nearest(spots: np.ndarray) -> np.ndarray:
    distances = np.abs(spots - spots[:, None])
    np.fill_diagonal(distances, np.inf)
    return spots[distances.argmin(axis=1)] - spots


def _typical_step(spots: np.ndarray, direction: complex) -> complex:
    """The usual step to the nearest core in a direction, or 0 if no core has one there."""
    steps = spots - spots[:, None]
    ahead = (np.abs(np.angle(steps / direction)) < _AXIS_TOLERANCE_RAD) & (steps != 0)
    nearest = np.where(ahead, np.abs(steps), np.inf).argmin(axis=1)
    found = steps[np.arange(len(spots)), nearest][ahead.any(axis=1)]
    if not len(found):
        return 0
    # Longer steps jump over missing cores.
    single = found[np.abs(found) < 1.4 * np.percentile(np.abs(found), 25, method="lower")]
    return complex(np.median(single.real), np.median(single.imag))


def _weights(steps: Floats) -> Floats:
    return np.maximum(np.hypot(*steps.T), 1) ** -_NEARNESS


def _numbered(cores: Iterable[Core]) -> list[Core]:
    ordered = sorted(cores, key=lambda core: (core.row, core.column, core.rank))
    top, left = min(ordered[0].row, 0), min(0, *(core.column for core in ordered))
    taken: Counter[tuple[int, int]] = Counter()
    numbered = []
    for core in ordered:
        row, column = core.row - top, core.column - left
        numbered.append(replace(core, row=row, column=column, rank=taken[row, column]))
        taken[row, column] += 1
    return numbered
