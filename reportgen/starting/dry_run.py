"""Say how a spec, its data and its model were understood, without building anything."""

from collections.abc import Iterator

from reportgen.checks.fairness.definitions import chosen_definition
from reportgen.governance.subject import describe
from reportgen.inputs.bundle import Inputs
from reportgen.wording import capital, count, series


def understanding(inputs: Inputs) -> Iterator[tuple[str, str]]:
    subject = describe(inputs)
    definition = chosen_definition(inputs.task, getattr(inputs.spec.checks.get("fairness"), "definition", None))
    for table in subject.tables:
        yield (
            f"{capital(table.role)} table",
            f"{table.name}: {count(table.rows, 'row')}, {count(table.columns, 'column')}",
        )
        yield from (
            ("", action + (f" ({count(removed, 'row')} removed)" if removed else "")) for action, removed in table.steps
        )
    yield "Task", f"{capital(subject.task)}. {subject.predicts}"
    yield "Model", subject.model.kind if subject.model else "None"
    yield from (("", note) for note in (subject.model.notes if subject.model else ()))
    yield "Decisions", subject.rule
    yield (
        "Favourable",
        subject.favourable or "Not stated, so selection rates cannot be compared. Set `data.favourable`.",
    )
    for attribute in inputs.attributes:
        groups = [
            f"{group.name} ({group.rows:,})" for group, _ in inputs.tally(inputs.test, scores=False).split(attribute)
        ]
        yield f"By {attribute.name}", series(groups)
        yield from (("", note) for note in attribute.notes)
    yield "Fairness", definition.title if definition else "No definition is chosen. Set `checks.fairness.definition`."
