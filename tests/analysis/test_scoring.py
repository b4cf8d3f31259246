"""Each scorer against scikit-learn, and out-of-fold guesses against its own."""

from functools import partial

import numpy as np
import pytest
from sklearn import metrics
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.preprocessing import TargetEncoder

from reportgen.analysis.scoring import Accuracy, MeanRocAuc, RocAuc, RSquared
from reportgen.stats.crossfit import level_means, out_of_fold
from reportgen.stats.weights import Weights


@pytest.mark.parametrize("seed", range(3))
def test_a_scorers_value_and_fall_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    w, label = rng.uniform(0.5, 2, 300), rng.integers(3, size=300).astype(float)
    weights, scores = Weights.of_rows(w), rng.dirichlet([1, 1, 1], (2, 300))
    aucs = {code: RocAuc("", 1.0 * (label == code), weights) for code in range(3)}
    cases = [
        (RSquared("", label, weights), scores[..., 0], metrics.r2_score),
        (Accuracy("", label, weights, None), scores.argmax(axis=2), metrics.accuracy_score),
        (aucs[1], scores[..., 1].round(1), metrics.roc_auc_score),
        (MeanRocAuc("", label, weights, aucs), scores, partial(metrics.roc_auc_score, multi_class="ovr")),
    ]
    for scorer, outputs, theirs in cases:
        before, after = (theirs(scorer.actual, output, sample_weight=w) for output in outputs)
        assert scorer.estimate(outputs[0]).value == pytest.approx(before)
        assert scorer.fall(*outputs).value == pytest.approx(before - after)
        assert scorer.influence(outputs[0])[0] - scorer.influence(outputs[1])[0] == pytest.approx(before - after)


def test_out_of_fold_guesses_and_level_means_are_scikit_learns():
    rng = np.random.default_rng(0)
    x, y, folds = rng.normal(size=(90, 2)), rng.normal(size=(90, 2)), rng.choice([0, 2, 3], 90)
    ours = out_of_fold(folds, lambda fit, held: LinearRegression().fit(x[fit], y[fit]).predict(x[held]))
    assert ours == pytest.approx(cross_val_predict(LinearRegression(), x, y, cv=PredefinedSplit(folds)))
    encoded = TargetEncoder(smooth=7.0).fit(folds[:, None], y[:, 0]).transform(folds[:, None])
    assert level_means(folds, y[:, 0], np.ones(90), y[:, 0].mean(), 7) == pytest.approx(encoded[:, 0])


@pytest.mark.parametrize("seed", range(10))
def test_an_outcome_that_never_varies_has_no_r_squared(seed):
    rng = np.random.default_rng(seed)
    actual, weights = np.full(500, rng.normal()), Weights.of_rows(rng.uniform(0.5, 2, 500))
    assert RSquared("", actual, weights).estimate(actual + 1e-17).why == "the outcome does not vary"
