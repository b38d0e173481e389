"""Charts and comparisons in the words of the bench."""

from dataclasses import dataclass

from ihcq_gui.analysis.monitoring.chart import BASELINE_RUNS, MIN_BASELINE_RUNS, Alert, Chart, Rule
from ihcq_gui.analysis.monitoring.comparison import (
    REQUIRED_CASES,
    REQUIRED_CONCORDANCE,
    Comparison,
    Equivalence,
    Sides,
)
from ihcq_gui.analysis.monitoring.runs import BLANK_OD, Measure, lot_changes

_RULES = {
    Rule.ONE_3S: "beyond 3 SD",
    Rule.TWO_2S: "two runs in a row beyond 2 SD",
    Rule.RANGE_4S: "a swing of over 4 SD since the run before",
    Rule.FOUR_1S: "four runs in a row beyond 1 SD",
    Rule.TEN_X: "ten runs in a row on one side",
    Rule.DRIFT: "the last runs lean the same way",
}
_OUTRIGHT = {
    Rule.BLANK: (
        "Nothing is stained in a positive control.",
        "Repeat the run, and check that antibody, detection and DAB were applied.",
    ),
    Rule.POSITIVE: (
        "A negative control is stained.",
        "Check for a swapped slide, the wrong antibody or carry-over.",
    ),
}
_ADVICE = {
    (Measure.SIGNAL, False): "Check the antibody's age and dilution, the retrieval and the DAB.",
    (Measure.SIGNAL, True): "Check the dilution, the incubation times and the section's thickness.",
    (Measure.BACKGROUND, True): "Check blocking and washes, and whether the section dried out.",
    (Measure.COUNTERSTAIN, False): "Check the age of the haematoxylin, and the bluing.",
    (Measure.COUNTERSTAIN, True): "Check the time in haematoxylin and the section's thickness.",
}
_NOISY_LOG_SD = 0.12
"""With more variation than this, a loss of a fifth is often missed for three runs."""


@dataclass(frozen=True, slots=True)
class Episode:
    """Alerts of one kind in consecutive runs."""

    first: Alert
    last: Alert

    @property
    def runs(self) -> int:
        return self.last.position - self.first.position + 1


def episodes(chart: Chart) -> list[Episode]:
    """The alerts, joined where they are one trouble, the newest first."""
    found: dict[tuple[object, int], Episode] = {}
    for alert in chart.alerts:
        kind = alert.measure, alert.high, alert.rules[0] in _OUTRIGHT
        earlier = found.pop((kind, alert.position - 1), None)
        found[kind, alert.position] = Episode(earlier.first if earlier else alert, alert)
    return sorted(found.values(), key=lambda episode: -episode.last.position)


def describe_dates(chart: Chart, episode: Episode) -> str:
    first, last = (chart.runs[alert.position].date for alert in (episode.first, episode.last))
    return f"{first} to {last}, {episode.runs} runs" if episode.runs > 1 else str(last)


def describe_finding(chart: Chart, alert: Alert) -> str:
    """What is wrong, in one short sentence."""
    if alert.rules[0] in _OUTRIGHT:
        return _OUTRIGHT[alert.rules[0]][0]
    value = chart.runs[alert.position].values[alert.measure]
    usual = chart.limits[alert.measure].density()
    # A share of next to nothing would be a huge number.
    if alert.measure is Measure.BACKGROUND or (alert.high and usual < BLANK_OD):
        return f"{alert.measure.title()} has risen to {value:.3f} from the usual {usual:z.3f}."
    way = "stronger" if alert.high else "weaker"
    return f"{alert.measure.title()} is {100 * abs(value / usual - 1):.0f} % {way} than usual."


def describe_cause(chart: Chart, alert: Alert) -> str:
    """Which rules say so, and where to look."""
    if alert.rules[0] in _OUTRIGHT:
        return _OUTRIGHT[alert.rules[0]][1]
    rules = "; ".join(f"{_RULES[rule]} ({rule})" for rule in alert.rules[:2])
    sentences = [f"{rules[0].upper()}{rules[1:]}."]
    changes = lot_changes(chart.runs[: alert.position + 1])
    if changes and max(changes) > chart.baseline[-1] and alert.measure is not Measure.COUNTERSTAIN:
        since = max(changes)
        sentences.append(f"Lot {changes[since]} came into use on {chart.runs[since].date}.")
    return " ".join([*sentences, _ADVICE[alert.measure, alert.high]])


