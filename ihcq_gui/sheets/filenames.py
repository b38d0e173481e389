"""Settings read from file names by a pattern such as `{tissue}_{dilution}_{time}`.

A placeholder is any header of a sample sheet, `*` skips text, and `/` reaches into the folders.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PurePath
from typing import Any

from ihcq_gui.errors import IhcqError
from ihcq_gui.sheets import quantities
from ihcq_gui.sheets.columns import Column, column_for
from ihcq_gui.sheets.notation import CellError
from ihcq_gui.sheets.quantities import MissingUnitError

# File names cannot hold a colon or a slash, and often avoid the point: 1-200, 6p25.
_NUMBER = r"\d+(?:[.,p]\d+)?"
_RATIO_MARK = r"1 ?(?:[-_:]|to|in) ?(?=\d)"
_TIME_UNIT = "|".join(sorted(quantities.SECONDS, key=len, reverse=True))
_TIME = rf"{_NUMBER} ?(?:{_TIME_UNIT}|')(?:\d+(?:{_TIME_UNIT})?)?"
_CONCENTRATION = rf"{_NUMBER} ?[uµnm]g[-_ ]?(?:per)?[muµ]?l"
_DATE = r"(?:19|20)\d\d-?[01]\d-?[0-3]\d"
_SHAPES = {
    "concentration_ug_ml": f"{_CONCENTRATION}|{_NUMBER}",
    "dilution": rf"(?:{_RATIO_MARK})?\d+(?:[.,]\d+)?|neat",
    "time_s": f"{_TIME}|{_NUMBER}",
    "date": rf"{_DATE}|\d\d?[-.]\d\d?[-.]\d{{2,4}}",
}
_ANY_TEXT = "[^/]+?"
_TOKEN = re.compile(
    rf"(?:(?P<date>{_DATE})|(?P<concentration>{_CONCENTRATION})|(?P<time>{_TIME})"
    rf"|(?P<dilution>{_RATIO_MARK}[1-9]\d*[05]))(?![^-_ ])|(?P<word>[^-_ ]+)",
    re.IGNORECASE,
)
_PLAIN_PATTERN = re.compile(
    r"(?:\{tissue\}[-_ ]+)?(?:\{(dilution|concentration|time|date)\}[-_ ]*(?!.*\{\1\}))+"
    r"(?:(?<!\{dilution\}[-_ ])\*)?"
)
_CLOCK = re.compile(r"(?:[01]?\d|2[0-4])(?:[.,p]?[0-5]\d)? ?h", re.IGNORECASE)
_MAX_PARTS = 12
_GUESS_FROM = 500


class PatternError(IhcqError):
    """A pattern cannot be used, or one name does not fit it."""


@dataclass(frozen=True, slots=True)
class NamePattern:
    columns: tuple[Column, ...]
    expression: re.Pattern[str]
    folders: int

    def read(self, path: PurePath) -> dict[str, Any]:
        """The values in a file's name, by field of `Sample`. Raises `PatternError`."""
        folders = path.parent.parts[-self.folders :] if self.folders else ()
        matches = (self.expression.fullmatch("/".join([*folders, n])) for n in _names(path))
        if not (match := next(filter(None, matches), None)):
            raise PatternError("The name does not fit the pattern.")
        pairs = zip(self.columns, match.groups(), strict=True)
        return {column.field: _parse(column, text) for column, text in pairs}


def compile_pattern(pattern: str) -> NamePattern:
    """Raises `PatternError` with what to change."""
    pattern = pattern.strip().replace("\\", "/")
    parts = [part for part in re.split(r"(\{[^{}]*\}|\*+)", pattern) if part]
    columns: list[Column] = []
    pieces = []
    for part in parts:
        if part.startswith("*"):
            pieces.append("[^/]*?")
        elif part.startswith("{") and part.endswith("}"):
            columns.append(_placeholder(part, columns))
            # A number is taken whole, so that * cannot swallow its first or last digits.
            shape = _SHAPES.get(columns[-1].field)
            pieces.append(
                rf"(?<!\d)(?<!\d[.,p])({shape})(?![.,p]?\d)" if shape else f"({_ANY_TEXT})"
            )
        elif "{" in part or "}" in part:
            raise PatternError("A brace is not closed.")
        else:
            pieces.append(re.escape(part))
    if not columns:
        raise PatternError("Name at least one setting in braces, such as {tissue}.")
    _check_free_text(["[^/]" in piece for piece in pieces])
    expression = re.compile("".join(pieces), re.IGNORECASE)
    return NamePattern(tuple(columns), expression, pattern.count("/"))


