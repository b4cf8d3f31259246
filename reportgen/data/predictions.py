"""Load the model, give it the rows as it was trained to get them, and check what comes back."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import narwhals as nw
import pandas as pd
import pyarrow as pa

from reportgen.data import fidelity
from reportgen.data.dataset import DECISION, GLIMPSE, SCORE, Dataset, N, check_numbers, refuse_blanks
from reportgen.data.inputs import AuditedModel
from reportgen.data.predictor import Predictor, RawOutput
from reportgen.data.task import Task
from reportgen.data.task_inference import settle_classes, settle_kind, settle_task
from reportgen.errors import InputError, listing
from reportgen.io.engines import derive, to_pandas, with_nan_for_none
from reportgen.io.models import load_model
from reportgen.io.models.base import Model
from reportgen.io.models.reading import WrittenRows
from reportgen.io.models.steadiness import TRIAL_ROWS, seeded, unsteadiness
from reportgen.io.written import tidied, written
from reportgen.spec import ModelOptions, Spec
from reportgen.text.values import match_key

_MOST_SPELLINGS = 2_000


def apply_model(
    spec: Spec, folder: Path, people: list[Dataset], trust: bool
) -> tuple[list[Dataset], Task, Predictor | None, AuditedModel | None]:
    """The tables with the model's output beside their rows, the task that this settles, and the model to probe."""
    with seeded(spec.seed):
        model = _load_model(spec, folder, people, trust)
        kind = settle_kind(spec, people, model)
        classes = [] if kind == "regression" else settle_classes(spec, people, model, kind)
        if kind == "regression" and spec.data.target:
            for dataset in people:
                if dataset.has(spec.data.target):
                    check_numbers(dataset, spec.data.target, ("data", "target"), blanks=True)
        raw = RawOutput(model, kind, classes) if model else None
        people = [_as_written(dataset, model) if model else dataset for dataset in people]
        if spec.model:
            people = [with_output(dataset, spec.model, classes, raw) for dataset in people]
        task = settle_task(spec, kind, classes, people, model)
        if raw is None:
            return people, task, None, None
        predictor = Predictor(raw, task)
        audited = _examined(spec, people, predictor)
    return people, task, None if audited.unsteadiness else predictor, audited


def _examined(spec: Spec, people: Sequence[Dataset], predictor: Predictor) -> AuditedModel:
    assert spec.model is not None
    model, test, recorded = predictor.model, people[0], spec.model.recorded
    unsteady = unsteadiness(model, test.sample(TRIAL_ROWS, 0))
    if recorded and unsteady:
        message = f"{unsteady.says}, so it cannot reproduce recorded scores. Audit those with `model.score`."
        raise InputError(message, key=("model", "recorded"))
    if not recorded:
        fidelity.ask_about_booster(spec, people, predictor)
    reproduces = fidelity.reproduce(recorded, people, predictor) if recorded else None
    return AuditedModel(model, unsteady, None if unsteady else fidelity.outputs_hash(test), reproduces)


def _load_model(spec: Spec, folder: Path, datasets: Sequence[Dataset], trust: bool) -> Model | None:
    options = spec.model
    if not options or not options.is_callable:
        return None
    data, test = spec.data, datasets[0]
    roles: list[str | None] = [*data.roles, *spec.protected]
    roles += [options.decision, options.recorded, options.margin_column]
    model = load_model(
        options,
        folder,
        test.glimpse(),
        trust=trust,
        not_inputs=[name for name in roles if name],
        written=list(_written_rows(datasets)),
    )
    for dataset in datasets[1:]:
        lacking = [name for name in model.features if not dataset.has(name)]
        if lacking and not dataset.has(options.decision):
            message = f"The model needs {listing(lacking)}, which this table lacks. Add or `rename` the columns."
            raise InputError(message, key=("data", dataset.name))
    return model


def _written_rows(datasets: Sequence[Dataset]) -> Iterator[WrittenRows]:
    seen = set[str]()
    for dataset in datasets:
        if new := [name for name in dataset.written_as if name not in seen]:
            columns = [written(name) if dataset.has(written(name)) else name for name in new]
            firsts = [dataset.first_with_each(name, _MOST_SPELLINGS) for name in columns if dataset.rows > GLIMPSE]
            yield WrittenRows(pd.concat([*firsts, dataset.sample(GLIMPSE, 0)], ignore_index=True), dataset.written_as)
        seen.update(new)


def _as_written(dataset: Dataset, model: Model) -> Dataset:
    """The checks then try the very values that the model takes."""
    names = [name for name in model.written_as if dataset.has(written(name))]
    if not names:
        return dataset
    swapped = {name: nw.col(written(name)) for name in names} | {tidied(name): nw.col(name) for name in names}
    return replace(dataset, frame=dataset.frame.with_columns(**swapped))


def with_output(dataset: Dataset, options: ModelOptions, classes: Sequence[str], raw: RawOutput | None) -> Dataset:
    """A table that lacks the model's inputs or output columns is left as it is."""
    if options.decision and dataset.has(options.decision):
        counts = dataset.distinct(options.decision)
        is_blank = counts[options.decision].isna() | (counts[options.decision].astype(str).str.strip() == "")
        refuse_blanks(dataset, options.decision, int(counts[N][is_blank].sum()), ("model", "decision"))
    if raw:
        return _scored(dataset, options, raw) if dataset.has(*raw.model.features) else dataset
    sources = {SCORE: options.score} if options.score else {}
    if options.scores:
        given = {match_key(name): column for name, column in options.scores.items()}
        if unscored := [name for name in classes if match_key(name) not in given]:
            raise InputError(f"No score column is given for {listing(unscored)}.", key=("model", "scores"))
        sources = {f"{SCORE}{code}": given[match_key(name)] for code, name in enumerate(classes)}
    if not sources or not dataset.has(*sources.values()):
        return dataset
    for column in sources.values():
        check_numbers(dataset, column, ("model", "score" if options.score else "scores"))
    scores = {name: nw.col(column).cast(nw.Float64) for name, column in sources.items()}
    return replace(dataset, frame=dataset.frame.with_columns(**scores))


def _scored(dataset: Dataset, options: ModelOptions, raw: RawOutput) -> Dataset:
    has_rule = options.threshold is not None or bool(options.decisions)
    if has_rule and not raw.model.score:
        raise InputError("This model gives labels and no score, so it cannot take a cut-off.", key=("model",))
    add = partial(_output_columns, raw, not has_rule and options.positive_decisions is None)
    frame = dataset.frame
    if isinstance(frame, nw.DataFrame):
        return replace(dataset, frame=nw.from_native(frame.to_native().assign(**add(frame.to_native()))))
    return replace(dataset, frame=derive(frame, raw.model.features, partial(_for_part, add, dataset.is_text)))


def _output_columns(raw: RawOutput, decide: bool, rows: pd.DataFrame) -> dict[str, Any]:
    scores, own = raw(rows, decide=decide)
    columns: dict[str, Any] = {} if own is None else {DECISION: own}
    if scores is not None and scores.ndim == 2:
        columns |= {f"{SCORE}{code}": column for code, column in enumerate(scores.T)}
    elif scores is not None:
        columns[SCORE] = scores
    return columns


def _for_part(add: Callable[[pd.DataFrame], dict[str, Any]], is_text: bool, part: pa.Table) -> pa.Table:
    """On Spark, this runs on the executors."""
    return pa.table(add(with_nan_for_none(to_pandas(part)) if is_text else to_pandas(part)))
