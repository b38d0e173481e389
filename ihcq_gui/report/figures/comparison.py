"""The comparison of two lots or instruments."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from ihcq_gui.analysis.monitoring.comparison import REQUIRED_CONCORDANCE, Comparison, Equivalence
from ihcq_gui.report.figures.drawing import Drawing, Ink

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def comparison_figure(comparison: Comparison) -> Drawing:
    """The difference against its margin, above the concordance against 90 %."""

    def draw(figure: "Figure", ink: Ink) -> None:
        upper, lower = figure.subplots(2)
        sides, margin = comparison.sides, 100 * comparison.margin
        title = f"Change in signal from {sides.reference} to {sides.candidate} (%)"
        _draw_scale(upper, title, (-margin, margin), ink)
        upper.axvline(0, color=ink.muted, linewidth=0.8)
        reach = 2 * margin
        if change := comparison.difference:
            colour = {
                Equivalence.EQUIVALENT: ink.good,
                Equivalence.DIFFERENT: ink.bad,
                Equivalence.INCONCLUSIVE: ink.warning,
            }[change.against(comparison.margin)]
            _draw_interval(upper, (change.low, change.change, change.high), colour)
            reach = max(reach, 110 * abs(change.low), 110 * abs(change.high))
        upper.set_xlim(max(-reach, -100), reach)
        _draw_scale(lower, "Concordance (%)", (100 * REQUIRED_CONCORDANCE, 100), ink)
        lower.set_xlim(50, 101)
        if found := comparison.concordance:
            colour = ink.good if found.met else ink.bad
            _draw_interval(lower, (found.low, found.share, found.high), colour)
            lower.set_xlim(min(50, 100 * found.low - 3), 101)
        for axes, result in ((upper, change), (lower, found)):
            if result is None:
                axes.text(0.02, 0.5, "Not measured", color=ink.muted, transform=axes.transAxes)

    return draw


def _draw_scale(axes: "Axes", title: str, accepted: tuple[float, float], ink: Ink) -> None:
    axes.set_title(title)
    axes.axvspan(*accepted, color=ink.good, alpha=0.15, linewidth=0)
    axes.set_ylim(-1, 1)
    axes.set_yticks([])
    axes.spines["left"].set_visible(False)


def _draw_interval(axes: "Axes", shares: Sequence[float], colour: str) -> None:
    low, middle, high = (100 * share for share in shares)
    axes.plot([low, high], [0, 0], "|-", color=colour, linewidth=2, markersize=12)
    axes.plot([middle], [0], "o", color=colour, markersize=9)
