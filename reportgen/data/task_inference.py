"""Settle the task from the spec, the labels and the model: its classes, decisions and cuts. Nothing is guessed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import narwhals as nw

from reportgen.data.coding import Bins, in_order, spellings, values_of
from reportgen.data.dataset import SCORE, Dataset, W
from reportgen.data.sums import binned_sums, has_many_values
from reportgen.data.task import Cut, Rule, Task
from reportgen.errors import InputError, SpecKey, listing, suggest
from reportgen.io.models.base import Model
from reportgen.spec import ModelOptions
from reportgen.spec.root import Spec, TaskKind
from reportgen.stats.errors import weighted_median
from reportgen.text.values import as_text, in_single_precision, match_key
from reportgen.text.words import figure, quoted, series

MOST_CLASSES = 50
_FEW_FAVOURED = 0.25

_FAVOURABLE: SpecKey = ("data", "favourable")
_NO_RULE = "No cut-off or decision was given"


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
            raise InputError(message, key=("data", "task"))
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
            raise InputError(message, key=("data", "target"))


def settle_classes(spec: Spec, datasets: Sequence[Dataset], model: Model | None, kind: TaskKind) -> list[str]:
    """For a binary task, the negative label and then the positive."""
    column, options = label_column(spec), spec.model
    if column and (distinct := max(len(d.some_values(column)) for d in datasets if d.has(column))) > 20 * MOST_CLASSES:
        message = f"{column!r} has {distinct:,} different values, too many for classes. Is this `task: regression`?"
        raise InputError(message, key=("data", "target"))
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
        raise InputError(message, key=("data", "target"))
    if kind == "multiclass" and options and options.decision:
        decided = values_of(datasets, options.decision)
        if labels and decided and not keys(labels) & keys(decided):
            message = (
                f"The decisions are {listing(decided)}, but the labels are {listing(labels)}. `recode` one of them."
            )
            raise InputError(message, key=("model", "decision"))
        outputs += decided
    labels = in_order({match_key(name): name for name in (*outputs, *labels)}.values())
    if kind == "binary":
        return _negative_then_positive(spec, labels)
    if not 2 <= len(labels) <= MOST_CLASSES:
        message = f"A multiclass task needs 2 to {MOST_CLASSES} classes, and there are {len(labels):,}."
        raise InputError(message, key=("data", "task"))
    return labels


def _negative_then_positive(spec: Spec, labels: list[str]) -> list[str]:
    data = spec.data
    if len(labels) > 2:
        message = (
            f"A binary task has two labels, but {label_column(spec)!r} holds {listing(labels)}. "
            "Use the table's `recode` or `missing` option, or set `task: multiclass`."
        )
        raise InputError(message, key=("data", "target"))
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
        raise InputError(message, key=("data", "positive"))
    others = [label for label in labels if match_key(label) != match_key(positive)]
    if len(others) > 1:
        raise InputError(f"{positive!r} is not a label. {suggest(positive, labels)}", key=("data", "positive"))
    positive = next((label for label in labels if label not in others), positive)
    if not others and spec.model and spec.model.decision:
        others = [name for name in data.favourable or () if match_key(name) != match_key(positive)]
    return [others[0] if others else f"not {positive}", positive]


def _codes(names: Sequence[str]) -> dict[str, int]:
    return {match_key(name): code for code, name in enumerate(names)}


def _find(typed: Sequence[str], codes: Mapping[str, int], names: Sequence[str], key: SpecKey) -> tuple[int, ...]:
    for name in typed:
        if match_key(name) not in codes:
            raise InputError(f"{name!r} is not one of the decisions. {suggest(name, names)}", key=key)
    found = tuple(sorted({codes[match_key(name)] for name in typed}))
    if not 0 < len(found) < len(names):
        raise InputError(f"This must name some of the decisions ({listing(names)}), but not all.", key=key)
    return found


def _either(task: Task, decisions: Sequence[int]) -> str:
    return series((quoted(task.decisions[code]) for code in decisions), "or")


def _refused(spec: Spec, otherwise: str = "given an unfavourable decision") -> str:
    words = spec.data.words
    return words.unfavourable or (f"{otherwise} (not {words.favourable})" if words.favourable else otherwise)


def _with_cut(spec: Spec, task: Task, positive: tuple[int, ...]) -> Task:
    typed = spec.data.favourable
    favourable = None if typed is None else _find(typed, task.decision_codes, task.decisions, _FAVOURABLE)
    selected = spec.data.words.favourable or f"given the favourable decision ({_either(task, favourable or ())})"
    return replace(task, cuts=(Cut(positive, favourable, selected, refused=_refused(spec)),))


def _is_probability(options: ModelOptions | None, model: Model | None, test: Dataset) -> bool:
    columns = [name for name in test.schema if name.startswith(SCORE)]
    if not options or not columns or options.probability is False or (model and model.output == "margin"):
        return False
    ends = test.totals(**{f"{name} {end}": getattr(nw.col(name), end)() for name in columns for end in ("min", "max")})
    low, high = min(ends.values()), max(ends.values())
    within = bool(low >= -1e-6 and high <= 1 + 1e-6)
    if options.probability and not within:
        message = f"The scores run from {low:g} to {high:g}, so they are not probabilities."
        raise InputError(message, key=("model", "probability"))
    return within


def settle_task(
    spec: Spec, kind: TaskKind, classes: list[str], datasets: Sequence[Dataset], model: Model | None
) -> Task:
    options, test = spec.model, datasets[0]
    if options and kind != "binary":
        unusable = [
            "decisions",
            "positive_decisions",
            *(["threshold", "score"] if kind == "multiclass" else ["scores"]),
        ]
        for name in unusable:
            if getattr(options, name) is not None:
                raise InputError(f"This does not apply to a {kind} task. Remove it.", key=("model", name))
    if kind == "regression":
        return _in_scores_precision(_regression(spec, datasets), datasets)
    codes = _codes(classes)
    names = _without_rare_names(spec, classes, datasets) if kind == "multiclass" else tuple(classes)
    task = Task(
        kind=kind,
        classes=names,
        class_codes=codes,
        decisions=names,
        decision_codes=codes,
        cuts=(),
        rule=None,
        rule_text="The model’s own rule" if model and (model.decide or model.output != "number") else _NO_RULE,
        is_probability=_is_probability(options, model, test),
    )
    if kind == "binary":
        task = _in_scores_precision(_binary(spec, task, datasets, model), datasets)
    else:
        task = _with_cut(
            spec, replace(task, rule_text="The class with the top score") if test.has(f"{SCORE}0") else task, ()
        )
    return (
        replace(task, rule_text=f"As recorded in {quoted(options.decision)}") if options and options.decision else task
    )


def _in_scores_precision(task: Task, datasets: Sequence[Dataset]) -> Task:
    """A score that was held in single precision, and is the cut-off there, has reached it."""
    rule = task.rule
    if rule is None or rule.ties == "down":
        return task

    def reached_at(edge: float) -> float:
        single = in_single_precision(edge)
        is_used = single < edge and any(
            each.has(SCORE) and each.totals(rows=(nw.col(SCORE) == single).cast(nw.Int64).sum())["rows"]
            for each in datasets
        )
        return single if is_used else edge

    return replace(task, rule=replace(rule, edges=tuple(map(reached_at, rule.edges))))


def _without_rare_names(spec: Spec, classes: list[str], datasets: Sequence[Dataset]) -> tuple[str, ...]:
    columns = [name for name in (label_column(spec), spec.model and spec.model.decision) if name]
    tables = [spellings([dataset], column) for dataset in datasets for column in columns]
    sizes = [max((t[key].total() for t in tables if key in t), default=0) for key in map(match_key, classes)]
    return tuple(
        f"(rare class {code + 1})" if tables and size < spec.min_people and spec.min_people > 1 else name
        for code, (name, size) in enumerate(zip(classes, sizes, strict=True))
    )


def _binary(spec: Spec, task: Task, datasets: Sequence[Dataset], model: Model | None) -> Task:
    options, words = spec.model, spec.data.words
    sides = list(zip((words.negative, words.positive), task.classes, strict=True))
    names = [
        f"the outcome {quoted(own)}" if own else f"{spec.data.target or 'outcome'} {quoted(label)}"
        for own, label in sides
    ]
    negative, positive = (f"who {own}" if own else f"with {name}" for (own, _), name in zip(sides, names, strict=True))
    is_reversed = options is not None and options.higher_means == "negative"
    if is_reversed and model and model.output != "number":
        message = "This model gives a score for each class, so its direction is known. Remove this key."
        raise InputError(message, key=("model", "higher_means"))
    named = words.negative or task.classes[0], words.positive or task.classes[1]
    task = replace(task, outcome_words=(negative, positive), outcome_names=(names[0], names[1]), class_words=named)
    task = replace(task, is_reversed=is_reversed)
    if options is None:
        return _with_cut(spec, task, (1,))
    if options.decisions:
        return _bands(spec, options, task, datasets)
    decided = values_of(datasets, options.decision)
    if options.positive_decisions is not None:
        if not options.decision:
            raise InputError("This needs a `decision` column.", key=("model", "positive_decisions"))
        return _own_decisions(spec, options, task, decided)
    if not keys(decided) <= task.class_codes.keys():
        message = (
            f"The decisions are {listing(decided)}, but the labels are {listing(task.classes)}. "
            f"Add `positive_decisions` with the decisions that predict {task.classes[1]!r}."
        )
        raise InputError(message, key=("model", "decision"))
    if options.threshold is not None:
        rule = Rule((options.threshold,), (1, 0) if is_reversed else (0, 1))
        text = f"Scores of {as_text(options.threshold)} or more predict {quoted(named[rule.decisions[1]])}"
        task = replace(task, rule=rule, rule_text=text)
    return _with_cut(spec, task, (1,))


def _own_decisions(spec: Spec, options: ModelOptions, task: Task, decided: list[str]) -> Task:
    task = replace(task, decisions=tuple(decided), decision_codes=_codes(decided))
    key = ("model", "positive_decisions")
    positive = _find(options.positive_decisions or (), task.decision_codes, decided, key)
    if options.threshold is not None:
        negative = next(code for code in range(len(decided)) if code not in positive)
        sides = (positive[0], negative) if task.is_reversed else (negative, positive[0])
        task = replace(task, rule=Rule((options.threshold,), sides))
    return _with_cut(spec, task, positive)


def _bands(spec: Spec, options: ModelOptions, task: Task, datasets: Sequence[Dataset]) -> Task:
    bands = options.decisions or {}
    names, edges = tuple(bands), tuple(band.below for band in bands.values() if band.below is not None)
    if strangers := [name for name in values_of(datasets, options.decision) if match_key(name) not in keys(names)]:
        message = f"The column holds {listing(strangers)}, but the bands are {listing(names)}. `recode` the column."
        raise InputError(message, key=("model", "decision"))
    steps = [f"{quoted(name)} under {as_text(edge)}" for name, edge in zip(names, edges, strict=False)]
    task = replace(
        task,
        decisions=names,
        decision_codes=_codes(names),
        rule=Rule(edges, tuple(range(len(names)))),
        rule_text=f"By score: {', '.join(steps)}, otherwise {quoted(names[-1])}",
    )
    headline = _with_cut(spec, task, ()).cut
    cuts = []
    for boundary in range(1, len(names)):
        lower, upper = tuple(range(boundary)), tuple(range(boundary, len(names)))
        side = lower if 0 in (headline.favourable or ()) else upper
        cut = Cut(lower if task.is_reversed else upper, side, f"given {_either(task, side)}")
        is_headline = side == headline.favourable
        variant = None if is_headline else " or ".join(names[code] for code in side)
        cuts.append(replace(cut, variant=variant, selected=headline.selected if is_headline else cut.selected))
    if all(cut.variant for cut in cuts):
        message = f"Name the favourable bands, running from one end of {listing(names)}."
        raise InputError(message, key=_FAVOURABLE)
    return replace(task, cuts=tuple(sorted(cuts, key=lambda cut: cut.variant is not None)))


def _median(test: Dataset) -> tuple[float, float, float]:
    """With the shares of the table below it and above it."""
    if has_many_values(test, SCORE):
        sums = binned_sums(test, {}, Bins.fit(test.some_values(SCORE).to_numpy(), [], 32, 4096))
    else:
        sums = test.distinct(SCORE)
    scores, weights = sums[SCORE].to_numpy(float), sums[W].to_numpy(float)
    median = weighted_median(scores, weights)
    return (
        median,
        float(weights @ (scores < median) / weights.sum()),
        float(weights @ (scores > median) / weights.sum()),
    )


def _regression(spec: Spec, datasets: Sequence[Dataset]) -> Task:
    """A prediction on the good side of the threshold, or of the test table's median, counts as selected."""
    options, typed, test = spec.model, spec.data.favourable, datasets[0]
    if typed is not None and keys(typed) not in ({"high"}, {"low"}):
        raise InputError("For regression this is `high` or `low`: the predictions that are good.", key=_FAVOURABLE)
    if options and options.decision:
        message = "For regression, name the column of predictions as `score`, with a `threshold` if there is one."
        raise InputError(message, key=("model", "decision"))
    wants_low = typed is not None and keys(typed) == {"low"}
    median, below, above = _median(test) if test.has(SCORE) else (None, 0.5, 0.5)
    rule, text, names = None, _NO_RULE, ("low", "high")
    if options and options.threshold is not None:
        edge = as_text(options.threshold)
        rule, names = Rule((options.threshold,), (0, 1)), (f"under {edge}", f"at {edge} or more")
        text = f"Predictions are divided at {edge}"
    elif median is not None:
        # Those at the median are not favoured, unless that leaves few who are, as where most are charged nothing.
        better, worse = (below, above) if wants_low else (above, below)
        ties_up = wants_low != (better < min(worse, _FEW_FAVOURED))
        rule = Rule((median,), (0, 1), "up" if ties_up else "down")
        names = ("below the median", "at or above the median") if ties_up else ("up to the median", "above the median")
        text = f"No cut-off was given, so predictions are divided at their median, {figure(median, 'amount')}"
    side = 0 if wants_low else 1
    cut = Cut(
        (1,),
        None if typed is None else (side,),
        spec.data.words.favourable or f"scored {names[side]}",
        refused=_refused(spec, f"scored {names[1 - side]}"),
    )
    return Task(
        kind="regression",
        classes=(),
        class_codes={},
        decisions=names,
        decision_codes={},
        cuts=(cut,),
        rule=rule,
        rule_text=text,
        is_probability=False,
        median=median,
    )
