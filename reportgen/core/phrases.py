"""The words that several checks share."""

from __future__ import annotations

from dataclasses import dataclass

from reportgen.core.metrics import GROUP_METRICS, STANDARDISED
from reportgen.core.result import VALUE, Measurement
from reportgen.data import Cut, Predictor, Task
from reportgen.data.groups import Group, Segment
from reportgen.data.inputs import Inputs
from reportgen.results import Statement, Unit
from reportgen.stats.estimates import complement
from reportgen.text.deferrals import puts_off, still_open
from reportgen.text.words import capital, in_sentence, percent, quoted, series, spoken

# Whom each rate is taken over, on which side, and whether it counts the model being right or wrong.
_RATES = {
    "tpr": ("outcome", 1, "right"),
    "fnr": ("outcome", 1, "wrong"),
    "tnr": ("outcome", 0, "right"),
    "fpr": ("outcome", 0, "wrong"),
    "precision": ("prediction", 1, "right"),
    "fdr": ("prediction", 1, "wrong"),
    "npv": ("prediction", 0, "right"),
    "for": ("prediction", 0, "wrong"),
}
NO_INPUTS = "The test table holds none of the model’s inputs. Add them to it."
LOOK_INTO_IT = "Check what the model is given for these people."


def subject(measurement: Measurement) -> str:
    """`the recall for women in March 2026`."""
    key, group = measurement.key, measurement.group
    parts = [
        f"the {in_sentence(measurement.metric.title)}",
        key.feature and f"of {quoted(key.feature)}",
        key.label and f"for {quoted(key.label)}",
        f"for {group.who}" if group else key.attribute and f"by {key.attribute}",
        measurement.segment and measurement.segment.words,
        key.period and f"in {spoken(key.period)}",
        key.dataset not in (None, "test") and f"in the {key.dataset} table",
        key.variant and f"({key.variant})",
    ]
    return " ".join(part for part in parts if part)


def group_label(measurement: Measurement) -> str:
    """`sex: Female`, for a table's row."""
    return f"{measurement.key.attribute}: {measurement.key.group}" if measurement.group else "Everyone"


def compared(metric: str, own: Measurement, other: Measurement, task: Task, cut: Cut, voice: str) -> str:
    """What a ratio or a gap between two groups `says`."""
    words = wording(own.key.metric, own.key.label, task, cut, voice)
    if words and metric == "impact_ratio":
        how = "most often" if own is other else f"{VALUE} times as often as {other.who}"
        return f"{capital(own.who)} {words.hit} {how}"
    if words and GROUP_METRICS[metric].unit == "ratio":
        return capital(words.ratio(own, other, of_the_rest=metric != f"{own.key.metric}_ratio"))
    if words and own.key.metric == "selection_rate":
        return capital(words.gap(own, other))
    kind = "ratio" if GROUP_METRICS[metric].unit == "ratio" else "gap"
    return f"{_side_by_side(own, other, task, cut)}, a {'standardised ' * (metric in STANDARDISED)}{kind} of {VALUE}"


def unequal(form: str, own: Measurement, other: Measurement, words: Wording | None, unit: Unit, is_rest: bool) -> str:
    """What a screen `says`. `form` is its metric, and `is_rest` marks a ratio of those whom the rate does not count."""
    if words:
        return words.ratio(own, other, of_the_rest=is_rest) if unit == "ratio" else words.gap(own, other)
    kind = "standardised " * (form in STANDARDISED) + ("ratio" if unit == "ratio" else "gap")
    return f"{_both(own, other)}, a {kind} of {VALUE}"


def _both(own: Measurement, other: Measurement) -> str:
    about = f" for {quoted(own.key.label)}" if own.key.label else ""
    what = "average of prediction minus outcome" if own.key.metric == "bias" else in_sentence(own.metric.title)
    return f"the {what}{about} was {own.text} for {own.who} and {other.text} for {other.who}"


