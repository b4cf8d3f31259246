"""Turn the checks' raw readings into the measures, findings and sections that may be published."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from reportgen.checks.base import Reading
from reportgen.checks.running import Run
from reportgen.governance.findings import confidence, finding, unjudged
from reportgen.governance.judging import judge
from reportgen.governance.withholding import Why, withhold
from reportgen.results import Block, Chart, Finding, Measure, Point, Results, Section, Sentence
from reportgen.stats.estimates import z_for
from reportgen.values import finite
from reportgen.wording import capital


@dataclass(frozen=True)
class Evidence:
    runs: Sequence[Run]
    measures: tuple[Measure, ...]
    findings: tuple[Finding, ...]
    sections: tuple[Section, ...]
    values: Mapping[str, float | None]
    """Every judged figure, withheld or not, for comparing with accepted risks. It is never stored."""

    def added_to(self, results: Results) -> Results:
        used = {(key.check, key.metric) for key in (*self.measures, *self.findings)}
        metrics = {
            f"{run.check.name}/{name}": metric
            for run in self.runs
            for name, metric in run.check.metrics.items()
            if (run.check.name, name) in used
        }
        return replace(
            results,
            checks=(*results.checks, *(run.record for run in self.runs)),
            findings=(*results.findings, *self.findings),
            measures=(*results.measures, *self.measures),
            metrics=results.metrics | metrics,
            # A check that reads the others' results gives the overview, so it opens its chapter.
            sections=(*self.sections, *results.sections),
        )


def publish(runs: Sequence[Run], least: int) -> Evidence:
    readings = [reading for run in runs for reading in run.sheet.readings]
    withheld = withhold([run.sheet for run in runs], least)
    shown = {reading.id for reading in readings} - withheld.keys()
    judgements = []
    findings: dict[str, Finding] = {}
    for run in runs:
        judged = judge(run, withheld)
        judgements += judged
        for each in (*(finding(judgement, shown, least) for judgement in judged), *unjudged(run)):
            findings.setdefault(each.id, each)
    widened = {judgement.reading.id: judgement.comparisons for judgement in judgements}
    measures = {r.id: _measure(r, widened.get(r.id, 1), withheld.get(r.id), r.min_people or least) for r in readings}
    return Evidence(
        runs,
        tuple(measures.values()),
        tuple(findings.values()),
        tuple(_section(section, measures, least) for run in runs for section in run.sheet.sections),
        {j.reading.id: None if j.status == "not_assessed" else j.reading.value for j in judgements},
    )


def _measure(reading: Reading, comparisons: int, withheld: Why | None, least: int) -> Measure:
    estimate, key = reading.estimate, reading.key.key_fields()
    if withheld:
        about = "It rests on" if withheld == "small" else "It would give back a figure about"
        note = f"{about} fewer than {least} people."
        return Measure(**key, id=reading.id, value=None, low=None, high=None, n=None, withheld=True, note=note)
    if finite(estimate.value) is None:
        note = f"{capital(estimate.why or 'it has no finite value')}."
        return Measure(**key, id=reading.id, value=None, low=None, high=None, n=int(estimate.n), note=note)
    low, high = map(finite, estimate.interval(z_for(comparisons))) if estimate.bounds else (None, None)
    level = confidence(comparisons) if estimate.bounds else None
    return Measure(
        **key, id=reading.id, value=finite(estimate.value), low=low, high=high, n=int(estimate.n), confidence=level
    )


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

    def blocks(block: Block) -> Iterator[Block]:
        if isinstance(block, Sentence):
            yield from sentences(block)
        elif isinstance(block, Chart):
            panels = [
                replace(
                    p, series=tuple(replace(s, points=tuple(q for x in s.points for q in points(x))) for s in p.series)
                )
                for p in block.panels
            ]
            if drawn := tuple(p for p in panels if any(point.y is not None for s in p.series for point in s.points)):
                yield replace(block, panels=drawn)
        else:
            yield block

    return replace(
        section,
        answer=tuple(each for sentence in section.answer for each in sentences(sentence)),
        blocks=tuple(each for block in section.blocks for each in blocks(block)),
    )
