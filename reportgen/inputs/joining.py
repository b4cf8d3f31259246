"""Add the columns of a table that has one row per person. No row is lost or doubled."""

from dataclasses import replace

import narwhals as nw

from reportgen.errors import InputError, Problem, SpecKey
from reportgen.inputs.dataset import OWN, Dataset, N
from reportgen.inputs.engines import Frame, Lazy, count_rows, engine_of, is_lazy, together
from reportgen.inputs.written import written

_THEIRS = f"{OWN}joined_"


def _kind(frame: Frame, column: str) -> str:
    return "a number" if frame.collect_schema()[column].is_numeric() else "text"


def check_keys(extra: Frame, on: str, key: SpecKey) -> None:
    ids = extra.select(on).drop_nulls()
    if repeats := count_rows(ids) - count_rows(ids.unique()):
        message = f"{on!r} repeats in {repeats:,} rows of this table, which would double people. Keep one row for each."
        raise InputError(Problem(message, key))


def join(dataset: Dataset, other: Dataset, on: str, index: int) -> Dataset:
    """A column that both tables have is filled in where it is blank, and then has only its tidy values."""
    shared = [name for name in other.columns if name != on and dataset.has(name)]
    written_as = {name: form for name, form in other.written_as.items() if name != on} | dict(dataset.written_as)
    frame = dataset.frame.drop([written(name) for name in shared if dataset.has(written(name))])
    theirs = [*other.columns, *(written(name) for name in other.columns if not dataset.has(name))]
    extra = other.frame.select(*(name for name in theirs if other.has(name)))
    return replace(
        dataset,
        frame=_joined(frame, dataset.name, extra, on, index),
        written_as={name: form for name, form in written_as.items() if name not in shared},
    )


def _with_keys_alike(frame: Frame, role: str, extra: Frame, on: str, key: SpecKey) -> tuple[Frame, Frame]:
    """Stored integers are the same ids as their digits. Any other spelling would match nothing, unnoticed."""
    if _kind(frame, on) == _kind(extra, on):
        return frame, extra
    texts, numbers = (frame, extra) if _kind(frame, on) == "text" else (extra, frame)
    as_text = nw.col(on).cast(nw.String)
    is_odd = ~as_text.str.contains(r"^0$|^-?[1-9]\d*$")
    if not numbers.collect_schema()[on].is_integer() or count_rows(texts.drop_nulls(on).filter(is_odd)):
        message = (
            f"{on!r} is {_kind(frame, on)} in the {role} table but {_kind(extra, on)} in this one, so rows would not "
            "match. Write them alike, or give both tables the same type under `types`."
        )
        raise InputError(Problem(message, key))
    return (frame, extra.with_columns(as_text)) if texts is frame else (frame.with_columns(as_text), extra)


def _joined(frame: Frame, role: str, extra: Frame, on: str, index: int) -> Frame:
    key, matched = ("data", "join", index), Dataset.match_column(index)
    frame, extra = _with_keys_alike(frame, role, extra, on, key)
    theirs = extra.collect_schema().names()
    known: Frame = extra.drop_nulls(on)
    if is_lazy(extra) and not is_lazy(frame):
        # A small table stays in memory, and takes only its own people from the large one.
        ids, large = together(frame.select(on), known)
        known = nw.from_native(large.join(ids, on, "semi").collect().to_pandas())
    ours, others = together(frame, known)
    shared = [name for name in theirs if name != on and name in frame.collect_schema()]
    others = others.rename({name: _THEIRS + name for name in shared}).with_columns(nw.lit(1).alias(N))
    joined = ours.join(others, on, "left").with_columns((~nw.col(N).is_null()).alias(matched)).drop(N)
    joined = engine_of(joined).kept(joined) if is_lazy(frame) else joined
    for name in shared:
        joined = _filled(joined, name, role, key)
    return joined if is_lazy(frame) else joined.collect()


def _filled(joined: Lazy, name: str, role: str, key: SpecKey) -> Lazy:
    ours, theirs = nw.col(name), nw.col(_THEIRS + name)
    if not count_rows(joined.filter(~ours.is_null())):
        return joined.with_columns(theirs.alias(name)).drop(_THEIRS + name)
    kind = nw.Float64 if _kind(joined, name) == _kind(joined, _THEIRS + name) == "a number" else nw.String
    if count_rows(joined.filter(~ours.is_null() & ~theirs.is_null() & (ours.cast(kind) != theirs.cast(kind)))):
        message = f"This table and the {role} table disagree on {name!r}. `rename` one of the two columns."
        raise InputError(Problem(message, key))
    if not count_rows(joined.filter(ours.is_null() & ~theirs.is_null())):
        return joined.drop(_THEIRS + name)
    return joined.with_columns(nw.coalesce(ours.cast(kind), theirs.cast(kind)).alias(name)).drop(_THEIRS + name)
