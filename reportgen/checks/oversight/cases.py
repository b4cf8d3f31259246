"""Read what reviewers decided and who contested, from the production table."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.checks.oversight import OF_CONTESTS, OversightOptions
from reportgen.data.coding import BLANK, encode, in_order
from reportgen.data.dataset import Dataset, check_numbers
from reportgen.data.groups import Cells, Group
from reportgen.data.inputs import Inputs
from reportgen.data.periods import by_period
from reportgen.data.task import Cut, Task
from reportgen.errors import InputError, listing
from reportgen.stats.weights import Bools, Floats, Ints
from reportgen.text.values import as_text, match_key

# Keys of `Cells.groups`, where these codes go so that they follow the cells through every split.
FINAL, CONTESTED, UPHELD, REVIEWER = (f"__rg_{name}" for name in ("final", "contested", "upheld", "reviewer"))


_STRANGE = -2


MOST_REVIEWERS = 500


OTHERS = "Other reviewers"


_YES_OR_NO = {"1": 1, "yes": 1, "y": 1, "0": 0, "no": 0, "n": 0}


def _refuse(message: str, option: str) -> InputError:
    return InputError(message, key=("checks", "oversight", option))


def _codes_of(values: pd.Series, codes: Mapping[str, int], allowed: Sequence[str], option: str) -> Ints:

    coded = encode(values, codes, blank=BLANK, other=_STRANGE)
    if (coded == _STRANGE).any():
        message = (
            f"This column holds {listing(values[coded == _STRANGE].unique(), 5)}, but it may hold only "
            f"{listing(allowed)} or a blank. Use the production table's `recode` option."
        )
        raise _refuse(message, option)
    return coded


def _final(values: pd.Series, inputs: Inputs) -> Ints:
    task = inputs.task
    if task.kind != "regression":
        return _codes_of(values, task.decision_codes, task.decisions, "final_decision")
    assert task.rule
    amounts = values.to_numpy(float, na_value=np.nan)
    return np.where(np.isnan(amounts), BLANK, task.rule.apply(amounts))


def read_cases(
    inputs: Inputs, production: Dataset, options: OversightOptions, by: Mapping[str, nw.Expr] = {}
) -> tuple[Cells, list[str]]:
    """The cases of a table that has periods, and what to call each reviewer code."""
    named = {option: getattr(options, option) for option in ("final_decision", "reviewer", "contested", "upheld")}
    # With further keys the cases are only screened by group, which needs no reviewers.
    columns = {option: column for option, column in named.items() if column and not (by and option == "reviewer")}
    for option, column in columns.items():
        if not production.has(column):
            raise _refuse(
                f"The production table has no column {column!r}. Add it, or a `data.join` that has it.", option
            )
    if options.final_decision and inputs.task.kind == "regression" and not by:
        check_numbers(production, options.final_decision, ("checks", "oversight", "final_decision"), blanks=True)
    people = by_period(inputs, production, {**by, **{name: nw.col(name) for name in columns.values()}}, scores=False)
    people, names = coded(people, inputs, options), list[str]()
    if "reviewer" in columns and FINAL in people.groups:
        reviews, who = people.weights.heads * (people.groups[FINAL] != BLANK), people.frame[columns["reviewer"]]
        codes, names = _reviewers(who, reviews, inputs.min_people, options.name_reviewers)
        people = replace(people, groups={**people.groups, REVIEWER: codes})
    return people, names


def coded(people: Cells, inputs: Inputs, options: OversightOptions) -> Cells:
    """With the final decision and any contest among its groups. Its score is then the final amount, if any."""
    frame, codes, amounts = people.frame, dict(people.groups), None
    if options.final_decision and people.decision is not None:
        codes[FINAL] = _final(frame[options.final_decision], inputs)
        if inputs.task.kind == "regression" and people.score is not None:
            amounts = frame[options.final_decision].to_numpy(float, na_value=np.nan)
            amounts = np.where(np.isnan(amounts), people.score, amounts)
    for key, option in ((CONTESTED, "contested"), (UPHELD, "upheld")):
        if column := getattr(options, option):
            codes[key] = _codes_of(frame[column], _YES_OR_NO, ("yes", "no", "1", "0"), option)
    return replace(people, groups=codes, score=amounts)


def _reviewers(values: pd.Series, reviews: Floats, least: int, by_name: bool) -> tuple[Ints, list[str]]:
    """Numbered from the busiest, so that whoever holds the table can tell who is who and a reader cannot.

    Those who are named come in the order of their names.
    """

    loads, spelt = Counter[str](), dict[str, str]()
    for value, load in values.to_frame("who").assign(load=reviews).groupby("who", observed=True)["load"].sum().items():
        if key := match_key(value):
            loads[key] += int(load + 1e-6)
            spelt.setdefault(key, as_text(value))
    loads.pop(match_key(OTHERS), None)
    busiest = sorted((key for key in loads if loads[key] >= least), key=lambda key: (-loads[key], key))[:MOST_REVIEWERS]
    if by_name:
        busiest = [match_key(name) for name in in_order(spelt[key] for key in busiest)]
    names = [spelt[key] if by_name else f"Reviewer {code + 1}" for code, key in enumerate(busiest)]
    codes = encode(values, {key: code for code, key in enumerate(busiest)}, blank=len(names), other=len(names))
    return codes, [*names, OTHERS]


def by_reviewer(people: Cells, names: Sequence[str]) -> list[tuple[Group, Cells]]:

    if REVIEWER not in people.groups:
        return []
    reviewed = people[people.groups[FINAL] != BLANK]
    everyone = reviewed.weights.people
    return [
        (Group((("reviewer", names[code]),), names[code], own.weights.people, own.weights.people / everyone), own)
        for code, own in reviewed.parts(reviewed.groups[REVIEWER])
    ]


def as_decided(people: Cells) -> Cells:
    """With the decisions that people got: the reviewer's, or where there was none the model's."""
    final = people.groups[FINAL]
    return replace(people, decision=np.where(final == BLANK, np.asarray(people.decision), final))


def counted_by(metric: str, cut: Cut, people: Cells, referrals: Sequence[int] = ()) -> tuple[Bools, Bools]:
    """For a rate, the cases that it counts and those that it is taken over."""
    if metric == "contest_rate":
        contested = people.groups[CONTESTED] == 1
        if not cut.favourable or people.decision is None:
            return contested, np.ones(len(people), bool)
        # A contest that succeeded may have been written back as a favourable final decision.
        got = as_decided(people) if FINAL in people.groups else people
        return contested, contested | ~cut.is_favourable(np.asarray(got.decision))
    if metric in OF_CONTESTS:
        upheld, contested = people.groups[UPHELD], people.groups[CONTESTED] == 1
        return (upheld == BLANK, contested) if metric == "open_rate" else (upheld == 1, contested & (upheld != BLANK))
    final, decision = people.groups[FINAL], np.asarray(people.decision)
    was_good, is_good, is_own = cut.is_favourable(decision), cut.is_favourable(final), ~np.isin(decision, referrals)
    reviewed = (final != BLANK) & is_own
    return {
        "review_rate": (final != BLANK, np.ones(len(people), bool)),
        "override_rate": (final != decision, reviewed),
        "referral_selection_rate": (is_good, (final != BLANK) & ~is_own),
        "unsettled_rate": (final == BLANK, ~is_own),
        "favourable_review_rate": (reviewed, was_good & is_own),
        "unfavourable_review_rate": (reviewed, ~was_good & is_own),
        "relief_rate": (is_good, reviewed & ~was_good),
        "reversal_rate": (~is_good, reviewed & was_good),
    }[metric]


def gains(cut: Cut, people: Cells) -> Floats:
    """1 where review made the decision favourable, and -1 where it took that away."""
    return 1.0 * cut.is_favourable(np.asarray(as_decided(people).decision)) - cut.is_favourable(
        np.asarray(people.decision)
    )


def improvements(task: Task, people: Cells, cases: Bools) -> Floats:
    """Over these cases, which have outcomes, their mean is what review adds to the balanced accuracy."""
    actual = np.where(cases, task.actual(np.asarray(people.label)), 0).astype(np.int64)
    before, after = (task.predicted(np.asarray(each.decision)) == actual for each in (people, as_decided(people)))
    sizes = np.bincount(actual, people.weights.w * cases)
    return np.asarray(
        (1.0 * after - before) * cases * sizes.sum() / np.count_nonzero(sizes) / np.where(sizes, sizes, 1)[actual]
    )
