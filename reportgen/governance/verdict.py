"""The verdict, and the few lines of page 1 that explain it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from reportgen.results import Finding, Headline, Results, Status, Summary, Verdict
from reportgen.wording import capital, count, in_sentence, quoted, series

_ORDER: tuple[Status, ...] = ("fail", "concern", "inconclusive", "not_assessed", "pass")
_ON_PAGE_ONE = 6
_NOT_ASSESSED_LINES = 4
_NOT_RUN = {
    "no_inputs": "Not run for lack of inputs",
    "switched_off": "Switched off in the spec",
    "left_out": "Left out",
}


def counting(findings: Iterable[Finding]) -> list[Finding]:
    return [finding for finding in findings if finding.holds_release and not finding.is_excused]


def verdict_of(findings: Sequence[Finding]) -> Verdict:
    if open_findings := counting(findings):
        return "fail" if any(finding.status == "fail" for finding in open_findings) else "review"
    return "pass_with_exceptions" if any(finding.is_excused for finding in findings) else "pass"


def worst_first(findings: Iterable[Finding]) -> list[Finding]:
    return sorted(findings, key=lambda f: (_ORDER.index(f.status), not f.holds_release, _is_pair(f), -f.severity))


def _is_pair(finding: Finding) -> bool:
    return " & " in (finding.attribute or "")


def fold(findings: Iterable[Finding], *, brief: bool) -> list[Headline]:
    """One line for the findings of one status on one attribute, or else one metric. An accepted one stands alone."""
    folds: dict[object, list[Finding]] = defaultdict(list)
    for finding in worst_first(findings):
        topic = "pairs" if _is_pair(finding) else finding.attribute or finding.metric
        folds[finding.id if finding.accepted else (finding.check, finding.status, finding.holds_release, topic)].append(
            finding
        )
    return [
        Headline(
            worst.status,
            (worst.brief if brief else worst.message) + _related(worst, rest, brief),
            worst.check,
            worst.accepted,
        )
        for worst, *rest in folds.values()
    ]


def _related(worst: Finding, rest: Sequence[Finding], brief: bool) -> str:
    aside = "" if worst.holds_release else " This does not hold the release."
    if not rest:
        return aside
    names = dict.fromkeys(name for finding in rest if (name := finding.period or finding.group or finding.feature))
    about = f", on {series(map(quoted, names), most=3)}" if names and not brief and not _is_pair(worst) else ""
    return f" There {'is' if len(rest) == 1 else 'are'} {count(len(rest), 'related finding')}{about}.{aside}"


def summarise(results: Results) -> Summary:
    measured = [finding for finding in counting(results.findings) if finding.status != "not_assessed"]
    headlines = fold(measured, brief=True)
    shown = _each_check_first(headlines)
    return Summary(
        sentence=_sentence(results),
        headlines=(*shown, *fold((finding for finding in results.findings if finding.is_excused), brief=True)),
        more=len(headlines) - len(shown),
        not_assessed=tuple(_not_assessed(results)),
    )


def _each_check_first(headlines: Sequence[Headline]) -> list[Headline]:
    """Fill page 1 so that many findings of one kind do not crowd out the only one of another."""
    seen: dict[object, int] = defaultdict(int)
    turns = []
    for index, headline in enumerate(headlines):
        rank = _ORDER.index(headline.status)
        turns.append((seen[headline.section, rank] + 2 * (headline.status == "inconclusive"), index))
        seen[headline.section, rank] += 1
    return [headlines[index] for index in sorted(index for _, index in sorted(turns)[:_ON_PAGE_ONE])]


def _sentence(results: Results) -> str:
    open_findings = counting(results.findings)

    def clause(status: Status, one: str, many: str) -> list[str]:
        number = sum(finding.status == status for finding in open_findings)
        return [count(number, one, many)] if number else []

    unsettled = [
        *clause("concern", "concern needs a decision", "concerns need a decision"),
        *clause("inconclusive", "result is too uncertain to call", "results are too uncertain to call"),
        *clause(
            "not_assessed", "required item is missing or not assessed", "required items are missing or not assessed"
        ),
    ]
    judged = [finding for finding in results.findings if finding.min is not None or finding.max is not None]
    if results.verdict == "fail":
        broken = sum(finding.status == "fail" for finding in open_findings)
        rest = f" Also, {series(unsettled)}." if unsettled else ""
        return f"This release breaks its limits on {broken:,} of the {count(len(judged), 'figure')} judged.{rest}"
    if results.verdict == "review":
        return f"This release needs review: {series(unsettled)}."
    met = sum(finding.status == "pass" for finding in judged)
    listed = sum(finding.status != "pass" and not finding.is_excused for finding in judged)
    accepted = sum(finding.is_excused for finding in results.findings)
    clauses = [f"it meets its limits on {count(met, 'figure')}" if judged else "no limit was judged"]
    clauses += [f"the checklist for the {results.stage} stage is complete"] if not accepted else []
    text = f"Nothing holds this release: {series(clauses)}."
    text += f" {capital(count(accepted, 'finding is', 'findings are'))} accepted as risk." if accepted else ""
    return text + (
        f" {count(listed, 'figure')} on small groups or intersections could not be settled." if listed else ""
    )


def _not_assessed(results: Results) -> Iterator[str]:
    gaps = [f for f in results.findings if f.status == "not_assessed" and not f.is_excused]
    idle = {check.name for check in results.checks if check.state in _NOT_RUN}
    own_line = [f for f in gaps if f.check != "checklist" and not (f.metric == "run" and f.check in idle)]
    lines = fold((f for f in own_line if f.holds_release or f.group is None), brief=True)
    yield from (line.text for line in lines[:_NOT_ASSESSED_LINES])
    if rest := len(lines[_NOT_ASSESSED_LINES:]):
        yield f"{capital(count(rest, 'further item is', 'further items are'))} listed in the annex."
    if missing := [finding for finding in gaps if finding.check == "checklist"]:
        yield (
            f"The checklist lacks {count(len(missing), 'required item')}: "
            f"{'; '.join(f.brief for f in missing[:5])}{'; and others' * (len(missing) > 5)}."
        )
    for state, heading in _NOT_RUN.items():
        if titles := [in_sentence(check.title) for check in results.checks if check.state == state]:
            yield f"{heading}: {series(titles, most=20)}."
