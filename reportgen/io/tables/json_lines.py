"""JSON Lines, or one JSON array of objects."""

import io
import json
from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from reportgen.io.engines import lazily
from reportgen.io.tables.base import RawTable, Step, check_width, distinct_names, refusal
from reportgen.io.tables.frames import text_column
from reportgen.io.tables.sources import decoded, with_line_feeds
from reportgen.spec import TableOptions


def read_json_lines(content: bytes, options: TableOptions) -> RawTable:
    """A nested object gives columns such as `applicant.age`. A key that a record lacks is blank there."""
    with decoded(io.BytesIO(content), options.encoding) as (stream, steps):
        text = stream.read().removeprefix("\ufeff")
    if text.lstrip().startswith("["):
        places = [(f"item {number:,}", item) for number, item in enumerate(_parse(text, 1), 1)]
    else:
        lines = with_line_feeds(text).removesuffix("\n").split("\n")
        places = [(f"line {at:,}", _parse(line, at)) for at, line in enumerate(lines, 1) if line.strip()]
        if len(places) < len(lines):
            steps.append(Step("Removed blank rows", len(lines) - len(places)))
    records, names = [], dict[str, object]()
    for place, item in places:
        if not isinstance(item, dict):
            raise refusal(f"{place} is not a JSON object. Each record must be one.")
        if any(type(value) is dict for value in item.values()):
            item = _object(list(_flatten(item, "")))
        records.append(item)
        names.update(item)
        check_width(len(names))
    if not names:
        raise refusal("it has no records.")
    try:
        columns = [text_column([record.get(name) for record in records], options) for name in names]
        header = distinct_names([name.strip() for name in names], number=options.number_duplicates)
        cells = pa.table([column for column, _ in columns], names=header)
    except UnicodeEncodeError as error:
        raise refusal(f"the text {error.object[:60]!r} holds half of a Unicode character. Correct it.") from None
    stored = frozenset(position for position, (_, is_stored) in enumerate(columns) if is_stored)
    return RawTable(lazily(cells), tuple(steps), is_text=True, stored_numbers=stored)


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    record = dict(pairs)
    if len(record) < len(pairs):
        keys = [key for key, _ in pairs]
        raise refusal(f"a record has the key {next(key for key in keys if keys.count(key) > 1)!r} twice.")
    return record


_DECODER = json.JSONDecoder(object_pairs_hook=_object)


def _parse(text: str, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise refusal(f"line {first_line + error.lineno - 1:,} is not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise refusal(f"the JSON on line {first_line:,} nests too deeply, or has a number too long to read.") from None


def _flatten(record: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{key}.")
        else:
            yield prefix + key, value
