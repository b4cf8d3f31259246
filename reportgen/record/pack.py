"""A pack as Python sees it, and its files."""

import html
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from reportgen.errors import InputError, choices
from reportgen.record.manifest import MANIFEST, make_manifest, now
from reportgen.record.writing import check_destination, default_folder, write_pack
from reportgen.render.exports import MEASURE_COLUMNS, measure_rows
from reportgen.render.formats import FORMATS
from reportgen.render.typesetter import Typesetter
from reportgen.results import Results
from reportgen.spec import Location


@dataclass(frozen=True, kw_only=True, repr=False)
class Pack(Results):
    """The results of a build. In a notebook it shows as the pack."""

    folder: Path | None = field(default=None, compare=False)
    """Where it was written, if it was."""

    def __repr__(self) -> str:
        return f"<Pack {self.title} {self.release}: {self.verdict}. {self.summary.sentence}>"

    @classmethod
    def of(cls, results: Results, folder: Path | None) -> Self:
        return cls(**_fields_of(results), folder=folder)

    @property
    def results(self) -> Results:
        return Results(**_fields_of(self))

    def to_frame(self) -> Any:
        """A pandas frame with one row per measure, as in measures.csv."""
        import pandas as pd

        return pd.DataFrame(measure_rows(self), columns=MEASURE_COLUMNS)

    def _repr_html_(self) -> str:
        from reportgen.render.html import Pages

        page = Pages(self).html("screen").replace("<head>", '<head><base href="about:srcdoc">', 1)
        style = "width:100%;height:42rem;border:0"
        return f'<iframe title="Governance pack" sandbox srcdoc="{html.escape(page)}" style="{style}"></iframe>'


def _fields_of(results: Results) -> dict[str, Any]:
    return {each.name: getattr(results, each.name) for each in fields(Results)}


def pack_files(
    results: Results,
    formats: Collection[str],
    progress: Callable[[str], None],
    templates: Path | None,
    typesetter: Typesetter | None = None,
    **about: Any,
) -> dict[str, bytes]:
    from reportgen.render.files import render_files

    files = render_files(results, formats, progress, templates, typesetter)
    return {**files, MANIFEST: make_manifest(results, files, **about)}


def write_anew(
    results: Results,
    out: Location | None,
    formats: Collection[str] | str,
    templates: Location | None,
    progress: Callable[[str], None],
    **about: Any,
) -> Pack:
    folder = default_folder(results.release, now().isoformat()) if out is None else Path(out)
    if folder.is_dir() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Choose a new folder with --out.")
    check_destination(folder, replace=False)
    if templates is not None and not Path(templates).is_dir():
        raise InputError(f"{templates} is not a folder. Give the folder that holds your templates.")
    own = None if templates is None else Path(templates)
    write_pack(folder, pack_files(results, choices(formats, FORMATS, "format"), progress, own, **about), replace=False)
    return Pack.of(results, folder)
