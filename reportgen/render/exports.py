"""The results as files for programs and spreadsheets."""

import csv
import io
import json
from dataclasses import fields
from functools import cache
from typing import Any

from reportgen.results import KEY_FIELDS, Results

MEASURE_COLUMNS = (*KEY_FIELDS, "value", "low", "high", "n", "confidence", "status", "note", "id")


@cache
def _names(kind: Any) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind))


def _plain(record: object) -> dict[str, Any]:
    return {name: getattr(record, name) for name in _names(type(record))}  # type: ignore[arg-type]


def results_json(results: Results) -> str:
    """Strict JSON, with one measure, finding or section on each line so that two packs can be compared by line."""
    encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False, default=_plain).encode
    parts = [
        f'"{name}": '
        + ("[\n  " + ",\n  ".join(map(encode, value)) + "\n]" if isinstance(value, tuple) else encode(value))
        for name, value in _plain(results).items()
    ]
    return "{\n" + ",\n".join(parts) + "\n}\n"


def inputs_json(results: Results) -> str:
    return json.dumps(results.provenance, indent=2, sort_keys=True) + "\n"


def measure_rows(results: Results) -> list[list[Any]]:
    statuses = {finding.id: finding.status for finding in results.findings}
    return [
        [statuses.get(m.id) if name == "status" else getattr(m, name) for name in MEASURE_COLUMNS]
        for m in results.measures
    ]


def inert(value: object) -> object:
    """A spreadsheet would run text that starts like a formula, unless an apostrophe marks it as text."""
    return f"'{value}" if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")) else value


def measures_csv(results: Results) -> str:
    out = io.StringIO()
    csv.writer(out).writerows([MEASURE_COLUMNS, *([inert(value) for value in row] for row in measure_rows(results))])
    return out.getvalue()
