"""Open a model file. Its content, not its name, decides which reader gets it."""

import hashlib
import re
import warnings
import zipfile
from collections.abc import Callable
from dataclasses import replace
from io import BytesIO
from pathlib import Path
from typing import Any

from reportgen.errors import InputError
from reportgen.io.models.base import Adapter, in_brief, missing_module, needs_trust, refusal, require
from reportgen.io.models.from_catboost import read_catboost
from reportgen.io.models.from_lightgbm import open_lightgbm
from reportgen.io.models.from_onnx import open_onnx
from reportgen.io.models.from_xgboost import open_xgboost
from reportgen.io.models.objects import adapt
from reportgen.io.models.quiet import quiet_native_code
from reportgen.io.models.safe_skops import read_skops
from reportgen.io.user_code import importing_from

# A pickle's own mark, then those of the compressors that joblib uses: zlib, gzip, bz2, xz, lzma and lz4.
_PICKLE_START = re.compile(
    rb"\x80[\x02-\x05]|\x78[\x01\x5e\x9c\xda]|\x1f\x8b|BZh|\xfd7zXZ|\x5d\x00\x00|\x04\x22\x4d\x18"
)
_PICKLE_SUFFIXES = {".pkl", ".pickle", ".joblib"}
_HARMLESS_SUFFIXES = {".skops", ".json", ".ubj", ".txt", ".cbm", ".onnx", ".xgb", ".lgb", ".csv", ".yaml", ".yml"}

# XGBoost ends its JSON and its binary JSON with the version, and a pickle of a booster embeds the latter.
_XGBOOST_TEXT = re.compile(rb'"version"\s*:\s*\[\s*(\d+),\s*(\d+),\s*(\d+)\s*\]')
_XGBOOST_BINARY = re.compile(rb"\x07version\[#L\x00{7}\x03i(.)i(.)i(.)", re.DOTALL)


def open_file(path: Path, code_folder: Path, trust: bool, hashed_folder: Path | None = None) -> Adapter:
    """`hashed_folder` is one whose every file is part of the model's hash, and so may hold an ONNX graph's weights."""
    try:
        data = path.read_bytes()
    except OSError as error:
        raise refusal(f"{path.name} cannot be read: {error.strerror}.") from error
    kind = _format(data, path)
    try:
        with quiet_native_code():
            if kind == "ONNX":
                adapter = open_onnx(data, hashed_folder and path.parent)
            else:
                adapter = _open(kind, data, path, code_folder, trust)
    except InputError:
        raise
    except ModuleNotFoundError as error:
        raise missing_module(error.name or "") from error
    except Exception as error:
        if "__main__" in str(error):
            raise refusal(
                f"{path.name} uses code from the script that trained it ({in_brief(error)}). "
                "Move that code to a module in the spec's folder, import it in the script, and save the model again."
            ) from error
        raise refusal(f"{path.name} looks like a {kind} file, but cannot be read ({in_brief(error)}).") from error
    return replace(adapter, file=path.name, sha256=hashlib.sha256(data).hexdigest())


def _format(data: bytes, path: Path) -> str:
    if data.startswith(b"version https://git-lfs"):
        raise refusal(f"{path.name} is a Git LFS pointer, not the model. Run `git lfs pull`.")
    if not data:
        raise refusal(f"{path.name} is empty.")
    if data.startswith(b"PK") and (path.suffix == ".skops" or _is_skops(data)):
        return "skops"
    if data.startswith(b"CBM1"):
        return "CatBoost"
    if re.match(rb"tree\r?\n", data):
        return "LightGBM"
    if re.match(rb"\s*\{", data) and b"learner" in data and b"gradient_booster" in data:
        return "XGBoost"
    if re.match(rb"\s*\{", data) and b'"features_info"' in data:
        return "CatBoost JSON"
    if data.startswith(b"\x08"):
        return "ONNX"
    if _PICKLE_START.match(data) or path.suffix.casefold() in _PICKLE_SUFFIXES:
        return "pickle"
    raise refusal(
        f"{path.name} is damaged, or not a model in a known format. Use skops, joblib, pickle, ONNX, an MLflow folder, "
        "or what `save_model` writes in XGBoost (.json, .ubj), LightGBM or CatBoost. For any other model, use `call:`."
    )


def _is_skops(data: bytes) -> bool:
    try:
        return "schema.json" in zipfile.ZipFile(BytesIO(data)).namelist()
    except zipfile.BadZipFile:
        return False


