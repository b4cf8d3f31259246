"""The checks that probe the model call a column what the spec calls it."""

import json
import re
from dataclasses import asdict

from explaining import applicants, encoded
from sklearn.linear_model import LogisticRegression
from support import run

CHECKS = {name: {} for name in ("proxies", "importance", "explanations", "individual_fairness", "robustness")}


def shown(names):
    table = applicants().assign(sex=lambda rows: (rows.income > 50).map({True: "M", False: "F"}))
    model = encoded(LogisticRegression()).fit(table[["income", "debts", "job"]], table.y)
    pack = run(
        {**CHECKS, "dependence": {"interactions": 2}},
        table,
        {"fitted": model},
        protected=["sex"],
        data={"target": "y", "favourable": 1, "words": {"positive": "repaid"}},
        spec={"columns": {column: {"name": name} for column, name in names.items()}},
    )
    text = json.dumps([asdict(each) for each in pack.sections if each.check], ensure_ascii=False)
    return re.sub(r'"\w+/\w+/test[^"]*"', "", text)


def test_no_raw_name_is_shown():
    text = shown({"income": "pay", "debts": "loans", "job": "work"})
    assert "“pay”" in text
    assert not re.findall(r"\b(?:income|debts|job)\b", text)
    assert "the predicted chance of the outcome “repaid”" in text


def test_two_columns_with_one_name_stay_apart():
    text = shown({"income": "money", "debts": "money"})
    assert "money (income)" in text
    assert "money (debts)" in text
