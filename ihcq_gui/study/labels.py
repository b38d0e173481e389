"""The labels table. Rows are only ever added, which makes it the audit trail too."""

import sqlite3
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import msgspec

from ihcq_gui.records import Label, LabelKind
from ihcq_gui.study.documents import Document
from ihcq_gui.study.file import Transaction

BLINDED_COPY = Document("blinded copy", str)
"""Only a blinded copy has this: the random name under which its study keeps the key."""

_INSERT = (
    "INSERT INTO labels (sample_id, rater, quality, contrast, reason, comment, kind, imported,"
    " origin, made_at, image_sha256)"
    " VALUES (:sample_id, :rater, :quality, :contrast, :reason, :comment, :kind, :imported,"
    " :origin, coalesce(:made_at, strftime('%Y-%m-%dT%H:%M:%fZ')),"
    " (SELECT sha256 FROM files JOIN samples USING (path) WHERE id = :sample_id))"
    " ON CONFLICT (origin) DO NOTHING"
)


class Entry(NamedTuple):
    """One row of the audit trail."""

    number: int
    made_at: str
    label: Label


def load_labels(db: Transaction, *, with_repeats: bool = False) -> list[Label]:
    """Each rater's standing vote on each sample, and each sample's standing ruling."""
    return [
        label
        for label in load_newest(db)
        if label.answered and (with_repeats or label.kind is not LabelKind.REPEAT)
    ]


def load_newest(db: Transaction, *, imported_only: bool = False) -> list[Label]:
    """The rows that no later one replaces, including those with only a note or nothing at all."""
    return [label for label, _ in _newest(db, "imported >= ?", imported_only)]


def load_to_review(db: Transaction) -> list[Label]:
    """The standing labels that were given when their image's file held something else."""
    hashes = dict(db.execute("SELECT id, sha256 FROM samples JOIN files USING (path)"))
    changed = (
        "sample_id IN (SELECT sample_id FROM labels JOIN samples ON samples.id = sample_id"
        " JOIN files USING (path) WHERE image_sha256 != sha256)"
    )
    return [
        label
        for label, seen in _newest(db, changed)
        if label.answered and seen not in (None, hashes[label.sample_id])
    ]


def tie_to_images(db: Transaction, excerpts: Mapping[str, str]) -> None:
    """Take labels to be of what their image holds now, if they are older than the first look at it.

    So too if they know it only by an excerpt that still fits. `excerpts` is by stored path.
    """
    db.executemany(
        "UPDATE labels SET image_sha256 = (SELECT sha256 FROM files WHERE path = ?1)"
        " WHERE sample_id IN (SELECT id FROM samples WHERE path = ?1) AND image_sha256 = ?2",
        excerpts.items(),
    )
    db.execute(
        "UPDATE labels SET image_sha256 = sha256 FROM samples JOIN files USING (path)"
        " WHERE samples.id = sample_id AND image_sha256 IS NULL"
    )


def load_history(db: Transaction) -> list[Entry]:
    """Every row, the oldest first."""
    return [Entry(row["id"], row["made_at"], _label(row)) for row in _rows(db, "TRUE")]


def append_labels(db: Transaction, labels: Iterable[Label], *, imported: bool = False) -> None:
    db.executemany(_INSERT, (_values(label, imported=imported) for label in labels))


def merge_labels(db: Transaction, labels: Iterable[Label]) -> None:
    """Take labels from a sheet. One that was taken before does not undo a later change here."""
    known = {*load_newest(db, imported_only=True), *load_newest(db)}
    if new := [label for label in labels if label not in known]:
        append_labels(db, new, imported=True)


def merge_history(db: Transaction, source: str, entries: Iterable[Entry]) -> None:
    """Continue the audit trail with the rows of another study that it does not have yet."""
    # Raters may each work on a duplicate of one file, so a row's number does not identify it.
    db.executemany(
        _INSERT,
        (
            _values(
                label,
                origin=f"{source} {number} {made_at} {label.sample_id} {label.rater}",
                made_at=made_at,
            )
            for number, made_at, label in entries
        ),
    )


def _newest(db: Transaction, condition: str, *parameters: object) -> list[tuple[Label, str | None]]:
    """Each with the hash of its image at the time."""
    newest = {}
    for row in _rows(db, f"NOT removed AND {condition}", *parameters):
        label = _label(row)
        owner = "" if label.kind is LabelKind.RULING else label.rater
        newest[label.sample_id, label.kind, owner] = label, row["image_sha256"]
    return [newest[key] for key in sorted(newest)]


def _rows(db: Transaction, condition: str, *parameters: object) -> sqlite3.Cursor:
    cursor = db.cursor()
    cursor.row_factory = sqlite3.Row
    return cursor.execute(
        "SELECT labels.* FROM labels JOIN samples ON samples.id = sample_id"
        f" WHERE {condition} ORDER BY labels.id",
        parameters,
    )


def _label(row: sqlite3.Row) -> Label:
    return msgspec.convert(dict(row), Label)


def _values(label: Label, **provenance: object) -> dict[str, object]:
    made_here = {"imported": False, "origin": None, "made_at": None}
    return msgspec.to_builtins(label) | made_here | provenance
