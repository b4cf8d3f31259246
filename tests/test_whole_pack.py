"""Promises that hold for every check in the registry, tested on whole builds."""

import io
import json
import re
import zipfile

import numpy as np
import pandas as pd
import pypdf
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import LinearSVC, LinearSVR

import reportgen
from reportgen import InputError
from reportgen.core.check import NAMES
from reportgen.core.registry import Registry
from reportgen.render.formats import FORMATS
from reportgen.results import Chart, Figure, Table

WORDS, NUMBERS = ["job", "sex"], ["income", "debts", "age"]
MODELS = {
    False: [LogisticRegression, LinearSVC, lambda: RandomForestClassifier(8, random_state=0)],
    True: [Ridge, lambda: LinearSVR(max_iter=20_000), lambda: RandomForestRegressor(8, random_state=0)],
}


def people(rng, rows, task, first_id=0):
    sex = rng.choice(["F", "M"], rows)
    table = pd.DataFrame(
        {
            "id": [f"MARKERID{number}" for number in range(first_id, first_id + rows)],
            "note": [f"MARKERTEXT {number} wrote this" for number in rng.integers(0, 10**9, rows)],
            "day": pd.Timestamp("2026-01-01") + pd.to_timedelta(rng.integers(0, 200, rows), "D"),
            "sex": sex,
            "race": rng.choice(["A", "B", "C"], rows, p=[0.6, 0.3, 0.1]),
            "job": rng.choice(["care", "office", "trade"], rows),
            "age": rng.integers(18, 80, rows),
            "income": rng.lognormal(10 + 0.3 * (sex == "M"), 0.5),
            "debts": rng.poisson(0.5, rows).astype(float),
            "w": rng.uniform(0.5, 2, rows),
            "desk": rng.choice(["north", "south"], rows),
        }
    )
    table.loc[:2, ["race", "job", "desk"]] = "MARKERRACE", "MARKERJOB", "MARKERDESK"
    table.loc[3, "income"] = 731942.865
    risk = np.log(table.income) - 10 - table.debts + rng.normal(0, 0.7, rows)
    outcome = {"binary": 1 * (risk > 0), "multiclass": np.array(["low", "mid", "top"])[np.digitize(risk, [-0.7, 0.3])]}
    return table.assign(y=outcome.get(task, risk))


def fitted(table, task, kind):
    numbers = make_pipeline(SimpleImputer(), StandardScaler())
    encoder = make_column_transformer((OneHotEncoder(handle_unknown="ignore"), WORDS), (numbers, NUMBERS))
    return make_pipeline(encoder, MODELS[task == "regression"][kind]()).fit(table[WORDS + NUMBERS], table.y)


