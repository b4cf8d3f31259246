from collections.abc import Iterator, Mapping, Sequence

from reportgen.checks.oversight import COMPARED, OversightOptions
from reportgen.core.limits import clear
from reportgen.core.phrases import Wording, group_label
from reportgen.core.result import VALUE, CheckResult, Measurement, sentence
from reportgen.data import Group, Inputs
from reportgen.data.task import Cut
from reportgen.results import Sentence, Table, row
from reportgen.spec.limits import PeriodOptions
from reportgen.stats.estimates import gap
from reportgen.text.words import count, in_sentence, quoted, series

HARDLY_EVER = 0.01

Rates = dict[str, Measurement]
_MOST_REVIEWERS, _MOST_GROUPS = 8, 30
_BY_REVIEWER = {"people": "Cases", "override_rate": "Changed", "followed_when_wrong": "Followed a wrong decision"}
_BY_GROUP = {
    "review_rate": "Reviewed",
    "override_rate": "Changed",
    "relief_rate": "Unfavourable made favourable",
    "reversal_rate": "Favourable made unfavourable",
    "contest_rate": "Contested",
    "upheld_rate": "Contests upheld",
}
_METHOD = (
    "An override is a final decision that differs from the model’s; for an amount, one on the other side of the "
    "cut-off. The model is wrong where the known outcome contradicts its decision. Rates have Wilson intervals. A "
    f"reviewer is a concern if, beyond doubt, they change under {HARDLY_EVER:.0%} of decisions (less for a model that "
    "is seldom wrong), or under half or over twice as many as their colleagues. The final decision is the reviewer’s "
    "or, where there was none, the model’s. Groups are compared on it as they are on the model’s."
)
NO_PRODUCTION = "It needs the decisions made in use. Add `data.production`."
NOTHING_RECORDED = "No review or contest is recorded. Set `checks.oversight.final_decision` or `contested`."
NO_DECISIONS = "The production table has no decisions of the model. Set `model.threshold` or `model.decision`."
DEPENDS_ON_REVIEW = "whether an outcome is known depends on the final decision"
NONE_REVIEWED, NONE_REFUSED = "no such decision was reviewed", "nobody here had an unfavourable decision"
NONE_DECIDED = "no contest has been decided"
UNEVEN = "Review may be adding a difference between groups, or correcting one. Find out which."
MOSTLY_UPHELD = "Most contested decisions did not stand, and those who did not contest may have been wronged too."
UNANSWERED = "Those people are left without an answer."
RUBBER_STAMP = "Review that hardly ever changes anything may be a rubber stamp."
VOICE = "were {}"
WORSE_FOR_REVIEW = "Review is leaving people worse off than the model would."
# For each rate that can lapse: what it says, the same with no figure, and why it matters.
LAPSES = {
    "upheld_rate": (f"{VALUE} of the contests decided were upheld", "most contests were upheld", MOSTLY_UPHELD),
    "open_rate": (f"{VALUE} of contests have not been decided", "most contests have not been decided", UNANSWERED),
    "review_rate": (f"{VALUE} of decisions were reviewed", "review all but stopped", "That is far fewer than usual."),
    "override_rate": (
        f"{VALUE} of the decisions reviewed were changed",
        "review changed next to nothing",
        RUBBER_STAMP,
    ),
    "relief_rate": (
        f"{VALUE} of unfavourable decisions were overturned",
        "hardly any unfavourable decision was overturned",
        "Other reviewers overturn far more.",
    ),
    "reversal_rate": (
        f"{VALUE} of favourable decisions were taken back",
        "many favourable decisions were taken back",
        "Other reviewers take back far fewer.",
    ),
}
MARKED_UP = f"After review, amounts were {VALUE} times the model’s on average"


def says(metric: str, reviewer: Group | None) -> str:
    return {
        "override_rate": f"Of the decisions reviewed{f' by {reviewer.who}' if reviewer else ''}, {VALUE} were changed",
        "upheld_rate": f"Of the contests decided, {VALUE} were upheld",
        "open_rate": f"Of the contests, {VALUE} have not been decided",
        "unsettled_rate": f"Of the cases referred, {VALUE} have not been settled",
    }.get(metric, "")


def changed_for(own: Measurement, other: Measurement) -> str:
    return (
        f"Where the model’s decision was {'un' * (COMPARED[own.key.metric] == 'for')}favourable, reviewers changed it "
        f"for {own.text} of {own.who} and {other.text} of {other.who}, a gap of {VALUE}"
    )


def after_review(text: str, who: str = "") -> str:
    """`who` keeps its capital, if it has one."""
    return f"after review, {text if who and text.startswith(who) else in_sentence(text)}" if text else "after review"


def unlike_colleagues(is_more: bool) -> str:
    return f"Their colleagues change far {'fewer' if is_more else 'more'}. Check whether their cases differ."


def effect(metric: str, cut: Cut) -> str:
    what = f"the share of people who were {cut.selected}" if metric == "review_shift" else "the balanced accuracy"
    return f"review changed {what} by {VALUE}"


def lapse(metric: str, cut: Cut, *, is_low: bool) -> tuple[str, str, str]:
    if metric == "upheld_rate" and is_low:
        return LAPSES[metric][0], "hardly any contest was upheld", "Elsewhere far more succeed."
    fewer = f"review sharply cut the share of people who were {cut.selected}"
    gist = fewer if metric == "review_shift" else "review made decisions far less accurate"
    return LAPSES.get(metric) or (effect(metric, cut), gist, WORSE_FOR_REVIEW)


def handled_by(reviewer: str, *, is_named: bool) -> str:
    return f"in the cases of {reviewer}" if is_named else "in the cases of no regular reviewer"


