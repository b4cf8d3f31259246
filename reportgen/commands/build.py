"""Build a pack."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from reportgen.errors import InputError, choices
from reportgen.pipeline import Progress, analyse, prepared, quietly
from reportgen.record.ledger import ledger_of
from reportgen.record.pack import Pack, pack_files
from reportgen.record.writing import check_destination, default_folder, write_pack
from reportgen.render.formats import DEFAULT_FORMATS, FORMATS
from reportgen.render.typesetter import typesetter_for
from reportgen.spec import Location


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
    folder = None if isinstance(out, bool) or out is None else Path(out)
    with prepared(spec, overrides, only=only, policy=policy, trust=trust) as job:
        ledger, previous = ledger_of(job.spec, job.document.folder), job.spec.previous
        if folder and previous and (job.document.folder / previous).resolve() == folder.resolve():
            message = f"{folder} is the last release's pack, which the new one refers to. Choose another folder."
            raise InputError(message, key=("previous",))
        if ledger:
            ledger.check(folder)
        if folder:
            check_destination(folder, replace=replace)
        with typesetter_for(formats if out else ()) as typesetter:
            _, results, entry = analyse(job, progress, ledger)
            files = pack_files(results, formats, progress, job.templates, typesetter) if out else None
    # The ledger comes first, so that no pack ever names an entry that is not there.
    if ledger and entry:
        ledger.add(entry, results.created)
    if files:
        folder = folder or default_folder(results.release, results.created)
        write_pack(folder, files, replace=replace)
    return Pack.of(results, folder)
