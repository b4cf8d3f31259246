"""Hold a pack against a framework's clauses. The checklist and every legal document are made this way."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import get_args

from reportgen.documents import dpia
from reportgen.documents.ai_act import fria
from reportgen.documents.evidence import Case, applying, declaration, measurement
from reportgen.judge.verdict import not_assessed
from reportgen.results import Finding, Key, Statement
from reportgen.spec.answers import Question
from reportgen.spec.frameworks import CHECKLIST, Computed, Framework, FrameworkSection, Item, Need, Part
from reportgen.spec.root import Stage


def _fria(case: Case, label: str) -> Iterator[Statement]:
    is_owed, text = fria(case.governance)
    if is_owed is not None:
        yield Statement(label, "declared", text)
    else:
        answers = case.governance.ai_act
        key = "annex_iii" if not answers.annex_iii else "public_service" if answers.role else "role"
        yield Statement(label, "missing", text, f"governance.ai_act.{key}")


@dataclass(frozen=True)
class Derivation:
    statements: Callable[[Case, str], Iterator[Statement]]
    asks: tuple[str, ...] = ()
    """The answers, or blocks of them, from which it follows."""


DERIVATIONS: dict[Computed, Derivation] = {
    "dpia_status": Derivation(dpia.dpia_status),
    "screening": Derivation(dpia.screening, ("dpia.triggers", "dpia.criteria")),
    "data_held": Derivation(dpia.data_held),
    "decision_rule": Derivation(dpia.decision_rule),
    "special_categories": Derivation(dpia.special_categories, ("dpia.special_category_data",)),
    "special_inputs": Derivation(dpia.special_inputs),
    "prior_consultation": Derivation(dpia.prior_consultation),
    "authority_consulted": Derivation(dpia.authority_consulted, ("dpia.authority_consulted",)),
    "timing": Derivation(dpia.timing, ("dpia.completed", "deployed")),
    "sign_off": Derivation(dpia.sign_off, ("dpia.sign_off",)),
    "review": Derivation(dpia.review, ("dpia.review_by",)),
    "fria": Derivation(_fria, ("ai_act.role", "ai_act.public_service")),
}


@dataclass(frozen=True)
class Clause:
    item: Item
    evidence: tuple[tuple[Need, Statement], ...]

    @property
    def lacks(self) -> list[str]:
        """The spec keys that would supply what is missing."""
        keys = (s.spec_key or need.key_to_add for need, s in self.evidence if s.basis == "missing")
        return list(dict.fromkeys(keys))

    @property
    def statements(self) -> list[Statement]:
        """Only the first repeats the clause's label."""
        first, *rest = (statement for _, statement in self.evidence)
        return [first, *(replace(each, label="") if each.label == first.label else each for each in rest)]


def own_question(framework: Framework, key: str) -> Question | None:
    block, _, name = key.partition(".")
    return Question(framework.questions[name]) if block == "answers" else None


def _statements(case: Case, framework: Framework, need: Need, label: str) -> Iterator[Statement]:
    if need.computed:
        yield from DERIVATIONS[need.computed].statements(case, label)
    elif need.declared and not (need.measured and case.has(need.measured)):
        yield declaration(case.results, label, need.declared, own_question(framework, need.declared))
    else:
        yield measurement(case, label, need)


def applying_parts(case: Case, framework: Framework, section: FrameworkSection) -> Iterator[tuple[Part, list[Clause]]]:
    """The parts that apply, each with its clauses that apply."""
    for part in applying(section.parts, case.facts):
        clauses = []
        for item in applying(part.items, case.facts):
            label = f"{item.text} ({item.clause})" if item.clause else item.text
            needs = applying(item.needs, case.facts)
            found = [(need, each) for need in needs for each in _statements(case, framework, need, label)]
            clauses += [Clause(item, tuple(found))] if found else []
        yield part, clauses


def is_required(part: Part, stage: str) -> bool:
    stages = get_args(Stage)
    return part.required_from is not None and stages.index(stage) >= stages.index(part.required_from)


def lacking(case: Case, framework: Framework) -> Iterator[Finding]:
    """A finding for each clause that the stage requires and the pack lacks."""
    is_checklist = framework.id == CHECKLIST
    for section in applying(framework.sections, case.facts):
        if not any(part.required_from for part in section.parts):
            continue
        for part, clauses in applying_parts(case, framework, section):
            for clause in clauses if is_required(part, case.results.stage) else ():
                if keys := [f"`{key}`" for key in clause.lacks]:
                    item = clause.item
                    name = item.name or f"“{item.text}” ({framework.title})"
                    key = Key(check=CHECKLIST, metric=str(item.id), variant=None if is_checklist else framework.id)
                    message = f"The checklist lacks {name}. Add {' and '.join(keys)}."
                    yield replace(not_assessed(key, message), brief=name)
