"""A worked example: synthetic lending data, a model, a spec and their pack."""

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
from reportgen.commands.demo.people import FEATURES, applicants, with_reviews
from reportgen.core.check import NAMES
from reportgen.errors import InputError
from reportgen.pipeline import Progress
from reportgen.record.pack import Pack

THRESHOLD = 0.2
_ADDRESS = re.compile(rb'(?<="__id__": )\d+|\d+(?=\.npy)')
_NEW_INPUTS = ("postcode_area", "phone_brand")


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
    try:
        spec = write_inputs(folder)
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}. Choose another folder with --out.") from None
    progress("Building the earlier release")
    _build_earlier_release(spec)
    return spec, build(spec, out=folder / "pack", progress=progress)
