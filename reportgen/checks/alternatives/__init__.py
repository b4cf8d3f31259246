"""Is there a less discriminatory way to decide, and what would it cost?"""

from __future__ import annotations

from typing import TYPE_CHECKING, get_args

from pydantic import Field

from reportgen.checks.alternatives import cutoffs, retraining
from reportgen.checks.alternatives.comparing import METRICS, Comparer, Way
from reportgen.checks.alternatives.retraining import Method, Search
from reportgen.checks.alternatives.section import Page
from reportgen.checks.alternatives.yardstick import Yardstick, definition_for
from reportgen.checks.base import Check, NotAssessed, Sheet
from reportgen.checks.deciding import attributes_named
from reportgen.errors import InputError, Problem, listing
from reportgen.spec.base import Column, OneOrMore, Text
from reportgen.spec.limits import CheckOptions
from reportgen.wording import quoted

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

_TEST_ROWS = 100_000


class AlternativesOptions(CheckOptions):
    """The fairness gap and accuracy at other cut-offs and, on request, for retrained copies of the model."""

    attribute: Text | None = None
    """The protected attribute whose gap is to be narrowed. By default, the one with the widest gap."""
    max_cost: float = Field(0.02, ge=0, le=1)
    """The most accuracy that an alternative may lose and still be chosen: 0.02 is 2 points."""
    refit: bool = False
    """Whether to train copies of the model, up to eight of them. It needs `data.train`."""
    methods: OneOrMore[Method] = Field(default_factory=lambda: list(get_args(Method)), min_length=1)
    """The ways of retraining to try."""
    proxies: OneOrMore[Column] | None = None
    """The inputs to drop as proxies. By default, up to three that are most strongly tied to the attribute."""
    sample: int = Field(50_000, ge=200, le=1_000_000)
    """The most training rows to use. A quarter of them are held back to choose on."""


def run(inputs: Inputs, options: AlternativesOptions) -> Sheet:
    people, wanted = inputs.tally(inputs.test), attributes_named(inputs, options.attribute, "alternatives")
    if not wanted:
        raise NotAssessed("No protected attribute is named. Add `protected`.")
    if people.decision is None:
        raise NotAssessed("There are no decisions to improve on. Set `model.threshold` or `model.decision`.")
    if not inputs.task.cut.favourable:
        raise NotAssessed("It needs to know which decision is good for the person. Set `data.favourable`.")
    if people.score is None and not options.refit:
        raise NotAssessed("There is no score to cut elsewhere. Give one, or set `checks.alternatives.refit: true`.")
    if strangers := [name for name in options.proxies or () if name not in inputs.features]:
        message = f"The model does not take {listing(strangers)}. Its inputs are {listing(inputs.features)}."
        raise InputError(Problem(message, ("checks", "alternatives", "proxies")))
    definition, audited = definition_for(inputs), inputs.task.cut.is_favourable(people.decision)
    sticks = [stick for each in inputs.attributes if (stick := Yardstick.of(inputs, each, definition))]
    candidates = [stick for stick in sticks if stick.attribute in wanted]
    if not candidates:
        raise NotAssessed("No two groups are large enough to compare. Add data, or merge groups.")
    stick = max(candidates, key=lambda each: each.certain(each.gap(people, audited), worse=True))
    others = [each for each in sticks if each is not stick]

    sheet = Sheet("alternatives", METRICS, method=_METHOD + options.refit * _REFITTING)
    comparer = Comparer(sheet, stick, people)
    now, swept = comparer.audited(), cutoffs.sweep(comparer)
    best = _best(stick, list(swept.values()), options.max_cost)
    if best:
        comparer.look_elsewhere(best, others, len(swept))
    search = _retrain(sheet, stick, others, list(swept), options) if options.refit else None
    sheet.sections.append(Page(stick, definition, options.max_cost, now, list(swept.values()), best, search).section())
    return sheet


def _best(stick: Yardstick, ways: list[Way], max_cost: float) -> Way | None:
    def is_worthwhile(way: Way) -> bool:
        change, cost = way.gap_change, way.accuracy_change
        if change is None or cost is None or cost.value is None:
            return False
        return cost.value >= -max_cost and stick.certain(change.estimate) > 0

    # Selecting everyone closes any gap, so the smallest move that is enough comes first. `ways` are nearest first.
    worthwhile = list(filter(is_worthwhile, ways))
    enough = [way for way in worthwhile if stick.meets_usual_mark(way.gap.value)]
    return max(enough[:1] or worthwhile, key=lambda way: stick.better * (way.gap.value or 0), default=None)


def _retrain(
    sheet: Sheet, stick: Yardstick, others: list[Yardstick], shown: list[cutoffs.CutOff], options: AlternativesOptions
) -> Search | None:
    inputs = stick.inputs
    # A sample of nearly everyone would give back the few who are left out of it.
    people = inputs.sample(inputs.test, _TEST_ROWS if inputs.test.rows > 2 * _TEST_ROWS else 2 * _TEST_ROWS)
    comparer = Comparer(sheet, stick, people, [cutoff.selects(people) for cutoff in shown])
    try:
        search = retraining.search(comparer, options.methods, options.proxies, options.max_cost, options.sample)
    except NotAssessed as lack:
        sheet.cannot_assess("refit", f"No retrained model was tried. {lack}", holds_release=False)
        return None
    for name, reason in search.failures.items():
        sheet.cannot_assess("refit", f"{quoted(name)} was not tried. {reason}", holds_release=False, variant=name)
    if search.chosen:
        comparer.look_elsewhere(search.chosen, others, 1)
    return search


_METHOD = (
    "The gap is the worst among the groups large enough to be a benchmark, and its interval holds for all of them at "
    "once. Each cut-off applies to everyone alike. Changes are paired, with a Bayesian bootstrap on the test counts; "
    "those for cut-offs are widened for the number tried, since the best is picked on the same rows."
)
_REFITTING = (
    " Retrained copies keep the model’s settings and cut-off, except that those with an outcome topped up are "
    "cut to select as many people as an unchanged copy. The one with the narrowest gap within the "
    "allowed cost is "
    f"chosen on held-back training rows, then measured on at most {2 * _TEST_ROWS:,} test rows."
)

CHECK = Check("alternatives", "Less discriminatory alternatives", AlternativesOptions, METRICS, run)
