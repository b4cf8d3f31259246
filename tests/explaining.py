"""Tables and models that the tests of probes, importance and explanations share."""

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from reportgen.core.options import opened
from reportgen.pipeline import load
from reportgen.record.manifest import now

FEATURES = ["income", "debts", "job", "noise"]


def applicants(rows=600, seed=0):
    """Income helps, debts and having no job hurt, and noise and sex play no part."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(
        {
            "income": rng.normal(50, 15, rows).round(1),
            "debts": rng.poisson(1.2, rows),
            "job": rng.choice(["clerk", "manager", "none"], rows, p=[0.5, 0.3, 0.2]),
            "noise": rng.normal(size=rows),
            "sex": rng.choice(["F", "M"], rows),
        }
    )
    merit = (table.income - 45) / 6 - 0.8 * table.debts + table.job.map({"clerk": 0.5, "manager": 1.5, "none": -1})
    merit += rng.logistic(size=rows) / 2
    return table.assign(y=(merit > 0).astype(int), amount=merit, grade=np.digitize(merit, [-1, 2]))


def encoded(model, numbers="passthrough", **how):
    encoder = OneHotEncoder(handle_unknown="ignore")
    return make_pipeline(make_column_transformer((encoder, ["job"]), remainder=numbers, **how), model)


def inputs_of(table, model, target="y", **data):
    model = model if isinstance(model, dict) else {"fitted": model}
    with opened({"data": {"test": table, "target": target, **data}, "model": model}) as (document, spec):
        return load(document, spec, now(), trust=False)