def full_spec(rng, task, rows, kind):
    train, test, live = (people(rng, rows, task, first) for first in (0, 10**5, 10**6))
    model = fitted(train, task, kind)
    favourable = {"binary": 1, "multiclass": ["top"], "regression": "high"}[task]
    options = {
        "fairness": {"definition": "demographic_parity"},
        "reidentification": {"quasi_identifiers": ["age", "race", "job"], "sensitive": ["debts"]},
        "baseline": {"model": fitted(train[: rows // 2], task, 0)},
    }
    if task != "regression":
        live["final"] = np.where(rng.random(rows) < 0.1, live.y, model.predict(live[WORDS + NUMBERS]))
        options["oversight"] = {"final_decision": "final", "reviewer": "desk", "name_reviewers": True}
    data = {
        "train": train,
        "test": test,
        "production": live,
        "target": "y",
        "favourable": favourable,
        "id": "id",
        "time": "day",
    }
    return {
        "data": data,
        "model": model,
        "protected": {"sex": {}, "race": {}, "age": {"bins": [40]}},
        "columns": {"debts": {"change": "down"}, "job": {"change": "any"}},
        "checks": options,
    }


def text_of(path):
    content = path.read_bytes()
    if path.suffix == ".pdf":
        pdf = pypdf.PdfReader(path)
        attached = [part.decode() for parts in pdf.attachments.values() for part in parts]
        return "\n".join([*(page.extract_text() for page in pdf.pages), *attached, str(pdf.metadata)])
    if zipfile.is_zipfile(io.BytesIO(content)):
        with zipfile.ZipFile(path) as archive:
            return "\n".join(archive.read(name).decode(errors="ignore") for name in archive.namelist())
    return re.sub(r"base64,[\w+/=]+", "", content.decode())


def test_no_file_holds_an_id_free_text_a_rare_category_a_lone_value_or_a_path(tmp_path):
    spec = full_spec(np.random.default_rng(0), "binary", 700, 2)
    for role in ("train", "test", "production"):
        spec["data"][role].to_csv(tmp_path / f"{role}.csv", index=False)
        spec["data"][role] = {"path": str(tmp_path / f"{role}.csv"), "drop": {"id": ["MARKERID5", "MARKERID100005"]}}
    spec["data"]["shared"] = spec["data"]["test"]
    spec["checks"]["alternatives"] = {"refit": True}
    earlier = reportgen.build(spec, out=tmp_path / "earlier", formats="html")
    pack = reportgen.build(spec, previous=str(earlier.folder), out=tmp_path / "pack", formats=FORMATS)
    assert {check.name for check in pack.checks if check.state != "ran"} <= {
        "memorisation",
        "local_law_144",
        "feedback",
    }
    for path in pack.folder.iterdir():
        found = re.findall(
            rf"MARKER\w*|(?<![.\d])731,?94\d|{re.escape(tmp_path.name)}|site-packages", text_of(path), re.IGNORECASE
        )
        assert (path.name, found) == (path.name, [])
    claims = [*(s.text for each in pack.sections for s in each.answer), *(each.message for each in pack.findings)]
    assert not [text for text in claims if re.search(r"\b(is|are|was) (compliant|lawful|fair|anonymous)\b", text)]


def roughened(rng, spec):
    """Some of the things that real tables and specs do."""
    data = spec["data"]
    tables = [data[role] for role in ("train", "test", "production")]
    changes = [
        lambda: [table.__setitem__("income", table.income.mask(rng.random(len(table)) < 0.3)) for table in tables],
        lambda: [table.__setitem__("debts", 0.0) for table in tables],
        lambda: [table.__setitem__("sex", table.sex.mask(rng.random(len(table)) < 0.02)) for table in tables],
        lambda: [table.__setitem__("job", table.job.astype("category")) for table in tables],
        lambda: [table.__setitem__("y", table.y.mask(rng.random(len(table)) < 0.5)) for table in tables[1:]],
        lambda: data["test"].__setitem__("y", data["test"].y.iloc[0]),
        lambda: data["test"].__setitem__("sex", "F"),
        lambda: data["production"].__setitem__("day", data["production"].day.iloc[0]),
        lambda: data.update(production=data["production"].drop(columns=["y", "race"])),
        lambda: data.update(weight="w"),
        lambda: data.update(target=None),
        lambda: data.update(favourable=None),
        lambda: data.update(labelled="favourable_only"),
        lambda: data.update(train=None),
        lambda: data.update(test=data["test"][: rng.integers(1, 12)]),
        lambda: spec.update(protected={}),
        lambda: spec.update(min_people=int(rng.choice([1, 50]))),
        lambda: spec.update(model={"fitted": spec["model"].predict, "features": WORDS + NUMBERS}),
        lambda: spec.update(model=None),
    ]
    for index in sorted(rng.choice(len(changes), rng.integers(0, 5), replace=False)):
        changes[index]()
    return spec


def random_build(seed, folder):
    rng = np.random.default_rng(seed)
    task = ("binary", "multiclass", "regression")[seed % 3]
    spec = roughened(rng, full_spec(rng, task, int(rng.choice([60, 150, 500])), rng.integers(3)))
    spec["data"]["task"] = task
    return reportgen.build(spec, out=folder, formats="html")


def assert_sound(pack):
    assert [check.name for check in pack.checks if check.state == "crashed"] == []
    json.loads((pack.folder / "results.json").read_text(encoding="utf-8"), parse_constant=pytest.fail)
    assert pack.verdict in ("review", "fail")
    assert len({each.id for each in pack.findings}) == len(pack.findings)
    for each in pack.measures:
        if each.value is not None:
            assert each.low is None or each.low <= each.value <= (np.inf if each.high is None else each.high), each
            assert not 0 < each.n < pack.subject.min_people or pack.metric_of(each).headcount, each
    for each in pack.findings:
        figure = pack.measure_by_id.get(each.id)
        assert each.status != "pass" or figure.value is not None or figure.withheld
    for section in (section for section in pack.sections if section.check):
        assert section.question and section.cannot_show, section.id
        for block in section.blocks:
            if isinstance(block, Table):
                assert {len(row) for row in block.rows} <= {len(block.columns)}, block.title
                assert all(c.measure in pack.measure_by_id for row in block.rows for c in row if isinstance(c, Figure))
            assert not isinstance(block, Chart) or block.caption
    prose = re.sub(r"<style.*?</style>|<[^>]+>", " ", text_of(pack.folder / "pack.html"), flags=re.DOTALL)
    assert re.findall(r".{0,50}\b(?:nan|inf|None\)|np\.float64)\b.{0,30}", prose) == []


@pytest.mark.parametrize("seed", range(18))
def test_a_random_build_ends_in_a_sound_pack_or_a_clear_error(seed, tmp_path):
    try:
        pack = random_build(seed, tmp_path / "pack")
    except InputError as error:
        assert all(problem.message.rstrip("`").endswith((".", "?", "}")) for problem in error.problems)
        assert not list(tmp_path.iterdir())
    else:
        assert_sound(pack)


@pytest.mark.parametrize("name", NAMES)
def test_every_check_explains_its_options_and_metrics(name):
    check = Registry()[name]
    assert check.name == name
    assert check.options.__doc__
    assert all(field.description for field in check.options.model_fields.values())
    assert all(metric.title and metric.meaning.endswith(".") for metric in check.metrics.values())
