"""MRXS slides, which are a preview beside a folder of the same name that holds the pixels."""

from collections.abc import Iterator
from configparser import ConfigParser
from pathlib import Path

import numpy as np

from ihcq_gui.errors import ImageError
from ihcq_gui.images.failures import FLUORESCENCE, explained

_DESCRIPTION = "Slidedat.ini"
_INDEX_VERSION_BYTES = 5


def parts_of_mrxs(path: Path) -> list[Path]:
    """The files in the slide's folder. Raises `ImageError` if one is missing."""
    with explained():
        _data_files(path, _description(path))
    files = (each for each in path.with_suffix("").iterdir() if each.is_file())
    return sorted(each for each in files if each.suffix.lower() in (".dat", ".ini"))


def require_whole_bright_field(path: Path) -> None:
    """OpenSlide would open a slide with a short data file, and fail only at the lost tiles."""
    description = _description(path)
    if "FLUORESCENCE" in description["GENERAL"].get("SLIDE_TYPE", ""):
        raise ImageError(f"The slide holds separate channels. {FLUORESCENCE}")
    files = _data_files(path, description)
    sizes = np.array([each.stat().st_size for each in files])
    for tiles in _index_pages(path, description):
        _, start, length, file = tiles.T
        if (short := file[start + length > sizes[file]]).size:
            raise ImageError(f"{files[short[0]].name} in the slide's folder is truncated.")


def _description(path: Path) -> ConfigParser:
    if not path.with_suffix("").is_dir():
        raise ImageError(
            f"The slide's pixels are in a folder “{path.stem}”, which is not beside it."
        )
    description = ConfigParser(interpolation=None, strict=False)
    description.read_string(_part(path, _DESCRIPTION).read_text("utf-8-sig", "replace"))
    return description


def _data_files(path: Path, description: ConfigParser) -> list[Path]:
    names = description["DATAFILE"]
    return [_part(path, names[f"FILE_{n}"]) for n in range(int(names["FILE_COUNT"]))]


def _part(path: Path, name: str) -> Path:
    if not (part := path.with_suffix("") / name).is_file():
        raise ImageError(f"{name} is missing from the slide's folder “{path.stem}”.")
    return part


def _index_pages(path: Path, description: ConfigParser) -> Iterator[np.ndarray]:
    """Each level is a linked list of pages, whose rows are a tile's number, start, length, file."""
    hierarchy = description["HIERARCHICAL"]
    index = _part(path, hierarchy["INDEXFILE"]).read_bytes()

    def numbers(at: int, count: int) -> np.ndarray:
        return np.frombuffer(index, "<u4", count, at).astype(np.int64)

    (table,) = numbers(_INDEX_VERSION_BYTES + len(description["GENERAL"]["SLIDE_ID"]), 1)
    seen = set()
    for page in numbers(table, int(hierarchy["HIER_0_COUNT"])):
        while page:
            if page in seen:
                raise ImageError("The slide's index is damaged.")
            seen.add(page)
            count, following = numbers(page, 2)
            yield numbers(page + 8, 4 * count).reshape(-1, 4)
            page = following
