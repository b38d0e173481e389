"""Whether a model from elsewhere holds together, so that scoring with it cannot go wrong."""

import numpy as np

from ihcq_gui.analysis.quality.model import (
    CONTRAST,
    CONTRAST_CLASSES,
    TISSUE_TYPE,
    Domain,
    KernelMachine,
    QualityModel,
    Scaling,
)

_LARGEST = 1e12
"""No fit comes near it, and products of such numbers do not overflow."""


def is_sound(model: QualityModel) -> bool:
    """Whether every array has the shape that the others imply, and holds finite numbers."""
    classes = {kind: each.classes for kind, each in model.indicators.items()}
    return (
        bool(model.metrics)
        and classes.keys() <= {TISSUE_TYPE, CONTRAST}
        and classes.get(CONTRAST, CONTRAST_CLASSES) == CONTRAST_CLASSES
        and all(
            len(each.classes) > 1
            and _is_sound_machine(each.machine, len(each.classes))
            and classes.keys().isdisjoint(each.machine.scaling.names)
            for each in model.indicators.values()
        )
        and all(
            _is_sound_machine(metric, 1)
            and (TISSUE_TYPE not in metric.scaling.names or tissue in classes.get(TISSUE_TYPE, ()))
            for tissue, metric in model.metrics.items()
        )
        and all(
            _is_sound_domain(each) and classes.keys().isdisjoint(each.scaling.names)
            for each in model.domains.values()
        )
    )


def _is_sound_machine(machine: KernelMachine, outputs: int) -> bool:
    vectors = machine.weights.size // outputs
    return (
        _is_sound_scaling(machine.scaling)
        and _is_sound_array(machine.support, vectors, len(machine.scaling.names))
        and _is_sound_array(machine.weights, vectors, outputs)
        and _is_sound_array(machine.intercept, outputs)
    )


def _is_sound_domain(domain: Domain) -> bool:
    inputs = len(domain.scaling.names)
    return _is_sound_scaling(domain.scaling) and _is_sound_array(domain.whitening, inputs, inputs)


def _is_sound_scaling(scaling: Scaling) -> bool:
    inputs = len(scaling.names)
    shaped = (
        inputs > 0
        and _is_sound_array(scaling.centre, inputs)
        and _is_sound_array(scaling.scale, inputs)
    )
    return shaped and bool((scaling.scale > 1 / _LARGEST).all())


def _is_sound_array(array: np.ndarray, *shape: int) -> bool:
    return array.shape == shape and array.dtype.kind == "f" and bool((abs(array) < _LARGEST).all())