def guess_pattern(paths: Sequence[PurePath]) -> str:
    """A pattern for the commonest shape of name, or `""` if the names show no settings."""
    stems = [_names(path)[0] for path in paths[:: len(paths) // _GUESS_FROM + 1]]
    shapes = [_TOKEN.sub(lambda token: f"{{{token.lastgroup}}}", stem) for stem in stems]
    telling = Counter(shape for shape in shapes if shape.count("{") > shape.count("{word}"))
    if not telling:
        return ""
    shape = telling.most_common(1)[0][0]
    words = [
        [token[0] for token in _TOKEN.finditer(stem) if token.lastgroup == "word"]
        for stem, its_shape in zip(stems, shapes, strict=True)
        if its_shape == shape
    ]
    tissue = _tissue_position([set(position) for position in zip(*words, strict=True)])
    for position in range(len(words[0])):
        shape = shape.replace("{word}", "{tissue}" if position == tissue else "*", 1)
    return re.sub(r"\*(?:[-_ ]+\*)+", "*", shape)


def leaves_no_doubt(pattern: str) -> bool:
    """Whether a guessed pattern is a tissue, then each setting once, and skips nothing of them.

    A skipped part may be half of a number, as in `0_5ugml` and `1-10_000`, or the true tissue.
    """
    return bool(_PLAIN_PATTERN.fullmatch(pattern))


def may_hold_clock_time(path: PurePath) -> bool:
    """Whether a name's time could be the time of day, as `10h25`, `14h` and `0930hrs` could."""
    times = (token["time"] for token in _TOKEN.finditer(_names(path)[0]))
    return any(time and _CLOCK.match(time) for time in times)


def _tissue_position(positions: list[set[str]]) -> int | None:
    """The first word that varies, or else the last that has no digits."""
    named = [n for n, words in enumerate(positions) if all(w[:2].isalpha() for w in words)]
    # IMG001, IMG002 and rep1, rep2 count images; they do not name tissues.
    varying = [n for n in named if len({w.rstrip("0123456789") for w in positions[n]}) > 1]
    constant = [n for n in reversed(named) if all(map(str.isalpha, positions[n]))]
    return next(iter(varying + constant), None)


def _names(path: PurePath) -> tuple[str, str]:
    return path.stem.removesuffix(".ome"), path.name


def _placeholder(part: str, earlier: list[Column]) -> Column:
    column = column_for(part[1:-1])
    if column is None or column.field in ("image", "name"):
        raise PatternError(
            f"{part} is not a setting. Try {{tissue}}, {{dilution}}, {{concentration}} or {{time}}."
        )
    if any(column.field == other.field for other in earlier):
        raise PatternError(f"{part} is in the pattern twice.")
    return column


def _check_free_text(free: list[bool]) -> None:
    if any(a and b for a, b in pairwise(free)):
        raise PatternError("Put the character that parts them between two placeholders.")
    if sum(free) > _MAX_PARTS:
        raise PatternError(f"A pattern can have at most {_MAX_PARTS} parts.")


def _parse(column: Column, text: str) -> Any:
    if column.numeric:
        text = re.sub(r"(?<=\d)p(?=\d)", ".", text, flags=re.IGNORECASE)
        text = re.sub("per", "/", text, flags=re.IGNORECASE)
    if column.field == "dilution":
        text = re.sub(f"^{_RATIO_MARK}", "1:", text, flags=re.IGNORECASE)
    try:
        return column.parse(text)
    except MissingUnitError as error:
        choices = "{time_s} or {time_min}" if column.field == "time_s" else f"{{{column.header}}}"
        raise PatternError(f"“{text}” has no unit: use {choices}.") from error
    except CellError as error:
        raise PatternError(f"{error}.") from error
