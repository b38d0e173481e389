"""How far a sample has come, in words."""

from collections import Counter
from typing import NamedTuple

from ihcq_gui.analysis.regions.result import Status
from ihcq_gui.phrases import counted
from ihcq_gui.records import LabelKind
from ihcq_gui.workflows.quality.overview import Overview


class State(NamedTuple):
    text: str
    colour: str
    """A field of the theme's colours."""


_WAITING = State("Not analysed", "muted")
_ANALYSED = {
    Status.OK: State("Analysed", "good"),
    Status.NO_TISSUE: State("No tissue", "warning"),
    Status.NO_FOOTPRINT: State("No footprint", "warning"),
}


def state_of(overview: Overview, sample_id: int) -> State:
    if sample_id in overview.failures:
        return State(f"Failed: {overview.failures[sample_id]}", "bad")
    summary = overview.summaries.get(sample_id)
    if summary is None:
        return _WAITING
    if summary.status is Status.OK and summary.signal is None:
        return State("Nothing stained", "good")
    return _ANALYSED[summary.status]


def qv_of(overview: Overview, sample_id: int) -> float | None:
    score = overview.scores.by_id.get(sample_id)
    return score.qv if score else None


def votes(overview: Overview) -> Counter[int]:
    """How many raters have labelled each sample. A ruling settles labels, and is none itself."""
    return Counter(each.sample_id for each in overview.labels if each.kind is LabelKind.VOTE)


def totals(overview: Overview) -> str:
    parts = [counted(len(overview.samples), "sample"), f"{len(overview.summaries):,} analysed"]
    if failed := len(overview.failures.keys() & overview.samples.keys()):
        parts.append(f"{failed:,} failed")
    return " · ".join([*parts, counted(votes(overview).total(), "label")])
