"""Write a first spec, with comments, for a table."""

from __future__ import annotations

import json
import os
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from reportgen.errors import InputError, Problem, refusing_os_errors
from reportgen.io.tables import read_table
from reportgen.record.writing import check_outside_packs, write_new
from reportgen.spec import Governance, TableOptions, validated
from reportgen.spec.document import parse_document
from reportgen.text.values import as_text, match_key

_FIRST_ANSWERS = (
    "owner",
    "purpose",
    "decision",
    "harm",
    "label_meaning",
    "lawful_basis",
    "minimisation",
    "affected_groups",
)
_MOST_CLASSES = 10
_EXAMPLES = {"columns": "columns: [age, sex, outcome]", "types": "types: {COLUMN: text}", "decimal": 'decimal: ","'}

_WORDS = {
    "target": "target label outcome class y default defaulted churn churned survived fraud recid income result "
    "response performance repaid delinquent attrition readmitted bad good passed",
    "score": "score probability proba prob prediction predicted pred",
    "decision": "decision approved selected refused rejected hired accepted declined",
    "protected": "sex gender race ethnicity ethnic age religion religious disability disabled nationality marital "
    "orientation citizenship pregnant veteran caste male female demographic",
    "identifier": "id uuid guid email phone ssn passport surname firstname lastname fullname name",
    "quasi": "age sex gender race ethnicity zip zipcode postcode postal birth dob city town region country marital "
    "occupation job education",
    "time": "date time timestamp at",
    "weight": "weight fnlwgt",
}
_STEMS = {"protected": ("race", "gender", "ethnic", "relig", "disab")}
_MOST_GROUPS = 30


def write_draft(data: Path, model: Path | None, out: Path, read: Sequence[str] = ()) -> None:
    if out.exists():
        raise InputError(f"{out} already exists. Choose another name with --out.")
    check_outside_packs(out)
    if model and not model.exists():
        raise InputError(f"There is no model at {model}. Check the path.")
    frame = _read(data, read)

    def from_spec(path: Path) -> str:
        start = out.parent.resolve()
        is_apart = path.is_absolute() and not path.is_relative_to(start)
        return _yaml((path if is_apart else Path(os.path.relpath(path, start))).as_posix())

    title, table = data.name.split(".")[0], _table(from_spec(data), read)
    lines = _lines(frame, guess(frame), title, table, from_spec(model) if model else None)
    with refusing_os_errors(f"Cannot write {out}", "Choose another place with --out."):
        out.parent.mkdir(parents=True, exist_ok=True)
        write_new(out, ("\n".join(lines) + "\n").encode(errors="surrogateescape"))


def _read(data: Path, read: Sequence[str]) -> pd.DataFrame:
    document = parse_document("\n".join(read).encode(errors="surrogateescape"), Path("--read"))
    if not isinstance(document.data, dict | None):
        raise InputError("--read takes a key, a colon, a space and a value, as in --read 'sheet: Loans'.")
    with document.locating():
        options = validated(TableOptions, {**(document.data or {}), "path": str(data)})
    try:
        return read_table(options, Path(), ()).frame
    except InputError as error:
        raise InputError(*map(_with_next_step, error.problems)) from None


def _with_next_step(problem: Problem) -> str:
    if not problem.key or problem.key[0] == "path":
        return problem.message
    example = _EXAMPLES.get(str(problem.key[0]), f"{problem.key[0]}: VALUE")
    return f"{problem.message} Run this again with the option, as in --read '{example}'."


def _table(path: str, read: Sequence[str]) -> list[str]:
    first = _line("  test:" if read else f"  test: {path}", "rows that the model did not learn from")
    return [first, *(textwrap.indent(setting, "    ") for setting in (f"path: {path}", *read) if read)]


def _yaml(value: object) -> str:
    text = as_text(value)
    is_plain = re.fullmatch(r"\w[\w./-]*", text) and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())


