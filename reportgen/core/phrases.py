"""The words that several checks share."""

from reportgen.core.metrics import GROUP_METRICS, STANDARDISED
from reportgen.core.result import VALUE, Measurement
from reportgen.data import Cut, Predictor, Task
from reportgen.results import Statement
from reportgen.text.words import capital, in_sentence, quoted, series, spoken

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


def subject(measurement: Measurement) -> str:
    """`the recall for women in March 2026`."""
    key, group = measurement.key, measurement.group
    parts = [
        f"the {in_sentence(measurement.metric.title)}",
        key.feature and f"of {quoted(key.feature)}",
        key.label and f"for {quoted(key.label)}",
        f"for {group.who}" if group else key.attribute and f"by {key.attribute}",
        key.period and f"in {spoken(key.period)}",
        key.dataset not in (None, "test") and f"in the {key.dataset} table",
        key.variant and f"({key.variant})",
    ]
    return " ".join(part for part in parts if part)


def group_label(measurement: Measurement) -> str:
    """`sex: Female`, for a table's row."""
    return f"{measurement.key.attribute}: {measurement.key.group}" if measurement.group else "Everyone"


def compared(metric: str, own: Measurement, other: Measurement, task: Task, cut: Cut) -> str:
    """What a ratio or a gap between two groups `says`."""
    if metric != "impact_ratio":
        kind = "ratio" if GROUP_METRICS[metric].unit == "ratio" else "gap"
        return (
            f"{_side_by_side(own, other, task, cut)}, a {'standardised ' * (metric in STANDARDISED)}{kind} of {VALUE}"
        )
    how = "most often" if own is other else f"{VALUE} times as often as {other.who}"
    return f"{capital(own.who)} were {cut.selected} {how}"


def declared(label: str, answer: str | None, question: str, spec_key: str) -> Statement:
    """What the spec says, or else what it should."""
    return Statement(label, "declared", answer) if answer else Statement(label, "missing", question, spec_key)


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
    if metric == "selection_rate":
        return f"{both} were {cut.selected}"
    if metric == "accuracy":
        return f"The model was right about {both}"
    if metric not in _RATES:
        about = f" for {quoted(label)}" if label else ""
        return (
            f"The {in_sentence(own.metric.title)}{about} was {own.text} for {own.who} and {other.text} for {other.who}"
        )
    over, side, result = _RATES[metric]
    if over == "prediction":
        return f"Where the model predicted {quoted(label or task.class_words[side])}, it was {result} about {both}"
    if label and not side:
        return f"Among people not in class {quoted(label)}, the model put {both} in it"
    people = f"in class {quoted(label)}" if label else task.outcome_words[side]
    at_cut = f" at the cut-off for {quoted(cut.variant)}" if cut.variant else ""
    return f"Among people {people}, the model was {result}{at_cut} about {both}"
