"""A worked example: synthetic lending data, a model, a spec and their pack.

The loan applicants are synthetic, with problems planted for the pack to find:

- Postcode area follows ethnicity, and the recorded defaults are harsher in two areas, so the model learns a proxy.
- Job sector follows sex. Phone brand predicts nothing.
- Young applicants are under-represented against the declared population.
- An extract for sharing has unique people in it, and a generator of test data copies some training rows.
- In production, debts jump from September. In the two areas they also climb all year, which widens the gap.
- One reviewer always agrees with the model.
"""

import io
import itertools
import re
import shutil
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import skops.io
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from reportgen.commands.build import build
from reportgen.core.check import NAMES
from reportgen.errors import InputError, refusing_os_errors
from reportgen.pipeline import Progress
from reportgen.record.pack import Pack

FEATURES = [
    "income",
    "loan_amount",
    "debt_to_income",
    "missed_payments",
    "credit_history_years",
    "employment",
    "job_sector",
    "postcode_area",
    "phone_brand",
]
_AREAS = ["North", "West", "Centre", "South", "East", "Docks"]
_AREAS_BY_ETHNICITY = {
    "White": [0.28, 0.26, 0.18, 0.18, 0.06, 0.04],
    "Asian": [0.18, 0.20, 0.28, 0.20, 0.09, 0.05],
    "Black": [0.05, 0.06, 0.12, 0.12, 0.33, 0.32],
}
_SECTORS = ["Care", "Education", "Retail", "Office", "Transport", "Building"]
_SECTORS_BY_SEX = {"Female": [0.27, 0.24, 0.2, 0.22, 0.04, 0.03], "Male": [0.04, 0.08, 0.16, 0.24, 0.22, 0.26]}
THRESHOLD = 0.2
_ADDRESS = re.compile(rb'(?<="__id__": )\d+|\d+(?=\.npy)')
_NEW_INPUTS = ("postcode_area", "phone_brand")


def _given(rng: np.random.Generator, keys: pd.Series, values: list[str], chances: dict[str, list[float]]) -> pd.Series:
    drawn = {key: rng.choice(values, len(keys), p=shares) for key, shares in chances.items()}
    return pd.Series(np.select([keys == key for key in drawn], list(drawn.values()), ""))


def applicants(rng: np.random.Generator, count: int, first_id: int, start: str, days: int) -> pd.DataFrame:
    dates = pd.Timestamp(start) + pd.to_timedelta(np.sort(rng.integers(0, days, count)), unit="D")
    sex = pd.Series(rng.choice(list(_SECTORS_BY_SEX), count))
    ethnicity = pd.Series(rng.choice(list(_AREAS_BY_ETHNICITY), count, p=[0.66, 0.18, 0.16]))
    age = np.minimum(19 + rng.gamma(3.2, 7.5, count), 79).astype(int)
    income = np.round(rng.lognormal(10.3 + 0.08 * (sex == "Male") + 0.003 * (age - 40), 0.4), -2).astype(int)
    people = pd.DataFrame(
        {
            "customer_id": [f"C{number:06d}" for number in range(first_id, first_id + count)],
            "decided_at": dates,
            "sex": sex,
            "ethnicity": ethnicity,
            "age": age,
            "income": income,
            "loan_amount": np.round(rng.lognormal(8.8, 0.55, count), -2).astype(int),
            "debt_to_income": np.round(rng.beta(2.2, 6, count), 2),
            "missed_payments": rng.negative_binomial(1, 0.66, count),
            "credit_history_years": np.minimum(age - 18, rng.gamma(2.5, 4, count)).astype(int),
            "employment": rng.choice(["Salaried", "Self-employed", "Temporary"], count, p=[0.7, 0.17, 0.13]),
            "job_sector": _given(rng, sex, _SECTORS, _SECTORS_BY_SEX),
            "postcode_area": _given(rng, ethnicity, _AREAS, _AREAS_BY_ETHNICITY),
            "phone_brand": rng.choice(["Alder", "Birch", "Cedar"], count),
        }
    )
    is_harsh = people["postcode_area"].isin(["East", "Docks"])
    years_live = np.maximum((dates - pd.Timestamp("2026-01-01")).days / 365, 0)
    squeeze = 0.08 * (dates >= "2026-09-01") + 0.25 * years_live.to_numpy() * is_harsh
    people["debt_to_income"] = np.round(people["debt_to_income"] + squeeze, 2)
    risk = (
        -2.75
        + 5.0 * (people["debt_to_income"] - 0.27)
        + 0.65 * people["missed_payments"]
        + 0.9 * np.log(people["loan_amount"] / income * 4.5)
        - 0.025 * (people["credit_history_years"] - 9)
        + 0.6 * (people["employment"] == "Temporary")
        + 1.35 * is_harsh
    )
    return people.assign(defaulted=(rng.random(count) < 1 / (1 + np.exp(-risk))).astype(int))


