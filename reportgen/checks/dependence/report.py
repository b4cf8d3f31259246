"""What the dependence check says and shows: who gains and loses, through which inputs, and how sure that is."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from reportgen.checks.dependence.audit import CARRIERS_TRIED, DependenceAudit
from reportgen.core.limits import clear
from reportgen.core.result import VALUE, CheckResult, Measurement, sentence
from reportgen.data import Group, Inputs
from reportgen.results import Block, Chart, Guide, Panel, Sentence, Series, Table, Unit, row
from reportgen.text.words import capital, count, figure, percent, quoted, series

_MOST_GROUPS = 14
_MOST_INPUTS = 8
_MOST_TOLD = 3
_MOST_CARRIERS = 4
SAME_OUTPUT = "The model gives every sampled person the same output, so nothing can be compared."
DEPENDS = "The model’s dependence on {} is " + VALUE

_REPLACEMENTS = {
    "permutation": "a random person’s value",
    "median": "its median or commonest value",
    "zero": "zero or its commonest value",
}


@dataclass
class Dependence:
    """One column's measurements, by metric."""

    name: str
    """What a reader calls it."""
    is_input: bool
    is_protected: bool
    measurements: dict[str, Measurement] = field(default_factory=dict)
    groups: list[dict[str, Measurement]] = field(default_factory=list)
    carriers: list[str] = field(default_factory=list)
    is_found: bool = False
    is_ruled_out: bool = False

    @property
    def selection_shifts(self) -> list[Measurement]:
        return [group["selection_shift"] for group in self.groups if "selection_shift" in group]


def shifted(inputs: Inputs, group: Group, change: float) -> str:
    name = inputs.called(group.attribute)
    route = (
        f"{name} and the inputs linked to it"
        if inputs.received[group.attribute]
        else f"the inputs that are linked to {name}"
    )
    return f"Through {route}, {group.who} {_how_often(inputs, change)} than they otherwise would be"


def advice(found: Dependence, *, is_heavy: bool = False) -> str:
    through = "".join(f", chiefly through {quoted(name)}" for name in found.carriers[:1])
    route = (
        "The model receives it"
        if found.is_input
        else f"The model does not receive it, but its output is {'closely ' * is_heavy}linked to it{through}"
    )
    return f"{route}. That needs a justification."


def _size(found: Dependence) -> float:
    return (found.measurements.get("total") or found.measurements["direct"]).value or 0


def _carriers(found: Dependence) -> list[str]:
    return found.carriers[:_MOST_CARRIERS]


def _score_unit(inputs: Inputs) -> Unit:
    is_label_only = inputs.predictor is not None and inputs.predictor.model.score is None
    return "points" if inputs.task.is_probability or is_label_only else "amount"


def _route(found: Dependence) -> str:
    through = f"through {series(map(quoted, _carriers(found)))}" if found.carriers else ""
    through += ", among others" * (len(found.carriers) > _MOST_CARRIERS)
    if not found.is_input:
        link = f"its output is linked to it {through or 'through other inputs'}"
        return f"The model does not receive {quoted(found.name)}, but {link}."
    ways = ["as an input"] * bool(found.measurements["direct"].value) + [through] * bool(through)
    return f"The model depends on {quoted(found.name)} {' and '.join(ways) or 'through other inputs'}."


def _who_loses(found: Dependence, inputs: Inputs) -> Iterator[Sentence]:
    """The clearest loss, in decisions if it shows there. Failing that, the clearest gain."""
    shifts = [
        group[metric] for metric in ("selection_shift", "total_shift") for group in found.groups if metric in group
    ]
    if not (real := clear(shifts, 0, 0, searched=len(found.groups))):
        return
    told = min(real, key=lambda m: ((m.value or 0) > 0, m.key.metric == "total_shift", -abs(m.value or 0)))
    assert told.group and told.value
    if told.key.metric == "selection_shift":
        effect = f"{_how_often(inputs, told.value)} than they otherwise would be"
    else:
        size = figure(abs(told.value), _score_unit(inputs)).lstrip("+").replace(" points", " percentage points")
        directions = ("worse", "better") if inputs.task.cut.favourable else ("lower", "higher")
        effect = f"score {size} {directions[told.value > 0]} on average than they otherwise would"
    yield sentence(f"As a result, {told.group.who} {effect}.", told)


def _answer(protected: Sequence[Dependence], others: Sequence[Dependence], inputs: Inputs) -> Iterator[Sentence]:
    found = sorted((each for each in protected if each.is_found), key=lambda each: -_size(each))
    for each in found[:_MOST_TOLD]:
        yield Sentence(_route(each))
        yield from _who_loses(each, inputs)
    rest = {
        "Its output is also linked to {}.": found[_MOST_TOLD:],
        "No dependence large enough to matter was found on {}.": [each for each in protected if each.is_ruled_out],
        "No dependence was shown on {}, but these rows cannot rule one out.": [
            each for each in protected if not (each.is_found or each.is_ruled_out)
        ],
    }
    for text, members in rest.items():
        if members:
            yield Sentence(text.format(series((quoted(m.name) for m in members), "or" if "No " in text else "and")))
    if not protected:
        top = others[0].measurements.get("total") or others[0].measurements["direct"]
        yield sentence(f"No input has a higher dependence than {quoted(others[0].name)}, at {top.text}.", top)
        yield Sentence("No protected attribute is named, so none was traced.")


