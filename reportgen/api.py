"""The Python interface, which the command line also uses."""

from __future__ import annotations

import html
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, fields
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reportgen.checks import NAMES
from reportgen.checks.options import parse_spec
from reportgen.deferred import pd
from reportgen.errors import InputError, suggest
from reportgen.record.manifest import MANIFEST, differences, make_manifest
from reportgen.record.provenance import git_commit, library_versions
from reportgen.record.writing import check_destination, default_folder, write_pack
from reportgen.render.formats import DEFAULT_FORMATS, FORMATS
from reportgen.results import Results
from reportgen.spec.document import Document, read_document
from reportgen.spec.root import Spec

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

Location = str | PathLike[str]
Progress = Callable[[str], None]


def _quietly(step: str) -> None:
    pass


@dataclass(frozen=True, kw_only=True, repr=False)
class Pack(Results):
    """The results of a build. In a notebook it shows as the pack."""

    folder: Path | None = field(default=None, compare=False)
    """Where it was written, if it was."""

    def __repr__(self) -> str:
        return f"<Pack {self.title} {self.release}: {self.verdict}. {self.summary.sentence}>"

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
    progress: Progress = _quietly,
    **overrides: Any,
) -> Pack:
    """Run a spec's checks and return the results.

    `spec` is a YAML file or a mapping. Further keywords add to it: `test`, `train`, `production` and `shared` take data
    frames, `model` takes a fitted model or a function, and the others are the spec's own top-level keys. The pack is
    written to `out`, or to a new folder under `packs/` if `out` is True. Bad input raises `InputError`.
    """
    formats = _choices(formats, FORMATS, "format")
    only = None if only is None else _choices(only, NAMES, "check")
    folder = None if isinstance(out, bool) or out is None else Path(out)
    with opened(spec, overrides) as (document, parsed):
        if folder:
            check_destination(folder, replace=replace)
        inputs = load(document, parsed, trust=trust, progress=progress)
        from reportgen.engine import analyse

        ties = {"spec": document.sha256, "git_commit": git_commit(document.folder), "libraries": library_versions()}
        results = analyse(inputs, only, progress, ties)
    if out:
        from reportgen.render.files import render_files

        files = render_files(results, formats, progress, parsed.report.templates_in(document.folder))
        folder = folder or default_folder(results.release, results.created)
        write_pack(folder, {**files, MANIFEST: make_manifest(results, files)}, replace=replace)
    return Pack(**_fields_of(results), folder=folder)


def verify(folder: Location) -> list[str]:
    """How a pack differs from its manifest. The list is empty if the pack is intact."""
    if not Path(folder).is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the pack's {MANIFEST}.")
    return differences(Path(folder))


@contextmanager
def opened(
    spec: Location | Mapping[str, Any] | None, overrides: Mapping[str, Any] = {}
) -> Iterator[tuple[Document, Spec]]:
    """A validated spec. Any problem raised inside the block gets the file and line of its key."""
    if isinstance(spec, str | PathLike):
        document = read_document(Path(spec))
    else:
        document = Document({"title": "Untitled model", "release": "unversioned", **(spec or {})})
    with document.locating():
        yield document, parse_spec(_overridden(document.data, overrides))


def load(document: Document, spec: Spec, *, trust: bool, progress: Progress = _quietly) -> Inputs:
    from reportgen.inputs.loading import load_inputs

    return load_inputs(spec, document.folder, trust=trust, progress=progress)


def _overridden(data: Any, overrides: Mapping[str, Any]) -> Any:
    if not overrides or not isinstance(data, Mapping):
        return data
    data = dict(data)
    for name, value in sorted(overrides.items(), key=lambda item: item[0] != "data"):
        block = data.get("data" if name in _TABLES else name)
        block = dict(block) if isinstance(block, Mapping) else {}
        if name in _TABLES:
            data["data"] = {**block, name: value}
        elif name == "model" and not isinstance(value, Mapping | str | PathLike):
            data[name] = {**{key: item for key, item in block.items() if key not in _MODEL_SOURCES}, "fitted": value}
        else:
            data[name] = {**block, **value} if isinstance(value, Mapping) else value
    return data


_TABLES = ("test", "train", "production", "shared")
_MODEL_SOURCES = ("path", "call", "score", "scores")


def _choices(given: Collection[str] | str, known: Collection[str], noun: str) -> list[str]:
    names = [name.strip().lower() for name in (given.split(",") if isinstance(given, str) else given)]
    if unknown := [f"Unknown {noun} {name!r}. {suggest(name, known)}" for name in names if name not in known]:
        raise InputError(*unknown)
    return names
