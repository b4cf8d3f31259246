"""The published figures are the worked examples of 6 RCNY 5-301."""

import numpy as np
import pandas as pd
import pytest
from support import measure, run, scored, value

from reportgen import InputError

RACES = ["Hispanic", "White", "Black", "Pacific", "Asian", "Native", "Two or more"]
BY_RACE = [
    (408, 204, 0.97),
    (797, 412, 1),
    (390, 170, 0.84),
    (119, 52, 0.85),
    (616, 302, 0.95),
    (41, 18, 0.85),
    (213, 96, 0.87),
]
BY_BOTH = {
    "M": [
        (205, 90, 0.841),
        (412, 215, 1),
        (226, 95, 0.806),
        (87, 37, 0.815),
        (321, 167, 0.997),
        (24, 11, 0.878),
        (115, 52, 0.866),
    ],
    "F": [
        (190, 82, 0.827),
        (385, 197, 0.981),
        (164, 75, 0.876),
        (32, 15, 0.898),
        (295, 135, 0.877),
        (17, 7, 0.789),
        (98, 44, 0.860),
    ],
}
SCORING = [(28, 18, 1), (40, 15, 0.58), (32, 16, 0.78), (8, 5, 0.97), (24, 10, 0.65), (16, 10, 0.97), (20, 10, 0.78)]


def table(*cells):
    parts = (pd.DataFrame({"sex": s, "race": r, "hit": (np.arange(n) < k).astype(int)}) for s, r, n, k in cells)
    return pd.concat(parts, ignore_index=True)


def audit(people, model=None, *, least=1, data=None, **options):
    model, data = model or {"decision": "hit"}, {"favourable": 1, **(data or {})}
    spec = {"min_people": least}
    return run({"local_law_144": options}, people, model, protected=["sex", "race"], data=data, spec=spec)


def by_race():
    return table(*(("M", race, n, k) for race, (n, k, _) in zip(RACES, BY_RACE, strict=True)))


def test_selection_by_race():
    pack = audit(by_race())
    assert [round(value(pack, "impact_ratio", group=race), 2) for race in RACES] == [cell[2] for cell in BY_RACE]


def test_selection_by_sex_and_by_both():
    cells = [(sex, race, *cell) for sex, row in BY_BOTH.items() for race, cell in zip(RACES, row, strict=True)]
    pack = audit(table(*(cell[:4] for cell in cells), (None, None, 250, 249)))
    assert [round(value(pack, "impact_ratio", group=sex), 3) for sex in "MF"] == [1, 0.979]
    assert [value(pack, "selected", group=sex) for sex in "MF"] == [667, 555]
    for sex, race, _, _, published in cells:
        assert round(value(pack, "impact_ratio", group=f"{sex} & {race}"), 3) == published
    assert [value(pack, "unknown", attribute=name) for name in ("sex", "race", "sex & race")] == [250] * 3
    assert not [finding for finding in pack.findings if finding.check == "local_law_144"]
    assert "not the independent bias audit" in next(s for s in pack.sections if s.check).answer[0].text


@pytest.mark.parametrize("favourable", [1, 0])
def test_scoring_rates(favourable):
    people = table(*(("F", race, n, k) for race, (n, k, _) in zip(RACES, SCORING, strict=True)), (None, None, 15, 7))
    known = people[people["race"].notna()]
    people.loc[[*known.index[known["hit"] == 1][:50], *known.index[known["hit"] == 0][:42]], "sex"] = "M"
    merit = people["hit"] * 0.5 + np.random.default_rng(0).uniform(0, 0.4, len(people))
    people["score"] = merit if favourable else 1 - merit
    pack = audit(people, {"score": "score", "threshold": 0.5}, data={"favourable": favourable}, rates="scoring")
    assert [round(value(pack, "scoring_rate", group=sex), 3) for sex in "MF"] == [0.543, 0.447]
    assert [round(value(pack, "scoring_impact_ratio", group=sex), 2) for sex in "MF"] == [1, 0.82]
    # The benchmark has 28 people, fewer than the fairness check would divide by.
    assert [round(value(pack, "scoring_impact_ratio", group=r), 2) for r in RACES] == [cell[2] for cell in SCORING]
    assert value(pack, "median_score") == pytest.approx(people["score"].median(), rel=1e-3)


def test_a_category_under_two_per_cent_is_dropped_only_with_a_justification():
    people = table(("M", "A", 490, 200), ("F", "B", 471, 100), ("F", "C", 20, 2), ("F", "D", 19, 19))
    assert value(audit(people), "impact_ratio", group="A") == pytest.approx(200 / 490)
    pack = audit(people, exclude_small="Too few to compare.")
    assert (value(pack, "impact_ratio", group="D"), value(pack, "selection_rate", group="D")) == (None, 1)
    assert value(pack, "impact_ratio", group="A") == 1
    assert value(pack, "impact_ratio", group="C") == pytest.approx(0.1 / (200 / 490))


def test_people_are_counted_without_weights_and_for_each_class():
    people = scored(600)
    bands = {"approve": {"below": 0.3}, "refer": {"below": 0.5}, "decline": {}}
    data = {"favourable": "approve", "weight": "w", "target": "y"}
    pack, women = audit(people, {"score": "score", "decisions": bands}, data=data), people[people["sex"] == "F"]
    assert value(pack, "selection_rate", group="F") == pytest.approx((women["score"] < 0.3).mean())
    assert value(pack, "selection_rate", group="F", label="decline") == pytest.approx((women["score"] >= 0.5).mean())
    assert value(pack, "above_median", group="F") == (women["score"] < people["score"].median()).sum()


def test_a_few_unknown_people_cannot_be_worked_out():
    pack = audit(table(("M", "A", 300, 100), ("F", "A", 200, 50), (None, "A", 3, 3)), least=10)
    assert measure(pack, "selected", group="F").withheld
    assert measure(pack, "impact_ratio", group="F").withheld


def test_nobody_selected():
    assert value(audit(table(("M", "A", 30, 0), ("F", "B", 30, 0))), "impact_ratio", group="F") is None


def test_what_it_lacks_is_said():
    with pytest.raises(InputError, match="Did you mean 'race'"):
        audit(by_race(), race="rase")
    assert audit(by_race(), rates=["selection", "scoring"]).finding_by_id["local_law_144/scoring_rate"].holds_release
    pack = run("local_law_144", by_race(), {"decision": "hit"}, protected=["sex"], data={"favourable": 1})
    assert "checks.local_law_144.race" in pack.finding_by_id["local_law_144/run"].message