def treated(metric: str, cut: Cut) -> Wording:
    good, bad = (f"among people who would be {words} by the model" for words in (cut.selected, cut.refused))
    return {
        "favourable_review_rate": Wording(good, "were reviewed", "went unreviewed"),
        "unfavourable_review_rate": Wording(bad, "were reviewed", "went unreviewed"),
        "relief_rate": Wording(f"{bad} and were reviewed", f"were {cut.selected}", f"were {cut.refused}"),
        "reversal_rate": Wording(f"{good} and were reviewed", f"were {cut.refused}", f"were {cut.selected}"),
        "contest_rate": Wording("among people who could have contested", "did so", "did not"),
        "referral_selection_rate": Wording(
            "among people who were referred", f"were {cut.selected}", f"were {cut.refused}"
        ),
        "unsettled_rate": Wording("among people who were referred", "were still waiting", "had an answer"),
        "open_rate": Wording("among people who contested", "were still waiting", "had an answer"),
        "upheld_rate": Wording("among people who contested", "succeeded", "lost"),
    }[metric]


def _final_table(result: CheckResult, cut: Cut) -> Iterator[Table]:
    rates, ratios = result.find("selection_rate"), result.find("impact_ratio")
    rows = tuple(row(group_label(a), a.cell, b.cell) for a, b in zip(rates, ratios, strict=True))
    if rows:
        columns, note = ("Group", f"Were {cut.selected}", "Impact ratio"), "measures.csv has the other groups."
        yield Table(
            "The decisions that people got",
            columns,
            rows[:_MOST_GROUPS],
            note * (len(rows) > _MOST_GROUPS),
            in_annex=len(rows) > 10,
        )


def _answer(overall: Rates, has_favourable: bool) -> Iterator[Sentence]:
    known = {metric: measurement for metric, measurement in overall.items() if measurement.value is not None}
    if (reviewed := known.get("review_rate")) and reviewed.value != 1:
        yield sentence(
            f"Reviewers looked at {f'{reviewed.text} of the decisions' if reviewed.value else 'no decision'}.", reviewed
        )
    if changed := known.get("override_rate"):
        is_all = reviewed and reviewed.value == 1
        text = f"Reviewers looked at every decision and changed {changed.text}" if is_all else changed.said()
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
        yield upheld.sentence()


def _by_group(result: CheckResult, least: int) -> Iterator[Sentence | str]:
    gaps = (each for metric in COMPARED for each in result.find(f"{metric}_gap"))
    if known := [each for each in gaps if each.is_about(least)]:
        none = "Between groups given the same decision, no clear difference in changes was found."
        yield next((each.sentence() for each in clear(known, 0, 0)), none)


def _table(title: str, first: str, rows: Sequence[Rates], heads: Mapping[str, str], note: str, in_annex: bool) -> Table:
    metrics = [metric for metric in heads if any(metric in rates and rates[metric].value is not None for rates in rows)]

    def name(rates: Rates) -> str:
        key = rates["people"].key
        return str(key.group) if first == "Reviewer" else f"{key.attribute}: {key.group}"

    cells = tuple(row(name(rates), *(rates[metric].cell for metric in metrics)) for rates in rows)
    return Table(title, (first, *(heads[metric] for metric in metrics)), cells, note.strip(), in_annex=in_annex)


def write(
    result: CheckResult,
    inputs: Inputs,
    options: OversightOptions,
    overall: Rates,
    groups: Sequence[Rates],
    reviewers: Sequence[Rates],
    referrals: Sequence[int],
) -> None:
    tables = list(_final_table(result, inputs.task.cut))
    if reviewers:
        note = "" if options.name_reviewers else "Reviewers are numbered from the busiest, and not named."
        if len(reviewers) > _MOST_REVIEWERS:
            note += f" These are the {_MOST_REVIEWERS} of {len(reviewers)} who most clearly change little."
            ranked = sorted(reviewers, key=lambda rates: min(1, rates["override_rate"].estimate.interval()[1]))
            reviewers = [rates for rates in reviewers if rates in ranked[:_MOST_REVIEWERS]]
        tables.append(_table("By reviewer", "Reviewer", reviewers, _BY_REVIEWER, note, False))
    if groups:
        note = "measures.csv has the other groups." * (len(groups) > _MOST_GROUPS)
        title, is_long = "Reviews and contests by group", len(groups) > (4 if reviewers else 10)
        tables.append(_table(title, "Group", groups[:_MOST_GROUPS], _BY_GROUP, note, is_long))
    answer = [
        *_answer(overall, bool(inputs.task.cut.favourable and inputs.spec.model)),
        *_by_group(result, inputs.min_people),
    ]
    if marks := series((quoted(inputs.task.decisions[code]) for code in referrals), "or"):
        answer.append(f"Settling a case marked {marks} does not count as a change.")
    if inputs.task.kind == "regression" and options.final_decision:
        answer.append("Only an amount that is moved across the cut-off counts as changed.")
        answer += [each.sentence() for each in result.find("review_markup")]
    result.method = _METHOD
    if days := watching(inputs).maturity_days:
        result.method += f" An outcome counts only once its decision is {count(days, 'day')} old."
    result.section(
        "Do people really check the model’s decisions, and can those affected get one changed?",
        answer,
        (table for table in tables if len(table.columns) > 1),
        cannot_show="Whether a review was careful. Reviewers may be given different kinds of case, and a sound "
        "decision can still turn out wrong. These figures are no ground for judging a member of staff.",
        next_step="Read a sample of unchanged decisions and of upheld contests, and check that reviewers have time to "
        "disagree.",
    )


def watching(inputs: Inputs) -> PeriodOptions:
    """Both checks wait equally long for an outcome."""
    return inputs.spec.checks.get("monitoring") or PeriodOptions()