def _signed_chart(protected: Sequence[Dependence], inputs: Inputs) -> Iterator[Chart]:
    groups = [group for found in protected if found.is_found for group in found.groups]
    if not groups:
        return
    largest = sorted(groups, key=lambda group: -abs(group["total_shift"].value or 0))[:_MOST_GROUPS]
    shown = [group for group in groups if group in largest]

    def line(name: str, metric: str) -> Series:
        measurements = [group[metric] for group in shown]
        return Series(
            name, tuple(m.point(f"{inputs.spec.called(m.key.attribute)}: {m.key.group}") for m in measurements)
        )

    unit, zero, cut = _score_unit(inputs), (Guide(0),), inputs.task.cut
    parts = (line("As an input", "direct_shift"), line("Through other inputs", "indirect_shift"))
    overall = Panel("dots", (line("Both together", "total_shift"),), "Both together", unit, guides=zero)
    if "selection_shift" in shown[0]:
        title = f"Effect on the share {cut.selected}"
        overall = Panel("dots", (line("Both together", "selection_shift"),), title, "points", guides=zero)
    caption = "Left of zero, a group scores lower than it would without the attribute and its trace."
    if cut.favourable:
        caption = "Left of zero, a group is worse off than it would be without the attribute and its trace."
    elif inputs.task.kind == "multiclass":
        caption += f" The score is that of {quoted(inputs.task.classes[0])}."
    caption += " Lines are 95% intervals."
    caption += f" These are the {len(shown)} largest of {len(groups)} shifts." if len(shown) < len(groups) else ""
    title = "Who gains and who loses" if cut.favourable else "Whose scores rise and fall"
    yield Chart(title, caption, (Panel("stacked", parts, "Effect on the average score", unit, guides=zero), overall))


def _table(protected: Sequence[Dependence]) -> Table:
    metrics = ["total", "placebo", *(["total_changes"] if "total_changes" in protected[0].measurements else [])]
    rows = tuple(
        row(
            found.name,
            ", ".join(_carriers(found)) or "none found",
            found.measurements["direct"].cell if found.is_input else "not an input",
            *(
                found.measurements[metric].bare if metric == "placebo" else found.measurements[metric].cell
                for metric in metrics
            ),
        )
        for found in protected
    )
    titles = ("Direct", "Total", "Placebo", "Decisions changed")[: len(metrics) + 1]
    note = (
        "At 100%, neutralising the attribute moves a score as far as swapping it for a stranger’s would. "
        "The placebo is what chance alone gives."
    )
    widths = (1.0, 2.5, *[0.8 if title == "Placebo" else 1.4 for title in titles])
    return Table("Dependence on protected attributes", ("Attribute", "Carried by", *titles), rows, note, widths)


def _input_chart(columns: Sequence[Dependence], in_annex: bool) -> Chart:
    lines = tuple(
        Series(
            capital(metric), tuple(c.measurements[metric].point(c.name) for c in columns if metric in c.measurements)
        )
        for metric in ("direct", "total")
    )
    caption = "Total dependence also counts an input’s trace in the other inputs. Lines are 95% intervals."
    panel = Panel("dots", lines, unit="share", value_label="Dependence", guides=(Guide(0),))
    return Chart("The inputs on which the model depends most", caption, (panel,), in_annex)


def write(
    result: CheckResult,
    inputs: Inputs,
    audit: DependenceAudit,
    columns: Sequence[Dependence],
    pairs: Mapping[str, Measurement],
) -> None:
    protected = [column for column in columns if column.is_protected]
    strongest = sorted((column for column in columns if column.is_input), key=lambda column: -_size(column))
    blocks: list[Block] = [*_signed_chart(protected, inputs), *([_table(protected)] if protected else [])]
    blocks.append(_input_chart(strongest[:_MOST_INPUTS], in_annex=bool(protected)))
    if top := sorted(pairs, key=lambda name: -(pairs[name].value or 0))[:5]:
        rows = tuple(row(name, pairs[name].cell) for name in top)
        blocks.append(Table("The strongest interactions", ("Inputs", "Share of variance"), rows, in_annex=True))
    result.method = _method(audit)
    result.section(
        "Is the model’s output linked to a protected attribute, even through other inputs?",
        _answer(protected, strongest, inputs),
        blocks,
        cannot_show="Whether a dependence is justified, or what causes it. Inputs are examined one at a time, so a "
        "trace that lies only in a combination of them is missed.",
        next_step="Record why each input named here is needed for the decision, or try the model without it."
        if any(column.is_found for column in protected)
        else "Repeat this whenever an input is added.",
        title="What the model depends on",
    )


def _method(audit: DependenceAudit) -> str:
    sizes = sorted({column.weights.people for column in audit.columns})
    probed = f"{sizes[0]:,} to {sizes[-1]:,}" if len(sizes) > 1 else f"{sizes[0]:,}"
    untraced = sum(column.total is None for column in audit.columns)
    return (
        f"Each column is replaced by {_REPLACEMENTS[audit.options.neutralise]}. For the total, the inputs that a "
        f"corrected chi-square test links to the column’s bins, on {count(len(audit.people), 'sampled test row')}, "
        "are also moved to their overall distribution. Values stay real, but their combinations can be unrealistic. "
        f"The model was asked about {probed} people per column. The placebo moves the same inputs for a shuffled copy. "
        f"Dependence is reported when it is clearly above the placebo, by {percent(audit.options.matters)} or more, "
        f"overall or in one group. Up to {CARRIERS_TRIED} linked inputs are moved alone to find the carriers. "
        + (f"The {count(untraced, 'weakest input')} got only a direct figure." if untraced else "")
    )


def _how_often(inputs: Inputs, change: float) -> str:
    size = figure(abs(change), "points", bare=True).lstrip("+")
    return f"are {inputs.task.cut.selected} {size} percentage points {'less' if change < 0 else 'more'} often"
