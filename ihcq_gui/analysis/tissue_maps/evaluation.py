"""How well the DAB classifier learns, beside the paper's three controls (Azar et al., 3.1)."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ihcq_gui.analysis.tissue_maps.classifier import Dye, TrainingPixels, fit_classifier
from ihcq_gui.progress import Progress, tracked, unwatched

FOLDS = 10
QUADRATIC = "Quadratic, dissimilarity space"
_SMALLEST_SIZE = 5
_SIZES = 7

_Predict: TypeAlias = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True, slots=True)
class LearningCurves:
    sizes: tuple[int, ...]
    """Training pixels of each dye, at most. The last is all that a fold has."""
    errors: dict[str, tuple[float, ...]]
    """For each classifier, the 10-fold error at each size."""


def balanced_error(truth: np.ndarray, predicted: np.ndarray) -> float:
    """The share of wrong pixels, with each dye counting the same however much was painted."""
    return float(np.mean([np.mean(predicted[truth == dye] != dye) for dye in Dye]))


def learning_curves(pixels: TrainingPixels, progress: Progress = unwatched) -> LearningCurves:
    """Cross-validate on growing training sets. Needs `FOLDS` pixels of each dye.

    Folds are runs of consecutive pixels: neighbours are near copies, and shuffling them over the
    folds would flatter every classifier.
    """
    random = np.random.default_rng(0)
    rows = [np.flatnonzero(pixels.dyes == dye) for dye in Dye]
    most = max(map(len, rows))
    spaced = np.geomspace(_SMALLEST_SIZE, most - most // FOLDS, _SIZES)
    sizes = np.unique(spaced.round().astype(int))
    learners = _learners()
    predicted = np.empty((len(learners), len(sizes), len(pixels.dyes)), np.uint8)
    for fold in tracked(range(FOLDS), "Cross-validating", progress):
        test = np.concatenate([np.array_split(each, FOLDS)[fold] for each in rows])
        pools = [random.permutation(np.setdiff1d(each, test)) for each in rows]
        for column, size in enumerate(sizes):
            training = pixels[np.concatenate([pool[:size] for pool in pools])]
            for row, learn in enumerate(learners.values()):
                predicted[row, column, test] = learn(training)(pixels.colours[test])
    errors = {
        name: tuple(balanced_error(pixels.dyes, at_size) for at_size in curve)
        for name, curve in zip(learners, predicted, strict=True)
    }
    return LearningCurves(tuple(sizes.tolist()), errors)


def _learners() -> dict[str, Callable[[TrainingPixels], _Predict]]:
    from sklearn.base import ClassifierMixin
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
    from sklearn.linear_model import RidgeClassifier
    from sklearn.naive_bayes import GaussianNB

    def on_colours(model: ClassifierMixin) -> Callable[[TrainingPixels], _Predict]:
        def learn(pixels: TrainingPixels) -> _Predict:
            # Undoing the rounding to whole grey levels gives flat glass a variance.
            dither = np.random.default_rng(0).uniform(-0.5, 0.5, pixels.colours.shape)
            return model.fit(pixels.colours + dither, pixels.dyes).predict

        return learn

    equal = np.full(len(Dye), 1 / len(Dye))
    return {
        QUADRATIC: lambda pixels: fit_classifier(pixels).predict,
        "Naive Bayes": on_colours(GaussianNB(priors=equal)),
        "Linear discriminant": on_colours(LinearDiscriminantAnalysis(priors=equal)),
        # Fisher's discriminant is the least-squares fit of each class against the rest.
        "Fisher": on_colours(RidgeClassifier(class_weight="balanced")),
    }
