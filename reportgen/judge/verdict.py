"""The verdict, and the few lines of page 1 that explain it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from reportgen.results import Finding, Headline, Key, Results, Status, Summary, Verdict
from reportgen.text.words import capital, count, in_sentence, in_time, quoted, series, spoken

_ORDER: tuple[Status, ...] = ("fail", "concern", "inconclusive", "not_assessed", "pass")
# Severity is not comparable between checks. Harm to people leads, and then any loosening of the scrutiny itself.
_LOOSENED = "loosened"
_OF_DECISIONS = ("impact_ratio", "adverse_ratio", "segment_shift")
_OF_ACCURACY = ("accuracy", "roc_auc", "rmse", "observed_ratio")
# A score that ranks or rates one group badly explains the gaps in error rates that come with it.
_OF_THE_SCORE = ("roc_auc", "roc_auc_gap", "calibration_ratio")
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


def _standing(finding: Finding) -> Status:
    return "concern" if finding.is_clear else finding.status


def _depth(finding: Finding) -> int:
    """Among one check's concerns, who is worse off comes before what moved for everyone."""
    is_about_some = finding.group or finding.segment
    if _standing(finding) != "concern" or (is_about_some and finding.metric in (*_OF_DECISIONS, *_OF_THE_SCORE)):
        return 0
    return 1 if finding.group and finding.metric != "gap_widening" else 2


def worst_first(findings: Iterable[Finding], results: Results) -> list[Finding]:
    topics = ["fairness", _LOOSENED, *(check.name for check in results.checks)]

    def rank(finding: Finding) -> tuple[float, ...]:
        topic = _LOOSENED if finding.metric == _LOOSENED else finding.check
        place, is_pair = topics.index(topic) if topic in topics else -1, results.is_intersection(finding)
        standing = _ORDER.index(_standing(finding)), not finding.holds_release
        return *standing, is_pair, place, _depth(finding), -finding.severity

    return sorted(findings, key=rank)


def _folds(findings: Iterable[Finding], results: Results) -> list[list[Finding]]:
    """The findings of one status on one attribute, or else one metric, worst first. An accepted one stands alone."""
    folds: dict[object, list[Finding]] = defaultdict(list)
    for finding in worst_first(findings, results):
        topic = "pairs" if results.is_intersection(finding) else finding.attribute or finding.metric
        # A gap in decisions and one in errors are two harms, and so are a pooled gap and one in a segment.
        is_in_errors = finding.status == "concern" and finding.metric not in _OF_DECISIONS
        kind = finding.check, _standing(finding), finding.holds_release, topic, is_in_errors, finding.segment is None
        # Nothing says which of several unfavourable decisions is the worst, so each gets its line.
        decision = finding.label if finding.metric == "positive_rate_ratio" else None
        folds[finding.id if finding.accepted else (kind, decision)].append(finding)
    return list(folds.values())


def fold(findings: Iterable[Finding], results: Results, *, brief: bool) -> list[Headline]:
    """One line for each set of related findings."""
    lines = []
    for worst, *rest in _folds(findings, results):
        related = _related(worst, rest, is_named=not (brief or results.is_intersection(worst)))
        text = worst.brief if brief else worst.message
        lines.append(Headline(worst.status, text + related, worst.check, worst.accepted))
    return lines


def _related(worst: Finding, rest: Sequence[Finding], *, is_named: bool) -> str:
    aside = "" if worst.holds_release else " This does not hold the release."
    if not rest:
        return aside
    own, *names = ((f.period if worst.period else f.group or f.feature) or "" for f in (worst, *rest))
    others = list(dict.fromkeys(name for name in names if name not in (own, "")))
    if worst.period:
        others.sort(key=in_time)
    about = ""
    if others and is_named:
        word, say = ("for", spoken) if worst.period else ("on", quoted)
        about = f", {'including ' * (own in names)}{word} {series(map(say, others), most=3)}"
    return f" There {'is' if len(rest) == 1 else 'are'} {count(len(rest), 'related finding')}{about}.{aside}"


