import io

import numpy as np
import pandas as pd
import pytest
from explaining import FEATURES, applicants, encoded
from pypdf import PdfReader
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from support import make_every_table_large
from typer.testing import CliRunner

from reportgen import InputError
from reportgen.cli import app
from reportgen.commands.explain import explain

PERSON = {"id": "A-7", "income": 38.0, "debts": 2, "job": "clerk", "noise": 0.0, "sex": "F"}


def people(**own):
    table = applicants().assign(id=lambda t: "P" + t.index.astype(str))
    return pd.concat([table, pd.DataFrame([{**PERSON, "y": 0, "amount": 0.0, "grade": 0, **own}])], ignore_index=True)


def rule(rows):
    """Approves from an income of 40, plus 5 for each debt."""
    return 1 / (1 + np.exp(-(rows.income - 40 - 5 * rows.debts) / 5))


def ask(table=None, function=rule, *, model=None, data=None, **more):
    spec = {
        "data": {"target": "y", "id": "id", "favourable": 1, "words": {"favourable": "approved"}, **(data or {})},
        "model": model or {"fitted": function, "features": FEATURES, "threshold": 0.5},
        "governance": {"contest_route": "Write to **us**."},
    }
    return explain(spec, test=people() if table is None else table, **{"id": "A-7", **more})


def changes(page):
    return {change.feature: change.value for change in page.changes}


def test_a_refusal_gives_its_reasons_in_the_specs_words():
    page = ask(columns={"income": {"name": "yearly income", "reason": "Income is low"}})
    assert (page.headline, page.is_favourable) == ("You were not approved", False)
    assert [(r.name, r.value, r.wording) for r in page.reasons] == [
        ("Yearly income", "38", "Income is low"),
        ("Debts", "2", None),
    ]
    assert "at 8.3%. The cut-off is 50.0%." in page.summary
    assert page.similar == "All 25 of the people most like you were not approved."


def test_wording_against_someone_is_not_used_in_their_favour():
    page = ask(people(income=90.0), columns={"income": {"reason": "Income is low"}})
    assert page.headline == "You were approved"
    assert (page.reasons[0].feature, page.reasons[0].wording) == ("income", None)
    assert changes(page)["income"] < 50


def test_the_change_is_the_smallest_that_works():
    assert changes(ask()) == {"income": 50}


@pytest.mark.parametrize(
    "how",
    [
        {"columns": {"income": {"change": "fixed"}}},
        {"columns": {"income": {"change": "down"}}},
        {"columns": {"income": {"special_category": True}}},
        {"columns": {"income": {"change": "any"}}, "protected": {"income": {"bins": [50]}}},
    ],
)
def test_what_cannot_change_is_never_changed(how):
    assert changes(ask(people(income=46.0, debts=3), **how)) == {"debts": 1}
    assert "found none" in ask(**how).changes_text


def test_an_undeclared_age_is_not_offered_as_a_choice():
    table = people().rename(columns={"income": "applicantAge"})
    page = ask(table, model={"fitted": lambda r: r.applicantAge / 100, "features": ["applicantAge"], "threshold": 0.5})
    assert not page.changes


def test_two_changes_are_found_where_no_one_is_enough():
    page = ask(function=lambda rows: 0.2 + 0.2 * (rows.job == "manager") + 0.2 * (rows.debts == 0))
    assert changes(page) == {"job": "manager", "debts": 0}


def test_a_value_that_nobody_in_the_persons_group_has_is_not_suggested():
    table = people()
    table.loc[(table.sex == "F") & (table.job == "manager"), "job"] = "none"

    def model(rows):
        return 0.1 + 0.8 * (rows.job == "manager")

    assert changes(ask(table, model)) == {"job": "manager"}
    assert not ask(table, model, protected=["sex"]).changes


def test_a_narrow_quirk_of_the_model_is_not_advice():
    page = ask(function=lambda rows: 0.1 + 0.8 * (rows.debts.isin([3]) | (rows.income >= 70)))
    assert changes(page) == {"income": 70}


