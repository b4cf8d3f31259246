import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import norm
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import roc_auc_score, roc_curve
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from support import finding, measure, run, scored, value

from reportgen import InputError
from reportgen.checks.membership.attacks import Attacks, balanced_accuracy, best_threshold, order_of, tpr_at

X = ["a", "b", "c"]
TARGET = {"target": "y"}


def people(rows, seed, task="binary", spread=1.0, noise=1.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(0, spread, (rows, 3)), columns=X)
    amount = 2 * table["a"] - table["b"] + rng.logistic(0, noise, rows)
    y = {"binary": (amount > 0).astype(int), "multiclass": np.digitize(amount, [-1, 1]), "regression": amount}[task]
    return table.assign(y=y, sex=rng.choice(["F", "M"], rows))


def attack(model, train, test, options=None, inputs=X, **rest):
    model = model if isinstance(model, dict) else model.fit(train[inputs], train["y"])
    return run({"membership": options or {}}, test, model, train=train, **{"data": TARGET, **rest})


def concerns(pack):
    return [each for each in pack.findings if each.check == "membership" and each.status == "concern"]


def answer(pack):
    return " ".join(s.text for section in pack.sections if section.id == "membership" for s in section.answer)


def test_the_worked_forest(public_data):
    train, test = (pd.read_csv(public_data / f"worked/forest-{name}.csv") for name in ("train", "test"))
    pack = attack({"score": "score", "threshold": 0.5}, train, test, data={"target": "label"})
    means = [round(value(pack, "mean_confidence", dataset=name), 4) for name in ("train", "test")]
    assert means == [0.8960, 0.7284]
    assert value(pack, "attack_auc") == pytest.approx(0.8473, abs=5e-5)
    assert value(pack, "attack_accuracy", variant="confidence above 0.9") == pytest.approx(0.733, abs=5e-4)
    assert [each.metric for each in concerns(pack)] == ["attack_auc"]
    both, is_member = pd.concat([train, test]), np.arange(len(train) + len(test)) < len(train)
    signal = np.where(both["label"] == 1, both["score"], 1 - both["score"])
    best = balanced_accuracy(signal >= best_threshold(order_of(signal, is_member)), is_member).value
    assert best == pytest.approx(0.774, abs=5e-4)
    assert measure(pack, "attack_accuracy").low < best < measure(pack, "attack_accuracy").high


@pytest.mark.parametrize(
    ("task", "sound", "overfitted"),
    [
        ("binary", LogisticRegression(), RandomForestClassifier(20, random_state=0)),
        ("binary", LinearSVC(), DecisionTreeClassifier(random_state=0)),
        ("multiclass", LogisticRegression(), DecisionTreeClassifier(random_state=0)),
        ("regression", LinearRegression(), DecisionTreeRegressor(random_state=0)),
    ],
)
def test_an_overfitted_model_leaks_and_a_regularised_one_does_not(task, sound, overfitted):
    tables = people(1500, 0, task), people(1500, 1, task)
    safe, leaky = (attack(model, *tables, protected=["sex"]) for model in (sound, overfitted))
    assert not concerns(safe) and answer(safe).startswith("No leak was found.")
    assert [each.id for each in concerns(leaky)] == ["membership/attack_auc/test"]
    assert answer(leaky).startswith("Yes.") and measure(leaky, "attack_auc", group="F").low > 0.55


@pytest.mark.parametrize("shift", [{"spread": 0.4}, {"noise": 3.0}])
@pytest.mark.parametrize(("task", "model"), [("binary", LogisticRegression()), ("multiclass", LogisticRegression())])
def test_a_shift_is_not_called_a_leak(shift, task, model):
    pack = attack(model, people(3000, 0, task), people(3000, 1, task, **shift))
    assert measure(pack, "attack_auc").low > 0.55
    assert not concerns(pack) and "the two tables differ" in answer(pack)


def test_a_leak_is_found_beside_a_shift():
    assert concerns(attack(RandomForestClassifier(20, random_state=0), people(1500, 0), people(1500, 1, spread=0.6)))


def test_people_drawn_alike_are_rarely_told_apart():
    claims, is_member = 0, np.arange(800) < 400
    for seed in range(200):
        rng = np.random.default_rng(seed)
        score = rng.beta(2, 3, 800)
        attacks = Attacks(np.column_stack([1 - score, score]), 1.0 * (rng.random(800) < score), is_member)
        claims += attacks.auc(attacks.strongest).interval()[0] > 0.5
    assert claims <= 10


def test_figures_equal_scikit_learns():
    train, test = scored(3000, 0).assign(score=lambda t: expit(t["y"] + t["w"] - 1)), scored(4000, 1)
    test = test.assign(score=expit(0.5 * test["y"] + test["w"] - 1))
    pack, both = attack({"score": "score"}, train, test), pd.concat([train, test])
    signal, is_member = np.where(both["y"] == 1, both["score"], 1 - both["score"]), np.arange(7000) < 3000
    assert value(pack, "attack_auc", variant="loss") == pytest.approx(roc_auc_score(is_member, signal))
    false, true, _ = roc_curve(is_member, signal)
    for metric, rate in (("tpr_at_1pct_fpr", 0.01), ("tpr_at_01pct_fpr", 0.001)):
        assert value(pack, metric, variant="loss") == pytest.approx(true[false <= rate + 1e-12].max())


