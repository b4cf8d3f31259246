"""The before, during and after checklist, and the sign-off block."""

from reportgen.governance.clauses import is_required
from reportgen.governance.evidence import Case
from reportgen.governance.legal import statements
from reportgen.results import Results, Section, Sentence, Table
from reportgen.spec.frameworks import CHECKLIST, built_in
from reportgen.wording import count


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
