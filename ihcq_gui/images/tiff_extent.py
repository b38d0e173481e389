"""Whether a TIFF file is as long as its directories say."""

import struct
from typing import Any

import numpy as np
import tifffile

from ihcq_gui.errors import ImageError
from ihcq_gui.images.failures import DAMAGED


def require_whole(tiff: tifffile.TiffFile) -> None:
    """tifffile leaves out the pages that a short file lacks, and only logs it."""
    file = tiff.filehandle
    pages: list[Any] = list(tiff.pages)
    if not pages or any(at >= file.size for page in pages for at in page.subifds or ()):
        raise ImageError(DAMAGED)
    ends = [end_of_pixels(page) for page in pages]
    ends += [_end_of_tags(tiff, page.offset) for page in (pages[0], tiff.pages[-1])]
    file.seek(tiff.pages.next_page_offset or 0)
    if max(ends) > file.size or any(file.read(tiff.tiff.offsetsize)):
        raise ImageError(DAMAGED)


def end_of_pixels(page: Any) -> int:
    return int(np.add(page.dataoffsets, page.databytecounts).max())


def _end_of_tags(tiff: tifffile.TiffFile, page_offset: int) -> int:
    """A colour profile or the OME description may be the last thing in the file."""
    layout, file = tiff.tiff, tiff.filehandle
    file.seek(page_offset)
    (count,) = struct.unpack(layout.tagnoformat, file.read(layout.tagnosize))
    ends = [0]
    for _ in range(count):
        entry = file.read(layout.tagsize)
        _, kind = struct.unpack(layout.tagformat1, entry[:4])
        items, value = struct.unpack(layout.tagformat2, entry[4:])
        length = items * struct.calcsize(tifffile.TIFF.DATA_FORMATS.get(kind, ""))
        if length > len(value):
            ends.append(
                int.from_bytes(value, "little" if tiff.byteorder == "<" else "big") + length
            )
    return max(ends)
