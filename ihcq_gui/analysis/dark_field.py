"""Tell fluorescence from bright field."""

import numpy as np

_DARK_SHARE = 0.2
"""Of the full scale."""


def is_dark_field(samples: np.ndarray, top: float) -> bool:
    """Whether most of a picture is nearly black, as in fluorescence.

    `samples` are its values in any shape, from 0 to `top`. Zeros may be padding, and do not count.
    """
    return bool(np.median(np.r_[0, samples[samples > 0]]) < _DARK_SHARE * top)