def _list(values: Iterable[object]) -> str:
    return f"[{', '.join(map(_yaml, values))}]"


def _line(setting: str, comment: str) -> str:
    return f"{setting:<33}  # {comment}"


def _labels(values: pd.Series) -> list[object]:
    labels = {match_key(value): value for value in values.dropna().unique()}.values()
    return sorted(labels, key=None if pd.api.types.is_numeric_dtype(values) else as_text)


def _lines(frame: pd.DataFrame, found: Guesses, title: str, table: list[str], model: str | None) -> Iterator[str]:
    labels = _labels(frame[found.target]) if found.target else []
    is_amount = len(labels) > _MOST_CLASSES and pd.api.types.is_numeric_dtype(frame[found.target])
    yield "# A first draft. Check each GUESS, fill in each STATE THIS, then run `reportgen check`."
    yield from (f"title: {_yaml(title or 'Model')}", 'release: "1.0"', "", "data:", *table)
    yield _line("  # train:", "add the training rows for the overlap and privacy checks")
    yield from _outcome(frame, found, labels, is_amount)
    if found.id:
        yield _line(f"  id: {_yaml(found.id)}", "GUESS: who each row is about")
    if found.time:
        yield _line(f"  # time: {_yaml(found.time)}", "if this is the date of the decision")
    if found.weight:
        yield _line(f"  # weight: {_yaml(found.weight)}", "if this is a sample weight")
    if others := [name for name in found.identifiers if name != found.id]:
        yield f"  # These look like identifiers, which a model should not receive: {_list(others)}"
    yield from ("", *_model(frame, found, model, labels, is_amount), "", "protected:")
    for name, bins in found.protected.items():
        setting = f"  {_yaml(name)}: {{{f'bins: {_list(bins)}' if bins else ''}}}"
        yield _line(setting, f"GUESS: a protected attribute{', and its bands' if bins else ''}")
    more = "any other" if found.protected else "STATE THIS: each"
    yield _line("  # COLUMN: {}", f"{more} column by which groups should be compared")
    yield from ("", "checks:", "  fairness:")
    rivals = "error_parity, calibration" if is_amount else "equal_opportunity, equalised_odds"
    yield _line("    definition:", f"STATE THIS: demographic_parity, {rivals} or another")
    if found.quasi_identifiers:
        yield "  reidentification:"
        setting = f"    quasi_identifiers: {_list(found.quasi_identifiers)}"
        yield _line(setting, "GUESS: what an outsider could know about a person")
    yield from ("", "governance:")
    yield from (_line(f"  {key}:", Governance.model_fields[key].description or "") for key in _FIRST_ANSWERS)


def _outcome(frame: pd.DataFrame, found: Guesses, labels: list[object], is_amount: bool) -> Iterator[str]:
    if found.target:
        instead = f"; or is it one of {_list(found.other_targets)}?" if found.other_targets else ""
        yield _line(f"  target: {_yaml(found.target)}", f"GUESS: the true outcome{instead}")
    else:
        perhaps = f"; is it one of {_list(found.other_targets)}?" if found.other_targets else ""
        yield _line("  target:", f"STATE THIS: the true outcome, if it is known{perhaps}")
    if len(labels) > 2:
        yield _line(f"  task: {'regression' if is_amount else 'multiclass'}", "GUESS: binary, multiclass or regression")
    elif labels and not {match_key(label) for label in labels} <= {"0", "1"}:
        yield _line("  positive:", f"STATE THIS: which of {_list(labels)} the score is about")
    if found.decision and not found.target:
        labels = _labels(frame[found.decision])
    choices = "high or low" if is_amount else f"one of {_list(labels[:_MOST_CLASSES])}" if labels else "its value"
    yield _line("  favourable:", f"STATE THIS: the decision that is good for the person, {choices}")


