"""The example specs on the raw public files, against the figures that others have published for them."""

import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx
from support import finding, measure, run, value

import reportgen

CORE = ["data", "performance", "fairness"]
SPECS = Path(__file__).parent.parent / "specs"


@pytest.fixture(scope="session")
def examples(public_data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples") / "specs"
    shutil.copytree(SPECS, folder, ignore=shutil.ignore_patterns("data", "models"))
    (folder / "data").symlink_to(public_data)
    subprocess.run([sys.executable, folder / "prepare.py", "adult", "compas", "titanic"], check=True)
    return folder


def published(examples, name, **overrides):
    return reportgen.build(examples / f"{name}.yaml", only=CORE, trust=True, min_people=1, **overrides)


@pytest.mark.parametrize("name", sorted(path.stem for path in SPECS.glob("*.yaml")))
def test_every_example_builds_in_full(examples, name, tmp_path):
    pack = reportgen.build(examples / f"{name}.yaml", trust=True, out=tmp_path / "pack", formats="html")
    assert [check.name for check in pack.checks if check.state == "crashed"] == []
    assert reportgen.verify(pack.folder) == []


def test_adult(examples):
    pack = published(examples, "adult")
    assert (value(pack, "rows", dataset="train"), value(pack, "rows")) == (32_561, 16_281)
    assert value(pack, "missing_share", dataset="train", feature="workclass") == approx(1_836 / 32_561)
    assert value(pack, "missing_share", feature="occupation") == approx(966 / 16_281)
    assert value(pack, "base_rate", group="Male") == approx(3_256 / 10_860)
    assert value(pack, "base_rate", group="Female") == approx(590 / 5_421)
    both = (value(pack, "base_rate", dataset="train") * 32_561 + value(pack, "base_rate") * 16_281) / 48_842
    assert both == approx(0.2393, abs=5e-5)
    assert value(pack, "duplicate_share", dataset="train") == approx(24 / 32_561)
    assert finding(pack, "impact_ratio", group="Female").status == "fail"


PROPUBLICA = [
    (5, None, 0.3235, 0.3740),
    (5, "African-American", 0.4485, 0.2799),
    (5, "Caucasian", 0.2345, 0.4772),
    (8, "African-American", 0.1582, 0.6102),
    (8, "Caucasian", 0.0544, 0.7981),
]
AEQUITAS = {
    "African-American": (1.912093, 0.586416, 0.906085, 1.213154, 1.690224, 1.064904),
    "Asian": (0.370749, 0.698482, 0.611748, 0.433839, 0.718384, 1.268317),
    "Hispanic": (0.915887, 1.165140, 1.120464, 1.001616, 0.857099, 0.916748),
    "Native American": (1.598854, 0.209544, 0.611748, 0.578453, 1.915691, 1.268317),
    "Other": (0.629057, 1.417970, 1.115085, 1.048203, 0.602147, 0.920466),
    "Female": (0.990343, 1.055810, 1.336425, 0.734738, 0.904348, 0.806925),
    "Greater than 45": (0.503031, 1.531238, 1.192804, 0.746232, 0.533914, 0.879232),
    "Less than 25": (1.621868, 0.696781, 0.935673, 1.313873, 1.395369, 1.040293),
}


def test_compas_matches_propublica_and_aequitas(examples):
    packs = {cut: published(examples, "compas", model={"threshold": cut}) for cut in (5, 8)}
    for cut, group, fpr, fnr in PROPUBLICA:
        assert [value(packs[cut], metric, group=group) for metric in ("fpr", "fnr")] == approx([fpr, fnr], abs=5e-5)
    pack = packs[5]
    for group, ratios in AEQUITAS.items():
        metrics = ("fpr", "fnr", "fdr", "for", "positive_rate", "precision")
        assert [value(pack, f"{metric}_ratio", group=group) for metric in metrics] == approx(ratios, abs=1e-6)
    cells = [value(pack, "confusion", label=actual, variant=f"predicted {guess}") for actual in "01" for guess in "01"]
    assert cells == [2_681, 1_282, 1_216, 2_035]
    assert value(pack, "roc_auc") == approx(0.702166, abs=1e-6)
    assert value(pack, "selection_rate", group="African-American") == approx((990 + 532) / 3_696)
    assert finding(pack, "predictive_power", feature="is_recid").is_excused


def test_compas_filter_is_declarative_and_recorded(public_data):
    table = {
        "path": str(public_data / "compas-two-years-deidentified.csv"),
        "keep": {"days_b_screening_arrest": {"min": -30, "max": 30}},
    }
    pack = run("data", table, data={"target": "two_year_recid"})
    assert value(pack, "rows") == 6_172
    assert value(pack, "base_rate") == approx(0.4551199)
    assert sum(removed for _, removed in pack.subject.tables[0].steps) == 7_214 - 6_172


def test_german(examples):
    pack = published(examples, "german")
    assert value(pack, "selection_rate_gap", group="under 26") == approx(-0.149448, abs=1e-6)
    assert value(pack, "impact_ratio", group="under 26") == approx(0.794826, abs=1e-6)
    assert value(pack, "impact_ratio", group="female") == approx(0.896567, abs=1e-6)


def test_titanic(examples, public_data):
    pack = published(examples, "titanic")
    assert [value(pack, "rows", group=group) for group in "123"] == [323, 277, 709]
    assert [value(pack, "base_rate", group=group) for group in "123"] == approx([0.6192, 0.4296, 0.2553], abs=5e-5)
    assert finding(pack, "overlap_share").status == "concern"
    everything = run("data", str(public_data / "titanic3-deidentified.csv"), data={"target": "survived"})
    assert [each.feature for each in everything.findings if each.metric == "predictive_power"] == ["boat"]


def test_students(examples):
    pack = published(examples, "student")
    assert value(pack, "rmse") == approx(1.320690, abs=1e-6)
    assert [value(pack, "rmse", group=group) for group in "FM"] == approx([1.1708, 1.5106], abs=5e-5)
    assert value(published(examples, "student", model={"score": "G1"}), "rmse") == approx(1.888657, abs=1e-6)
    assert value(published(examples, "student-levels"), "accuracy") == approx(0.784810, abs=1e-6)


def test_contraception(examples):
    pack = published(examples, "contraception")
    assert value(pack, "imbalance") == approx(0.0307006082)
    assert value(pack, "base_rate", group="other", label="long-term") == approx(76 / 220)


def test_worked_model_card(public_data):
    table, data = pd.read_csv(public_data / "worked/card.csv"), {"target": "label", "favourable": 0}
    model = {"score": "score", "threshold": 0.5}
    pack = run(dict.fromkeys(CORE), table, model, protected=["group"], data=data, spec={"min_people": 1})
    assert [value(pack, m) for m in ("roc_auc", "precision", "recall")] == approx([0.8063, 0.7895, 0.2174], abs=5e-5)
    assert [value(pack, "tpr", group=group) for group in "AB"] == approx([0.2170, 0.2188], abs=5e-5)
    assert [value(pack, "positive_rate", group=group) for group in "AB"] == approx([0.0432, 0.0393], abs=5e-5)
    card = next(section for section in pack.sections if section.id == "model-card")
    (gaps,) = (item.text for block in card.blocks for item in block.items if item.label == "Known gaps")
    assert "“B” (229 people)" in gaps
    assert "“A”" not in gaps


def by_parity(path, attribute):
    checks = {"fairness": {"definition": "demographic_parity"}}
    return run(checks, str(path), {"decision": "selected"}, protected=[attribute], data={"favourable": 1})


def test_worked_four_fifths(public_data):
    pack = by_parity(public_data / "worked/four-fifths.csv", "group")
    assert [value(pack, "impact_ratio", group=group) for group in "ABC"] == approx([1, 0.875, 0.5])
    assert [finding(pack, "impact_ratio", group=group).status for group in "ABC"] == ["pass", "inconclusive", "fail"]
    assert value(pack, "shortfall", group="C") == approx(200)


def test_worked_equal_counts(public_data):
    pack = by_parity(public_data / "worked/equal-counts.csv", "gender")
    assert [measure(pack, "selected", group=group).value for group in "MF"] == [10, 10]
    assert value(pack, "impact_ratio", group="M") == approx(0.82)
    assert finding(pack, "impact_ratio", group="M").status == "inconclusive"
