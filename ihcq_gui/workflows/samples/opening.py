"""Getting a study for whatever the user drops on IHCQ."""

from collections.abc import Sequence
from pathlib import Path

from platformdirs import user_data_path

from ihcq_gui.errors import IhcqError
from ihcq_gui.study.codec import digest
from ihcq_gui.study.file import SUFFIX, Study, opened_or_created


def study_for(paths: Sequence[Path]) -> Study:
    """The study among `paths`, or else one in the user's data folder to import them into.

    The same paths lead to the same study, so labels made on a dropped folder are found again.
    """
    paths = [path.resolve() for path in paths]
    if missing := [path for path in paths if not path.exists()]:
        raise IhcqError(f"{missing[0]} does not exist.")
    if studies := [path for path in paths if is_study(path)]:
        return Study.open(studies[0])
    name = (paths[0] if paths[0].is_dir() else paths[0].parent).name or "Study"
    folder = user_data_path("ihcq", appauthor=False) / "studies" / digest(sorted(map(str, paths)))
    with opened_or_created(folder / f"{name}{SUFFIX}") as study:
        return study


def is_study(path: Path) -> bool:
    return path.suffix.lower() == SUFFIX