def _model(
    frame: pd.DataFrame, found: Guesses, model: str | None, labels: list[object], is_amount: bool
) -> Iterator[str]:
    yield "model:"
    is_binary = len(labels) <= 2
    if model:
        yield _line(f"  path: {model}", "pickle and joblib files need --trust")
        if not is_amount and [match_key(label) for label in labels] != [str(n) for n in range(len(labels))]:
            yield _line(f"  # classes: {_list(labels[:_MOST_CLASSES])}", "if the model knows these as 0, 1 and so on")
        if is_binary:
            yield _line("  # threshold: 0.5", "positive at or above this score; the default is the model's own rule")
        return
    if found.score:
        meaning = "the predicted amount" if is_amount else "the model's score; higher means more likely positive"
        yield _line(f"  score: {_yaml(found.score)}", f"GUESS: {meaning}")
    if found.decision:
        yield _line(f"  decision: {_yaml(found.decision)}", "GUESS: the model's decision")
    elif not found.score:
        yield _line("  path:", "STATE THIS: the model file, or in its place `score: COLUMN` or `decision: COLUMN`")
    elif is_binary:
        span = f"{frame[found.score].min():.3g} to {frame[found.score].max():.3g}"
        yield _line("  threshold:", f"STATE THIS: positive at or above this score; the scores run from {span}")


@dataclass(frozen=True)
class Guesses:
    target: str | None
    other_targets: list[str]
    score: str | None
    decision: str | None
    identifiers: list[str]
    id: str | None
    time: str | None
    weight: str | None
    protected: dict[str, list[float] | None]
    """With bins where the column has too many numbers to be groups."""
    quasi_identifiers: list[str]


def _words(column: str) -> set[str]:
    return set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower()))


def _bins(values: pd.Series) -> list[float] | None:
    if not pd.api.types.is_numeric_dtype(values) or values.nunique() <= 6:
        return None
    if "age" in _words(str(values.name)) and values.min() < 25 and values.max() > 60:
        return [25, 40, 60]
    return sorted({float(f"{edge:.2g}") for edge in values.quantile([1 / 3, 2 / 3])})


def guess(frame: pd.DataFrame) -> Guesses:
    distinct = frame.nunique()
    numeric = set(frame.select_dtypes("number"))

    def named(role: str) -> list[str]:
        stems = _STEMS.get(role, ())
        return [c for c in frame if any(word in _WORDS[role].split() or word.startswith(stems) for word in _words(c))]

    def first(columns: list[str]) -> str | None:
        return next(iter(columns), None)

    identifiers = [column for column in named("identifier") if distinct[column] > 0.5 * len(frame)]
    score = first([column for column in named("score") if column in numeric and distinct[column] > 2])
    decision = first([column for column in named("decision") if distinct[column] in (2, 3)])
    protected = [c for c in named("protected") if distinct[c] > 1 and (c in numeric or distinct[c] <= _MOST_GROUPS)]
    taken = {score, decision, *identifiers, *protected}
    # An outcome is usually the last such column with two values. Without a name to go by, it is the user's to say.
    targets = sorted((c for c in reversed(named("target")) if c not in taken), key=lambda column: distinct[column] != 2)
    ends = [c for c in dict.fromkeys([*frame.columns[-1:], *frame.columns[:1]]) if c not in taken]
    others = [c for c in (*ends, *frame) if c not in taken and (c in ends or distinct[c] == 2)]
    return Guesses(
        target=first(targets),
        other_targets=targets[1:] if targets else list(dict.fromkeys(others))[:_MOST_CLASSES],
        score=score,
        decision=decision,
        identifiers=identifiers,
        id=first([column for column in identifiers if distinct[column] == len(frame)]),
        time=first([c for c in named("time") if c not in numeric and not _words(c) & {"birth", "dob"}]),
        weight=first([column for column in named("weight") if column in numeric]),
        protected={column: _bins(frame[column]) for column in protected},
        quasi_identifiers=[column for column in named("quasi") if column not in (*identifiers, *targets[:1])],
    )
