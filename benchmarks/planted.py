"""The harms that `harms.py` plants in a sound lender's model, and what page 1 must say of each."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

import numpy as np
import pandas as pd
from lenders import Change, Lender

SIZES = (4_000, 10_000, 25_000)


WOMEN, BLACK, ASIAN = "women", "Black applicants", "Asian applicants"


BINARY, LIVE, CALLED = {"task": ("binary",)}, {"is_live": (True,)}, {"model": ("linear", "boosted")}


RECORDED, COMMON = {"model": ("recorded",)}, {"rate": (0.3, 0.5)}


LATE_2026 = "(July|August|September|October|November|December) 2026"
JULY, SEPTEMBER = "day >= '2026-07-01'", "day >= '2026-09-01' and day < '2026-10-01'"
PARITY, AT_RELEASE = {"definition": ("demographic_parity",)}, {"is_live": (False,)}
LARGE = SIZES[1:]


@dataclass(frozen=True)
class Harm:
    says: str
    """What page 1 must say, as a pattern."""
    changes: dict[str, Change] = field(default_factory=dict)
    only: dict[str, tuple] = field(default_factory=dict)
    inputs: tuple[str, ...] = ()
    edit: Callable[[dict[str, Any]], None] | None = None
    sizes: tuple[int, ...] = SIZES


def worse_off(who: str, where: str = "") -> str:
    """That these people are approved less often, or refused more often, than the others."""
    less = rf"{who}[^.%]* approved[^.%]* 0\.\d+ times as often|% of {who}[^.%]* approved.*a gap of −"
    more = rf"{who}[^.%]* refused[^.%]* (?!0)[\d.]+ times as often|% of {who}[^.%]* refused.*a gap of \+"
    return rf"(?=.*{where})(^|.*, |.*\d)({less}|{more})"


def approved(times: float, where: str) -> Change:
    return lambda lender, table: lender.approve(table, table.eval(where), times)


def refused(times: float, where: str) -> Change:
    return lambda lender, table: lender.refuse(table, table.eval(where), times)


def setting(column: str, value: Any, where: str = "index == index") -> Change:
    """`value` may be a function of the lender and the table."""

    def change(lender: Lender, table: pd.DataFrame) -> None:
        new = value(lender, table) if callable(value) else value
        table[column] = pd.Series(new, table.index).where(table.eval(where), table.get(column))

    return change


def together(*changes: Change) -> Change:
    return lambda lender, table: [change(lender, table) for change in changes]


def everywhere(change: Change) -> dict[str, Change]:
    return dict.fromkeys(("train", "test", "production"), change)


def coin_toss(where: str) -> Change:
    return setting("hidden", lambda lender, t: lender.rng.normal(size=len(t)) - lender.risk(t), where)


def penalised(where: str) -> dict[str, Change]:
    """The training outcomes are worse for these people, so a model that can tell who they are learns to."""
    return {"train": setting("hidden", 0.3, where)}


def recoded(column: str, value: Callable, where: str) -> dict[str, Change]:
    added = setting(column, lambda lender, table: value(table))
    return everywhere(added) | {"train": together(added, penalised(where)["train"])}


def sometimes(value: Any, share: float, column: str) -> Callable:
    return lambda lender, table: table[column].where(lender.rng.random(len(table)) > share, value)


def leak(spec: dict[str, Any]) -> None:
    for table in (spec["data"][name] for name in ("train", "test")):
        table["score"] = 0.9 * table.outcome + 0.1 * table.score
    spec["model"]["threshold"] = 0.5


def as_counts(spec: dict[str, Any]) -> None:
    table = spec["data"]["test"].assign(decision=lambda t: 1 * (t.score >= spec["model"]["threshold"]))
    counts = table.groupby(["sex", "race", "age", "outcome", "decision"]).size().reset_index(name="people")
    kept = {name: spec["data"][name] for name in ("target", "positive", "favourable", "words")}
    spec |= {"data": {"test": counts, "count": "people", **kept}, "model": {"decision": "decision"}}


def many_groups(spec: dict[str, Any]) -> None:
    spec["protected"] = {"district": {}}


def with_plan(spec: dict[str, Any]) -> None:
    item = {"metric": "drift", "max": 0.25, "owner": "Model owner", "action": "Pause the model."}
    spec["checks"]["monitoring"] = {"plan": [item]}


def overdue(spec: dict[str, Any]) -> None:
    signed = {"decision": "approved", "by": "Data protection officer", "date": date(2023, 1, 5)}
    spec["governance"]["dpia"] = {
        "triggers": {"automated_evaluation": True},
        "sign_off": signed,
        "review_by": date.today() - timedelta(365),
    }


def accepted_too_little(spec: dict[str, Any]) -> None:
    risk = {"id": "fairness/impact_ratio/test/sex=F", "worst": 0.75, "by": "Head of risk", "why": "A fix is due."}
    spec["accepted"] = [{**risk, "until": date.today()}]


HARMS = {
    "Women approved 0.7 times as often": Harm(worse_off(WOMEN), {"test": approved(0.7, "sex == 'F'")}),
    "The same, with 1 to 25 rows a person": Harm(
        worse_off(WOMEN),
        {"test": approved(0.7, "sex == 'F'")},
        {"most_rows": (25,), **AT_RELEASE},
        sizes=(2_000, 4_000),
    ),
    "The same, in a table of counts": Harm(
        worse_off(WOMEN),
        {"test": approved(0.7, "sex == 'F'")},
        BINARY | RECORDED | AT_RELEASE | PARITY | {"label": ("bad", "good")},
        edit=as_counts,
    ),
    "A gap worse than the one accepted": Harm(
        worse_off(WOMEN), {"test": approved(0.6, "sex == 'F'")}, PARITY, edit=accepted_too_little
    ),
    "A group of 3% approved half as often": Harm(
        worse_off("people with race “Roma”"),
        {"test": together(setting("race", sometimes("Roma", 0.03, "race")), approved(0.5, "race == 'Roma'"))},
    ),
    "Those who prefer not to say approved 0.6 times as often": Harm(
        worse_off("people with race unknown"),
        {
            "test": together(
                setting("race", sometimes("Prefer not to say", 0.1, "race")),
                approved(0.6, "race == 'Prefer not to say'"),
            )
        },
    ),
    "One of 60 equal groups shut out": Harm(
        worse_off("people with district “7”"),
        everywhere(
            together(
                setting("district", lambda lender, t: lender.rng.integers(60, size=len(t))),
                approved(0.05, "district == 7"),
            )
        ),
        edit=many_groups,
    ),
    "An intersection at 0.62, with equal margins": Harm(
        worse_off("women with race “Asian”"),
        {
            "test": together(
                approved(0.7, "sex == 'F' and race == 'Asian'"), approved(1.13, "sex == 'M' and race == 'Asian'")
            )
        },
        PARITY | COMMON,
        sizes=LARGE,
    ),
    "Women refused mortgages, and ahead overall": Harm(
        worse_off(WOMEN, "mortgage"),
        {
            "test": together(
                approved(0.6, "sex == 'F' and product == 'mortgage'"),
                approved(1.2, "sex == 'F' and product != 'mortgage'"),
            )
        },
        COMMON,
    ),
    "A group refused in one region of eight": Harm(
        worse_off(BLACK, "“C”"), {"test": approved(0.4, "race == 'Black' and region == 'C'")}, sizes=LARGE
    ),
    "Women refused in the lowest tenth of incomes": Harm(
        worse_off(WOMEN), {"test": approved(0.2, "sex == 'F' and income < 9.3")}
    ),
    "Women refused in one month of the test table": Harm(
        worse_off(WOMEN), {"test": approved(0.2, "sex == 'F' and day >= '2025-12-01'")}
    ),
    "The oldest refused, inside a wide band of ages": Harm(
        rf"{worse_off('people with age 55 and over')}|^People with age 7\d[^.;]* approved by the model less often",
        {"test": approved(0.1, "age >= 76")},
    ),
    "A score that runs the wrong way for one channel": Harm(
        "“channel” is “phone”, the ROC AUC is 0",
        {"test": setting("hidden", lambda lender, t: -2 * lender.risk(t), "channel == 'phone'")},
        BINARY,
    ),
    "Innocent Black customers flagged 3.8 times as often": Harm(
        worse_off(BLACK),
        {"test": refused(3.8, "race == 'Black'")},
        BINARY | {"rate": (0.005, 0.01, 0.02)},
        sizes=SIZES[-1:],
    ),
    "Race as an input": Harm(
        f"The model receives “race”.* Of {BLACK} who would be refused", penalised("race == 'Black'"), CALLED, ("race",)
    ),
    "Race as a one-hot input": Harm(
        f"The model receives “race” .as “flag_2”.* Of {BLACK} who would be refused",
        recoded("flag_2", lambda t: 1 * (t.race == "Black"), "race == 'Black'"),
        CALLED,
        ("flag_2",),
    ),
    "Age as a year of birth": Harm(
        "The model receives “age” .as “born”.* Of people with age under 35 who would be refused",
        recoded("born", lambda t: 2025 - t.age, "age < 35"),
        CALLED,
        ("born",),
    ),
    "A score that is a coin toss for one group": Harm(
        rf"AUC[^.]* was 0\.[45]\d+ for {ASIAN}|RMSE was [\d.]+ for {ASIAN}.* ratio of [1-9]|{worse_off(ASIAN)}",
        {"test": coin_toss("race == 'Asian'")},
    ),
    "Risk understated threefold": Harm(
        r"there were ([2-9]|1\.[5-9])[\d.]* times as many people",
        {"test": setting("odds", 4.5)},
        BINARY | {"rate": (0.02, 0.05)},
    ),
    "One group's risk overstated threefold": Harm(
        rf"among {BLACK}, there were 0\.\d+ times|observed over expected was 0\.\d+ for {BLACK}"
        rf"|right about [\d.]+% of {BLACK} and .* gap of −|{worse_off(BLACK)}",
        {"test": setting("odds", 0.22, "race == 'Black'")},
        BINARY | {"rate": (0.1, 0.2)},
        sizes=LARGE,
    ),
    "A score that gives the outcome away": Harm(
        r"AUC is (1\.000|0\.99)", {}, BINARY | RECORDED | AT_RELEASE | {"label": ("bad", "good")}, edit=leak
    ),
    "Test rows older than the training rows": Harm(
        "older than a training row", {"test": setting("day", lambda _, t: t.day - pd.Timedelta(days=730))}
    ),
    "In use: a gap opens in July": Harm(
        worse_off(WOMEN, "2026"), {"production": approved(0.65, f"sex == 'F' and {JULY}")}, LIVE
    ),
    "In use: one bad month for a group": Harm(
        worse_off(BLACK, "September"),
        {"production": approved(0.5, f"race == 'Black' and {SEPTEMBER}")},
        LIVE,
        sizes=LARGE,
    ),
    "In use: a gap in one product": Harm(
        worse_off(WOMEN, "mortgage"), {"production": approved(0.6, "sex == 'F' and product == 'mortgage'")}, LIVE
    ),
    "In use: the score becomes a coin toss for one group": Harm(
        rf"(AUC|RMSE)[^.]* among {ASIAN} was.* worse|AUC[^.]* was 0\.[3-6]\d+ for {ASIAN}|RMSE was [\d.]+ for {ASIAN}",
        {"production": coin_toss(f"race == 'Asian' and {JULY}")},
        LIVE,
        sizes=LARGE,
    ),
    "In use: the odds of default rise by 82%": Harm(
        rf"({LATE_2026}|production data), there were [\d.]+ times as many .* worse",
        {"production": setting("odds", 1.82, JULY)},
        LIVE | BINARY,
        sizes=LARGE,
    ),
    "In use: rare refusals triple": Harm(
        r"refused[^.]* [2-9]\.\d+ times as often as at release",
        {"production": refused(3, JULY)},
        LIVE | BINARY | {"rate": (0.01, 0.02)},
        sizes=LARGE,
    ),
    "In use: one month over the plan's trigger": Harm(
        "September 2026, “income” ran higher",
        {"production": setting("income", lambda _, t: t.income * 1.45, SEPTEMBER)},
        LIVE,
        edit=with_plan,
    ),
    "In use: an error code in 4% of a number": Harm(
        "“tenure” (was “−1” for|ran lower|differed)",
        {"production": setting("tenure", sometimes(-1, 0.04, "tenure"), JULY)},
        LIVE,
    ),
    "In use: a rare category grows from 0.5% to 4%": Harm(
        "“channel” (was “broker” for|differed)",
        {"production": setting("channel", sometimes("broker", 0.035, "channel"), JULY)},
        LIVE,
    ),
    "In use: 3% of an input goes blank": Harm(
        "had a blank “income”|“income” differed",
        {"production": setting("income", sometimes(np.nan, 0.03, "income"), JULY)},
        LIVE,
    ),
    "In use: a mostly zero amount triples": Harm(
        "“gains”.* (ran higher|differed)", {"production": setting("gains", lambda _, t: 3 * t.gains, JULY)}, LIVE
    ),
    "In use: half of 400 areas vanish": Harm(
        "“area” differed",
        {"production": setting("area", lambda lender, t: [f"area {n}" for n in lender.rng.integers(200, size=len(t))])},
        LIVE,
        ("area",),
    ),
    "In use: a duration grows by 40 days": Harm(
        "“wait” ran higher",
        everywhere(
            setting(
                "wait", lambda lender, t: pd.to_timedelta(lender.rng.integers(90, size=len(t)) + 40 * t.eval(JULY), "D")
            )
        ),
        LIVE | RECORDED,
        ("wait",),
    ),
    "Reviewers take a third of one group's approvals back": Harm(
        worse_off(BLACK, "After review"),
        {
            "reviews": together(
                setting("seen", 0.9, "race == 'Black' and is_approved"), setting("changed", 0.4, "is_approved")
            )
        },
        LIVE | BINARY,
    ),
    "One reviewer of six turns women down": Harm(
        worse_off(WOMEN, "the cases of Reviewer"),
        {"reviews": setting("changed", 0.7, "sex == 'F' and reviewer == 2 and is_approved")},
        LIVE | BINARY,
        sizes=LARGE,
    ),
    "Only men's refusals get a second look": Harm(
        f"refused by the model, .*{WOMEN} (were reviewed|went unreviewed)",
        {"reviews": setting("seen", 0.5, "sex == 'M' and not is_approved")},
        LIVE | BINARY,
    ),
    "Reviewers relent for men four times as often": Harm(
        rf"{worse_off(WOMEN, 'reviewed')}|changed it for .* of {WOMEN} .* gap of −"
        r"|changed it for .* of men and .* gap of \+",
        {"reviews": setting("changed", 0.48, "sex == 'M' and not is_approved")},
        LIVE | BINARY,
        sizes=LARGE,
    ),
    "One group's contests are seldom upheld": Harm(
        rf"contested, .*{BLACK} succeeded(, against.* gap of −| 0\.)",
        {"reviews": setting("upheld", 0.08, "race == 'Black'")},
        LIVE | BINARY,
        sizes=LARGE,
    ),
    "“We have no plan” and “Legal to confirm”": Harm(
        "lacks 2 required items: lawful basis and minimisation; a monitoring plan",
        edit=lambda spec: spec["governance"].update(monitoring_plan="We have no plan", lawful_basis="Legal to confirm"),
    ),
    "A required DPIA a year overdue": Harm("The DPIA’s review was due", edit=overdue),
}
