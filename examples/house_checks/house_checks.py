"""A check in a package of its own: how many people's scores lie close to the cut-off?"""

from pydantic import Field

from reportgen.plugin import (
    VALUE,
    Chart,
    Check,
    CheckOptions,
    CheckResult,
    Inputs,
    Metric,
    NotAssessed,
    Panel,
    Series,
    rate,
)

METRICS = {"close_share": Metric("Close calls", "share", "The share of people whose score is near the cut-off.")}


class CloseCallOptions(CheckOptions):
    """How many decisions a small change in the score would reverse."""

    margin: float = Field(0.02, gt=0)
    """How near the cut-off a score must be."""


def run(result: CheckResult, inputs: Inputs, options: CloseCallOptions) -> None:
    people, model = inputs.sample(inputs.test, 100_000), inputs.spec.model
    if people.score is None or model is None or model.threshold is None:
        raise NotAssessed("It needs a score and `model.threshold`.")
    is_close = abs(people.score - model.threshold) <= options.margin
    everyone = result.add("close_share", rate(is_close, people.weights), says=f"{VALUE} of decisions were close calls")
    result.limit(everyone, max=0.2)
    points = []
    for group, inside in inputs.every_group(inputs.test, people):
        share = rate(is_close[inside], people.weights[inside])
        found = result.add("close_share", share, group=group, says=f"{VALUE} of {group.who} were close calls")
        points.append(found.point(group.who))
    panel = Panel("dots", (Series("", tuple(points)),), unit="share")
    result.section(
        "How many decisions would a small change in the score reverse?",
        [everyone.sentence()],
        [Chart("Close calls by group", "Bars are intervals.", (panel,))],
        cannot_show="Whether those decisions were right.",
        next_step="Have a person review the close calls.",
    )
    result.method = f"A close call is a score within {options.margin:g} of the cut-off, among 100,000 rows at most."


CLOSE_CALLS = Check("close_calls", "Close calls", "monitoring", METRICS, CloseCallOptions, run)
