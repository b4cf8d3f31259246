from collections.abc import Iterator, Sequence

from reportgen.checks.individual_fairness import IndividualFairnessOptions
from reportgen.core.phrases import receives
from reportgen.core.result import VALUE, CheckResult, Measurement, sentence
from reportgen.data import Inputs
from reportgen.data.groups import Group
from reportgen.data.task import Cut
from reportgen.results import Sentence, Table, row
from reportgen.text.words import count, series

MOST_ALTERNATIVES = 10
NO_DECISIONS = "It needs the model’s decisions. Add {}."
CONSISTENT = f"People got the same decision as those most like them {VALUE} of the time"
NOT_RECEIVED = "The model does not receive {}, so changing it alone changes no decision"
ADVICE = "People who differ in nothing else are treated differently. Remove the input, or record why it is permitted."
ALL_PROTECTED = "every input is protected"
ONE_GROUP = "the sample has no second group"
NO_CUT_OFF = "the model gives only a score, and the spec has no `model.threshold`"


def why_not_flipped(inputs: Inputs) -> str:
    if inputs.predictor:
        return "the model’s inputs are not known"
    return "the model’s results change by themselves" if inputs.audited else "the model cannot be called"


def flipped(inputs: Inputs, attribute: str) -> tuple[str, str]:
    """The flip rate's sentence, and its gist."""
    opening = f"{receives(inputs, attribute)}, and changing only that changes the decision for"
    return f"{opening} {VALUE} of people", f"{opening} some people"


def reversed_for(cut: Cut, group: Group) -> str:
    return f"of {group.who} who would be {cut.refused}, {VALUE} would be {cut.selected} in another group"


def untried(inputs: Inputs, attribute: str, why: str) -> str:
    return f"{receives(inputs, attribute)}. Whether that changes decisions could not be tried: {why}."


def write(result: CheckResult, inputs: Inputs, options: IndividualFairnessOptions, alike: int, pool: int) -> None:
    """People are compared on `alike` columns, with their neighbours among `pool` people."""
    (consistency,), (chance,) = result.find("consistency", group=None), result.find("chance_consistency")
    flips, named = result.find("flip_rate", group=None), series(map(inputs.called, options.similar_on or ()))
    tried, usual = [each for each in flips if each.estimate.bounds], "every unprotected input, all counting equally"
    if not inputs.knows_features:
        usual = "every unprotected column that does not restate the model’s output, since its inputs are not known"
    distance = f"“Most like” means the nearest {count(options.neighbours)} on {named or usual}."
    result.section(
        "Are people who are alike treated alike?",
        _answer(inputs, consistency, chance, flips),
        (*[distance] * (consistency.value is not None), *([_table(result, inputs, tried)] if tried else [])),
        cannot_show="Whether these people are alike in the ways that ought to count. Changing one input misses the "
        "effect of any other input that stands in for it.",
        next_step="Find out whether the law allows each protected input in this decision, and try the model without it."
        if any(each.value for each in tried)
        else "Agree which columns make two cases alike, and list them in `checks.individual_fairness.similar_on`.",
        title="Like cases",
        id="individual-fairness",
    )
    result.method = (
        f"Each of {count(chance.estimate.n, 'sampled person', 'sampled people')} is compared with the nearest "
        f"{options.neighbours} among {pool:,}. The distance is Gower’s on ranks over "
        f"{named or count(alike, 'unprotected column')}: a number adds the gap in percentile, and a different "
        "category adds 100. For flips, a protected input and its recoded forms are set in turn to real values from "
        "each other group (the "
        f"{MOST_ALTERNATIVES} largest at most). Intervals are Wilson’s; for consistency, on half the people, because "
        "they share neighbours."
    )


def _answer(
    inputs: Inputs, consistency: Measurement, chance: Measurement, flips: Sequence[Measurement]
) -> Iterator[Sentence | str]:
    if consistency.value is None:
        yield "Every input is protected, so there is nothing else on which people could be alike."
    else:
        yield sentence(
            f"{consistency.said()}, against {chance.text} for two people picked at random.", consistency, chance
        )
    names = {each: inputs.called(each.key.attribute) for each in flips}
    for each in sorted((each for each in flips if each.estimate.bounds), key=lambda each: -(each.value or 0))[:3]:
        unmoved = sentence(f"Changing only {names[each]} changed no decision in the sample.", each)
        yield each.sentence() if each.value else unmoved
    if unused := [names[each] for each in flips if each.value is not None and not each.estimate.bounds]:
        verb = "does not receive" if inputs.audited else "is declared not to receive"
        yield f"The model {verb} {series(unused, 'or')}, so changing only that flips no decision."
    if untried := [each for each in flips if each.value is None]:
        why = series(dict.fromkeys(str(each.estimate.why) for each in untried))
        yield f"Changing only {series((names[each] for each in untried), 'or')} was not tried: {why}."


def _table(result: CheckResult, inputs: Inputs, flips: Sequence[Measurement]) -> Table:
    rows = []
    for each in flips:
        denied = result.find("denied_rate", attribute=each.key.attribute, group=None)
        rows.append(row(inputs.spec.called(each.key.attribute), each.cell, *(found.cell for found in denied)))
    heads = ("Input changed", "Decision changes", f"Would be {inputs.task.cut.selected} only in another group")
    size = len(rows[0])
    return Table(
        "When only a protected input changes", heads[:size], tuple(rows), "Shares of all people.", (1, 2, 2)[:size]
    )
