"""The monitoring check's metrics. Those that it shares with the performance and fairness checks keep their names."""

from dataclasses import replace

from reportgen.checks.data.metrics import METRICS as DATA
from reportgen.checks.fairness.metrics import BY_GROUP, WITH_GAP, WITH_RATIO
from reportgen.checks.fairness.metrics import METRICS as FAIRNESS
from reportgen.checks.performance.metrics import METRICS as PERFORMANCE
from reportgen.results import Metric
from reportgen.wording import in_sentence

_PSI = "by the population stability index (PSI). By convention, under 0.1 is little and over 0.25 is a lot."
_COMPARED = [name for name in BY_GROUP if name != "scoring_rate"]

# Each metric that compares a group with the reference group, and the figure that it compares.
COMPARES = {
    **{f"{name}_gap": name for name in _COMPARED if name in WITH_GAP},
    **{f"{name}_ratio": name for name in _COMPARED if name in WITH_RATIO},
    "standardised_bias_gap": "bias",
}
DRIFT = {
    "drift": Metric("Drift", "number", f"How far an input’s values have moved, {_PSI}", additive=False),
    "score_drift": Metric("Score drift", "number", f"How far the model’s output has moved, {_PSI}", additive=False),
    "mix_drift": Metric(
        "Drift in the group mix", "number", f"How far the groups’ shares have moved, {_PSI}", additive=False
    ),
}
WATCHABLE = {
    **DRIFT,
    "moved_share": Metric(
        "Share moved",
        "share",
        "The share of people whose value of an input would have to change band to undo its drift.",
        additive=False,
    ),
    "missing_share": replace(DATA["missing_share"], title="Blank share"),
    "new_category_share": Metric(
        "Share of new categories", "share", "The share of people with a category that the earlier tables never had."
    ),
    "people": FAIRNESS["people"],
    **{name: DATA[name] for name in ("label_coverage", "base_rate", "mean_outcome")},
    "recall": PERFORMANCE["recall"],
    **{name: FAIRNESS[name] for name in (*_COMPARED, "impact_ratio", *COMPARES)},
    "gap_widening": Metric(
        "Widening of the gap",
        "points",
        "How much the gap between a group and the reference group grew from the first period to the last, on a "
        "straight line through all of them. Below 0, it closed.",
        additive=False,
    ),
}
HEADLINES = ("selection_rate", "roc_auc", "accuracy", "rmse")

METRICS = {
    **WATCHABLE,
    "plan_items": Metric("Plan items", "count", "The number of things that the plan watches.", "lower", headcount=True),
    **{
        f"proposed_{name}": Metric(
            f"Proposed threshold on {in_sentence(WATCHABLE[name].title)}",
            WATCHABLE[name].unit,
            "A starting point for a monitoring plan, from the test data’s own variation. Nobody has adopted it.",
            additive=False,
        )
        for name in ("drift", "score_drift", "impact_ratio", *HEADLINES)
    },
    **{
        f"{name}_at_release": replace(
            WATCHABLE[name], title=f"{WATCHABLE[name].title} at release", meaning="The same figure in the test data."
        )
        for name in HEADLINES
    },
}
