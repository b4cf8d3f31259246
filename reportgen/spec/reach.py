"""What a spec may take from this computer without trust. It may be a stranger's, and the pack go back to them."""

from collections.abc import Iterator
from pathlib import Path

from reportgen.errors import InputError, Problem, SpecKey
from reportgen.spec.document import Document
from reportgen.spec.root import Spec
from reportgen.spec.tables import TableOptions, tables_in

_TABLES = {
    *(".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data", ".train", ".test", ".jsonl", ".ndjson", ".json"),
    *(".parquet", ".parq", ".pq", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".zip", ".gz", ".bz2", ".xz", ".zst"),
}
_FIX = "If the spec is yours or you trust it, add `--trust` (in Python, `trust=True`)."


def check_reach(document: Document, spec: Spec) -> None:
    if problems := [
        Problem(f"{reason} {_FIX}", key) for reason, key in _doubts(document, spec) if key in document.lines
    ]:
        raise InputError(*problems)


def _doubts(document: Document, spec: Spec) -> Iterator[tuple[str, SpecKey]]:
    """Each with the key that asks for it. One that is not in the file was given by the caller."""
    home = document.folder.resolve()
    if spec.report.logo and not _is_inside(spec.report.logo, home):
        yield "This would copy a picture from outside the spec's folder into the pack.", ("report", "logo")
    for table, key in tables_in(spec):
        if table.path is None or not (path := (home / Path(table.path).expanduser()).resolve()).exists():
            continue
        if path.is_file() and (path.suffix.lower() not in _TABLES or path.name.startswith(".")):
            yield f"{path.name} is not named like a table, and reading it as one could copy it into the pack.", key
        elif not path.is_relative_to(home):
            reason = f"{path.name} is outside the spec's folder, and this could copy its cells into the pack."
            yield from ((reason, place) for place in _revealing(spec, table, key, home))


def _revealing(spec: Spec, table: TableOptions, key: SpecKey, home: Path) -> Iterator[SpecKey]:
    """A pack holds a table's header, and the values that enough of its rows share."""
    if spec.min_people < Spec.model_fields["min_people"].default:
        yield ("min_people",)
    yield "checks", "local_law_144", "min_people"
    if not table.columns:
        yield from ((*key, name) for name in ("header", "skip_rows", "comment") if getattr(table, name))
    # A join gives one row's values to many, so the many must not be of the spec's own making.
    if key[:2] == ("data", "join"):
        own = (each for each, place in tables_in(spec) if place[0] == "data" and place[1] != "join")
        if any(not each.frame and (not each.path or _is_inside(each.path, home)) for each in own):
            yield key


def _is_inside(name: str, home: Path) -> bool:
    return (home / Path(name).expanduser()).resolve().is_relative_to(home)
