"""Which stains belong on one quality surface, and which on none."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from ihcq_gui.analysis.parameters.design import AmountUnit, is_varied
from ihcq_gui.analysis.quality.votes import with_votes
from ihcq_gui.errors import IhcqError
from ihcq_gui.names import Spellings, fold, natural_order
from ihcq_gui.records import Sample
from ihcq_gui.workflows.scoring import Score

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
    """Whether antibody was applied at more than one amount, or for more than one time."""
    return _settings_vary(each.sample for each in stains)


def titrated_tissues(samples: Iterable[Sample]) -> set[str]:
    tissues = defaultdict(list)
    for sample in samples:
        tissues[sample.tissue_name].append(sample)
    return {name for name, each in tissues.items() if _settings_vary(each)}


def of_titration(samples: Collection[Sample]) -> list[Sample]:
    """Those of the titrated tissues, and not daily controls and the like. All, if none is."""
    titrated = titrated_tissues(samples)
    return [each for each in samples if not titrated or each.tissue_name in titrated]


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


def amount_unit(samples: Sequence[Sample]) -> AmountUnit:
    """The one unit that all samples state. No-antibody controls fit either."""
    only_diluted = [each for each in samples if each.dilution and each.concentration_ug_ml is None]
    only_weighed = [each for each in samples if each.concentration_ug_ml and not each.dilution]
    if only_diluted and only_weighed:
        raise IhcqError(
            f"The units are mixed: {only_weighed[0].title} has a concentration and "
            f"{only_diluted[0].title} a dilution. Give all samples the same one of the two."
        )
    # A concentration that stays the same from one dilution to the next is that of the stock.
    is_stock = (
        not only_weighed
        and is_varied(each.dilution for each in samples)
        and not is_varied(each.concentration_ug_ml or None for each in samples)
    )
    return AmountUnit.DILUTION if only_diluted or is_stock else AmountUnit.CONCENTRATION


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


def _settings_vary(samples: Iterable[Sample]) -> bool:
    stained = [each for each in samples if each.concentration_ug_ml != 0]
    settings = ("concentration_ug_ml", "dilution", "time_s")
    return any(is_varied(getattr(each, name) for each in stained) for name in settings)


def _has_settings(sample: Sample) -> bool:
    return bool(sample.concentration_ug_ml or sample.dilution or sample.time_s)


def _value(sample: Sample, column: str) -> str:
    return getattr(sample, column) if column in REAGENTS else sample.metadata.get(column, "")