def placed(text: str, segment: Segment | None, when: str) -> str:
    return capital(", ".join(filter(None, (" ".join(filter(None, (when, segment.words if segment else ""))), text))))


def why_it_matters(segment: Segment | None, group: Group, *, is_rare: bool) -> str:
    """The advice of a screen."""
    if segment:
        return "The figure for everyone together does not show a gap of this size."
    if len(group.parts) > 1:
        return "Neither attribute shows this gap by itself."
    return "That is beyond chance, and large for those it touches." if is_rare else "That is large, and beyond chance."


def declared(label: str, answer: str | None, question: str, spec_key: str) -> Statement:
    """What the spec says, or else what it should."""
    if answer and not puts_off(answer):
        return Statement(label, "declared", answer)
    return Statement(label, "missing", still_open(question, answer) if answer else question, spec_key)


def receives(inputs: Inputs, attribute: str) -> str:
    forms = series((inputs.called(name) for name in inputs.received[attribute] if name != attribute), most=2)
    also = "also " * (attribute in inputs.received[attribute])
    return f"The model receives {inputs.called(attribute)}" + f" ({also}as {forms})" * bool(forms)


def output_name(predictor: Predictor, about: int | None = None) -> str:
    """Such as `predicted chance of the outcome “repaid”`. `about` is a class, in place of the favourable ones."""
    task, has_score = predictor.task, predictor.model.score is not None
    if task.kind == "regression":
        return "prediction"
    codes = (task.cut.favourable or task.cut.positive or (0,)) if about is None else (about,)
    if not has_score:
        return f"chance of the decision {series((quoted(task.decisions[code]) for code in codes), 'or')}"
    if task.kind == "binary":
        outcome = task.outcome_names[task.cut.favours_positive is not False]
    else:
        outcome = series((quoted(task.classes[code]) for code in codes), "or")
    return f"predicted chance of {outcome}" if task.is_probability else f"score for {outcome}"


def shapley_method(scale: str, walks: int) -> str:
    if walks:
        return f"estimated from {walks:,} random orders of the inputs for each person, scaled to add up"
    units = "in the score’s own units" if scale == "score" else f"on the {scale} scale"
    return f"exact, {units}, with the values of the columns that encode one input added together"


def _side_by_side(own: Measurement, other: Measurement, task: Task, cut: Cut) -> str:
    metric, label = own.key.metric, own.key.label
    both = f"{own.text} of {own.who} and {other.text} of {other.who}"
    if metric == "accuracy":
        return f"The model was right about {both}"
    if metric not in _RATES:
        return capital(_both(own, other))
    over, side, result = _RATES[metric]
    if over == "prediction":
        return f"Where the model predicted {quoted(label or task.class_words[side])}, it was {result} about {both}"
    if label and not side:
        return f"Among people not in class {quoted(label)}, the model put {both} in it"
    people = f"in class {quoted(label)}" if label else task.outcome_words[side]
    at_cut = f" at the cut-off for {quoted(cut.variant)}" if cut.variant else ""
    return f"Among people {people}, the model was {result}{at_cut} about {both}"


@dataclass(frozen=True)
class Wording:
    """How to speak of a rate."""

    among: str
    """Such as `among people who repaid`. Empty for everyone."""
    hit: str
    """What those whom it counts did, such as `were refused`."""
    miss: str

    def ratio(self, own: Measurement, other: Measurement, *, of_the_rest: bool) -> str:
        rates = [complement(each.estimate).value if of_the_rest else each.value for each in (own, other)]
        ours, theirs, did = percent(rates[0] or 0), percent(rates[1] or 0), self.miss if of_the_rest else self.hit
        if not rates[1]:
            return self._opened(f"{ours} of {own.who} {did}, against none of {other.who}")
        return self._opened(f"{own.who} {did} {VALUE} times as often as {other.who} ({ours} against {theirs})")

    def gap(self, own: Measurement, other: Measurement) -> str:
        return self._opened(
            f"{own.text} of {own.who} {self.hit}, against {other.text} of {other.who}, a gap of {VALUE}"
        )

    def gist(self, own: Measurement, other: Measurement) -> str:
        way = "more" if (own.value or 0) > (other.value or 0) else "less"
        return self._opened(f"{own.who} {self.hit} {way} often than {other.who}")

    def _opened(self, text: str) -> str:
        return f"{self.among}, {text}" if self.among else text


