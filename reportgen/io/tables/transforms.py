"""The steps that a spec declares, written against Narwhals so that eager and lazy engines give the same rows.

Only counts and a column's distinct values are ever collected.
"""

import operator
import re
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from datetime import date, datetime, timedelta, tzinfo
from typing import Any
from zoneinfo import ZoneInfo

import narwhals as nw

from reportgen.errors import listing
from reportgen.io.engines import count_rows, names_in
from reportgen.io.tables.base import Step, find_column, refusal, spellings
from reportgen.io.tables.numeric import LARGEST_EXACT_FLOAT
from reportgen.spec.tables import EVERY_COLUMN, Bands, ColumnType, Condition, TableOptions
from reportgen.text.values import as_text, in_single_precision, match_key

Frame = nw.LazyFrame[Any]
Stage = Callable[[Frame, TableOptions], tuple[Frame, list[Step]]]

_NUMBER = re.compile(r"-?(0|[1-9]\d{0,17})(\.\d+)?([eE][-+]?\d+)?")
_BOUNDS = {
    "min": (operator.ge, "at least"),
    "above": (operator.gt, "above"),
    "max": (operator.le, "at most"),
    "below": (operator.lt, "below"),
}


def new_names(names: Sequence[str], options: TableOptions) -> list[str]:
    changes = {find_column(names, old, "rename", old): new for old, new in options.rename.items()}
    renamed = [changes.get(name, name) for name in names]
    for old, new in options.rename.items():
        if renamed.count(new) > 1:
            raise refusal(f"`rename` would leave two columns called {new!r}.", "rename", old)
    return renamed


def rename(frame: Frame, options: TableOptions) -> tuple[Frame, list[Step]]:
    names = names_in(frame)
    changes = {old: new for old, new in zip(names, new_names(names, options), strict=True) if old != new}
    return frame.rename(changes), [Step(f"Renamed {old!r} to {new!r}") for old, new in options.rename.items()]


def date_columns(names: Sequence[str], options: TableOptions, dates: Collection[str]) -> list[str]:
    stated = [name for name, kind in types_by_column(names, options).items() if kind == "date"]
    return list(dict.fromkeys([*stated, *spellings(names, dates).values()]))


def markers_by_column(names: Sequence[str], options: TableOptions) -> dict[str, list[str]]:
    everywhere = options.missing.get(EVERY_COLUMN, [])
    markers = {name: list(everywhere) for name in names if everywhere}
    for typed, values in options.missing.items():
        if typed != EVERY_COLUMN:
            markers.setdefault(find_column(names, typed, "missing", typed), []).extend(values)
    return markers


def types_by_column(names: Sequence[str], options: TableOptions) -> dict[str, ColumnType]:
    return {find_column(names, typed, "types", typed): kind for typed, kind in options.types.items()}


def blank_markers(frame: Frame, options: TableOptions) -> tuple[Frame, list[Step]]:
    schema = frame.collect_schema()
    for name, markers in markers_by_column(names_in(frame), options).items():
        if schema[name].is_numeric():
            found: list[Any] = [_as_stored(_number(text), schema[name]) for text in markers if _NUMBER.fullmatch(text)]
        else:
            found = [] if schema[name] == nw.Boolean or schema[name].is_temporal() else _spelt(frame, name, markers)
        if found and count_rows(frame.filter(_is_in(name, found))):
            frame = frame.with_columns(nw.when(~_is_in(name, found)).then(nw.col(name)).alias(name))
    places = {typed: "every column" if typed == EVERY_COLUMN else repr(typed) for typed in options.missing}
    return frame, [Step(f"Read {listing(options.missing[typed])} as blank in {at}") for typed, at in places.items()]


def cast(frame: Frame, options: TableOptions) -> tuple[Frame, list[Step]]:
    """Change between stored types. Text has been read by now."""
    schema = frame.collect_schema()
    for name, kind in types_by_column(schema.names(), options).items():
        column, dtype = nw.col(name), schema[name]
        if kind == "text" and dtype.is_integer():
            frame = _as_digits(frame, name)
        elif kind == "text" and dtype != nw.String:
            frame = _replace(frame, name, {value: as_text(value) for value in _distinct(frame, name)}, None)
        elif kind == "boolean" and dtype.is_numeric():
            if odd := [value for value in _distinct(frame, name) if value not in (0, 1)]:
                raise refusal(f"column {name!r} has values other than 0 and 1: {listing(odd, 4)}.", "types", name)
            frame = _replace(frame, name, {value: value == 1 for value in _distinct(frame, name)}, None)
        elif kind in ("number", "integer") and not dtype.is_integer():
            if dtype.is_temporal():
                raise refusal(f"column {name!r} holds dates or times, not numbers.", "types", name)
            frame = frame if dtype.is_float() else frame.with_columns(column.cast(nw.Float64))
            if kind == "integer":
                frame = _as_integers(frame, name)
    return frame, [Step(f"Read {typed!r} as {kind}") for typed, kind in options.types.items()]


