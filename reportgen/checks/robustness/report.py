from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from reportgen.checks.robustness import GAMING
from reportgen.core.result import VALUE, CheckResult, Measurement, sentence
from reportgen.data import Group, Inputs
from reportgen.results import Chart, Panel, Sentence, Series
from reportgen.stats.weights import Bools, Ints
from reportgen.text.words import capital, count, in_sentence, series

# Each trial's panel title, its result in words, and the fault for a model that rejects it.
_WORDS = {
    "noise_flip_rate": ("Small errors", "Small errors in the numbers changed {} of decisions", ""),
    "blank_flip_rate": ("One blank input", "One blank input changed {} of decisions", "A blank"),
    "unseen_flip_rate": ("One new category", "One new category changed {} of decisions", "A new category"),
    GAMING: ("Refusals overturned", "Of those refused, {} could win by changing only what is theirs to change", ""),
}
_CAUSES = dict(zip(_WORDS, ("small errors", "blanks", "new categories", "gaming"), strict=True))
_MOST_ROWS = 14
NO_MODEL = "Trying other inputs needs the model itself. Set `model.path` or `model.call`."
ARBITRARY = "Decisions that turn on errors this small are close to arbitrary. Smooth or simplify the model."
ONE_RUN = "The pack’s other figures are of one run, and the effect of each input was not assessed."
UNSTEADY = "{}. That was so for " + VALUE + " of those tried"
NO_NUMBER = "No input is a number that noise of this size would move."
FAILS_ON_NOISE = "The model stops with an error on slightly changed numbers."
FAILS_ON_FAULTS = "The model stops with an error on some people’s faulty inputs."
FAILS_ON_CHANGES = "The model stops with an error on changed inputs, so gaming was not measured."
NO_CHANGE = "Gaming was not tried. Say what people can change, with `change` under `columns`."
NO_FAVOURABLE = "Gaming was not tried. Say which decision people want, with `data.favourable`."
ALL_FIXED = "No input is declared as one that people can change, so gaming was not tried."
NOBODY_REFUSED = "Nobody in the sample was refused, so gaming was not tried."

MOST_INPUTS = 50

MOST_GAMED = 1000


@dataclass(frozen=True)
class Trial:
    metric: str
    rows: Ints = field(default_factory=lambda: np.empty(0, np.int64))
    """The people tried, by position in the sample."""
    changed: Bools = field(default_factory=lambda: np.empty(0, bool))
    by_input: dict[str, Bools] = field(default_factory=dict)
    """Each input alone, for the first of `rows`."""
    rejected: tuple[str, ...] = ()
    """The inputs in which the fault stops the model, or for gaming, those that could not be searched."""
    why_not: str = ""
    """A sentence, if there was nothing to try."""


@dataclass
class Tried:
    trial: Trial
    overall: Measurement | None = None
    groups: list[Measurement] = field(default_factory=list)
    by_input: list[Measurement] = field(default_factory=list)
    stands_out: Measurement | None = None
    """The group that is most clearly affected more than everyone else, if one is."""


def says(metric: str, group: Group | None = None) -> str:
    words = _WORDS[metric][1].format(VALUE)
    return f"Among {group.who}, {in_sentence(words)}" if group else words


def write_unsteady(result: CheckResult, share: Measurement, why: str) -> None:
    tried = count(share.estimate.n, "test row")
    result.method = f"{tried} were scored twice, and then in two batches of high and low scores."
    result.section(
        "Does the same case always get the same result?",
        [share.sentence(otherwise=f"{why}.")],
        cannot_show="What errors, blanks or gaming would change, since results change without them.",
        next_step="Decide whether like cases may get different results. To assess each input, audit a function that "
        "gives each person one score, such as their chance of the decision.",
        title="Robustness",
    )


