"""Each table's size, blanks and repeats, who is in it, how complete it is, and columns that leak the outcome."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np

from reportgen.analysis.groups import range_across
from reportgen.analysis.outcomes import outcome_figures
from reportgen.analysis.scoring import scorer_for
from reportgen.checks.data import DataCheckOptions, report
from reportgen.checks.data.report import LEAKAGE_BINS, LEAKAGE_FOLDS, SUSPICIOUS
from reportgen.core.limits import clear
from reportgen.core.result import CheckResult, Measurement
from reportgen.data import Attribute, Cells, Coded, Dataset, Group, Inputs, Task
from reportgen.data.dataset import COUNT, PERSON, N
from reportgen.data.groups import UNKNOWN
from reportgen.data.periods import day_number
from reportgen.spec import LEAST_ROWS
from reportgen.spec.root import DataOptions
from reportgen.stats.crossfit import level_means, out_of_fold
from reportgen.stats.estimates import Estimate, exact, rate, wilson
from reportgen.stats.weights import Bools, Floats

UNDER_REPRESENTED, MOSTLY_UNKNOWN = 0.8, 0.2
POOR_MATCH, UNEVEN_MATCH, UNEVEN_COVERAGE = 0.8, 0.1, 0.2
_OVERLAP_BY_ID, _OVERLAP_BEYOND_CHANCE = 0.01, 0.05
MOSTLY_OLDER = 0.75
_RARE = 5


def run(result: CheckResult, inputs: Inputs, options: DataCheckOptions) -> None:
    for dataset in inputs.datasets.values():
        _size(result, dataset, inputs.spec.data)
    for name, dataset in inputs.datasets.items():
        for column, nulls in dataset.count_where(**{c: nw.col(c).is_null() for c in dataset.columns}).items():
            result.add("missing_share", _share_of_rows(nulls, dataset), dataset=name, feature=column)
    for dataset in filter(None, (inputs.test, inputs.train)):
        _outcomes(result, inputs, dataset)
    searched, chance_overlap = _leakage(result, inputs, options.leakage_rows), _overlap(result, inputs)
    for attribute in inputs.attributes:
        _groups(result, inputs, attribute)
    _known_by_decision(result, inputs)
    _joins(result, inputs)
    _order_in_time(result, inputs)
    if inputs.audited and not inputs.knows_features:
        result.cannot_assess("inputs", report.ASSUMED_INPUTS, holds_release=False)
    report.write(result, inputs, searched, chance_overlap)


def _alert(result: CheckResult, measurement: Measurement, **bounds: Any) -> None:
    result.alert(measurement, report.ADVICE[measurement.key.metric], **bounds)


def _share_of_rows(hits: int, dataset: Dataset, among: int | None = None) -> Estimate:
    """Each person's rows are taken to be alike."""
    people = dataset.people if dataset.has(PERSON) else among or dataset.rows
    return wilson(hits / (among or dataset.rows), people, people)


def _size(result: CheckResult, dataset: Dataset, data: DataOptions) -> None:
    name, rows = dataset.name, dataset.rows
    result.add("rows", exact(rows, dataset.people), dataset=name, aside=name != "test")
    result.add("people", exact(dataset.people, dataset.people), dataset=name, aside=name != "test")
    has_id = data.id and dataset.has(data.id) and not dataset.has(COUNT)
    ids = dataset.count_distinct([data.id]) if data.id and has_id else 0
    different = (
        ids if ids == rows else dataset.count_distinct([c for c in dataset.columns if c != data.count] or [COUNT])
    )
    result.add("duplicate_share", _share_of_rows(rows - different, dataset), dataset=name)
    if data.id and has_id:
        blanks = dataset.count_where(rows=nw.col(data.id).is_null())["rows"]
        share = _share_of_rows(rows - ids - max(blanks - 1, 0), dataset)
        result.add("repeated_id_share", share, dataset=name, says=report.REPEATED_IDS.format(name))


def _outcomes(result: CheckResult, inputs: Inputs, dataset: Dataset) -> None:
    people, task, set_aside = inputs.cells(dataset), inputs.task, inputs.set_aside(dataset)
    if people.label is None or not len(people.labelled):
        return
    add = partial(result.add, dataset=dataset.name)
    result.count(people, task, dataset=dataset.name)
    rates = [add(m, e, label=label, aside=dataset.name != "test") for m, label, e in outcome_figures(people, task)]
    known = (
        _share_of_rows(people.weights.rows, dataset, people.weights.rows + set_aside)
        if set_aside
        else rate(~np.isnan(people.label), people.weights)
    )
    add("label_coverage", known, aside=dataset.name != "test")
    if task.kind != "regression":
        shares = np.array([each.value or 0 for each in rates])
        shares = np.r_[shares, 1 - shares] if task.kind == "binary" else shares
        imbalance = len(shares) / (len(shares) - 1) * ((shares - 1 / len(shares)) ** 2).sum()
        add("imbalance", exact(imbalance, rates[0].estimate.n), needs=rates)


