"""Load the model, give it the rows as it was trained to get them, and check what comes back."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import narwhals as nw
import pandas as pd

from reportgen.errors import InputError, Problem, listing
from reportgen.inputs import fidelity
from reportgen.inputs.bundle import Audited
from reportgen.inputs.dataset import GLIMPSE, Dataset
from reportgen.inputs.decisions import settle_task
from reportgen.inputs.labels import settle_classes, settle_kind
from reportgen.inputs.models import Model, load_model
from reportgen.inputs.models.reading import WrittenRows
from reportgen.inputs.models.steadiness import TRIAL_ROWS, seeded, unsteadiness
from reportgen.inputs.outputs import check_numbers, with_output
from reportgen.inputs.predictor import Predictor, RawOutput
from reportgen.inputs.task import Task
from reportgen.inputs.written import tidied, written
from reportgen.spec.root import Spec

_MOST_SPELLINGS = 2_000


def apply_model(
    spec: Spec, folder: Path, people: list[Dataset], trust: bool
) -> tuple[list[Dataset], Task, Predictor | None, Audited | None]:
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


def _examined(spec: Spec, people: Sequence[Dataset], predictor: Predictor) -> Audited:
    assert spec.model is not None
    model, test, recorded = predictor.model, people[0], spec.model.recorded
    unsteady = unsteadiness(model, test.sample(TRIAL_ROWS, 0))
    if recorded and unsteady:
        message = f"{unsteady.says}, so it cannot reproduce recorded scores. Audit those with `model.score`."
        raise InputError(Problem(message, ("model", "recorded")))
    if not recorded:
        fidelity.ask_about_booster(spec, people, predictor)
    reproduces = fidelity.reproduce(recorded, people, predictor) if recorded else None
    return Audited(model, unsteady, None if unsteady else fidelity.outputs_hash(test), reproduces)


def _load_model(spec: Spec, folder: Path, datasets: Sequence[Dataset], trust: bool) -> Model | None:
    options = spec.model
    if not options or not options.is_callable:
        return None
    data, test = spec.data, datasets[0]
    roles = [data.target, data.id, data.time, data.weight, *spec.protected]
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
            raise InputError(Problem(message, ("data", dataset.name)))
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
