"""Try a spec, its data and its model as a build would, and say how they were understood. Nothing is written."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from reportgen.pipeline import Progress, analyse, prepared
from reportgen.record.ledger import ledger_of
from reportgen.results import Subject
from reportgen.spec import Location
from reportgen.text.words import capital, count, series

if TYPE_CHECKING:
    from reportgen.data import Inputs


def check(spec: Location, *, trust: bool, policy: Location | None, progress: Progress) -> list[tuple[str, str]]:
    """Labelled lines. It refuses whatever a build would."""
    with prepared(spec, policy=policy, trust=trust) as job:
        if ledger := ledger_of(job.spec, job.document.folder):
            ledger.check(None)
        inputs, results, _ = analyse(job, progress, ledger)
        if job.templates:
            from reportgen.render.html import Pages

            pages = Pages(results, job.templates)
            for medium in ("screen", "print"):
                pages.html(medium)
    plugins = [("Plugin", f"{name}, from {each.source}") for name, each in job.plugins.items()]
    crashes = [("CRASHED", f"{c.title}, so a build would be held") for c in results.checks if c.state == "crashed"]
    return [*_understanding(inputs, results.subject), *plugins, *crashes]


def _understanding(inputs: Inputs, subject: Subject) -> Iterator[tuple[str, str]]:
    from reportgen.analysis.power import people_needed
    from reportgen.core.fairness import chosen_definition

    definition = chosen_definition(inputs.task, inputs.spec)
    for table in subject.tables:
        size = f"{count(table.rows, 'row')}, {count(table.columns, 'column')}"
        yield f"{capital(table.role)} table", f"{table.name}: {size}"
        yield from (
            ("", action + (f" ({count(removed, 'row')} removed)" if removed else "")) for action, removed in table.steps
        )
    yield "Task", f"{capital(subject.task)}. {subject.predicts}"
    yield "Model", subject.model.kind if subject.model else "None"
    yield from (("", note) for note in (subject.model.notes if subject.model else ()))
    yield "Decisions", subject.rule
    unstated = "Not stated, so selection rates cannot be compared. Set `data.favourable`."
    yield "Favourable", subject.favourable or unstated
    for attribute in inputs.attributes:
        groups = [group for group, _ in inputs.cells(inputs.test).split(attribute)]
        yield f"By {attribute.name}", series(f"{group.name} ({group.people:,})" for group in groups)
        yield from (("", note) for note in attribute.notes)
        if attribute.options.permitted:
            yield "", "Differences are declared to be permitted, so they are shown and not judged."
        elif needed := people_needed(inputs, len(groups)):
            short = series(group.name for group in groups if group.people < needed)
            yield (
                "",
                f"Groups that are treated alike need about {count(needed)} each to pass. "
                + (f"Too small: {short}." if short else "All have that."),
            )
    yield "Fairness", definition.title if definition else "No definition is chosen. Set `checks.fairness.definition`."
