from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from reportgen.core.limits import clear
from reportgen.core.result import VALUE, CheckResult, Measurement, sentence
from reportgen.data import Inputs
from reportgen.results import Sentence, Table, row
from reportgen.stats.ranking import CHANCE
from reportgen.text.words import capital, count, series

MOST_GROUPS = 12
TOO_FEW = "it needs {} people both in a group and outside it"
NO_OTHER = "there is no other input"
RECOVERED = "{} can be recovered from the other inputs with a score of " + VALUE

_DEGREES = ((0.9, "almost give away"), (0.75, "largely reveal"), (0.6, "partly reveal"), (0.0, "say a little about"))

FOLDS = 3


@dataclass(frozen=True)
class Recovered:
    overall: Measurement
    easiest: Measurement | None = None
    """The group that is easiest to pick out."""
    proxies: Sequence[Measurement] = ()


def write(result: CheckResult, inputs: Inputs, found: Sequence[Recovered], rows: int) -> None:
    called, noun = inputs.spec.called, "inputs" if inputs.knows_features else "columns"
    lines = tuple(
        row(
            called(each.overall.key.attribute),
            ", ".join(called(proxy.key.feature) for proxy in each.proxies) or "none found",
            each.proxies[0].bare if each.proxies else "",
            each.overall.cell,
        )
        for each in found
    )
    columns = ("Attribute", "Proxies, strongest first", "Strongest alone", "All together")
    note = "How often a member of a group is told from someone outside it: 0.5 is a coin toss, and 1 is always."
    result.section(
        f"Can a protected attribute be worked out from the other {noun}?",
        _answer(inputs, found, noun),
        [Table(f"How well the other {noun} reveal each attribute", columns, lines, note, (1.3, 3.6, 1.4, 2.3))],
        cannot_show="Whether the model uses what they reveal. A stronger method or more data might recover more.",
        next_step="Leaving an attribute out does not hide it from the model while its proxies stay in. Ask whether "
        "each is needed."
        if any(each.proxies for each in found)
        else "Repeat this whenever an input is added.",
        title="Proxies for protected attributes",
    )
    result.method = (
        f"On {count(rows, 'sampled test row')}, each group is told from everyone else under {FOLDS}-fold "
        "cross-validation, by a ridge regression on the group’s rate at each level of each input, with the strongest "
        f"pairs of inputs added. The figure is the ROC AUC, averaged over the {MOST_GROUPS} largest groups at most."
    )


def _answer(inputs: Inputs, found: Sequence[Recovered], noun: str) -> Iterator[Sentence | str]:
    measured = sorted((each for each in found if each.overall.value is not None), key=lambda e: -(e.overall.value or 0))
    revealed, hidden, subject = clear([each.overall for each in measured], max=CHANCE), [], f"The other {noun}"
    for each in measured:
        overall, easiest, name = each.overall, each.easiest, inputs.called(each.overall.key.attribute)
        if overall in revealed:
            degree = next(words for floor, words in _DEGREES if (overall.value or 0) >= floor)
            led = f", chiefly through {inputs.called(each.proxies[0].key.feature)}" if each.proxies else ""
            yield Sentence(f"{subject} {degree} {name}{led}.")
            subject = "They"
        elif not easiest:
            hidden.append(name)
        stands_out = easiest and (easiest.value or 0) >= (overall.value or 0) + 0.1
        if easiest and easiest.group and (stands_out or overall not in revealed):
            yield sentence(f"{capital(easiest.group.who)} are the easiest to pick out.", easiest)
            subject = f"The other {noun}"
    if hidden:
        yield Sentence(f"The other {noun} were not shown to reveal {series(hidden, 'or')} better than chance.")
    if unmeasured := [inputs.called(each.overall.key.attribute) for each in found if each.overall.value is None]:
        yield Sentence(f"It could not be measured for {series(unmeasured)}.")
