"""Labels whose image has changed since they were given."""

from collections.abc import Collection

from ihcq_gui.records import Label, Sample
from ihcq_gui.study.file import Study
from ihcq_gui.study.labels import append_labels, load_to_review
from ihcq_gui.study.samples import load_samples


def to_review(study: Study) -> list[tuple[Sample, Label]]:
    with study.reading() as db:
        samples = {sample.id: sample for sample in load_samples(db)}
        return [(samples[label.sample_id], label) for label in load_to_review(db)]


def confirm_labels(study: Study, sample_ids: Collection[int]) -> int:
    """Let the labels of these samples stand for their images as they are now. Returns how many."""
    with study.writing() as db:
        labels = [label for label in load_to_review(db) if label.sample_id in sample_ids]
        append_labels(db, labels)
    return len(labels)


def review_note(images: int) -> str:
    """Empty if there is nothing to review."""
    if not images:
        return ""
    subject = "1 image has" if images == 1 else f"{images} images have"
    return (
        f"{subject} changed since being labelled. Training leaves those labels out until they "
        "are confirmed or given again."
    )