@pytest.mark.parametrize("exact", [True, False])
def test_it_is_the_same_when_asked_twice_or_in_another_order(exact):
    table = people()
    core = LogisticRegression() if exact else RandomForestClassifier(5, random_state=0)
    model = {"fitted": encoded(core, StandardScaler()).fit(table[FEATURES], table.y)}
    pages = [ask(rows, model=model) for rows in (table, table, table.sample(frac=1, random_state=0))]
    assert pages[0].reasons
    assert pages[0].html() == pages[1].html() == pages[2].html()


@pytest.mark.parametrize(
    ("model", "checks"), [({"decision": "given"}, {}), ({}, {"oversight": {"final_decision": "given"}})]
)
def test_an_overridden_decision_is_not_passed_off_as_the_models(model, checks):
    table = people().assign(given=lambda t: (rule(t) >= 0.5).astype(int).mask(t.id == "A-7", 1))
    page = ask(table, model={"fitted": rule, "features": FEATURES, "threshold": 0.5, **model}, checks=checks)
    assert page.headline == "You were approved"
    assert "By the model alone, you would not have been approved" in page.summary
    assert any("recorded decision" in warning for warning in page.warnings)


@pytest.mark.parametrize(
    ("core", "data", "options"),
    [
        (LogisticRegression(), {"target": "y", "favourable": 0}, {}),
        (LogisticRegression(), {"target": "y", "favourable": None}, {"threshold": 0.7}),
        (LogisticRegression(), {"target": "grade", "favourable": [1, 2]}, {}),
        (LogisticRegression(), {"target": "grade", "favourable": None}, {}),
        (Ridge(), {"target": "amount", "favourable": "low"}, {"threshold": 0}),
        (Ridge(), {"target": "amount", "favourable": "high"}, {}),
        (
            LogisticRegression(),
            {"target": "y", "favourable": "yes"},
            {"decisions": {"no": {"below": 0.3}, "refer": {"below": 0.6}, "yes": {}}},
        ),
    ],
)
def test_low_income_is_the_reason_whichever_way_the_task_is_set(core, data, options):
    table = people(income=25.0, debts=1)
    model = encoded(core, StandardScaler()).fit(table[FEATURES], table[data["target"]])
    page = ask(table, model={"fitted": model, **options}, data=data, columns={"job": {"change": "fixed"}})
    assert page.reasons[0].feature == "income"
    assert changes(page)["income"] > 25


def test_people_are_found_by_numeric_id_or_by_row():
    table = people().assign(id=lambda t: t.index + 2**60)
    assert ask(table, id=str(2**60 + 600)).reasons[0].value == "38"
    assert ask(table, id=601, data={"id": None}).reference == "test row 601"
    assert ask(id=None, row=601).reference == "A-7"


@pytest.mark.parametrize(
    ("how", "message"),
    [
        ({"id": "nobody"}, "No row of the test table has id 'nobody'"),
        ({"id": None}, "either `--id` or `--row`"),
        ({"id": 0, "data": {"id": None}}, "rows 1 to 601"),
        ({"table": people(id="P1"), "id": "P1"}, "More than one row"),
        ({"production": people(income=1.0)}, "Choose one with `--table`"),
        ({"model": {"score": "noise", "threshold": 0}}, "needs a model that can be called"),
        ({"explain": {"decisions": {"maybe": "Hm"}}}, "not one of the decisions"),
        ({"formats": "docx"}, "Unknown format"),
    ],
)
def test_bad_input_names_its_fix(how, message):
    with pytest.raises(InputError, match=message):
        ask(**how)


def test_text_stays_text_and_an_id_cannot_leave_the_folder(tmp_path):
    name = "../<b>{{ 7*7 }}</b>"
    page = ask(people(id=name), id=name, out=tmp_path, formats="html", columns={"income": {"name": "<i>pay"}})
    (file,) = page.files
    assert file.parent == tmp_path
    assert "&lt;b&gt;{{ 7*7 }}" in file.read_text(encoding="utf-8")
    assert "<i>" not in page.html()


