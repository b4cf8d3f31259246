"""Small builders and look-ups that many tests share."""

import numpy as np
import pandas as pd

import reportgen
from reportgen.core.check import NAMES
from reportgen.core.options import opened
from reportgen.io.tables.base import Limits
from reportgen.pipeline import load
from reportgen.record.manifest import now

DECLARED = dict.fromkeys(
    [
        "owner",
        "purpose",
        "decision",
        "harm",
        "label_meaning",
        "lawful_basis",
        "minimisation",
        "affected_groups",
        "explanation_route",
        "reidentification",
        "dpia",
        "monitoring_plan",
    ],
    "Stated.",
)


def run(checks, test, model=None, *, protected=(), data=None, out=False, formats=("html",), spec=None, **tables):
    """Build with only `checks` on: a name, or a mapping from names to options. No check may crash."""
    checks = {checks: {}} if isinstance(checks, str) else checks
    settings = {
        "data": {"test": test, **tables, **(data or {})},
        "protected": protected if isinstance(protected, dict) else list(protected),
        "checks": {**dict.fromkeys(NAMES, False), **checks},
        **({} if model is None else {"model": model}),
        **(spec or {}),
    }
    pack = reportgen.build(settings, out=out, formats=formats)
    assert not [check for check in pack.checks if check.state == "crashed"]
    return pack


def make_every_table_large(monkeypatch):
    monkeypatch.setattr("reportgen.io.tables.LIMITS", Limits(0, 0, 0))


def inputs_of(test, model, *, protected=(), data=None, **tables):
    """What the checks would be given."""
    spec = {"data": {"test": test, **tables, **(data or {})}, "model": model, "protected": protected or {}}
    with opened(spec) as (document, parsed):
        return load(document, parsed, now(), trust=True)


def _matching(items, metric, key):
    key = {"period": None, "feature": None, "label": None, "variant": None, "group": None, "segment": None, **key}
    return [each for each in items if each.metric == metric and all(getattr(each, k) == v for k, v in key.items())]


def measure(pack, metric, **key):
    """The one measure with this key. `dataset` defaults to test where there are several."""
    found = _matching(pack.measures, metric, key)
    (only,) = found if len(found) == 1 else [each for each in found if each.dataset == key.get("dataset", "test")]
    return only


def value(pack, metric, **key):
    return measure(pack, metric, **key).value


def finding(pack, metric, **key):
    (only,) = _matching(pack.findings, metric, key)
    return only


def selections(**groups):
    """A table of decisions from `group=(selected, people)`."""
    parts = [
        pd.DataFrame({"group": name, "selected": (np.arange(people) < selected).astype(int)})
        for name, (selected, people) in groups.items()
    ]
    return pd.concat(parts, ignore_index=True)


def scored(rows=2000, seed=0):
    """People in groups, with a calibrated score, an outcome and a weight."""
    rng = np.random.default_rng(seed)
    score = rng.beta(2, 3, rows).round(3)
    return pd.DataFrame(
        {
            "sex": rng.choice(["F", "M"], rows),
            "race": rng.choice(["A", "B", "C"], rows, p=[0.5, 0.3, 0.2]),
            "score": score,
            "y": (rng.random(rows) < score).astype(int),
            "w": rng.lognormal(0, 0.5, rows),
        }
    )
