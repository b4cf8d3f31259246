import math

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from reportgen.checks.monitoring.statistics import lean, moved_share, psi, psi_by_chance, widening
from reportgen.data.coding import quantile_edges
from reportgen.stats.estimates import z_for
from reportgen.stats.weights import Weights


def weights(counts):
    counts = np.array(counts, float)
    return Weights(counts, counts, counts)


def test_psi_is_the_sum_of_both_kullback_leibler_divergences():
    now, before = [300, 500, 200], [50, 30, 20]
    assert psi(weights(now), weights(before)).value == pytest.approx(
        stats.entropy(now, before) + stats.entropy(before, now)
    )
    assert moved_share(weights(now), weights(before)).value == pytest.approx(0.2)


@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 10**6)), min_size=1, max_size=12))
def test_psi_is_finite_symmetric_and_within_its_interval(pairs):
    a, b = (weights(side) for side in zip(*pairs, strict=True))
    index = psi(a, b)
    if a.weight and b.weight:
        low, high = index.interval()
        assert 0 <= low <= index.value <= high < math.inf
        assert index.value == pytest.approx(psi(b, a).value)
        assert psi(a, a).value == 0
    else:
        assert index.value is None


@pytest.mark.parametrize("shift", [0, 0.3, 1.2])
@pytest.mark.parametrize(("n", "m"), [(100, 2000), (5000, 500)])
def test_intervals_cover_the_true_drift(shift, n, m):
    rng, edges = np.random.default_rng(0), stats.norm.ppf(np.linspace(0, 1, 11))
    p, q = np.diff(stats.norm.cdf(edges - shift)), np.full(10, 0.1)
    draws = [(weights(rng.multinomial(n, p)), weights(rng.multinomial(m, q))) for _ in range(300)]
    for measure, truth in ((psi, (p - q) @ np.log(p / q)), (moved_share, np.abs(p - q).sum() / 2)):
        ends = np.array([measure(*pair).interval() for pair in draws])
        assert np.mean((ends[:, 0] <= truth + 1e-12) & (truth <= ends[:, 1])) >= 0.93


def test_the_chance_level_is_the_chi_square_quantile():
    assert psi_by_chance(10, 500, 500, stats.norm.ppf(0.999)) == pytest.approx(stats.chi2.ppf(0.999, 9) / 250, rel=0.01)


def test_a_common_value_has_a_bin_of_its_own():
    values = np.r_[np.zeros(960), np.arange(1, 41)]
    assert list(quantile_edges(values, np.ones(1000))) == [-0.5, 0.5]
    assert list(quantile_edges(np.full(5, 20.0), np.ones(5))) == [19, 21]
    assert lean(np.array([0.0, 1]), np.array([1.0, 0])) == 1


def test_widening_is_the_rise_of_a_weighted_least_squares_line():
    rng, times = np.random.default_rng(1), np.arange(12.0)
    gaps, variances = -0.2 - 0.01 * times + rng.normal(0, 0.02, 12), np.full(12, 1e-6)
    line = sm.WLS(gaps, sm.add_constant(times), 1 / variances).fit()
    found = widening(times, gaps, variances, 100)
    assert found.value == pytest.approx(-11 * line.params[1])
    assert found.interval()[1] - found.value == pytest.approx(11 * line.bse[1] * z_for())


@pytest.mark.parametrize(("first", "last", "growth"), [(-0.3, -0.1, -0.2), (0.1, -0.1, 0), (0.05, -0.25, 0.2)])
def test_a_gap_that_closes_or_changes_sides_widens_only_by_its_size(first, last, growth):
    assert widening(np.arange(5.0), np.linspace(first, last, 5), np.full(5, 1e-4), 9).value == pytest.approx(growth)
