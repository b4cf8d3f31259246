"""The answers behind a data protection impact assessment (GDPR Article 35)."""

import datetime
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from reportgen.spec.answers import NONE, Answer, Answers, Choices
from reportgen.spec.base import OneOrMore, Text

ARTICLE_6 = Choices(
    {
        "consent": "Consent, Article 6(1)(a)",
        "contract": "Contract, Article 6(1)(b)",
        "legal_obligation": "Legal obligation, Article 6(1)(c)",
        "vital_interests": "Vital interests, Article 6(1)(d)",
        "public_task": "Public task, Article 6(1)(e)",
        "recognised_legitimate_interest": "Recognised legitimate interest, UK Article 6(1)(ea)",
        "legitimate_interests": "Legitimate interests, Article 6(1)(f)",
    }
)
ARTICLE_9 = Choices(
    {
        "explicit_consent": "Explicit consent, Article 9(2)(a)",
        "employment_law": "Employment or social law, Article 9(2)(b)",
        "vital_interests": "Vital interests, Article 9(2)(c)",
        "non_profit": "A non-profit body, Article 9(2)(d)",
        "made_public": "Made public by the person, Article 9(2)(e)",
        "legal_claims": "Legal claims, Article 9(2)(f)",
        "public_interest": "Substantial public interest, Article 9(2)(g)",
        "health_care": "Health or social care, Article 9(2)(h)",
        "public_health": "Public health, Article 9(2)(i)",
        "research": "Archives, research or statistics, Article 9(2)(j)",
    }
)
ARTICLE_22 = Choices(
    {
        "contract": "Necessary for a contract, Article 22(2)(a)",
        "law": "Authorised by law, Article 22(2)(b)",
        "explicit_consent": "Explicit consent, Article 22(2)(c)",
        NONE: "No exception applies",
    }
)
LAWS = Choices({"eu": "EU GDPR", "uk": "UK GDPR"})
Level = Annotated[Text, Choices.of("low", "medium", "high")]


class Triggers(Answers):
    """Any one of these requires a DPIA."""

    automated_evaluation: bool | None = None
    """Do significant decisions rest on systematic and extensive automated evaluation of people?"""
    special_data_at_scale: bool | None = None
    """Are special-category or offence data processed on a large scale?"""
    public_monitoring: bool | None = None
    """Is a public place monitored systematically on a large scale?"""
    national_list: bool | None = None
    """Is the processing on the supervisory authority's list of kinds that need a DPIA?"""


class Criteria(Answers):
    """The nine criteria of WP248. Two usually mean that a DPIA is needed, and one may."""

    scoring: bool | None = None
    """Are people evaluated or scored?"""
    automated_decisions: bool | None = None
    """Are decisions with a legal or similar effect automated?"""
    monitoring: bool | None = None
    """Are people monitored systematically?"""
    sensitive_data: bool | None = None
    """Are the data sensitive or highly personal?"""
    large_scale: bool | None = None
    """Is the processing on a large scale?"""
    combined_data: bool | None = None
    """Are data sets matched or combined?"""
    vulnerable_people: bool | None = None
    """Are the people vulnerable, as children and employees are?"""
    new_technology: bool | None = None
    """Is the technology, or this use of it, novel?"""
    denies_service: bool | None = None
    """Can it keep someone from a right, a service or a contract?"""


class Risk(Answers):
    """One risk to people, on the scales of the ICO's template."""

    title: Answer = None
    """What is the risk called, in a few words?"""
    harm: Answer = None
    """What could happen to people, and from what cause?"""
    likelihood: Annotated[Text, Choices.of("remote", "possible", "probable")] | None = None
    """How likely is the harm, before the measures?"""
    severity: Annotated[Text, Choices.of("minimal", "significant", "severe")] | None = None
    """How severe would it be?"""
    overall: Level | None = None
    """How high is the risk overall, before the measures?"""
    measures: Answer = None
    """What is done to reduce it?"""
    effect: Annotated[Text, Choices.of("eliminated", "reduced", "accepted")] | None = None
    """What do the measures do to the risk?"""
    residual: Level | None = None
    """How high is the risk that remains?"""
    status: Annotated[Text, Choices.of("planned", "partly_implemented", "implemented")] | None = None
    """How far are the measures in place?"""
    owner: Answer = None
    """Who answers for the measures?"""
    due: datetime.date | None = None
    """If they are not yet in place, by when will they be?"""


class SignOff(Answers):
    """The controller's decision on the DPIA."""

    decision: Annotated[Text, Choices.of("approved", "approved_with_conditions", "rejected")] | None = None
    """What was decided on the measures and the remaining risks?"""
    by: Answer = None
    """Who decided, for the controller?"""
    date: datetime.date | None = None
    """On what date?"""
    conditions: Answer = None
    """On what conditions, if any?"""


