import numpy as np

from ihcq_gui.analysis.tissue_maps.classifier import Dye
from ihcq_gui.workflows.tissue_maps.dab_training import DabTraining


def test_earlier_strokes_keep_their_colours_when_the_picture_changes():
    brown, blue = (np.full((1, 3, 3), rgb, np.uint8) for rgb in ((120, 80, 40), (60, 60, 160)))
    first, _, last = np.eye(3, dtype=bool)[:, None]
    training = DabTraining().painted(1, brown, last, Dye.DAB)
    pixels = training.painted(1, blue, first, Dye.HAEMATOXYLIN).paintings[1].pixels
    assert dict(zip(pixels.dyes.tolist(), pixels.colours.tolist(), strict=True)) == {
        Dye.DAB: [120, 80, 40],
        Dye.HAEMATOXYLIN: [60, 60, 160],
    }
