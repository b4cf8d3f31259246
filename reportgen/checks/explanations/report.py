from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.analysis.perturbation import background_of
from reportgen.analysis.shapley import Shapley, kept, leading
from reportgen.checks.explanations import ExplanationsOptions
from reportgen.core.phrases import output_name, shapley_method
from reportgen.core.result import VALUE, CheckResult, sentence
from reportgen.data import Inputs
from reportgen.data.features import spelt
from reportgen.results import Row, Sentence, Table, row
from reportgen.stats.weights import Floats
from reportgen.text.words import count, figure, series

TINY = 0.05
TYPICAL = {"Lowest fifth": (0.0, 0.2), "Middle fifth": (0.4, 0.6), "Highest fifth": (0.8, 1.0)}
SAME_SCORE = "The model gives everyone sampled the same score, so there is nothing to explain."
NO_NUMBERS = "too few people have a number that can change by a tiny amount"
ADVICE = "Reasons given to a person could mislead them. Use a smoother model, or have someone review each one."

_TESTS = {
    ("stability", None): "Shapley values: reasons kept after a tiny change",
    ("stability", "seed"): "Shapley values: reasons kept with another random seed",
    ("faithfulness", None): "Shapley values: first reason borne out by the model",
    ("stability", "surrogate"): "Local surrogates: reasons kept after a tiny change",
    ("stability", "surrogate seed"): "Local surrogates: reasons kept with another random seed",
    ("fidelity", None): "Local surrogates: share of the model’s behaviour captured",
    ("agreement", None): "Reasons on which the two methods agree",
}


@dataclass(frozen=True)
class Example:
    name: str
    row: pd.DataFrame
    values: Floats
    surrogate: Floats


def says(metric: str, *, is_nudged: bool) -> str:
    occasion = "after a tiny change to their numbers" if is_nudged else "when worked out again"
    return {
        "stability": f"{VALUE} of a person’s leading reasons stayed the same {occasion}",
        "faithfulness": f"Replacing the first reason moved the score as it said for {VALUE} of people",
        "agreement": f"A second method gave {VALUE} of the same reasons",
    }.get(metric, "")


def write(
    result: CheckResult,
    inputs: Inputs,
    options: ExplanationsOptions,
    shapley: Shapley,
    reasons: int,
    examples: Sequence[Example],
) -> None:
    """Each person has so many leading `reasons`."""
    found = {(each.key.metric, each.key.variant): each for each in result.measurements}
    background = background_of(inputs)
    is_nudged, fidelity = found["stability", "surrogate"].value is not None, found["fidelity", None]
    answer: list[Sentence | str] = [
        found[metric, None].sentence() for metric in ("stability", "faithfulness", "agreement")
    ]
    answer += ["Tiny changes were not tried, because too few people have a number that allows one."] * (not is_nudged)
    if (fidelity.value or 0) < 0.5:
        answer.append(
            sentence(f"The second method is only a rough guide: it captures {fidelity.text} of the model.", fidelity)
        )
    untried = [] if is_nudged else [("stability", None), ("stability", "surrogate")]
    note = "Shapley values are what a person is given. Local surrogates (LIME) are the second opinion."
    note += " This model’s Shapley values are exact, so no seed can change them." * (not shapley.walks)
    rows = tuple(row(name, found[key].cell) for key, name in _TESTS.items() if key not in untried)
    tests = Table("Tests of the reasons", ("Test", "Result"), rows, note, (2, 1))
    cases = Table(
        "Made-up typical cases",
        ("Case and score", "What raises it", "What lowers it", "Second method"),
        tuple(_example(inputs, example, reasons) for example in examples),
        f"The score is the {output_name(background.predictor)}. Each case has the middle or most common values of a "
        "fifth of people, taken in order of score. None is anyone’s record.",
        (2.8, 4, 4, 2.2),
    )
    result.section(
        "Can the reasons that would be given to a person be relied on?",
        answer,
        (tests, cases) if examples else (tests,),
        cannot_show="Whether people understand the reasons, or whether the reasons are good grounds for a decision.",
        next_step="Read a few pages from `reportgen explain` as their recipient would, and word them in `columns`.",
    )
    result.method = (
        f"Tested on {count(fidelity.estimate.n)} from the test table. Shapley values, which `reportgen explain` uses, "
        f"are {shapley_method(shapley.scale, shapley.walks)}. Local surrogates follow LIME: a ridge regression on "
        f"{options.samples:,} made-up rows, with numbers in quarters, fitted with {options.seeds} seeds and expressed "
        f"against the average person. The leading reasons are the {reasons} strongest, less any under a tenth of the "
        f"first. A tiny change adds normal noise of {TINY:.0%} of its spread to each number but zero, and moves it to "
        "the nearest real value."
    )


def _example(inputs: Inputs, example: Example, reasons: int) -> Row:
    background, values = background_of(inputs), example.values
    marked = leading(values, reasons)
    strongest = [column for column in np.argsort(-np.abs(values), kind="stable") if marked[column]]

    def fact(column: int) -> str:
        feature = background.features[column]
        value = example.row[feature.name].iloc[0]
        is_showable = feature.is_number or feature.is_common(value)
        shown = spelt(value, is_number=feature.is_number) if is_showable else "a rare value"
        return f"{inputs.spec.called(feature.name)} ({shown})"

    raising, lowering = (series(fact(c) for c in strongest if sign * values[c] > 0) or "–" for sign in (1, -1))
    shared = round(float(kept(values, example.surrogate, reasons)) * len(strongest))
    score = figure(float(background.outputs_of(example.row)[0]), "share" if background.is_chance else "amount")
    return row(
        f"{example.name}: {score}", raising, lowering, f"Agrees on {shared} of {len(strongest)}" if strongest else "–"
    )
