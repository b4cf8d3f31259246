"""The same people, as another model decides them."""

from dataclasses import replace

import narwhals as nw

from reportgen.errors import InputError, Problem, SpecKey
from reportgen.inputs.bundle import Inputs
from reportgen.inputs.scoring import apply_model
from reportgen.inputs.tally import Tally
from reportgen.inputs.task import Task
from reportgen.inputs.written import written
from reportgen.spec.model import ModelOptions


def decided_by(options: ModelOptions, key: SpecKey, inputs: Inputs, sample: Tally) -> tuple[Tally, Task]:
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
        raise InputError(
            Problem("This model's classes differ from the audited model's, so they cannot be compared.", key)
        )
    groups = {name: frame[name] for name in inputs.spec.protected}
    return replace(inputs, spec=spec, task=task).people_in(scored.frame.to_native().assign(**groups), test.weight), task
