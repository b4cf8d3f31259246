"""Performance and fairness figures equal scikit-learn's and Fairlearn's on random tables."""

import duckdb
import narwhals as nw
import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fair
from pytest import approx
from scipy import stats
from sklearn import metrics
from support import run, scored, value

from reportgen.data.dataset import W2, Dataset, N, W
from reportgen.results import TableRecord

BOTH = {"performance": {}, "fairness": {}}
EVERYONE = {"min_people": 1}


@pytest.mark.parametrize(("seed", "weight"), [(1, None), (2, "w"), (3, "w")])
def test_binary(seed, weight):
    table = scored(700, seed)
    data = {"target": "y", "favourable": 1, "weight": weight}
    pack = run(BOTH, table, {"score": "score", "threshold": 0.4}, protected=["sex", "race"], data=data, spec=EVERYONE)
    y, score, guess, w = table.y, table.score, (table.score >= 0.4).astype(int), table[weight] if weight else None
    false, true, _ = metrics.roc_curve(y, score, sample_weight=w)
    expected = {
        "accuracy": metrics.accuracy_score(y, guess, sample_weight=w),
        "balanced_accuracy": metrics.balanced_accuracy_score(y, guess, sample_weight=w),
        "precision": metrics.precision_score(y, guess, sample_weight=w),
        "recall": metrics.recall_score(y, guess, sample_weight=w),
        "f1": metrics.f1_score(y, guess, sample_weight=w),
        "roc_auc": metrics.roc_auc_score(y, score, sample_weight=w),
        "gini": 2 * metrics.roc_auc_score(y, score, sample_weight=w) - 1,
        "ks": np.abs(true - false).max(),
        "average_precision": metrics.average_precision_score(y, score, sample_weight=w),
        "brier": metrics.brier_score_loss(y, score, sample_weight=w),
    }
    assert {name: value(pack, name) for name in expected} == approx(expected)

    rates = {
        "selection_rate": fair.selection_rate,
        "tpr": fair.true_positive_rate,
        "fpr": fair.false_positive_rate,
        "fnr": fair.false_negative_rate,
        "tnr": fair.true_negative_rate,
        "precision": metrics.precision_score,
        "accuracy": metrics.accuracy_score,
    }
    weights = {name: {"sample_weight": w} for name in rates} if weight else None
    for by in (["race"], ["sex", "race"]):
        frame = fair.MetricFrame(
            metrics=rates, y_true=y, y_pred=guess, sensitive_features=table[by], sample_params=weights
        )
        for group, row in frame.by_group.iterrows():
            name = group if len(by) == 1 else " & ".join(group)
            assert {metric: value(pack, metric, group=name) for metric in rates} == approx(row.to_dict())
    by_race = {"sensitive_features": table.race, "sample_weight": w}
    assert min(value(pack, "impact_ratio", group=g) for g in "ABC") == approx(
        fair.demographic_parity_ratio(y, guess, **by_race)
    )
    ranges = {name: value(pack, f"{name}_range", attribute="race") for name in ("selection_rate", "tpr", "fpr")}
    assert ranges["selection_rate"] == approx(fair.demographic_parity_difference(y, guess, **by_race))
    assert max(ranges["tpr"], ranges["fpr"]) == approx(fair.equalized_odds_difference(y, guess, **by_race))
    tprs = [value(pack, "tpr", group=group) for group in "ABC"]
    assert value(pack, "tpr_mean", attribute="race") == approx(np.mean(tprs))
    assert value(pack, "tpr_variance", attribute="race") == approx(np.var(tprs))
    women = table.sex == "F"
    auc = metrics.roc_auc_score(y[women], score[women], sample_weight=None if w is None else w[women])
    assert value(pack, "roc_auc", group="F") == approx(auc)


