"""Where an export may write, and under which names."""

import hashlib
import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import Self

from ihcq_gui.errors import IhcqError, SheetError, StudyError
from ihcq_gui.names import fold
from ihcq_gui.records import Sample
from ihcq_gui.sheets.grid import SHEET_SUFFIXES, read_grids
from ihcq_gui.study.documents import Document
from ihcq_gui.study.file import Study
from ihcq_gui.study.samples import load_samples

_EXPORTED = Document("exported sheets", dict[str, str])
"""The SHA-256 of each sheet as it was exported, by its path."""
_MAX_STEM_BYTES = 100
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\.|$)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Written:
    files: list[Path]
    failures: list[tuple[Sample, str]]
    """The samples whose results are missing from them, and why."""

    @property
    def sentence(self) -> str:
        if not self.files:
            return "There was nothing to write."
        if len(self.files) == 1:
            return f"Wrote {self.files[0]}."
        folders = dict.fromkeys(str(path.absolute().parent) for path in self.files)
        return f"Wrote {len(self.files)} files to {', '.join(folders)}."


@dataclass(frozen=True, slots=True)
class Inputs:
    """The files that no export may replace."""

    identities: set[tuple[int, int] | Path]
    image_names: set[str]
    exported: set[str]

    @classmethod
    def of(cls, source: Study | Path) -> Self:
        """Those of a study, or a single sheet."""
        if isinstance(source, Path):
            return cls({_identity(source)}, set(), set())
        with source.reading() as db:
            images = {each.path for each in load_samples(db, with_removed=True)}
            exported = _EXPORTED.load(db) or {}
        names = {fold(each.name) for each in images}
        return cls(set(map(_identity, (source.path, *images))), names, set(exported.values()))

    def spare(self, path: Path) -> None:
        """Refuse a destination that is a folder, the study, an image or a sheet of the user's."""
        if path.is_dir():
            raise IhcqError(f"{path} is a folder. Give the name of a file.")
        if _identity(path) in self.identities:
            raise IhcqError(f"{path} is an input, and is never replaced. Choose another name.")
        if self._is_users_sheet(path):
            raise IhcqError(
                f"{path} lists this study's images, and was imported or edited rather than "
                "exported from it. It is not replaced: choose another name."
            )

    def _is_users_sheet(self, path: Path) -> bool:
        """Told by what it holds, so that a sheet is safe even after it was moved."""
        if (
            path.suffix.lower() not in SHEET_SUFFIXES
            or not path.is_file()
            or _sha256(path) in self.exported
        ):
            return False
        try:
            cells = {cell for grid in read_grids(path) for row in grid.rows for cell in row}
        except SheetError:
            return False
        return any(fold(PureWindowsPath(c.strip('"')).name) in self.image_names for c in cells)


@contextmanager
def sparing_inputs(study: Study, path: Path) -> Iterator[None]:
    """Guard the writing of one file, in the block."""
    Inputs.of(study).spare(path)
    yield
    remember_sheets(study, [path])


def remember_sheets(study: Study, paths: Iterable[Path]) -> None:
    """Let a later export replace these, as long as nobody has edited them."""
    sheets = {path: _sha256(path) for path in paths if path.suffix.lower() in SHEET_SUFFIXES}
    if sheets:
        # A read-only study can still be exported. Its sheets then count as the user's.
        with suppress(StudyError), study.writing() as db:
            new = {db.stored_path(path): sha256 for path, sha256 in sheets.items()}
            _EXPORTED.store(db, (_EXPORTED.load(db) or {}) | new)


def require_suffix(path: Path, suffixes: Collection[str]) -> None:
    if path.suffix.lower() not in suffixes:
        raise IhcqError(f"Cannot write {path}: its name must end in {' or '.join(suffixes)}.")


def file_stems(names: Sequence[str]) -> list[str]:
    """A stem for each name that any system accepts, and that differs from the rest in any case."""
    safe = list(map(_safe, names))
    reserved, used, stems = set(map(fold, safe)), set(), []
    counts: dict[str, int] = {}
    for base in safe:
        stem = base
        while fold(stem) in used or (stem != base and fold(stem) in reserved):
            counts[base] = counts.get(base, 1) + 1
            stem = f"{base}-{counts[base]}"
        used.add(fold(stem))
        stems.append(stem)
    return stems


def sample_stems(samples: Iterable[Sample]) -> list[str]:
    return file_stems([f"{each.path.stem} {each.name}" for each in samples])


def stems_of_divided(samples: Iterable[Sample]) -> dict[Path, str]:
    """A stem for each image that has regions."""
    images = list(dict.fromkeys(each.path for each in samples if each.region))
    return dict(zip(images, file_stems([each.stem for each in images]), strict=True))


def _safe(name: str) -> str:
    kept = (
        letter if letter in "._-+" or unicodedata.category(letter)[0] in "LMN" else " "
        for letter in unicodedata.normalize("NFC", name)
    )
    stem = "-".join("".join(kept).split()).encode()[:_MAX_STEM_BYTES].decode(errors="ignore")
    stem = stem.strip(".-") or "unnamed"
    return f"_{stem}" if _DEVICE.match(stem) else stem


def _identity(path: Path) -> tuple[int, int] | Path:
    """The same for every spelling of a file, and for every link to it."""
    try:
        stat = path.stat()
    except OSError:
        return path.resolve()
    # Some network shares number all their files 0.
    return (stat.st_dev, stat.st_ino) if stat.st_ino else path.resolve()


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