def summarise(results: Results) -> Summary:
    measured = [finding for finding in counting(results.findings) if finding.status != "not_assessed"]
    shown = _for_page_one(_folds(measured, results), results)
    excused = [finding for finding in results.findings if finding.is_excused]
    return Summary(
        sentence=" ".join([_sentence(results), *_reservations(results)]),
        headlines=(*fold(shown, results, brief=True), *fold(excused, results, brief=True)),
        more=len(measured) - len(shown),
        not_assessed=tuple(_not_assessed(results)),
    )


def _for_page_one(folds: Sequence[Sequence[Finding]], results: Results) -> list[Finding]:
    """Fill page 1 so that many findings of one kind do not crowd out the only one of another."""
    seen: dict[object, int] = defaultdict(int)
    turns = []
    for index, (worst, *_) in enumerate(folds):
        status = _standing(worst)
        turn = seen[worst.check, status] + {"fail": -1, "inconclusive": 2}.get(status, 0)
        turn += results.is_intersection(worst)
        turns.append((-2 if worst.metric == _LOOSENED else turn, index))
        seen[worst.check, status] += 1
    return [finding for _, index in sorted(turns)[:_ON_PAGE_ONE] for finding in folds[index]]


def _sentence(results: Results) -> str:
    open_findings = counting(results.findings)

    def clause(status: Status, one: str, many: str) -> list[str]:
        number = sum(_standing(finding) == status for finding in open_findings)
        return [count(number, one, many)] if number else []

    unsettled = [
        *clause("concern", "concern needs a decision", "concerns need a decision"),
        *clause("inconclusive", "result is too uncertain to call", "results are too uncertain to call"),
        *clause(
            "not_assessed", "required item is missing or not assessed", "required items are missing or not assessed"
        ),
    ]
    judged = [finding for finding in results.findings if finding.has_limit]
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
    clauses += [f"the declarations that the {results.stage} stage requires were answered"] if not accepted else []
    text = f"Nothing holds this release: {series(clauses)}."
    text += f" {capital(count(accepted, 'finding is', 'findings are'))} accepted as risk." if accepted else ""
    return text + (
        f" {count(listed, 'figure')} on small groups or intersections could not be settled." if listed else ""
    )


def _reservations(results: Results) -> Iterator[str]:
    """What a reader must know beside any verdict."""
    if permitted := results.subject.permitted:
        yield f"Differences by {series(permitted)} are declared to be permitted, and were not judged."
    if any(check.name == "fairness" and check.options.get("intersections") is False for check in results.checks):
        yield "The spec switches off the comparison of two attributes at once."
    for table in (each for each in results.subject.tables if each.role in ("test", "production")):
        if (removed := sum(rows for _, rows in table.steps)) >= results.subject.min_people:
            yield f"{removed:,} of {removed + table.rows:,} {table.role} rows were filtered out."
    if recoded := results.subject.recoded:
        yield f"The spec renames or merges groups by {series(recoded)}."
    if results.subject.weight:
        yield f"Figures are weighted by {quoted(results.subject.weight)}."
    in_use = results.stage == "live" or any(table.role == "production" for table in results.subject.tables)
    measured = (m for m in results.measures if m.dataset == "production" and m.metric in _OF_ACCURACY)
    if in_use and not any(each.value is not None or each.withheld for each in measured):
        yield "The model’s accuracy in use is unknown: it was not measured against outcomes."


def _not_assessed(results: Results) -> Iterator[str]:
    gaps = [f for f in results.findings if f.status == "not_assessed" and not f.is_excused]
    idle = {check.name for check in results.checks if check.state in _NOT_RUN}
    own_line = [f for f in gaps if f.check != "checklist" and not (f.metric == "run" and f.check in idle)]
    lines = fold((f for f in own_line if f.holds_release or f.group is None), results, brief=True)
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
            yield f"{heading}: {'; '.join(titles)}."


def concern(key: Key, message: str) -> Finding:
    """For what is found without a measurement."""
    return Finding(**key.key_fields(), id=key.spelling(), status="concern", message=message, brief=message)


def not_assessed(key: Key, message: str, *, holds_release: bool = True) -> Finding:
    return replace(concern(key, message), status="not_assessed", holds_release=holds_release)
