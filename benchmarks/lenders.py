"""Made-up lenders for `harms.py`: a sound model and its tables, in which a harm can then be planted."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit, logit
from scipy.stats import norm
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from threadpoolctl import threadpool_limits

import reportgen

RACES = {"White": 0.6, "Black": 0.25, "Asian": 0.15}
NAMES = {"sex": {"F": "women", "M": "men"}, "race": {race: f"{race} applicants" for race in RACES}}
TRAIN_ROWS = 6_000
ANSWERED = """owner purpose decision harm label_meaning lawful_basis minimisation affected_groups explanation_route
    reidentification dpia monitoring_plan group_monitoring defect_policy contest_route contest_review lineage
    rollback"""
OPTIONS = {
    "task": ("binary", "binary", "binary", "regression", "multiclass"),
    "model": ("recorded", "recorded", "linear", "boosted"),
    "rate": (0.1, 0.2, 0.3, 0.5),
    "label": ("bad", "good", "words"),
    "definition": ("demographic_parity", "demographic_parity", "equal_opportunity", "calibration"),
    "most_rows": (1,),
    "is_live": (False, True),
}
Change = Callable[["Lender", pd.DataFrame], None]


@dataclass
class Lender:
    """Everyone's risk follows from `debt` and `arrears`, which are alike in every group."""

    rng: np.random.Generator
    people: int
    task: str
    model: str
    rate: float
    """About how many have the bad outcome, and how many are refused."""
    label: str
    """Whether the label and the score are about the bad outcome or the good one, and whether they are words."""
    definition: str
    most_rows: int
    is_live: bool
    inputs: list[str] = field(default_factory=lambda: ["debt", "arrears", "income", "gains", "tenure", "channel"])
    changes: dict[str, Change] = field(default_factory=dict)
    """By table. A change may set `hidden`, which is added to the true risk, and `odds`, which multiplies it."""
    fitted: Any = None

    @classmethod
    def draw(cls, seed: int, people: int, **only: tuple) -> "Lender":
        rng = np.random.default_rng(seed)
        chosen = {name: values[rng.integers(len(values))] for name, values in (OPTIONS | only).items()}
        if chosen["task"] == "regression" and chosen["definition"] == "equal_opportunity":
            chosen["definition"] = "error_parity"
        return cls(rng, people, **chosen)

    def __str__(self) -> str:
        return " ".join(f"{getattr(self, name)}" for name in ("people", *OPTIONS))

    def risk(self, table: pd.DataFrame) -> np.ndarray:
        return (0.8 * table.debt + 0.6 * table.arrears).to_numpy()

    def approve(self, table: pd.DataFrame, who: Any, times: float) -> None:
        """Make these people look riskier than they are, so that they are approved so many times as often."""
        shift = norm.ppf(1 - self.rate) - norm.ppf(min(times * (1 - self.rate), 0.999))
        table.loc[who, "debt"] += shift / 0.8
        table.loc[who, "hidden"] -= shift

    def refuse(self, table: pd.DataFrame, who: Any, times: float) -> None:
        self.approve(table, who, (1 - times * self.rate) / (1 - self.rate))

    def table(self, name: str, people: int, year: int) -> pd.DataFrame:
        rng = self.rng

        def pick(values: Any, shares: Any = None) -> np.ndarray:
            return rng.choice(list(values), people, p=shares)

        table = pd.DataFrame(
            {
                "customer": np.arange(people) + year * 10**7,
                "sex": pick("FM"),
                "race": pick(RACES, list(RACES.values())),
                "age": rng.integers(18, 80, people),
                "product": pick(["card", "loan", "mortgage"], [0.45, 0.25, 0.3]),
                "region": pick("ABCDEFGH"),
                "area": pick(f"area {number}" for number in range(400)),
                "debt": rng.normal(size=people),
                "arrears": rng.normal(size=people),
                "income": rng.lognormal(3, 0.6, people).round(1),
                "gains": (rng.lognormal(2, 0.5, people) * (rng.random(people) < 0.07)).round(2),
                "tenure": rng.poisson(4, people),
                "channel": pick(["web", "branch", "phone", "broker"], [0.6, 0.3, 0.095, 0.005]),
                "luck": rng.random(people),
            }
        )
        if self.most_rows > 1:
            table = table.loc[table.index.repeat(rng.integers(1, self.most_rows + 1, people))].reset_index(drop=True)
            table["debt"] = 0.95 * table.debt + np.sqrt(1 - 0.95**2) * rng.normal(size=len(table))
        table["day"] = pd.Timestamp(year, 1, 1) + pd.to_timedelta(rng.integers(0, 365, len(table)), "D")
        table["hidden"], table["odds"] = 0.0, 1.0
        if change := self.changes.get(name):
            change(self, table)
        table["outcome"] = self._outcome(table)
        return table.drop(columns=["hidden", "odds", "luck"])

    def _log_odds(self, risk: np.ndarray) -> np.ndarray:
        return (
            1.5 * (risk - norm.ppf(1 - self.rate))
            if self.task == "multiclass"
            else 1.35 * logit(self.rate) + 1.5 * risk
        )

    def _outcome(self, table: pd.DataFrame) -> np.ndarray:
        risk, luck = self.risk(table) + table.hidden.to_numpy(), table.luck.to_numpy()
        if self.task == "regression":
            return (
                (100 + (-12 if self.label == "good" else 12) * (risk + 0.8 * norm.ppf(luck))) * table.odds
            ).to_numpy()
        chance = expit(self._log_odds(risk) + np.log(table.odds.to_numpy()))
        if self.task == "multiclass":
            return np.select([luck < 0.7 * chance, luck < chance], ["default", "late"], "repaid")
        is_bad = luck < chance
        return {"bad": 1 * is_bad, "good": 1 - is_bad, "words": np.where(is_bad, "default", "repaid")}[self.label]

    def _fit(self, train: pd.DataFrame) -> Any:
        words = [name for name in self.inputs if train[name].dtype.kind not in "iuf"]
        numbers = make_pipeline(SimpleImputer(), StandardScaler())
        columns = make_column_transformer(
            (OneHotEncoder(handle_unknown="ignore", sparse_output=False, min_frequency=100), words), remainder=numbers
        )
        boosting = {"max_depth": 2, "max_iter": 60, "learning_rate": 0.15, "min_samples_leaf": 50, "random_state": 0}
        estimator = {
            ("linear", True): LinearRegression(),
            ("linear", False): LogisticRegression(),
            ("boosted", True): HistGradientBoostingRegressor(**boosting),
            ("boosted", False): HistGradientBoostingClassifier(**boosting),
        }[self.model, self.task == "regression"]
        return make_pipeline(columns, estimator).fit(train[self.inputs], train.outcome)

    def scores(self, table: pd.DataFrame, fitted: Any) -> np.ndarray:
        """Multiclass: a column for each of default, late and repaid."""
        if fitted is not None and self.task == "regression":
            return fitted.predict(table[self.inputs])
        if fitted is not None:
            chances = fitted.predict_proba(table[self.inputs])
            return chances if self.task == "multiclass" else chances[:, int(self.label != "words")]
        if self.task == "regression":
            return 100 + (-12 if self.label == "good" else 12) * self.risk(table)
        chance = expit(self._log_odds(self.risk(table)))
        if self.task == "multiclass":
            return np.column_stack([0.7 * chance, 0.3 * chance, 1 - chance])
        return 1 - chance if self.label == "good" else chance

    def spec(self) -> dict[str, Any]:
        """Every default check is on. In use, reviewers look at a tenth of the cases and settle a few better."""
        tables = {"train": self.table("train", TRAIN_ROWS, 2024), "test": self.table("test", self.people, 2025)}
        if self.is_live:
            tables["production"] = self.table("production", 2 * self.people, 2026)
        self.fitted = fitted = None if self.model == "recorded" else self._fit(tables["train"])
        model: dict[str, Any] = {"features": self.inputs} if fitted is None else {}
        scores = {name: self.scores(table, fitted) for name, table in tables.items()}
        if self.task != "multiclass":
            share = self.rate if self.label == "good" else 1 - self.rate
            model["threshold"] = round(float(np.quantile(scores["train"], share)), 4)
        if fitted is None and self.task == "multiclass":
            model["scores"] = {name: f"p_{name}" for name in ("default", "late", "repaid")}
            for name, table in tables.items():
                table[list(model["scores"].values())] = scores[name]
        elif fitted is None:
            model["score"] = "score"
            for name, table in tables.items():
                table["score"] = scores[name]
        checks: dict[str, Any] = {"fairness": {"definition": self.definition, "rationale": "Chosen by legal."}}
        if self.is_live and self.task == "binary":
            self._review(tables["production"], (scores["production"] >= model["threshold"]) == (self.label == "good"))
            checks["oversight"] = {
                "final_decision": "final",
                "reviewer": "reviewer",
                "contested": "contested",
                "upheld": "upheld",
            }
        words = {"favourable": "approved", "unfavourable": "refused"}
        return {
            "stage": "live" if self.is_live else "release",
            "data": {
                **tables,
                "target": "outcome",
                "person": "customer",
                "time": "day",
                "words": words,
                **self.meaning(),
            },
            "model": model,
            "protected": {**{name: {"names": names} for name, names in NAMES.items()}, "age": {"bins": [35, 55]}},
            "checks": checks,
            "governance": dict.fromkeys(ANSWERED.split(), "As set out in the model’s file."),
        }

    def meaning(self) -> dict[str, Any]:
        if self.task == "regression":
            return {"task": "regression", "favourable": "high" if self.label == "good" else "low"}
        if self.task == "multiclass":
            return {"favourable": "repaid"}
        return (
            {"positive": "default", "favourable": "repaid"}
            if self.label == "words"
            else {"positive": 1, "favourable": int(self.label == "good")}
        )

    def _review(self, table: pd.DataFrame, is_approved: np.ndarray) -> None:
        rng, rows = self.rng, len(table)
        cases = table[["sex", "race"]].assign(is_approved=is_approved, seen=0.1, changed=0.12, upheld=0.3)
        cases["reviewer"] = rng.integers(6, size=rows)
        if change := self.changes.get("reviews"):
            change(self, cases)
        is_seen, is_good = rng.random(rows) < cases.seen, is_approved ^ (rng.random(rows) < cases.changed)
        good, bad = {"bad": ("0", "1"), "good": ("1", "0"), "words": ("repaid", "default")}[self.label]
        table["final"] = pd.Series(np.where(is_good, good, bad)).where(is_seen)
        table["reviewer"] = cases.reviewer.where(is_seen)
        table["contested"] = ~np.where(is_seen, is_good, is_approved) & (rng.random(rows) < 0.3)
        table["upheld"] = (1 * (rng.random(rows) < cases.upheld)).where(table.contested)

    def build(self, edit: Callable[[dict[str, Any]], None] | None = None) -> reportgen.Pack:
        # Several run side by side, and a boosted model's threads would then wait for each other.
        with threadpool_limits(1):
            spec = self.spec()
            if edit:
                edit(spec)
            return reportgen.build(spec, out=False, **({} if self.fitted is None else {"model": self.fitted}))
