from pathlib import Path

import pytest

from ihcq_gui.gui.samples.cells import certain_changes
from ihcq_gui.records import Sample
from ihcq_gui.sheets.filenames import guess_pattern

CLOCK_TIMES = "10h25", "09H05m", "14h", "0930hrs", "10.25h"


@pytest.mark.parametrize("time", [*CLOCK_TIMES, "30min", "1.5h", "48h"])
def test_what_may_be_a_clock_time_is_suggested_but_not_filled_in(time):
    path = Path(f"tonsil_1-200_{time}.png")
    pattern = guess_pattern([path])
    assert "{time}" in pattern
    changes = certain_changes(pattern, [Sample(path, path.name, id=1)], {1})
    assert bool(changes) == (time not in CLOCK_TIMES)