def test_four_classes():
    rng, names = np.random.default_rng(0), np.array(["a", "b", "c", "d"])
    chances = rng.dirichlet([1] * 4, 900)
    table = pd.DataFrame(chances, columns=list("ABCD")).assign(
        y=names[[rng.choice(4, p=row) for row in chances]], sex=rng.choice(["F", "M"], 900), w=rng.uniform(1, 3, 900)
    )
    model, guess = {"scores": dict(zip("dcba", "DCBA", strict=True))}, names[chances.argmax(axis=1)]
    unstated = run(BOTH, table, model, protected=["sex"], data={"target": "y"})
    assert not [each for each in unstated.measures if each.metric == "selection_rate"]
    pack = run(BOTH, table, model, protected=["sex"], data={"target": "y", "favourable": ["a", "c"], "weight": "w"})
    y, w, women = table.y, table.w, (table.sex == "F").to_numpy()
    assert value(pack, "accuracy") == approx(metrics.accuracy_score(y, guess, sample_weight=w))
    assert value(pack, "roc_auc") == approx(metrics.roc_auc_score(y, chances, multi_class="ovr", sample_weight=w))
    assert value(pack, "balanced_accuracy") == approx(metrics.balanced_accuracy_score(y, guess, sample_weight=w))
    precision, recall, _, _ = metrics.precision_recall_fscore_support(y[women], guess[women], sample_weight=w[women])
    assert [value(pack, "tpr", group="F", label=name) for name in names] == approx(recall)
    assert [value(pack, "precision", group="F", label=name) for name in names] == approx(precision)
    assert value(pack, "selection_rate", group="F") == approx(
        np.average(np.isin(guess, ["a", "c"])[women], weights=w[women])
    )


@pytest.mark.parametrize("favourable", ["high", "low"])
def test_regression(favourable):
    rng = np.random.default_rng(0)
    table = scored(801).assign(y=rng.normal(50, 10, 801))
    table["guess"] = table.y + rng.normal(0, 4, 801) + 3 * (table.sex == "M")
    data = {"target": "y", "favourable": favourable}
    pack = run(BOTH, table, {"score": "guess"}, protected={"sex": {"reference": "M"}}, data=data)
    assert value(pack, "rmse") == approx(metrics.root_mean_squared_error(table.y, table.guess))
    assert value(pack, "mae") == approx(metrics.mean_absolute_error(table.y, table.guess))
    assert value(pack, "r2") == approx(metrics.r2_score(table.y, table.guess))
    women, men, median = table[table.sex == "F"], table[table.sex == "M"], table.guess.median()
    assert value(pack, "bias", group="M") == approx((men.guess - men.y).mean())
    difference = (women.guess.mean() - men.guess.mean()) / table.guess.std(ddof=0)
    assert value(pack, "standardised_mean_difference", group="F") == approx(difference)
    assert value(pack, "scoring_rate", group="F") == approx((women.guess > median).mean())
    selected = women.guess > median if favourable == "high" else women.guess < median
    assert value(pack, "selection_rate", group="F") == approx(selected.mean())
    (mean,) = (m for m in pack.measures if m.metric == "mean_prediction" and m.group == "F")
    assert (mean.low, mean.high) == approx(tuple(stats.ttest_1samp(women.guess, 0).confidence_interval()))


def test_sums_agree_on_pandas_and_duckdb():
    table = scored(500)
    table.loc[::7, "race"], table.loc[::11, "score"] = None, np.nan
    record = TableRecord(role="test", name="", sha256="", rows=len(table), columns=5)
    found = []
    for native in (table, duckdb.from_df(table)):
        dataset = Dataset("test", nw.from_native(native), record, "w")
        sums = dataset.sums({"race": nw.col("race"), "y": nw.col("y"), "blank": nw.col("score").is_null()})
        found.append(sums.fillna({"race": "-"}).sort_values(["race", "y", "blank"])[[N, W, W2]].to_numpy(float))
        assert dataset.count_distinct(["race", "sex"]) == 8
    assert found[0] == approx(found[1])
    assert found[0].sum(axis=0) == approx([500, table.w.sum(), (table.w**2).sum()])