def test_a_different_page_is_not_overwritten_and_a_pack_is_left_alone(tmp_path):
    ask(out=tmp_path, formats="html")
    with pytest.raises(InputError, match="--overwrite"):
        ask(people(income=90.0), out=tmp_path, formats="html")
    for name in ("manifest.json", "results.json"):
        (tmp_path / name).write_text("{}")
    with pytest.raises(InputError, match="is inside the pack"):
        ask(out=tmp_path / "inner", formats="html")


def test_the_command_writes_one_page(tmp_path, caplog):
    people().to_csv(tmp_path / "people.csv", index=False)
    (tmp_path / "letters.py").write_text("def score(rows):\n    return rows.income / 100 - rows.debts / 99\n")
    (tmp_path / "spec.yaml").write_text(
        "title: Loans\nrelease: 1\ndata: {test: people.csv, target: y, id: id, favourable: 1}\n"
        "model: {call: 'letters:score', features: [income, debts], threshold: 0.5}\n"
        "explain: {decisions: {0: We cannot lend to you}}\n"
    )
    arguments = ["explain", str(tmp_path / "spec.yaml"), "--id", "A-7", "--trust", "--out", str(tmp_path / "out")]
    result = CliRunner().invoke(app, arguments)
    assert result.exit_code == 0
    assert "cannot say how to contest" in result.output
    (page,) = PdfReader(io.BytesIO((tmp_path / "out" / "explanation-A-7.pdf").read_bytes())).pages
    assert "We cannot lend to you" in page.extract_text()
    assert not [record for record in caplog.records if record.levelname in ("WARNING", "ERROR")]


def test_a_girl_in_third_class_on_the_titanic(public_data):
    table = pd.read_csv(public_data / "titanic3-deidentified.csv")
    encoder = make_column_transformer((OneHotEncoder(), ["sex", "pclass"]), remainder=SimpleImputer())
    model = make_pipeline(encoder, RandomForestClassifier(30, min_samples_leaf=5, random_state=0))
    model.fit(table[["pclass", "sex", "age", "sibsp", "parch"]], table.survived)
    (girl,) = table.query("pclass == 3 and sex == 'female' and age == 10 and sibsp == 5").index
    page = explain(
        test=table,
        model=model,
        data={"target": "survived", "favourable": 1, "words": {"favourable": "predicted to survive"}},
        protected={"sex": {}, "age": {"bins": [18]}},
        columns={
            "pclass": {"name": "ticket class", "values": {1: "first", 2: "second", 3: "third"}},
            "sibsp": {"name": "siblings aboard", "change": "fixed"},
            "parch": {"change": "fixed"},
        },
        id=girl + 1,
    )
    assert page.headline == "You were not predicted to survive"
    assert {(r.name, r.value) for r in page.reasons[:2]} == {("Ticket class", "third"), ("Siblings aboard", "5")}
    assert page.counter[0].value == "female"
    assert [(change.before, change.after in ("first", "second")) for change in page.changes] == [("third", True)]


def test_nobody_is_told_to_have_fewer_relatives():
    assert not changes(ask(columns={"debts": {"name": "siblings aboard"}, "income": {"change": "fixed"}}))


@pytest.mark.parametrize("kind", ["parquet", "csv"])
def test_a_large_table_gives_the_same_page(kind, tmp_path, monkeypatch):
    path = tmp_path / f"test.{kind}"
    getattr(people(), f"to_{kind}")(path, index=False)
    ways = [{}, {"id": None, "row": 601}, {"id": None, "row": 2}]
    small = [ask(str(path), protected=["sex"], **way) for way in ways]
    make_every_table_large(monkeypatch)
    assert [ask(str(path), protected=["sex"], **way) for way in ways] == small
    assert [page.reference for page in small] == ["A-7", "A-7", "P1"]
    with pytest.raises(InputError, match="No row"):
        ask(str(path), id="nobody")
