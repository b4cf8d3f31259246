"""Do decisions survive small errors in the inputs, and can people game them?"""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from reportgen.checks.base import Check, NotAssessed, Screen, Sheet
from reportgen.checks.deciding import decisions_of
from reportgen.checks.robustness import faults, gaming
from reportgen.checks.robustness.section import METRICS, record, robustness_section, unsteady_sheet
from reportgen.spec.base import Column, OneOrMore
from reportgen.spec.limits import CheckOptions
from reportgen.wording import count

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

USUAL_NOISE = 0.05
UNSTABLE = 0.2


class RobustnessOptions(CheckOptions):
    """Decisions that change under noise, blanks and unseen categories, and refusals that people could overturn."""

    noise: float = Field(USUAL_NOISE, gt=0, le=1)
    """The typical error in a number, as a share of its column's spread."""
    exact: OneOrMore[Column] = Field(default_factory=list)
    """Numeric inputs that get no noise, such as codes. Those that the model is known to read as categories get none."""
    sample: int = Field(3000, ge=10, le=100_000)
    """The most test rows to try."""


def run(inputs: Inputs, options: RobustnessOptions) -> Sheet:
    predictor = inputs.predictor
    if inputs.audited and inputs.audited.unsteadiness:
        return unsteady_sheet(inputs.audited.unsteadiness)
    if predictor is None:
        raise NotAssessed("Trying other inputs needs the model itself. Set `model.path` or `model.call`.")
    people = inputs.sample(inputs.test, options.sample)
    frame = people.frame[list(predictor.features)]
    bench = faults.Bench(predictor, frame, decisions_of(predictor, frame), inputs.random("robustness"))
    exact = {*options.exact, *predictor.model.categorical}
    trials = [bench.noise(options.noise, exact), bench.blanks(), bench.unseen(), gaming.search(bench, inputs)]

    sheet = Sheet("robustness", METRICS, method=_METHOD.format(people=count(len(people)), noise=options.noise * 100))
    results = [record(sheet, inputs, people, trial) for trial in trials]
    if results[0].overall and options.noise <= USUAL_NOISE:
        advice = "Decisions that turn on errors this small are close to arbitrary. Smooth or simplify the model."
        sheet.screens.append(Screen(results[0].overall, max=UNSTABLE, advice=advice))
    sheet.sections.append(robustness_section(inputs, results))
    return sheet


_METHOD = (
    "Tried on a seeded sample of {people} from the test table, against the model’s own decision on the unchanged row. "
    "Noise is normal, at {noise:g}% of each numeric input’s spread, in all of them at once; each result moves to the "
    "nearest real value, and zeros stay. Blanks and unseen categories go into one input per person, drawn from at most "
    f"{faults.MOST_INPUTS} inputs, or fewer if the model rejects the first few. Gaming is a stepwise search, for "
    f"at most {gaming.MOST_PEOPLE:,} of those refused, "
    "over common categories and numbers from the 1st to the 99th percentile. Intervals are Wilson’s."
)

CHECK = Check("robustness", "Robustness and gaming", RobustnessOptions, METRICS, run)
