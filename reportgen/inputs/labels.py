"""Settle the kind of task and its classes from the spec, the labels and the model. Nothing doubtful is guessed."""

from collections.abc import Sequence

from reportgen.errors import InputError, Problem, listing, suggest
from reportgen.inputs.coding import in_order, values_of
from reportgen.inputs.dataset import Dataset
from reportgen.inputs.models import Model
from reportgen.spec.root import Spec, TaskKind
from reportgen.values import match_key

MOST_CLASSES = 50


def keys(names: Sequence[str]) -> set[str]:
    return {match_key(name) for name in names}


def label_column(spec: Spec) -> str | None:
    """Where the classes are read: the target or, without one, the decisions."""
    has_bands = spec.model and spec.model.decisions
    return spec.data.target or (spec.model.decision if spec.model and not has_bands else None)


def settle_kind(spec: Spec, datasets: Sequence[Dataset], model: Model | None) -> TaskKind:
    data, options, column = spec.data, spec.model, label_column(spec)
    if data.task:
        return data.task
    if model and model.is_regressor:
        return "regression"
    if model and model.classes:
        return "multiclass" if len(model.classes) > 2 else "binary"
    if options and options.scores:
        return "multiclass"
    if data.positive is not None or (options and options.decisions):
        return "binary"
    names_a_direction = data.favourable is not None and keys(data.favourable) in ({"high"}, {"low"})
    if column is None:
        return "regression" if names_a_direction else "binary"
    holders = [dataset for dataset in datasets if dataset.has(column)]
    if all(dataset.is_numeric(column) for dataset in holders):
        values = holders[0].some_values(column)
        if len(values) > 2 and (names_a_direction or (values % 1 != 0).any()):
            return "regression"
        if len(values) > 2 and data.target:
            message = (
                f"{column!r} holds {len(values):,} different whole numbers, which could be classes or amounts. "
                "Set `task: multiclass` or `task: regression`."
            )
            raise InputError(Problem(message, ("data", "task")))
    return "binary" if len(values_of(holders[:1], column)) <= 2 else "multiclass"


def _check_tables_agree(datasets: Sequence[Dataset], column: str, kind: TaskKind) -> None:
    (first, known), *others = [(d.name, values_of([d], column)) for d in datasets if d.has(column)]
    for name, found in others:
        too_many = kind == "binary" and len(keys(known)) <= 2 and len(keys(known) | keys(found)) > 2
        if too_many or (kind == "multiclass" and found and known and not keys(known) & keys(found)):
            pairs = [(a, b) for a, b in zip(known, found, strict=False) if match_key(a) != match_key(b)]
            recode = ", ".join(f'"{a}": "{b}"' for a, b in pairs[:6])
            message = (
                f"The {first} table's labels are {listing(known)}, but the {name} table's are {listing(found)}. "
                f"If they mean the same, add this under data.{first}: `recode: {{{column}: {{{recode}}}}}`"
            )
            raise InputError(Problem(message, ("data", "target")))


def settle_classes(spec: Spec, datasets: Sequence[Dataset], model: Model | None, kind: TaskKind) -> list[str]:
    """For a binary task, the negative label and then the positive."""
    column, options = label_column(spec), spec.model
    if column and (distinct := max(len(d.some_values(column)) for d in datasets if d.has(column))) > 20 * MOST_CLASSES:
        message = f"{column!r} has {distinct:,} different values, too many for classes. Is this `task: regression`?"
        raise InputError(Problem(message, ("data", "target")))
    if column:
        _check_tables_agree(datasets, column, kind)
    labels = values_of(datasets, column)
    outputs = list(model.classes or ()) if model else list(options.scores or ()) if options else []
    strangers = [label for label in labels if match_key(label) not in keys(outputs)]
    # Boosters number their classes from 0, so labels from 1 would each be matched to the next class's score.
    counted = [str(number) for number in range(len(outputs) + 1)]
    is_shifted = keys(outputs) == set(counted[:-1]) and keys(labels) == set(counted[1:])
    if outputs and not spec.data.target:
        labels = outputs
    elif outputs and strangers and (kind == "binary" or len(strangers) == len(labels) or is_shifted):
        message = (
            f"The model's classes are {listing(outputs)}, but {column!r} holds {listing(labels)}. "
            "List the label for each of the model's outputs in `model.classes`, or `recode` the column."
        )
        raise InputError(Problem(message, ("data", "target")))
    if kind == "multiclass" and options and options.decision:
        decided = values_of(datasets, options.decision)
        if labels and decided and not keys(labels) & keys(decided):
            message = (
                f"The decisions are {listing(decided)}, but the labels are {listing(labels)}. `recode` one of them."
            )
            raise InputError(Problem(message, ("model", "decision")))
        outputs += decided
    labels = in_order({match_key(name): name for name in (*outputs, *labels)}.values())
    if kind == "binary":
        return _negative_then_positive(spec, labels)
    if not 2 <= len(labels) <= MOST_CLASSES:
        message = f"A multiclass task needs 2 to {MOST_CLASSES} classes, and there are {len(labels):,}."
        raise InputError(Problem(message, ("data", "task")))
    return labels


def _negative_then_positive(spec: Spec, labels: list[str]) -> list[str]:
    data = spec.data
    if len(labels) > 2:
        message = (
            f"A binary task has two labels, but {label_column(spec)!r} holds {listing(labels)}. "
            "Use the table's `recode` or `missing` option, or set `task: multiclass`."
        )
        raise InputError(Problem(message, ("data", "target")))
    positive = data.positive
    if keys([*labels, positive or "1"]) <= {"0", "1"}:
        spelt = {match_key(label): label for label in labels}
        pair = [spelt.get("0", "0"), spelt.get("1", "1")]
        return pair[::-1] if positive and match_key(positive) == "0" else pair
    if positive is None and not data.target and not (spec.model and spec.model.is_callable):
        # With no outcomes there are no error rates, so it does not matter which decision is called positive.
        positive = data.favourable[0] if data.favourable and keys(data.favourable) <= keys(labels) else labels[-1]
    if positive is None:
        message = f"The labels are {listing(labels)}. Set `positive` to the one that the score is about."
        raise InputError(Problem(message, ("data", "positive")))
    others = [label for label in labels if match_key(label) != match_key(positive)]
    if len(others) > 1:
        raise InputError(Problem(f"{positive!r} is not a label. {suggest(positive, labels)}", ("data", "positive")))
    positive = next((label for label in labels if label not in others), positive)
    if not others and spec.model and spec.model.decision:
        others = [name for name in data.favourable or () if match_key(name) != match_key(positive)]
    return [others[0] if others else f"not {positive}", positive]
