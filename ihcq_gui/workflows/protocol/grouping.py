"""Which stains belong on one quality surface, and which on none."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ihcq_gui.analysis.quality.votes import with_votes
from ihcq_gui.names import Spellings, fold, natural_order
from ihcq_gui.records import Sample
from ihcq_gui.workflows.quality.scoring import Score
from ihcq_gui.workflows.samples.titrations import settings_vary

REAGENTS = ("antibody", "retrieval", "lot")
MAX_LEVELS = 12
"""A column of the user's with more values than this is no factor, but a name or a measurement."""


@dataclass(frozen=True, slots=True)
class LeftOut:
    sample_id: int
    title: str
    tissue: str
    reason: str


@dataclass(frozen=True, slots=True)
class Stain:
    sample: Sample
    qv: float | None
    objection: str
    """Why it stays off the surface, whatever the other stains are."""
    voted: bool = False
    """Raters' votes have gone into `qv`."""


@dataclass(frozen=True, slots=True)
class Grouping:
    levels: dict[str, dict[str, list[Stain]]]
    """By level, then by tissue. The only level of a study without a factor has an empty name."""
    values: dict[str, dict[str, str]]
    """What each level has in the column of each factor."""
    factors: tuple[str, ...]
    offered: tuple[str, ...]
    """The columns that could be a factor."""
    notes: tuple[str, ...]
    strays: list[Stain]
    """Those of no level."""


def stain_of(score: Score) -> Stain:
    """The one place that decides whether a scored sample may be on a surface."""
    if score.sample.concentration_ug_ml == 0:
        objection = "It is a no-antibody control, which has no place on a log axis."
    elif score.objection:
        objection = score.objection
    elif score.qv is None:
        objection = score.reason or "It has no quality value."
    else:
        objection = ""
    quality = None if score.qv is None else with_votes(score.qv, score.lead)
    return Stain(score.sample, quality, objection, bool(score.lead))


def is_titrated(stains: Iterable[Stain]) -> bool:
    return settings_vary(each.sample for each in stains)


def group(stains: Sequence[Stain], factors: tuple[str, ...] | None) -> Grouping:
    """Split by `factors`, or else by each reagent that differs among the titrated samples."""
    tissues = _by_tissue(stains)
    samples = [
        stain.sample
        for each in tissues.values()
        if is_titrated(each)
        for stain in each
        if _has_settings(stain.sample) and stain.sample.concentration_ug_ml != 0
    ]
    columns = dict.fromkeys([*REAGENTS, *(name for each in samples for name in each.metadata)])
    seen = {name: {fold(_value(each, name)) for each in samples} for name in columns}
    counts = {name: len(values - {""}) for name, values in seen.items()}
    differing = tuple(name for name in REAGENTS if counts[name] > 1)
    others = (name for name in columns if name not in REAGENTS and 1 < counts[name] <= MAX_LEVELS)
    offered = (*differing, *others)
    # A stored factor may have been edited away since.
    used = among(offered, factors or ())
    if factors is None or (factors and not used):
        used = differing
    notes = [f"Each {' and '.join(used)} is fitted apart."] * bool(used)
    if any(each.voted for each in stains):
        notes.append("The quality of a labelled stain is its QV together with its raters' votes.")
    for name in REAGENTS:
        if name not in used and len(seen[name]) > 1:
            how = "differ in" if name in differing else "do not all state their"
            notes.append(f"The samples {how} {name}, and are pooled.")
    if not used:
        return Grouping({"": tissues}, {"": {}}, (), offered, tuple(notes), [])
    levels, values, strays = _split(stains, used)
    return Grouping(levels, values, used, offered, tuple(notes), strays)


def among(names: Iterable[str], wanted: Iterable[str]) -> tuple[str, ...]:
    """Those of `names` that are wanted, in whatever case or spacing."""
    folded = set(map(fold, wanted))
    return tuple(name for name in names if fold(name) in folded)


def _split(
    stains: Sequence[Stain], factors: tuple[str, ...]
) -> tuple[dict[str, dict[str, list[Stain]]], dict[str, dict[str, str]], list[Stain]]:
    spellings = {name: Spellings() for name in factors}
    members, values = defaultdict(list), {}
    for stain in stains:
        own = {name: spellings[name].unify(_value(stain.sample, name)) for name in factors}
        level = " · ".join(value or f"no {name} given" for name, value in own.items())
        members[level].append(stain)
        values[level] = own
    levels = {name: _by_tissue(members[name]) for name in sorted(members, key=natural_order)}
    titrated = {name: each for name, each in levels.items() if any(map(is_titrated, each.values()))}
    kept = titrated or levels
    return kept, values, [stain for name in members if name not in kept for stain in members[name]]


def _by_tissue(stains: Iterable[Stain]) -> dict[str, list[Stain]]:
    tissues = defaultdict(list)
    for stain in stains:
        tissues[stain.sample.tissue_name].append(stain)
    return dict(tissues)


def _has_settings(sample: Sample) -> bool:
    return bool(sample.concentration_ug_ml or sample.dilution or sample.time_s)


def _value(sample: Sample, column: str) -> str:
    return getattr(sample, column) if column in REAGENTS else sample.metadata.get(column, "")
