"""The results as files for programs and spreadsheets."""

import csv
import io
import json
from dataclasses import fields
from functools import cache
from typing import Any
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from reportgen.render.text import printable
from reportgen.results import KEY_FIELDS, Finding, Results

# Programs may read the columns by position, so a new one goes last.
MEASURE_COLUMNS = (
    *(name for name in KEY_FIELDS if name != "segment"),
    *("value", "low", "high", "n", "confidence", "status", "note", "id", "segment"),
)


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


def junit_xml(results: Results) -> bytes:
    """A finding fails as a test exactly when it holds the release. One that is open but does not is skipped."""
    root = Element("testsuites", name=printable(f"{results.title} {results.release}"))
    suites: dict[str, Element] = {}

    def add(check: str, name: str, outcome: str | None, kind: str, message: str) -> None:
        if check not in suites:
            suites[check] = SubElement(root, "testsuite", name=check, timestamp=results.created[:19])
        case = SubElement(suites[check], "testcase", classname=f"reportgen.{check}", name=printable(name), time="0")
        if outcome:
            detail = SubElement(case, outcome, message=printable(message))
            detail.text = printable(message)
            detail.attrib |= {} if outcome == "skipped" else {"type": kind}

    is_held = results.verdict in ("fail", "review")
    add("release", "verdict", "failure" if is_held else None, results.verdict, results.summary.sentence)
    crashed = {check.name for check in results.checks if check.state == "crashed"}
    for finding in results.findings:
        outcome = _outcome(finding)
        outcome = "error" if outcome == "failure" and finding.check in crashed else outcome
        add(finding.check, finding.id, outcome, finding.status, "Accepted: " * finding.is_excused + finding.message)
    for check in results.checks:
        if check.name not in suites:
            add(check.name, check.name, "skipped", "", check.reason or "Measured, but no limit was set to judge it.")
    for each in (root, *root):
        tags = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}
        each.attrib |= {name: str(len(each.findall(f".//{tag}"))) for name, tag in tags.items()} | {"time": "0"}
    indent(root)
    return bytes(tostring(root, "utf-8", xml_declaration=True)) + b"\n"


def _outcome(finding: Finding) -> str | None:
    if finding.status == "pass":
        return None
    return "failure" if finding.holds_release and not finding.is_excused else "skipped"
