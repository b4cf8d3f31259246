"""Draw a stored pack's documents again, into a new folder."""

from collections.abc import Collection
from pathlib import Path

from reportgen.pipeline import Progress, quietly
from reportgen.record.manifest import library_versions, link_to, read_results
from reportgen.record.pack import Pack, write_anew
from reportgen.render.formats import DEFAULT_FORMATS
from reportgen.spec import Location


def redraw(
    pack: Location,
    *,
    out: Location | None = None,
    formats: Collection[str] | str = DEFAULT_FORMATS,
    templates: Location | None = None,
    progress: Progress = quietly,
) -> Pack:
    """Draw a pack's documents again from its results.json alone, into a new folder."""
    results = read_results(Path(pack))
    drawn = {"from": link_to(Path(pack)), "libraries": library_versions()}
    return write_anew(results, out, formats, templates, progress, redrawn=drawn)
