"""Which samples count on surfaces and control charts. The user has the last word."""

from collections.abc import Mapping

from ihcq_gui.analysis.verdict.reading import Reading
from ihcq_gui.study.documents import Document
from ihcq_gui.study.file import Study

RULINGS = Document("inclusion", dict[int, bool])
"""By sample id: whether the user put it in or left it out."""


def set_included(study: Study, rulings: Mapping[int, bool | None]) -> dict[int, bool | None]:
    """Put samples in or leave them out, by id; `None` lets the image decide again.

    Returns the rulings that would undo this.
    """
    with study.writing() as db:
        before = RULINGS.load(db) or {}
        after = {**before, **rulings}
        RULINGS.store(db, {key: ruling for key, ruling in after.items() if ruling is not None})
    return {key: before.get(key) for key in rulings}


def objection(reading: Reading | None, ruling: bool | None) -> str:
    """Why a sample does not count; empty if it does."""
    if ruling is not None:
        return "" if ruling else "It was left out by hand."
    if reading and reading.bad_image:
        faults = ", ".join(kind.words for kind in reading.artefacts)
        return f"It is a bad image ({faults}), which says nothing about the stain."
    return ""
