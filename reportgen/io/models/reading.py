"""Decide which column feeds each input of the model, and whether tidied or as `pandas.read_csv` gives it.

The model settles a reading: by the scores recorded for it, by failing on one, or by knowing only one's values.
"""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.errors import InputError, listing
from reportgen.io.models.base import Adapter, Model, refusal
from reportgen.io.models.steadiness import differs, outputs_of, seeded
from reportgen.io.written import WrittenAs, as_trained, written
from reportgen.spec import ModelOptions

# From strict to loose. LightGBM and ONNX converters write `_` for spaces and punctuation.
_SPELLINGS: tuple[Callable[[str], str], ...] = (
    str,
    lambda name: " ".join(name.split()).casefold(),
    lambda name: re.sub(r"[\s_]+", "", name).casefold(),
    lambda name: re.sub(r"[\W_]+", "", name).casefold() or name,
)
Forms = Mapping[str, WrittenAs]
Bind = Callable[[pd.DataFrame, Forms], Model]

_MOST_ROWS, _OTHER_ROWS = 20_000, 2_000
_INVENTED_NUMBER = 7_654.321
_INVENTED = ("q7 unheard of", "Zx~never~seen~9")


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


@dataclass(frozen=True)
class WrittenRows:
    """Rows of one table, with its rarer spellings first, and the columns that it could be read differently in."""

    rows: pd.DataFrame
    forms: Forms


def with_written(rows: pd.DataFrame, columns: Collection[str]) -> pd.DataFrame:
    return rows.assign(**{name: rows[written(name)] for name in columns if written(name) in rows})


def stated_readings(options: ModelOptions, features: Collection[str]) -> dict[str, bool]:
    """For each input that the spec settles, whether it is read as pandas reads it."""
    if not isinstance(options.reading, Mapping):
        return dict.fromkeys(features if options.reading else (), options.reading == "pandas")
    found = {name: find_column(name, list(features)) for name in options.reading}
    if strangers := [name for name, column in found.items() if column is None]:
        raise refusal(f"The model does not take {listing(strangers)}. Its inputs are {listing(features)}.", "reading")
    return {str(found[name]): reading == "pandas" for name, reading in options.reading.items()}


def choose(
    bind: Bind, table: WrittenRows, settled: Forms, open_columns: Collection[str], recorded: str | None
) -> Forms:
    """The columns to give as pandas reads them. `settled` are those already chosen for that."""
    trial = _Trial(bind, table, settled, recorded)
    columns = [name for name in open_columns if trial.changed(name).any()]
    if not columns or trial.prepares_alike(columns):
        return {}
    chosen = trial.any_that_works(columns)
    # An input that is still misread can hide another's effect, so each is looked at again after a change.
    for _ in range(3):
        before, unclear = chosen, []
        for name in columns:
            verdict = trial.prefers_pandas(name, chosen - {name})
            unclear += [name] * (verdict is None)
            chosen = chosen if verdict is None else chosen | {name} if verdict else chosen - {name}
        if chosen == before or len(columns) == 1:
            break
    if unclear:
        raise refusal(
            f"The model's scores depend on how {listing(unclear)} {'is' if len(unclear) == 1 else 'are'} read, and it "
            "does not show how it was trained. Set `model.reading` to `pandas` if it got the file as `pandas.read_csv` "
            "reads it, or to `tidy` if cells were first trimmed, text such as NA kept and numbers such as 10% "
            "converted. Or name the scores that it gave in `model.recorded`.",
            "reading",
        )
    return {name: table.forms[name] for name in columns if name in chosen}


def _spelt(value: object) -> str:
    """Some libraries record every category as text."""
    return str(value).removesuffix(".0")


