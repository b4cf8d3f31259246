"""What follows from the answers alone, and so decides which clauses of a framework apply."""

from collections.abc import Iterable, Iterator
from typing import TypeVar

from reportgen.governance.screening import screen
from reportgen.governance.tier import chosen, fria, listed_uses, tier_of
from reportgen.spec.answers import NONE
from reportgen.spec.frameworks import Conditional, Fact
from reportgen.spec.governance import Governance

Clause = TypeVar("Clause", bound=Conditional)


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


def applying(clauses: Iterable[Clause], facts: frozenset[Fact]) -> Iterator[Clause]:
    return (clause for clause in clauses if facts.issuperset(clause.when) and facts.isdisjoint(clause.unless))
