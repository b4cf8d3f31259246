"""From what a caller gives to a validated spec and its inputs."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

from reportgen.checks.options import parse_spec
from reportgen.errors import InputError, Problem, suggest
from reportgen.record.reading import read_results
from reportgen.spec.document import Document, read_document
from reportgen.spec.reach import check_reach
from reportgen.spec.root import Spec

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

Location = str | PathLike[str]
Progress = Callable[[str], None]


def quietly(step: str) -> None:
    pass


@contextmanager
def opened(
    spec: Location | Mapping[str, Any] | None, overrides: Mapping[str, Any] = {}
) -> Iterator[tuple[Document, Spec]]:
    """A validated spec. Any problem raised inside the block gets the file and line of its key."""
    if isinstance(spec, str | PathLike):
        document = read_document(Path(spec))
    elif isinstance(spec, Mapping | None):
        document = Document({"title": "Untitled model", "release": "unversioned", **(spec or {})})
    else:
        raise InputError(f"A spec is a path or a mapping, not a {type(spec).__name__}. Pass a table as `test=`.")
    with document.locating():
        yield document, parse_spec(_overridden(document.data, overrides))


def load(document: Document, spec: Spec, *, trust: bool, progress: Progress = quietly) -> Inputs:
    from reportgen.inputs.loading import load_inputs

    if not trust:
        check_reach(document, spec)
    try:
        previous = read_results(document.folder / spec.previous) if spec.previous else None
    except InputError as error:
        raise InputError(Problem(str(error), ("previous",))) from None
    return replace(load_inputs(spec, document.folder, trust=trust, progress=progress), previous=previous)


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


def choices(given: Collection[str] | str, known: Collection[str], noun: str) -> list[str]:
    names = [name.strip().lower() for name in (given.split(",") if isinstance(given, str) else given)]
    if unknown := [f"Unknown {noun} {name!r}. {suggest(name, known)}" for name in names if name not in known]:
        raise InputError(*unknown)
    return names
