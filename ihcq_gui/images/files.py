"""Find the images among the files and folders that a user gives."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from ihcq_gui.names import natural_order

SCANNER_SUFFIXES = frozenset({".bif", ".czi", ".dcm", ".mrxs", ".ndpi", ".scn", ".svs"})
IMAGE_SUFFIXES = SCANNER_SUFFIXES | {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".btf"}
_DICOM_PREAMBLE = 128


def find_images(paths: Iterable[Path]) -> list[Path]:
    """Expand folders, recursively and in natural order, leaving out hidden files and repeats.

    A path that is not a folder is kept as given, so that reading it can say what is wrong with it.
    The files of one DICOM or MRXS slide count once.
    """
    found: dict[Path, Path] = {}
    for path in paths:
        for image in sorted(_images_under(path), key=_natural_key) if path.is_dir() else [path]:
            found.setdefault(image.resolve(), image)
    images = list(found.values())
    if dicom := {image for image in images if image.suffix.lower() == ".dcm"}:
        from ihcq_gui.images.dicom import one_for_each_slide

        parts = dicom - one_for_each_slide(dicom)
        return [image for image in images if image not in parts]
    return images


def parts_of(path: Path) -> list[Path]:
    """All the files that hold an image's pixels, in a fixed order. Raises `ImageError`."""
    if is_mrxs(path):
        from ihcq_gui.images.mrxs import parts_of_mrxs

        return [path, *parts_of_mrxs(path)]
    if path.suffix.lower() in IMAGE_SUFFIXES - {".dcm"} or not is_dicom(path):
        return [path]
    from ihcq_gui.images.dicom import series_of

    return series_of(path, filter(is_dicom, path.parent.iterdir()))


def is_mrxs(path: Path) -> bool:
    return path.suffix.lower() == ".mrxs"


def is_dicom(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        file.seek(_DICOM_PREAMBLE)
        return file.read(4) == b"DICM"


def _images_under(folder: Path) -> Iterator[Path]:
    """The folder of an MRXS slide stands for that slide, whatever pictures it holds."""
    if (slide := Path(f"{folder}.mrxs")).is_file():
        yield slide
        return
    for path in folder.glob("[!.]*"):
        if not path.is_dir():
            if path.suffix.lower() in IMAGE_SUFFIXES:
                yield path
        elif not path.is_symlink():
            yield from _images_under(path)


def _natural_key(path: Path) -> tuple[list[str], Path]:
    return [natural_order(part) for part in path.parts], path