@dataclass
class _Trial:
    bind: Bind
    table: WrittenRows
    settled: Forms
    recorded: str | None
    _models: dict[frozenset[str], Model | None] = field(default_factory=dict)

    def _values(self, name: str) -> tuple[pd.Series, pd.Series]:
        """Tidy, and as pandas reads them."""
        rows = self.table.rows
        theirs = as_trained(rows.get(written(name), rows[name]), self.table.forms[name])
        return rows[name].astype(object), theirs.astype(object)

    def changed(self, name: str) -> NDArray[np.bool_]:
        ours, theirs = self._values(name)
        return np.asarray((ours != theirs) & ~(ours.isna() & theirs.isna()))

    def _rows(self, chosen: frozenset[str]) -> pd.DataFrame:
        return with_written(self.table.rows, [*self.settled, *chosen])

    def _model(self, chosen: frozenset[str]) -> Model | None:
        if chosen not in self._models:
            try:
                forms = {**self.settled, **{name: self.table.forms[name] for name in chosen}}
                self._models[chosen] = self.bind(self._rows(chosen), forms)
            except InputError:
                self._models[chosen] = None
        return self._models[chosen]

    def _outputs(self, chosen: frozenset[str], at: NDArray[Any], **cells: str | float) -> NDArray[Any] | None:
        """None if the model fails on these rows."""
        model = self._model(chosen)
        try:
            with seeded(0):
                return outputs_of(model, self._rows(chosen).iloc[at].assign(**cells)) if model else None
        except InputError:
            return None

    def prepares_alike(self, columns: Collection[str]) -> bool:
        """As for a model that records its categories, and so gets them in its own spelling either way."""
        ways = [(self._model(way), self._rows(way)) for way in (frozenset[str](), frozenset(columns))]
        try:
            given = [pd.DataFrame(model.prepare(rows)).astype(object) for model, rows in ways if model]
        except InputError:
            return False
        return len(given) == 2 and given[0].equals(given[1])

    def any_that_works(self, columns: Collection[str]) -> frozenset[str]:
        """If none does, the tidy reading is left to report the model's fault."""
        every, first = frozenset(columns), np.arange(min(len(self.table.rows), _MOST_ROWS))
        ways = [
            every,
            frozenset[str](),
            *(every - {name} for name in columns),
            *(frozenset([name]) for name in columns),
        ]
        return next((way for way in ways if self._outputs(way, first) is not None), frozenset())

    def prefers_pandas(self, name: str, others: frozenset[str]) -> bool | None:
        """None where the readings give different scores and nothing tells which is right."""
        is_changed = self.changed(name)
        # Other rows can differ too, since what the column holds decides how the model's blanks are spelt.
        at = np.r_[np.flatnonzero(is_changed)[:_MOST_ROWS], np.flatnonzero(~is_changed)[:_OTHER_ROWS]]
        ours, theirs = self._outputs(others, at), self._outputs(others | {name}, at)
        if ours is None or theirs is None:
            return theirs is not None
        if not (apart := differs(ours, theirs)).any():
            return False
        at, ours, theirs = at[apart], ours[apart], theirs[apart]
        if (nearer := self._nearer_to_recorded(at, ours, theirs)) is not None:
            return nearer
        tidy, raw = self._values(name)
        if categories := {*map(_spelt, self._categories(others, name) | self._categories(others | {name}, name))}:
            own, other = ({*map(_spelt, each.dropna().unique())} for each in (tidy, raw))
            # Only a value that the other reading cannot give shows how the model was trained.
            for_ours, for_theirs = bool((own - other) & categories), bool((other - own) & categories)
            if for_ours != for_theirs or (not for_ours and other <= categories):
                return not for_ours
        # A value that is scored like an invented one is unknown to the model. One that refuses those knows all others.
        invented = [self._outputs(others, at, **{name: word}) for word in _INVENTED]
        if invented[0] is None or invented[1] is None:
            knows_ours = knows_theirs = np.ones(len(at), bool)
        elif differs(invented[0], invented[1]).any():
            return None
        else:
            knows_ours, knows_theirs = differs(ours, invented[0]), differs(theirs, invented[0])
        if knows_theirs.all() and not knows_ours.any():
            return True
        only_ours, only_theirs = tidy.notna() & ~tidy.isin(raw), raw.notna() & ~raw.isin(tidy)
        for_ours, for_theirs = (
            bool((a & b.iloc[at]).any()) for a, b in ((knows_ours, only_ours), (knows_theirs, only_theirs))
        )
        if for_ours and self.table.rows[name].dtype.kind in "iuf" and invented[0] is not None:
            # Any number scores unlike a word, unless the model looks its values up.
            number = self._outputs(others, at, **{name: _INVENTED_NUMBER})
            if number is None or differs(number, invented[0]).any():
                return None
        return None if for_ours == for_theirs else for_theirs

    def _categories(self, chosen: frozenset[str], name: str) -> frozenset[Any]:
        model = self._model(chosen)
        return model.categories.get(name, frozenset()) if model else frozenset()

    def _nearer_to_recorded(self, at: NDArray[Any], ours: NDArray[Any], theirs: NDArray[Any]) -> bool | None:
        rows = self.table.rows
        if self.recorded not in rows or rows[self.recorded].dtype.kind not in "iuf" or ours.dtype.kind != "f":
            return None
        recorded = rows[self.recorded].to_numpy(float, na_value=np.nan)[at, None]
        misses = [np.nansum(abs(each - recorded), axis=0).min() for each in (ours, theirs)]
        return None if misses[0] == misses[1] else bool(misses[1] < misses[0])
