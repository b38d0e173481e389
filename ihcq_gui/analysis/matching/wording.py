"""What matching found, in the bench's language."""

from collections.abc import Sequence

from ihcq_gui.analysis.matching.result import Matching, Pair, Verdict
from ihcq_gui.phrases import counted

TITLES = {
    Verdict.CONCORDANT: "Concordant",
    Verdict.DISCORDANT: "Discordant",
    Verdict.BOTH_NEGATIVE: "Both negative",
    None: "Not judged",
    Verdict.NOT_ADJACENT: "Not adjacent",
}
_MEANINGS = {
    Verdict.CONCORDANT: "The same structures are stained, whatever the strength.",
    Verdict.DISCORDANT: "The sections are stained in different patterns.",
    Verdict.NOT_ADJACENT: "The sections are in different groups, so their stains are not compared.",
}


def explain(pair: Pair) -> str:
    verdict = pair.staining.verdict
    sentences = [pair.staining.reason or (_MEANINGS[verdict] if verdict else "")]
    if verdict is Verdict.BOTH_NEGATIVE:
        sentences.append("That validates nothing.")
    if pair.adjacent and pair.fit and not pair.fit.is_proven:
        sentences.append("Fine structure does not confirm the alignment: check it by eye.")
    return " ".join(sentences)


def why_no_groups(matching: Matching, image_count: int) -> str:
    """Images that could not be compared are not known to be unrelated."""
    unread, blank = len(matching.failures), len(matching.unmatchable)
    if not unread + blank:
        return "No two of these images are adjacent sections."
    causes = (
        f"{counted(unread, 'image')} could not be read" * bool(unread),
        f"{counted(blank, 'image')} showed nothing to match by" * bool(blank),
    )
    why = " and ".join(filter(None, causes))
    if (compared := image_count - unread - blank) < 2:
        return f"Nothing could be compared: {why}."
    return f"No two of the {compared:,} images compared are adjacent sections, but {why}."


def headline(matching: Matching, antibodies: Sequence[str]) -> str:
    """`antibodies` names that of each image, or is empty for it."""
    if not matching.groups:
        return why_no_groups(matching, len(antibodies))
    verdicts = [pair.staining.verdict for pair in matching.pairs]
    alike, unlike = verdicts.count(Verdict.CONCORDANT), verdicts.count(Verdict.DISCORDANT)
    groups = counted(len(matching.groups), "group")
    if not alike + unlike:
        return f"{groups} of adjacent sections, with no stains to compare."
    agreement = f"Stained pairs that agree: {alike} of {alike + unlike}, in {groups}."
    odd = {antibodies[image] for image in matching.odd}
    if len(odd) == 1 and all(odd):
        sections = counted(len(matching.odd), "section")
        return f"{odd.pop()} is the odd one out in {sections}. {agreement}"
    return f"{agreement} Odd ones out: {len(matching.odd)}." if odd else agreement