def wording(metric: str, label: str | None, task: Task, cut: Cut, voice: str) -> Wording | None:
    """`voice` is from `Inputs.voice`. None for a figure that is no rate."""
    got, denied = voice.format(cut.selected), voice.format(cut.refused)
    right, wrong = "got a correct prediction", "got a wrong prediction"
    if metric == "positive_rate" and label:
        return Wording("", voice.format(f"given {quoted(label)}"), voice.format("given something else"))
    if metric in ("selection_rate", "accuracy"):
        return Wording("", got, denied) if metric == "selection_rate" else Wording("", right, wrong)
    if metric not in _RATES:
        return None
    over, side, result = _RATES[metric]
    if over == "prediction":
        among = f"where the model predicted {quoted(label or task.class_words[side])}"
    elif label:
        among = f"among people {'' if side else 'not '}in class {quoted(label)}"
        right, wrong = (right, wrong) if side else ("were kept out of it", "were put in it")
    else:
        among = f"among people {task.outcome_words[side]}"
        sides = set(cut.positive), set(range(len(task.decisions))) - set(cut.positive)
        if set(cut.favourable or ()) in sides:
            right, wrong = (got, denied) if cut.favours_positive == bool(side) else (denied, got)
    return Wording(among, right, wrong) if result == "right" else Wording(among, wrong, right)


def gist_of(own: Measurement, other: Measurement, words: Wording | None) -> str:
    if words:
        return words.gist(own, other)
    way, about = "higher" if (own.value or 0) > (other.value or 0) else "lower", own.key.label
    what = in_sentence(own.metric.title) + (f" for {quoted(about)}" if about else "")
    return f"the {what} was {way} for {own.who} than for {other.who}"


def calibrated(inputs: Inputs, label: str | None, whose: str = "", is_rarer: bool | None = None) -> str:
    """What observed over expected `says`. `whose` is such as `among women`."""
    opening, task = f"{whose}, " if whose else "", inputs.task
    if is_rarer is None:
        is_rarer = inputs.rarer_outcomes.get(task.classes.index(label) if label else 1, True)
    if task.kind == "regression":
        return f"{opening}outcomes came to {VALUE} times what the model predicted"
    people = f"{'' if is_rarer else 'not '}in class {quoted(label)}" if label else task.outcome_words[is_rarer]
    return f"{opening}there were {VALUE} times as many people {people} as the model predicted"


def failed(metric: str, segment: Segment, label: str | None, task: Task, dataset: str) -> tuple[str, str, str]:
    """What a score that fails in one segment `says`, its gist and its advice."""
    people = f"in class {quoted(label)}" if label else task.outcome_words[1]
    says = {
        "segment_roc_auc": f"the ROC AUC{f' for {quoted(label)}' if label else ''} is {VALUE}",
        "segment_surprise": f"the share of people {people} differs by {VALUE} from what the model predicted",
        "segment_bias": f"prediction minus outcome averages {VALUE}",
        "segment_selection": f"{VALUE} of people were {task.cut.selected}",
    }[metric]
    verdicts = {"segment_roc_auc": "does no better than a coin toss", "segment_selection": "is being overruled"}
    verdict = verdicts.get(metric, "cannot be taken at face value")
    said, gist = (
        placed(each, segment, f"in the {dataset} data" * (dataset != "test")) for each in (says, f"the score {verdict}")
    )
    return said, gist, f"For these people the score {verdict}."
