"""Levey-Jennings charts of a control's runs."""

import datetime
import math
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING, cast

from ihcq_gui.analysis.monitoring.chart import Chart, Limits
from ihcq_gui.analysis.monitoring.runs import Measure, lot_changes
from ihcq_gui.analysis.monitoring.wording import describe_run
from ihcq_gui.report.figures.drawing import Drawing, Hotspot, Ink

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.backend_bases import RendererBase
    from matplotlib.figure import Figure
    from matplotlib.transforms import Transform

CHART_KEY = (
    "Optical densities. Shaded: the baseline. Lines: mean, 2 SD, 3 SD. Curve: drift detector."
    " Diamonds: flagged. Crosses: left off."
)
_MOST_LOT_NAMES = 8
_LABEL_PITCH_PT = 9.5


def control_chart(
    chart: Chart,
    omitted: Collection[datetime.date] = (),
    selected: datetime.date | None = None,
) -> Drawing:
    """One panel a measure, in optical density. A hotspot's value is the position of its run."""

    def draw(figure: "Figure", ink: Ink) -> list[Hotspot]:
        from matplotlib import dates

        measures = chart.measures or [Measure.SIGNAL]
        heights = [2.4, *[1] * (len(measures) - 1)]
        panels = figure.subplots(len(measures), sharex=True, squeeze=False, height_ratios=heights)
        days = [_day(run.date) for run in chart.runs]
        tips = [describe_run(chart, position) for position in range(len(days))]
        hotspots = []
        for axes, measure in zip(panels[:, 0], measures, strict=True):
            _draw_frame(axes, chart, days, measure, ink)
            points = _draw_runs(axes, chart, days, measure, ink)
            hotspots += [Hotspot(axes, days[n], y, n, tips[n]) for n, y in points.items()]
            if selected:
                axes.axvline(_day(selected), color=ink.accent, linewidth=7, alpha=0.2, zorder=0)
        top, bottom = panels[0, 0], panels[-1, 0]
        left_off = [_day(date) for date in omitted]
        along = top.get_xaxis_transform()
        top.plot(left_off, [0.04] * len(left_off), "x", color=ink.warning, transform=along)
        _name_lots(top, chart, days, ink)
        if span := [*days, *left_off]:
            pad = max(1, (max(span) - min(span)) / 60, (6 - max(span) + min(span)) / 2)
            bottom.set_xlim(min(span) - pad, max(span) + pad)
        locator = dates.AutoDateLocator(minticks=3, maxticks=7)
        bottom.xaxis.set_major_locator(locator)
        bottom.xaxis.set_major_formatter(dates.DateFormatter("%Y-%m-%d"))
        figure.align_ylabels()
        return hotspots

    return draw


def _day(date: datetime.date) -> int:
    """The number by which matplotlib knows a date."""
    return (date - datetime.date(1970, 1, 1)).days


def _draw_frame(axes: "Axes", chart: Chart, days: list[int], measure: Measure, ink: Ink) -> None:
    axes.set_ylabel(measure.title(), color=ink.text, rotation=0, ha="right", va="center")
    axes.locator_params(axis="y", nbins=6 if [measure] == chart.measures[:1] else 3)
    axes.margins(y=0.14)
    for position in lot_changes(chart.runs):
        axes.axvline(days[position] - 0.5, color=ink.muted, linewidth=0.9, linestyle="-.")
    if limits := chart.limits.get(measure):
        first, last = days[chart.baseline[0]], days[chart.baseline[-1]]
        axes.axvspan(first - 0.5, last + 0.5, color=ink.rule, alpha=0.35, linewidth=0)
        _draw_limits(axes, limits, ink)


def _draw_limits(axes: "Axes", limits: Limits, ink: Ink) -> None:
    styles = {0: (ink.muted, "-"), 2: (ink.warning, ":"), 3: (ink.bad, "--")}
    # Less background is never a fault.
    for sds in (0, 2, 3) if limits.measure is Measure.BACKGROUND else (-3, -2, 0, 2, 3):
        colour, dashes = styles[abs(sds)]
        height = limits.density(sds)
        axes.axhline(height, color=colour, linestyle=dashes, linewidth=0.8)
        if abs(sds) != 2:
            name = f" {sds:+d} SD".replace("-", "−") if sds else " Mean"
            place = partial(_label_place, axes, limits, sds)
            axes.annotate(name, (0, 0), xycoords=place, color=colour, size=8, va="center")


def _label_place(axes: "Axes", limits: Limits, sds: int, renderer: "RendererBase") -> "Transform":
    """Beside its line, but clear of the mean's label when an outlier squeezes the lines together.

    It is asked while drawing, because only then is the height of the axes known.
    """
    from matplotlib.transforms import Affine2D

    ends = [(1, limits.density(0)), (1, limits.density(sds))]
    (x, mean), (_, line) = axes.get_yaxis_transform().transform(ends)
    pitch = cast(float, renderer.points_to_pixels(_LABEL_PITCH_PT))
    gap = max(abs(line - mean), pitch) if sds else 0
    return Affine2D().translate(x, mean + math.copysign(gap, sds))


def _draw_runs(
    axes: "Axes", chart: Chart, days: list[int], measure: Measure, ink: Ink
) -> dict[int, float]:
    points = {n: run.values[measure] for n, run in enumerate(chart.runs) if measure in run.values}
    is_first = [measure] == chart.measures[:1]
    flagged = {
        alert.position
        for alert in chart.alerts
        if alert.measure is measure or (is_first and alert.measure not in chart.measures)
    }
    axes.plot([days[n] for n in points], list(points.values()), color=ink.muted, linewidth=0.5)
    if is_first and (trend := chart.trend.get(measure)):
        axes.plot([days[n] for n in trend], list(trend.values()), color=ink.accent, alpha=0.7)
    for bad, marker, colour, size in ((False, "o", ink.text, 3), (True, "D", ink.bad, 5)):
        shown = [n for n in points if (n in flagged) == bad]
        xs, ys = [days[n] for n in shown], [points[n] for n in shown]
        axes.plot(xs, ys, marker, color=colour, markersize=size)
    return points


def _name_lots(axes: "Axes", chart: Chart, days: list[int], ink: Ink) -> None:
    first = {n: ", ".join(run.lots) for n, run in enumerate(chart.runs) if run.lots}
    names = dict(list(first.items())[:1]) | lot_changes(chart.runs)
    along, free_until = axes.get_xaxis_transform(), float("inf")
    # From the newest back, leaving out the names that would be printed over a later one.
    for position, lot in reversed(names.items()):
        if days[position] <= free_until:
            axes.text(
                days[position] - 0.5, 1.01, f"Lot {lot:.16}", size=8, va="bottom", transform=along
            ).set_color(ink.muted)
            free_until = days[position] - (days[-1] - days[0]) / _MOST_LOT_NAMES