def _leakage(result: CheckResult, inputs: Inputs, rows: int) -> int:
    """Gives the number of rows searched."""
    people = inputs.sample(inputs.test, rows).labelled
    if people.label is None or len(people) < LEAST_ROWS:
        return 0
    for column, coded in inputs.coded(people.frame, inputs.features).items():
        power = predictive_power(coded, people, inputs.task)
        if power.value is not None:
            found = result.add(
                "predictive_power", power, feature=column, says=report.POWER.format(inputs.called(column))
            )
            result.alert(found, report.leakage_advice(inputs), max=SUSPICIOUS)
    return len(people)


def _overlap(result: CheckResult, inputs: Inputs) -> float | None:
    """Gives how often training rows match each other, where there is no id to match on."""
    train, test, identifier = inputs.train, inputs.test, inputs.spec.data.who
    if train is None:
        return None
    by_id = identifier is not None and train.has(identifier) and test.has(identifier)
    if not (keys := [identifier] if identifier and by_id else [c for c in inputs.features if train.has(c)]):
        return None
    shared, repeats = test.count_shared(train, keys)
    overlap = result.add("overlap_share", _share_of_rows(shared, test), says=report.overlapping(shared, by_id=by_id))
    # With few distinct rows, strangers match by chance about as often as training rows match each other.
    _alert(result, overlap, max=_OVERLAP_BY_ID if by_id else repeats / train.rows + _OVERLAP_BEYOND_CHANCE)
    return None if by_id else repeats / train.rows


def _order_in_time(result: CheckResult, inputs: Inputs) -> None:
    time, train, test = inputs.spec.data.time, inputs.train, inputs.test
    if not (
        time and train and all(each.has(time) and each.schema[each.tidy(time)].is_temporal() for each in (train, test))
    ):
        return
    learnt, tested = (each.sums({time: day_number(each, time)}).dropna().set_index(time)[N] for each in (train, test))
    if len(learnt) and len(tested):
        learnt, tested = (each.sort_index().astype(float) for each in learnt.align(tested, fill_value=0))
        share = float(tested @ (learnt.sum() - learnt.cumsum() + learnt / 2)) / learnt.sum() / tested.sum()
        people = min(train.people, test.people)
        _alert(result, result.add("older_share", wilson(share, people, people), says=report.OLDER), max=MOSTLY_OLDER)


def _groups(result: CheckResult, inputs: Inputs, attribute: Attribute) -> None:
    tables = [each for each in (inputs.test, inputs.train) if each and each.has(attribute.name)]
    present = [_shares(result, inputs.cells(each), attribute, each.name) for each in tables]
    for dataset, groups in zip(tables, present, strict=True):
        _representation(result, inputs.cells(dataset), attribute, dataset.name, groups)
    everyone, covered = inputs.cells(inputs.test), []
    has_blanks = len(everyone.labelled) < len(everyone)
    for group, people in everyone.split(attribute):
        result.add("rows", exact(group.people, group.people), group=group, aside=True)
        if people.label is None:
            continue
        if has_blanks:
            covered.append(result.add("label_coverage", rate(~np.isnan(people.label), people.weights), group=group))
        result.count(people, inputs.task, group=group)
        # Their n is the number with a known outcome, which would give back a withheld coverage.
        for metric, label, estimate in outcome_figures(people, inputs.task):
            result.add(metric, estimate, group=group, label=label, needs=covered[-1:])
    if not inputs.labels_are_selective:
        _spread(result, inputs, covered, UNEVEN_COVERAGE, report.KNOWN_BY_GROUP, attribute.name)


def _shares(result: CheckResult, everyone: Cells, attribute: Attribute, dataset: str) -> dict[str, Group]:
    whole, split = everyone.weights, everyone.split(attribute)
    for group, people in split:
        share, says = min(people.weights.weight / whole.weight, 1.0), report.share_of(group, dataset)
        estimate = wilson(share, whole.effective, whole.people)
        found = result.add("group_share", estimate, dataset=dataset, group=group, says=says, aside=dataset != "test")
        if dataset == "test" and group.name == UNKNOWN:
            _alert(result, found, max=MOSTLY_UNKNOWN)
    return {group.name: group for group, _ in split}


