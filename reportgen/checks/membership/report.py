from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reportgen.checks.membership import FALSE_ALARMS
from reportgen.checks.membership.attacks import LEAST_EXCESS, Excess, Samples
from reportgen.core.limits import clear
from reportgen.core.result import VALUE, CheckResult, Measurement, sentence
from reportgen.results import Row, Sentence, Table, row
from reportgen.stats.ranking import CHANCE
from reportgen.text.words import count, figure, quoted, series

_ATTACKS = {
    "loss": "Small error means member",
    "confidence": "High confidence means member",
    "learned": "Learned from known members",
}
_TOO_FEW = "Too few people were tested for the figures to be shown."
NO_TRAINING = "Add `data.train`, the rows that the model learnt from."
NO_OUTPUT = "Add `model.path`, or put the model’s score in the train table as well as the test table."
FEW_ROWS = "It needs at least {} training rows, and as many test rows about other people."
FEW_OUTCOMES = "Add `data.target`, with the outcomes of at least {} rows in both train and test."
NO_INFERENCE = "Attribute inference needs `model.path`, and the outcomes of {} rows in both train and test."
GAIN = "the model changes an attacker’s success at guessing a training member’s {} by " + VALUE
INFERRED = "Remove that input, or limit who can query the model."
NOT_REGULARISED = "Regularising was not tried in full. {}"
NO_OUTCOMES = "It needs the outcomes in both train and test."
NO_SETTING = "No usual setting is known for this kind of model. List some in `regularise`."

SERIOUS_AUC, SERIOUS_GROUP_AUC, SERIOUS_TPR = 0.55, 0.6, 0.05

LEAK = "That is a membership leak: regularise the model, or limit who sees its scores."


def says(metric: str, who: str = "people") -> str:
    if metric in FALSE_ALARMS:
        return (
            f"an attack finds {VALUE} of the people in the training data at {FALSE_ALARMS[metric] * 100:g}% false "
            "alarms"
        )
    tells = f"an attack tells which {who} were in the training data with an AUC of {VALUE}, where 0.5 is a coin toss"
    return tells if metric == "attack_auc" else ""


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
    text = f"On a stand-in model that saw none of these people, the attack’s AUC is {theirs}, {meaning}."
    yield sentence(text, auc, leak.headline["excess_auc"])


def _answer(leak: Leak, gains: Sequence[Measurement]) -> Iterator[Sentence | str]:
    auc, tail = leak.headline["attack_auc"], leak.headline["tpr_at_1pct_fpr"]
    yield "For some people, yes." if leak.concerns and auc not in leak.concerns else _opening(leak)
    yield sentence(f"The attack’s AUC is {auc.text}, where 0.5 is a coin toss.", auc, otherwise=_TOO_FEW)
    yield from _shift(leak)
    if leak.concerns and tail.value is not None:
        yield tail.sentence()
    # The group named is the one most surely exposed, not whichever small one was unlucky.
    if top := next(iter(clear(leak.by_group, max=CHANCE)), None):
        yield sentence(f"Among the groups, it is most clearly above chance for {top.who} ({top.text}).", top)
    elif any(each.value is not None for each in leak.by_group):
        yield "It did not clearly beat chance in any protected group."
    if helped := [gain for gain in gains if gain in clear(gains, max=0)]:
        names = series(quoted(gain.key.feature or "") for gain in helped)
        yield sentence(f"The model helps an attacker who knows the rest of a record to guess {names}.", *helped)
    elif gains:
        names = series((quoted(gain.key.feature or "") for gain in gains), "or")
        yield sentence(f"Querying the model did not clearly help an attacker to guess {names}.", *gains)


def write(result: CheckResult, rows: Samples, leak: Leak, refits: Sequence[Row], scored_by: str) -> None:
    lines = [row(_ATTACKS[name], *(m.cell for m in found.values())) for name, found in leak.by_attack.items()]
    columns = ("Attack", "AUC", "Accuracy", "Found at 1% false alarms", "Found at 0.1% false alarms")
    note, members = (
        f"The answer above is for the attack {quoted(_ATTACKS[leak.strongest])}.",
        count(len(rows.members), "training row"),
    )
    lines.append(row("Guessing", "0.500", "50.0%", "1.0%", "0.1%"))
    tables = [Table("Attempts to tell who was in the training data", columns, tuple(lines), note, (1.5, 1, 1, 1, 1))]
    if refits:
        heads = ("Settings", "Attack AUC", f"{scored_by} on test rows")
        tables.append(
            Table("What regularising would buy", heads, tuple(refits), f"Each is a copy fitted on {members}.")
        )
    if gains := result.find("inference_gain"):
        tries = (result.find("inference_accuracy", feature=gain.key.feature) for gain in gains)
        guesses = tuple(row(str(gain.key.feature), *(m.bare for m in next(tries)), gain.cell) for gain in gains)
        titles = ("Hidden input", "Right without the model", "Right with it", "Gain")
        note = "Rare values are pooled, and numbers are guessed to within a band."
        tables.append(
            Table("Attempts to guess a hidden input", titles, guesses, note, in_annex=not clear(gains, max=0))
        )
    result.section(
        "Does the model give away who was in its training data?",
        _answer(leak, gains),
        tables,
        cannot_show="That the model is anonymous. The attacks tried use only its outputs. Shadow models, attacks on "
        "its parameters and reconstruction of records were not tried, and can be stronger.",
        next_step="Regularise the model, and give out decisions in place of scores."
        + ("" if refits else " Set the check’s regularise option to see what that would cost.")
        if leak.concerns
        else "Repeat this for each release, and limit who can query or copy the model.",
    )
    result.method = (
        f"{members} were compared with {count(len(rows.others), 'test row')}, without weights. Thresholds, the learned "
        "attack and the choice of attack were tuned on half and scored on the other half; the first attack’s AUC needs "
        "no tuning and uses all. A success counts as a leak only if it exceeds that against a stand-in model fitted on "
        "other training rows."
    ) + f" Set aside: {count(rows.overlap, 'test row')} with an id that is also in training." * bool(rows.overlap)


@dataclass(frozen=True)
class Leak:
    strongest: str
    headline: dict[str, Measurement]
    by_attack: dict[str, dict[str, Measurement]]
    by_group: list[Measurement]
    excess: Excess | None
    """Measured only where the attack does noticeably better than chance."""
    knows_inputs: bool
    concerns: list[Measurement]
