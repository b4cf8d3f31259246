"""SHA-256 of a model that is not one file."""

import hashlib
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from reportgen.io.hashing import folder_hash
from reportgen.io.models.base import library_of

# MLflow's registry adds the last to each download, with the name and version asked for.
_NOT_THE_MODEL = {"__pycache__", ".DS_Store", "registered_model_meta"}
# A search's timings differ between fits that give the same model.
_NOT_THE_STATE = {"cv_results_", "refit_time_"}
_LIBRARIES = {"builtins", "collections", "copyreg", "functools", "numpy", "pandas", "scipy", "sklearn", "_loss"}
_BOOSTERS = {"xgboost", "lightgbm", "catboost"}


def of_folder(folder: Path) -> str:
    return folder_hash(folder, _NOT_THE_MODEL)


def of_object(model: object) -> str | None:
    """A hash of the fitted state, or None where the model includes code that the state does not describe.

    A pickle would not do: its bytes vary with which strings happen to be shared and with the padding in arrays.
    """
    digest = hashlib.sha256()
    try:
        for part in _parts(model):
            digest.update(len(part).to_bytes(8, "big") + part)
    except (TypeError, ValueError, RecursionError):
        return None
    return digest.hexdigest()


def _parts(value: Any) -> Iterator[bytes]:
    if value is None or isinstance(value, str | int | float | slice | np.dtype):
        yield repr(value).encode()
    elif isinstance(value, bytes | bytearray):
        yield bytes(value)
    elif isinstance(value, np.ndarray | np.generic):
        yield from _array_parts(np.asarray(value))
    elif isinstance(value, Mapping):
        yield b"{%d" % len(value)
        for key in sorted(value.keys() - _NOT_THE_STATE, key=repr):
            yield from _parts((key, value[key]))
    elif isinstance(value, list | tuple | set | frozenset):
        yield b"[%d" % len(value)
        for item in value if isinstance(value, list | tuple) else sorted(value, key=repr):
            yield from _parts(item)
    elif isinstance(value, type | FunctionType | BuiltinFunctionType) or type(value).__name__.startswith("cython_func"):
        home = str(value.__module__).partition(".")[0]
        if home not in _LIBRARIES | _BOOSTERS:
            raise TypeError(home)
        yield f"{value.__module__}.{value.__qualname__}".encode()
    elif isinstance(value, np.ufunc):
        yield value.__name__.encode()
    elif library_of(value) in _BOOSTERS and hasattr(value, "save_raw"):
        yield bytes(value.save_raw("ubj"))
    elif library_of(value) in _BOOSTERS and hasattr(value, "model_to_string"):
        yield value.model_to_string().encode()
    else:
        recipe = value.__reduce_ex__(4)
        yield from _parts([list(part) if isinstance(part, Iterator) else part for part in recipe])


def _array_parts(array: np.ndarray[Any, Any]) -> Iterator[bytes]:
    yield f"{array.dtype.str}{array.shape}".encode()
    if array.dtype.names:
        for name in array.dtype.names:
            yield from _array_parts(array[name])
    elif array.dtype.hasobject:
        yield from _parts(array.ravel().tolist())
    else:
        yield array.tobytes()
