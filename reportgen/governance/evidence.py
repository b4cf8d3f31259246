"""What a checklist item or a legal clause needs, and whether a pack has it."""

from collections import Counter

from reportgen.results import Results, Statement
from reportgen.spec.base import Options
from reportgen.spec.governance import Governance
from reportgen.wording import count, series


class Measured(Options):
    """Picks out measures by their key, or else a part of the record."""

    check: str | None = None
    metric: str | None = None
    dataset: str | None = None
    by_group: bool = False
    by_definition: bool = False
    """The check's chosen definition must have been judged."""
    model: bool = False
    table: str | None = None

    def is_in(self, results: Results) -> bool:
        if self.model:
            return results.subject.model is not None
        if self.table:
            return any(table.role == self.table for table in results.subject.tables)
        if self.by_definition:
            chosen = any(check.name == self.check and check.options.get("definition") for check in results.checks)
            return chosen and any(
                f.check == self.check and f.status in ("pass", "fail", "inconclusive") for f in results.findings
            )
        return any(
            measure.check == self.check
            and measure.value is not None
            and self.metric in (None, measure.metric)
            and self.dataset in (None, measure.dataset)
            and (measure.group is not None or not self.by_group)
            for measure in results.measures
        )

    @property
    def section(self) -> str:
        return self.check or ("model-card" if self.model else "sources")


class Need(Options):
    measured: Measured | None = None
    shows: str = ""
    """What the measurement shows, without a full stop."""
    spec_key: str | None = None
    """The key that would bring the measurement."""
    declared: str | None = None
    """A key of `governance`."""

    def statement(self, results: Results, label: str) -> Statement:
        if self.measured and self.measured.is_in(results):
            return Statement(
                label, "measured", f"{self.shows}{_outcome(results, self.measured)}.", evidence=self.measured.section
            )
        if self.declared:
            return declaration(results, label, self.declared)
        return Statement(
            label, "missing", f"Nothing shows this yet: {self.shows[:1].lower()}{self.shows[1:]}.", self.spec_key
        )


def declaration(results: Results, label: str, key: str) -> Statement:
    answer = results.declarations.get(key)
    if answer := answer.get("elsewhere") if isinstance(answer, dict) else answer:
        return Statement(label, "declared", str(answer))
    return Statement(label, "missing", Governance.model_fields[key].description or "", f"governance.{key}")


def _outcome(results: Results, measured: Measured) -> str:
    """Measured is not the same as met, so say what was found."""
    statuses = Counter[str](f.status for f in results.findings if f.check == measured.check and f.holds_release)
    nouns = {"fail": "broken limit", "concern": "concern", "inconclusive": "inconclusive result"}
    found = [count(statuses[status], noun) for status, noun in nouns.items() if statuses[status]]
    return f". That check found {series(found)}" if found else ""
