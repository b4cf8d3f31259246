"""Compare the library that saved a model with the one that is installed."""

import re

from reportgen.inputs.models.adapter import refusal, require

# XGBoost ends its JSON and its binary JSON with the version, and a pickle of a booster embeds the latter.
_XGBOOST_TEXT = re.compile(rb'"version"\s*:\s*\[\s*(\d+),\s*(\d+),\s*(\d+)\s*\]')
_XGBOOST_BINARY = re.compile(rb"\x07version\[#L\x00{7}\x03i(.)i(.)i(.)", re.DOTALL)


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
