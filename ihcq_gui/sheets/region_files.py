"""The outlines of samples that are regions. No cell holds one, so a sheet names a GeoJSON file."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ihcq_gui.analysis.shapes import Shape
from ihcq_gui.records import Sample
from ihcq_gui.sheets.geojson import read_geojson, write_geojson
from ihcq_gui.sheets.table import Row, Table, locate

REGION_FILE = "region_file"
"""The header of the column."""


class RegionFiles:
    """Those that one sheet names. Each is read once."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._shapes: dict[str, dict[str, Shape]] = {}

    def with_region(self, row: Row, sample: Sample) -> Sample:
        """A file that lacks the sample's name is a fault of the row."""
        metadata = dict(sample.metadata)
        if not (file := metadata.pop(REGION_FILE, "")):
            return sample
        if file not in self._shapes:
            shapes = read_geojson(locate(self._table.path, file)).shapes
            self._shapes[file] = {each.name: replace(each, name="") for each in shapes if each.name}
        if not (region := self._shapes[file].get(sample.name)):
            self._table.fault(row.number, "image", f"{file} has no region named “{sample.name}”")
        return replace(sample, region=region, metadata=metadata)


def write_region_file(path: Path, samples: Iterable[Sample]) -> None:
    """The regions among `samples`, which are of one image, under their names."""
    write_geojson(path, [replace(each.region, name=each.name) for each in samples if each.region])
