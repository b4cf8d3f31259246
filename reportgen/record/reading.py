"""Read a stored pack. Only an intact one is read, so that nothing is built on figures that someone has edited."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import SchemaValidator, core_schema

from reportgen.errors import InputError
from reportgen.record.manifest import MANIFEST, differences, read_manifest
from reportgen.results import FORMAT, Results


@contextmanager
def reading(folder: Path) -> Iterator[None]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. Give the folder that holds the pack's {MANIFEST}.")
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}. Check its permissions.") from None


def intact_manifest(folder: Path) -> dict[str, Any]:
    with reading(folder):
        manifest = read_manifest(folder)
        problems = differences(folder, manifest)
    if manifest is None or problems:
        raise InputError(f"{folder} is not an intact pack: {'; '.join(problems)}. Restore it from the original.")
    return manifest


def read_results(folder: Path) -> Results:
    if (version := intact_manifest(folder)["format"]) > FORMAT:
        raise InputError(f"{folder} was made by a newer reportgen (format {version}). Upgrade to open it.")
    try:
        return parse_results((folder / "results.json").read_bytes())
    except ValidationError:
        raise InputError(f"{folder}/results.json was not written by reportgen. Restore the original pack.") from None


def parse_results(text: str | bytes) -> Results:
    results: Results = _reader().validate_json(text)
    return results


@cache
def _reader() -> SchemaValidator:
    """Reads 1 as 1 and not as 1.0, so that results are written and drawn again byte for byte."""

    def faithful(schema: Any) -> Any:
        if isinstance(schema, list):
            return [faithful(each) for each in schema]
        if isinstance(schema, dict) and schema.get("type") == "float":
            return core_schema.union_schema([core_schema.int_schema(strict=True), core_schema.float_schema()])
        return {name: faithful(each) for name, each in schema.items()} if isinstance(schema, dict) else schema

    return SchemaValidator(faithful(TypeAdapter(Results).core_schema))


def link_to(folder: Path) -> dict[str, str]:
    """How one pack names another. It gives no path, since packs are moved and forwarded."""
    manifest = intact_manifest(folder)
    return {"id": manifest["inputs"]["id"], "release": manifest["release"], "digest": manifest["digest"]}
