"""Data-frame libraries, imported at first use, so that a mistake in a spec is reported without waiting for them."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["nw", "pd"]

if TYPE_CHECKING:
    import narwhals as nw
    import pandas as pd
else:

    class _Deferred:
        def __init__(self, module: str) -> None:
            self._module = module

        def __getattr__(self, name: str) -> object:
            return getattr(import_module(self._module), name)

    nw, pd = _Deferred("narwhals"), _Deferred("pandas")
