from collections.abc import Sequence

from reportgen.core.phrases import group_label
from reportgen.core.result import CheckResult, Measurement, sentence
from reportgen.data import Inputs
from reportgen.results import Sentence, Table, row
from reportgen.text.words import count

NO_MODEL = "There is no earlier model to compare with on the same rows. Set `checks.baseline.model`."
NOTHING_ALIKE = "The two models give no output of the same kind. Give both a score, or both a cut-off."
ADVICE = "That is a sharp fall from the earlier model."


def write(
    result: CheckResult,
    inputs: Inputs,
    quality: Sequence[Measurement],
    switches: Sequence[Sequence[Measurement]],
    rows: int,
) -> None:
    """`switches` has the gain, the loss and the net change, for everyone and then for each group."""
    answer: Sentence | str = "Who gains and loses needs both models’ decisions and `data.favourable`."
    lines = tuple(row(m.metric.title + (f", class {m.key.label}" if m.key.label else ""), m.cell) for m in quality)
    tables = [Table("This model minus the earlier one", ("Measure", "Difference"), lines)] if lines else []
    if switches:
        (gain, loss, _), selected = switches[0], inputs.task.cut.selected
        text = f"{gain.text} of people are {selected} now who were not before, and {loss.text} no longer are."
        answer = sentence(text, gain, loss)
        lines = tuple(row(group_label(net), gain.bare, loss.bare, net.cell) for gain, loss, net in switches)
        columns = ("Group", "Gain", "Lose", "Net change")
        tables.append(Table("Who gains and who loses", columns, lines, widths=(3, 1, 1, 2.4)))
    result.section(
        "On the same people, is this model better, and who gains or loses?",
        [answer],
        tables,
        cannot_show="Whether the earlier model was itself acceptable.",
        next_step="Look into any group that loses much more often than it gains.",
        title="Against the earlier model",
    )
    result.method = (
        f"Both models decided the same {count(rows, 'test row')}. Differences in rates have Bonett and Price’s paired "
        "intervals, and the difference in ROC AUC has DeLong’s."
    )
