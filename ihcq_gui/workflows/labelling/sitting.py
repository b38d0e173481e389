"""Starting, resuming and saving a round of labelling."""

import secrets
from dataclasses import dataclass, replace

from ihcq_gui.errors import IhcqError
from ihcq_gui.names import fold
from ihcq_gui.records import Label, LabelKind
from ihcq_gui.study.codec import digest
from ihcq_gui.study.documents import Document
from ihcq_gui.study.file import Study
from ihcq_gui.study.labels import append_labels, load_newest, load_to_review
from ihcq_gui.study.samples import load_samples
from ihcq_gui.workflows.labelling.guidance import Guide
from ihcq_gui.workflows.labelling.rounds import Order, Plan, Round, Turn, is_complete
from ihcq_gui.workflows.labels.consensus import consensus
from ihcq_gui.workflows.samples.importing import known_raters

REASONS = ("too weak", "overstained", "background", "uneven", "artefact", "too few cells")


@dataclass(frozen=True, slots=True)
class Sitting:
    """A round, and what has been answered in it."""

    round: Round
    labels: dict[Turn, Label]
    """The rater's own labels; in a round that settles disagreements, the rulings."""


def begin_round(study: Study, plan: Plan) -> Sitting:
    """Resume the rater's round, or start one with all that they have not labelled.

    Once a round has reached its end, what was skipped comes up again.
    """
    if not plan.rater.strip():
        raise IhcqError("Give your name, so that your labels can be told from other raters'.")
    with study.reading() as db:
        plan = replace(plan, rater=known_raters(db).unify(plan.rater))
        stored = _stored(plan).load(db) or Round(plan, secrets.randbits(48))
        ids = {sample.id for sample in plan.asks_about(load_samples(db))}
        doubted = set(load_to_review(db))
        everyone = [label for label in load_newest(db) if label not in doubted]
    settling = plan.order is Order.DISPUTED
    own = {
        Turn(label.sample_id, label.kind): label
        for label in everyone
        if (label.kind is LabelKind.RULING) == settling and (settling or label.rater == plan.rater)
    }
    shuffled = sorted(ids, key=lambda key: digest(stored.seed, key))
    if settling:
        verdicts = consensus(everyone)
        disputed = [key for key in shuffled if key in verdicts and verdicts[key].disputed]
        disputed.sort(key=lambda key: not verdicts[key].tied)
        due = [Turn(key, LabelKind.RULING) for key in disputed]
    else:
        due = [t for key in shuffled if not is_complete(own.get(t := Turn(key, LabelKind.VOTE)))]
    # An image that has changed since it was seen counts as unseen.
    again = {label.sample_id for label in doubted if settling or label.rater == plan.rater}
    past = _past(replace(stored, plan=plan), ids - again, own)
    seen = set(past.turns)
    due = [turn for turn in due if turn not in seen]
    if plan.order is Order.INFORMATIVE:
        first = Guide(study).suggest(past, due)
        due = list(dict.fromkeys([*(Turn(key, LabelKind.VOTE) for key in first), *due]))
    resumed = past.extended(due)
    save_round(study, resumed)
    return Sitting(resumed, own)


def save_round(study: Study, round_: Round, label: Label | None = None) -> None:
    """Store the rater's place together with the label that led there."""
    with study.writing() as db:
        _stored(round_.plan).store(db, round_)
        if label:
            append_labels(db, [label])


def _stored(plan: Plan) -> Document[Round]:
    purpose = "settling" if plan.order is Order.DISPUTED else "labelling"
    return Document(f"{purpose} by {fold(plan.rater)}", Round, replaceable=True)


def _past(stored: Round, ids: set[int], labels: dict[Turn, Label]) -> Round:
    """The turns that the rater has seen, of the samples that it still asks about."""
    finished = stored.turn is None
    kept = [
        (place, turn)
        for place, turn in enumerate(stored.turns[: stored.reached + 1])
        if turn.sample_id in ids and (not finished or is_complete(labels.get(turn)))
    ]
    return replace(
        stored,
        turns=tuple(turn for _, turn in kept),
        position=sum(place < stored.position for place, _ in kept),
        reached=sum(place < stored.reached for place, _ in kept),
    )
