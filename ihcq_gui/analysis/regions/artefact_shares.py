"""How much of a large section each kind of artefact spoils."""

import numpy as np

from ihcq_gui.analysis.artefacts.kinds import Artefact
from ihcq_gui.analysis.regions.result import mask_at
from ihcq_gui.analysis.regions.section import Tile


class ArtefactShares:
    """The share of a section's tissue under each kind of artefact, a tile at a time."""

    def __init__(self) -> None:
        self._spoilt_px: dict[Artefact, float] = {}
        self._tissue_px = 0.0

    def add(self, tile: Tile) -> None:
        regions, inner = tile.regions, tile.inner
        tissue = regions.tissue[inner].copy()
        for kind, patch in regions.artefacts.items():
            mask = mask_at(patch.mask, regions.dab.shape)
            if not mask[inner].any():
                continue
            # A patch may lie partly on glass, and its share says how much of it does not.
            kept = 1 - sum(each.tissue_share for each in regions.artefacts.values())
            sound = np.count_nonzero(regions.tissue & ~mask) / max(kept, 1e-3)
            on_tissue = min(patch.tissue_share * sound / np.count_nonzero(mask), 1)
            if (regions.tissue & mask).sum() > mask.sum() / 2:  # Too spoilt to be left out.
                on_tissue = 1
            spoilt_px = on_tissue * np.count_nonzero(mask[inner])
            self._spoilt_px[kind] = self._spoilt_px.get(kind, 0) + spoilt_px
            self._tissue_px += spoilt_px
            tissue &= ~mask[inner]
        self._tissue_px += np.count_nonzero(tissue)

    def by_kind(self) -> dict[Artefact, float]:
        total = max(self._tissue_px, 1)
        return {k: float(self._spoilt_px[k] / total) for k in Artefact if k in self._spoilt_px}
