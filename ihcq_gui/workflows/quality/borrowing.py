"""Scoring a study with a model that was trained in another."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from ihcq_gui.analysis.quality.soundness import is_sound
from ihcq_gui.analysis.regions.settings import SegmentationSettings
from ihcq_gui.errors import IhcqError
from ihcq_gui.records import Sample
from ihcq_gui.study.documents import Document
from ihcq_gui.study.file import Study
from ihcq_gui.study.model_file import PortableModel, absent_features, read_model
from ihcq_gui.study.samples import load_samples
from ihcq_gui.study.settings import SETTINGS, MeasurementSettings, load_settings
from ihcq_gui.workflows.samples.inventory import ALGORITHM_VERSION

_EARLIER_ALIKE = {2: {1}}
"""For an algorithm, the earlier ones whose models were measured to keep their QVs under it."""
COMPARABLE_ALGORITHMS = {ALGORITHM_VERSION, *_EARLIER_ALIKE.get(ALGORITHM_VERSION, ())}


@dataclass(frozen=True, slots=True)
class BorrowedModel:
    """A copy of a model file, which the study uses until it is trained again."""

    portable: PortableModel
    file_name: str
    changes: tuple[str, ...]
    """Each setting of the study that had to change for it, with its old value."""

    def tissue(self, sample: Sample) -> str | None:
        """The model's name for the tissue of `sample`; `None` if it has no metric for it."""
        names = self.portable.model.metrics
        if sample.tissue_name in names:
            return sample.tissue_name
        return next((x for x in names if x.casefold() == sample.tissue_name.casefold()), None)

    def measurement(self, own: MeasurementSettings) -> MeasurementSettings:
        """How to measure a study for it. Pixel size, colours and area are facts of the images."""
        theirs = self.portable.card.measurement
        segmentation = replace(theirs.segmentation, area=own.segmentation.area)
        return replace(theirs, segmentation=segmentation, mpp=own.mpp, colours=own.colours)

    def fits(self, own: MeasurementSettings) -> bool:
        usable = not (self.outdated or absent_features(self.portable.model))
        return usable and self.measurement(own) == own

    @property
    def outdated(self) -> str:
        """A sentence if its features no longer mean what they meant; otherwise empty."""
        if (card := self.portable.card).algorithm_version in COMPARABLE_ALGORITHMS:
            return ""
        return (
            f"{self.file_name} comes from IHCQ {card.ihcq_version}, which measured images in "
            f"another way, so its QVs would be wrong here. Open the study “{card.study}” in this "
            "IHCQ, update its results and save the model again."
        )

    def unknown(self, samples: Iterable[Sample]) -> str:
        """A sentence on the tissues that it cannot score; empty if there is none."""
        names = dict.fromkeys(s.tissue_name for s in samples if self.tissue(s) is None)
        known = _listed(self.portable.model.metrics)
        return f"The model has no metric for {_listed(names)}, only for {known}." if names else ""

    def notes(self, samples: Iterable[Sample]) -> Iterator[str]:
        if unknown := self.unknown(samples):
            yield unknown
        if self.changes:
            yield f"The study is now measured as the model's was: {', '.join(self.changes)}."
        if self.outdated:
            yield self.outdated


BORROWED = Document(
    "borrowed_model",
    BorrowedModel,
    replaceable=True,
    sound=lambda each: is_sound(each.portable.model),
)


def use_model(study: Study, path: str | Path) -> BorrowedModel:
    """Make the study score with a model file, and measure as that model needs.

    A file that is unusable, or does not suit the study, is refused and changes nothing.
    """
    path = Path(path)
    borrowed = BorrowedModel(read_model(path), path.name, ())
    if borrowed.outdated:
        raise IhcqError(borrowed.outdated)
    with study.writing() as db:
        settings, samples = load_settings(db), load_samples(db)
        if samples and not any(map(borrowed.tissue, samples)):
            raise IhcqError(
                f"{borrowed.unknown(samples)} Name the study's tissues as the model does."
            )
        own, needed = settings.measurement, borrowed.measurement(settings.measurement)
        marker = needed.segmentation.marker
        if own.segmentation.marker not in (marker, SegmentationSettings().marker):
            raise IhcqError(
                f"The model was trained on a {marker} marker, and this study is of a "
                f"{own.segmentation.marker} marker."
            )
        changes = _changes(msgspec.to_builtins(own), msgspec.to_builtins(needed))
        borrowed = replace(borrowed, changes=tuple(changes))
        SETTINGS.store(db, replace(settings, measurement=needed))
        BORROWED.store(db, borrowed)
    return borrowed


def _changes(old: dict[str, Any], new: dict[str, Any]) -> Iterator[str]:
    for name, value in new.items():
        if isinstance(value, dict):
            yield from _changes(old[name], value)
        elif value != old[name]:
            yield f"{name.replace('_', ' ')} {value} (it was {old[name]})"


def _listed(names: Iterable[str]) -> str:
    return ", ".join(f"“{name}”" for name in names)