def _without_dots(name: str) -> str:
    if "." in name:
        raise ValueError(
            "A risk's name cannot have a full stop in it. Use a short name, and put the wording in `title`"
        )
    return name


class Dpia(Answers):
    """The DPIA's answers. Plain text in place of this block is read as `elsewhere`."""

    elsewhere: Answer = None
    """Where is the data protection impact assessment, or why is none needed?"""
    law: OneOrMore[Annotated[Text, LAWS]] | None = None
    """Which law applies: the EU's, the UK's or both?"""
    controller: Answer = None
    """Who is the controller, and how is its data protection officer reached?"""
    triggers: Triggers = Field(default_factory=Triggers)
    """Screening under Article 35(3) and (4)."""
    criteria: Criteria = Field(default_factory=Criteria)
    """Screening by the nine criteria."""
    not_needed_because: Answer = None
    """If no DPIA is done although a criterion is met, why not?"""
    nature: Answer = None
    """Where do the data come from, and how are they used and stored?"""
    scope: Answer = None
    """Whose data are they, of what kinds, about how many people and in which countries?"""
    context: Answer = None
    """What would these people expect, and are any of them vulnerable?"""
    recipients: Answer = None
    """Who receives the data or processes them for you, and on what terms?"""
    transfers: Answer = None
    """Do the data go to other countries, and with what safeguards?"""
    security: Answer = None
    """How are the data and the model kept secure?"""
    people_consulted: Answer = None
    """What did the people affected or their representatives say, or why were they not asked?"""
    others_consulted: Answer = None
    """Who else was consulted, such as security staff and processors?"""
    article_6: OneOrMore[Annotated[Text, ARTICLE_6]] | None = None
    """Which grounds in Article 6(1) are relied on?"""
    balancing: Answer = None
    """What is the legitimate interest, and why do people's own interests not override it?"""
    purpose_limitation: Answer = None
    """Is training compatible with the purpose for which the data were collected, and what prevents other uses?"""
    special_category_data: bool | None = None
    """Are any special-category data processed, even if only to test for bias?"""
    special_category_columns: OneOrMore[Text] = Field(default_factory=list)
    """The columns that hold them. Those marked `special_category` under `columns` are added."""
    article_9: OneOrMore[Annotated[Text, ARTICLE_9]] | None = None
    """Which conditions in Article 9(2) allow the special-category data?"""
    article_9_detail: Answer = None
    """How is that condition met, and under which law if it needs one?"""
    offence_data: Answer = None
    """Are data on offences processed, and if so under what authority?"""
    retention: Answer = None
    """How long are the data, the scores and old models kept, and why?"""
    necessity: Answer = None
    """Why is the model needed for the purpose, and why would nothing less intrusive do?"""
    accuracy: Answer = None
    """How are the data kept accurate and up to date?"""
    notice: Answer = None
    """How are people told of the processing and of any automated decision, its logic and its consequences?"""
    access: Answer = None
    """How does a person get a copy of their data and their score?"""
    correction: Answer = None
    """How are wrong data corrected, and is the decision then made again?"""
    erasure: Answer = None
    """How does a person have their data erased?"""
    objection: Answer = None
    """How can a person object, or withdraw consent?"""
    solely_automated: bool | None = None
    """Is any decision with a legal or similar effect made without meaningful human involvement?"""
    article_22: Annotated[Text, ARTICLE_22] | None = None
    """Which exception in Article 22(2) allows the solely automated decision?"""
    article_22_detail: Answer = None
    """Why does that exception apply?"""
    human_review: Answer = None
    """Who reviews decisions, with what information, time and authority to change them?"""
    risks: dict[
        Annotated[Text, AfterValidator(_without_dots)], Annotated[Risk, BeforeValidator(lambda risk: risk or {})]
    ] = Field(default_factory=dict)
    """The risk register. A check's name, such as `fairness`, rates its findings; any other name adds a risk."""
    dpo_advice: Answer = None
    """What did the data protection officer advise, and when?"""
    dpo_response: Answer = None
    """Was that advice followed, and if not, why not?"""
    authority_consulted: datetime.date | None = None
    """If the supervisory authority was consulted, on what date did the consultation end?"""
    authority_advice: Answer = None
    """What did the authority advise?"""
    completed: datetime.date | None = None
    """When was this DPIA first completed?"""
    sign_off: SignOff = Field(default_factory=SignOff)
    """The controller's latest decision."""
    review_by: datetime.date | None = None
    """By when will the DPIA be reviewed?"""
    review_when: Answer = None
    """Who keeps it under review, and which changes bring the review forward?"""

    @property
    def has_special_data(self) -> bool:
        return bool(self.special_category_data or self.special_category_columns or self.article_9)


def _text_as_block(value: Any) -> Any:
    return {"elsewhere": value} if isinstance(value, str) else value


DpiaOrText = Annotated[Dpia, BeforeValidator(_text_as_block, json_schema_input_type=Dpia | str)]
