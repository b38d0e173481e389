"""One vector of named features for an image (Arar et al. 2017, section 2.1)."""

from collections import defaultdict

import numpy as np
from numpy.typing import NDArray

from ihcq_gui.analysis.arrays import Floats
from ihcq_gui.analysis.features.gabor import gabor_features
from ihcq_gui.analysis.features.haralick import haralick, quantise
from ihcq_gui.analysis.features.intensity import (
    Pixels,
    intensity_features,
    intensity_pixels,
    lattice,
)
from ihcq_gui.analysis.features.names import GLCM_DISTANCES_PX
from ihcq_gui.analysis.features.patches import MAX_PATCHES, texture_patches
from ihcq_gui.analysis.features.settings import FeatureSettings
from ihcq_gui.analysis.features.stain import stain_features, stain_pixels
from ihcq_gui.analysis.features.wavelet import wavelet_features
from ihcq_gui.analysis.regions.result import Segmentation, cropped
from ihcq_gui.analysis.regions.section import Tile
from ihcq_gui.analysis.shapes import Box

DARKEST_DAB_OD = 1.5
"""The top grey level of the co-occurrence matrices: DAB this dense is nearly black."""

_PATCHES_A_TILE = 48
"""A section has at least ten tiles, and so more patches than one piece."""

_BATCH_PIXELS = 16 * 64 * 64
"""Batches of this size stay in the processor's cache."""


def signature(
    segmentation: Segmentation,
    settings: FeatureSettings = FeatureSettings(),  # noqa: B008 (frozen)
) -> NDArray[np.float32]:
    """The values of `FEATURE_NAMES`. A measure of an empty region is NaN."""
    whole = Box(0, 0, *segmentation.dab.shape[::-1])
    pooled = PooledSignature(segmentation.dab.shape, settings)
    pooled.add(Tile(segmentation, whole, whole))
    return pooled.signature()


class PooledSignature:
    """`add` every tile of an image of `shape`, then ask for the `signature`."""

    def __init__(self, shape: tuple[int, ...], settings: FeatureSettings) -> None:
        self._shape, self._settings = shape, settings
        self._intensities: list[Pixels] = []
        # By rank: a tile's second best counts only if no tile has better.
        self._stains: dict[int, list[Pixels]] = defaultdict(list)
        self._textures: dict[int, list[tuple[Floats, int]]] = defaultdict(list)

    def add(self, tile: Tile) -> None:
        places = lattice(self._shape, tile.box, tile.core)
        self._intensities.append(intensity_pixels(tile.regions, places))
        rank, pixels = stain_pixels(tile.regions, places)
        self._stains[rank].append(pixels)
        most = MAX_PATCHES if tile.core == tile.box else _PATCHES_A_TILE
        core = cropped(tile.regions, tile.inner)
        patches, count, rank = texture_patches(core, self._settings.patch_px, most)
        batches = np.array_split(patches, min(-(-patches.size // _BATCH_PIXELS), len(patches)))
        texture = np.concatenate([_texture(batch) for batch in batches]).mean(axis=0)
        self._textures[rank].append((texture, count))

    def signature(self) -> NDArray[np.float32]:
        textures, counts = zip(*self._textures[min(self._textures)], strict=True)
        parts = (
            intensity_features(_joined(self._intensities)).ravel(),
            stain_features(_joined(self._stains[min(self._stains)])),
            np.average(textures, axis=0, weights=counts),
        )
        return np.concatenate(parts, dtype=np.float32)


def _joined(tiles: list[Pixels]) -> Pixels:
    return {name: np.concatenate([each[name] for each in tiles], axis=-1) for name in tiles[0]}


def _texture(patches: NDArray[np.float32]) -> Floats:
    # The square root spends the grey levels on faint stain as well as on dark.
    levels = quantise(np.sqrt(np.maximum(patches, 0) / DARKEST_DAB_OD))
    families = [haralick(levels, distance) for distance in GLCM_DISTANCES_PX]
    families += [gabor_features(patches), wavelet_features(patches)]
    return np.hstack([family.reshape(len(patches), -1) for family in families])
