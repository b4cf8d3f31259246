"""Draw members and non-members, attack the model on them, and decide whether the attacks' success is a leak."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.analysis.perturbation import Change, Probe
from reportgen.analysis.refitting import CannotRefit, Refitter
from reportgen.analysis.scoring import scorer_for
from reportgen.checks.membership import FALSE_ALARMS, MembershipOptions, report
from reportgen.checks.membership.attacks import LEAST_EXCESS, Attacks, Excess, Samples, StandIn, fit_of, outputs_of
from reportgen.checks.membership.report import SERIOUS_AUC, SERIOUS_GROUP_AUC, SERIOUS_TPR, Leak
from reportgen.core.result import CheckResult, Measurement
from reportgen.data import Dataset, Inputs
from reportgen.data.coding import one_of_each
from reportgen.data.features import few_levels
from reportgen.errors import InputError, NotAssessed, listing, suggest
from reportgen.io.engines import together
from reportgen.results import Row, row
from reportgen.stats.estimates import mean, proportion
from reportgen.stats.paired import rate_difference
from reportgen.stats.ranking import CHANCE
from reportgen.stats.weights import Bools, Floats, Ints, Weights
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
SERIOUS_GAIN = 0.1
_TARGETS, _KNOWN, _FEWEST = 1_500, 3_000, 60
_CANDIDATES, _LEVELS, _CLUES = 6, 10, 25
_TRUST = (0, 0.25, 0.5, 1, 2, 4, 8, 32)
_RIDGE, _FLOOR = 10.0, 1e-3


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
        raise InputError(message, key=("checks", "membership", "sensitive"))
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
    overlap, id_column = 0, inputs.spec.data.who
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


def _confidence(result: CheckResult, attacks: Attacks, threshold: float) -> None:
    confidence = attacks.signals["loss"]
    for table, side in (("train", attacks.is_member), ("test", ~attacks.is_member)):
        result.add("mean_confidence", mean(confidence[side], Weights.equal(side.sum())), dataset=table)
    accuracy = attacks.accuracy("loss", above=threshold)
    result.add("attack_accuracy", accuracy, variant=f"confidence above {threshold:g}", aside=True)


def _leak(result: CheckResult, inputs: Inputs, rows: Samples, attacks: Attacks, confidence: float) -> Leak:
    figures = {name: attacks.figures(name, FALSE_ALARMS) for name in attacks.signals}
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
            raise InputError(f"The model has no setting {name!r}. {suggest(name, own)}", key=key)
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


def _baseline(secret: Ints, clues: Sequence[Ints], targets: int) -> Floats:
    """The chance of each value for the first `targets` rows, by ridge regression on the others' most telling clues."""
    from threadpoolctl import threadpool_limits

    truth = np.eye(secret.max() + 1)[secret[targets:]]
    usual = truth.mean(axis=0)

    def strength(clue: Ints) -> float:
        rows = np.bincount(clue[targets:]) + 1
        return float(sum((np.bincount(clue[targets:], excess) ** 2 / rows).sum() for excess in (truth - usual).T))

    design = np.hstack([np.eye(_LEVELS)[clue] for clue in sorted(clues, key=strength)[-_CLUES:]])
    design -= design[targets:].mean(axis=0)
    known = design[targets:]
    # Idle BLAS threads would spin for longer than this takes, and slow the model calls that follow.
    with threadpool_limits(1, "blas"):
        effects = np.linalg.solve(known.T @ known + _RIDGE * np.eye(known.shape[1]), known.T @ (truth - usual))
        return np.asarray(np.clip(usual + design[:targets] @ effects, _FLOOR, 1))


def _evidence(inputs: Inputs, probe: Probe, name: str, secret: Ints, label: Floats) -> Floats:
    """For each target and candidate value, how well the model's answer suits the target's outcome, as a log."""
    # One row stands for each candidate, chosen without regard to the target.
    candidates = one_of_each(secret)
    donors = {probe.features.index(name): np.tile(candidates, len(label))}
    (found,) = probe.after([Change(np.arange(len(label)).repeat(len(candidates)), donors)], decide=False)
    fit = fit_of(outputs_of(found.score, found.decision, inputs.task), np.repeat(label, len(candidates)))
    is_chance = inputs.task.is_probability and inputs.task.kind != "regression"
    evidence = np.log(np.maximum(fit, 1e-6)) if is_chance else fit / (fit.std() or 1)
    return np.asarray(evidence.reshape(len(label), len(candidates)))


def infer(result: CheckResult, inputs: Inputs, rows: Samples, names: Sequence[str]) -> None:
    """Attribute inference: guess a hidden input of someone in the training data from the rest of their record.

    The baseline learns the guess from test rows alone. The attack (after Fredrikson and others, 2014) also asks the
    model about each candidate value, and favours those under which it gets the person's outcome right.
    """

    members, others = rows.members[:_TARGETS], rows.others[:_KNOWN]
    if (
        not inputs.predictor
        or members.label is None
        or others.label is None
        or min(len(members), len(others)) < _FEWEST
    ):
        message = inputs.why_no_predictor(report.NO_INFERENCE.format(_FEWEST))
        result.cannot_assess("inference_gain", message, holds_release=False)
        return
    pool = pd.concat([side.frame[list(inputs.features)] for side in (members, others)], ignore_index=True)
    probe, targets = Probe(inputs.predictor, pool), len(members)
    clues = {name: few_levels(pool[name], _LEVELS) for name in inputs.features}
    outcome = few_levels(np.r_[members.label, others.label], _LEVELS)
    tunes = np.arange(targets) % 3 == 0
    for name in names:
        secret = few_levels(pool[name], _CANDIDATES)
        prior = np.log(_baseline(secret, [outcome, *(clue for other, clue in clues.items() if other != name)], targets))
        evidence = _evidence(inputs, probe, name, secret, members.label)
        hits = [(prior + trust * evidence).argmax(axis=1) == secret[:targets] for trust in _TRUST]
        without, aided = hits[0][~tunes], max(hits, key=lambda hit: hit[tunes].sum())[~tunes]
        change = rate_difference(aided, without, Weights.equal(len(aided)))
        add, says = partial(result.add, dataset="train", feature=name), report.GAIN.format(inputs.called(name))
        for hit, variant in ((without, "without the model"), (aided, None)):
            add("inference_accuracy", proportion(int(hit.sum()), len(hit)), variant=variant, aside=bool(variant))
        result.alert(add("inference_gain", change, says=says), report.INFERRED, max=SERIOUS_GAIN)
