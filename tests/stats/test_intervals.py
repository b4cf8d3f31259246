import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import norm
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from reportgen.analysis import groups
from reportgen.stats import errors, ranking
from reportgen.stats.estimates import gap, proportion, rate, ratio, z_for
from reportgen.stats.weights import Weights

counts = st.integers(1, 3000).flatmap(lambda n: st.tuples(st.integers(0, n), st.just(n)))


@given(counts)
def test_rates_have_wilson_intervals(count):
    assert proportion(*count).interval() == approx(proportion_confint(*count, method="wilson"), abs=1e-9)


@given(counts, counts)
def test_gaps_have_newcombe_intervals(first, second):
    expected = confint_proportions_2indep(*first, *second, method="newcomb")
    assert gap(proportion(*first), proportion(*second)).interval() == approx(expected, abs=1e-9)


@given(counts, counts)
def test_each_end_of_a_ratio_interval_makes_a_mover_difference_touch_zero(first, second):
    top, bottom = proportion(*first), proportion(*second)
    estimate = ratio(top, bottom)
    if not second[0]:
        assert estimate.value is None
        return
    low, high = estimate.interval()
    assert gap(top, bottom.scaled(low)).interval()[0] == approx(0, abs=1e-7)
    assert gap(top, bottom.scaled(high)).interval()[1] == approx(0, abs=1e-7)


def test_weights_shrink_the_sample_to_kishs_size():
    weights = np.array([1.0, 3.0] * 50)
    hits = np.arange(100) < 40
    assert rate(hits, Weights.of_rows(weights)).interval() == approx(proportion_confint(32, 80, method="wilson"))
    assert rate(hits, Weights.of_rows(1e6 * weights)).interval() == approx(
        rate(hits, Weights.of_rows(weights)).interval()
    )


def test_widening_is_bonferronis():
    assert z_for(5) == approx(norm.ppf(1 - 0.005))


def test_the_normal_test_takes_over_smoothly_from_fishers():
    exact = groups.chance_of_gap(0.3, 50_000, 0.305, 50_000)
    assert groups.chance_of_gap(0.3, 50_001, 0.305, 50_001) == approx(exact, rel=0.03)


def covered(make, truth, runs=300):
    rng = np.random.default_rng(0)
    return np.mean([low <= truth <= high for low, high in (make(rng).interval() for _ in range(runs))])


def binormal(rng, size, shift=1.0):
    actual = np.arange(size) < size // 3
    return ranking.Ranking.of(rng.normal(shift * actual), actual, Weights.of_rows(np.ones(size)))


@pytest.mark.parametrize("size", [40, 600])
def test_ranking_intervals_cover_their_closed_forms(size):
    assert 0.92 <= covered(lambda rng: ranking.roc_auc(binormal(rng, size)), norm.cdf(1 / math.sqrt(2))) <= 0.99
    assert covered(lambda rng: ranking.ks(binormal(rng, size)), 2 * norm.cdf(0.5) - 1) >= 0.93
    assert covered(lambda rng: ranking.ks(binormal(rng, size, 0)), 0) >= 0.93


@pytest.mark.parametrize("error", [0, 0.1])
def test_calibration_error_covers_a_planted_error_and_its_null(error):
    def make(rng):
        scores = rng.uniform(0.2, 0.8, 500)
        order = ranking.Ranking.of(scores, rng.random(500) < scores + error, Weights.of_rows(np.ones(500)))
        return ranking.calibration_error(order.merged(order.bands(10, 20)))

    assert covered(make, error) >= 0.93


def test_regression_intervals_cover():
    def data(rng):
        guess = rng.normal(0, 2, 80)
        return guess + rng.normal(0, 1, 80), guess, Weights.of_rows(np.ones(80))

    assert 0.91 <= covered(lambda rng: errors.errors(*data(rng))["rmse"], 1) <= 0.98
    assert 0.91 <= covered(lambda rng: errors.r2(*data(rng)), 0.8) <= 0.98


def test_spread_across_identical_groups_covers_zero():
    def rates(rng):
        return [proportion(rng.binomial(n, 0.3), n) for n in (40, 200, 2000)]

    assert covered(lambda rng: groups.variance_across(rates(rng)), 0) >= 0.93
    assert covered(lambda rng: groups.range_across(rates(rng)), 0) >= 0.93


@given(st.lists(st.integers(1, 40), min_size=1, max_size=60), st.integers(1, 30))
def test_no_score_band_is_too_small(sizes, least):
    people = np.array(sizes, float)
    order = ranking.Ranking.of(np.arange(len(sizes), dtype=float), people > 9, Weights(people, people, people))
    bands = order.merged(order.bands(10, least)).everyone.n
    assert bands.sum() == sum(sizes)
    assert bands.min() >= min(least, sum(sizes))
