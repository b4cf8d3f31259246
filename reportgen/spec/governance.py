"""The `governance` block: what only people can declare. Each description is the question that it answers."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from reportgen.spec.base import OneOrMore, Options, Text

_PLACEHOLDER = re.compile(r"\W*(todo|tbd|tbc|fixme|x{3,})?\W*", re.IGNORECASE)


def _unless_placeholder(text: str | None) -> str | None:
    return None if text is None or _PLACEHOLDER.fullmatch(text) else text


Answer = Annotated[Text | None, AfterValidator(_unless_placeholder)]


class Governance(Options):
    """Answers are Markdown. A blank or a placeholder such as TODO counts as missing."""

    owner: Answer = None
    """Who answers for this model?"""
    developer: Answer = None
    """Who built the model, and how can they be reached?"""
    licence: Answer = None
    """On what terms may the model be used?"""
    purpose: Answer = None
    """What is the model for?"""
    users: Answer = None
    """Who uses its output?"""
    out_of_scope: Answer = None
    """What must it not be used for?"""
    decision: Answer = None
    """Which decision does the model change?"""
    harm: Answer = None
    """Who is hurt when it is wrong, and how?"""
    label_meaning: Answer = None
    """Is the label the real goal, or a stand-in for it?"""
    lawful_basis: Answer = None
    """What is the lawful basis for using this data?"""
    minimisation: Answer = None
    """Why is each kind of data needed?"""
    affected_groups: Answer = None
    """Which groups of people could be affected?"""
    data_choice: Answer = None
    """Why do the test data represent the people the model will meet?"""
    ethical_considerations: Answer = None
    """What ethical risks were considered, and what was done about them?"""
    caveats: Answer = None
    """What else should someone who relies on the model know?"""
    explanation_route: Answer = None
    """How does a person get the reasons for a decision, and how were those reasons tested?"""
    reidentification: Answer = None
    """How was the risk of picking out individuals checked?"""
    dpia: Answer = None
    """Where is the data protection impact assessment, or why is none needed?"""
    monitoring_plan: Answer = None
    """What is watched after deployment, at what thresholds, and who acts?"""
    group_monitoring: Answer = None
    """How are results for each group watched in use?"""
    defect_policy: Answer = None
    """What happens when the data drift or a gap widens?"""
    contest_route: Answer = None
    """How can a person contest a decision?"""
    contest_review: Answer = None
    """Who reads the contests, and what changes as a result?"""
    lineage: Answer = None
    """Where is it recorded which data went into which version?"""
    rollback: Answer = None
    """How can the previous version be put back?"""
    approvers: OneOrMore[Text] = Field(default_factory=lambda: ["Model owner", "Risk", "Legal"])
    """Which roles sign the release off?"""
