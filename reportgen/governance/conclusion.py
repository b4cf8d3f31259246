"""Add to the measured evidence all that follows from people's declarations: documents, acceptances and the verdict."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from reportgen.governance import records
from reportgen.governance.acceptance import accept
from reportgen.governance.checklist import checklist
from reportgen.governance.clauses import lacking
from reportgen.governance.evidence import Case
from reportgen.governance.findings import not_assessed
from reportgen.governance.legal import LEGAL_CHECKS, legal_findings, legal_sections
from reportgen.governance.model_card import model_card
from reportgen.governance.verdict import fold, summarise, verdict_of
from reportgen.results import Finding, Headline, Key, Results, Section, Sentence, Summary
from reportgen.spec.frameworks import CHECKLIST, built_in
from reportgen.spec.governance import Governance
from reportgen.spec.limits import AcceptedRisk
from reportgen.wording import count, series

_MOST_PER_SECTION = 8
_CONCLUDED = ("pack", CHECKLIST, *LEGAL_CHECKS)
_NO_DEFINITION = Key(check="fairness", metric="definition")


def conclude(
    evidence: Results, governance: Governance, accepted: Sequence[AcceptedRisk], values: Mapping[str, float | None]
) -> Results:
    """`evidence` holds only what the checks found. `values` are the figures behind its findings."""
    results = replace(evidence, declarations=governance.stored())
    case, risks = Case(results, governance), {risk.id: risk for risk in accepted}
    added = (*_about_the_pack(results), *legal_findings(case), *lacking(case, built_in(CHECKLIST)))
    findings = tuple(
        accept(finding, risks[finding.id], values.get(finding.id), results.metric_of(finding), case.today)
        if finding.id in risks
        else finding
        for finding in (*results.findings, *added)
    )
    results = replace(results, findings=findings, verdict=verdict_of(findings))
    stale = sorted(risks.keys() - {finding.id for finding in findings if finding.accepted})
    measured = tuple(_with_findings(results))
    # The documents quote the checks' answers as printed, which are all that a stored pack still has.
    case = Case(replace(results, sections=measured), governance)
    sections = (model_card(results), records.sources(results), *measured, *legal_sections(case), *checklist(case))
    results = replace(results, sections=sections, summary=summarise(results))
    return replace(results, sections=(*sections, *records.annex(results, stale)))


def evidence_of(results: Results) -> Results:
    """Without all that `conclude` added, so that a stored pack can be concluded again on new declarations."""
    findings = tuple(
        replace(finding, accepted=None)
        for finding in results.findings
        if finding.check not in _CONCLUDED and finding.id != _NO_DEFINITION.spelling()
    )
    added = {section.id for section in (records.sources(results), *records.annex(results, ()))}
    sections = []
    for section in results.sections:
        if section.check or not (section.id in added or section.chapter in ("card", "legal", "checklist")):
            tally = list(_tally([finding for finding in findings if finding.check == section.check]))
            answer = section.answer[:-1] if tally and list(section.answer[-1:]) == tally else section.answer
            sections.append(replace(section, answer=answer, findings=() if section.check else section.findings))
    return replace(
        results, verdict="review", summary=Summary(), declarations={}, findings=findings, sections=tuple(sections)
    )


def _about_the_pack(results: Results) -> Iterator[Finding]:
    if any(check.state == "left_out" for check in results.checks):
        yield not_assessed(Key(check="pack", metric="partial"), "This pack is partial: it was built with `--only`.")
    if not any(check.name == "fairness" and check.options.get("definition") for check in results.checks):
        message = "No definition of fairness was chosen. Set `checks.fairness.definition`."
        yield not_assessed(_NO_DEFINITION, message)


def _with_findings(results: Results) -> Iterator[Section]:
    """A check's findings open its first section, and replace any sentence of the answer that they would repeat."""
    seen = set()
    for section in results.sections:
        if section.check is None:
            yield section
            continue
        own = [finding for finding in results.findings if finding.check == section.check and section.check not in seen]
        seen.add(section.check)
        listed = [f for f in own if f.status != "pass" and (f.holds_release or f.accepted or f.group is None)]
        lines = fold(listed, brief=False)
        if rest := lines[_MOST_PER_SECTION:]:
            more = f"The annex lists {count(len(rest), 'further kind')} of finding."
            lines[_MOST_PER_SECTION:] = [Headline(rest[0].status, more)]
        # What is dropped must not depend on acceptances, since `evidence_of` cannot put it back.
        repeated = {finding.id for finding in listed if finding.holds_release or finding.group is None}
        answer = [each for each in section.answer if not (len(each.cites) == 1 and each.cites[0] in repeated)]
        yield replace(section, answer=(*answer, *_tally(own)), findings=tuple(lines))


def _tally(findings: Sequence[Finding]) -> Iterator[Sentence]:
    judged = [finding for finding in findings if finding.min is not None or finding.max is not None]
    if len(judged) == 1 and judged[0].status == "pass":
        yield Sentence(judged[0].message)
    elif len(judged) > 1:
        statuses = Counter[str](finding.status for finding in judged)
        words = {
            "fail": "failed",
            "inconclusive": "could not be settled",
            "not_assessed": "could not be assessed",
            "pass": "passed",
        }
        minor = Counter[str](f.status for f in judged if f.status != "pass" and not f.holds_release)
        parts = [
            f"{statuses[status]:,} {word}{_only_listed(minor[status], statuses[status])}"
            for status, word in words.items()
            if statuses[status]
        ]
        yield Sentence(f"Of {len(judged):,} figures judged against a limit, {series(parts)}.")


def _only_listed(number: int, among: int) -> str:
    if number in (0, among):
        return " (which does not hold the release)" * bool(number)
    return f" ({number:,} of which {'does' if number == 1 else 'do'} not hold the release)"
