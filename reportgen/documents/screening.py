"""Whether a DPIA is needed: the Article 35 triggers, then the nine criteria of WP248."""

from dataclasses import dataclass
from typing import Literal

from reportgen.results import Table
from reportgen.spec.answers import questions_of
from reportgen.spec.dpia import Criteria, Dpia, Triggers
from reportgen.text.words import count, series

_CLAUSES = {
    "automated_evaluation": "Article 35(3)(a)",
    "special_data_at_scale": "Article 35(3)(b)",
    "public_monitoring": "Article 35(3)(c)",
    "national_list": "Article 35(4)",
}
_ANSWERS = {True: "Yes", False: "No", None: "Not answered"}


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