def ids_as_text(frame: Frame, name: str) -> Frame:
    """Stored integers are exact as they are. Floats, which blanks bring about, would be written 7.0 or 1e+06."""
    kind, column = frame.collect_schema()[name], nw.col(name)
    if not kind.is_float():
        return frame
    filled = frame.filter(~_is_blank(frame, name))
    if count_rows(filled.filter(column.abs() >= (2**24 if kind == nw.Float32 else LARGEST_EXACT_FLOAT))):
        raise refusal(
            f"the ids in {name!r} are stored as decimal numbers too large to be exact, so people could be confused or "
            "missed. Store them as text or as whole numbers."
        )
    return frame if count_rows(filled.filter(column != column.round())) else _as_digits(frame, name)


def _as_digits(frame: Frame, name: str) -> Frame:
    column = nw.col(name)
    whole = column.fill_null(0).cast(nw.Int64) if frame.collect_schema()[name].is_float() else column
    return frame.with_columns(nw.when(~_is_blank(frame, name)).then(whole.cast(nw.String)).alias(name))


def _as_integers(frame: Frame, name: str) -> Frame:
    column, blank = nw.col(name), _is_blank(frame, name)
    if odd := _distinct(frame.filter(~blank & ((column != column.round()) | (column.abs() >= 2.0**63))), name):
        raise refusal(f"column {name!r} has values that are not integers: {listing(odd, 4)}.", "types", name)
    # As in pandas, whole numbers with blanks among them stay floats.
    return frame if count_rows(frame.filter(blank)) else frame.with_columns(column.cast(nw.Int64))


def recode(frame: Frame, options: TableOptions) -> tuple[Frame, list[Step]]:
    steps = []
    for typed, changes in options.recode.items():
        name = find_column(frame.collect_schema().names(), typed, "recode", typed)
        by_key = {match_key(old): new or None for old, new in changes.items()}
        values = _distinct(frame, name)
        pairs = ", ".join(f"{old!r} to {new!r}" if new else f"{old!r} to blank" for old, new in changes.items())
        # Training and test data may share one recoding that only one of them needs.
        if "" not in by_key and not any(match_key(value) in by_key for value in values):
            steps.append(Step(f"Found nothing to recode in {typed!r}"))
            continue
        texts = [by_key.get(match_key(value), value if isinstance(value, str) else as_text(value)) for value in values]
        *results, for_blanks = _typed_alike([*texts, by_key.get("")])
        steps.append(
            Step(f"Recoded {typed!r}: {pairs}", 0, _fewest(frame, name, changes), f"Recoded values of {typed!r}")
        )
        frame = _replace(frame, name, dict(zip(values, results, strict=True)), for_blanks)
    return frame, steps


def add_bands(frame: Frame, options: TableOptions) -> tuple[Frame, list[Step]]:
    steps = []
    for new, bands in options.bands.items():
        frame = _cut(frame, new, bands)
        edges = ", ".join(map(as_text, bands.edges))
        steps.append(Step(f"Made {new!r} by cutting {bands.column!r} at {edges} into {listing(bands.labels, 101)}"))
    return frame, steps


def _cut(frame: Frame, new: str, bands: Bands) -> Frame:
    schema = frame.collect_schema()
    name = find_column(schema.names(), bands.column, "bands", new, "column")
    if not schema[name].is_numeric():
        raise refusal(f"{name!r} must hold numbers to be cut. Set `types: {{{name}: number}}`.", "bands", new)
    if new in schema and new != name:
        raise refusal(f"there is a column {new!r} already. Give the bands another name.", "bands", new)
    edges = [_as_stored(edge, schema[name]) for edge in bands.edges]
    passed = nw.sum_horizontal((nw.col(name) >= edge).fill_null(False).cast(nw.Int64) for edge in edges)
    frame = frame.with_columns(nw.when(_is_blank(frame, name)).then(-1).otherwise(passed).alias(new))
    labels = _typed_alike(bands.labels)
    return _replace(frame, new, {at: labels[at] for at in _distinct(frame, new) if at >= 0}, None)


def filter_rows(frame: Frame, options: TableOptions) -> tuple[Frame, list[Step]]:
    if not options.keep and not options.drop:
        return frame, []
    whole, rows, steps = frame, count_rows(frame), []
    for option, conditions in (("keep", options.keep), ("drop", options.drop)):
        for typed, condition in conditions.items():
            name = find_column(whole.collect_schema().names(), typed, option, typed)
            matches, wording = _test(whole, name, condition, (option, typed))
            frame = frame.filter(matches if option == "keep" else ~matches)
            left = count_rows(frame)
            if not left:
                raise refusal(f"`{option}` leaves no rows, with {typed!r} {wording}.", option, typed)
            verb = "Kept only" if option == "keep" else "Removed"
            fewest = _fewest(whole, name, condition.values or ())
            discreetly = f"{verb} the rows with certain values of {typed!r}"
            steps.append(Step(f"{verb} the rows where {typed!r} is {wording}", rows - left, fewest, discreetly))
            rows = left
    return frame, steps


