"""The tables of a study file."""

import sqlite3
from contextlib import closing
from functools import cache

APPLICATION_ID = int.from_bytes(b"IHCQ")
FORMAT_VERSION = 1

SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT_VERSION};

-- A removed sample keeps its row, so that its labels come back with it.
CREATE TABLE samples (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,  -- relative to the study file
    name TEXT NOT NULL,
    record TEXT NOT NULL,  -- JSON
    removed INTEGER NOT NULL DEFAULT 0,
    UNIQUE (path, name)
);

-- Each image file as it was last seen.
CREATE TABLE files (
    path TEXT PRIMARY KEY,
    size INTEGER NOT NULL,
    modified_ns INTEGER NOT NULL,
    sha256 TEXT NOT NULL  -- of an excerpt at first, if the import had much to read
);

-- Append-only: a rater's newest row of each kind counts, and of a sample's rulings the newest.
CREATE TABLE labels (
    id INTEGER PRIMARY KEY,
    sample_id INTEGER NOT NULL REFERENCES samples,
    rater TEXT NOT NULL,
    quality TEXT,
    contrast TEXT,
    reason TEXT NOT NULL,
    comment TEXT NOT NULL,
    kind TEXT NOT NULL,
    imported INTEGER NOT NULL,  -- from a sheet
    origin TEXT UNIQUE,  -- the row of a blinded copy that this one was merged from
    image_sha256 TEXT,
    made_at TEXT NOT NULL  -- UTC
);
CREATE INDEX labels_by_sample ON labels (sample_id, rater);

-- Settings and models, by name.
CREATE TABLE documents (
    name TEXT PRIMARY KEY,
    value BLOB NOT NULL  -- MessagePack
);

-- The rest is a cache: emptying it loses nothing.
CREATE TABLE measurements (
    key TEXT PRIMARY KEY,  -- a digest of image, settings and algorithm version
    summary BLOB NOT NULL,  -- MessagePack
    features BLOB NOT NULL  -- little-endian float32
);
CREATE TABLE failures (
    sample_id INTEGER PRIMARY KEY REFERENCES samples,
    cause TEXT NOT NULL
);
CREATE TABLE results (
    name TEXT PRIMARY KEY,
    inputs TEXT NOT NULL,  -- a digest of all that the value was computed from
    value BLOB NOT NULL  -- MessagePack
);
COMMIT;
"""


def has_known_tables(db: sqlite3.Connection) -> bool:
    """Whether `db` has these tables, and no view, trigger or computed column that could run."""
    (foreign,) = db.execute(
        "SELECT count(*) FROM sqlite_master WHERE type NOT IN ('table', 'index') OR rootpage = 0"
    ).fetchone()
    return not foreign and _columns(db) == _known_columns()


def _columns(db: sqlite3.Connection) -> set[tuple[object, ...]]:
    return set(
        db.execute(
            "SELECT t.name, c.* FROM sqlite_master AS t, pragma_table_xinfo(t.name) AS c"
            " WHERE t.type = 'table' AND t.name NOT LIKE 'sqlite%'"
        )
    )


@cache
def _known_columns() -> set[tuple[object, ...]]:
    with closing(sqlite3.connect(":memory:")) as db:
        db.executescript(SCHEMA)
        return _columns(db)
