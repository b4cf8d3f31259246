"""Write a first spec, with comments, for a table."""

import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd

from reportgen.errors import InputError
from reportgen.inputs.tables import read_table
from reportgen.spec.governance import Governance
from reportgen.spec.tables import TableOptions
from reportgen.starting.guessing import Guesses, guess
from reportgen.values import as_text, match_key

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


def write_draft(data: Path, model: Path | None, out: Path) -> None:
    if out.exists():
        raise InputError(f"{out} already exists. Choose another name with --out.")
    if model and not model.exists():
        raise InputError(f"There is no model at {model}. Check the path.")
    try:
        frame = read_table(TableOptions(path=str(data)), Path(), ()).frame
    except InputError as error:
        raise InputError(f"{error} Read options go under `data.test` in a spec; see docs/tables.md.") from None

    def from_spec(path: Path) -> str:
        return _yaml(Path(os.path.relpath(path, out.parent)).as_posix())

    lines = _lines(frame, guess(frame), data.name.split(".")[0], from_spec(data), from_spec(model) if model else None)
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text("\n".join(lines) + "\n", encoding="utf-8")
    except OSError as error:
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another place with --out.") from None


def _yaml(value: object) -> str:
    text = as_text(value)
    is_plain = re.fullmatch(r"\w[\w./-]*", text) and text.lower() != "null"
    return text if is_plain else json.dumps(text, ensure_ascii=not text.isprintable())


def _list(values: Iterable[object]) -> str:
    return f"[{', '.join(map(_yaml, values))}]"


def _line(setting: str, comment: str) -> str:
    return f"{setting:<34} # {comment}"


def _labels(values: pd.Series) -> list[object]:
    return sorted({match_key(value): value for value in values.dropna().unique()}.values(), key=as_text)


def _lines(frame: pd.DataFrame, found: Guesses, title: str, data: str, model: str | None) -> Iterator[str]:
    yield "# A first draft. The columns were guessed from their names, so read each line, then run `reportgen check`."
    yield from (f"title: {_yaml(title or 'Model')}", 'release: "1.0"', "", "data:")
    yield _line(f"  test: {data}", "rows that the model did not learn from")
    yield _line("  # train:", "add the training rows for the overlap and privacy checks")
    yield from _outcome(frame, found)
    if found.id:
        yield f"  id: {_yaml(found.id)}"
    if found.time:
        yield _line(f"  # time: {_yaml(found.time)}", "if this is the date of the decision")
    if found.weight:
        yield _line(f"  # weight: {_yaml(found.weight)}", "if this is a sample weight")
    if others := [name for name in found.identifiers if name != found.id]:
        yield f"  # These look like identifiers, which a model should not receive: {_list(others)}"
    yield from ("", *_model(found, model), "", "protected:")
    for name, bins in found.protected.items():
        yield f"  {_yaml(name)}: {{{f'bins: {_list(bins)}' if bins else ''}}}"
    if not found.protected:
        yield _line("  # COLUMN: {}", "each column by which groups should be compared")
    yield from ("", "checks:", "  fairness:")
    yield _line("    # definition: demographic_parity", "or equal_opportunity, equalised_odds, predictive_parity")
    if found.quasi_identifiers:
        yield "  reidentification:"
        yield _line(
            f"    quasi_identifiers: {_list(found.quasi_identifiers)}", "what an outsider could know about a person"
        )
    yield from ("", "governance:")
    yield from (_line(f"  {key}:", Governance.model_fields[key].description or "") for key in _FIRST_ANSWERS)


def _outcome(frame: pd.DataFrame, found: Guesses) -> Iterator[str]:
    labels = _labels(frame[found.target]) if found.target else []
    is_amount = len(labels) > _MOST_CLASSES and pd.api.types.is_numeric_dtype(frame[found.target])
    if found.target:
        instead = f"; or is it one of {_list(found.other_targets)}?" if found.other_targets else ""
        yield _line(f"  target: {_yaml(found.target)}", f"the true outcome{instead}")
    else:
        yield _line("  # target:", "the true outcome, if it is known")
    if len(labels) > 2:
        yield _line(f"  task: {'regression' if is_amount else 'multiclass'}", "binary, multiclass or regression")
    elif labels and not {match_key(label) for label in labels} <= {"0", "1"}:
        yield _line("  positive:", f"STATE THIS: which of {_list(labels)} the score is about")
    if found.decision and not found.target:
        labels = _labels(frame[found.decision])
    choices = "high or low" if is_amount else f"one of {_list(labels[:_MOST_CLASSES])}" if labels else "its value"
    yield _line("  favourable:", f"STATE THIS: the decision that is good for the person, {choices}")


def _model(found: Guesses, model: str | None) -> Iterator[str]:
    yield "model:" if model or found.score or found.decision else "# model:"
    if model:
        yield _line(f"  path: {model}", "pickle and joblib files need --trust")
    elif found.score:
        yield _line(f"  score: {_yaml(found.score)}", "higher means more likely positive")
    elif not found.decision:
        yield _line("#   path: model.skops", "or `score: COLUMN`, or `decision: COLUMN`")
    if found.decision and not model:
        yield f"  decision: {_yaml(found.decision)}"
    elif model or found.score:
        default = "the default is the model's own rule" if model else "needed for decisions"
        yield _line("  # threshold: 0.5", f"positive at or above this score; {default}")
