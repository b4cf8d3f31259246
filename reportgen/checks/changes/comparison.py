"""What differs between two releases, worked out from their published results alone."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

from reportgen.checks.changes.scrutiny import loosenings
from reportgen.results import Finding, Measure, ModelRecord, Results
from reportgen.stats.estimates import Bounds, Estimate, gap, z_for
from reportgen.wording import capital, count, in_sentence, quoted, series

_COMPARISONS = ("changes", "baseline")
# Each of these says again what another figure says.
_MIRRORS = {"fnr", "tnr", "fdr", "for", "gini", "shortfall"}


@dataclass(frozen=True)
class Move:
    old: Measure
    new: Measure
    change: Estimate

    @property
    def is_exact(self) -> bool:
        """The group that others are compared with has an exact ratio, but it need not be the same in both packs."""
        return self.old.low is None and self.new.low is None


@dataclass(frozen=True)
class Comparison:
    loosened: dict[str, str]
    inputs: list[tuple[str, str]]
    """Each input, and what became of it."""
    moves: list[Move]
    """Every figure that both packs show."""
    beyond_noise: list[Move]
    """The headline figures among them that clearly moved, the clearest first."""
    opened: list[Finding]
    closed: list[tuple[Finding, str]]
    """Each with how it came to be closed."""


def compare(old: Results, new: Results) -> Comparison:
    moves = [
        Move(before, now, gap(_estimate(now), _estimate(before)))
        for now in new.measures
        if (before := old.measure_by_id.get(now.id))
        and None not in (before.value, now.value)
        and now.check not in _COMPARISONS
    ]
    ran = {check.name for check in new.checks if check.state != "left_out"} - set(_COMPARISONS)
    was_open, is_open = ({f.id: f for f in each.findings if _is_open(f) and f.check in ran} for each in (old, new))
    return Comparison(
        loosened=loosenings(old, new),
        inputs=list(_inputs(old, new)),
        moves=moves,
        beyond_noise=_beyond_noise(moves, new),
        opened=[
            f for name, f in is_open.items() if name not in was_open or f.status == "fail" != was_open[name].status
        ],
        closed=[(f, _how_closed(f, new)) for name, f in was_open.items() if name not in is_open],
    )


def describe(measure: Measure, results: Results) -> str:
    metric = results.metric_of(measure)
    parts = (
        metric.title if metric else measure.metric,
        measure.feature and f"of {quoted(measure.feature)}",
        measure.label and f"for {quoted(measure.label)}",
        measure.attribute
        and (f"for {measure.attribute} {quoted(measure.group)}" if measure.group else f"by {measure.attribute}"),
        measure.dataset not in (None, "test") and f"in {measure.dataset}",
    )
    return " ".join(part for part in parts if part)


def _is_open(finding: Finding) -> bool:
    return finding.holds_release and finding.status != "not_assessed"


def _how_closed(finding: Finding, new: Results) -> str:
    now = new.finding_by_id.get(finding.id)
    if now and now.status == "pass":
        return "Now passes" if (now.min, now.max) == (finding.min, finding.max) else "Passes a different limit"
    if now:
        return "Now unsettled"
    measure = new.measure_by_id.get(finding.id)
    if measure is None or (measure.value is None and not measure.withheld):
        return "No longer measured"
    return "No longer a concern" if finding.status == "concern" else "No longer has a limit"


def _estimate(measure: Measure) -> Estimate:
    value, low = measure.value or 0.0, measure.low
    if low is None:
        return Estimate(value, measure.n or 0)
    stored = NormalDist().inv_cdf(0.5 + (measure.confidence or 0.95) / 2)
    high = math.inf if measure.high is None else measure.high

    def bounds(z: float) -> Bounds:
        return value - (value - low) * z / stored, value + (high - value) * z / stored

    return Estimate(value, measure.n or 0, bounds)


def _beyond_noise(moves: list[Move], new: Results) -> list[Move]:
    """Judged figures, and the overall and per-group ones that others are derived from."""
    has_selection = any(move.new.metric == "selection_rate" for move in moves)

    def is_headline(measure: Measure) -> bool:
        is_mirror = measure.metric in _MIRRORS or (measure.metric == "positive_rate" and has_selection)
        is_derived = is_mirror or measure.metric.endswith(("_gap", "_ratio", "_range", "_mean", "_variance"))
        is_main = measure.dataset == "test" and not (
            measure.variant or measure.period or " & " in (measure.attribute or "")
        )
        return is_main and (measure.id in new.finding_by_id or not is_derived)

    candidates = [move for move in moves if is_headline(move.new) and not move.is_exact]

    def clarity(move: Move) -> float:
        low, high = move.change.interval(z_for(len(candidates)))
        change = move.change.value or 0.0
        return abs(change) / max(change - low if change > 0 else high - change, 1e-9)

    def rank(move: Move) -> tuple[bool, float]:
        return move.new.id not in new.finding_by_id, -clarity(move)

    return sorted((move for move in candidates if clarity(move) > 1), key=rank)


def _inputs(old: Results, new: Results) -> Iterator[tuple[str, str]]:
    before, now = old.subject, new.subject
    for role in dict.fromkeys(table.role for table in (*now.tables, *before.tables)):
        was, tables = ([table for table in each.tables if table.role == role] for each in (before, now))
        sizes = [count(sum(table.rows for table in each), "row") for each in (was, tables)]
        if not was or not tables:
            text = f"New, with {sizes[1]}." if tables else "No longer given."
        elif [(t.sha256, t.steps) for t in was] == [(t.sha256, t.steps) for t in tables]:
            text = "The same."
        else:
            text = f"Different: {sizes[0]} before, {sizes[1]} now."
        yield f"{capital(role)} table", text
    yield "Model", " ".join(_model(old, new))
    for label, first, second in (
        ("Decision rule", before.rule, now.rule),
        ("Favourable decision", before.favourable, now.favourable),
    ):
        if first != second:
            yield label, f"Before: {in_sentence(first or 'not stated')}. Now: {in_sentence(second or 'not stated')}."


def _sameness(before: ModelRecord, now: ModelRecord, *, on_same_rows: bool) -> str:
    files, outputs = (before.sha256, now.sha256), (before.outputs_sha256, now.outputs_sha256)
    if all(files) and files[0] != files[1]:
        return "Different."
    if on_same_rows and all(outputs):
        if outputs[0] != outputs[1]:
            return "Different: it gives other results for the same test table."
        return "The same." if all(files) else "It has no hash, but gives the same results for the same test table."
    if not all(files):
        return "It has no hash, so whether it changed is not known."
    if before.is_covered_by_hash and now.is_covered_by_hash:
        return "The same."
    return "Its file has not changed, but it runs code that can load others, so whether it changed is not known."


def _model(old: Results, new: Results) -> Iterator[str]:
    before, now = old.subject.model, new.subject.model
    if before is None or now is None:
        yield "New." if now else "No longer given." if before else "None yet."
        return
    tests = [[(t.sha256, t.steps) for t in each.subject.tables if t.role in ("test", "joined")] for each in (old, new)]
    yield _sameness(before, now, on_same_rows=tests[0] == tests[1])
    if before.kind != now.kind:
        yield f"Before: {before.kind}. Now: {now.kind}."
    if before.known_features and now.known_features:
        for verb, these, those in (
            ("added", now.known_features, before.known_features),
            ("removed", before.known_features, now.known_features),
        ):
            if names := [name for name in these if name not in those]:
                yield f"Inputs {verb}: {series(names)}."
    names = sorted(
        n for n in before.parameters.keys() | now.parameters.keys() if before.parameters.get(n) != now.parameters.get(n)
    )
    if names and before.kind == now.kind:
        yield f"Parameters changed: {series(names)}."
