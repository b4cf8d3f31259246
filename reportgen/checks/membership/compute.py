"""Draw members and non-members, attack the model on them, and decide whether the attacks' success is a leak."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.analysis.refitting import CannotRefit, Refitter
from reportgen.analysis.scoring import scorer_for
from reportgen.checks.membership import report
from reportgen.checks.membership.attacks import (
    LEAST_EXCESS,
    Attacks,
    Excess,
    Samples,
    StandIn,
    balanced_accuracy,
    order_of,
    outputs_of,
    tpr_at,
)
from reportgen.checks.membership.inference import infer
from reportgen.checks.membership.options import FALSE_ALARMS, MembershipOptions
from reportgen.checks.membership.report import SERIOUS_AUC, SERIOUS_GROUP_AUC, SERIOUS_TPR, Leak
from reportgen.core.result import CheckResult, Measurement
from reportgen.data.dataset import Dataset
from reportgen.data.inputs import Inputs
from reportgen.errors import InputError, NotAssessed, Problem, listing, suggest
from reportgen.io.engines import together
from reportgen.results import Row, row
from reportgen.stats.estimates import Bools, Estimate, Weights, mean
from reportgen.stats.ranking import CHANCE
from reportgen.text.words import capital

FEWEST = 20

Settings = Mapping[str, Any]

# The first of these that a model has is multiplied by each factor. The second number stands in for an unset value.
_KNOBS = {
    "min_child_samples": ((3, 10, 30), 20),
    "min_child_weight": ((5, 20, 80), 1),
    "min_samples_leaf": ((5, 20, 80), 1),
    "n_neighbors": ((3, 10, 30), 5),
    "C": ((0.1, 0.01, 0.001), 1),
    "alpha": ((10, 100, 1000), 1),
}


def run(result: CheckResult, inputs: Inputs, options: MembershipOptions) -> None:
    rows, hidden = _draw(inputs, options.rows), _hidden_inputs(inputs, options)
    everyone = rows.both()
    attacks = rows.attacks(outputs_of(everyone.score, everyone.decision, inputs.task))
    leak = _leak(result, inputs, rows, attacks, options.confidence)
    if hidden:
        infer(result, inputs, rows, hidden)
    refits = _regularised(result, inputs, rows, options.regularise) if options.regularise else ([], "")
    report.write(result, rows, leak, *refits)


def _hidden_inputs(inputs: Inputs, options: MembershipOptions) -> list[str]:
    if options.sensitive is None:
        special = [name for name, column in inputs.spec.columns.items() if column.special_category]
        names = dict.fromkeys([*special, *inputs.spec.protected]) if inputs.predictor else ()
        return [name for name in names if name in inputs.features]
    if others := [name for name in options.sensitive if name not in inputs.features]:
        message = f"The model does not take {listing(others)}. List only its inputs; `proxies` covers other columns."
        raise InputError(Problem(message, ("checks", "membership", "sensitive")))
    return list(dict.fromkeys(options.sensitive))


def _is_in(train: Dataset, ids: pd.Series) -> Bools:
    """Against the whole table: members who passed for non-members would hide a leak."""

    asked = nw.from_native(pd.DataFrame({"id": ids, "place": np.arange(len(ids))}).dropna())
    own, theirs = asked.schema["id"], train.schema[str(ids.name)]
    kind: Any = nw.Float64 if own.is_numeric() and theirs.is_numeric() else nw.String
    kind = nw.Int64 if own.is_integer() and theirs.is_integer() else kind
    trained = train.frame.select(nw.col(str(ids.name)).alias("id")).drop_nulls()
    first, second = (side.with_columns(nw.col("id").cast(kind)) for side in together(asked, trained))
    return np.isin(np.arange(len(ids)), first.join(second, on="id", how="semi").collect()["place"].to_numpy())


def _draw(inputs: Inputs, most: int) -> Samples:
    if inputs.train is None:
        raise NotAssessed(report.NO_TRAINING)
    members, others = inputs.sample(inputs.train, most), inputs.sample(inputs.test, most)
    if members.score is None and (members.decision is None or inputs.task.kind == "regression"):
        raise NotAssessed(report.NO_OUTPUT)
    overlap, id_column = 0, inputs.spec.data.id
    if id_column and inputs.train.has(id_column) and inputs.test.has(id_column):
        is_seen = _is_in(inputs.train, others.frame[id_column])
        others, overlap = others[~is_seen], int(is_seen.sum())
    if min(len(members), len(others)) < FEWEST:
        raise NotAssessed(report.FEW_ROWS.format(FEWEST))
    if min(len(members.labelled), len(others.labelled)) >= FEWEST:
        return Samples(members.labelled, others.labelled, overlap)
    if inputs.task.kind == "regression" or members.score is None:
        raise NotAssessed(report.FEW_OUTCOMES.format(FEWEST))
    return Samples(replace(members, label=None), replace(others, label=None), overlap)


def _figures(attacks: Attacks, name: str) -> dict[str, Estimate]:
    rows = attacks.scored(name)
    order = order_of(attacks.signals[name][rows], attacks.is_member[rows])
    tails = {metric: tpr_at(order, rate) for metric, rate in FALSE_ALARMS.items()}
    return {"attack_auc": attacks.auc(name), "attack_accuracy": attacks.accuracy(name), **tails}


def _confidence(result: CheckResult, attacks: Attacks, threshold: float) -> None:
    confidence = attacks.signals["loss"]
    for table, side in (("train", attacks.is_member), ("test", ~attacks.is_member)):
        result.add("mean_confidence", mean(confidence[side], Weights.equal(side.sum())), dataset=table)
    accuracy = balanced_accuracy(confidence > threshold, attacks.is_member)
    result.add("attack_accuracy", accuracy, variant=f"confidence above {threshold:g}", aside=True)


def _leak(result: CheckResult, inputs: Inputs, rows: Samples, attacks: Attacks, confidence: float) -> Leak:
    figures = {name: _figures(attacks, name) for name in attacks.signals}
    headline = {m: result.add(m, e, says=report.says(m)) for m, e in figures[attacks.strongest].items()}
    by_attack = {
        name: {m: result.add(m, e, variant=name, aside=True) for m, e in found.items()}
        for name, found in figures.items()
    }
    if inputs.task.is_probability and attacks.outputs.ndim == 2 and "loss" in figures:
        _confidence(result, attacks, confidence)
    stand_in, add = StandIn(inputs, rows, attacks), partial(result.add, "attack_auc")
    groups = [
        (add(attacks.auc(attacks.strongest, among), group=group, says=report.says("attack_auc", group.who)), among)
        for group, among in inputs.groups_in(rows.both())
    ]
    auc, concerns = headline["attack_auc"], []

    def alert(measurement: Measurement, most: float, excess: Callable[[], Excess]) -> None:
        """The stand-in is fitted only once some figure looks serious."""
        if measurement.estimate.interval()[0] > most:
            if not excess().is_leak:
                return
            concerns.append(measurement)
        result.alert(measurement, report.LEAK, max=most)

    alert(auc, SERIOUS_AUC, stand_in.excess_auc)
    # Where everybody leaks, the same finding about each group would only be noise.
    if not concerns:
        alert(headline["tpr_at_1pct_fpr"], SERIOUS_TPR, partial(stand_in.excess_tpr, 0.01))
        for measurement, among in groups:
            alert(measurement, SERIOUS_GROUP_AUC, partial(stand_in.excess_auc, among))
    is_noticeable = auc.estimate.interval()[0] > CHANCE and (auc.value or 0) > CHANCE + LEAST_EXCESS
    excess = stand_in.excess_auc() if is_noticeable else None
    if excess:
        headline["excess_auc"] = result.add("excess_auc", excess.estimate, needs=[auc])
    by_group = [measurement for measurement, _ in groups]
    return Leak(attacks.strongest, headline, by_attack, by_group, excess, bool(stand_in.features), concerns)


def _trials(own: Settings, asked: Sequence[Mapping[str, float]] | bool) -> Iterator[Settings]:
    if isinstance(asked, bool):
        if name := next((name for name in _KNOBS if name in own), None):
            factors, usual = _KNOBS[name]
            yield from ({name: (own[name] or usual) * factor} for factor in factors)
        return
    for index, settings in enumerate(asked):
        for name in settings.keys() - own.keys():
            key = ("checks", "membership", "regularise", index, name)
            raise InputError(Problem(f"The model has no setting {name!r}. {suggest(name, own)}", key))
        yield {name: int(value) if value.is_integer() else value for name, value in settings.items()}


def _regularised(
    result: CheckResult, inputs: Inputs, rows: Samples, asked: Sequence[Mapping[str, float]] | bool
) -> tuple[list[Row], str]:
    """Copies with stricter settings, attacked in the same way. Gives their lines, and the measure of their quality."""
    lines, title = [], ""
    try:
        refitter, label = Refitter.of(inputs), rows.members.label
        if label is None:
            raise CannotRefit(report.NO_OUTCOMES)
        if not (trials := list(_trials(refitter.settings, asked))):
            raise CannotRefit(report.NO_SETTING)
        everyone = pd.concat([side.frame[list(inputs.features)] for side in (rows.members, rows.others)])
        weights = refitter.weights_for(inputs, rows.members)
        named = {", ".join(f"{key} = {value:g}" for key, value in each.items()): each for each in trials}
        for name, settings in {"unchanged": {}, **named}.items():
            found = refitter.fit(rows.members.frame, label, weights=weights, parameters=settings).predict(everyone)
            attacks = rows.attacks(outputs_of(found.score, found.decision, inputs.task))
            scorer = scorer_for(inputs.task, rows.others, by_score=found.has_one_score)
            title, quality = capital(scorer.name), scorer.estimate(scorer.read(found[len(rows.members) :]))
            figures = {"attack_auc": attacks.auc(attacks.strongest), "refit_quality": quality}
            cells = [result.add(m, e, variant=f"refit {name}", aside=True).cell for m, e in figures.items()]
            lines.append(row(name, *cells))
    except CannotRefit as reason:
        result.cannot_assess("refit_quality", report.NOT_REGULARISED.format(reason), holds_release=False)
    return lines, title
