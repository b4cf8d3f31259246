"""Have the earlier model decide the same people, and compare the two."""

from dataclasses import replace

import narwhals as nw
import numpy as np

from reportgen.analysis.outcomes import Figures
from reportgen.checks.baseline import BaselineOptions, report
from reportgen.core.result import CheckResult
from reportgen.data import Cells, Inputs, Task
from reportgen.data.predictions import apply_model
from reportgen.errors import InputError, NotAssessed, Problem, SpecKey
from reportgen.io.written import written
from reportgen.spec import ModelOptions
from reportgen.stats.estimates import mean, rate
from reportgen.stats.paired import auc_difference, rate_difference, rmse_difference

SHARP_FALL = 0.05


def run(result: CheckResult, inputs: Inputs, options: BaselineOptions) -> None:
    if options.model is None or inputs.spec.model is None:
        raise NotAssessed(report.NO_MODEL)
    new, cut = inputs.sample(inputs.test, options.rows), inputs.task.cut
    old, old_task = _decided_by(options.model, ("checks", "baseline", "model"), inputs, new)
    quality = [result.add(metric, e, label=label) for metric, label, e in _quality(inputs, new, old, old_task)]
    for each in result.find("roc_auc_change"):
        result.alert(each, report.ADVICE, min=-SHARP_FALL)
    switches = []
    if new.decision is not None and old.decision is not None and cut.favourable:
        selected = cut.is_favourable(new.decision), old_task.cut.is_favourable(old.decision)
        for group, inside in [(None, np.ones(len(new), bool)), *inputs.groups_in(new)]:
            now, before, weights = selected[0][inside], selected[1][inside], new.weights[inside]
            figures = {
                "gain_rate": rate(now & ~before, weights),
                "loss_rate": rate(before & ~now, weights),
                "selection_rate_change": rate_difference(now, before, weights),
            }
            switches.append([result.add(metric, estimate, group=group) for metric, estimate in figures.items()])
    if not result.measurements:
        raise NotAssessed(report.NOTHING_ALIKE)
    report.write(result, inputs, quality, switches, len(new))


def _decided_by(options: ModelOptions, key: SpecKey, inputs: Inputs, sample: Cells) -> tuple[Cells, Task]:
    """`sample` is of the test table, and `key` is the other model's place in the spec."""
    test, data = inputs.test, inputs.spec.data.model_copy(update={"task": inputs.task.kind})
    spec = inputs.spec.model_copy(update={"model": options, "data": data})
    frame = sample.frame
    kept = [written(name) for name in test.written_as if written(name) in frame]
    # The other model may want its own reading of the cells.
    tidy = frame[[*map(test.tidy, test.columns), *kept]].set_axis([*test.columns, *kept], axis=1)
    rows = replace(test, frame=nw.from_native(tidy), record=replace(test.record, rows=len(sample)))
    try:
        (scored,), task, _, _ = apply_model(spec, inputs.folder, [rows], inputs.trust)
    except InputError as error:
        raise InputError(
            *(Problem(p.message, (*key, *p.key[1:]) if p.key[:1] == ("model",) else key) for p in error.problems)
        ) from None
    if task.class_codes != inputs.task.class_codes:
        raise InputError("This model's classes differ from the audited model's, so they cannot be compared.", key=key)
    groups = {name: frame[name] for name in inputs.spec.protected}
    return replace(inputs, spec=spec, task=task).people_in(scored.frame.to_native().assign(**groups), test.weight), task


def _quality(inputs: Inputs, new: Cells, old: Cells, old_task: Task) -> Figures:
    task, new, old = inputs.task, new.labelled, old.labelled
    actual, weights = new.label, new.weights
    if actual is None or not len(new):
        return
    if new.score is not None and old.score is not None:
        if task.kind == "regression":
            yield "rmse_change", None, rmse_difference(new.score, old.score, actual, weights)
            yield "mae_change", None, mean(np.abs(new.score - actual) - np.abs(old.score - actual), weights)
            return
        for label, code in task.each_class:
            scores = [each if label is None else each[:, code] for each in (new.score, old.score)]
            yield "roc_auc_change", label, auc_difference(scores[0], scores[1], actual == code, weights)
    if new.decision is not None and old.decision is not None and not inputs.labels_are_selective:
        now, before = task.predicted(new.decision), old_task.predicted(old.decision)
        difference = rate_difference(now == actual, before == actual, weights)
        yield "accuracy_change", None, replace(difference, fewest=int((now != before).sum()) or None)
