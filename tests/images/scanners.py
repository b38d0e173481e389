"""Small NDPI, SCN and MRXS slides, laid out as OpenSlide's readers of them expect."""

import io
import re
import struct

import numpy as np
import tifffile
from PIL import Image

MPP = 0.5
TILE_PX = 64
_EXACT_JPEG = {"quality": 100, "subsampling": 0}


def _encoded(rgb, kind, **options):
    data = io.BytesIO()
    Image.fromarray(rgb).save(data, kind, **options)
    return data.getvalue()


def _halved(rgb):
    return np.asarray(Image.fromarray(rgb).reduce(2))


def write_ndpi(path, rgb, gap_bytes=0):
    """Each level is one JPEG with restart markers, and directories link with 64 bits."""
    short, long, rational, signed, real = 3, 4, 5, 9, 11
    pages = [(rgb, 20), (_halved(_halved(rgb)), 5), (np.zeros((16, 48, 3), np.uint8), -1)]
    with path.open("wb") as file:
        file.write(b"II*\0" + bytes(8))
        link = 4
        file.seek(gap_bytes, io.SEEK_CUR)
        for pixels, lens in pages:
            jpeg = _encoded(pixels, "JPEG", restart_marker_blocks=4 * (lens > 0), **_EXACT_JPEG)
            scan = jpeg.index(b"\xff\xda") + 14
            starts = [scan, *(m.end() for m in re.finditer(rb"\xff[\xd0-\xd7]", jpeg))]
            height, width, _ = pixels.shape
            per_cm = [round(1e4 / MPP * width / rgb.shape[1]), 1]
            tags = {
                256: (long, [width]),
                257: (long, [height]),
                258: (short, [8, 8, 8]),
                259: (short, [7]),
                262: (short, [6]),
                271: (2, b"Hamamatsu\0"),
                273: (long, [file.tell() % 2**32]),
                277: (short, [3]),
                278: (long, [height]),
                279: (long, [len(jpeg)]),
                282: (rational, per_cm),
                283: (rational, per_cm),
                296: (short, [3]),
                65420: (long, [1]),
                65421: (real, [lens]),
                65424: (signed, [0]),
            } | ({65426: (long, starts)} if lens > 0 else {})
            high = {273: file.tell() >> 32}
            file.write(jpeg + bytes(len(jpeg) % 2))
            entries = []
            for tag, (kind, values) in tags.items():
                code = {2: "B", short: "H", signed: "i", real: "f"}.get(kind, "I")
                data = struct.pack(f"<{len(values)}{code}", *values)
                if len(data) > 4:
                    high[tag], low = divmod(file.tell(), 2**32)
                    file.write(data)
                    data = struct.pack("<I", low)
                count = 1 if kind == rational else len(values)
                entries.append(struct.pack("<HHI4s", tag, kind, count, data))
            directory = file.tell()
            file.seek(link)
            file.write(struct.pack("<Q", directory))
            file.seek(directory)
            file.write(struct.pack("<H", len(entries)) + b"".join(entries))
            link = file.tell()
            file.write(struct.pack(f"<Q{len(tags)}I", 0, *(high.get(tag, 0) for tag in tags)))


def write_scn(path, scans, light="brightfield"):
    """A BigTIFF of a macro picture and `scans`, by (x, y) on a slide of 2048 by 1024 pixels."""
    nm = round(1000 * MPP)
    pages, images = [], []

    def add(levels, x, y, width, height):
        dimensions = "".join(
            f'<dimension sizeX="{each.shape[1]}" sizeY="{len(each)}" r="{n}" '
            f'ifd="{len(pages) + n}"/>'
            for n, each in enumerate(levels)
        )
        pages.extend((each, width / each.shape[1]) for each in levels)
        images.append(
            f'<image><pixels>{dimensions}</pixels><view sizeX="{width * nm}" sizeY="{height * nm}" '
            f'offsetX="{x * nm}" offsetY="{y * nm}"/><scanSettings><objectiveSettings>'
            "<objective>20</objective></objectiveSettings><illuminationSettings>"
            f"<illuminationSource>{light}</illuminationSource></illuminationSettings>"
            "</scanSettings></image>"
        )

    add([np.zeros((64, 128, 3), np.uint8)], 0, 0, 2048, 1024)
    for (x, y), rgb in scans.items():
        add([rgb, _halved(rgb)], x, y, rgb.shape[1], len(rgb))
    xml = (
        '<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        f'<collection sizeX="{2048 * nm}" sizeY="{1024 * nm}">{"".join(images)}</collection></scn>'
    )
    with tifffile.TiffWriter(path, bigtiff=True) as tiff:
        for n, (pixels, shrink) in enumerate(pages):
            tiff.write(
                pixels,
                tile=(TILE_PX, TILE_PX),
                description=None if n else xml,
                resolution=[1e4 / MPP / shrink] * 2,
                resolutionunit="centimeter",
                metadata=None,
            )


