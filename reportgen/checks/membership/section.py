"""The membership section of the pack."""

from collections.abc import Iterator, Sequence

from reportgen.checks.base import Reading, sentence
from reportgen.checks.membership.leak import SERIOUS_AUC, Leak
from reportgen.checks.membership.shift import CHANCE, LEAST_EXCESS
from reportgen.results import Block, Row, Section, Sentence, Table, row
from reportgen.stats.estimates import z_for
from reportgen.wording import capital, figure, quoted, series

_ATTACKS = {
    "loss": "Small error means member",
    "confidence": "High confidence means member",
    "learned": "Learned from known members",
}
_TOO_FEW = "Too few people were tested for the figures to be shown."


def _opening(leak: Leak) -> str:
    auc = leak.headline["attack_auc"]
    low, high = auc.estimate.interval()
    if auc in leak.concerns:
        return "Yes." if leak.knows_inputs else "It seems so."
    if low <= CHANCE:
        return "No leak was found" + (", but with so few rows one cannot be ruled out." if high > SERIOUS_AUC else ".")
    if leak.excess is None:
        return "Barely."
    if leak.excess.is_leak:
        return "To some extent."
    return "Not from the model itself." if leak.excess.is_shift else "It is not clear."


def _shift(leak: Leak) -> Iterator[Sentence]:
    auc, excess = leak.headline["attack_auc"], leak.excess
    if auc.estimate.interval()[1] < CHANCE - LEAST_EXCESS:
        yield sentence("The test rows are easier than the training rows, and that difference could hide a leak.", auc)
    if excess is None or excess.estimate.value is None or auc.value is None:
        return
    if not leak.knows_inputs and excess.is_leak:
        yield Sentence(
            "Without the inputs and outcomes in both tables, a leak cannot be told from a difference between the "
            "training and test rows."
        )
        return
    meaning = "so a difference between the tables does not explain its success"
    if not excess.is_leak:
        meaning = (
            "so the two tables differ" if excess.is_shift else "which leaves open whether the tables merely differ"
        )
    theirs = figure(auc.value - excess.estimate.value, "number")
    yield sentence(
        f"On a stand-in model that saw none of these people, the attack’s AUC is {theirs}, {meaning}.",
        auc,
        leak.headline["excess_auc"],
    )


def _groups(leak: Leak) -> Iterator[Sentence]:
    """The group named is the one most surely exposed, not whichever small one was unlucky."""
    measured = [reading for reading in leak.by_group if reading.value is not None]
    if not measured:
        return
    top = max(measured, key=lambda reading: reading.estimate.interval(z_for(len(measured)))[0])
    if top.group and top.estimate.interval(z_for(len(measured)))[0] > CHANCE:
        yield sentence(f"Among the groups, it is most clearly above chance for {top.group.who} ({top.text}).", top)
    else:
        yield Sentence("It did not clearly beat chance in any protected group.")


def _helped(gains: Sequence[Reading]) -> list[Reading]:
    return [gain for gain in gains if gain.estimate.interval(z_for(len(gains)))[0] > 0]


def _answer(leak: Leak, gains: Sequence[Reading]) -> Iterator[Sentence]:
    auc, tail = leak.headline["attack_auc"], leak.headline["tpr_at_1pct_fpr"]
    opening = "For some people, yes." if leak.concerns and auc not in leak.concerns else _opening(leak)
    yield Sentence(opening)
    yield sentence(f"The attack’s AUC is {auc.text}, where 0.5 is a coin toss.", auc, otherwise=_TOO_FEW)
    yield from _shift(leak)
    if leak.concerns and tail.value is not None:
        yield sentence(f"{capital(tail.says)}.", tail)
    yield from _groups(leak)
    if helped := _helped(gains):
        names = series(quoted(gain.key.feature or "") for gain in helped)
        yield sentence(f"The model helps an attacker who knows the rest of a record to guess {names}.", *helped)
    elif gains:
        names = series((quoted(gain.key.feature or "") for gain in gains), "or")
        yield sentence(f"Querying the model did not clearly help an attacker to guess {names}.", *gains)


def section(leak: Leak, inferences: Sequence[tuple[Reading, Row]], refits: Sequence[Table]) -> Section:
    lines = [row(_ATTACKS[name], *(r.cell for r in found.values())) for name, found in leak.by_attack.items()]
    blocks: list[Block] = [
        Table(
            "Attempts to tell who was in the training data",
            ("Attack", "AUC", "Accuracy", "Found at 1% false alarms", "Found at 0.1% false alarms"),
            (*lines, row("Guessing", "0.500", "50.0%", "1.0%", "0.1%")),
            note=f"The answer above is for the attack {quoted(_ATTACKS[leak.strongest])}.",
            widths=(1.5, 1, 1, 1, 1),
        ),
        *refits,
    ]
    if inferences:
        columns = ("Hidden input", "Right without the model", "Right with it", "Gain")
        note = "Rare values are pooled, and numbers are guessed to within a band."
        gains, guesses = zip(*inferences, strict=True)
        blocks.append(Table("Attempts to guess a hidden input", columns, guesses, note, in_annex=not _helped(gains)))
    return Section(
        id="membership",
        chapter="privacy",
        check="membership",
        title="Membership inference",
        question="Does the model give away who was in its training data?",
        answer=tuple(_answer(leak, [gain for gain, _ in inferences])),
        blocks=tuple(blocks),
        cannot_show="That the model is anonymous. The attacks tried use only its outputs. Shadow models, "
        "attacks on its "
        "parameters and reconstruction of records were not tried, and can be stronger.",
        next_step="Regularise the model, and give out decisions in place of scores."
        + ("" if refits else " Set the check’s regularise option to see what that would cost.")
        if leak.concerns
        else "Repeat this for each release, and limit who can query or copy the model.",
    )
