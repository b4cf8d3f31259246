"""The findings as JUnit XML, which CI systems show as tests."""

from xml.etree.ElementTree import Element, SubElement, indent, tostring

from reportgen.render.text import printable
from reportgen.results import Finding, Results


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
