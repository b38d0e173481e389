"""Where a metric can be trusted: near the samples that it learnt from."""

import numpy as np

from ihcq_gui.analysis.arrays import Ints, Mask
from ihcq_gui.analysis.quality.fitting import fit_scaling
from ihcq_gui.analysis.quality.model import Domain, Table

# Tuned on real HER2 cores restained in simulation, against nuclear markers and H&E.
_FEATURE_PREFIXES = ("intensity.footprint.", "stain.")
"""Texture is left out, because it differs between footprints and whole sections of one tissue."""
_LEAST_SPREAD = 0.003
_RIDGE = 0.05
"""The variance, in standardised units, that is allowed in a direction in which none was seen."""
_PERCENTILE = 95
_ALLOWANCE = 2.0
"""How many times further out than that percentile of held-out samples the domain reaches."""


def fit_domain(table: Table, folds: Ints) -> Domain | None:
    """A Mahalanobis distance, scaled by how far out held-out folds lie. `None` with one fold."""
    table = {name: column for name, column in table.items() if name.startswith(_FEATURE_PREFIXES)}
    if not table or len(set(folds)) < 2:
        return None
    held_out = np.concatenate(
        [_ellipsoid(table, folds != fold).distances(table)[folds == fold] for fold in set(folds)]
    )
    whole = _ellipsoid(table, np.ones(len(folds), bool))
    radius = _ALLOWANCE * max(float(np.percentile(held_out, _PERCENTILE)), 1)
    return Domain(whole.scaling, whole.whitening / radius)


def _ellipsoid(table: Table, rows: Mask) -> Domain:
    table = {name: column[rows] for name, column in table.items()}
    scaling = fit_scaling(table, _LEAST_SPREAD)
    points = scaling.apply(table)
    variances, directions = np.linalg.eigh(points.T @ points / len(points))
    return Domain(scaling, directions / np.sqrt(variances + _RIDGE))
