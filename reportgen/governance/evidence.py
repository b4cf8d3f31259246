"""The two kinds of evidence for a clause, a measurement and a declaration, and whether a pack has them."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any

from reportgen.governance.facts import facts_of
from reportgen.results import Results, Statement
from reportgen.spec.answers import Question, long_date, questions_of
from reportgen.spec.frameworks import Fact, Measured, Need
from reportgen.spec.governance import Governance
from reportgen.wording import count, series

_QUOTED_SENTENCES = 2


@dataclass(frozen=True, eq=False)
class Case:
    """A pack's results beside its declarations."""

    results: Results
    governance: Governance

    @cached_property
    def today(self) -> date:
        return datetime.fromisoformat(self.results.created).date()

    @cached_property
    def facts(self) -> frozenset[Fact]:
        return facts_of(self.governance)

    @cached_property
    def _kinds(self) -> set[tuple[str, str, str | None, bool, bool]]:
        return {
            (each.check, each.metric, each.dataset, each.group is not None, each.value != 0)
            for each in self.results.measures
            if each.value is not None
        }

    def has(self, wanted: Measured) -> bool:
        results = self.results
        if wanted.model:
            return results.subject.model is not None
        if wanted.library:
            return bool(results.subject.model and results.subject.model.library)
        if wanted.table:
            return any(table.role == wanted.table for table in results.subject.tables)
        if wanted.by_definition:
            chosen = any(check.name == wanted.check and check.options.get("definition") for check in results.checks)
            return chosen and any(
                f.check == wanted.check and f.status in ("pass", "fail", "inconclusive") for f in results.findings
            )
        return any(
            check == wanted.check
            and (not wanted.metric or metric in wanted.metric)
            and wanted.dataset in (None, dataset)
            and (has_group or not wanted.by_group)
            and (is_nonzero or not wanted.nonzero)
            for check, metric, dataset, has_group, is_nonzero in self._kinds
        )


def measurement(case: Case, label: str, need: Need) -> Statement:
    wanted, results = need.measured, case.results
    assert wanted is not None
    if not case.has(wanted):
        reason = next((check.reason for check in results.checks if check.name == wanted.check), "")
        return Statement(label, "missing", f"Not measured. {reason}".strip(), None if reason else need.key_to_add)
    section = wanted.check or ("sources" if wanted.table else "model-card")
    answers = (each.answer for each in results.sections if need.quote and each.check == wanted.check)
    quoted = [sentence.text for sentence in next(answers, ())[:_QUOTED_SENTENCES]]
    found = "" if wanted.nonzero else _outcome(results, wanted)
    return Statement(label, "measured", " ".join(filter(None, (f"{need.shows}.", *quoted, found))), evidence=section)


def _outcome(results: Results, wanted: Measured) -> str:
    """Measured is not the same as met, so say what was found."""
    statuses = Counter[str](f.status for f in results.findings if f.check == wanted.check and f.holds_release)
    nouns = {"fail": "broken limit", "concern": "concern", "inconclusive": "inconclusive result"}
    found = [count(statuses[status], noun) for status, noun in nouns.items() if statuses[status]]
    return f"That check found {series(found)}." if found else ""


def answer_to(declarations: dict[str, Any], key: str) -> Any:
    """None where a dotted key has no answer."""
    found: Any = declarations
    for part in key.split("."):
        found = found.get(part) if isinstance(found, dict) else None
    return None if found == [] else found


def declaration(results: Results, label: str, key: str, question: Question | None = None) -> Statement:
    question = question or questions_of(Governance)[key]
    answer = answer_to(results.declarations, key)
    if answer is None:
        return Statement(label, "missing", question.text, f"governance.{key}")
    if question.kind is bool:
        text = f"{question.text} **{'Yes' if answer else 'No'}.**"
    elif question.kind is date:
        text = f"{long_date(date.fromisoformat(answer))}."
    elif question.choices:
        text = "; ".join(question.choices.words[name] for name in (answer if question.kind is list else [answer])) + "."
    else:
        text = str(answer)
    return Statement(label, "declared", text)
