"""Naming cores as their map does, when the array has lost a row or column at its edge."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from ihcq_gui.analysis.tma.grid import Core
from ihcq_gui.analysis.tma.naming import core_name, first_place, place_of
from ihcq_gui.analysis.tma.offset import likely_offsets
from ihcq_gui.errors import IhcqError
from ihcq_gui.sheets.tma_map import TmaMap
from ihcq_gui.workflows.slides.describing import apply_map, listed
from ihcq_gui.workflows.slides.dividing import shift
from ihcq_gui.workflows.slides.layout import Layout


@dataclass(frozen=True, slots=True)
class Placing:
    """What to add to the cores' names, and how sure that is."""

    rows: int = 0
    columns: int = 0
    note: str = ""
    could_start_at: tuple[str, ...] = ()
    """If the map leaves it open, the places that the top left of the cores could have."""

    def renamed(self, cores: Sequence[Core]) -> list[Core]:
        return [replace(c, row=c.row + self.rows, column=c.column + self.columns) for c in cores]


def placing_on(mapped: Iterable[str], names: Sequence[str]) -> Placing:
    """Where a map's empty places put the cores of these names. In doubt, they stay."""
    offsets, first = likely_offsets(names, mapped), first_place(names)
    starts = tuple(core_name(first.row + rows, first.column + columns) for rows, columns in offsets)
    larger = "The map has more rows or columns than the slide"
    if len(offsets) > 1:
        doubt = f"{larger}, whose top left place could be any of {listed(starts)}."
        return Placing(note=doubt, could_start_at=starts)
    if offsets == [(0, 0)]:
        return Placing()
    note = f"{larger}. Its empty places show that the cores begin at {starts[0]}, as named now."
    return Placing(*offsets[0], note)


def placing_at(first: str) -> Placing:
    """For cores that are named from A1, and whose top left place the user knows."""
    place = place_of(first.strip().upper())
    if not place or place.suffix:
        raise IhcqError(f"“{first}” is not a place like B1.")
    return Placing(place.row, place.column)


def placing_of(layout: Layout, tma_map: TmaMap) -> Placing:
    """A map with no new places leaves the names alone, as the user may have corrected them."""
    if tma_map.keys() <= layout.tma_map.keys():
        return Placing()
    return placing_on(layout.tma_map | tma_map, list(layout.regions))


def place_and_apply_map(layout: Layout, tma_map: TmaMap) -> Layout:
    """Rename the cores if the map shows how, and then give them what it says."""
    placing = placing_of(layout, tma_map)
    mapped = apply_map(shift(layout, placing.rows, placing.columns), tma_map)
    notes = [placing.note, mapped.note]
    if placing.could_start_at:
        notes[1:] = [
            f"It was taken for {first_place(layout.regions).core}. If that is wrong, every core "
            "has another's details: set Top row and Left column, and the map follows."
        ]
    return replace(mapped, note=" ".join(filter(None, notes)))
