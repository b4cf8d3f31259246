"""The before, during and after checklist, and the sign-off block."""

from functools import cache
from pathlib import Path
from typing import get_args

from reportgen.governance.evidence import Need
from reportgen.results import Block, Finding, Key, Results, Section, Sentence, Statement, Statements, Table
from reportgen.spec.base import Options
from reportgen.spec.document import read_document
from reportgen.spec.root import Stage
from reportgen.wording import count


class Item(Options):
    id: str
    name: str
    text: str
    needs: list[Need]

    def statements(self, results: Results) -> list[Statement]:
        return [need.statement(results, "" if index else self.text) for index, need in enumerate(self.needs)]


class Part(Options):
    title: str
    required_from: Stage
    items: list[Item]

    def is_required_at(self, stage: str) -> bool:
        return get_args(Stage).index(stage) >= get_args(Stage).index(self.required_from)


class Checklist(Options):
    title: str
    parts: list[Part]


@cache
def _checklist() -> Checklist:
    return Checklist.model_validate(read_document(Path(__file__).parent / "frameworks" / "checklist.yaml").data)


def checklist(results: Results) -> tuple[list[Section], list[Finding]]:
    """The chapter, and a finding for each item that the stage requires and the pack lacks."""
    blocks: list[Block] = []
    findings, required = [], 0
    for part in _checklist().parts:
        is_required = part.is_required_at(results.stage)
        required += len(part.items) * is_required
        statements = []
        for item in part.items:
            statements += (own := item.statements(results))
            if is_required and (keys := [f"`{each.spec_key}`" for each in own if each.basis == "missing"]):
                key = Key(check="checklist", metric=item.id)
                message = f"The checklist lacks {item.name}. Add {' and '.join(keys)}."
                findings.append(
                    Finding(
                        **key.key_fields(), id=key.spelling(), status="not_assessed", message=message, brief=item.name
                    )
                )
        blocks.append(Statements(tuple(statements), part.title + ("" if is_required else " (not yet required)")))
    state = f"{len(findings):,} {'is' if len(findings) == 1 else 'are'}" if findings else "none is"
    section = Section(
        id="checklist",
        chapter="checklist",
        title="Checklist",
        question="Has each step been taken, and how do we know?",
        answer=(Sentence(f"The {results.stage} stage requires {count(required, 'item')}, of which {state} missing."),),
        blocks=tuple(blocks),
        cannot_show=(
            "Whether a declaration is true or adequate. The pack repeats what was declared and does not verify it."
        ),
    )
    return [section, _sign_off(results)], findings


def _sign_off(results: Results) -> Section:
    rows = tuple((role, "", "", "", "") for role in results.declarations.get("approvers", ()))
    note = "The decision is approve, approve with conditions, or reject."
    table = Table("", ("Role", "Name", "Decision", "Date", "Signature"), rows, note, (2, 2.5, 2, 1.5, 3), is_form=True)
    return Section(id="sign-off", chapter="checklist", title="Sign-off", blocks=(table,))
