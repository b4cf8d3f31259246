"""Put explanations to the test, on real people of whom only averages are kept."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd

from reportgen.analysis.lime import fit_surrogates
from reportgen.analysis.perturbation import Background, Change, background_of, jittered
from reportgen.analysis.shapley import kept, shapley
from reportgen.checks.explanations import ExplanationsOptions, report
from reportgen.checks.explanations.report import TINY, TYPICAL, Example
from reportgen.core.result import CheckResult
from reportgen.data import Inputs
from reportgen.data.features import with_values
from reportgen.errors import NotAssessed
from reportgen.stats.estimates import Estimate, mean, mean_share, undefined
from reportgen.stats.weights import Bools, Floats, Ints

_WALKS, _REPLACEMENTS = 64, 100
_WIDE, _CASES_IF_WIDE = 60, 30
_UNRELIABLE = 0.5


def run(result: CheckResult, inputs: Inputs, options: ExplanationsOptions) -> None:
    background, least, random = background_of(inputs), max(inputs.min_people, 2), inputs.random("explanations")
    if np.ptp(background.outputs) == 0:
        raise NotAssessed(report.SAME_SCORE)
    width, probe = len(background.features), background.probe
    is_cut_down = width > _WIDE and "cases" not in options.model_fields_set
    people = min(max(_CASES_IF_WIDE if is_cut_down else options.cases, least), len(background))
    weights, reasons = background.people.weights[:people], min(3, (width + 1) // 2)
    picks = probe.picks(np.arange(people), dict(_nudges(background, people, random)))
    names, typical = _typical(background)
    is_moved = np.asarray((picks != np.arange(people)[:, None]).any(axis=1))
    rows = pd.concat([probe.pool[:people], probe.frame(picks), typical], ignore_index=True)
    own, moved, is_nudged = slice(people), slice(people, 2 * people), bool(is_moved.sum() >= least)

    first = shapley(background, rows, random, _WALKS)
    values = first.values
    again = shapley(background, rows[own], random, first.walks).values if first.walks else values[own]
    fits = fit_surrogates(background, rows, options.seeds, options.samples, random)
    surrogate = fits.effects.mean(axis=0)

    def after_nudge(attributions: Floats) -> Estimate:
        if not is_nudged:
            return undefined(report.NO_NUMBERS)
        return mean_share(kept(attributions[own], attributions[moved], reasons)[is_moved], weights[is_moved])

    reseeded = mean_share(kept(values[own], again, reasons), weights)
    refitted = np.mean([kept(a[own], b[own], reasons) for a, b in permutations(fits.effects, 2)], axis=0)
    for metric, variant, estimate in (
        ("stability", None, after_nudge(values) if is_nudged else reseeded),
        ("stability", "seed", reseeded),
        ("stability", "surrogate", after_nudge(surrogate)),
        ("stability", "surrogate seed", mean_share(refitted, weights)),
        ("faithfulness", None, mean_share(_is_borne_out(background, values[own], random).astype(float), weights)),
        ("fidelity", None, mean(fits.fidelity[:, own].mean(axis=0), weights).map(lambda r: min(max(r, 0.0), 1.0))),
        ("agreement", None, mean_share(kept(values[own], surrogate[own], reasons), weights)),
    ):
        says = "" if variant else report.says(metric, is_nudged=is_nudged)
        found = result.add(metric, estimate, variant=variant, aside=bool(variant), says=says)
        if not variant and metric in ("stability", "faithfulness"):
            result.alert(found, report.ADVICE, min=_UNRELIABLE)
    examples = [Example(n, rows[at : at + 1], values[at], surrogate[at]) for at, n in enumerate(names, 2 * people)]
    report.write(result, inputs, options, first, reasons, examples)


def _nudges(background: Background, people: int, random: np.random.Generator) -> Iterator[tuple[int, Ints]]:
    """Donors that move each number to a real value close by. Categories and blanks have no tiny change."""
    for column, feature in enumerate(background.features):
        if feature.is_number:
            near = jittered(feature.numbers, TINY, random, people)
            yield column, np.where(feature.codes[near] != feature.codes[:people], near, np.arange(people))


def _typical(background: Background) -> tuple[list[str], pd.DataFrame]:
    """A made-up person for each of some bands of scores, from the band's middle or most frequent values."""
    order = np.argsort(background.outputs, kind="stable")
    bands = {name: order[round(low * len(order)) : round(high * len(order))] for name, (low, high) in TYPICAL.items()}
    bands = {name: rows for name, rows in bands.items() if len(rows) >= max(background.least, 5)}
    values = {feature.name: [feature.typical(rows) for rows in bands.values()] for feature in background.features}
    return list(bands), with_values(background.probe.pool[:1], values)[1:].reset_index(drop=True)


def _is_borne_out(background: Background, values: Floats, random: np.random.Generator) -> Bools:
    """Whether giving each person other people's values of their first reason takes its effect away."""
    people = np.arange(len(values))
    strongest = np.abs(values).argmax(axis=1)
    rows, columns = people.repeat(_REPLACEMENTS), strongest.repeat(_REPLACEMENTS)
    (without,) = background.outputs_after([Change.one_each(rows, columns, background.draw(len(rows), random))])
    effect = (background.outputs[people, None] - without.reshape(len(people), -1)).mean(axis=1)
    return np.asarray(effect * np.sign(values[people, strongest]) > 1e-9 * np.ptp(background.outputs))
