"""The risk tier that the answers indicate under the EU AI Act, and whether Article 27 applies."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from typing import Literal

from reportgen.spec import Governance
from reportgen.spec.ai_act import DISCLOSURES, EXEMPTIONS, PRACTICES, USES
from reportgen.spec.answers import NONE, Choices
from reportgen.spec.frameworks import built_in
from reportgen.text.words import in_sentence, long_date, series

AI_ACT = "eu_ai_act"
_BANNED_LATER = {"intimate_material", "child_abuse_material"}
_ANY_DEPLOYER_OWES = {"creditworthiness", "insurance"}
TierName = Literal["prohibited", "high", "transparency", "minimal", "open"]
_NAMES = {
    "prohibited": "a prohibited practice",
    "high": "a high-risk system",
    "transparency": "a system with transparency duties that is not high-risk",
    "minimal": "a system that is not prohibited, not high-risk and has no duty under Article 50",
}


@dataclass(frozen=True)
class Tier:
    name: TierName
    reasons: tuple[str, ...]
    uses: tuple[str, ...]
    """The Annex III uses that make it high-risk."""
    is_high_risk: bool

    @property
    def text(self) -> str:
        if self.name == "open":
            return "The answers given do not yet settle the tier."
        return f"The answers indicate {_NAMES[self.name]}."


def chosen(names: list[str] | None) -> list[str]:
    return [name for name in names or () if name != NONE]


def spelt(names: list[str], choices: Choices) -> str:
    return "; ".join(in_sentence(choices.words[name]) for name in names)


def listed_uses(governance: Governance) -> list[str]:
    """The declared Annex III uses, less the fraud exception to point 5(b)."""
    answers = governance.ai_act
    return [use for use in chosen(answers.annex_iii) if not (use == "creditworthiness" and answers.fraud_detection)]


def _exemption_fails(governance: Governance) -> str | None:
    answers, dpia = governance.ai_act, governance.dpia
    if answers.profiling:
        return "a system that profiles people is never exempt"
    if dpia.criteria.scoring or dpia.triggers.automated_evaluation:
        return "the DPIA’s screening says that people are evaluated or scored, and profiling is never exempt"
    if answers.profiling is None:
        return "it is not stated whether the system profiles people"
    return None if answers.exemption_reasons else "no reasons for it are recorded"


def tier_of(governance: Governance) -> Tier:
    """A lower tier is given only when every question that could raise it has an answer."""
    answers, uses, reasons = governance.ai_act, listed_uses(governance), []
    if banned := chosen(answers.prohibited):
        reasons.append(f"It is declared to be used for {spelt(banned, PRACTICES)}. Several bans have exceptions.")
    if answers.annex_i:
        reasons.append(
            "It is declared to be an Annex I product, or a safety component of one, that needs third-party assessment. "
            "Article 6(1) makes those high-risk, within the limits of Article 6(1a) to (1c)."
        )
    if uses != chosen(answers.annex_iii):
        reasons.append("Point 5(b) of Annex III does not cover systems that detect financial fraud.")
    if uses:
        reasons.append(f"Annex III lists its use as high-risk (Article 6(2)): {spelt(uses, USES)}.")
        if answers.exemption in (None, NONE):
            reasons += ["It profiles people, so it cannot be exempt under Article 6(3)."] if answers.profiling else []
        elif why := _exemption_fails(governance):
            reasons.append(f"The exemption claimed under Article 6(3) is not applied, because {why}.")
        else:
            reasons.append(
                f"It profiles nobody and is declared exempt: {spelt([str(answers.exemption)], EXEMPTIONS)}. "
                "That claim must be documented and registered (Article 6(4))."
            )
            uses = []
    if disclosures := chosen(answers.transparency):
        reasons.append(f"It has duties of disclosure: {spelt(disclosures, DISCLOSURES)}.")
    asked = {
        "Article 5": answers.prohibited,
        "Annex I": answers.annex_i is not None,
        "Annex III": answers.annex_iii,
        "Article 50": answers.transparency,
    }
    if unanswered := [subject for subject, answer in asked.items() if not answer]:
        reasons.append(f"There is no answer on {series(unanswered, 'or')}.")
    is_high = bool(uses or answers.annex_i)
    holds: dict[TierName, object] = {
        "prohibited": banned,
        "high": is_high,
        "open": unanswered,
        "transparency": disclosures,
    }
    name: TierName = next((name for name, is_so in holds.items() if is_so), "minimal")
    return Tier(name, tuple(reasons), tuple(uses), is_high)


def dates_of_duties(governance: Governance, today: date) -> Iterator[str]:
    answers, tier = governance.ai_act, tier_of(governance)
    dates = built_in(AI_ACT).dates | governance.own_frameworks.get(AI_ACT, built_in(AI_ACT)).dates

    def applies(subject: str, name: str) -> str:
        day = long_date(dates[name])
        return f"{subject} have applied since {day}." if dates[name] <= today else f"{subject} apply from {day}."

    banned = set(chosen(answers.prohibited))
    if banned - _BANNED_LATER:
        yield applies("The bans in Article 5", "prohibited")
    if banned & _BANNED_LATER:
        yield applies("Points (ba) and (bb) of Article 5(1)", "prohibited_later")
    routes = [name for name, is_so in (("annex_iii", tier.uses), ("annex_i", answers.annex_i)) if is_so]
    for route in routes:
        yield applies(f"The duties in Articles 6 to 27 for Annex {route[6:].upper()} systems", route)
    if routes and governance.deployed and governance.deployed < min(dates[route] for route in routes):
        yield (
            "A system released before then is caught only if its design changes significantly, though one meant for "
            f"public authorities is caught by {long_date(dates['public_authorities'])} (Article 111(2))."
        )
    if routes:
        yield "Articles 72 and 86 were not deferred with them; their timing is a question for counsel."
    if chosen(answers.transparency):
        yield applies("The duties in Article 50", "transparency")
    if "synthetic_output" in chosen(answers.transparency):
        yield applies("For older systems, those in Article 50(2)", "older_synthetic_output")


def fria(governance: Governance) -> tuple[bool | None, str]:
    """Whether the fundamental rights assessment of Article 27 is owed, and why. None if the answers do not say."""
    answers, tier = governance.ai_act, tier_of(governance)
    uses = set(tier.uses) - {"critical_infrastructure"}
    if not answers.annex_iii:
        return None, "It depends on whether the system has a use listed in Annex III."
    if not uses:
        return False, "Not owed: it is only for systems that are high-risk under Annex III, other than point 2."
    any_deployer = bool(uses & _ANY_DEPLOYER_OWES)
    who = "every deployer under point 5(b) or 5(c)" if any_deployer else "public-law bodies and public services"
    if answers.role and "deployer" not in answers.role:
        return False, f"Not owed by a provider that does not deploy the system. It is owed by {who}."
    if not any_deployer and answers.public_service is False:
        return False, "Not owed: the deployer is no public-law body and supplies no public service."
    if not answers.role or not (any_deployer or answers.public_service):
        return None, f"It is owed by {who}. Is the system deployed by you, as one of these?"
    return True, f"Owed: it falls on {who}. Once the duties apply, it must precede first use."
