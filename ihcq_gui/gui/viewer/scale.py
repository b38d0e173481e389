"""Real lengths on screen."""

import math
from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True, slots=True)
class Scale:
    """The size of an image pixel, and whether anyone really knows it."""

    mpp: float
    assumed: bool = False

    @classmethod
    def of(cls, mpp: float, source: str) -> Self:
        """From a `PixelSize`. An estimate is too rough to pass for a known size."""
        return cls(mpp, source in ("assumed", "estimated"))


def round_length_um(at_most_um: float) -> float:
    """The longest length of 1, 2 or 5 times a power of ten."""
    decade = 10.0 ** math.floor(math.log10(at_most_um))
    return decade * max((step for step in (2, 5) if step * decade <= at_most_um), default=1)


def length_text(length_um: float) -> str:
    """Three digits, in µm or mm."""
    return f"{length_um:.3g} µm" if length_um < 999.5 else f"{length_um / 1000:.3g} mm"
