"""Take the importance check's readings."""

from dataclasses import dataclass, field, replace

import numpy as np

from reportgen.checks.base import NotAssessed, Reading, Sheet
from reportgen.checks.importance import ImportanceOptions, curves, permutation
from reportgen.errors import InputError, Problem, suggest
from reportgen.inputs.bundle import Inputs
from reportgen.inputs.feature_values import spelt
from reportgen.inputs.groups import Attribute, Group
from reportgen.inputs.shapley import Shapley, exact_shapley, sampled_shapley
from reportgen.inputs.study import MOST_CELLS, ROWS, Study, study_of
from reportgen.spec.root import Spec
from reportgen.stats import influence
from reportgen.stats.estimates import Estimate, exact, mean_loss, normal, undefined
from reportgen.stats.mass import Floats, Ints, Mass
from reportgen.wording import count

_WALKS, _FEWEST_WALKS = 32, 8
_FEATURES_BY_GROUP = 10


@dataclass
class Measured:
    spec: Spec
    study: Study
    attributes: tuple[Attribute, ...]
    scale: str = ""
    ranked: list[str] = field(default_factory=list)
    """The features, by Shapley importance."""
    shares: dict[str, Reading] = field(default_factory=dict)
    pushes: dict[Group, dict[str, Reading]] = field(default_factory=dict)
    yardstick: str = ""
    losses: dict[str, Reading] = field(default_factory=dict)
    swings: list[tuple[curves.Curves, Reading]] = field(default_factory=list)

    def groups(self, attribute: Attribute, rows: int) -> list[tuple[Group, Ints]]:
        """Each group among the first `rows` people, with its members' places."""
        people = self.study.people[:rows]
        return [(group, part.positions) for group, part in replace(people, positions=np.arange(rows)).split(attribute)]


def measure(sheet: Sheet, inputs: Inputs, options: ImportanceOptions) -> Measured:
    study = study_of(inputs, max(options.rows, ROWS))
    if len(study) < max(inputs.min_people, 2):
        raise NotAssessed(f"It needs at least {max(inputs.min_people, 2)} test rows.")
    found = Measured(inputs.spec, study, tuple(each for each in inputs.attributes if each.name in study.people.groups))
    methods = [_shapley(sheet, found, inputs, options), _permutation(sheet, found, inputs, options)]
    sheet.method = " ".join(filter(None, [*methods, _curves(sheet, found, options)]))
    return found


def _attributions(study: Study, inputs: Inputs, options: ImportanceOptions) -> Shapley:
    cases = study.probe.pool[: options.shapley_rows]
    if found := exact_shapley(study, cases):
        return found
    if "shapley_rows" not in options.model_fields_set:
        cases = cases[: max(MOST_CELLS // (_FEWEST_WALKS * len(study.features) ** 2), 100)]
    return sampled_shapley(study, cases, inputs.random("shapley"), _WALKS)


def _share(part: Floats, whole: Floats, mass: Mass) -> Estimate:
    if not part.any():
        return exact(0, mass.people)
    value, terms = influence.of_ratio(part, whole, mass.w)
    estimate = normal(value, influence.standard_error(terms), mass.people, mass.effective - 1)
    return estimate.map(lambda share: min(max(share, 0.0), 1.0))


def _push(values: Floats, rows: Ints, mass: Mass) -> Estimate:
    """Against everyone's average, since a booster's own baseline leans towards the cases that it found hard."""
    if len(rows) < 2:
        return undefined("it needs at least two people", len(rows))
    everyone, terms = influence.of_mean(values, mass.w)
    group, own_terms = influence.of_mean(values[rows], mass.w[rows])
    terms[rows] -= own_terms * np.sqrt(len(rows) / (len(rows) - 1))
    return normal(group - everyone, influence.standard_error(terms), len(rows), mass[rows].effective - 1)


def _shapley(sheet: Sheet, found: Measured, inputs: Inputs, options: ImportanceOptions) -> str:
    study = found.study
    result = _attributions(study, inputs, options)
    sizes, mass = np.abs(result.values), study.people.mass[: len(result.values)]
    sizes[sizes < 1e-9 * sizes.max()] = 0
    whole = sizes.sum(axis=1)
    groups = [each for attribute in found.attributes for each in found.groups(attribute, len(sizes))]
    found.scale = result.scale
    for place, column in enumerate(np.argsort(-(mass.w @ sizes), kind="stable")):
        name = study.features[column].name
        found.ranked.append(name)
        sheet.add("shap", mean_loss(sizes[:, column], mass), feature=name)
        found.shares[name] = sheet.add("shap_share", _share(sizes[:, column], whole, mass), feature=name)
        for group, rows in groups if place < _FEATURES_BY_GROUP else ():
            sheet.add("shap", mean_loss(sizes[rows, column], mass[rows]), feature=name, group=group)
            push = sheet.add("shap_mean", _push(result.values[:, column], rows, mass), feature=name, group=group)
            found.pushes.setdefault(group, {})[name] = push
    return f"Shapley values for {count(len(sizes))} in the test table are {result.method}."


def _permutation(sheet: Sheet, found: Measured, inputs: Inputs, options: ImportanceOptions) -> str:
    study, most = found.study, options.rows
    if "rows" not in options.model_fields_set:
        most = min(most, max(MOST_CELLS // (options.repeats * len(study.features) ** 2), 200))
    labels = study.people.label
    rows = np.arange(0) if labels is None else np.flatnonzero(~np.isnan(labels))[:most]
    if (yardstick := permutation.yardstick(study, rows)) is None:
        message = "Permutation importance needs test rows with known outcomes that differ. See `data.target`."
        sheet.cannot_assess("permutation", message, holds_release=False, dataset="test")
        return ""
    found.yardstick = yardstick.name
    losses = permutation.losses(study, rows, yardstick, options.repeats, inputs.random("permutation"))
    for feature, loss in zip(study.features, losses, strict=True):
        found.losses[feature.name] = sheet.add("permutation", loss, feature=feature.name)
    return (
        f"Permutation importance is the fall in {yardstick.name} over {count(options.repeats, 'shuffle')} among "
        f"{count(len(rows))} with a known outcome; its interval allows for both the people and the shuffles."
    )


def _curves(sheet: Sheet, found: Measured, options: ImportanceOptions) -> str:
    study, features = found.study, found.study.probe.features
    for name in options.curve_features:
        if name not in features:
            message = f"{name!r} is not one of the model's inputs. {suggest(name, features)}"
            raise InputError(Problem(message, ("checks", "importance", "curve_features")))
    names = options.curve_features or [name for name in found.ranked if found.shares[name].value]
    most = len(options.curve_features) or options.curves
    for each in curves.trace(study, [*map(features.index, names)], options.curve_rows, options.curve_points, most):
        name = each.feature.name
        values = (spelt(value, is_number=each.feature.is_number) for value in each.grid)
        for value, average in dict(zip(values, each.average(), strict=True)).items():
            sheet.add("partial_dependence", average, feature=name, variant=value, aside=True)
        found.swings.append((each, sheet.add("swing", each.swing(), feature=name)))
    if not found.swings:
        return ""
    return (
        f"Partial dependence gives {count(min(options.curve_rows, len(study)))} each of up to {options.curve_points} "
        "common or rounded values in turn. Accumulated local effects (ALE) are added for a number whose rank has a "
        f"correlation ratio of {curves.CORRELATED} or more with another input."
    )
