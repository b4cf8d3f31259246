"""Explain one decision to the person it is about. This is personal data, so it is never part of a pack."""

from __future__ import annotations

import logging
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from reportgen.core.options import opened
from reportgen.errors import InputError, choices, refusing_os_errors
from reportgen.pipeline import load
from reportgen.record.manifest import now
from reportgen.record.writing import check_outside_packs
from reportgen.render.pdf import NoPdfEngine, to_pdf
from reportgen.spec import Location

__all__ = ["Explanation", "explain"]
log = logging.getLogger("reportgen")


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
            raise InputError(message, key=("model",))
        from reportgen.commands.explain.composing import compose
        from reportgen.commands.explain.person import find_person

        inputs = load(document, parsed, now(), trust=trust)
        if inputs.predictor is None:
            raise InputError(f"{inputs.why_no_predictor('')} Its decisions cannot be explained.", key=("model",))
        explanation = compose(inputs, find_person(inputs, id, row, table))
    explanation = replace(explanation, templates=parsed.report.templates_in(document.folder))
    if not out:
        return explanation
    files = write_page(explanation, None if out is True else Path(out), formats, overwrite=overwrite)
    return replace(explanation, files=files)


@dataclass(frozen=True)
class Reason:
    feature: str
    name: str
    value: str
    usual: str
    """What is typical of the people whose result lies the other way from this reason's pull."""
    wording: str | None
    """The spec's own words for it."""
    share: float
    """Its part in the influence of all the person's inputs, whichever way they pull."""


@dataclass(frozen=True)
class SuggestedChange:
    feature: str
    name: str
    before: str
    after: str
    value: object
    """The new value as the model was given it."""


@dataclass(frozen=True, kw_only=True)
class Explanation:
    title: str
    release: str
    reference: str
    decision: str | None
    """As the spec or the data name it."""
    is_favourable: bool | None
    headline: str
    summary: str
    reasons_title: str
    reasons: tuple[Reason, ...]
    counter_title: str
    counter: tuple[Reason, ...]
    """The inputs that pulled the other way."""
    comparisons: tuple[str, str]
    """Whose values `usual` gives, in `reasons` and in `counter`."""
    changes: tuple[SuggestedChange, ...]
    changes_text: str
    similar: str
    contest: str | None
    warnings: tuple[str, ...]
    """For whoever sends the page. They are not on it."""
    templates: Path | None = field(default=None, compare=False, repr=False)
    files: tuple[Path, ...] = field(default=(), compare=False)

    def html(self) -> str:
        return _html(self, "screen")


def _html(explanation: Explanation, medium: Literal["screen", "print"]) -> str:
    from markupsafe import Markup

    from reportgen.render.html import blaming, font_faces, sandbox
    from reportgen.render.text import from_markdown

    environment = sandbox(explanation.templates).overlay(lstrip_blocks=False)
    environment.filters = {**environment.filters, "markdown": from_markdown}
    fonts = Markup(font_faces() if medium == "screen" else "")
    with blaming(explanation.templates):
        return environment.get_template("explanation.html").render(page=explanation, fonts=fonts)


def write_page(
    explanation: Explanation, folder: Path | None, formats: Collection[str], *, overwrite: bool
) -> tuple[Path, ...]:
    folder = folder or Path("explanations")
    stem = "explanation-" + re.sub(r"[^\w-]+", "-", explanation.reference).strip("-")[:60]
    check_outside_packs(folder / stem)
    contents: dict[Path, bytes] = {}
    if "pdf" in formats:
        try:
            contents[folder / f"{stem}.pdf"] = to_pdf(_html(explanation, "print"))
        except NoPdfEngine as error:
            log.warning("%s", error)
    if "html" in formats or not contents:
        contents[folder / f"{stem}.html"] = _html(explanation, "screen").encode()
    with refusing_os_errors(f"Cannot write to {folder}", "Choose another folder."):
        for path, content in contents.items():
            if not overwrite and path.exists() and path.read_bytes() != content:
                raise InputError(f"{path} holds a different explanation. Choose another folder, or pass --overwrite.")
        folder.mkdir(parents=True, exist_ok=True)
        for path, content in contents.items():
            path.touch(0o600)
            path.write_bytes(content)
    return tuple(contents)
