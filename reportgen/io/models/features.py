"""Decide which column of the table feeds each input of the model."""

import re
from collections.abc import Callable, Collection, Sequence
from difflib import get_close_matches
from typing import NamedTuple

from reportgen.errors import listing
from reportgen.io.models.base import Adapter, refusal

# From strict to loose. LightGBM and ONNX converters write `_` for spaces and punctuation.
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    lambda name: " ".join(name.split()).casefold(),
    lambda name: re.sub(r"[\s_]+", "", name).casefold(),
    lambda name: re.sub(r"[\W_]+", "", name).casefold() or name,
)


class Input(NamedTuple):
    position: int
    name: str
    """As the model spells it."""
    column: str
    """As the table spells it."""


def find_column(name: str, columns: Sequence[str], *, mangled: bool = False) -> str | None:
    """`mangled` sets punctuation aside too, for a name in which a library may have replaced it."""
    for spell in _SPELLINGS if mangled else _SPELLINGS[:-1]:
        wanted = spell(name)
        found = [column for column in columns if spell(str(column)) == wanted]
        if len(found) > 1:
            raise refusal(f"The model's input {name!r} could be any of {listing(found)}. Rename all but one.")
        if found:
            return found[0]
    return None


def match_inputs(
    adapter: Adapter, columns: Sequence[str], listed: Sequence[str] | None, not_inputs: Collection[str]
) -> tuple[list[Input], list[str]]:
    """The inputs in the model's order, and notes on whatever was assumed."""
    if listed is not None:
        listed = _in_table(listed, columns)
    if adapter.names is None:
        chosen = _without_names(adapter.width, columns, listed, not_inputs)
        return [Input(position, column, column) for position, column in enumerate(chosen)], []

    wanted = {position: name for position, name in enumerate(adapter.names) if name not in adapter.unused}
    available = columns if listed is None else listed
    present = set(available)
    found = {
        name: name if name in present else find_column(name, available, mangled="_" in name) for name in wanted.values()
    }
    notes = []
    if absent := [name for name, column in found.items() if column is None]:
        if listed is None:
            raise refusal(_lacking(absent, [column for column in columns if column not in found.values()]))
        found = _renamed(found, listed)
        pairs = ", ".join(f"{found[name]!r} for {name!r}" for name in absent)
        notes.append(f"The spec gives the model columns under other names than it was fitted with: {pairs}.")
    elif extra := [c for c in listed or () if c not in found.values() and not find_column(c, list(adapter.unused))]:
        raise refusal(
            f"The model does not take {listing(extra)}. It names its own inputs: remove this key.", "features"
        )
    if len(set(found.values())) < len(found):
        clash = [name for name, column in found.items() if list(found.values()).count(column) > 1]
        raise refusal(f"The model has separate inputs {listing(clash)}, but the table has one column for them.")
    if adapter.unused:
        notes.append(f"The model was fitted beside columns that it discards: {listing(sorted(adapter.unused))}.")
    return [Input(position, name, str(found[name])) for position, name in wanted.items()], notes


def _in_table(listed: Sequence[str], columns: Sequence[str]) -> list[str]:
    found = [find_column(name, columns) for name in listed]
    if absent := [name for name, column in zip(listed, found, strict=True) if column is None]:
        raise refusal(_lacking(absent, [column for column in columns if column not in found]), "features")
    if not found or len(set(found)) < len(found):
        raise refusal("`model.features` must list each of the model's inputs once.", "features")
    return [column for column in found if column is not None]


def _renamed(found: dict[str, str | None], listed: Sequence[str]) -> dict[str, str | None]:
    """`model.features` may stand in for the model's names, if every name that it does share is in its place."""
    if len(listed) != len(found) or any(a not in (None, b) for a, b in zip(found.values(), listed, strict=True)):
        raise refusal(
            f"The model's inputs are {listing(found, 30)}, but `model.features` lists {listing(listed, 30)}. "
            "List one column for each input, in the model's order.",
            "features",
        )
    return dict(zip(found, listed, strict=True))


def _without_names(
    width: int | None, columns: Sequence[str], listed: Sequence[str] | None, not_inputs: Collection[str]
) -> Sequence[str]:
    if listed is not None:
        if width not in (None, len(listed)):
            raise refusal(f"The model takes {width} inputs, but `model.features` lists {len(listed)}.", "features")
        return listed
    left = [column for column in columns if column not in not_inputs]
    if not left or width not in (None, len(left)):
        count = "its inputs" if width is None else f"its {width} inputs"
        raise refusal(
            f"The model does not name {count}, and the table has {len(left)} columns with no other role "
            f"({listing(left)}). List the inputs under `model.features`, in the order used in training."
        )
    return left


def _lacking(absent: Sequence[str], spare: Sequence[str]) -> str:
    hints = "".join(
        f" Is {close[0]!r} meant for {name!r}?"
        for name in absent[:3]
        if (close := get_close_matches(name, [str(column) for column in spare], n=1))
    )
    return f"The model needs {listing(absent)}, which the table lacks. Its other columns are {listing(spare)}.{hints}"
