"""Shapley importance, permutation importance and partial dependence."""

from dataclasses import replace
from functools import partial

import numpy as np

from reportgen.analysis.perturbation import MOST_CELLS, ROWS, Background, Change, background_of
from reportgen.analysis.scoring import scorer_for
from reportgen.analysis.shapley import Shapley, exact_shapley, sampled_shapley
from reportgen.checks.importance import ImportanceOptions, report
from reportgen.checks.importance.partial_dependence import trace
from reportgen.checks.importance.report import Importance
from reportgen.core.result import CheckResult
from reportgen.data import Inputs
from reportgen.data.features import spelt
from reportgen.errors import InputError, suggest
from reportgen.stats.estimates import Estimate, exact, mean_loss, normal, undefined
from reportgen.stats.paired import of_mean, of_ratio, standard_error
from reportgen.stats.weights import Floats, Ints, Weights

_WALKS, _FEWEST_WALKS = 32, 8
_FEATURES_BY_GROUP = 10


def run(result: CheckResult, inputs: Inputs, options: ImportanceOptions) -> None:
    background = background_of(inputs, max(options.rows, ROWS))
    found = Importance(inputs, background, _attributions(background, inputs, options))
    _shapley(result, found)
    _permutation(result, found, options)
    _curves(result, found, options)
    report.write(result, found, options)


def _attributions(background: Background, inputs: Inputs, options: ImportanceOptions) -> Shapley:
    cases = background.probe.pool[: options.shapley_rows]
    if found := exact_shapley(background, cases):
        return found
    if "shapley_rows" not in options.model_fields_set:
        cases = cases[: max(MOST_CELLS // (_FEWEST_WALKS * len(background.features) ** 2), 100)]
    return sampled_shapley(background, cases, inputs.random("shapley"), _WALKS)


def _share(part: Floats, whole: Floats, weights: Weights) -> Estimate:
    if not part.any():
        return exact(0, weights.people)
    value, terms = of_ratio(part, whole, weights.w)
    estimate = normal(value, standard_error(terms), weights.people, weights.effective - 1)
    return estimate.map(lambda share: min(max(share, 0.0), 1.0))


def _push(values: Floats, rows: Ints, weights: Weights) -> Estimate:
    """Against everyone's average, since a booster's own baseline leans towards the cases that it found hard."""
    if len(rows) < 2:
        return undefined("it needs at least two people", len(rows))
    everyone, terms = of_mean(values, weights.w)
    group, own_terms = of_mean(values[rows], weights.w[rows])
    terms[rows] -= own_terms * np.sqrt(len(rows) / (len(rows) - 1))
    return normal(group - everyone, standard_error(terms), len(rows), weights[rows].effective - 1)


def _shapley(result: CheckResult, found: Importance) -> None:
    values, people = found.shapley.values, found.background.people[: len(found.shapley.values)]
    sizes, weights = np.abs(values), people.weights
    sizes[sizes < 1e-9 * sizes.max()] = 0
    whole, groups = sizes.sum(axis=1), [(g, np.flatnonzero(inside)) for g, inside in found.inputs.groups_in(people)]
    for place, column in enumerate(np.argsort(-(weights.w @ sizes), kind="stable")):
        name = found.background.features[column].name
        add = partial(result.add, feature=name)
        add("shap", mean_loss(sizes[:, column], weights))
        found.shares[name] = add("shap_share", _share(sizes[:, column], whole, weights))
        for group, rows in groups if place < _FEATURES_BY_GROUP else ():
            add("shap", mean_loss(sizes[rows, column], weights[rows]), group=group)
            found.pushes.setdefault(group, {})[name] = add(
                "shap_mean", _push(values[:, column], rows, weights), group=group
            )


def _permutation(result: CheckResult, found: Importance, options: ImportanceOptions) -> None:
    """Each interval allows for the choice of people as well as for the shuffling."""
    background, most, repeats = found.background, options.rows, options.repeats
    if "rows" not in options.model_fields_set:
        most = min(most, max(MOST_CELLS // (repeats * len(background.features) ** 2), 200))
    labels, probe, random = background.people.label, background.probe, found.inputs.random("permutation")
    rows = np.arange(0) if labels is None else np.flatnonzero(~np.isnan(labels))[:most]
    if labels is None or len(np.unique(labels[rows])) < 2:
        result.cannot_assess("permutation", report.NO_OUTCOMES, holds_release=False, dataset="test")
        return
    by_score = probe.before.score is not None
    scorer = scorer_for(background.predictor.task, background.people[rows], by_score=by_score, least=background.least)
    found.scored_by, people = scorer.name, len(rows)
    evenly = background.at_shares((np.arange(people) + 0.5) / people, rows)
    donors = np.stack([random.permutation(evenly) for _ in range(repeats)])
    before, terms_before = scorer.influence(scorer.read(probe.before[rows]))
    changes = (Change(np.tile(rows, repeats), {column: donors.ravel()}) for column in range(len(probe.features)))
    for name, shuffles in zip(probe.features, probe.after(changes, decide=False), strict=True):
        loss, terms = 0.0, np.zeros(people)
        for repeat, givers in enumerate(np.searchsorted(rows, donors)):
            after, terms_after = scorer.influence(scorer.read(shuffles[repeat * people : (repeat + 1) * people]))
            loss, change = loss + (before - after), terms_before - terms_after
            # Each person counts twice in the error: for the value that they get, and for the one that they give.
            terms += change + np.bincount(givers, change, people)
        estimate = normal(loss / repeats, standard_error(terms / repeats), people, people - 1)
        found.losses[name] = result.add("permutation", replace(estimate, fewest=scorer.fewest), feature=name)


def _curves(result: CheckResult, found: Importance, options: ImportanceOptions) -> None:
    features = found.background.probe.features
    for name in (name for name in options.curve_features if name not in features):
        message = f"{name!r} is not one of the model's inputs. {suggest(name, features)}"
        raise InputError(message, key=("checks", "importance", "curve_features"))
    names = options.curve_features or [name for name, share in found.shares.items() if share.value]
    most = len(options.curve_features) or options.curves
    for each in trace(found.background, [*map(features.index, names)], options.curve_rows, options.curve_points, most):
        values = (spelt(value, is_number=each.feature.is_number) for value in each.grid)
        for value, average in dict(zip(values, each.average(), strict=True)).items():
            result.add("partial_dependence", average, feature=each.feature.name, variant=value, aside=True)
        found.swings.append((each, result.add("swing", each.swing(), feature=each.feature.name)))
