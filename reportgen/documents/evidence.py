"""The two kinds of evidence for a clause, a measurement and a declaration, and whether a pack has them."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime
from functools import cached_property
from typing import Any, Literal, TypeVar

from reportgen.documents.ai_act import chosen, fria, listed_uses, tier_of
from reportgen.judge.verdict import worst_first
from reportgen.results import Results, Statement, Table
from reportgen.spec import Governance
from reportgen.spec.answers import NONE, Question, questions_of
from reportgen.spec.dpia import Criteria, Dpia, Triggers
from reportgen.spec.frameworks import Conditional, Fact, Measured, Need
from reportgen.text.deferrals import denies, puts_off, still_open
from reportgen.text.words import count, long_date, series

_QUOTED_SENTENCES = 2
_NOUNS = {"fail": "broken limit", "concern": "concern", "inconclusive": "inconclusive result"}

_Conditional = TypeVar("_Conditional", bound=Conditional)
_CLAUSES = {
    "automated_evaluation": "Article 35(3)(a)",
    "special_data_at_scale": "Article 35(3)(b)",
    "public_monitoring": "Article 35(3)(c)",
    "national_list": "Article 35(4)",
}
_ANSWERS = {True: "Yes", False: "No", None: "Not answered"}
# Questions that ask for something to exist, so that "none" does not answer them.
_NEEDS_SOMETHING = {
    *("owner", "purpose", "decision", "harm", "label_meaning", "lawful_basis", "minimisation", "affected_groups"),
    *("explanation_route", "reidentification", "monitoring_plan", "group_monitoring", "defect_policy", "contest_route"),
    *("contest_review", "lineage", "rollback", "retraining_policy", "independent_review", "dpia.elsewhere"),
}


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
    def _kinds(self) -> set[tuple[str, str, str | None, bool]]:
        return {
            (each.check, each.metric, each.dataset, each.group is not None)
            for each in self.results.measures
            if each.value is not None
        }

    def has(self, wanted: Measured) -> bool:
        results = self.results
        if wanted.plan:
            return any((m.check, m.metric) == ("monitoring", "plan_items") and m.value for m in results.measures)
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
            for check, metric, dataset, has_group in self._kinds
        )


def measurement(case: Case, label: str, need: Need) -> Statement:
    wanted, results = need.measured, case.results
    assert wanted is not None
    if not case.has(wanted):
        reason = next((check.reason for check in results.checks if check.name == wanted.check), "")
        return Statement(label, "missing", f"Not measured. {reason}".strip(), None if reason else need.key_to_add)
    if wanted.plan:
        return Statement(label, "declared", f"{need.shows}.", evidence="monitoring-plan", is_plain=True)
    section = wanted.check or ("sources" if wanted.table else "model-card")
    # Measured is not the same as met, so say what was found.
    own = worst_first((f for f in results.findings if f.check == wanted.check and f.holds_release), results)
    own = [finding for finding in own if finding.status in _NOUNS]
    statuses = Counter[str](finding.status for finding in own)
    texts = [f"{need.shows}."]
    if own:
        texts.append(f"That check found {series(count(n, _NOUNS[status]) for status, n in statuses.items())}.")
        texts += [own[0].brief] if need.quote else []
    elif need.quote:
        answer = next((each.answer for each in results.sections if each.check == wanted.check), ())
        texts += [sentence.text for sentence in answer[:_QUOTED_SENTENCES]]
    return Statement(label, "measured", " ".join(texts), evidence=section)


def answer_to(declarations: dict[str, Any], key: str) -> Any:
    """None where a dotted key has no answer."""
    found: Any = declarations
    for part in key.split("."):
        found = found.get(part) if isinstance(found, dict) else None
    return None if found == [] else found


def is_open(key: str, answer: object) -> bool:
    """Whether an answer is absent, put off, or says that what is asked for does not exist."""
    if not isinstance(answer, str):
        return answer in (None, [])
    is_waiver = key == "dpia.elsewhere" and says_no_dpia_is_needed(answer)
    return puts_off(answer) or (key in _NEEDS_SOMETHING and denies(answer) and not is_waiver)


def says_no_dpia_is_needed(answer: str) -> bool:
    return bool(re.search(r"\b(?:no|none|not)\b[\w ]{0,20}\b(?:needed|required|necessary)\b", answer, re.IGNORECASE))


def declaration(results: Results, label: str, key: str, question: Question | None = None) -> Statement:
    question = question or questions_of(Governance)[key]
    answer = answer_to(results.declarations, key)
    if answer is None:
        return Statement(label, "missing", question.text, f"governance.{key}")
    if question.kind is str and not question.choices and is_open(key, answer):
        return Statement(label, "missing", still_open(question.text, answer), f"governance.{key}")
    if question.kind is bool:
        text = f"{question.text} **{'Yes' if answer else 'No'}.**"
    elif question.kind is date:
        text = f"{long_date(date.fromisoformat(answer))}."
    elif question.choices:
        text = "; ".join(question.choices.words[name] for name in (answer if question.kind is list else [answer])) + "."
    else:
        text = str(answer)
    return Statement(label, "declared", text)


def facts_of(governance: Governance) -> frozenset[Fact]:
    dpia, ai_act = governance.dpia, governance.ai_act
    is_rated = any(risk.model_fields_set for risk in dpia.risks.values())
    screening, is_begun = screen(dpia), bool(dpia.sign_off.decision or dpia.completed or is_rated)
    facts: dict[Fact, object] = {
        "eu": not dpia.law or "eu" in dpia.law,
        "uk": not dpia.law or "uk" in dpia.law,
        "legitimate_interests": "legitimate_interests" in (dpia.article_6 or ()),
        "special_data": dpia.has_special_data,
        "no_special_data": dpia.special_category_data is False and not dpia.has_special_data,
        "human_decides": dpia.solely_automated is False,
        "solely_automated": dpia.solely_automated,
        "dpia_optional": screening.may_be_waived and not is_begun,
        "no_dpia_needed": screening.outcome == "not_needed" and not is_begun,
        "high_residual_risk": any(risk.residual == "high" for risk in dpia.risks.values()),
        "credit": "creditworthiness" in chosen(ai_act.annex_iii),
        "annex_iii": listed_uses(governance),
        "exemption_claimed": ai_act.exemption not in (None, NONE),
        "high_risk": tier_of(governance).is_high_risk,
        "fria_owed": fria(governance)[0],
    }
    return frozenset(name for name, holds in facts.items() if holds)


def applying(clauses: Iterable[_Conditional], facts: frozenset[Fact]) -> Iterator[_Conditional]:
    return (clause for clause in clauses if facts.issuperset(clause.when) and facts.isdisjoint(clause.unless))


@dataclass(frozen=True)
class Screening:
    outcome: Literal["required", "expected", "possible", "not_needed", "open"]
    text: str
    unanswered: int
    may_be_waived: bool = False
    """Whether recorded reasons can stand in for a DPIA."""


def screen(dpia: Dpia) -> Screening:
    triggers = [_CLAUSES[name] for name, is_met in dpia.triggers if is_met]
    met = sum(bool(is_met) for _, is_met in dpia.criteria)
    unanswered = sum(is_met is None for _, is_met in (*dpia.triggers, *dpia.criteria))
    criteria = f"{met} of the 9 criteria {'is' if met == 1 else 'are'} met"
    if triggers:
        text = f"A DPIA is required under {series(triggers)}" + (f", and {criteria}." if met else ".")
        return Screening("required", text, unanswered)
    if conflict := _conflict(dpia):
        return Screening("open", f"Whether a DPIA is needed is open, because answers conflict: {conflict}.", unanswered)
    if met and not unanswered and dpia.not_needed_because:
        text = f"No trigger applies, but {criteria}. The controller has recorded reasons for doing no DPIA."
        return Screening("not_needed", text, 0, may_be_waived=True)
    if met >= 2:
        return Screening("expected", f"A DPIA is normally needed: {criteria}.", unanswered, not unanswered)
    if unanswered:
        text = f"Whether a DPIA is needed is open: {count(unanswered, 'screening question')} without an answer."
        return Screening("open", text, unanswered)
    if met:
        return Screening("possible", f"A DPIA may be needed: no trigger applies, but {criteria}.", 0, True)
    return Screening("not_needed", "On the answers given, no trigger or criterion calls for a DPIA.", 0)


def _conflict(dpia: Dpia) -> str | None:
    """A criterion denied in the screening and admitted elsewhere must not excuse the DPIA."""
    if dpia.solely_automated and dpia.criteria.automated_decisions is False:
        return "decisions are solely automated, yet criterion 2 is denied"
    if dpia.has_special_data and dpia.criteria.sensitive_data is False:
        return "special-category data are processed, yet criterion 4 is denied"
    return None


def screening_table(dpia: Dpia) -> Table | None:
    triggers, criteria = questions_of(Triggers), questions_of(Criteria)
    rows = [(_CLAUSES[name], triggers[name].text, _ANSWERS[is_met]) for name, is_met in dpia.triggers]
    for number, (name, is_met) in enumerate(dpia.criteria, 1):
        rows.append((f"Criterion {number}", criteria[name].text, _ANSWERS[is_met]))
    if screen(dpia).unanswered == len(rows):
        return None
    note = "The criteria are those of the guidelines WP248 rev.01. Two usually mean that a DPIA is needed; one may."
    return Table("Screening", ("Test", "Question", "Declared"), tuple(rows), note, (1.5, 7.3, 1.3))
