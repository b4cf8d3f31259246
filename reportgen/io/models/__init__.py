"""Open the model that a spec names."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from importlib import import_module
from operator import attrgetter
from pathlib import Path
from typing import Any

import pandas as pd

from reportgen.errors import suggest
from reportgen.io.hashing import file_hash
from reportgen.io.models import fingerprint
from reportgen.io.models.base import Adapter, Model, in_brief, missing_module, needs_trust, refusal
from reportgen.io.models.binding import matched, reported
from reportgen.io.models.files import open_file
from reportgen.io.models.from_mlflow import URI_SCHEMES, open_folder, open_uri
from reportgen.io.models.objects import adapt
from reportgen.io.models.quiet import switch_off_telemetry
from reportgen.io.models.reading import WrittenRows
from reportgen.io.user_code import imported_from, importing_from
from reportgen.spec import ModelOptions


def load_model(
    options: ModelOptions,
    folder: Path,
    table: pd.DataFrame,
    *,
    trust: bool,
    not_inputs: Collection[str] = (),
    written: Sequence[WrittenRows] = (),
) -> Model:
    """Load the model and match its inputs to the columns of `table`.

    `not_inputs` are columns with another role (target, id, time, weight, protected). They reach the model only if it
    asks for them by name or `model.features` lists them. `written` has rows of each table that tidying changed.
    """
    switch_off_telemetry()
    with reported(options, "The model cannot be used"):
        if options.fitted:
            adapter = _from_memory(options.fitted.value)
        elif options.call:
            adapter = _from_call(options.call, folder, trust)
        else:
            adapter = _from_path(str(options.path), folder, trust)
            adapter = replace(adapter, runs_own_code=trust and bool(imported_from(folder)))
        return matched(adapter, options, table, not_inputs, written)


def _from_memory(model: object) -> Adapter:
    adapter = adapt(model)
    if adapter.sha256 or adapter.estimator is None or not (sha256 := fingerprint.of_object(adapter.estimator)):
        return adapter
    note = "The model was given in memory, so its SHA-256 is that of its fitted state, not of a file."
    return replace(adapter, sha256=sha256, notes=(*adapter.notes, note))


def _from_call(target: str, folder: Path, trust: bool) -> Adapter:
    if not trust:
        raise needs_trust(f"`call: {target}` imports and runs Python code, which can do anything on this computer.")
    model, source = import_target(target, folder)
    adapter = replace(adapt(model), runs_own_code=True)
    if source is None or not source.is_file():
        return adapter
    return replace(adapter, file=source.name, sha256=file_hash(source))


def _from_path(location: str, folder: Path, trust: bool) -> Adapter:
    if location.startswith(URI_SCHEMES):
        return open_uri(location, folder, trust)
    if "://" in location:
        raise refusal("A model is read from a file, a folder or an MLflow `models:/` URI. Download this one first.")
    path = folder / Path(location).expanduser()
    if path.is_dir() or (path.name == "MLmodel" and path.is_file()):
        return open_folder(path if path.is_dir() else path.parent, folder, trust)
    if not path.is_file():
        beside = sorted(item.name for item in path.parent.iterdir()) if path.parent.is_dir() else []
        hint = f" {suggest(path.name, beside)}" if beside else ""
        raise refusal(f"There is no file {location!r}, starting from the spec's folder.{hint}")
    return open_file(path, folder, trust)


def import_target(target: str, folder: Path) -> tuple[Any, Path | None]:
    """What `package.module:name` names, and the file of that module."""
    module_name, _, attribute = target.partition(":")
    parts = [*module_name.split("."), *attribute.split(".")]
    if not all(part.isidentifier() for part in parts) or module_name.endswith(".py"):
        raise refusal(f"Write {target!r} as `package.module:function`, such as `scoring:predict` for scoring.py.")
    try:
        with importing_from(folder):
            module = import_module(module_name)
    except ModuleNotFoundError as error:
        raise missing_module(error.name or module_name) from error
    except (Exception, SystemExit) as error:
        raise refusal(f"Importing {module_name!r} failed ({in_brief(error)}).") from error
    try:
        found = attrgetter(attribute)(module)
    except AttributeError:
        offered = [name for name, value in vars(module).items() if callable(value) and not name.startswith("_")]
        raise refusal(f"{module_name!r} has no {attribute!r}. {suggest(attribute, offered)}") from None
    source = getattr(module, "__file__", None)
    return found, Path(source) if source else None
