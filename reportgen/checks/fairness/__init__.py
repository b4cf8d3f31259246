"""Does the model treat protected groups differently?"""

from __future__ import annotations

from itertools import combinations
from typing import TYPE_CHECKING, Annotated

from pydantic import BeforeValidator, Field

from reportgen.checks import outcomes
from reportgen.checks.base import MINOR_SHARE, Bound, Check, NotAssessed, Reading, Screen, Sheet
from reportgen.checks.fairness.comparison import Benchmarking, Comparer, Comparison
from reportgen.checks.fairness.definitions import DEFAULT_LIMITS, Definition, Name, chosen_definition, definitions_for
from reportgen.checks.fairness.metrics import METRICS
from reportgen.checks.fairness.section import fairness_section
from reportgen.spec.answers import Answer
from reportgen.spec.limits import CheckOptions
from reportgen.wording import in_sentence, quoted

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

MOST_INTERSECTIONS = 300
_SCREENED = (
    "demographic_parity",
    "equal_opportunity",
    "equalised_odds",
    "predictive_parity",
    "calibration",
    "error_parity",
)


def _either_spelling(name: object) -> object:
    return "equalised_odds" if name == "equalized_odds" else name


class FairnessOptions(CheckOptions):
    """Selection and error rates by protected group, judged against one definition."""

    definition: Annotated[Name | None, BeforeValidator(_either_spelling)] = None
    """The definition to judge by. It brings its default limits; without one the release goes to review."""
    rationale: Answer = None
    """Why this definition fits the decision. Markdown."""
    intersections: bool = True
    """Whether to compare the groups formed by each pair of attributes too."""
    benchmark_min_people: int = Field(30, ge=1)
    """Impact ratios divide by the highest selection rate among named groups with at least this many people."""
    benchmark_min_share: float = Field(0.02, ge=0, le=1)
    """The same, as a share of the data."""

    @property
    def benchmarking(self) -> Benchmarking:
        return Benchmarking(self.benchmark_min_people, self.benchmark_min_share)


def run(inputs: Inputs, options: FairnessOptions) -> Sheet:
    definitions, people = definitions_for(inputs.task), inputs.tally(inputs.test)
    chosen = chosen_definition(inputs.task, options.definition)
    if not inputs.attributes:
        raise NotAssessed("No protected attribute is named. Add `protected`.")
    if people.decision is None and people.score is None:
        raise NotAssessed("There is no model output to compare. Add `model`.")

    sheet = Sheet("fairness", METRICS, method=_METHOD.format(rule=options.benchmarking))
    comparisons = _compare(sheet, inputs, options)
    _set_limits(sheet, comparisons, definitions, chosen)
    _note_gaps(sheet, inputs, options, chosen)
    _note_absent_groups(sheet, inputs)
    sheet.sections.append(fairness_section(inputs, comparisons, definitions, chosen, options.rationale))
    return sheet


def _compare(sheet: Sheet, inputs: Inputs, options: FairnessOptions) -> list[Comparison]:
    comparer, comparisons = Comparer(sheet, inputs, options.benchmarking), []
    pairs = combinations(inputs.attributes, 2) if options.intersections else ()
    for attributes in [*combinations(inputs.attributes, 1), *pairs]:
        split = comparer.everyone.split(*attributes)
        name, is_single = split[0][0].attribute, len(attributes) == 1
        if len(split) > MOST_INTERSECTIONS:
            message = (
                f"{quoted(name)} has {len(split):,} groups, over the limit of {MOST_INTERSECTIONS}, so they "
                "were not compared."
            )
            sheet.cannot_assess("comparison", message, holds_release=False, dataset="test", attribute=name)
            continue
        if is_single and sum(group.is_named and group.rows >= inputs.min_people for group, _ in split) < 2:
            message = (
                f"{quoted(name)} has fewer than two named groups of {inputs.min_people} or more people, so there is "
                "nothing to compare. Add data, or merge values with `bins` or `recode`."
            )
            sheet.cannot_assess("comparison", message, dataset="test", attribute=name)
        comparisons += [comparer.compare(attributes, split, cut) for cut in inputs.task.cuts]
    return comparisons


def _set_limits(
    sheet: Sheet, comparisons: list[Comparison], definitions: dict[str, Definition], chosen: Definition | None
) -> None:
    """The chosen definition is judged. Under the others, only a gap beyond doubt is raised, as a concern."""
    screened = [definitions[name] for name in _SCREENED if name in definitions]
    for comparison in comparisons:
        for reading in (r for row in comparison.rows for r in row.readings.values() if not r.aside):
            metric, label = reading.key.metric, reading.key.label
            if chosen and chosen.covers(metric, label):
                sheet.limits.append(Bound(reading, *DEFAULT_LIMITS[metric]))
                continue
            # With two outcomes these two gaps mirror each other, and one finding is enough.
            is_mirror = metric == "tnr_gap" or (metric == "fpr_gap" and chosen and "tnr_gap" in chosen.metrics)
            if not is_mirror and (other := next((d for d in screened if d.covers(metric, label)), None)):
                advice = f"That is a stark gap under {in_sentence(other.title)}, on which no limit was set."
                sheet.screens.append(Screen(reading, *_stark(reading, comparison), advice))


