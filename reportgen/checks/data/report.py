from collections.abc import Iterator

import narwhals as nw

from reportgen.core.phrases import group_label
from reportgen.core.result import VALUE, CheckResult, sentence
from reportgen.data import Group, Inputs
from reportgen.data.people import who_rows_are
from reportgen.results import Block, Figure, Row, Sentence, Table, row
from reportgen.text.words import capital, count, percent, quoted

_MOST_CLASS_COLUMNS = 4

_MOST_COLUMNS_LISTED = 40
ASSUMED_INPUTS = "The model does not name its inputs, so they were assumed. List them in `model.features`."
WRONG_SIDE = (
    "The spec says that only those given the favourable decision have outcomes, but it is the others who do. "
    "`data.favourable` may name the wrong decision."
)
BOTH_SIDES = (
    "The spec says that only those given the favourable decision have outcomes, so error rates were not compared. But "
    "the others have outcomes too. Remove `data.labelled` or, if theirs are not real, blank them."
)
ADVICE = {
    "overlap_share": "The model may have been tested on people it learnt from, which flatters it.",
    "older_share": "The model was tested on the past of what it learnt from, which flatters it.",
    "group_share": "Comparisons between the other groups leave them out, and may mislead.",
    "representation_ratio": "They are under-represented.",
    "match_rate": "The rest have blanks for its columns.",
}
REPEATED_IDS = VALUE + " of the {} rows repeat an id"
MATCHED = VALUE + " of the test rows were found in “{}”"
POWER = "{} alone predicts the outcome with a power of " + VALUE + " out of 1"
_KNOWN = "The share whose outcome is known differs by " + VALUE
# What each spread says, and its advice.
KNOWN_BY_DECISION = (
    _KNOWN + " between decisions",
    "Error rates rest on those with a known outcome, who are not typical.",
)
KNOWN_BY_GROUP = _KNOWN + " between {} groups", "Their error rates may not be comparable."
MATCHED_BY_DECISION = (
    "The match rate in “{}” differs by " + VALUE + " between decisions",
    "Rates among those matched are then distorted.",
)

SUSPICIOUS = 0.85
LEAKAGE_FOLDS = 5
LEAKAGE_BINS = 32
OLDER = "A test row is older than a training row " + VALUE + " of the time"


def share_of(group: Group, dataset: str, share: str = VALUE) -> str:
    return f"{capital(group.who)} are {share} of the {dataset} table"


def represented(group: Group, dataset: str, share: float, expected: float) -> str:
    return f"{share_of(group, dataset, percent(share))} and {percent(expected)} of the population, a ratio of {VALUE}"


def absent(typed: str, attribute: str, dataset: str, expected: float) -> str:
    return (
        f"{quoted(typed)} is {percent(expected)} of the declared population by {attribute}, but the {dataset} table "
        "has too few such people to measure. Check the spelling, or collect more."
    )


def overlapping(shared: int, *, by_id: bool) -> str:
    how = "have an id that is in the training table" if by_id else "equal a training row in every input"
    return f"{VALUE if shared else 'None'} of the test rows {how}"


def leakage_advice(inputs: Inputs) -> str:
    advice = "That is likely leakage: it may be recorded only after the outcome is known."
    return advice + " If the model does not use it, list the inputs in `model.features`." * (not inputs.knows_features)


def write(result: CheckResult, inputs: Inputs, searched: int, chance_overlap: float | None) -> None:
    """`searched` rows were tested for leakage. `chance_overlap` is None if the tables were matched by id."""
    blocks: list[Block | str] = [_overview(result, inputs)]
    for overlap in result.find("overlap_share"):
        usual = ""
        if chance_overlap is not None:
            usual = f" So do {percent(chance_overlap)} of the training rows, among themselves."
        blocks.append(sentence(f"{overlap.said()}.{usual}", overlap))
    blocks += [*_classes(result, inputs), *_groups(result, inputs)]
    blocks += [*(note for attribute in inputs.attributes for note in attribute.notes), *_coverage(result, inputs)]
    result.method = "Blanks, repeats and overlap count rows; base rates and group shares use the weights, if any. "
    if top := max(result.find("predictive_power"), key=lambda each: each.value or 0, default=None):
        text = f"Of the columns tested for leakage, the strongest is this: {top.said()}."
        blocks.append(sentence(f"{text} Clearly above {SUSPICIOUS} is suspect.", top))
        result.method += (
            f"Leakage was tested on {count(searched, 'test row')}: each column, cut into at most {LEAKAGE_BINS} bins "
            f"with blanks as a value, predicts the outcome alone under {LEAKAGE_FOLDS}-fold cross-validation."
        )
    result.section(
        "Are the data fit to judge the model on?",
        _answer(result, inputs),
        (*blocks, _columns(result, inputs)),
        cannot_show="Whether values were recorded correctly, or who never appears in the data. Sampling bias is tested "
        "only against population shares that the spec declares.",
        next_step="Remove any input that would not be known when the decision is made, and keep test rows out of "
        "training.",
    )


