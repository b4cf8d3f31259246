"""Explain one decision to the person it is about. This is personal data, so it is never part of a pack."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from reportgen.commands.explain.page import Explanation, write_page
from reportgen.core.options import opened
from reportgen.errors import InputError, Problem, choices
from reportgen.pipeline import load
from reportgen.record.provenance import now
from reportgen.spec.document import Location

__all__ = ["Explanation", "explain"]


def explain(
    spec: Location | Mapping[str, Any] | None = None,
    *,
    id: object = None,
    row: int | None = None,
    table: str | None = None,
    out: Location | bool = False,
    formats: Collection[str] | str = ("html", "pdf"),
    trust: bool = False,
    overwrite: bool = False,
    **overrides: Any,
) -> Explanation:
    """Explain the decision about one person.

    `id` is their value of `data.id` or, where the spec has none, their row counted from 1. `row` is always a row.
    `table` says where to look. The page is written to `out`, or under `explanations/` if `out` is True. `spec` and
    further keywords are those of `reportgen.build`.
    """
    if (id is None) == (row is None):
        raise InputError("Say whose decision to explain, with either `--id` or `--row`.")
    formats = choices(formats, ("html", "pdf"), "format")
    with opened(spec, overrides) as (document, parsed):
        if not (parsed.model and parsed.model.is_callable):
            message = "An explanation needs a model that can be called. Give `model.path` or `model.call`."
            raise InputError(Problem(message, ("model",)))
        from reportgen.commands.explain.composing import compose
        from reportgen.commands.explain.person import find_person

        inputs = load(document, parsed, now(), trust=trust)
        if inputs.predictor is None:
            raise InputError(Problem(f"{inputs.why_no_predictor('')} Its decisions cannot be explained.", ("model",)))
        explanation = compose(inputs, find_person(inputs, id, row, table))
    explanation = replace(explanation, templates=parsed.report.templates_in(document.folder))
    if not out:
        return explanation
    files = write_page(explanation, None if out is True else Path(out), formats, overwrite=overwrite)
    return replace(explanation, files=files)