@pytest.mark.parametrize("lead", [0, 1.5])
def test_the_interval_at_a_low_false_alarm_rate_covers(lead):
    rng, is_member, truth = np.random.default_rng(0), np.arange(3000) < 2000, norm.sf(norm.isf(0.01) - lead)
    ends = [tpr_at(order_of(rng.normal(lead * is_member), is_member), 0.01).interval() for _ in range(300)]
    assert np.mean([low <= truth <= high for low, high in ends]) >= 0.93


def test_the_learned_attack_finds_what_no_threshold_does():
    train, test = scored(3000, 0), scored(3000, 1)
    train["score"] = np.where(train["y"] == 1, 0.4, 0.42)
    pack = attack({"score": "score"}, train, test)
    assert value(pack, "attack_auc") == value(pack, "attack_auc", variant="learned") > 0.8


def test_a_leak_in_one_small_group_is_a_concern():
    train, test = (scored(6000, seed).assign(kind=lambda t: np.where(t.index < 300, "few", "many")) for seed in (0, 1))
    train.loc[:299, "score"] = np.where(train["y"][:300] == 1, 0.8, 0.2)
    pack = attack({"score": "score"}, train, test, protected=["kind"])
    assert "few" in [each.group for each in concerns(pack)] and "many" not in [each.group for each in concerns(pack)]


def test_labels_alone_and_scores_alone():
    train, test = people(1500, 0, noise=2), people(1500, 1, noise=2)
    forest = RandomForestClassifier(20, random_state=0).fit(train[X], train["y"])
    tables = [t.assign(said=forest.predict(t[X]), p=forest.predict_proba(t[X])[:, 1]) for t in (train, test)]
    right = [(t["said"] == t["y"]).mean() for t in tables]
    assert value(attack({"decision": "said"}, *tables), "attack_auc") == pytest.approx(0.5 + (right[0] - right[1]) / 2)
    unlabelled = attack({"score": "p"}, *(t[["p"]] for t in tables), data={"task": "binary"})
    assert concerns(unlabelled) and "cannot be told from a difference" in answer(unlabelled)


def test_regularising_trades_the_leak_away():
    tables, forest = (people(1000, 0), people(1000, 1)), RandomForestClassifier(10, random_state=0)
    pack = attack(forest, *tables, {"regularise": True})
    assert value(pack, "attack_auc", variant="refit unchanged") > 0.6
    assert value(pack, "attack_auc", variant="refit min_samples_leaf = 80") < 0.55
    assert (
        value(
            attack(forest, *tables, {"regularise": [{"max_depth": 3}]}), "refit_quality", variant="refit max_depth = 3"
        )
        > 0.8
    )
    with pytest.raises(InputError, match="Did you mean 'max_depth'"):
        attack(forest, *tables, {"regularise": [{"maxdepth": 3}]})
    assert not finding(attack({"score": "a"}, *tables, {"regularise": True}), "refit_quality").holds_release


def test_attribute_inference_is_judged_against_a_baseline():
    def with_secret(table):
        secret = (table["c"] + np.random.default_rng(len(table)).normal(size=len(table)) > 0).astype(int)
        return table.assign(secret=secret, y=table["y"] + secret)

    tables = with_secret(people(1500, 0, "regression")), with_secret(people(1600, 1, "regression"))
    safe, leaky = (
        attack(model, *tables, inputs=[*X, "secret"], spec={"columns": {"secret": {"special_category": True}}})
        for model in (LinearRegression(), DecisionTreeRegressor(max_features=1, random_state=0))
    )
    # Guessing the sign of c plus equal noise from c is right three times in four.
    assert value(safe, "inference_accuracy", feature="secret", variant="without the model") == pytest.approx(
        0.75, abs=0.04
    )
    assert not concerns(safe) and finding(leaky, "inference_gain", feature="secret").status == "concern"


def test_members_among_the_test_rows_do_not_hide_a_leak():
    train, fresh = people(600, 0).assign(id=range(600)), people(200, 1).assign(id=range(600, 800))
    tree, data = DecisionTreeClassifier(random_state=0), {**TARGET, "id": "id"}
    mixed = attack(tree, train, pd.concat([train, fresh]), data=data)
    assert value(mixed, "attack_auc") == value(attack(tree, train, fresh, data=data), "attack_auc")


def test_missing_inputs_never_hold_the_release():
    for pack in (
        run("membership", scored(), {"score": "score"}, data=TARGET),
        attack({"score": "score"}, scored(9), scored()),
    ):
        assert not finding(pack, "run", check="membership").holds_release
    assert "cannot be ruled out" in answer(attack({"score": "score"}, scored(30, 1), scored(30, 2)))
