"""What changed between releases, and two models on the same rows."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from sklearn.metrics import roc_auc_score, root_mean_squared_error
from support import finding, measure, run, scored, value
from typer.testing import CliRunner

from reportgen.cli import app
from reportgen.stats import paired
from reportgen.stats.weights import Weights

CUT = {"score": "score", "threshold": 0.4}
DATA = {"target": "y", "favourable": 1}
CHECKS = {
    "data": {},
    "performance": {"limits": {"roc_auc": {"min": 0.65}}},
    "fairness": {"definition": "demographic_parity"},
    "changes": {},
}


def release(table, checks=None, protected=("sex", "race"), out=False, **spec):
    return run(CHECKS | (checks or {}), table, CUT, protected=protected, data=DATA, out=out, spec=spec)


@pytest.fixture(scope="module")
def previous(tmp_path_factory):
    return str(release(scored(8000, 1), out=tmp_path_factory.mktemp("old") / "pack", release="1.0").folder)


def worse():
    table = scored(8000, 2)
    return table.assign(score=table.score.where(table.sex == "M", np.random.default_rng(0).uniform(0, 0.5, 8000)))


def test_a_fresh_sample_of_the_same_thing_shows_no_change(previous):
    pack = release(scored(8000, 2), previous=previous)
    (section,) = (each for each in pack.sections if each.id == "changes")
    assert section.answer[0].text.startswith("No limit was loosened and no check was switched off. No figure moved")
    assert not [each for each in pack.findings if each.check == "changes"]


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"checks": {"performance": {"limits": {"roc_auc": {"min": 0.6}}}}}, "performance.roc_auc"),
        ({"checks": {"performance": {}}}, "performance.roc_auc"),
        ({"checks": {"data": False}}, "data"),
        (
            {"checks": {"fairness": CHECKS["fairness"] | {"limits": {"impact_ratio": {"min": 0.5, "group": "C"}}}}},
            "fairness.impact_ratio",
        ),
        ({"checks": {"fairness": {"definition": "predictive_parity"}}}, "fairness.definition"),
        ({"checks": {"fairness": CHECKS["fairness"] | {"benchmark_min_share": 0.4}}}, "fairness.benchmark_min_share"),
        ({"protected": ["sex"]}, "protected race"),
        ({"min_people": 100}, "min_people"),
        ({"stage": "design"}, "stage"),
    ],
)
def test_each_way_of_judging_more_leniently_is_a_concern(previous, change, name):
    assert finding(release(scored(8000, 1), previous=previous, **change), "loosened", variant=name).status == "concern"


def test_a_tighter_limit_is_no_concern(previous):
    pack = release(scored(8000, 1), {"performance": {"limits": {"roc_auc": {"min": 0.7}}}}, previous=previous)
    assert not [each for each in pack.findings if each.check == "changes"]


def test_a_column_named_like_a_pair_is_compared_as_any_other(tmp_path):
    def changes(name):
        old, new = (table.rename(columns={"sex": name}) for table in (scored(8000, 1), worse()))
        before = release(old, protected=[name], out=tmp_path / name, release="1.0").folder
        pack = release(new, protected=[name], previous=str(before))
        assert value(pack, "fairness.impact_ratio", group="F") < -0.3
        (section,) = (each for each in pack.sections if each.id == "changes")
        return [each.text.replace(name, "") for each in section.answer]

    assert changes("Race & ethnicity") == changes("Race, ethnicity")


def test_a_protected_column_may_have_the_name_of_a_pair():
    table = scored(8000, 1)
    pack = release(table.assign(**{"sex & race": table.sex + table.race}), protected=["sex", "race", "sex & race"])
    assert set(pack.groups["sex & race"]) == set(table.sex + table.race)


def test_a_fall_is_a_concern_and_can_take_a_limit(previous):
    pack = release(worse(), previous=previous)
    fall = roc_auc_score(worse().y, worse().score) - roc_auc_score(scored(8000, 1).y, scored(8000, 1).score)
    assert value(pack, "performance.roc_auc") == approx(fall)
    assert finding(pack, "performance.roc_auc").status == "concern"
    limits = {"fairness.impact_ratio": {"min": -0.1, "attribute": "sex"}}
    pack = release(worse(), {"changes": {"limits": limits}}, previous=previous)
    assert [finding(pack, "fairness.impact_ratio", group=group).status for group in "FM"] == ["fail", "pass"]


def test_diff_leads_with_what_was_loosened_and_says_how_findings_closed(previous, tmp_path):
    bad = release(worse(), out=tmp_path / "bad").folder
    lenient = release(
        worse(), {"fairness": CHECKS["fairness"] | {"limits": {"impact_ratio": {"min": 0.1}}}}, out=tmp_path / "lenient"
    )
    opened = CliRunner().invoke(app, ["diff", previous, str(bad)]).output
    assert "Fail: fairness/impact_ratio/test/sex=F" in opened
    assert "Selection rate for sex “F”" in opened
    closed = CliRunner().invoke(app, ["diff", str(bad), str(lenient.folder)]).output
    assert "JUDGED MORE LENIENTLY\n  The limit on impact ratio (at least 0.8) was loosened to at least 0.1" in closed
    assert "Passes a different limit: fairness/impact_ratio/test/sex=F" in closed


def test_who_gains_and_loses_against_the_earlier_model():
    table = scored(5000)
    table["old"] = (table.score + np.random.default_rng(1).normal(0.1 * (table.sex == "F"), 0.1)).clip(0, 1)
    checks = {"baseline": {"model": {"score": "old", "threshold": 0.45}}}
    pack = run(checks, table, CUT, protected=["sex"], data=DATA)
    now, before, women = table.score >= 0.4, table.old >= 0.45, table.sex == "F"
    assert value(pack, "loss_rate", group="F") == approx((before & ~now)[women].mean())
    assert value(pack, "gain_rate", group="M") == approx((now & ~before)[~women].mean())
    assert value(pack, "accuracy_change") == approx((now == table.y).mean() - (before == table.y).mean())
    assert value(pack, "roc_auc_change") == approx(
        roc_auc_score(table.y, table.score) - roc_auc_score(table.y, table.old)
    )
    assert measure(pack, "roc_auc_change").low > 0


def test_paired_intervals_match_scipys_bootstrap():
    rng = np.random.default_rng(0)
    actual, weights = rng.random(600) < 0.4, Weights.of_rows(np.ones(600))
    new = actual + rng.normal(size=600)
    old = new + rng.normal(0, 0.7, 600)

    def auc(scores, labels):
        return stats.mannwhitneyu(scores[labels], scores[~labels]).statistic / labels.sum() / (~labels).sum()

    cases = [
        (paired.auc_difference(new, old, actual, weights), lambda a, b, y: auc(a, y > 0) - auc(b, y > 0)),
        (paired.rate_difference(new > 0, old > 0, weights), lambda a, b, y: (a > 0).mean() - (b > 0).mean()),
        (
            paired.rmse_difference(new, old, 1.0 * actual, weights),
            lambda a, b, y: root_mean_squared_error(y, a) - root_mean_squared_error(y, b),
        ),
    ]
    for estimate, statistic in cases:
        resampled = stats.bootstrap(
            (new, old, actual), statistic, paired=True, n_resamples=400, method="percentile", random_state=rng
        )
        low, high = resampled.confidence_interval
        assert estimate.interval() == approx((low, high), abs=0.12 * (high - low))


def test_a_few_more_rows_are_not_shown_as_a_change(tmp_path):
    how = {"model": {"score": "score", "threshold": 0.5}, "data": {"target": "y", "favourable": 1}}
    run("performance", scored()[:-3], **how, out=tmp_path / "old")
    checks = {"performance": {}, "changes": {"limits": {"performance.accuracy": {"min": -0.1}}}}
    pack = run(checks, scored(), **how, spec={"previous": str(tmp_path / "old")})
    assert [m.withheld for m in pack.measures if m.check == "changes"] == [True, True]
