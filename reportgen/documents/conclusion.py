"""Add to the evidence all that follows from declarations: acceptances, the verdict, the checklist and the documents."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter

from reportgen.documents.annex import annex, revision, sources
from reportgen.documents.clauses import is_required, lacking, legal_findings, legal_sections, statements
from reportgen.documents.evidence import Case, is_open
from reportgen.documents.model_card import model_card
from reportgen.judge.acceptance import accept
from reportgen.judge.policy import Terms, terms_of
from reportgen.judge.verdict import fold, not_assessed, summarise, verdict_of
from reportgen.results import Finding, Headline, Key, Results, Section, Sentence, Statement, Statements, Table
from reportgen.spec import AcceptedRisk, Governance
from reportgen.spec.frameworks import CHECKLIST, built_in
from reportgen.text.words import capital, count, in_sentence, quoted, series

_MOST_PER_SECTION = 8


def conclude(
    results: Results, governance: Governance, accepted: Sequence[AcceptedRisk], values: Mapping[str, float | None]
) -> Results:
    """It keeps only what the checks found, so a stored pack can be concluded again. `values` are the judged figures."""
    results = replace(results, declarations=governance.stored(), sections=tuple(s for s in results.sections if s.check))
    terms, checks = terms_of(results), {check.name for check in results.checks}
    about = {f.id: f for f in (*(unmet(results, terms, governance) if terms else ()), *_about_the_pack(results))}
    measured = [replace(f, accepted=None) for f in results.findings if f.check in checks and f.id not in about]
    case, risks = Case(replace(results, findings=tuple(measured)), governance), {risk.id: risk for risk in accepted}
    findings = tuple(
        accept(finding, risks[finding.id], values.get(finding.id), results.metric_of(finding), case.today)
        if finding.id in risks
        else finding
        for finding in (*measured, *about.values(), *legal_findings(case), *lacking(case, built_in(CHECKLIST)))
    )
    results = replace(results, findings=findings, verdict=verdict_of(findings))
    results = replace(results, sections=tuple(_with_findings(results)), summary=summarise(results))
    case = Case(results, governance)
    body = (model_card(results), sources(results), *results.sections, *legal_sections(case), *checklist(case))
    stale = sorted(risks.keys() - {finding.id for finding in findings if finding.accepted})
    opening = (*([policy_section(results, terms)] if terms else []), *revision(results))
    return replace(results, sections=(*opening, *body, *annex(replace(results, sections=body), stale)))


def _about_the_pack(results: Results) -> Iterator[Finding]:
    if any(check.state == "left_out" for check in results.checks):
        yield not_assessed(Key(check="pack", metric="partial"), "This pack is partial: it was built with `--only`.")
    if not any(check.name == "fairness" and check.options.get("definition") for check in results.checks):
        message = "No definition of fairness was chosen. Set `checks.fairness.definition`."
        yield not_assessed(Key(check="fairness", metric="definition"), message)


def _with_findings(results: Results) -> Iterator[Section]:
    """A check's findings open its first section."""
    firsts = {section.check: section for section in reversed(results.sections)}
    for section in results.sections:
        own = (f for f in results.findings if f.check == section.check and section is firsts[section.check])
        listed = [f for f in own if f.status != "pass" and (f.holds_release or f.accepted or f.group is None)]
        lines = fold(listed, results, brief=False)
        if rest := lines[_MOST_PER_SECTION:]:
            more = f"The annex lists {count(len(rest), 'further kind')} of finding."
            lines[_MOST_PER_SECTION:] = [Headline(rest[0].status, more)]
        yield replace(section, findings=tuple(lines))


def checklist(case: Case) -> list[Section]:
    results, framework = case.results, built_in(CHECKLIST)
    (source,) = framework.sections
    required = sum(len(part.items) for part in source.parts if is_required(part, results.stage))
    lacking = [finding for finding in results.findings if finding.check == CHECKLIST]
    missing = sum(finding.variant is None for finding in lacking)
    state = f"{missing:,} {'is' if missing == 1 else 'are'}" if missing else "none is"
    text = f"The {results.stage} stage requires {count(required, 'item')}, of which {state} missing."
    if others := len(lacking) - missing:
        text += f" The frameworks in the legal chapter lack {count(others, 'required item')}."
    section = Section(
        id=CHECKLIST,
        chapter="checklist",
        title=source.title,
        question=source.question,
        answer=(Sentence(text),),
        blocks=tuple(statements(case, framework, source)),
        cannot_show=source.cannot_show,
    )
    return [section, _sign_off(results)]


def _sign_off(results: Results) -> Section:
    rows = tuple((role, "", "", "", "") for role in results.declarations.get("approvers", ()))
    note = "The decision is approve, approve with conditions, or reject."
    table = Table("", ("Role", "Name", "Decision", "Date", "Signature"), rows, note, (2, 2.5, 2, 1.5, 3), is_form=True)
    return Section(id="sign-off", chapter="checklist", title="Sign-off", blocks=(table,))


def unmet(evidence: Results, terms: Terms, governance: Governance) -> Iterator[Finding]:
    """These are findings about the pack, so nobody can accept them as risks."""
    requires = f"The policy {quoted(terms.name)} requires"
    for check in evidence.checks:
        if check.name in terms.checks and check.state != "ran":
            message = f"{requires} the check of {in_sentence(check.title)}, which did not run. {check.reason}"
            yield not_assessed(Key(check="pack", metric="policy", variant=check.name), message)
    for name in terms.frameworks:
        if name not in governance.frameworks or name in governance.own_frameworks:
            message = f"{requires} the built-in `{name}` in `governance.frameworks`."
            yield not_assessed(Key(check="pack", metric="policy", variant=name), message)
    for key in terms.declarations:
        if is_open(key, attrgetter(key)(governance)):
            message = f"{requires} an answer in `governance.{key}`."
            yield not_assessed(Key(check="pack", metric="policy", variant=f"governance.{key}"), message)


def policy_section(results: Results, terms: Terms) -> Section:
    gaps = [finding for finding in results.findings if (finding.check, finding.metric) == ("pack", "policy")]
    titles = [in_sentence(check.title) for check in results.checks if check.name in terms.checks]
    allowed, accepting = terms.accepted, "Nobody, for the required checks and the checklist."
    if allowed:
        accepting = series(allowed.by, "or")
        accepting += f", for at most {count(allowed.most_days, 'day')}" if allowed.most_days is not None else ""
        accepting += f"; never for {series(allowed.never, 'or')}." if allowed.never else "."
    facts = {
        "Required checks": f"{capital('; '.join(titles))}." if titles else "None.",
        "Who may accept a risk": accepting,
        "Left to the spec": ", ".join(terms.spec_may_set),
    }
    statements = [Statement(label, "declared", text, is_plain=True) for label, text in facts.items() if text]
    statements += [Statement("Not supplied", "missing", finding.message) for finding in gaps]
    return Section(
        id="policy",
        chapter="checklist",
        title="Policy",
        question="Whose rules was this release judged by?",
        answer=(Sentence(f"It was judged under the policy {quoted(terms.name)}, which the spec could only tighten."),),
        blocks=(Statements(tuple(statements)),),
        cannot_show="That the tables are the right ones, or that this is the policy in force. The annex has its hash.",
    )
