"""Do human reviewers really check the model, do they treat groups alike, and what comes of contests?"""

from dataclasses import replace
from typing import Self

from pydantic import model_validator

from reportgen.core.check import Check
from reportgen.core.metrics import GROUP_METRICS, derived_metric
from reportgen.results import Metric
from reportgen.spec import CheckOptions, Column

MOSTLY = 0.5


class OversightOptions(CheckOptions):
    """What human reviewers did with the model's decisions, and what came of contests, in the production table."""

    final_decision: Column | None = None
    """The column holding the decision after review, spelt as the model's decisions are. Blank where nobody reviewed."""
    reviewer: Column | None = None
    """The column that says who reviewed each case."""
    name_reviewers: bool = False
    """Print the `reviewer` column's values, where they are teams and not people. Otherwise reviewers are numbered."""
    contested: Column | None = None
    """The yes-or-no column that says whether the person contested the decision. Blank means no."""
    upheld: Column | None = None
    """The yes-or-no column that says whether the contest succeeded. Blank while it is open."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        for given, needed in (("reviewer", "final_decision"), ("upheld", "contested")):
            if getattr(self, given) and not getattr(self, needed):
                raise ValueError(f"`{given}` needs `{needed}` too")
        return self


_OVERRIDES, _FOLLOWING, _CONTESTS = ("overrides", "decisions"), ("following", "overrides", "errors"), ("contests",)
_DIRECTED = {
    "relief_rate": Metric(
        "Overrides for the person",
        "share",
        "Of the model’s unfavourable decisions that were reviewed, the share made favourable.",
        "lower",
        _OVERRIDES,
    ),
    "reversal_rate": Metric(
        "Overrides against the person",
        "share",
        "Of the model’s favourable decisions that were reviewed, the share made unfavourable.",
        "higher",
        _OVERRIDES,
    ),
}
COMPARED = {"relief_rate": "for", "reversal_rate": "against"}
_REVIEWS = ("reviews", "decisions")
_FINAL = ("final", "settled", *_OVERRIDES)
_SECOND_LOOKS = {
    "favourable_review_rate": Metric(
        "Favourable reviewed",
        "share",
        "The share of the model’s favourable decisions that were reviewed.",
        "higher",
        _REVIEWS,
    ),
    "unfavourable_review_rate": Metric(
        "Unfavourable reviewed",
        "share",
        "The share of the model’s unfavourable decisions that were reviewed.",
        "lower",
        _REVIEWS,
    ),
}
OF_REVIEWS, OF_CONTESTS = (*_SECOND_LOOKS, *COMPARED), ("upheld_rate", "open_rate")
OF_REFERRALS = ("referral_selection_rate", "unsettled_rate")
SCREENED = (*OF_REVIEWS, *OF_REFERRALS, "contest_rate", *OF_CONTESTS)


def _on_final_decisions(metric: Metric) -> Metric:
    """Beside the model's own figure, it would give back what reviewers did."""
    reveals = ("final_errors", *_FOLLOWING, *_FINAL) if "labels" in metric.reveals else _FINAL
    meaning = f"{metric.meaning} Here it is taken on the decisions that people got, after review."
    return replace(metric, meaning=meaning, reveals=reveals if metric.additive else ())


def _contrasts(name: str) -> dict[str, Metric]:
    what = name.replace("_", " ")
    return {
        f"{name}_gap": derived_metric(f"Gap in {what}", "points", f"One group’s {what} minus another’s.", "size"),
        f"{name}_ratio": derived_metric(f"Ratio of {what}s", "ratio", f"One group’s {what} divided by another’s."),
        f"{name}_rest_ratio": derived_metric(
            f"Ratio beside the {what}", "ratio", f"The ratio of two groups’ shares that the {what} does not count."
        ),
    }


METRICS = {
    **{name: _on_final_decisions(metric) for name, metric in GROUP_METRICS.items()},
    **{name: metric for each in SCREENED for name, metric in _contrasts(each).items()},
    **_SECOND_LOOKS,
    "people": GROUP_METRICS["people"],
    "review_rate": Metric(
        "Review rate", "share", "The share of decisions that someone reviewed.", "lower", _REVIEWS[:1]
    ),
    "override_rate": Metric(
        "Override rate", "share", "The share of reviewed decisions that the reviewer changed.", "lower", _OVERRIDES
    ),
    **_DIRECTED,
    **{
        f"{name}_gap": derived_metric(
            f"Gap in overrides {side} the person",
            "points",
            f"A group’s share of overrides {side} the person, minus the reference group’s.",
            "size",
        )
        for name, side in COMPARED.items()
    },
    "followed_when_wrong": Metric(
        "Share of errors followed",
        "share",
        "Of the reviewed decisions that the outcome proved wrong, the share left unchanged: automation bias.",
        "higher",
        _FOLLOWING,
    ),
    "followed_when_right": Metric(
        "Share of right decisions followed",
        "share",
        "Of the reviewed decisions that the outcome proved right, the share left unchanged.",
        "lower",
        _FOLLOWING,
    ),
    "review_shift": derived_metric(
        "Change in selection by review", "points", "The final selection rate minus the model’s.", "lower"
    ),
    "review_gain": derived_metric(
        "Change in accuracy by review",
        "points",
        "The balanced accuracy of the final decisions minus the model’s.",
        "lower",
    ),
    "review_markup": derived_metric(
        "Change in amounts by review", "ratio", "The mean final amount divided by the model’s."
    ),
    "part_rate": derived_metric(
        "Rate in one part", "share", "A rate of review or of contests in one period or segment."
    ),
    "referral_selection_rate": Metric(
        "Referrals settled favourably",
        "share",
        "Of the referrals settled, the share made favourable.",
        "lower",
        ("settled", *_REVIEWS),
    ),
    "unsettled_rate": Metric(
        "Referrals unsettled",
        "share",
        "Of the referrals, the share with no final decision.",
        "higher",
        ("unsettled", *_REVIEWS),
    ),
    "open_rate": Metric(
        "Share of contests open", "share", "Of the contests, the share not yet decided.", "higher", ("open", *_CONTESTS)
    ),
    "contests": Metric("Contests", "count", "The number of decisions that were contested.", "higher", _CONTESTS),
    "contest_rate": Metric(
        "Contest rate",
        "share",
        "The share of unfavourable decisions that were contested, or of all decisions if none is declared favourable.",
        "higher",
        (*_CONTESTS, "decisions"),
    ),
    "upheld_rate": Metric("Share of contests upheld", "share", "Of the contests decided, the share that succeeded."),
}
CHECK = Check("oversight", "Human oversight", "monitoring", METRICS, OversightOptions)
