"""Page 1 and the summary's second page, each cut to fit its one page."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from reportgen.render.outline import masthead
from reportgen.render.text import shortened
from reportgen.render.theme import SIZE, Look, wrap
from reportgen.results import CheckRecord, Headline, Results
from reportgen.text.words import capital, count, long_date

MOST_TITLE = 150
OVERVIEW_NOTE = "Measured means that the check gave figures, but neither passed nor failed a limit."
# These follow the style sheets, in points.
_REM, _LEADING, _STATUS_WIDTH = 9.5, 1.38, 76.0
# The text's scale and the most characters in a line, from roomiest to tightest.
_FITS = (
    (1.0, 700),
    (0.93, 700),
    (0.86, 700),
    (0.86, 330),
    (0.8, 330),
    (0.8, 220),
    (0.8, 150),
    (0.8, 110),
    (0.75, 110),
    (0.75, 75),
)
_SHORT_ANSWER = 40
_WORST_FIRST = ("fail", "concern", "inconclusive", "not_assessed")


@dataclass(frozen=True)
class Line:
    """A row with a status."""

    status: str
    text: str
    section: str | None = None
    title: str = ""
    aside: str = ""

    def cut(self, most: int) -> "Line":
        return replace(self, text=shortened(self.text, most), aside=shortened(self.aside, most))


@dataclass(frozen=True)
class FrontPage:
    lines: tuple[Line, ...]
    scale: float
    note: str = ""
    gaps: tuple[str, ...] = ()


def line_of(headline: Headline) -> Line:
    accepted, aside = headline.accepted, ""
    if accepted and accepted.lapsed:
        aside = f"Its acceptance by {accepted.by} does not apply: {accepted.lapsed}."
    elif accepted:
        ceiling = f", if no worse than {accepted.ceiling}" * bool(accepted.ceiling)
        aside = f"Accepted by {accepted.by} until {long_date(accepted.until)}{ceiling}: {accepted.why}"
    return Line(headline.status, headline.text, headline.section, aside=aside)


def _height(text: str, width: float, scale: float, leading: float = _LEADING) -> float:
    size = _REM * scale
    return len(wrap(text, width * SIZE / size, most=1000)) * size * leading if text else 0.0


def _rows_height(lines: Sequence[Line], width: float, scale: float) -> float:
    width -= _STATUS_WIDTH
    return sum(
        _height(f"{line.title} {line.text} Pack section 10.10", width, scale) + _height(line.aside, width, scale) + 8.5
        for line in lines
    )


def first_page(results: Results, look: Look) -> FrontPage:
    """Smaller type comes first, then shorter lines, and only then fewer of them."""
    summary, (width, room) = results.summary, look.text_area
    room -= 222 + 44 * bool(look.logo) + _height(summary.sentence, width - 30, 1.2)
    room -= _height(shortened(results.title, MOST_TITLE), width, 2.9, 1.1)
    room -= max(
        _height(text or "", width * (0.42 if name == "Owner" else 0.17), 1.1)
        for name, text in masthead(results).items()
    )
    every = [line_of(headline) for headline in summary.headlines]
    fits = [(*fit, len(every)) for fit in _FITS] + [(*_FITS[-1], kept) for kept in reversed(range(len(every)))]
    for scale, most, kept in fits:
        lines = tuple(line.cut(most) for line in every[:kept])
        gaps = tuple(shortened(gap, 2 * most) for gap in summary.not_assessed)
        if _rows_height(lines, width, scale) + sum(_height(gap, width - 12, scale) + 2 for gap in gaps) <= room:
            break
    accepted = sum(bool(each.accepted and not each.accepted.lapsed) for each in summary.headlines[kept:])
    more = summary.more + len(every) - kept - accepted
    notes = [
        f"The pack’s chapters have {'at least ' * (more > summary.more)}{count(more, 'more finding')}." if more else "",
        f"The pack’s annex lists {count(accepted, 'more accepted risk')}." if accepted else "",
    ]
    return FrontPage(lines, scale, " ".join(filter(None, notes)), gaps)


def second_page(results: Results, look: Look) -> FrontPage:
    (width, room), every = look.text_area, list(overview(results))
    for scale, most in _FITS:
        lines = tuple(line.cut(most) for line in every)
        if _rows_height(lines, width, scale) <= room - 85 - sum(
            _height(text, width - 90, 1) + 6 for text in about(results).values()
        ):
            break
    return FrontPage(lines, scale, OVERVIEW_NOTE)


def about(results: Results) -> dict[str, str]:
    subject = results.subject
    facts = {
        "Purpose": results.declarations.get("purpose", "").replace("**", ""),
        "Predicts": f"{subject.predicts}.",
        "Decision rule": f"{subject.rule}.",
        "Favourable": subject.favourable and f"{subject.favourable}.",
        "Tested on": subject.scope,
    }
    return {name: shortened(text, 200) for name, text in facts.items() if text}


def overview(results: Results) -> Iterator[Line]:
    """One line for each check that ran or crashed. Page 1 names the others."""
    for check in results.checks:
        if check.state in ("ran", "crashed"):
            status, text = _outcome(results, check)
            yield Line(status, text, check.name, f"{check.title}.")


def _outcome(results: Results, check: CheckRecord) -> tuple[str, str]:
    """A check passes only if it was judged against a limit. Otherwise it was merely measured."""
    findings = [finding for finding in results.findings if finding.check == check.name]
    holding = [finding for finding in findings if finding.holds_release and not finding.is_excused]
    if holding:
        plain = (None, *results.subject.protected)
        worst = min(holding, key=lambda f: (_WORST_FIRST.index(f.status), f.attribute not in plain, -f.severity))
        more = f" It is one of {len(holding):,} open findings." if len(holding) > 1 else ""
        return worst.status, (worst.brief or worst.message) + more
    if excused := [finding for finding in findings if finding.is_excused]:
        return "pass_with_exceptions", f"Accepted as a risk: {excused[0].brief or excused[0].message}"
    answers = [sentence.text for s in results.sections if s.check == check.name for sentence in s.answer]
    # A bare "Yes" means nothing away from its question.
    text = " ".join(answers[: 1 + (bool(answers) and len(answers[0]) < _SHORT_ANSWER)]) or check.reason
    if not any(measure.check == check.name and measure.value is not None for measure in results.measures):
        return "not_assessed", text
    passed = [finding for finding in findings if finding.status == "pass"]
    if unsettled := len(findings) - len(passed):
        text = f"{capital(count(unsettled, 'finding is', 'findings are'))} open, without holding the release. {text}"
    if len(passed) == 1:
        return "pass", f"{passed[0].brief or passed[0].message} {text if unsettled else ''}".strip()
    return ("pass", f"{len(passed):,} figures meet their limits. {text}") if passed else ("measured", text)
