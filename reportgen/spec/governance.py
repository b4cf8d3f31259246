"""The `governance` block: what only people can declare. Each description is the question that it answers."""

from datetime import date
from typing import Annotated, Any

from pydantic import AfterValidator, Field

from reportgen.spec.ai_act import AiAct
from reportgen.spec.answers import Answer, Answers, pruned
from reportgen.spec.base import OneOrMore, Text
from reportgen.spec.dpia import Dpia, DpiaOrText
from reportgen.spec.frameworks import Framework, Name, built_in

YAML_SUFFIXES = (".yaml", ".yml")


def _yaml_file(name: str) -> str:
    if not name.lower().endswith(YAML_SUFFIXES):
        raise ValueError("Give the path of a YAML file, ending in .yaml or .yml")
    return name


class Governance(Answers):
    """Answers are Markdown. A blank or a placeholder such as TODO counts as missing."""

    file: Annotated[Text, AfterValidator(_yaml_file)] | None = None
    """A YAML file of these same keys, which many specs can share. An answer in the spec replaces the file's."""
    frameworks: OneOrMore[Text] = Field(default_factory=lambda: ["dpia"])
    """Any of `dpia`, `eu_ai_act`, `nist_ai_rmf`, `iso_42001` and `us_model_risk`, and paths of your own files."""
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
    retraining_policy: Answer = None
    """When a person's data are erased, what happens to the models that learnt from them?"""
    deployed: date | None = None
    """When was the model, in any release, first used on people, or when will it be?"""
    risk_tolerance: Answer = None
    """How much risk from this model is tolerated, and who set that?"""
    design_rationale: Answer = None
    """Why were this method and these inputs chosen, and what do they assume?"""
    independent_review: Answer = None
    """Who reviewed the model independently of its builders, and what did they find?"""
    inventory: Answer = None
    """Where is the model in the organisation's inventory?"""
    third_parties: Answer = None
    """Which parts or data come from vendors, and how were they checked?"""
    logging: Answer = None
    """What is logged when the model is used, and for how long?"""
    incidents: Answer = None
    """How are incidents reported and handled?"""
    environment: Answer = None
    """What is the environmental cost of training and running it?"""
    approvers: OneOrMore[Text] = Field(default_factory=lambda: ["Model owner", "Risk", "Legal"])
    """Which roles sign the release off?"""
    dpia: DpiaOrText = Field(default_factory=Dpia)
    """The answers for the DPIA, or text that says where it is kept or why none is needed."""
    ai_act: AiAct = Field(default_factory=AiAct)
    """The answers for the EU AI Act."""
    answers: dict[Text, Answer] = Field(default_factory=dict)
    """The answers to your own frameworks' questions."""
    own_frameworks: dict[Name, Framework] = Field(default_factory=dict)
    """Your own frameworks by id. Files named in `frameworks` are read into here, so that the pack carries them."""

    def stored(self, *, only_given: bool = False) -> dict[str, Any]:
        """As plain data, which validates back to the same declarations."""
        data = self.model_dump(mode="json", exclude={"file", "own_frameworks"}, exclude_unset=only_given)
        own = {name: each.model_dump(mode="json", exclude_defaults=True) for name, each in self.own_frameworks.items()}
        return pruned(data) | ({"own_frameworks": own} if own else {})

    def chosen(self) -> list[Framework]:
        return [self.own_frameworks.get(name) or built_in(name) for name in dict.fromkeys(self.frameworks)]
