"""Turn the checks' raw measurements into the measures, findings and sections that may be published."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from reportgen.core.result import Alert, Measurement
from reportgen.core.runner import CheckRun
from reportgen.errors import InputError, Problem
from reportgen.judge.findings import Judgement, confidence, finding, judge, unjudged
from reportgen.judge.policy import Rules
from reportgen.judge.suppression import Why, withhold
from reportgen.results import Block, Chart, Finding, Measure, Point, Results, Section, Sentence, Series
from reportgen.stats.estimates import z_for
from reportgen.text.values import finite
from reportgen.text.words import capital, limit_text, quoted, series


def publish(runs: Sequence[CheckRun], results: Results) -> tuple[Results, dict[str, float | None]]:
    """`results` with what these checks found. And each judged figure, withheld or not, which is never stored."""
    least, measurements = results.subject.min_people, [each for run in runs for each in run.result.measurements]
    withheld = withhold([run.result for run in runs], least)
    shown = {each.id for each in measurements} - withheld.keys()
    judged = [judge(run, withheld) for run in runs]
    findings: dict[str, Finding] = {}
    for run, own in zip(runs, judged, strict=True):
        for each in (*(finding(judgement, shown, least) for judgement in own), *unjudged(run)):
            findings.setdefault(each.id, each)
    judgements = {judgement.measurement.id: judgement for own in judged for judgement in own}
    measures = {
        m.id: _measure(m, judgements.get(m.id), withheld.get(m.id), m.min_people or least) for m in measurements
    }
    used = {(key.check, key.metric) for key in (*measures.values(), *findings.values())}
    checks = [run.result.check for run in runs]
    metrics = {f"{c.name}/{name}": m for c in checks for name, m in c.metrics.items() if (c.name, name) in used}
    sections = [each for run in runs for each in _sections(run, measures, findings.values(), least)]
    return replace(
        results,
        checks=(*results.checks, *(run.record for run in runs)),
        findings=(*results.findings, *findings.values()),
        measures=(*results.measures, *measures.values()),
        metrics=results.metrics | metrics,
        # The check that reads the others' results gives the overview, so it opens its chapter.
        sections=(*sections, *results.sections),
    ), {name: None if j.status == "not_assessed" else j.measurement.value for name, j in judgements.items()}


def _measure(measurement: Measurement, judgement: Judgement | None, withheld: Why | None, least: int) -> Measure:
    estimate, key = measurement.estimate, measurement.key.key_fields()
    if withheld:
        about = "It rests on" if withheld == "small" else "It would give back a figure about"
        note = f"{about} fewer than {least} people."
        return Measure(**key, id=measurement.id, value=None, low=None, high=None, n=None, withheld=True, note=note)
    if finite(estimate.value) is None:
        note = f"{capital(estimate.why or 'it has no finite value')}."
        return Measure(**key, id=measurement.id, value=None, low=None, high=None, n=int(estimate.n), note=note)
    comparisons = judgement.comparisons if judgement else 1
    low, high = map(finite, estimate.interval(z_for(comparisons))) if estimate.bounds else (None, None)
    level = confidence(comparisons) if estimate.bounds else None
    return Measure(
        **key, id=measurement.id, value=finite(estimate.value), low=low, high=high, n=int(estimate.n), confidence=level
    )


def _sections(run: CheckRun, measures: Mapping[str, Measure], findings: Iterable[Finding], least: int) -> list[Section]:
    """A check's findings will open its first section, so its answer counts them and does not repeat them."""
    sections = [_section(section, measures, least) for section in run.result.sections]
    own = [each for each in findings if each.check == run.record.name]
    listed = {each.id for each in own if each.status != "pass" and (each.holds_release or each.group is None)}
    for first in sections[:1]:
        answer = [each for each in first.answer if not (len(each.cites) == 1 and each.cites[0] in listed)]
        sections[0] = replace(first, answer=(*answer, *_tally(own)))
    return sections


def _section(section: Section, measures: Mapping[str, Measure], least: int) -> Section:
    def sentences(sentence: Sentence) -> Iterator[Sentence]:
        if not any(measures[name].withheld for name in sentence.cites):
            yield replace(sentence, otherwise="")
        elif sentence.otherwise:
            yield Sentence(sentence.otherwise)

    def points(point: Point) -> Iterator[Point]:
        if point.measure is not None:
            measure = measures[point.measure]
            # A named row stays, to say that it has no figure. A position on a line would itself be a figure.
            if measure.value is not None or isinstance(point.x, str):
                yield replace(point, y=measure.value, low=measure.low, high=measure.high)
        elif point.n is None or point.n >= least:
            yield Point(point.x, finite(point.y), finite(point.low), finite(point.high))

    def line(given: Series) -> Series:
        return replace(given, points=tuple(kept for point in given.points for kept in points(point)))

    def blocks(block: Block) -> Iterator[Block]:
        if isinstance(block, Sentence):
            yield from sentences(block)
        elif isinstance(block, Chart):
            panels = [replace(panel, series=tuple(map(line, panel.series))) for panel in block.panels]
            if drawn := tuple(p for p in panels if any(point.y is not None for s in p.series for point in s.points)):
                yield replace(block, panels=drawn)
        else:
            yield block

    answer = tuple(each for sentence in section.answer for each in sentences(sentence))
    return replace(section, answer=answer, blocks=tuple(each for block in section.blocks for each in blocks(block)))


def check_own_limits(runs: Sequence[CheckRun], rules: Rules, least: int) -> None:
    """Judge as the policy alone would, and refuse a spec whose own limits come out any milder.

    A spec's limit replaces a default one, silences a concern, and widens its neighbours' intervals by joining them.
    """
    withheld = withhold([run.result for run in runs], least)
    problems = []
    for run in runs:
        required = rules.checks.get(run.record.name)
        if required is None or run.options is None or run.options.limits == required.limits:
            continue
        judged = {each.measurement.id: each for each in judge(run, withheld)}
        for before in judge(replace(run, options=required), withheld):
            if (after := judged.get(before.measurement.id)) and (how := _loosening(before, after)):
                message = f"Under the policy {quoted(rules.terms.name)} a spec can only tighten, but this {how}."
                problems.append(Problem(message, ("checks", run.record.name, "limits", before.measurement.key.metric)))
    if problems:
        raise InputError(*problems)


def _loosening(before: Judgement, after: Judgement) -> str | None:
    was, now = before.bound, after.bound
    if isinstance(was, Alert):
        is_silenced = not after.holds_release
        return "silences a concern. Remove it, or ask the policy's owner to set the limit" if is_silenced else None
    is_lower = was.min is not None and (now.min is None or now.min < was.min)
    is_higher = was.max is not None and (now.max is None or now.max > was.max)
    if is_lower or is_higher:
        default = limit_text(was.min, was.max, before.measurement.metric.unit)
        return f"replaces the default limit ({default}) with a looser one. Remove or tighten it"
    if before.status == "fail" and after.status != "fail":
        return "judges more figures together, which widens the interval of one that fails. Remove it"
    return None


def _tally(findings: Sequence[Finding]) -> Iterator[Sentence]:
    judged = [finding for finding in findings if finding.has_limit]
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