def _test(frame: Frame, name: str, condition: Condition, key: tuple[str, str]) -> tuple[nw.Expr, str]:
    """The condition as an expression that is never null, and in words."""
    if condition.blank:
        return _is_blank(frame, name), "blank"
    dtype = frame.collect_schema()[name]
    test, words = ~_is_blank(frame, name), ["not blank"] if condition.blank is False else []
    if condition.values:
        found = _spelt(frame, name, condition.values)
        keys = {_key(value) for value in found}
        absent = [value for value in condition.values if match_key(value) not in keys]
        if absent and key[0] == "keep":  # A misspelt value would lose its rows.
            present = listing(sorted(map(as_text, _distinct(frame, name))))
            raise refusal(f"no row has {listing(absent)} in {name!r}, whose values are {present}.", *key)
        test &= _is_in(name, found) if found else ~test
        words.append(" or ".join(map(repr, condition.values)))
    for field, (compare, phrase) in _BOUNDS.items():
        if (text := getattr(condition, field)) is None:
            continue
        words.append(f"{phrase} {text}")
        bound = _bound(text, name, dtype, (*key, field))
        if isinstance(bound, datetime) and len(text) <= len("2024-01-31") and field in ("max", "above"):
            bound, compare = bound + timedelta(days=1), operator.lt if field == "max" else operator.ge
        test &= compare(nw.col(name), bound).fill_null(False)
    return test, " and ".join(words)


def _bound(text: str, name: str, dtype: nw.dtypes.DType, key: tuple[str, ...]) -> float | datetime:
    try:
        if dtype.is_numeric():
            return _as_stored(_number(text), dtype)
        if dtype == nw.Datetime or dtype == nw.Date:
            moment = datetime.fromisoformat(text)
            if zone := getattr(dtype, "time_zone", None):
                return moment if moment.tzinfo else moment.replace(tzinfo=_zone(zone))
            return moment.replace(tzinfo=None)
    except ValueError:
        wanted = "a number" if dtype.is_numeric() else "a date such as 2024-01-31"
        raise refusal(f"{text!r} must be {wanted} to be compared with {name!r}.", *key) from None
    raise refusal(f"`{key[-1]}` needs numbers or dates. Give {name!r} one of those types under `types`.", *key)


def _zone(name: str) -> tzinfo | None:
    offset = re.fullmatch(r"(?:UTC)?([+-]\d\d:\d\d)", name)
    return datetime.strptime(offset[1], "%z").tzinfo if offset else ZoneInfo(name)


def _as_stored(number: float, dtype: nw.dtypes.DType) -> float:
    return in_single_precision(number) if dtype == nw.Float32 else number


def _number(text: str) -> float:
    return int(text) if text.lstrip("-").isdigit() else float(text)


def _typed_alike(texts: Sequence[str | None]) -> list[Any]:
    """Spec values are text. They become numbers or booleans if all of them are, as they would in a file."""
    given = [text for text in texts if text is not None]
    # Whole numbers of 16 digits or more would be rounded beside a blank.
    if all(_NUMBER.fullmatch(text) and not re.fullmatch(r"-?\d{16,}", text) for text in given):
        kind = int if all(text.lstrip("-").isdigit() for text in given) else float
        return [None if text is None else kind(text) for text in texts]
    if all(text.lower() in ("true", "false") for text in given):
        return [None if text is None else text.lower() == "true" for text in texts]
    return list(texts)


def _replace(frame: Frame, name: str, mapping: Mapping[Any, Any], otherwise: Any) -> Frame:
    if not mapping:
        return frame.with_columns(nw.lit(otherwise).alias(name))
    return frame.with_columns(nw.col(name).replace_strict(mapping, default=otherwise))


def _is_blank(frame: Frame, name: str) -> nw.Expr:
    """Engines other than pandas tell NaN from null."""
    column = nw.col(name)
    return column.is_null() | column.is_nan() if frame.collect_schema()[name].is_float() else column.is_null()


def _is_in(name: str, values: Sequence[Any]) -> nw.Expr:
    return nw.col(name).is_in(values) & ~nw.col(name).is_null()


def _distinct(frame: Frame, name: str) -> list[Any]:
    return list(frame.select(nw.col(name)).filter(~_is_blank(frame, name)).unique().collect()[name].to_list())


def _fewest(frame: Frame, name: str, typed: Collection[str]) -> int | None:
    """The rows that have the rarest of the values that the spec names."""
    keys = Counter(dict.fromkeys(filter(None, map(match_key, typed)), 0))
    if found := _spelt(frame, name, list(keys)) if keys else []:
        for value, rows in (
            frame.filter(_is_in(name, found)).group_by(name).agg(nw.len().alias(f"{name} rows")).collect().rows()
        ):
            keys[_key(value)] += rows
    return min(keys.values(), default=None)


def _key(value: object) -> str:
    return match_key(str(value).removesuffix(" 00:00:00") if isinstance(value, date) else value)


def _spelt(frame: Frame, name: str, typed: Sequence[str]) -> list[Any]:
    """The column's values that the spec's spellings mean."""
    keys = {match_key(text) for text in typed}
    return [value for value in _distinct(frame, name) if _key(value) in keys]
