"""What holding the model back would buy: copies refitted with stricter settings, attacked in the same way."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from reportgen.checks.base import Sheet
from reportgen.checks.membership.attacks import Attacks
from reportgen.checks.membership.rows import Rows, outputs_of
from reportgen.deferred import pd
from reportgen.errors import InputError, Problem, suggest
from reportgen.results import Table, row
from reportgen.stats import ranking, regression
from reportgen.stats.estimates import Estimate, rate
from reportgen.stats.mass import Mass
from reportgen.wording import count

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs

Settings = Mapping[str, Any]

# The first of these that a model has is multiplied by each factor. The second number stands in for an unset value.
_KNOBS = {
    "min_child_samples": ((3, 10, 30), 20),
    "min_child_weight": ((5, 20, 80), 1),
    "min_samples_leaf": ((5, 20, 80), 1),
    "n_neighbors": ((3, 10, 30), 5),
    "C": ((0.1, 0.01, 0.001), 1),
    "alpha": ((10, 100, 1000), 1),
}


def _trials(own: Settings, asked: Sequence[Mapping[str, float]] | bool) -> Iterator[Settings]:
    if isinstance(asked, bool):
        if name := next((name for name in _KNOBS if name in own), None):
            factors, usual = _KNOBS[name]
            yield from ({name: (own[name] or usual) * factor} for factor in factors)
        return
    for index, settings in enumerate(asked):
        for name in settings.keys() - own.keys():
            key = ("checks", "membership", "regularise", index, name)
            raise InputError(Problem(f"The model has no setting {name!r}. {suggest(name, own)}", key))
        yield {name: int(value) if value.is_integer() else value for name, value in settings.items()}


def _quality(attacks: Attacks, mass: Mass) -> tuple[str, Estimate]:
    assert attacks.label is not None
    outputs, label = attacks.outputs[~attacks.is_member], attacks.label[~attacks.is_member]
    if outputs.ndim == 1:
        return "R²", regression.r2(label, outputs, mass)
    if outputs.shape[1] == 2:
        return "ROC AUC", ranking.roc_auc(ranking.Ranking.of(outputs[:, 1], np.asarray(label == 1), mass))
    return "Accuracy", rate(outputs.argmax(axis=1) == label, mass)


def regularised(sheet: Sheet, inputs: Inputs, rows: Rows, asked: Sequence[Mapping[str, float]] | bool) -> list[Table]:
    from reportgen.inputs.refitting import CannotRefit, Refitter

    lines, title = [], ""
    try:
        refitter, label = Refitter.of(inputs), rows.members.label
        if label is None:
            raise CannotRefit("It needs the outcomes in both train and test.")
        if not (trials := list(_trials(refitter.settings, asked))):
            raise CannotRefit("No usual setting is known for this kind of model. List some in `regularise`.")
        everyone = pd.concat([side.frame[list(inputs.features)] for side in (rows.members, rows.others)])
        weights = rows.members.mass.w if inputs.spec.data.weight and refitter.takes_weights else None
        for name, settings in {_name(settings): settings for settings in ({}, *trials)}.items():
            found = refitter.fit(rows.members.frame, label, weights=weights, parameters=settings).predict(everyone)
            attacks = rows.attacks(outputs_of(found.score, found.decision, inputs.task))
            title, quality = _quality(attacks, rows.others.mass)
            figures = {"attack_auc": attacks.auc(attacks.strongest), "refit_quality": quality}
            cells = [sheet.add(m, e, variant=f"refit {name}", aside=True).cell for m, e in figures.items()]
            lines.append(row(name, *cells))
    except CannotRefit as reason:
        sheet.cannot_assess("refit_quality", f"Regularising was not tried in full. {reason}", holds_release=False)
    note = f"Each is a copy fitted on {count(len(rows.members), 'training row')}."
    columns = ("Settings", "Attack AUC", f"{title} on test rows")
    return [Table("What regularising would buy", columns, tuple(lines), note=note)] if lines else []


def _name(settings: Settings) -> str:
    return ", ".join(f"{name} = {value:g}" for name, value in settings.items()) or "unchanged"
