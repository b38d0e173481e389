"""Regions to and from QuPath, as GeoJSON in full-size image coordinates."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from ihcq_gui.analysis.shapes import Polygon, Ring, Shape, as_ring
from ihcq_gui.atomic import replacing
from ihcq_gui.errors import SheetError
from ihcq_gui.sheets.limits import MAX_FILE_MB

MAX_DEPTH = 16
"""Of collections within collections."""
MAX_CORNERS = 1_000_000
MAX_COORDINATE_PX = 10_000_000

_NO_AREA = ("Point", "MultiPoint", "LineString", "MultiLineString")


@dataclass(frozen=True, slots=True)
class Annotations:
    shapes: tuple[Shape, ...]
    skipped: int
    """How many objects were points or lines, which enclose nothing."""


def read_geojson(path: Path) -> Annotations:
    """The areas in a collection, a list of features, one feature or a bare geometry."""
    try:
        if path.stat().st_size > MAX_FILE_MB * 2**20:
            raise SheetError(f"it is larger than the limit of {MAX_FILE_MB} MB")
        data = path.read_bytes()
        # Each corner opens one bracket, so they can be counted before any is built.
        if data.count(b"[") > MAX_CORNERS:
            raise SheetError(f"it has more than the limit of {MAX_CORNERS:,} corners")
        if data.count(b"{") > MAX_CORNERS:
            raise SheetError(f"it has more than the limit of {MAX_CORNERS:,} objects")
        document = json.loads(data, parse_constant=str)
        shapes = [_shape(each, n) for n, each in enumerate(_features(document, 0), 1)]
    except OSError as error:
        raise SheetError(f"Cannot read {path}: {error.strerror or error}.") from error
    except RecursionError as error:
        raise SheetError(f"Cannot read {path.name}: it is nested too deeply.") from error
    except ValueError as error:
        raise SheetError(f"Cannot read {path.name}: it is not valid JSON ({error}).") from error
    except SheetError as error:
        raise SheetError(f"Cannot read {path.name}: {error}.") from error
    areas = tuple(shape for shape in shapes if shape.polygons)
    return Annotations(areas, len(shapes) - len(areas))


def write_geojson(path: Path, shapes: Iterable[Shape]) -> None:
    """Write annotations that QuPath imports with their names, classes and holes."""
    collection = {"type": "FeatureCollection", "features": [_feature(shape) for shape in shapes]}
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.encode(collection))


def _feature(shape: Shape) -> dict[str, object]:
    pieces = [[[*ring, ring[0]] for ring in polygon.rings] for polygon in shape.polygons]
    properties: dict[str, object] = {"objectType": "annotation"}
    if shape.name:
        properties["name"] = shape.name
    if shape.category:
        properties["classification"] = {"name": shape.category}
    kind, coordinates = ("Polygon", pieces[0]) if len(pieces) == 1 else ("MultiPolygon", pieces)
    geometry = {"type": kind, "coordinates": coordinates}
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def _features(node: Any, depth: int) -> Iterator[dict[str, Any]]:
    _check_depth(depth)
    match node:
        case [*members] | {"type": "FeatureCollection", "features": [*members]}:
            for member in members:
                yield from _features(member, depth + 1)
        case {"type": "Feature", "geometry": _}:
            yield node
        case {"type": str()}:
            yield {"geometry": node}
        case _:
            raise SheetError("it is not GeoJSON; in QuPath, use “Export objects as GeoJSON”")


def _shape(feature: dict[str, Any], number: int) -> Shape:
    try:
        polygons = tuple(_polygons(feature["geometry"], 0))
    except SheetError as error:
        raise SheetError(f"in object {number}, {error}") from error
    properties = feature.get("properties")
    properties = properties if isinstance(properties, dict) else {}
    name = "" if properties.get("name") is None else str(properties["name"])
    # As in a sheet, whose rows find their regions by name.
    return Shape(polygons, name.replace("\N{NO-BREAK SPACE}", " ").strip(), _category(properties))


def _category(properties: dict[str, Any]) -> str:
    match properties.get("classification"):
        case str(name) | {"name": str(name)}:
            return name
        case {"names": [*names]} | [*names]:
            return ": ".join(map(str, names))
    return ""


def _polygons(geometry: Any, depth: int) -> Iterator[Polygon]:
    _check_depth(depth)
    match geometry:
        case {"type": "Polygon", "coordinates": [shell, *holes]}:
            yield Polygon(_ring(shell), tuple(map(_ring, holes)))
        case {"type": "MultiPolygon", "coordinates": [*pieces]}:
            for piece in pieces:
                yield from _polygons({"type": "Polygon", "coordinates": piece}, depth)
        case {"type": "GeometryCollection", "geometries": [*members]}:
            for member in members:
                yield from _polygons(member, depth + 1)
        case None | {"type": "Polygon", "coordinates": []}:
            pass
        case {"type": kind} if kind in _NO_AREA:
            pass
        case _:
            raise SheetError("the geometry is not one that GeoJSON defines")


def _ring(corners: Any) -> Ring:
    try:
        points = np.array([each[:2] for each in msgspec.convert(corners, list[list[float]])])
    except (ValueError, msgspec.ValidationError) as error:
        raise SheetError("a corner is not a pair of numbers") from error
    if points.shape[1:] != (2,) or len(ring := as_ring(points)) < 3:
        raise SheetError("an outline has fewer than three corners")
    if np.abs(points).max() > MAX_COORDINATE_PX:
        raise SheetError(f"a corner lies beyond the limit of {MAX_COORDINATE_PX:,} pixels")
    return ring


def _check_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise SheetError(f"collections are nested deeper than the limit of {MAX_DEPTH}")
