"""The answers from which the EU AI Act's risk tier follows, and those that its documents need."""

from typing import Annotated

from pydantic import AfterValidator

from reportgen.spec.answers import NONE, Answer, Answers, Choices, none_stands_alone
from reportgen.spec.base import OneOrMore, Text

PRACTICES = Choices(
    {
        NONE: "None",
        "manipulation": "Harmful manipulation, Article 5(1)(a)",
        "exploitation": "Exploiting vulnerability, Article 5(1)(b)",
        "intimate_material": "Non-consensual intimate material, Article 5(1)(ba)",
        "child_abuse_material": "Child abuse material, Article 5(1)(bb)",
        "social_scoring": "Harmful social scoring, Article 5(1)(c)",
        "crime_prediction": "Predicting crime from profiling alone, Article 5(1)(d)",
        "face_scraping": "Untargeted scraping of faces, Article 5(1)(e)",
        "emotion_at_work": "Inferring emotions at work or school, Article 5(1)(f)",
        "biometric_traits": "Inferring sensitive traits from biometrics, Article 5(1)(g)",
        "live_identification": "Live remote biometric identification in public for law enforcement, Article 5(1)(h)",
    }
)
USES = Choices(
    {
        NONE: "None",
        "remote_identification": "Remote biometric identification, point 1(a)",
        "biometric_categorisation": "Sensitive biometric categorisation, point 1(b)",
        "emotion_recognition": "Emotion recognition, point 1(c)",
        "critical_infrastructure": "A safety component in critical infrastructure, point 2",
        "admission": "Admission to education, point 3(a)",
        "learning_outcomes": "Assessing learning outcomes, point 3(b)",
        "education_level": "Placing people at a level of education, point 3(c)",
        "exam_monitoring": "Monitoring exams, point 3(d)",
        "recruitment": "Recruitment, point 4(a)",
        "work_decisions": "Terms of work, promotion, dismissal, task allocation or monitoring, point 4(b)",
        "public_benefits": "Public benefits, point 5(a)",
        "creditworthiness": "Creditworthiness of natural persons, point 5(b)",
        "insurance": "Risk and pricing in life or health insurance, point 5(c)",
        "emergency": "Emergency calls, dispatch or triage, point 5(d)",
        "victim_risk": "Law enforcement: risk of becoming a victim, point 6(a)",
        "police_polygraph": "Law enforcement: polygraphs, point 6(b)",
        "evidence_reliability": "Law enforcement: reliability of evidence, point 6(c)",
        "offending_risk": "Law enforcement: risk of offending, point 6(d)",
        "police_profiling": "Law enforcement: profiling, point 6(e)",
        "migration_polygraph": "Migration: polygraphs, point 7(a)",
        "migration_risk": "Migration: assessing risk, point 7(b)",
        "migration_applications": "Migration: examining applications, point 7(c)",
        "migration_identification": "Migration: identifying people, point 7(d)",
        "judicial_support": "Supporting judicial decisions, point 8(a)",
        "elections": "Influencing votes, point 8(b)",
    }
)
EXEMPTIONS = Choices(
    {
        NONE: "None is claimed",
        "procedural_task": "A narrow procedural task, Article 6(3)(a)",
        "improves_human_work": "Improving finished human work, Article 6(3)(b)",
        "detects_patterns": "Spotting patterns in decisions, Article 6(3)(c)",
        "preparatory_task": "A preparatory task, Article 6(3)(d)",
    }
)
DISCLOSURES = Choices(
    {
        NONE: "None",
        "interaction": "Interacting with people, Article 50(1)",
        "synthetic_output": "Making synthetic content, Article 50(2)",
        "emotion_or_biometrics": "Emotion recognition or biometric categorisation, Article 50(3)",
        "deepfakes": "Making deepfakes, Article 50(4)",
    }
)
_Alone = AfterValidator(none_stands_alone)


class AiAct(Answers):
    """Answers under Regulation (EU) 2024/1689."""

    role: OneOrMore[Annotated[Text, Choices.of("provider", "deployer")]] | None = None
    """Are you the system's provider, its deployer or both?"""
    prohibited: Annotated[OneOrMore[Annotated[Text, PRACTICES]], _Alone] | None = None
    """Is the system used for any practice that Article 5 bans?"""
    annex_i: bool | None = None
    """Is it a product under Annex I, or a safety component of one, that needs third-party assessment?"""
    annex_iii: Annotated[OneOrMore[Annotated[Text, USES]], _Alone] | None = None
    """Which of the uses in Annex III is it meant for?"""
    fraud_detection: bool | None = None
    """Is it used only to detect financial fraud, and not to judge whether someone can repay?"""
    profiling: bool | None = None
    """Does it profile people, by automatically evaluating or predicting things about them?"""
    exemption: Annotated[Text, EXEMPTIONS] | None = None
    """Is an exemption under Article 6(3) claimed?"""
    exemption_reasons: Answer = None
    """Why does the system pose no significant risk, and where is that claim documented and registered?"""
    transparency: Annotated[OneOrMore[Annotated[Text, DISCLOSURES]], _Alone] | None = None
    """Does it do anything that Article 50 says must be disclosed?"""
    public_service: bool | None = None
    """Is the deployer a public-law body, or does it supply public services?"""
    bias_data: Answer = None
    """If special-category data are used for bias work, how is each condition of Article 4a met?"""
    process: Answer = None
    """In which of the deployer's processes is the system used?"""
    period: Answer = None
    """For how long, and how often, will it be used?"""
    rights_at_risk: Answer = None
    """Which fundamental rights could it harm, and for whom?"""
    oversight: Answer = None
    """How can the people who oversee it understand, override and stop it?"""
    response: Answer = None
    """What happens if a risk comes about, and how are complaints handled?"""
    authority_notified: Answer = None
    """When was the authority notified of the assessment's results?"""
    delivery: Answer = None
    """In what form is the system supplied, on what hardware, and with which interfaces?"""
    instructions: Answer = None
    """Where are the instructions for use, and the description of the user interface?"""
    design: Answer = None
    """Where are the methods, third-party parts, design choices and architecture described?"""
    planned_changes: Answer = None
    """Which changes to the system are planned in advance?"""
    test_reports: Answer = None
    """Where are the dated and signed test reports?"""
    metrics_rationale: Answer = None
    """Why do the chosen metrics suit this system?"""
    risk_management: Answer = None
    """Where is the risk management system described?"""
    changes: Answer = None
    """Where are changes to the system recorded?"""
    standards: Answer = None
    """Which standards were applied?"""
    conformity: Answer = None
    """Where is the EU declaration of conformity?"""
