"""Describe what was audited, without anything that the pack may not reveal."""

from __future__ import annotations

from reportgen.data.inputs import Inputs
from reportgen.results import ModelRecord, Subject
from reportgen.text.words import capital, in_sentence, quoted, series


def describe(inputs: Inputs) -> Subject:
    task, spec = inputs.task, inputs.spec
    outcome = quoted(spec.data.target) if spec.data.target else "the outcome"
    predicts = {
        "binary": f"whether {outcome} is {quoted(task.classes[-1]) if task.classes else ''}",
        "multiclass": f"{outcome}, as one of {series(map(quoted, task.classes), 'or')}",
        "regression": f"{outcome}, as an amount",
    }[task.kind]
    are_classes = task.kind == "binary" and task.decisions == task.classes
    favourable = series(
        (quoted((task.class_words if are_classes else task.decisions)[code]) for code in task.cut.favourable or ()),
        "or",
    )
    if task.kind == "regression" and spec.data.favourable:
        favourable = f"A {spec.data.favourable[0].lower()} prediction"
    words = spec.data.words
    if task.kind == "binary" and words.positive:
        predicts = f"which people {words.positive}"
    if favourable and words.favourable:
        favourable = f"Being {words.favourable} ({'a prediction of ' * are_classes}{in_sentence(favourable)})"
    return Subject(
        task=task.kind,
        predicts=capital(predicts),
        rule=task.rule_text,
        favourable=favourable or None,
        protected=tuple(map(str, spec.protected)),
        model=_model(inputs),
        tables=(*(dataset.record for dataset in inputs.datasets.values()), *inputs.joined),
        seed=spec.seed,
        min_people=spec.min_people,
    )


def _model(inputs: Inputs) -> ModelRecord | None:
    options = inputs.spec.model
    if options is None:
        return None
    if inputs.audited is None:
        columns = filter(None, (options.score, *(options.scores or {}).values(), options.decision))
        kind = f"Not supplied; its output was read from {series(map(quoted, columns))}"
        features = tuple(options.features) if options.features else None
        return ModelRecord(kind=kind, features=features, inputs_basis="declared" if features else None)
    facts, unsteady = inputs.audited.model.facts, inputs.audited.unsteadiness
    return ModelRecord(
        kind=facts.kind,
        library=facts.library,
        file=facts.file,
        sha256=facts.sha256,
        features=inputs.features,
        parameters=dict(facts.parameters),
        notes=(*facts.notes, *([f"{unsteady.says}."] if unsteady else [])),
        inputs_basis=facts.inputs_basis,
        outputs_sha256=inputs.audited.outputs_sha256,
        runs_own_code=facts.runs_own_code,
        reproduces=inputs.audited.reproduces,
    )
