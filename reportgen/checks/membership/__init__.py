"""Does the model give away who was in its training data, or their sensitive inputs?"""

from __future__ import annotations

from typing import TYPE_CHECKING

from pydantic import Field

from reportgen.checks.base import Check, Sheet
from reportgen.checks.membership import leak
from reportgen.checks.membership.inference import infer
from reportgen.checks.membership.metrics import METRICS
from reportgen.checks.membership.regularising import regularised
from reportgen.checks.membership.rows import draw, outputs_of
from reportgen.checks.membership.section import section
from reportgen.errors import InputError, Problem, listing
from reportgen.spec.base import Column, OneOrMore, Text
from reportgen.spec.limits import CheckOptions
from reportgen.wording import count

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs


class MembershipOptions(CheckOptions):
    """Attacks that guess whether a person was in the training data, and that guess their sensitive inputs."""

    rows: int = Field(20_000, ge=100)
    """The most rows sampled from each of train and test."""
    confidence: float = Field(0.9, gt=0, lt=1)
    """One more attack calls someone a member if the model gives their true outcome a higher chance than this."""
    sensitive: OneOrMore[Column] | None = None
    """The model inputs that an attacker tries to guess. The default is the protected and special-category ones."""
    regularise: bool | list[dict[Text, float]] = False
    """Refit copies with stricter settings: `true` for the usual ones, or a list such as `[{max_depth: 4}]`."""


def _hidden_inputs(inputs: Inputs, options: MembershipOptions) -> list[str]:
    if options.sensitive is None:
        special = [name for name, column in inputs.spec.columns.items() if column.special_category]
        names = dict.fromkeys([*special, *inputs.spec.protected]) if inputs.predictor else ()
        return [name for name in names if name in inputs.features]
    if others := [name for name in options.sensitive if name not in inputs.features]:
        message = f"The model does not take {listing(others)}. List only its inputs; `proxies` covers other columns."
        raise InputError(Problem(message, ("checks", "membership", "sensitive")))
    return list(dict.fromkeys(options.sensitive))


def run(inputs: Inputs, options: MembershipOptions) -> Sheet:
    sheet, rows, hidden = Sheet("membership", METRICS), draw(inputs, options.rows), _hidden_inputs(inputs, options)
    everyone = rows.both()
    attacks = rows.attacks(outputs_of(everyone.score, everyone.decision, inputs.task))
    found = leak.measure(sheet, inputs, rows, attacks, options.confidence)
    inferences = list(infer(sheet, inputs, rows, hidden)) if hidden else []
    refits = regularised(sheet, inputs, rows, options.regularise) if options.regularise else []
    sheet.sections.append(section(found, inferences, refits))
    sheet.method = (
        f"{count(len(rows.members), 'training row')} were compared with {count(len(rows.others), 'test row')}, "
        "without weights. Thresholds, the learned attack and the choice of attack were tuned on half and scored on "
        "the other half; the first attack’s AUC needs no tuning and uses all. A success counts as a leak only if it "
        "exceeds that against a stand-in model fitted on other training rows."
        + (f" Set aside: {count(rows.overlap, 'test row')} with an id that is also in training." * bool(rows.overlap))
    )
    return sheet


CHECK = Check("membership", "Membership inference", MembershipOptions, METRICS, run)
