"""Synthetic jobs of different shapes for the benchmarks. Each is written once and then reused."""

import json
from itertools import product

import duckdb
import joblib
import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from xgboost import XGBClassifier

SHAPES = {"small": (1_000, 10), "wide": (10_000, 300), "long": (500_000, 10)}
MODELS = {
    "linear": lambda: LogisticRegression(),
    "forest": lambda: RandomForestClassifier(100, max_depth=10, random_state=0, n_jobs=-1),
    "boosted": lambda: XGBClassifier(n_estimators=100, max_depth=5, random_state=0),
}
MODEL_JOBS = list(product(SHAPES, MODELS))
SPEC = {
    "title": "Benchmark",
    "release": "1",
    "protected": {"sex": {}, "race": {}, "age": {"bins": [25, 40, 60]}},
    "checks": {
        "fairness": {"definition": "demographic_parity"},
        "reidentification": {"quasi_identifiers": ["age", "sex", "race"], "sensitive": ["y"]},
    },
}


def _people(rng, rows, width):
    sex = rng.choice(["F", "M"], rows)
    numbers = {
        f"x{index}": rng.normal(0.5 * (sex == "F") * (index == 0), 1).round(3) for index in range(width * 4 // 5)
    }
    words = {f"c{index}": rng.choice(list("abcde"), rows) for index in range(width // 5)}
    risk = numbers["x0"] + numbers["x1"] * (words["c0"] == "a") + 0.5 * numbers["x2"] - 1
    others = {"race": rng.choice(list("ABC"), rows, p=[0.6, 0.3, 0.1]), "age": rng.integers(18, 80, rows)}
    return pd.DataFrame({**numbers, **words, "sex": sex, **others, "y": 1 * (rng.logistic(size=rows) < risk)})


def model_job(work, shape, model):
    job, rng = work / f"{shape}-{model}", np.random.default_rng(0)
    if not (job / "spec.yaml").exists():
        job.mkdir(parents=True, exist_ok=True)
        rows, width = SHAPES[shape]
        train, test = _people(rng, min(rows, 30_000), width), _people(rng, rows, width)
        numbers, words = (list(train.filter(regex=rf"^{letter}\d")) for letter in "xc")
        encoder = make_column_transformer((StandardScaler(), numbers), (OneHotEncoder(sparse_output=False), words))
        joblib.dump(make_pipeline(encoder, MODELS[model]()).fit(train[numbers + words], train.y), job / "model.joblib")
        train.to_parquet(job / "train.parquet")
        test.to_parquet(job / "test.parquet")
        data = {"train": "train.parquet", "test": "test.parquet", "target": "y", "favourable": 0}
        (job / "spec.yaml").write_text(json.dumps({**SPEC, "data": data, "model": "model.joblib"}))
    return job


def scored_job(work, rows, *, in_production=False):
    """Skewed scores, unique ids and 24 months of dates."""
    job = work / f"scored-{rows}{'-live' * in_production}"
    if not (job / "spec.yaml").exists():
        job.mkdir(parents=True, exist_ok=True)
        for name, size in (("big", rows), ("small", 20_000)):
            duckdb.sql(f"""
                SELECT *, (random() < score)::INT AS y FROM (
                    SELECT i AS id, DATE '2025-01-01' + (i % 730)::INT AS day, pow(random(), 3) AS score,
                        ['F', 'M'][1 + floor(random() * 2)::INT] AS sex,
                        ['A', 'A', 'A', 'B', 'C', 'D'][1 + floor(random() * 6)::INT] AS race,
                        18 + floor(random() * 60)::INT AS age
                    FROM range({size}) AS numbers(i))
            """).write_parquet(str(job / f"{name}.parquet"))
        tables = {"test": "small.parquet", "production": "big.parquet"} if in_production else {"test": "big.parquet"}
        data = {**tables, "target": "y", "favourable": 0, "id": "id", "time": "day"}
        (job / "spec.yaml").write_text(
            json.dumps({**SPEC, "data": data, "model": {"score": "score", "threshold": 0.3}})
        )
    return job