def _stark(reading: Reading, comparison: Comparison) -> tuple[float | None, float | None]:
    """Beyond the default limit. Two attributes' gaps add up, so an intersection's may go twice as far."""
    low, high = DEFAULT_LIMITS[reading.key.metric]
    if reading.key.metric == "calibration_error":
        # A score that is equally miscalibrated for everyone is no gap between groups.
        usual = comparison.reference.get("calibration_error", reading.key.label) if comparison.reference else None
        return None, (high or 0) * (1 + comparison.is_intersection) + ((usual.value or 0) if usual else 1)
    if not comparison.is_intersection:
        return low, high
    low, high = (end and (end**2 if reading.metric.unit == "ratio" else 2 * end) for end in (low, high))
    return low, high


def _note_gaps(sheet: Sheet, inputs: Inputs, options: FairnessOptions, chosen: Definition | None) -> None:
    people, task = inputs.tally(inputs.test), inputs.task
    missing = []
    if task.cut.favourable is None:
        needs_it = options.definition == "demographic_parity" or task.kind != "multiclass"
        message = "Selection rates need to know which decision is good for the person. Set `data.favourable`."
        missing.append(("selection_rate", message, needs_it))
    if people.decision is None:
        message = (
            "The score has no cut-off, so there are no decisions to compare. Set `model.threshold` or `model.decision`."
        )
        missing.append(("decisions", message, options.definition != "calibration"))
    elif len(set(task.cut.is_favourable(people.decision) if task.cut.favourable else people.decision)) == 1:
        message = (
            "Everyone in the test table is on the same side of the decision, so equal rates show nothing. "
            "Check `model.threshold` or `model.decision`."
        )
        missing.append(("decisions", message, True))
    if options.definition == "equal_opportunity" and task.kind == "binary" and task.cut.favourable:
        positive = set(task.cut.positive)
        if set(task.cut.favourable) not in (positive, set(range(len(task.decisions))) - positive):
            message = (
                "Equal opportunity is about the favourable decision, but error rates divide the decisions elsewhere. "
                "Make `model.positive_decisions` the favourable decisions, or all the others."
            )
            missing.append(("opportunity", message, True))
    by_errors = options.definition not in (None, "demographic_parity")
    if people.label is None:
        missing.append(("error_rates", "Error rates by group need true outcomes. Set `data.target`.", by_errors))
    elif inputs.labels_are_selective:
        missing.append(
            ("error_rates", f"Error rates cannot be compared between groups: {outcomes.SELECTIVE}.", by_errors)
        )
    for metric, message, holds in missing:
        sheet.cannot_assess(metric, message, holds_release=holds, dataset="test")
    if chosen and not sheet.limits and not any(holds for _, _, holds in missing):
        message = f"{chosen.title} could not be measured from these inputs. Give the model's score, or choose another."
        sheet.cannot_assess("definition", message, dataset="test")


def _note_absent_groups(sheet: Sheet, inputs: Inputs) -> None:
    """A group that the test table lacks, or gives no weight, would otherwise go unjudged without a word."""
    tested = inputs.tally(inputs.test).groups
    for attribute in inputs.attributes:
        absent = set(range(len(attribute.groups) - 2)) - set(tested[attribute.name].tolist())
        for code in sorted(code for code in absent if attribute.shares[code]):
            message = (
                f"The test table has nobody with {attribute.describe(attribute.groups[code])}, or gives them no "
                "weight, so they were not compared. Add such people to it."
            )
            key = {"dataset": "test", "attribute": attribute.name, "group": attribute.groups[code]}
            sheet.cannot_assess("comparison", message, holds_release=attribute.shares[code] >= MINOR_SHARE, **key)


_METHOD = (
    "Rates have Wilson intervals, on Kish’s effective sample size where there are weights. Ratios and gaps have MOVER "
    "intervals. Gaps are a group’s figure minus the reference group’s. The impact ratio divides by the "
    "highest selection "
    "rate among named groups with at least {rule.people} people and {rule.share:.0%} of the data. Its p-value is from "
    "Fisher’s exact test (the normal test above 100,000 people) and is not adjusted for the number of groups. People "
    "without a known outcome count in selection rates. The default limits, 0.8 on ratios and 10 points on gaps, are "
    "screening conventions and not legal tests."
)

CHECK = Check("fairness", "Fairness between groups", FairnessOptions, METRICS, run)