def describe_alert(chart: Chart, alert: Alert) -> str:
    return f"{describe_finding(chart, alert)} {describe_cause(chart, alert)}"


def describe_run(chart: Chart, position: int) -> str:
    """The date of a run and how it fared."""
    run = chart.runs[position]
    if alerts := chart.alerts_at(position):
        state = " ".join(describe_finding(chart, alert) for alert in alerts)
    elif not chart.limits:
        state = "Not judged, as there is no baseline yet."
    elif chart.chosen and run.date < chart.chosen.first:
        state = "Not judged, as it is older than the baseline."
    elif chart.measures[0] not in run.values:
        state = f"Its {chart.measures[0]} could not be measured."
    else:
        state = "Part of the baseline." if position in chart.baseline else "In control."
    return f"{run.date}: {state}"


def describe_values(chart: Chart, position: int) -> str:
    run = chart.runs[position]
    values = ", ".join(f"{m} {run.values[m]:.3f}" for m in chart.measures if m in run.values)
    mean = f", as the mean of {len(run.sample_ids)} images" * (len(run.sample_ids) > 1)
    return f"Optical density{mean}: {values}." if values else ""


def describe_baseline(chart: Chart) -> str:
    count = len(chart.baseline)
    if not chart.limits:
        return f"Too few runs for a baseline: {count} of the {MIN_BASELINE_RUNS} that it needs."
    first, last = (chart.runs[chart.baseline[end]].date for end in (0, -1))
    limits = next(iter(chart.limits.values()))
    sentences = [
        f"The baseline is {count} runs from {first} to {last}, in which {limits.measure} varies by"
        f" {100 * limits.log_sd:.0f} %."
    ]
    if failed := chart.baseline[-1] - chart.baseline[0] + 1 - count:
        sentences.append(f"Failed runs left out of it: {failed}.")
    if limits.measure is Measure.SIGNAL and limits.log_sd > _NOISY_LOG_SD:
        sentences.append("That is a lot: a loss of a fifth may go unnoticed.")
    elif count + failed < BASELINE_RUNS:
        sentences.append(f"Limits from fewer than {BASELINE_RUNS} runs are wider.")
    if chart.negative:
        sentences.append("As a negative control, it is watched for background.")
    return " ".join(sentences)


def describe_sides(sides: Sides) -> str:
    what = f"{sides.factor} {sides.candidate} against {sides.reference}"
    return f"{sides.antibody}: {what}" if sides.antibody else what[0].upper() + what[1:]


def describe_difference(comparison: Comparison) -> str:
    found, margin = comparison.difference, f"the margin of ±{100 * comparison.margin:g} %"
    if found is None:
        return "Signal cannot be compared: both sides need two runs or two positive cases."
    verdict = {
        Equivalence.EQUIVALENT: f"Equivalent: within {margin}.",
        Equivalence.DIFFERENT: f"Not equivalent: beyond {margin}.",
        Equivalence.INCONCLUSIVE: f"Not shown to be equivalent: the interval crosses {margin}.",
    }[found.against(comparison.margin)]
    old, new = found.units
    basis = f"{new} paired cases" if found.paired else f"{new} runs against {old}"
    change, low, high = (
        f"{100 * each:+.1f}".replace("-", "−") for each in (found.change, found.low, found.high)
    )
    return f"{verdict} Signal differs by {change} % (90 % interval {low} to {high} %; {basis})."


def describe_concordance(comparison: Comparison) -> str:
    if (found := comparison.concordance) is None:
        return "Concordance cannot be measured: no tissue was read on both sides."
    text = (
        f"{found.agreeing} of {found.total} readings agree: {100 * found.share:.1f} %"
        f" (95 % interval {100 * found.low:.0f} to {100 * found.high:.0f} %), which"
        f" {'meets' if found.met else 'falls short of'} the"
        f" {100 * REQUIRED_CONCORDANCE:g} % that CAP asks of a validation."
    )
    if found.cases < REQUIRED_CASES:
        text += f" A validation needs at least {REQUIRED_CASES} cases, and this has {found.cases}."
    return text
