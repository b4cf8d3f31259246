"""The model card, in the nine sections of Mitchell and others (2019)."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from reportgen.documents.evidence import declaration
from reportgen.judge.verdict import worst_first
from reportgen.results import Finding, Measure, Results, Section, Statement, Statements
from reportgen.text.words import capital, count, figure, in_sentence, interval, limit_text, quoted, series

THIN_GROUP = 300
THIN_OUTCOME = 50
CARD_KEYS = (
    *("owner", "developer", "licence", "purpose", "users", "out_of_scope", "affected_groups", "data_choice"),
    *("harm", "ethical_considerations", "caveats"),
)
_HEADLINE = ("accuracy", "precision", "recall", "roc_auc", "rmse", "mae", "r2")
_DEFAULTS = "Default limits"
_Ends = tuple[float | None, float | None]


def model_card(results: Results) -> Section:
    declared = partial(declaration, results)
    parts = {
        "Model details": [
            declared("Owner", "owner"),
            declared("Developer", "developer"),
            *_details(results),
            declared("Licence", "licence"),
        ],
        "Intended use": [
            declared("Purpose", "purpose"),
            declared("Users", "users"),
            declared("Out of scope", "out_of_scope"),
        ],
        "Factors": [declared("Groups affected", "affected_groups"), _factors(results)],
        "Metrics": list(_metrics(results)),
        "Evaluation data": [_table(results, "test", "Test table"), declared("Why these data", "data_choice")],
        "Training data": [_table(results, "train", "Training table")],
        "Quantitative analyses": list(_analyses(results)),
        "Ethical considerations": [
            declared("Who can be hurt", "harm"),
            declared("Risks considered", "ethical_considerations"),
        ],
        "Caveats and recommendations": [_known_gaps(results), declared("Other caveats", "caveats")],
    }
    blocks = tuple(Statements(tuple(items), title) for title, items in parts.items())
    return Section(id="model-card", chapter="card", title="Model card", blocks=blocks)


def _details(results: Results) -> Iterator[Statement]:
    subject, model = results.subject, results.subject.model
    yield Statement("Predicts", "derived", f"{subject.predicts}.", is_plain=True)
    if model is None:
        yield Statement("Type", "missing", "No model was given.", "model")
        return
    yield Statement(
        "Type", "measured", " ".join((model.kind + (f" ({model.library})." if model.library else "."), *model.notes))
    )
    if model.reproduces:
        yield Statement("Same as in use", "measured", model.reproduces, is_plain=True)
    names = series(model.features or (), most=60)
    if model.known_features:
        is_measured = model.library and model.inputs_basis != "declared"
        label = f"Inputs ({len(model.known_features):,})"
        yield Statement(label, "measured" if is_measured else "declared", f"{names}.", is_plain=True)
    elif model.features:
        text = f"The model does not name its inputs. It was given {names}, in that order. Are those its inputs?"
        yield Statement("Inputs", "missing", text, "model.features")
    else:
        yield Statement("Inputs", "missing", "Which columns does the model receive?", "model.features")
    if model.parameters:
        yield Statement(
            "Parameters", "measured", "; ".join(f"{name} = {value}" for name, value in model.parameters.items())
        )


def _factors(results: Results) -> Statement:
    protected, model = results.subject.protected, results.subject.model
    if not protected:
        return Statement("Groups compared", "missing", "By which attributes are people compared?", "protected")
    text = f"By {series(protected, most=12)}."
    if model and model.known_features:
        received = list(filter(results.subject.receives, protected))
        text += f" The model receives {series(received, most=12)}." if received else " None is an input of the model."
    return Statement("Groups compared", "measured", text, evidence="data")


def _metrics(results: Results) -> Iterator[Statement]:
    subject = results.subject
    yield Statement("Decision rule", "derived", f"{subject.rule}.", is_plain=True)
    if subject.favourable:
        yield Statement("Favourable decision", "declared", f"{subject.favourable}.", is_plain=True)
    else:
        yield Statement("Favourable decision", "missing", "Which decision is good for the person?", "data.favourable")
    limits: dict[str, dict[str, None]] = {"Limits at release": {}, "Limits in use": {}, _DEFAULTS: {}}
    for finding in results.findings:
        if finding.has_limit and (metric := results.metric_of(finding)):
            own, default = _whose_ends(results, finding)
            for label, ends in (
                ("Limits in use" if finding.dataset == "production" else "Limits at release", own),
                (_DEFAULTS, default),
            ):
                if ends != (None, None):
                    limits[label][f"{in_sentence(metric.title)} {limit_text(*ends, metric.unit)}"] = None
    for label, texts in limits.items():
        if texts:
            yield Statement(
                label, "derived" if label == _DEFAULTS else "declared", f"{capital('; '.join(texts))}.", is_plain=True
            )
    if not any(limits.values()):
        yield Statement("Limits", "missing", "What must the model achieve?", "checks.performance.limits")


def _whose_ends(results: Results, finding: Finding) -> tuple[_Ends, _Ends]:
    """The ends of a limit that someone set, and those that are the tool's own."""
    if finding.check == "monitoring":
        return (finding.min, finding.max), (None, None)
    checks = (each for each in results.checks if each.name in (finding.check, "fairness"))
    stated = [limit for each in checks for limit in each.options.get("limits", {}).get(finding.metric, ())]
    has_min = any(finding.min in (limit.get("min"), -limit.get("max", math.nan)) for limit in stated)
    has_max = any(finding.max == limit.get("max") for limit in stated)
    low, high = finding.min, finding.max
    return (low if has_min else None, high if has_max else None), (None if has_min else low, None if has_max else high)


