"""Input past a stated limit is refused by a process that could not hold it."""

import json
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest

CAP_MB = 400
"""More than the process takes once it has loaded its libraries."""
_CHILD = f"""
import json, resource, sys
from pathlib import Path
import chardet, clevercsv, python_calamine
from ihcq_gui.atlas.entry import read_entry
from ihcq_gui.errors import IhcqError
from ihcq_gui.images.reader import read_image
from ihcq_gui.sheets.geojson import read_geojson
from ihcq_gui.sheets.samples import read_samples
from ihcq_gui.study.model_file import read_model

readers = dict(csv=read_samples, xlsx=read_samples, geojson=read_geojson, xml=read_entry,
               png=read_image, ihcqmodel=read_model)
loaded = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (loaded + ({CAP_MB} << 20),) * 2)
for path in Path(sys.argv[1]).iterdir():
    try:
        readers[path.suffix[1:]](path)
    except IhcqError as error:
        print(json.dumps([path.name, str(error)]), flush=True)
"""


def png_of(side):
    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(b"")) + chunk(b"IEND", b"")


def write_workbook(path, last_cell, *, declared):
    import xlsxwriter

    with xlsxwriter.Workbook(draft := path.with_suffix(".zip")) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write_column("A1", ["image", "a.png"])
        sheet.write(last_cell, "stray")
    with zipfile.ZipFile(draft) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, source.read(name).replace(f"A1:{last_cell}".encode(), declared))
    draft.unlink()


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_each_limit_refuses_under_a_memory_cap(tmp_path):
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    cases = {
        "rows.csv": (b"image\n" + b"a.png\n" * 200_001, "200,000 rows"),
        "wide.csv": (b"image,tissue\n" + b"a.png" + b"," * 45_000_000, "10,000,000 cells"),
        "large.csv": (b"image\n", "50 MB"),
        "large.geojson": (b"{", "50 MB"),
        "corners.geojson": (b"[0,0]," * 1_000_001, "1,000,000 corners"),
        "deep.geojson": (b"[" * 500_000, "nested"),
        "objects.geojson": (b"[" + b"{}," * 15_000_000 + b"{}]", "1,000,000"),
        "large.xml": (b"<a>", "20 MB"),
        "deep.xml": (b"<a>" * 100_000, "32"),
        "many.xml": (b"<a>" + b"<b/>" * 500_001, "500,000"),
        "entities.xml": (f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><a>&e9;</a>'.encode(), "ntit"),
        "large.png": (png_of(60_000), "250 million"),
        "large.ihcqmodel": (b"IHCQ model\n", "64 MB"),
    }
    for name, (data, _) in cases.items():
        with (tmp_path / name).open("wb") as file:
            file.write(data)
            if name.startswith("large") and not name.endswith("png"):
                file.truncate(2**30)
    expected = {name: words for name, (_, words) in cases.items()}
    for name, declared in (("far.xlsx", b"A1:XFD999999"), ("understated.xlsx", b"A1:A2")):
        write_workbook(tmp_path / name, "XFD999999", declared=declared)
        expected[name] = "10,000,000 cells"
    child = subprocess.run([sys.executable, "-c", _CHILD, tmp_path], capture_output=True, text=True)
    refusals = dict(map(json.loads, child.stdout.splitlines()))
    assert child.returncode == 0, child.stderr
    assert {n: refusals.get(n) for n in expected if expected[n] not in refusals.get(n, "")} == {}
