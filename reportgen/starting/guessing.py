"""Guess each column's role from its name and values. The guesses only ever reach a draft for a person to read."""

import re
from dataclasses import dataclass

import pandas as pd

_WORDS = {
    "target": "target label outcome class y default defaulted churn churned survived fraud recid income result "
    "response performance repaid delinquent attrition readmitted bad good passed",
    "score": "score probability proba prob prediction predicted pred",
    "decision": "decision approved selected refused rejected hired accepted declined",
    "protected": "sex gender race ethnicity ethnic age religion religious disability disabled nationality "
    "marital orientation "
    "citizenship pregnant veteran caste male female demographic",
    "identifier": "id uuid guid email phone ssn passport surname firstname lastname fullname name",
    "quasi": "age sex gender race ethnicity zip zipcode postcode postal birth dob city town region country marital "
    "occupation job education",
    "time": "date time timestamp at",
    "weight": "weight fnlwgt",
}
_STEMS = {"protected": ("race", "gender", "ethnic", "relig", "disab")}
_MOST_GROUPS, _MOST_CLASSES = 30, 10


@dataclass(frozen=True)
class Guesses:
    target: str | None
    other_targets: list[str]
    score: str | None
    decision: str | None
    identifiers: list[str]
    id: str | None
    time: str | None
    weight: str | None
    protected: dict[str, list[float] | None]
    """With bins where the column has too many numbers to be groups."""
    quasi_identifiers: list[str]


def _words(column: str) -> set[str]:
    return set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column).lower()))


def _bins(values: pd.Series) -> list[float] | None:
    if not pd.api.types.is_numeric_dtype(values) or values.nunique() <= 6:
        return None
    if "age" in _words(str(values.name)) and values.min() < 25 and values.max() > 60:
        return [25, 40, 60]
    return sorted({float(f"{edge:.2g}") for edge in values.quantile([1 / 3, 2 / 3])})


def guess(frame: pd.DataFrame) -> Guesses:
    distinct = frame.nunique()
    numeric = set(frame.select_dtypes("number"))

    def named(role: str) -> list[str]:
        stems = _STEMS.get(role, ())
        return [c for c in frame if any(word in _WORDS[role].split() or word.startswith(stems) for word in _words(c))]

    def first(columns: list[str]) -> str | None:
        return next(iter(columns), None)

    identifiers = [column for column in named("identifier") if distinct[column] > 0.5 * len(frame)]
    score = first([column for column in named("score") if column in numeric and distinct[column] > 2])
    decision = first([column for column in named("decision") if distinct[column] in (2, 3)])
    protected = [c for c in named("protected") if distinct[c] > 1 and (c in numeric or distinct[c] <= _MOST_GROUPS)]
    taken = {score, decision, *identifiers, *protected}
    # An outcome is usually the last such column with two values. Without a name to go by, it is the user's to say.
    targets = sorted((c for c in reversed(named("target")) if c not in taken), key=lambda column: distinct[column] != 2)
    ends = [c for c in dict.fromkeys([*frame.columns[-1:], *frame.columns[:1]]) if c not in taken]
    others = [c for c in (*ends, *frame) if c not in taken and (c in ends or distinct[c] == 2)]
    return Guesses(
        target=first(targets),
        other_targets=targets[1:] if targets else list(dict.fromkeys(others))[:_MOST_CLASSES],
        score=score,
        decision=decision,
        identifiers=identifiers,
        id=first([column for column in identifiers if distinct[column] == len(frame)]),
        time=first([c for c in named("time") if c not in numeric and not _words(c) & {"birth", "dob"}]),
        weight=first([column for column in named("weight") if column in numeric]),
        protected={column: _bins(frame[column]) for column in protected},
        quasi_identifiers=[column for column in named("quasi") if column not in (*identifiers, *targets[:1])],
    )
