"""Building a pack from Python, which the command line also does."""

from __future__ import annotations

import html
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reportgen.checks import NAMES
from reportgen.deferred import pd
from reportgen.erasing import entry_for, ledger_of
from reportgen.errors import InputError, Problem
from reportgen.governance.policy.reading import Rules, read_policy
from reportgen.governance.policy.tightening import check_accepted, tighten
from reportgen.inputs.clock import now
from reportgen.opening import Location, Progress, choices, load, opened, quietly
from reportgen.record.ledger import Entry, Ledger
from reportgen.record.manifest import MANIFEST, make_manifest
from reportgen.record.provenance import git_commit, library_versions
from reportgen.record.reading import link_to
from reportgen.record.writing import check_destination, default_folder, write_pack
from reportgen.render.formats import DEFAULT_FORMATS, FORMATS
from reportgen.render.typesetter import Typesetter, typesetter_for
from reportgen.results import Results
from reportgen.spec.declarations import with_declarations
from reportgen.spec.document import Document
from reportgen.spec.root import Spec

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs


@dataclass(frozen=True, kw_only=True, repr=False)
class Pack(Results):
    """The results of a build. In a notebook it shows as the pack."""

    folder: Path | None = field(default=None, compare=False)
    """Where it was written, if it was."""

    def __repr__(self) -> str:
        return f"<Pack {self.title} {self.release}: {self.verdict}. {self.summary.sentence}>"

    @classmethod
    def of(cls, results: Results, folder: Path | None) -> Pack:
        return cls(**_fields_of(results), folder=folder)

    @property
    def results(self) -> Results:
        return Results(**_fields_of(self))

    def to_frame(self) -> pd.DataFrame:
        """One row per measure, as in measures.csv."""
        from reportgen.render.exports import MEASURE_COLUMNS, measure_rows

        return pd.DataFrame(measure_rows(self), columns=MEASURE_COLUMNS)

    def _repr_html_(self) -> str:
        from reportgen.render.html import Pages

        page = Pages(self).html("screen").replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width:100%;height:42rem;border:0"
        return f'<iframe title="Governance pack" sandbox srcdoc="{html.escape(page)}" style="{style}"></iframe>'


def _fields_of(results: Results) -> dict[str, Any]:
    return {each.name: getattr(results, each.name) for each in fields(Results)}


def build(
    spec: Location | Mapping[str, Any] | None = None,
    *,
    out: Location | bool = False,
    formats: Collection[str] | str = DEFAULT_FORMATS,
    only: Collection[str] | str | None = None,
    trust: bool = False,
    replace: bool = False,
    policy: Location | None = None,
    progress: Progress = quietly,
    **overrides: Any,
) -> Pack:
    """Run a spec's checks and return the results.

    `spec` is a YAML file or a mapping. Further keywords add to it: `test`, `train`, `production` and `shared` take data
    frames, `model` takes a fitted model or a function, and the others are the spec's own top-level keys. The pack is
    written to `out`, or to a new folder under `packs/` if `out` is True. `policy` is a file of rules that the spec can
    only tighten. Bad input raises `InputError`.
    """
    formats = choices(formats, FORMATS, "format")
    only = None if only is None else choices(only, NAMES, "check")
    folder = None if isinstance(out, bool) or out is None else Path(out)
    with _prepared(spec, overrides, only, policy, folder) as job:
        if folder:
            check_destination(folder, replace=replace)
        with typesetter_for(formats if out else ()) as typesetter:
            _, results, entry = job.run(trust, progress)
            files = pack_files(results, formats, progress, job.templates, typesetter) if out else None
    # The ledger comes first, so that no pack ever names an entry that is not there.
    if job.ledger and entry:
        job.ledger.add(entry, results.created)
    if files:
        folder = folder or default_folder(results.release, results.created)
        write_pack(folder, files, replace=replace)
    return Pack.of(results, folder)


def rehearse(spec: Location, *, trust: bool, policy: Location | None, progress: Progress) -> Inputs:
    """All of a build that can refuse its inputs. Nothing is written."""
    with _prepared(spec, {}, None, policy, None) as job:
        inputs, results, _ = job.run(trust, progress)
        if job.templates:
            from reportgen.render.html import Pages

            pages = Pages(results, job.templates)
            for medium in ("screen", "print"):
                pages.html(medium)
    return inputs


@dataclass(frozen=True)
class _Job:
    document: Document
    spec: Spec
    overrides: Collection[str]
    only: Collection[str] | None
    rules: Rules | None
    created: datetime
    templates: Path | None
    ledger: Ledger | None

    def run(self, trust: bool, progress: Progress) -> tuple[Inputs, Results, Entry | None]:
        inputs = load(self.document, self.spec, trust=trust, progress=progress)
        entry = entry_for(inputs, self.ledger) if self.ledger else None
        ties = {**ties_of(self.document, self.spec, self.overrides), "ledger": entry and entry.digest}
        from reportgen.engine import analyse

        return inputs, analyse(inputs, self.only, progress, ties, self.rules, self.created), entry


@contextmanager
def _prepared(
    spec: Location | Mapping[str, Any] | None,
    overrides: Mapping[str, Any],
    only: Collection[str] | None,
    policy: Location | None,
    out: Path | None,
) -> Iterator[_Job]:
    """Refuses all that can be refused before a table is read."""
    rules, created = None if policy is None else read_policy(Path(policy)), now()
    with opened(spec, overrides) as (document, parsed):
        parsed = with_declarations(parsed, document.folder)
        if rules:
            parsed = tighten(parsed, rules, only)
            check_accepted(parsed.accepted, rules.terms, created.date())
        if out and parsed.previous and (document.folder / parsed.previous).resolve() == out.resolve():
            message = f"{out} is the last release's pack, which the new one refers to. Choose another folder."
            raise InputError(Problem(message, ("previous",)))
        templates = parsed.report.templates_in(document.folder)
        parsed.report.check_logo(document.folder)
        if ledger := ledger_of(parsed, document.folder):
            ledger.check(out)
        yield _Job(document, parsed, overrides, only, rules, created, templates, ledger)


def pack_files(
    results: Results,
    formats: Collection[str],
    progress: Progress,
    templates: Path | None,
    typesetter: Typesetter | None = None,
    **about: Any,
) -> dict[str, bytes]:
    from reportgen.render.files import render_files

    files = render_files(results, formats, progress, templates, typesetter)
    return {**files, MANIFEST: make_manifest(results, files, **about)}


def ties_of(document: Document, spec: Spec, overrides: Collection[str]) -> dict[str, Any]:
    return {
        "spec": document.sha256,
        "overridden": sorted(overrides) if document.sha256 else [],
        "git_commit": git_commit(document.folder),
        "libraries": library_versions(),
        "previous": link_to(document.folder / spec.previous) if spec.previous else None,
    }
