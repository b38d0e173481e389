"""What a study holds at one moment, and which cached measurement belongs to which sample."""

from dataclasses import dataclass, replace

from ihcq_gui.analysis.features.names import FEATURE_NAMES
from ihcq_gui.analysis.shapes import FOOTPRINT, Polygon
from ihcq_gui.analysis.verdict.reading import Reading
from ihcq_gui.records import Label, Sample
from ihcq_gui.study.codec import digest
from ihcq_gui.study.corrections import load_corrections
from ihcq_gui.study.file import Transaction
from ihcq_gui.study.files import load_hashes
from ihcq_gui.study.labels import load_labels, load_to_review
from ihcq_gui.study.measurements import load_failures, load_summaries, measured_keys
from ihcq_gui.study.samples import load_samples
from ihcq_gui.study.settings import StudySettings, load_settings

ALGORITHM_VERSION = 2
"""Raise this with any change to what the analysis computes: it makes every cached result stale."""


@dataclass(frozen=True, slots=True)
class Inventory:
    """The dictionaries are by sample id, and lack the samples that they do not apply to."""

    settings: StudySettings
    method: str
    """A digest of how images are measured. Features of different methods do not compare."""
    samples: list[Sample]
    """They carry their corrections, so that whoever measures one cannot miss them."""
    labels: list[Label]
    """Without those `to_review`."""
    keys: dict[int, str]
    """Where each sample's measurement is, or will be, in the cache."""
    summaries: dict[int, Reading]
    """Only measurements of today's image, with today's settings."""
    failures: dict[int, str]
    to_review: list[Label]
    """Labels of images that have changed since."""
    algorithm: int
    """The `ALGORITHM_VERSION` that `method` and `keys` are of."""

    @property
    def is_outdated(self) -> bool:
        return self.algorithm != ALGORITHM_VERSION


def take_inventory(db: Transaction) -> Inventory:
    """With the measurements of an earlier release, until the first image is measured again.

    So a study that is read-only, or whose images are archived, still gives its results.
    """
    current = current_inventory(db)
    if current.summaries or not measured_keys(db):
        return current
    earlier = (_inventory(db, each) for each in range(ALGORITHM_VERSION - 1, 0, -1))
    return next((each for each in earlier if each.summaries), current)


def current_inventory(db: Transaction) -> Inventory:
    """With only what today's algorithm has measured."""
    return _inventory(db, ALGORITHM_VERSION)


def _inventory(db: Transaction, algorithm: int) -> Inventory:
    settings, samples, hashes = load_settings(db), load_samples(db), load_hashes(db)
    method = digest(algorithm, FEATURE_NAMES, settings.measurement)
    drawn = load_corrections(db)
    samples = [replace(s, corrections=drawn[s.id]) if s.id in drawn else s for s in samples]
    keys = {
        each.id: digest(method, hashes[each.id], each.mpp, outline(each), drawn.get(each.id))
        for each in samples
        if each.id in hashes
    }
    by_key = load_summaries(db, set(keys.values()))
    summaries = {sample_id: by_key[key] for sample_id, key in keys.items() if key in by_key}
    to_review, failures = load_to_review(db), load_failures(db)
    doubted = set(to_review)
    labels = [label for label in load_labels(db) if label not in doubted]
    return Inventory(
        settings, method, samples, labels, keys, summaries, failures, to_review, algorithm
    )


def outline(sample: Sample) -> tuple[tuple[Polygon, ...], bool] | None:
    """What of a sample's region decides its measures: renaming it changes none."""
    region = sample.region
    return (region.polygons, region.category == FOOTPRINT) if region else None
