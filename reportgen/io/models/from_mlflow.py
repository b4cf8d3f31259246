"""MLflow model folders, and the registry that hands them out.

A known flavour's file is opened directly, which gives scores where MLflow's own loader gives only labels, and keeps
the folder from choosing which classes to import or to trust.
"""

import json
import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from reportgen.errors import InputError
from reportgen.io.models import fingerprint
from reportgen.io.models.base import Adapter, in_brief, missing_module, needs_trust, refusal, require
from reportgen.io.models.files import compare_recorded, open_file
from reportgen.io.models.objects import adapt_pyfunc
from reportgen.io.scratch import temporary_folder

URI_SCHEMES = ("models:/", "runs:/")
_FILE_KEYS = {"sklearn": "pickled_model", "xgboost": "data", "lightgbm": "data", "catboost": "data", "onnx": "data"}


def open_uri(uri: str, code_folder: Path, trust: bool) -> Adapter:
    mlflow = require("mlflow")
    # Left to itself, MLflow would create an empty store in the working folder.
    if not (mlflow.is_tracking_uri_set() or os.environ.get("MLFLOW_REGISTRY_URI")):
        raise refusal(f"Set MLFLOW_TRACKING_URI to the store that holds {uri}.")
    download = str(temporary_folder())  # Kept, since a Python model may read its files at any call.
    try:
        folder = mlflow.artifacts.download_artifacts(artifact_uri=uri, dst_path=download)
    except Exception as error:
        raise refusal(f"MLflow could not fetch {uri} ({in_brief(error)}).") from error
    # The URI can name a server's profile or a user's folder, and neither belongs in the pack.
    name = uri.removeprefix("models:/") if uri.startswith("models:/") and "//" not in uri else Path(uri).name
    return replace(open_folder(Path(folder), code_folder, trust), file=name.replace("/", " version ", 1))


def open_folder(folder: Path, code_folder: Path, trust: bool) -> Adapter:
    description = _description(folder)
    flavours = description["flavors"]
    loader = flavours.get("python_function", {}).get("loader_module")
    flavour = next((name for name in _FILE_KEYS if name in flavours and loader in (None, f"mlflow.{name}")), None)
    sha256 = fingerprint.of_folder(folder)
    if flavour is None:
        adapter = _open_python_model(folder, trust)
    else:
        settings = flavours[flavour]
        code = _inside(folder, settings["code"]) if settings.get("code") else code_folder
        file = _inside(folder, settings.get(_FILE_KEYS[flavour]))
        adapter = open_file(file, code, trust, hashed_folder=folder)
        if flavour == "lightgbm":  # Its own file does not say.
            notes = compare_recorded("LightGBM", "lightgbm", settings.get("lgb_version"))
            adapter = replace(adapter, notes=(*notes, *adapter.notes))
        adapter = _named_by_signature(adapter, description)
    return replace(adapter, file=folder.resolve().name, sha256=sha256)


def _description(folder: Path) -> dict[str, Any]:
    from ruamel.yaml import YAML
    from ruamel.yaml.error import YAMLError

    if not (folder / "MLmodel").is_file():
        raise refusal(
            f"{folder.name} is a folder with no MLmodel file. Name a model file, or an MLflow model's folder."
        )
    try:
        description = YAML(typ="safe").load(folder / "MLmodel")
    except (YAMLError, OSError, UnicodeError) as error:
        raise refusal(f"The MLmodel file in {folder.name} cannot be read ({in_brief(error)}).") from error
    flavours = description.get("flavors") if isinstance(description, dict) else None
    if not isinstance(flavours, dict) or not flavours or not all(isinstance(item, dict) for item in flavours.values()):
        raise refusal(f"The MLmodel file in {folder.name} lists no flavours, so it describes no model.")
    return dict(description)


def _inside(folder: Path, name: object) -> Path:
    path = (folder / str(name)).resolve()
    if not path.is_relative_to(folder.resolve()) or not path.exists():
        raise refusal(f"The MLmodel file names {str(name)!r}, which is not in the folder {folder.name}.")
    return path


def _named_by_signature(adapter: Adapter, description: dict[str, Any]) -> Adapter:
    """A model fitted on an array has no names, but the signature logged with it may."""
    if adapter.names is not None:
        return adapter
    inputs = json.loads((description.get("signature") or {}).get("inputs") or "[]")
    names = tuple(item["name"] for item in inputs if isinstance(item.get("name"), str) and item["type"] != "tensor")
    if not names or adapter.width not in (None, len(names)):
        return adapter
    return replace(adapter, names=names, takes_array=adapter.width is not None)


def _open_python_model(folder: Path, trust: bool) -> Adapter:
    if not trust:
        raise needs_trust(f"{folder.name} is an MLflow Python model, and opening one runs the code in it.")
    require("mlflow")
    try:
        return adapt_pyfunc(require("mlflow.pyfunc").load_model(str(folder)))
    except InputError:
        raise
    except ModuleNotFoundError as error:
        raise missing_module(error.name or "") from error
    except Exception as error:
        raise refusal(f"MLflow could not open {folder.name} ({in_brief(error)}).") from error
