"""Attribute inference: guess a hidden input of someone in the training data from the rest of their record.

The baseline learns the guess from test rows alone. The attack (after Fredrikson and others, 2014) also asks the model
about each candidate value, and favours those under which the model gets the person's outcome right.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.base import Reading, Screen, Sheet
from reportgen.checks.deciding import input_name
from reportgen.checks.membership.attacks import fit_of
from reportgen.checks.membership.rows import Rows, levels, outputs_of
from reportgen.deferred import pd
from reportgen.results import Row, row
from reportgen.stats.anonymity import one_of_each
from reportgen.stats.estimates import proportion
from reportgen.stats.mass import Floats, Ints, Mass
from reportgen.stats.paired import rate_difference
from reportgen.wording import figure

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.probe import Probe

SERIOUS_GAIN = 0.1
_TARGETS, _KNOWN, _FEWEST = 1_500, 3_000, 60
_CANDIDATES, _LEVELS, _CLUES = 6, 10, 25
_TRUST = (0, 0.25, 0.5, 1, 2, 4, 8, 32)
_RIDGE, _FLOOR = 10.0, 1e-3


def _baseline(secret: Ints, clues: Sequence[Ints], targets: int) -> Floats:
    """The chance of each value for the first `targets` rows, by ridge regression on the others' most telling clues."""
    from threadpoolctl import threadpool_limits

    truth = np.eye(secret.max() + 1)[secret[targets:]]
    usual = truth.mean(axis=0)

    def strength(clue: Ints) -> float:
        rows = np.bincount(clue[targets:]) + 1
        return float(sum((np.bincount(clue[targets:], excess) ** 2 / rows).sum() for excess in (truth - usual).T))

    design = np.hstack([np.eye(_LEVELS)[clue] for clue in sorted(clues, key=strength)[-_CLUES:]])
    design -= design[targets:].mean(axis=0)
    known = design[targets:]
    # Idle BLAS threads would spin for longer than this takes, and slow the model calls that follow.
    with threadpool_limits(1, "blas"):
        effects = np.linalg.solve(known.T @ known + _RIDGE * np.eye(known.shape[1]), known.T @ (truth - usual))
        return np.asarray(np.clip(usual + design[:targets] @ effects, _FLOOR, 1))


def _evidence(inputs: Inputs, probe: Probe, name: str, secret: Ints, label: Floats) -> Floats:
    """For each target and candidate value, how well the model's answer suits the target's outcome, as a log."""
    # One row stands for each candidate, chosen without regard to the target.
    candidates = one_of_each(secret)
    picks = probe.unchanged(np.repeat(np.arange(len(label)), len(candidates)))
    picks[:, probe.features.index(name)] = np.tile(candidates, len(label))
    found = probe.predict(picks, decide=False)
    fit = fit_of(outputs_of(found.score, found.decision, inputs.task), np.repeat(label, len(candidates)))
    is_chance = inputs.task.is_probability and inputs.task.kind != "regression"
    evidence = np.log(np.maximum(fit, 1e-6)) if is_chance else fit / (fit.std() or 1)
    return np.asarray(evidence.reshape(len(label), len(candidates)))


def infer(sheet: Sheet, inputs: Inputs, rows: Rows, names: Sequence[str]) -> Iterator[tuple[Reading, Row]]:
    """For each hidden input, the gain and its line of the table."""
    from reportgen.inputs.probe import Probe

    members, others = rows.members[:_TARGETS], rows.others[:_KNOWN]
    if (
        not inputs.predictor
        or members.label is None
        or others.label is None
        or min(len(members), len(others)) < _FEWEST
    ):
        message = f"Attribute inference needs `model.path`, and the outcomes of {_FEWEST} rows in both train and test."
        sheet.cannot_assess("inference_gain", inputs.why_no_predictor(message), holds_release=False)
        return
    pool = pd.concat([side.frame[list(inputs.features)] for side in (members, others)], ignore_index=True)
    probe, targets = Probe(inputs.predictor, pool), len(members)
    clues = {name: levels(pool[name], _LEVELS) for name in inputs.features}
    outcome = levels(pd.Series(np.r_[members.label, others.label]), _LEVELS)
    tunes = np.arange(targets) % 3 == 0
    for name in names:
        secret = levels(pool[name], _CANDIDATES)
        prior = np.log(_baseline(secret, [outcome, *(clue for other, clue in clues.items() if other != name)], targets))
        evidence = _evidence(inputs, probe, name, secret, members.label)
        hits = [(prior + trust * evidence).argmax(axis=1) == secret[:targets] for trust in _TRUST]
        without, aided = hits[0][~tunes], max(hits, key=lambda hit: hit[tunes].sum())[~tunes]
        change = rate_difference(aided, without, Mass.of_rows(np.ones(len(aided))))
        size = figure(change.value or 0, "points")
        says = (
            "the model changes an attacker’s success at guessing a training member’s "
            f"{input_name(inputs, name)} by {size}"
        )
        baseline, attack = (
            sheet.add(
                "inference_accuracy",
                proportion(int(hit.sum()), len(hit)),
                dataset="train",
                feature=name,
                variant=variant,
                aside=bool(variant),
            )
            for hit, variant in ((without, "without the model"), (aided, None))
        )
        gain = sheet.add("inference_gain", change, dataset="train", feature=name, says=says)
        sheet.screens.append(
            Screen(gain, max=SERIOUS_GAIN, advice="Remove that input, or limit who can query the model.")
        )
        yield gain, row(name, baseline.bare, attack.bare, gain.cell)
