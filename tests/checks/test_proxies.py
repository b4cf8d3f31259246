import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_score
from support import finding, measure, run, value

ROWS = 3000


def table(seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(ROWS, 4)), columns=list("abcd"))
    return frame.assign(sex=rng.choice(["F", "M"], ROWS), y=rng.integers(0, 2, ROWS)), rng


def proxies(frame, options=None, protected=("sex",), **data):
    return run({"proxies": options or {}}, frame, protected=protected, data={"target": "y", **data})


def answer(pack):
    return " ".join(s.text for section in pack.sections if section.id == "proxies" for s in section.answer)


def test_shifted_normals_match_the_best_possible_score():
    frame, _ = table()
    frame[["a", "b"]] += np.outer(frame.sex == "M", [1, 0.5])
    pack = proxies(frame)
    for feature, best in (("a", frame.a), ("b", frame.b), (None, frame.a + frame.b / 2)):
        peer = roc_auc_score(frame.sex == "M", best)
        assert value(pack, "recoverability", feature=feature) == pytest.approx(peer, abs=0.02)
    assert "reveal “sex”, chiefly through “a”" in answer(pack)


def test_noise_and_identifiers_reveal_nothing():
    frame, rng = table()
    pack = proxies(frame.assign(code=[f"c{i}" for i in range(ROWS)], shop=rng.integers(0, 900, ROWS).astype(str)))
    found = measure(pack, "recoverability")
    assert found.low < 0.5 < found.high
    assert answer(pack) == "The other columns were not shown to reveal “sex” better than chance."


def test_a_category_with_many_levels_is_found():
    frame, rng = table()
    frame["postcode"] = (2 * rng.integers(0, 200, ROWS) + (frame.sex == "M")).astype(str)
    assert value(proxies(frame), "recoverability", feature="postcode") > 0.98


def test_a_pair_that_reveals_only_together_is_found():
    frame, _ = table()
    pack = proxies(frame.assign(sex=np.where(frame.a * frame.b > 0, "F", "M")))
    assert value(pack, "recoverability") > 0.95
    assert value(pack, "recoverability", feature="a") < 0.55


def test_it_keeps_up_with_boosted_trees():
    frame, rng = table()
    is_male = frame.a**2 + np.sin(2 * frame.b) + frame.c * frame.d + rng.normal(size=ROWS) > 1
    trees = HistGradientBoostingClassifier(max_iter=50, random_state=0)
    peer = cross_val_score(trees, frame[list("abcd")], is_male, cv=3, scoring="roc_auc").mean()
    assert value(proxies(frame.assign(sex=is_male)), "recoverability") == pytest.approx(peer, abs=0.03)


def test_one_revealing_group_is_named_and_a_tiny_one_is_left_out():
    frame, rng = table()
    frame["race"] = np.r_[["tiny"] * 5, rng.choice(list("PQRS"), ROWS - 5)]
    frame["a"] += 3 * (frame.race == "S")
    pack = proxies(frame, protected=["race"])
    assert value(pack, "recoverability", group="S") > 0.95
    assert "race “S” are the easiest to pick out" in answer(pack)
    assert {m.group for m in pack.measures} == {None, *"PQRS"}


def test_weights_count():
    frame, _ = table()
    frame["w"] = np.where(frame.index % 2, 1, 0.01)
    frame["a"] += 4 * (frame.sex == "M") * (frame.index % 2)
    assert value(proxies(frame, weight="w"), "recoverability") > 0.97 > value(proxies(frame), "recoverability")


def test_a_limit_fails_on_a_copy_and_is_not_assessed_on_one_group():
    frame, _ = table()
    limits = {"limits": {"recoverability": {"max": 0.8}}}
    assert finding(proxies(frame.assign(title=frame.sex), limits), "recoverability").status == "fail"
    assert finding(proxies(frame.assign(sex="F"), limits), "recoverability").status == "not_assessed"


def test_it_needs_a_protected_attribute():
    assert "Add `protected`" in finding(proxies(table()[0], protected=()), "run", check="proxies").message
