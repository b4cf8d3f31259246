"""Put explanations to the test, on real people of whom only averages are kept."""

from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd

from reportgen.checks.base import NotAssessed, Reading, Screen, Sheet
from reportgen.checks.explanations import ExplanationsOptions, cases
from reportgen.checks.explanations.surrogates import fit_surrogates
from reportgen.inputs.bundle import Inputs
from reportgen.inputs.shapley import shapley
from reportgen.inputs.study import Study, study_of
from reportgen.spec.root import Spec
from reportgen.stats.estimates import Estimate, mean, undefined, wilson
from reportgen.stats.mass import Bools, Floats, Mass
from reportgen.stats.reasons import kept
from reportgen.wording import count, percent

_WALKS, _REPLACEMENTS = 64, 100
_WIDE, _CASES_IF_WIDE = 60, 30
_UNRELIABLE = 0.5


@dataclass(frozen=True)
class Example:
    name: str
    row: pd.DataFrame
    values: Floats
    surrogate: Floats


@dataclass(frozen=True)
class Measured:
    spec: Spec
    study: Study
    reasons: int
    is_exact: bool
    is_nudged: bool
    readings: dict[tuple[str, str | None], Reading]
    """By metric and variant."""
    examples: list[Example]


def measure(sheet: Sheet, inputs: Inputs, options: ExplanationsOptions) -> Measured:
    study, least = study_of(inputs), max(inputs.min_people, 2)
    if len(study) < least:
        raise NotAssessed(f"It needs at least {least} test rows.")
    if np.ptp(study.outputs) == 0:
        raise NotAssessed("The model gives everyone sampled the same score, so there is nothing to explain.")
    width, random = len(study.features), inputs.random("explanations")
    is_cut_down = width > _WIDE and "cases" not in options.model_fields_set
    people = min(max(_CASES_IF_WIDE if is_cut_down else options.cases, least), len(study))
    mass, reasons = study.people.mass[:people], min(3, (width + 1) // 2)

    picks = cases.nudged(study, people, random)
    is_moved = np.asarray((picks != np.arange(people)[:, None]).any(axis=1))
    names, typical = cases.typical(study)
    rows = pd.concat([study.probe.pool[:people], study.probe.frame(picks), typical], ignore_index=True)
    own, moved = slice(people), slice(people, 2 * people)
    first = shapley(study, rows, random, _WALKS)
    values = first.values
    again = shapley(study, rows[own], random, first.walks).values if first.walks else values[own]
    fits = fit_surrogates(study, rows, options.seeds, options.samples, random)
    surrogate = fits.effects.mean(axis=0)

    is_nudged = bool(is_moved.sum() >= least)

    def after_nudge(attributions: Floats) -> Estimate:
        if not is_nudged:
            return undefined("too few people have a number that can change by a tiny amount")
        return _share(kept(attributions[own], attributions[moved], reasons)[is_moved], mass[is_moved])

    reseeded = _share(kept(values[own], again, reasons), mass)
    refitted = np.mean([kept(a[own], b[own], reasons) for a, b in permutations(fits.effects, 2)], axis=0)
    estimates = {
        ("stability", None): after_nudge(values) if is_nudged else reseeded,
        ("stability", "seed"): reseeded,
        ("stability", "surrogate"): after_nudge(surrogate),
        ("stability", "surrogate seed"): _share(refitted, mass),
        ("faithfulness", None): _share(_is_borne_out(study, values[own], random).astype(float), mass),
        ("fidelity", None): mean(fits.fidelity[:, own].mean(axis=0), mass).map(lambda r: min(max(r, 0.0), 1.0)),
        ("agreement", None): _share(kept(values[own], surrogate[own], reasons), mass),
    }
    readings = {
        key: sheet.add(key[0], estimate, variant=key[1], aside=key[1] is not None, says=_says(key, estimate, is_nudged))
        for key, estimate in estimates.items()
    }
    advice = "Reasons given to a person could mislead them. Use a smoother model, or have someone review each one."
    sheet.screens += [Screen(readings[m, None], min=_UNRELIABLE, advice=advice) for m in ("stability", "faithfulness")]
    sheet.method = (
        f"Tested on {count(people)} from the test table. Shapley values, which `reportgen explain` uses, are "
        f"{first.method}. Local surrogates follow LIME: a ridge regression on {options.samples:,} made-up rows, with "
        f"numbers in quarters, fitted with {options.seeds} seeds and expressed against the average person. The "
        f"leading reasons are the {reasons} strongest, "
        f"less any under a tenth of the first. A tiny change adds normal noise of {cases.TINY:.0%} of its spread to "
        "each number but zero, and moves it to the nearest real value."
    )
    examples = [Example(n, rows[at : at + 1], values[at], surrogate[at]) for at, n in enumerate(names, 2 * people)]
    return Measured(inputs.spec, study, reasons, not first.walks, is_nudged, readings, examples)


def _says(key: tuple[str, str | None], estimate: Estimate, is_nudged: bool) -> str:
    share = percent(estimate.value or 0)
    occasion = "after a tiny change to their numbers" if is_nudged else "when worked out again"
    sayings: dict[tuple[str, str | None], str] = {
        ("stability", None): f"{share} of a person’s leading reasons stayed the same {occasion}",
        ("faithfulness", None): f"Replacing the first reason moved the score as it said for {share} of people",
        ("agreement", None): f"A second method gave {share} of the same reasons",
    }
    return sayings.get(key, "")


def _share(shares: Floats, mass: Mass) -> Estimate:
    """No quantity between 0 and 1 varies more than a yes or no does, so Wilson's interval is on the safe side."""
    return wilson(min(float(np.average(shares, weights=mass.w)), 1.0), mass.effective, mass.people)


def _is_borne_out(study: Study, values: Floats, random: np.random.Generator) -> Bools:
    """Whether giving each person other people's values of their first reason takes its effect away."""
    people = np.arange(len(values))
    strongest = np.abs(values).argmax(axis=1)
    picks = study.probe.unchanged(people.repeat(_REPLACEMENTS))
    picks[np.arange(len(picks)), strongest.repeat(_REPLACEMENTS)] = study.draw(len(picks), random)
    without = study.outputs_at(study.probe, picks).reshape(len(people), -1)
    effect = (study.outputs[people, None] - without).mean(axis=1)
    return np.asarray(effect * np.sign(values[people, strongest]) > 1e-9 * np.ptp(study.outputs))