def write_mrxs(path, scans, kind="BRIGHTFIELD"):
    """A preview and a folder. `scans` go by (x, y), in whole tiles of a slide of 32 by 16."""
    across, down, identity = 32, 16, "0123456789abcdef" * 2
    slide = np.zeros((down * TILE_PX, across * TILE_PX, 3), np.uint8)
    scanned = np.zeros((down, across), bool)
    for (x, y), rgb in scans.items():
        slide[y : y + len(rgb), x : x + rgb.shape[1]] = rgb
        rows, columns = len(rgb) // TILE_PX, rgb.shape[1] // TILE_PX
        scanned[y // TILE_PX :, x // TILE_PX :][:rows, :columns] = True
    path.write_bytes(_encoded(slide[::16, ::16], "JPEG"))
    folder = path.with_suffix("")
    folder.mkdir(exist_ok=True)

    index = bytearray(f"01.02{identity}".encode())
    table = len(index) + 8
    index += struct.pack("<4i", table, 0, 0, 0)
    sections = ""
    for level, pixels in enumerate((slide, _halved(slide))):
        data, records = bytearray(), []
        for row, column in np.unique(np.argwhere(scanned) >> level, axis=0).tolist():
            tile = _encoded(pixels[row * TILE_PX :, column * TILE_PX :][:TILE_PX, :TILE_PX], "PNG")
            records.append(((row * across + column) << level, len(data), len(tile), level))
            data += tile
        (folder / f"Data000{level}.dat").write_bytes(data)
        struct.pack_into("<i", index, table + 4 * level, len(index))
        pages = [[], records[:2], records[2:]]
        for page in pages:
            following = 0 if page is pages[-1] else len(index) + 8 + 16 * len(page)
            index += np.array([len(page), following, *np.ravel(page)], "<i4").tobytes()
        sections += (
            f"[LEVEL_{level}]\nIMAGE_CONCAT_FACTOR = {level}\nOVERLAP_X = 0\nOVERLAP_Y = 0\n"
            f"MICROMETER_PER_PIXEL_X = {MPP * 2**level}\n"
            f"MICROMETER_PER_PIXEL_Y = {MPP * 2**level}\n"
            f"IMAGE_FORMAT = PNG\nIMAGE_FILL_COLOR_BGR = 16777215\n"
            f"DIGITIZER_WIDTH = {TILE_PX}\nDIGITIZER_HEIGHT = {TILE_PX}\n"
        )
    (folder / "Index.dat").write_bytes(index)
    (folder / "Slidedat.ini").write_text(
        f"[GENERAL]\nSLIDE_VERSION = 01.03\nSLIDE_ID = {identity}\nSLIDE_TYPE = SLIDE_TYPE_{kind}\n"
        f"SLIDE_NAME = 10 % µ\nIMAGENUMBER_X = {across}\nIMAGENUMBER_Y = {down}\n"
        "OBJECTIVE_MAGNIFICATION = 20\n"
        "[HIERARCHICAL]\nINDEXFILE = Index.dat\nHIER_COUNT = 1\nNONHIER_COUNT = 0\n"
        "HIER_0_NAME = Slide zoom level\nHIER_0_COUNT = 2\n"
        "HIER_0_VAL_0_SECTION = LEVEL_0\nHIER_0_VAL_1_SECTION = LEVEL_1\n"
        f"[DATAFILE]\nFILE_COUNT = 2\nFILE_0 = Data0000.dat\nFILE_1 = Data0001.dat\n{sections}",
        encoding="utf-8-sig",
        newline="\r\n",
    )
