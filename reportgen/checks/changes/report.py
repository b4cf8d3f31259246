"""What changed between two releases, in words. `reportgen diff` prints them too."""

from collections.abc import Iterator, Mapping

from reportgen.checks.changes.comparison import Differences, Loosening, Move
from reportgen.core.result import VALUE, CheckResult, Measurement
from reportgen.results import Finding, Measure, ModelRecord, Results, Table, row
from reportgen.text.words import capital, count, figure, in_sentence, limit_text, quoted, series

NO_PREVIOUS = "There is no earlier release to compare with. Set `previous` to its pack."
CONFIRM = "Someone should confirm that this was meant."
SHARP = "That is a sharp fall."
NOT_SHOWN = "one of the two packs does not show the figure"
_METHOD = (
    "Figures are matched by key. A change is beyond noise if its interval, built from the two packs’ own and widened "
    "for the number of figures compared, leaves out zero. That treats the two test tables as independent; if they are "
    "the same people it is cautious, and the comparison with the earlier model is the sharper test."
)


def write(
    result: CheckResult, old: Results, new: Results, found: Differences, shown: Mapping[Move, Measurement]
) -> None:
    blocks = [Table("Inputs", ("Input", "Since the last release"), tuple(inputs_changed(old, new)), widths=(1, 4))]
    if rows := tuple(row(describe(move.new, new), *before_and_now(move, new), shown[move].cell) for move in shown):
        rest, columns = len(found.beyond_noise) - len(rows), ("Figure", "Before", "Now", "Change")
        note = f"`reportgen diff` lists {rest:,} more." if rest else ""
        blocks.append(Table("Figures that moved beyond noise", columns, rows, note, (4.5, 1, 1, 2.6)))
    result.method = _METHOD
    result.section(
        f"What changed since release {old.release}?",
        [overview(found)],
        (*blocks, *_findings(found, old, new)),
        cannot_show="Whether a figure moved because of the model or because of the people it was tested on.",
        next_step="Confirm each loosened limit, and look into each newly opened finding.",
        title="Since the last release",
    )


def loosened(each: Loosening, old: Results) -> str:
    match each.kind:
        case "stage":
            return f"The stage went back from {each.was} to design, which requires less"
        case "protected":
            return f"Groups are no longer compared by {quoted(each.subject)}"
        case "permitted":
            return f"Differences by {quoted(each.subject)} are now declared to be permitted, and are no longer judged"
        case "min_people":
            return f"Groups under {each.now} people now go unjudged, up from {each.was}"
        case "check":
            fates = {"switched_off": "was switched off", "no_inputs": "no longer has its inputs", "gone": "is gone"}
            return f"The check {quoted(each.subject)} ran last time and {fates[each.now]}"
        case "option":
            was, now = ("its default" if value is None else quoted(str(value)) for value in (each.was, each.now))
            return f"The setting `checks.{each.name}` changed from {was} to {now}"
    about = old.metrics.get(f"{each.check}/{each.subject}")
    title, unit = (in_sentence(about.title), about.unit) if about else (each.subject, "number")
    how = f"was loosened to {limit_text(each.now[0], each.now[1], unit)}" if each.now else "was removed or narrowed"
    return f"The limit on {title} ({limit_text(each.was[0], each.was[1], unit)}) {how}"


def moved(move: Move, new: Results) -> str:
    return "{} went from {} to {}, a change of {}".format(describe(move.new, new), *before_and_now(move, new), VALUE)


def overview(found: Differences) -> str:
    scrutiny = "" if found.loosened else "No limit was loosened and no check was switched off. "
    moved = count(len(found.beyond_noise), "figure") if found.beyond_noise else "No figure"
    return (
        f"{scrutiny}{moved} moved beyond noise. Findings opened: {len(found.opened):,}. Closed: {len(found.closed):,}."
    )


def before_and_now(move: Move, results: Results) -> tuple[str, str]:
    metric = results.metric_of(move.new)
    before, now = (figure(each.value or 0, metric.unit if metric else "number") for each in (move.old, move.new))
    return before, now


def _findings(found: Differences, old: Results, new: Results) -> Iterator[Table]:
    def name(results: Results, finding_id: str) -> str:
        measure = results.measure_by_id.get(finding_id)
        return describe(measure, results) + (f", {measure.period}" if measure.period else "") if measure else finding_id

    # A group that is now too small to name must not be named through the last pack's findings.
    groups = {None, *(measure.group for measure in new.measures)}
    outcomes: dict[str, list[str]] = {}
    for finding in found.opened:
        outcomes.setdefault(f"Opened: {finding.status}", []).append(name(new, finding.id))
    for finding in found.closed:
        text = name(old, finding.id) if finding.group in groups else "a figure on a group that is no longer shown"
        outcomes.setdefault(f"Closed: {in_sentence(how_closed(finding, new))}", []).append(text)
    if outcomes:
        rows = tuple((what, series(map(in_sentence, names), most=4)) for what, names in outcomes.items())
        yield Table("Findings opened and closed", ("Change", "Findings"), rows, widths=(1, 3))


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


def how_closed(finding: Finding, new: Results) -> str:
    now = new.finding_by_id.get(finding.id)
    if now and now.status == "pass":
        return "Now passes" if (now.min, now.max) == (finding.min, finding.max) else "Passes a different limit"
    if now:
        return "Now unsettled"
    measure = new.measure_by_id.get(finding.id)
    if measure is None or (measure.value is None and not measure.withheld):
        return "No longer measured"
    return "No longer a concern" if finding.status == "concern" else "No longer has a limit"


def inputs_changed(old: Results, new: Results) -> Iterator[tuple[str, str]]:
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
