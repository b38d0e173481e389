"""Which samples are on no surface and why, as the window, the commands and the report say it."""

from collections import Counter

from ihcq_gui.workflows.protocol.surfaces import Titration

NOT_TITRATED = "Its tissue was not titrated."
_REASONS_SHOWN = 4


def set_aside(titration: Titration) -> list[str]:
    """The tissues that are no part of the titration, such as daily controls. None if all are so."""
    series = [each for tissues in titration.levels.values() for each in tissues.items()]
    titrated = {name for name, each in series if each.titrated}
    names = [*(name for name, _ in series), *(each.tissue for each in titration.left_out)]
    return [name for name in dict.fromkeys(names) if titrated and name not in titrated]


def describe_data(titration: Titration) -> list[str]:
    """How the samples were grouped, and why some are on no surface."""
    aside = set_aside(titration)
    reasons = Counter(x.reason for x in titration.left_out if x.tissue not in aside).most_common()
    lines = [f"{count} left out: {reason}" for reason, count in reasons[:_REASONS_SHOWN]]
    if others := sum(count for _, count in reasons[_REASONS_SHOWN:]):
        lines.append(f"{others} left out for other reasons.")
    if aside:
        lines.append(f"Not titrated: {', '.join(aside)}.")
    return [*titration.notes, *lines]