def _table(results: Results, role: str, label: str) -> Statement:
    for table in results.subject.tables:
        if table.role == role:
            text = (
                f"{capital(table.name) if ' ' in table.name else table.name}: {count(table.rows, 'row')}, "
                f"{count(table.columns, 'column')}."
            )
            return Statement(label, "measured", text, evidence="sources")
    return Statement(label, "missing", "Which rows did the model learn from?", f"data.{role}")


def _quote(results: Results, measure: Measure) -> str:
    metric = results.metric_of(measure)
    assert metric is not None and measure.value is not None
    spread = "" if measure.low is None else f" ({interval(measure.low, measure.high, metric.unit)})"
    return f"{in_sentence(metric.title)} {figure(measure.value, metric.unit)}{spread}"


def _analyses(results: Results) -> Iterator[Statement]:
    found = [results.measure_by_id.get(f"performance/{metric}/test") for metric in _HEADLINE]
    if overall := [_quote(results, measure) for measure in found if measure and measure.value is not None]:
        yield Statement("Overall", "measured", f"{capital('; '.join(overall))}.", evidence="performance")
    else:
        yield Statement("Overall", "missing", "No measure of performance can be shown.", "data.target")
    if not any(m.check == "fairness" and m.value is not None for m in results.measures):
        yield Statement("By group", "missing", "No comparison between groups was made.", "protected")
        return
    compared = worst_first((f for f in results.findings if f.check == "fairness" and f.group is not None), results)
    for label, is_pair in (("By group", False), ("By pairs of attributes", True)):
        own = [f for f in compared if results.is_intersection(f) == is_pair]
        if own or not is_pair:
            yield Statement(label, "measured", _worst_of(own), evidence="fairness")


def _worst_of(findings: list[Finding]) -> str:
    if not findings:
        return "Groups were compared, but not judged against a limit."
    if findings[0].status == "pass":
        return "Every figure that was judged meets its limit."
    others = sum(finding.status != "pass" for finding in findings[1:])
    return findings[0].brief + f" It is one of {others + 1:,} open findings." * bool(others)


def _known_gaps(results: Results) -> Statement:
    thin = []
    for size in results.measures:
        if (size.check, size.metric, size.dataset) == ("data", "rows", "test") and size.group and size.value:
            base = results.measure_by_id.get(replace(size, metric="base_rate").spelling())
            rarer = min(base.value, 1 - base.value) * (base.n or 0) if base and base.value is not None else THIN_OUTCOME
            if size.value < THIN_GROUP or rarer < THIN_OUTCOME:
                thin.append(f"{size.attribute} {quoted(size.group)} ({count(size.value)})")
    small = f"The test sample is small, in people or in outcomes, for {series(thin)}, so figures there are uncertain."
    gaps = [small] if thin else []
    if idle := [in_sentence(check.title) for check in results.checks if check.state != "ran"]:
        gaps.append(f"Not assessed: {'; '.join(idle)}.")
    if results.subject.model and not results.subject.model.library:
        gaps.append("Only the model’s recorded output was examined.")
    if not any(table.role == "production" for table in results.subject.tables):
        gaps.append("Nothing here shows how the model behaves in use.")
    return Statement("Known gaps", "measured", " ".join(gaps) or "No small group or skipped check was found.")
