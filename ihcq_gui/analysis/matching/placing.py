"""Finding how one section lies on another, and how sure it is that they are the same tissue."""

from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from ihcq_gui.analysis.arrays import Floats, Plane
from ihcq_gui.analysis.filters import eroded
from ihcq_gui.analysis.matching.affine import magnification, warped
from ihcq_gui.analysis.matching.keypoints import Keypoints, find_keypoints, keypoint_placement
from ihcq_gui.analysis.matching.result import MIN_EVIDENCE, Fit, inverse
from ihcq_gui.analysis.matching.rings import Discs, best_placements, layout, sample_discs
from ihcq_gui.analysis.matching.section import Section, local_mean
from ihcq_gui.analysis.matching.tiles import Detail, Trial, detail, try_placement

DISC_RADIUS = 0.8
"""Of the discs that are correlated, in radii of the section."""
_SCALES = (0.78, 0.88, 1.0, 1.13, 1.28)
_PLACEMENTS = 3
_LEVELS = (0.5, 0.7, 1.0)
"""Of resolution. The further apart two sections are, the coarser the structure they share."""
_MAX_ZOOM = 5.0
_PROMISING = 1.0
"""Evidence that earns a placement a second round of correction."""
TEXTURE_WEIGHT = 0.4
"""Of texture against layout in the resemblance. Tuned on grey near sections of atlas cores."""
_EVIDENCE = attrgetter("evidence")


@dataclass(frozen=True, slots=True)
class Description:
    """All that is worked out once for a section, however many it is compared with."""

    section: Section
    keypoints: Keypoints
    layout: Plane
    """Its coarse pattern."""
    middle: Discs
    """Discs of the layout around its centre, to be looked for in other sections."""
    texture: Floats
    """A few numbers that do not depend on where things lie."""
    details: dict[float, Detail]
    """By resolution."""


def describe(section: Section) -> Description:
    pattern = layout(section)
    return Description(
        section,
        find_keypoints(section),
        pattern,
        sample_discs(section, pattern, 0.25, 0.24, (DISC_RADIUS,)),
        _texture(section),
        {level: detail(section, level) for level in _LEVELS},
    )


def search_space(moving: Description) -> Discs:
    """Where the middle of another section might lie. It is large, so keep few at a time."""
    radii = tuple(DISC_RADIUS * scale for scale in _SCALES)
    return sample_discs(moving.section, moving.layout, 0.4, 0.075, radii)


def place(fixed: Description, moving: Description, space: Discs) -> Fit:
    """The best affine map from fixed to moving, whose `search_space` is `space`."""
    guesses = best_placements(fixed.middle, space, _PLACEMENTS)
    starts = [guess.matrix for guess in guesses]
    by_features = keypoint_placement(fixed.keypoints, moving.keypoints)
    if by_features is not None and 1 / _MAX_ZOOM < magnification(by_features) < _MAX_ZOOM:
        starts.insert(0, by_features)
    best = _best_trial(fixed, moving, starts)

    # Sections far apart share only their layout. Most lie the same way up, so that counts extra.
    alike = np.array([_layout_correlation(fixed, moving, guess.matrix) for guess in guesses])
    shared = (guesses[0].correlation + alike[0] + alike.max()) / 3
    unlike = np.sqrt(np.mean((fixed.texture - moving.texture) ** 2))
    resemblance = float((1 + shared) / 2 * np.exp(-TEXTURE_WEIGHT * unlike))
    if best.evidence >= MIN_EVIDENCE:
        return Fit(best.matrix, best.evidence, resemblance)
    chosen = 0 if alike[0] > 0.75 * alike.max() else int(alike.argmax())
    return Fit(guesses[chosen].matrix, best.evidence, resemblance)


def _best_trial(fixed: Description, moving: Description, starts: list[Floats]) -> Trial:
    """Try every start coarsely, then follow the best through the finer levels."""
    coarsest, *finer = _LEVELS
    best = max((_try(fixed, moving, start, coarsest) for start in starts), key=_EVIDENCE)
    for level in finer:
        best = max(_try(fixed, moving, best.matrix, level), best, key=_EVIDENCE)
    if best.evidence > _PROMISING:
        again = (_try(fixed, moving, best.matrix, level) for level in _LEVELS)
        best = max(best, *again, key=_EVIDENCE)
    return best


def _try(fixed: Description, moving: Description, at: Floats, level: float) -> Trial:
    """Try a placement in the pixels of whichever section shows the tissue smaller."""
    zoom = magnification(at)
    if zoom < 0.75:
        back = _try(moving, fixed, inverse(at), level)
        return Trial(inverse(back.matrix), back.evidence)
    second = moving.details[level]
    if zoom > 1.35:
        second = detail(moving.section, level / zoom)
    return try_placement(fixed.details[level], second, at)


def _layout_correlation(fixed: Description, moving: Description, matrix: Floats) -> float:
    placed = warped(moving.layout, matrix, fixed.layout.shape)
    lengths = np.linalg.norm(placed) * np.linalg.norm(fixed.layout)
    return float(np.vdot(placed, fixed.layout) / (lengths + 1e-9))


def _texture(section: Section) -> Floats:
    """The strength, sparseness and sign of the structure in five octaves."""
    inside = eroded(section.tissue, 3)
    inside = inside if inside.any() else section.tissue
    levels = [section.structure, *(local_mean(section.structure, inside, 2**n) for n in range(5))]
    bands = -np.diff([level[inside] for level in levels], axis=0)
    size, spread = np.abs(bands).mean(axis=1) + 1e-6, bands.std(axis=1) + 1e-6
    skew = (bands * bands * bands).mean(axis=1) / spread**3
    return np.concatenate([np.log(size), 2 * np.log(spread / size), np.tanh(skew / 2) / 2])
