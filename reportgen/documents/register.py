"""The DPIA's risk register. Measured findings enter it by themselves; people rate them and name the measures."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from reportgen.documents.evidence import Case, is_open
from reportgen.judge.verdict import worst_first
from reportgen.results import Block, Finding, Results, Sentence, Statement, Statements, Table
from reportgen.spec.dpia import Risk
from reportgen.text.words import capital, count, in_sentence, long_date, series

_FINDINGS_PER_RISK = 2
_RATINGS = ("likelihood", "severity", "overall", "measures", "residual")
# What a check's findings could mean for people, which is what a DPIA rates.
_TITLES = {
    "data": "Decisions from unsuitable data",
    "performance": "Wrong decisions",
    "fairness": "Unequal treatment of groups",
    "individual_fairness": "Like people treated differently",
    "alternatives": "Avoidable disadvantage",
    "dependence": "Decisions that turn on a protected trait",
    "proxies": "Protected traits inferred from inputs",
    "importance": "Undue weight on an input",
    "explanations": "Unreliable reasons",
    "reidentification": "People picked out of the data",
    "membership": "Presence in the training data revealed",
    "minimisation": "More data used than needed",
    "memorisation": "Personal data kept in the model",
    "monitoring": "Decisions that worsen in use",
    "oversight": "Ineffective human review",
    "robustness": "Decisions upset by small errors",
    "feedback": "Gaps that feed on themselves",
    "baseline": "Worse decisions than another model’s",
    "changes": "Worse than the last release",
}


@dataclass(frozen=True)
class RegisterEntry:
    number: str
    key: str
    title: str
    risk: Risk
    findings: tuple[Finding, ...]

    @property
    def lacks(self) -> list[str]:
        return [name for name in _RATINGS if is_open(name, getattr(self.risk, name))]

    @property
    def counts_on_plans(self) -> bool:
        """Whether a lower residual level rests on measures that are not declared to be in place."""
        risk = self.risk
        return risk.residual not in (None, risk.overall) and risk.status != "implemented"


def measured_risks(results: Results) -> dict[str, list[Finding]]:
    """By check, worst first. Accepting a finding does not take it out of the register."""
    checks, found = {check.name for check in results.checks}, defaultdict(list)
    for finding in worst_first(results.findings, results):
        if finding.check in checks and finding.holds_release and finding.status not in ("pass", "not_assessed"):
            found[finding.check].append(finding)
    return dict(found)


def entries(case: Case) -> list[RegisterEntry]:
    measured = measured_risks(case.results)
    declared = {name: risk for name, risk in case.governance.dpia.risks.items() if risk != Risk()}
    found, titles = [], {check.name: check.title for check in case.results.checks} | _TITLES
    for number, key in enumerate(dict.fromkeys((*measured, *declared)), 1):
        risk = declared.get(key, Risk())
        title = risk.title or titles.get(key) or capital(key.replace("_", " "))
        found.append(RegisterEntry(f"R{number}", key, " ".join(title.split()), risk, tuple(measured.get(key, ()))))
    return found


def numbers(among: list[RegisterEntry]) -> str:
    return series((entry.number for entry in among), most=12)


def register_summary(found: list[RegisterEntry]) -> str:
    if not found:
        return "The register is empty: no check raised a finding and no risk is declared. That does not show safety."
    measured, unrated = sum(bool(e.findings) for e in found), [entry for entry in found if entry.lacks]
    share = f"{measured or 'none'} of them " * (measured < len(found))
    text = f"The register has {count(len(found), 'risk')}, {share}raised by the measurements."
    levels = [
        f"{number} {level}"
        for level in ("high", "medium", "low")
        if (number := sum(entry.risk.residual == level for entry in found))
    ]
    text += f" Residual risk is rated: {series(levels)}." if levels else ""
    if len(unrated) == len(found):
        return f"{text} None is fully rated."
    return text + (f" Not yet fully rated: {numbers(unrated)}." if unrated else "")


def register(case: Case) -> tuple[list[Sentence], list[Block]]:
    found, blocks = entries(case), list[Block]()
    if any(entry.risk.overall or entry.risk.residual for entry in found):
        blocks.append(_ratings(found))
    statements = [statement for entry in found for statement in _statements(entry, case)]
    if not any(entry.risk != Risk() and not entry.findings for entry in found):
        text = "What else could harm people, such as a breach, misuse or a decision that they cannot understand?"
        statements.append(Statement("Other risks", "missing", text, "governance.dpia.risks"))
    blocks.append(Statements(tuple(statements)))
    if idle := [in_sentence(check.title) for check in case.results.checks if check.state != "ran"]:
        blocks.append(Sentence(f"These checks did not run, so could raise no risk: {'; '.join(idle)}."))
    return [Sentence(register_summary(found))], blocks


def _ratings(found: list[RegisterEntry]) -> Table:
    names = ("likelihood", "severity", "overall", "effect", "residual")
    rows = tuple(
        (f"{e.number} {e.title}", *(capital(getattr(e.risk, name) or "not rated") for name in names)) for e in found
    )
    note = "The ratings are declared. Likelihood, severity and the overall level are before the measures."
    return Table("", ("Risk", *map(capital, names)), rows, note, (4.4, 1.1, 1.1, 1, 1.1, 1))


def _statements(entry: RegisterEntry, case: Case) -> Iterator[Statement]:
    risk, label = entry.risk, f"{entry.number} {entry.title}"
    if entry.findings:
        yield Statement(label, "measured", _evidence(entry), evidence=entry.key)
        label = ""
    progress = [
        *([capital(risk.status.replace("_", " "))] if risk.status else []),
        *([_due(risk, case)] if risk.due and risk.status != "implemented" else []),
        *([f"owner: {risk.owner.strip().rstrip('.')}"] if risk.owner else []),
    ]
    # Measures of several lines may be a list, which must start a paragraph.
    gap = "\n\n" if "\n" in (risk.measures or "").strip() else " "
    measures = risk.measures and f"**Measures.**{gap}{risk.measures}"
    parts = [risk.harm, measures, progress and f"*{capital('; '.join(progress))}.*"]
    if given := [str(part).strip() for part in parts if part]:
        yield Statement(label, "declared", ("\n\n" if any("\n" in part for part in given) else " ").join(given))
        label = ""
    if entry.lacks:
        text = "Not rated, and no measures named." if risk == Risk() else f"Not given: {series(entry.lacks)}."
        yield Statement(label, "missing", text, f"governance.dpia.risks.{entry.key}")


def _due(risk: Risk, case: Case) -> str:
    assert risk.due is not None
    return f"{'overdue since' if risk.due < case.today else 'due'} {long_date(risk.due)}"


def _evidence(entry: RegisterEntry) -> str:
    """The worst finding on each of the first few metrics."""
    worst: dict[str, Finding] = {}
    for finding in entry.findings:
        worst.setdefault(finding.metric, finding)
    shown = [
        f.brief + (f" Accepted by {f.accepted.by}." if f.accepted and f.is_excused else "")
        for f in list(worst.values())[:_FINDINGS_PER_RISK]
    ]
    rest = len(entry.findings) - len(shown)
    return " ".join(shown) + (f" The check has {count(rest, 'further finding')}." if rest else "")