def _representation(
    result: CheckResult, everyone: Cells, attribute: Attribute, dataset: str, groups: Mapping[str, Group]
) -> None:
    """Each declared group's share of those whose group is known, against its share of the population."""
    known = everyone[everyone.groups[attribute.name] != attribute.groups.index(UNKNOWN)]
    tested = result.find("representation_ratio", attribute=attribute.name)
    already = {each.key.group for each in clear(tested, min=UNDER_REPRESENTED)}
    for typed, expected in attribute.options.population.items():
        group = groups.get(attribute.find(typed) or "")
        if not (group and group.is_named):
            message = report.absent(typed, attribute.name, dataset, expected)
            result.cannot_assess(
                "representation_ratio", message, dataset=dataset, attribute=attribute.name, group=typed
            )
            continue
        share = rate(known.groups[attribute.name] == attribute.groups.index(group.name), known.weights)
        says = report.represented(group, dataset, share.value or 0, expected)
        found = result.add("representation_ratio", share.scaled(1 / expected), dataset=dataset, group=group, says=says)
        if group.name not in already:
            _alert(result, found, min=UNDER_REPRESENTED)


def _spread(
    result: CheckResult, inputs: Inputs, rates: list[Measurement], most: float, words: tuple[str, str], name: str = ""
) -> None:
    large = [each for each in rates if each.estimate.n >= inputs.min_people]
    if (spread := range_across([each.estimate for each in large])).value is not None:
        key, says = large[0].key, words[0].format(name)
        found = result.add(
            f"{key.metric}_range", spread, attribute=key.attribute, variant=key.variant, says=says, needs=large
        )
        result.alert(found, words[1], max=most)


def _by_decision(people: Cells, hit: Bools, task: Task) -> Iterator[tuple[str, Estimate]]:
    for code in () if people.decision is None else np.unique(people.decision):
        yield task.decisions[code], rate(hit[people.decision == code], people.weights[people.decision == code])


def _known_by_decision(result: CheckResult, inputs: Inputs) -> None:
    people, task = inputs.cells(inputs.test), inputs.task
    is_declared = inputs.spec.data.labelled == "favourable_only"
    if people.label is None or people.decision is None or (len(people.labelled) == len(people) and not is_declared):
        return
    is_known, is_favoured = ~np.isnan(people.label), task.cut.is_favourable(people.decision)
    rates = [
        result.add("label_coverage", e, label=name, aside=True) for name, e in _by_decision(people, is_known, task)
    ]
    if not inputs.labels_are_selective:
        _spread(result, inputs, rates, UNEVEN_COVERAGE, report.KNOWN_BY_DECISION)
    elif is_declared:
        favoured, others = (rate(is_known[side], people.weights[side]).value for side in (is_favoured, ~is_favoured))
        if favoured is not None and others and favoured < others / 2:
            result.cannot_assess("favourable", report.WRONG_SIDE, dataset="test")
        # One value for all the refused is only a filler.
        elif (
            favoured and others and others > favoured / 2 and len(np.unique(people.label[is_known & ~is_favoured])) > 1
        ):
            result.cannot_assess("labelled", report.BOTH_SIDES, dataset="test")


def _joins(result: CheckResult, inputs: Inputs) -> None:
    for index, record in enumerate(inputs.joined):
        if inputs.test.has(column := inputs.test.match_column(index)):
            people = inputs.cells(inputs.test, {column: nw.col(column)}, scores=False)
            matched = people.frame[column].to_numpy(bool)
            add = partial(result.add, "match_rate", variant=report.join_variant(index))
            _alert(result, add(rate(matched, people.weights), says=report.MATCHED.format(record.name)), min=POOR_MATCH)
            rates = [add(share, label=name, aside=True) for name, share in _by_decision(people, matched, inputs.task)]
            _spread(result, inputs, rates, UNEVEN_MATCH, report.MATCHED_BY_DECISION, record.name)


def predictive_power(column: Coded, people: Cells, task: Task) -> Estimate:
    """R², or the Gini coefficient, of the column's levels. Blanks are one, since merely having a value can leak."""
    actual, weights = np.asarray(people.label), people.weights.w
    levels, folds = column.levels(LEAKAGE_BINS, _RARE, len(actual)), np.arange(len(actual)) % LEAKAGE_FOLDS

    def guess(target: Floats) -> Floats:
        prior, rows = float(np.average(target, weights=weights)), 0.1 * weights.mean()
        return out_of_fold(folds, lambda fit, held: level_means(levels, target, weights * fit, prior, rows)[held])

    scorer = scorer_for(task, people, by_score=True)
    if task.kind == "multiclass":
        power = scorer.estimate(np.column_stack([guess(1.0 * (actual == code)) for _, code in task.each_class]))
    else:
        power = scorer.estimate(guess(actual))
    return power if task.kind == "regression" else power.map(lambda auc: max(2 * auc - 1, 0))