def _answer(result: CheckResult, inputs: Inputs) -> Iterator[Sentence | str]:
    yield f"The release is judged on {count(inputs.test.rows, 'test row')}."
    yield who_rows_are(inputs.test, inputs.spec.data)
    for mean in result.find("mean_outcome", dataset="test", group=None):
        yield sentence(f"The mean outcome is {mean.text}.", mean)
    if rarest := min(result.find("base_rate", dataset="test", group=None), key=lambda m: m.value or 0, default=None):
        text = f"The rarest class, {quoted(str(rarest.key.label))}, is {rarest.text} of the outcomes."
        if rarest.key.label is None:
            is_lopsided = min(rarest.value or 0, 1 - (rarest.value or 0)) < 0.1
            text = f"People {inputs.task.outcome_words[1]} are {rarest.text} of those with a known outcome."
            text += " With classes so uneven, accuracy alone says little." * is_lopsided
        yield sentence(text, rarest)
    for known in result.find("label_coverage", dataset="test", group=None, label=None):
        if known.value != 1:
            yield sentence(f"The outcome is known for {known.text}.", known)
    for dataset in inputs.datasets.values():
        if rows := inputs.set_aside(dataset):
            yield (
                f"The {dataset.name} table has {count(rows, 'row')} with no outcome. So few are left out of the "
                "figures on decisions and groups too, since the difference between two figures would show who they are."
            )


def _overview(result: CheckResult, inputs: Inputs) -> Table:
    shares = {"duplicate_share": "Repeated rows"} | (
        {"repeated_id_share": "Repeated ids"} if inputs.spec.data.id else {}
    )
    rows = []
    for name, dataset in inputs.datasets.items():
        found = (result.find(metric, dataset=name, group=None) for metric in ("rows", "people", *shares))
        size, people, *repeats = (each[0].bare if each else "–" for each in found)
        rows.append(row(capital(name), size, people, f"{len(dataset.columns):,}", *repeats))
    return Table("The tables", ("Table", "Rows", "People", "Columns", *shares.values()), tuple(rows))


def _classes(result: CheckResult, inputs: Inputs) -> Iterator[Table]:
    by_table = {
        name: found for name in ("test", "train") if (found := result.find("base_rate", dataset=name, group=None))
    }
    if inputs.task.kind == "multiclass" and "test" in by_table:
        rows = zip(inputs.task.classes, *([each.cell for each in found] for found in by_table.values()), strict=True)
        yield Table("How common each class is", ("Class", *map(capital, by_table)), tuple(rows))


def _groups(result: CheckResult, inputs: Inputs) -> Iterator[Table]:
    heads = {
        ("rows", "test"): "People",
        ("group_share", "test"): "Share of test",
        ("group_share", "train"): "Share of train",
        ("representation_ratio", "test"): "Against the population",
        ("label_coverage", "test"): "Outcome known",
        ("base_rate", "test"): "Base rate",
        ("mean_outcome", "test"): "Mean outcome",
    }
    wide, classes = ("Base rate", "Mean outcome", "Against the population"), inputs.task.classes[:_MOST_CLASS_COLUMNS]
    rows: dict[str, dict[str, Figure]] = {group_label(m): {} for m in result.find("rows") if m.group}
    for (metric, dataset), head in heads.items():
        for each in result.find(metric, dataset=dataset):
            name, label = group_label(each), each.key.label
            if each.group and name in rows and label in (None, *classes):
                rows[name][f"Class {label}" if label else head] = each.cell if head in wide else each.bare
    if rows:
        columns = list(dict.fromkeys(head for cells in sorted(rows.values(), key=len, reverse=True) for head in cells))
        body = tuple(row(name, *(cells.get(head, "–") for head in columns)) for name, cells in rows.items())
        note = f"The base rate is the share of people {inputs.task.outcome_words[1]}." if "Base rate" in columns else ""
        widths = (2.6, *(2.3 if head in wide else 1.2 for head in columns))
        yield Table("Who is in the data", ("Group", *columns), body, note, widths)


def _coverage(result: CheckResult, inputs: Inputs) -> Iterator[Table]:
    if rows := tuple(row(each.key.label, each.cell) for each in result.find("label_coverage") if each.key.label):
        yield Table("Known outcomes by decision", ("Decision", "Outcome known"), rows)
    for index, record in enumerate(inputs.joined):
        if rates := result.find("match_rate", variant=join_variant(index)):
            rows = tuple(row(f"Decision {quoted(m.key.label)}" if m.key.label else "Everyone", m.cell) for m in rates)
            yield Table(f"Test rows found in {quoted(record.name)}", ("People", "Match rate"), rows)


def join_variant(index: int) -> str | None:
    return f"join {index + 1}" if index else None


def _columns(result: CheckResult, inputs: Inputs) -> Table:
    data, test = inputs.spec.data, inputs.test
    blanks = {(each.key.dataset, each.key.feature): each for each in result.find("missing_share")}
    roles: dict[str | None, str] = {
        c: {"target": "outcome", "time": "date"}.get(key, key) for c, key in data.roles.items()
    }
    if model := inputs.spec.model:
        roles |= {model.score: "score", model.decision: "decision"}

    def line(column: str) -> Row:
        dtype, is_input = test.schema[column], inputs.knows_features and column in inputs.features
        kinds = {"number": dtype.is_numeric(), "date": dtype.is_temporal(), "yes or no": dtype == nw.Boolean}
        role = ", ".join(
            filter(None, [roles.get(column), "input" * is_input, "protected" * (column in inputs.spec.protected)])
        )
        shares = (blanks[name, column].bare if (name, column) in blanks else "–" for name in inputs.datasets)
        return column, next(filter(kinds.get, kinds), "text"), role or "–", *shares

    listed = sorted(test.columns, key=lambda column: -(blanks["test", column].value or 0))[:_MOST_COLUMNS_LISTED]
    note = f"The {len(listed)} columns with most blanks; measures.csv has all." * (len(listed) < len(test.columns))
    heads = ("Column", "Type", "Role", *(f"Blank in {name}" for name in inputs.datasets))
    return Table("Columns", heads, tuple(line(name) for name in test.columns if name in listed), note, in_annex=True)
