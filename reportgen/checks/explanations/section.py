"""The explanations check's part of the pack."""

from collections.abc import Iterator

import numpy as np

from reportgen.checks.base import Sheet, sentence
from reportgen.checks.explanations.measuring import Example, Measured
from reportgen.inputs.feature_values import spelt
from reportgen.results import Row, Section, Sentence, Table, row
from reportgen.spec.naming import called
from reportgen.stats.reasons import kept, leading
from reportgen.wording import figure, series

_TESTS = {
    ("stability", None): "Shapley values: reasons kept after a tiny change",
    ("stability", "seed"): "Shapley values: reasons kept with another random seed",
    ("faithfulness", None): "Shapley values: first reason borne out by the model",
    ("stability", "surrogate"): "Local surrogates: reasons kept after a tiny change",
    ("stability", "surrogate seed"): "Local surrogates: reasons kept with another random seed",
    ("fidelity", None): "Local surrogates: share of the model’s behaviour captured",
    ("agreement", None): "Reasons on which the two methods agree",
}


def write(sheet: Sheet, found: Measured) -> None:
    untried = [] if found.is_nudged else [("stability", None), ("stability", "surrogate")]
    tests = Table(
        "Tests of the reasons",
        ("Test", "Result"),
        tuple(row(name, found.readings[key].cell) for key, name in _TESTS.items() if key not in untried),
        "Shapley values are what a person is given. Local surrogates (LIME) are the second opinion."
        + (" This model’s Shapley values are exact, so no seed can change them." if found.is_exact else ""),
        (2, 1),
    )
    examples = Table(
        "Made-up typical cases",
        ("Case and score", "What raises it", "What lowers it", "Second method"),
        tuple(_example(found, example) for example in found.examples),
        f"The score is {found.study.output_name}. Each case has the middle or most common values of a fifth of people, "
        "taken in order of score. None is anyone’s record.",
        (2.8, 4, 4, 2.2),
    )
    sheet.sections.append(
        Section(
            id="explanations",
            chapter="dependence",
            check="explanations",
            title="Reasons for decisions",
            question="Can the reasons that would be given to a person be relied on?",
            answer=tuple(_answer(found)),
            blocks=(tests, examples) if examples.rows else (tests,),
            cannot_show=(
                "Whether people understand the reasons, or whether the reasons are good grounds for a decision."
            ),
            next_step="Read a few pages from `reportgen explain` as their recipient would, and word them in `columns`.",
        )
    )


def _answer(found: Measured) -> Iterator[Sentence]:
    for metric in ("stability", "faithfulness", "agreement"):
        reading = found.readings[metric, None]
        yield sentence(f"{reading.says}.", reading)
    if not found.is_nudged:
        yield Sentence("Tiny changes were not tried, because too few people have a number that allows one.")
    fidelity = found.readings["fidelity", None]
    if (fidelity.value or 0) < 0.5:
        yield sentence(f"The second method is only a rough guide: it captures {fidelity.text} of the model.", fidelity)


def _example(found: Measured, example: Example) -> Row:
    study, values = found.study, example.values
    marked = leading(values, found.reasons)
    strongest = [column for column in np.argsort(-np.abs(values), kind="stable") if marked[column]]

    def fact(column: int) -> str:
        feature = study.features[column]
        value = example.row[feature.name].iloc[0]
        is_showable = feature.is_number or feature.is_common(value)
        return (
            f"{called(found.spec, feature.name)} "
            f"({spelt(value, is_number=feature.is_number) if is_showable else 'a rare value'})"
        )

    raising, lowering = (series(fact(c) for c in strongest if sign * values[c] > 0) or "–" for sign in (1, -1))
    shared = round(float(kept(values, example.surrogate, found.reasons)) * len(strongest))
    score = figure(float(study.outputs_of(example.row)[0]), "share" if study.is_chance else "amount")
    return row(
        f"{example.name}: {score}", raising, lowering, f"Agrees on {shared} of {len(strongest)}" if strongest else "–"
    )
