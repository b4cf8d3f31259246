"""What the oversight check says and shows."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING

from reportgen.checks.base import Reading, sentence
from reportgen.checks.oversight.options import OversightOptions
from reportgen.results import Section, Sentence, Table
from reportgen.results import row as table_row
from reportgen.stats.estimates import gap, z_for
from reportgen.wording import count

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

Row = dict[str, Reading]
_MOST_REVIEWERS, _MOST_GROUPS = 8, 30
_BY_REVIEWER = {"people": "Cases", "override_rate": "Changed", "followed_when_wrong": "Followed a wrong decision"}
_BY_GROUP = {
    "override_rate": "Changed",
    "relief_rate": "Unfavourable made favourable",
    "reversal_rate": "Favourable made unfavourable",
    "contest_rate": "Contested",
    "upheld_rate": "Contests upheld",
}


def _answer(overall: Row, has_favourable: bool) -> Iterator[Sentence]:
    known = {metric: reading for metric, reading in overall.items() if reading.value is not None}
    if (reviewed := known.get("review_rate")) and reviewed.value != 1:
        yield sentence(
            f"Reviewers looked at {f'{reviewed.text} of the decisions' if reviewed.value else 'no decision'}.", reviewed
        )
    if changed := known.get("override_rate"):
        text = (
            f"Reviewers looked at every decision and changed {changed.text}"
            if reviewed and reviewed.value == 1
            else changed.says
        )
        yield sentence(f"{text}.", changed)
    if (wrong := known.get("followed_when_wrong")) and (right := known.get("followed_when_right")):
        text = (
            f"They followed the model {wrong.text} of the time when it proved wrong, and {right.text} when "
            "it proved right."
        )
        if gap(right.estimate, wrong.estimate).interval()[0] <= 0:
            text += " So nothing shows that they can tell the two apart."
        yield sentence(text, wrong, right)
    elif reviewed and reviewed.value:
        why = overall["followed_when_wrong"].estimate.why if "followed_when_wrong" in overall else "no outcome is known"
        yield Sentence(f"Whether they catch the model’s errors is not known: {why or 'too few outcomes are known'}.")
    if (contests := known.get("contests")) and not contests.value:
        yield sentence("No decision was contested. Check that people know they can.", contests)
    elif contests and (rate := known.get("contest_rate")):
        among = "the unfavourable ones" if has_favourable else "all"
        yield sentence(
            f"People contested {count(contests.value or 0, 'decision')}, {rate.text} of {among}.", contests, rate
        )
    if upheld := known.get("upheld_rate"):
        yield sentence(f"{upheld.says}.", upheld)


def _by_group(groups: Sequence[Row], least: int) -> Iterator[Sentence]:
    gaps = [reading for row in groups for metric, reading in row.items() if metric.endswith("_gap")]
    if known := [reading for reading in gaps if reading.value is not None and reading.estimate.n >= least]:

        def clearance(reading: Reading) -> float:
            low, high = reading.estimate.interval(z_for(len(known)))
            return max(low, -high)

        clearest = max(known, key=clearance)
        if clearance(clearest) > 0:
            yield sentence(f"{clearest.says}.", clearest)
        else:
            yield Sentence("Between groups given the same decision, no clear difference in changes was found.")


def _table(title: str, first: str, rows: Sequence[Row], heads: Mapping[str, str], note: str, in_annex: bool) -> Table:
    metrics = [metric for metric in heads if any(metric in row and row[metric].value is not None for row in rows)]

    def name(row: Row) -> str:
        key = row["people"].key
        return str(key.group) if first == "Reviewer" else f"{key.attribute}: {key.group}"

    cells = tuple(table_row(name(row), *(row[metric].cell for metric in metrics)) for row in rows)
    return Table(title, (first, *(heads[metric] for metric in metrics)), cells, note.strip(), in_annex=in_annex)


def oversight_section(
    inputs: Inputs,
    options: OversightOptions,
    overall: Row,
    groups: Sequence[Row],
    reviewers: Sequence[Row],
    referrals: str,
) -> Section:
    tables = []
    if reviewers:
        note = "" if options.name_reviewers else "Reviewers are numbered from the busiest, and not named."
        if len(reviewers) > _MOST_REVIEWERS:
            note += f" These are the {_MOST_REVIEWERS} of {len(reviewers)} who most clearly change little."
            ranked = sorted(reviewers, key=lambda row: min(1, row["override_rate"].estimate.interval()[1]))
            reviewers = [row for row in reviewers if row in ranked[:_MOST_REVIEWERS]]
        tables.append(_table("By reviewer", "Reviewer", reviewers, _BY_REVIEWER, note, False))
    if groups:
        note = "measures.csv has the other groups." * (len(groups) > _MOST_GROUPS)
        title, is_long = "Reviews and contests by group", len(groups) > (4 if reviewers else 10)
        tables.append(_table(title, "Group", groups[:_MOST_GROUPS], _BY_GROUP, note, is_long))
    answer = list(_answer(overall, bool(inputs.task.cut.favourable and inputs.spec.model)))
    answer += _by_group(groups, inputs.min_people)
    if referrals:
        answer.append(Sentence(f"Settling a case marked {referrals} does not count as a change."))
    return Section(
        id="oversight",
        chapter="monitoring",
        check="oversight",
        title="Human oversight",
        question="Do people really check the model’s decisions, and can those affected get one changed?",
        answer=tuple(answer),
        blocks=tuple(table for table in tables if len(table.columns) > 1),
        cannot_show=(
            "Whether a review was careful. Reviewers may be given different kinds of case, and a sound decision can "
            "still turn out wrong. These figures are no ground for judging a member of staff."
        ),
        next_step=(
            "Read a sample of unchanged decisions and of upheld contests, and check that reviewers have "
            "time to disagree."
        ),
    )