def with_reviews(rng: np.random.Generator, people: pd.DataFrame, refused: np.ndarray) -> pd.DataFrame:
    """Reviewers' final decisions, contests, and outcomes that are still unknown for the last quarter."""
    count = len(people)
    reviewer = rng.choice(["Desk A", "Desk B", "Desk C", "Desk D"], count)
    is_wrong = refused != people["defaulted"]
    overridden = (reviewer != "Desk D") & (rng.random(count) < np.where(is_wrong, 0.22, 0.03))
    final = refused ^ overridden
    contested = final & (rng.random(count) < 0.12)
    upheld = contested & (rng.random(count) < np.where(people["defaulted"] == 0, 0.35, 0.05))
    return people.assign(
        defaulted=people["defaulted"].where(people["decided_at"] < "2026-10-01").astype("Int64"),
        reviewer=reviewer,
        final_decision=final.astype(int),
        contested=contested.astype(int),
        upheld=upheld.astype(int),
    )


def _fit(train: pd.DataFrame, features: list[str]) -> Pipeline:
    numbers = list(train[features].select_dtypes("number"))
    words = [name for name in features if name not in numbers]
    encoder = make_column_transformer(
        (StandardScaler(), numbers), (OneHotEncoder(handle_unknown="ignore", sparse_output=False), words)
    )
    return make_pipeline(encoder, LogisticRegression()).fit(train[features], train["defaulted"])


def _save(model: Pipeline, path: Path) -> None:
    """skops names each part by its memory address. Numbering them instead lets the demo repeat byte for byte."""
    numbers: dict[bytes, bytes] = {}

    def renumbered(text: bytes) -> bytes:
        return _ADDRESS.sub(lambda found: numbers.setdefault(found[0], b"%d" % (len(numbers) + 1)), text)

    with zipfile.ZipFile(io.BytesIO(skops.io.dumps(model))) as saved, zipfile.ZipFile(path, "w") as copy:
        copy.writestr(zipfile.ZipInfo("schema.json"), renumbered(saved.read("schema.json")))
        for name in (name for name in saved.namelist() if name != "schema.json"):
            copy.writestr(zipfile.ZipInfo(renumbered(name.encode()).decode()), saved.read(name))


def write_inputs(folder: Path) -> Path:
    """Write the tables, the model and the spec, and return the spec's path."""
    rng = np.random.default_rng(7)
    train = applicants(rng, 12_000, 0, "2023-01-01", 730)
    test = applicants(rng, 8_000, 100_000, "2025-01-01", 365)
    production = applicants(rng, 18_000, 200_000, "2026-01-01", 365)
    model = _fit(train, FEATURES)
    production = with_reviews(rng, production, model.predict_proba(production[FEATURES])[:, 1] >= THRESHOLD)
    folder.mkdir(parents=True, exist_ok=True)
    shared = test[["postcode_area", "age", "sex", "job_sector", "defaulted"]][:3_000]
    generated = pd.concat([applicants(rng, 950, 0, "2023-01-01", 730), train.sample(50, random_state=0)])[FEATURES]
    tables = {"train": train, "test": test, "production": production, "shared": shared, "generated": generated}
    for name, table in tables.items():
        table.to_csv(folder / f"{name}.csv", index=False)
    _save(model, folder / "model.skops")
    _save(_fit(train, [name for name in FEATURES if name not in _NEW_INPUTS]), folder / "model-2.2.0.skops")
    for name in ("declarations.yaml", "spec.yaml"):
        shutil.copyfile(Path(__file__).with_name(name), folder / name)
    return folder / "spec.yaml"


def _build_earlier_release(spec: Path) -> None:
    """Release 2.2.0 had fewer inputs, and a stricter limit that 2.3.0 quietly loosened."""
    kept = {
        "data": {},
        "performance": {"limits": {"roc_auc": {"min": 0.76}}},
        "fairness": {"definition": "demographic_parity"},
    }
    build(
        spec,
        release="2.2.0",
        stage="release",
        previous=None,
        data={"production": None, "shared": None},
        model={"path": "model-2.2.0.skops"},
        checks=dict.fromkeys(NAMES, False) | kept,
        out=spec.with_name("previous"),
        formats="html",
    )


def make_demo(folder: Path | None, progress: Progress) -> tuple[Path, Pack]:
    if folder is None:
        names = itertools.chain(["reportgen-demo"], (f"reportgen-demo-{number}" for number in itertools.count(2)))
        folder = next(Path(name) for name in names if not Path(name).exists())
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} is not an empty folder. Choose a new or empty one with --out.")
    progress("Making sample data and a model")
    with refusing_os_errors(f"Cannot write to {folder}", "Choose another folder with --out."):
        spec = write_inputs(folder)
    progress("Building the earlier release")
    _build_earlier_release(spec)
    return spec, build(spec, out=folder / "pack", progress=progress)