def write(result: CheckResult, inputs: Inputs, results: Sequence[Tried], people: int, noise: float) -> None:
    gamed = results[-1].overall is not None
    result.section(
        "Do decisions survive small errors in the inputs, and could people game them?",
        (*(each for tried in results for each in _sentences(inputs, tried)), *_uneven(results)),
        _chart(inputs, results),
        cannot_show="How often such errors really happen, or what a determined attacker could do."
        + gamed * " The search can miss ways to win, and cannot tell a trick from a real improvement.",
        next_step="Check inputs before scoring, and send rows with blanks or new categories to a person."
        + gamed * " Ask for proof of the inputs that people can change.",
    )
    result.method = (
        f"Tried on a seeded sample of {count(people)} from the test table, against the model’s own decision on the "
        f"unchanged row. Noise is normal, at {noise * 100:g}% of each numeric input’s spread, in all of them at once; "
        "each result moves to the nearest real value, and zeros stay. Blanks and unseen categories go into one input "
        f"per person, drawn from at most {MOST_INPUTS} inputs, or fewer if the model rejects the first few. Gaming is "
        f"a stepwise search, for at most {MOST_GAMED:,} of those refused, over common categories and numbers from the "
        "1st to the 99th percentile. Intervals are Wilson’s."
    )


def _sentences(inputs: Inputs, result: Tried) -> Iterator[Sentence]:
    trial, overall = result.trial, result.overall
    if trial.why_not:
        yield Sentence(trial.why_not)
    if overall:
        top = max(result.by_input, key=lambda measurement: measurement.value or 0, default=None)
        detail = ""
        if top and top.value and len(result.by_input) > 1:
            name = inputs.called(top.key.feature)
            detail = f" ({top.text} through {name} alone)" if trial.metric == GAMING else f" ({top.text} for {name})"
        cites = [overall, top] if top and detail else [overall]
        yield sentence(
            f"{overall.said()}{detail}.", *cites, otherwise=f"{overall.metric.title}: too few people to show."
        )
    if trial.rejected:
        names = series([inputs.called(name) for name in trial.rejected], "or", most=2)
        if trial.metric == GAMING:
            yield Sentence(f"No change was tried in {names}, whose values have no order to go up or down in.")
        else:
            where = names if len(trial.rejected) <= 3 else f"any of {count(len(trial.rejected), 'input')} tried"
            rest = "; those cases are not counted" if overall else ""
            yield Sentence(f"{_WORDS[trial.metric][2]} in {where} stops the model with an error{rest}.")


def _uneven(results: Sequence[Tried]) -> Iterator[Sentence]:
    found = [(result.trial.metric, result.stands_out) for result in results if result.stands_out]
    faults: dict[str, list[str]] = {}
    for metric, measurement in found:
        faults.setdefault(measurement.group.who if measurement.group else "", []).append(_CAUSES[metric])
    for who, causes in faults.items():
        text = f"Decisions about {who} change clearly more often than others’ under {series(causes)}."
        yield sentence(text, *(measurement for _, measurement in found))


def _chart(inputs: Inputs, results: Sequence[Tried]) -> Iterator[Chart]:
    tried = [result for result in results if result.overall]
    if not tried:
        return

    def name(measurement: Measurement) -> str:
        key = measurement.key
        return f"{capital(inputs.spec.called(key.attribute))}: {key.group}" if key.group else "Everyone"

    groups = tried[0].groups
    largest = sorted(groups, key=lambda measurement: -(measurement.group.people if measurement.group else 0))[
        :_MOST_ROWS
    ]
    shown = {"Everyone", *map(name, largest), *(name(m.stands_out) for m in tried if m.stands_out)}
    panels = []
    for result in tried:
        points = tuple(m.point(name(m)) for m in (result.overall, *result.groups) if m and name(m) in shown)
        panels.append(Panel("dots", (Series("", points),), _WORDS[result.trial.metric][0], "share"))
    caption = "The share whose decision changed, with 95% intervals. Further left is steadier."
    caption += " The largest groups are shown; measures.csv has them all." if len(groups) > _MOST_ROWS else ""
    yield Chart("Decisions that change", caption, tuple(panels))
