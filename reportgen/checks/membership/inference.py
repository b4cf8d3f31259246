"""Attribute inference: guess a hidden input of someone in the training data from the rest of their record.

The baseline learns the guess from test rows alone. The attack (after Fredrikson and others, 2014) also asks the model
about each candidate value, and favours those under which the model gets the person's outcome right.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from reportgen.analysis.perturbation import Change, Probe
from reportgen.checks.membership import report
from reportgen.checks.membership.attacks import Samples, fit_of, levels, outputs_of
from reportgen.core.result import CheckResult
from reportgen.data.coding import one_of_each
from reportgen.data.inputs import Inputs
from reportgen.stats.estimates import Floats, Ints, Weights, proportion
from reportgen.stats.paired import rate_difference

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
    donors = {probe.features.index(name): np.tile(candidates, len(label))}
    (found,) = probe.after([Change(np.arange(len(label)).repeat(len(candidates)), donors)], decide=False)
    fit = fit_of(outputs_of(found.score, found.decision, inputs.task), np.repeat(label, len(candidates)))
    is_chance = inputs.task.is_probability and inputs.task.kind != "regression"
    evidence = np.log(np.maximum(fit, 1e-6)) if is_chance else fit / (fit.std() or 1)
    return np.asarray(evidence.reshape(len(label), len(candidates)))


def infer(result: CheckResult, inputs: Inputs, rows: Samples, names: Sequence[str]) -> None:

    members, others = rows.members[:_TARGETS], rows.others[:_KNOWN]
    if (
        not inputs.predictor
        or members.label is None
        or others.label is None
        or min(len(members), len(others)) < _FEWEST
    ):
        message = inputs.why_no_predictor(report.NO_INFERENCE.format(_FEWEST))
        result.cannot_assess("inference_gain", message, holds_release=False)
        return
    pool = pd.concat([side.frame[list(inputs.features)] for side in (members, others)], ignore_index=True)
    probe, targets = Probe(inputs.predictor, pool), len(members)
    clues = {name: levels(pool[name], _LEVELS) for name in inputs.features}
    outcome = levels(np.r_[members.label, others.label], _LEVELS)
    tunes = np.arange(targets) % 3 == 0
    for name in names:
        secret = levels(pool[name], _CANDIDATES)
        prior = np.log(_baseline(secret, [outcome, *(clue for other, clue in clues.items() if other != name)], targets))
        evidence = _evidence(inputs, probe, name, secret, members.label)
        hits = [(prior + trust * evidence).argmax(axis=1) == secret[:targets] for trust in _TRUST]
        without, aided = hits[0][~tunes], max(hits, key=lambda hit: hit[tunes].sum())[~tunes]
        change = rate_difference(aided, without, Weights.equal(len(aided)))
        add, says = partial(result.add, dataset="train", feature=name), report.GAIN.format(inputs.called(name))
        for hit, variant in ((without, "without the model"), (aided, None)):
            add("inference_accuracy", proportion(int(hit.sum()), len(hit)), variant=variant, aside=bool(variant))
        result.alert(add("inference_gain", change, says=says), report.INFERRED, max=SERIOUS_GAIN)
