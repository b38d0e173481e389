"""Where each stain of a tissue goes on the contact sheet."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from ihcq_gui.names import natural_order
from ihcq_gui.records import Sample
from ihcq_gui.sheets.notation import format_number
from ihcq_gui.sheets.quantities import format_dilution, format_time

_LOOSE_COLUMNS = 4


@dataclass(frozen=True, slots=True)
class Arrangement:
    """Weak to strong downwards and short to long across, with one such block for each repeat."""

    row_titles: list[str] = field(default_factory=list)
    column_titles: list[str] = field(default_factory=list)
    cells: dict[tuple[int, int], Sample] = field(default_factory=dict)


def arrange(samples: Iterable[Sample]) -> Arrangement:
    """Samples with no settings at all follow the blocks, in their own order."""
    repeats = defaultdict(list)
    loose = []
    for sample in samples:
        if is_unset(sample):
            loose.append(sample)
        else:
            repeats[_strength(sample), sample.time_s].append(sample)
    times = sorted({time for _, time in repeats}, key=lambda time: (time is None, time))
    columns = {time: number for number, time in enumerate(times)}
    placed = {
        ((repeat, strength), columns[time]): sample
        for (strength, time), alike in repeats.items()
        for repeat, sample in enumerate(sorted(alike, key=lambda s: natural_order(s.patient)))
    }
    rows = {row: number for number, row in enumerate(sorted({row for row, _ in placed}))}
    repeated = any(repeat for repeat, _ in rows)
    titles = [strength[-1] + f"\nrepeat {repeat + 1}" * repeated for repeat, strength in rows]
    cells = {(rows[row], column): sample for (row, column), sample in placed.items()}
    width = max(len(times), _LOOSE_COLUMNS if loose else 0)
    for number, sample in enumerate(loose):
        cells[len(rows) + number // width, number % width] = sample
        titles += ["No settings" if rows else ""] * (number % width == 0)
    across = ["No time" if time is None else format_time(time) for time in times]
    return Arrangement(titles, across + [""] * (width - len(across)), cells)


def is_unset(sample: Sample) -> bool:
    return sample.concentration_ug_ml is None and sample.dilution is None and sample.time_s is None


def _strength(sample: Sample) -> tuple[int, float, str]:
    if sample.concentration_ug_ml == 0:
        return 0, 0, "No antibody"
    if sample.dilution is not None:  # A concentration beside it may be that of the stock.
        return 2, -sample.dilution, format_dilution(sample.dilution)
    if sample.concentration_ug_ml is not None:
        return 1, sample.concentration_ug_ml, f"{format_number(sample.concentration_ug_ml)} µg/mL"
    return 3, 0, "Not given"