def _open(kind: str, data: bytes, path: Path, code_folder: Path, trust: bool) -> Adapter:
    if kind == "LightGBM":
        return open_lightgbm(data)
    if kind == "XGBoost":
        notes = compare_xgboost(data)
        return _noting(notes, open_xgboost(data))
    if kind.startswith("CatBoost"):
        model = read_catboost(path, "cbm" if kind == "CatBoost" else "json")
        saved = re.search(r"tags/v([\d.]+)", dict(model.get_metadata()).get("catboost_version_info", ""))
        return _noting(compare_recorded("CatBoost", "catboost", saved and saved[1]), adapt(model))
    if kind == "pickle":
        _check_may_unpickle(path, trust)
    if not trust:
        return _restore(lambda: read_skops(data, trust=False), data)
    with importing_from(code_folder):
        if kind == "skops":
            return _restore(lambda: read_skops(data, trust=True), data)
        return _restore(lambda: require("joblib").load(BytesIO(data)), data)


def _check_may_unpickle(path: Path, trust: bool) -> None:
    if path.suffix.casefold() in _HARMLESS_SUFFIXES:
        raise refusal(
            f"{path.name} is named like a file that runs no code, but it is a pickle or a compressed file, and a "
            "pickle can run any code. It was not opened. If you trust it, rename it to end in .pkl and add `--trust`."
        )
    if not trust:
        raise needs_trust(
            f"{path.name} is a pickle or joblib file, and opening one can run any code on this computer. "
            "skops, ONNX and the boosters' own formats avoid that."
        )


def _restore(load: Callable[[], Any], data: bytes) -> Adapter:
    """Rebuild saved Python objects, naming a difference of version even where it made the load fail."""
    from sklearn.exceptions import InconsistentVersionWarning

    notes = compare_xgboost(data)
    with warnings.catch_warnings(record=True, action="always", category=InconsistentVersionWarning) as caught:
        try:
            model = load()
        except Exception:
            # A class that has since moved fails, or looks untrusted, before any estimator can report its version.
            stamp = re.search(rb"_sklearn_version.{1,400}?(\d+\.\d+\.\d+)", data, re.DOTALL)
            for saved in _saved_versions(caught or []) or ([stamp[1].decode()] if stamp else []):
                compare_sklearn(saved)
            raise
    for saved in _saved_versions(caught or []):
        notes += compare_sklearn(saved)
    return _noting(notes, adapt(model))


def _saved_versions(caught: list[warnings.WarningMessage]) -> list[str]:
    return sorted({str(getattr(warning.message, "original_sklearn_version", "")) for warning in caught} - {""})


def _noting(notes: tuple[str, ...], adapter: Adapter) -> Adapter:
    return replace(adapter, notes=(*notes, *adapter.notes))


def _release(version: str) -> tuple[int, ...]:
    return tuple(int(part) for part in re.findall(r"\d+", version)[:2])


def _difference(library: str, saved: str, installed: str) -> str:
    return f"The model was saved with {library} {saved}, and {installed} is installed."


def compare_sklearn(saved: str) -> tuple[str, ...]:
    """scikit-learn keeps no promise across releases, and an old model can load well and score wrongly."""
    installed = require("sklearn").__version__
    if saved == installed:
        return ()
    if _release(saved) != _release(installed):
        raise refusal(
            f"{_difference('scikit-learn', saved, installed)} Its scores could be wrong without any sign. "
            f"Run `pip install scikit-learn=={'.'.join(re.findall(r'[0-9]+', saved)[:3])}`, or fit it again."
        )
    return (_difference("scikit-learn", saved, installed),)


def compare_xgboost(data: bytes) -> tuple[str, ...]:
    """XGBoost reads the models of earlier releases, but can misread those of later ones."""
    if found := _XGBOOST_BINARY.search(data):
        saved = ".".join(str(part[0]) for part in found.groups())
    elif data.lstrip().startswith(b"{") and (found := _XGBOOST_TEXT.search(data)):
        saved = b".".join(found.groups()).decode()
    else:
        return ()
    installed = require("xgboost").__version__
    if _release(saved) > _release(installed):
        raise refusal(
            f"{_difference('XGBoost', saved, installed)} An earlier release can misread it. "
            f"Run `pip install xgboost=={saved}`."
        )
    return () if saved == installed else (_difference("XGBoost", saved, installed),)


def compare_recorded(library: str, module: str, saved: object) -> tuple[str, ...]:
    """For formats that stay readable across releases, a difference is only noted."""
    installed = require(module).__version__
    if saved == installed or not re.fullmatch(r"\d[\w.+]{0,30}", str(saved)):
        return ()
    return (_difference(library, str(saved), installed),)
