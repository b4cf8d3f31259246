"""Compare each person's decision with their nearest neighbours', and with their own in another group."""

from collections.abc import Sequence
from functools import partial
from itertools import chain

import numpy as np

from reportgen.analysis.perturbation import Change, Probe
from reportgen.checks.individual_fairness import IndividualFairnessOptions, report
from reportgen.core.phrases import NO_INPUTS
from reportgen.core.result import Alert, CheckResult
from reportgen.data import Attribute, Cells, Coded, Inputs
from reportgen.data.predictor import Prediction
from reportgen.errors import InputError, NotAssessed
from reportgen.stats.estimates import exact, mean_share, rate, undefined
from reportgen.stats.weights import Ints

_CANDIDATES_EACH = 3
_CLOSER_LOOK = 20_000

_STEPS = 100
_BLOCK = 40


def run(result: CheckResult, inputs: Inputs, options: IndividualFairnessOptions) -> None:
    rows = options.rows or inputs.sample_size(2_000, 40_000)
    pool = inputs.need_sample(_CANDIDATES_EACH * rows)
    if pool.decision is None:
        raise NotAssessed(
            report.NO_DECISIONS.format("`model`" if pool.score is None else "`model.threshold` or `model.decision`")
        )
    protected = {*inputs.spec.protected, *chain(*inputs.received.values())}
    alike = options.similar_on or [name for name in inputs.traits if name not in protected]
    if absent := [name for name in alike if not inputs.test.has(name)]:
        message = f"The test table has no column {absent[0]!r}. Add it, or compare people on other columns."
        raise InputError(message, key=("checks", "individual_fairness", "similar_on"))
    if not (alike or inputs.predictor):
        raise NotAssessed(NO_INPUTS)
    people, decisions = pool[:rows], pool.decision
    # People share neighbours, so they count for half as many.
    share, usual = partial(mean_share, design_effect=2), np.bincount(decisions, pool.weights.w) / pool.weights.weight
    result.add("chance_consistency", share(usual[decisions[:rows]], people.weights))
    if alike:
        near = nearest([*inputs.coded(pool.frame, alike).values()], len(people), options.neighbours)
        agreement = np.average(decisions[near] == decisions[:rows, None], axis=1, weights=pool.weights.w[near])
        result.add("consistency", share(agreement, people.weights), says=report.CONSISTENT)
        for group, inside in inputs.groups_in(people):
            result.add("consistency", share(agreement[inside], people.weights[inside]), group=group, aside=True)
    else:
        result.add("consistency", undefined(report.ALL_PROTECTED, len(people)))
    probe = Probe(inputs.predictor, people.frame) if inputs.predictor else None
    for attribute in inputs.attributes_in(people):
        _flips(result, inputs, people, attribute, probe)
    report.write(result, inputs, options, len(alike), len(pool))


def _flips(result: CheckResult, inputs: Inputs, people: Cells, attribute: Attribute, probe: Probe | None) -> None:
    name, cut, add = attribute.name, inputs.task.cut, partial(result.add, attribute=attribute.name)
    if inputs.knows_features and not inputs.received[name]:
        add("flip_rate", exact(0, len(people)), says=report.NOT_RECEIVED.format(inputs.called(name)))
        return
    others = _in_other_groups(probe, people, attribute, inputs)
    if probe and not isinstance(others, str) and _moves_only_scores(probe.before, others):
        people = inputs.sample(inputs.test, _CLOSER_LOOK)
        others = _in_other_groups(probe := Probe(probe.predictor, people.frame), people, attribute, inputs)
    production = inputs.production
    if (
        probe
        and not isinstance(others, str)
        and not _flips_any(probe.before, others)
        and production
        and production.has(name, *probe.features)
    ):
        # The model may use it only for a kind of case that the test table lacks.
        live = inputs.sample(production, _CLOSER_LOOK)
        found = _in_other_groups(in_use := Probe(probe.predictor, live.frame), live, attribute, inputs)
        if not isinstance(found, str) and _flips_any(in_use.before, found):
            people, probe, others, add = live, in_use, found, partial(add, dataset="production")
    if probe is None or isinstance(others, str):
        add("flip_rate", undefined(str(others), len(people)))
        if inputs.knows_features and name not in result.permitted:
            result.cannot_assess("protected_input", report.untried(inputs, name, str(others)), attribute=name)
        return
    own, decisions = np.asarray(probe.before.decision), np.array([each.decision for each in others])
    hits, reversals = {"flip_rate": (decisions != own).any(axis=0)}, []
    if cut.favourable:
        hits["denied_rate"] = ~cut.is_favourable(own) & cut.is_favourable(decisions).any(axis=0)
        for group, inside in people.members(attribute):
            refused = inside & ~cut.is_favourable(own)
            share = rate(hits["denied_rate"][refused], people.weights[refused])
            reversals.append(add("reversed_rate", share, group=group, says=report.reversed_for(cut, group), aside=True))
    told = (each for each in reversals if each.value and each.is_about(inputs.min_people))
    worst = max(told, key=lambda each: each.estimate.interval()[0], default=None)
    for metric, hit in hits.items():
        says, gist = report.flipped(inputs, name) if metric == "flip_rate" else ("", "")
        overall = add(metric, rate(hit, people.weights), says=says, gist=gist)
        for group, inside in people.members(attribute):
            add(metric, rate(hit[inside], people.weights[inside]), group=group, aside=True)
        if says:
            result.raise_if(Alert(overall, None, 0, report.ADVICE, stands=True, evidence=worst))


def _flips_any(before: Prediction, others: Sequence[Prediction]) -> bool:
    return any((each.decided != before.decided).any() for each in others)


def _moves_only_scores(before: Prediction, others: Sequence[Prediction]) -> bool:
    """Then a decision may change too seldom for a small sample to show it."""
    if before.score is None or _flips_any(before, others):
        return False
    return any(not np.allclose(np.asarray(each.score), before.score) for each in others)


def _in_other_groups(
    probe: Probe | None, people: Cells, attribute: Attribute, inputs: Inputs
) -> list[Prediction] | str:
    """What the model gives with everyone a member of each group. Or else why that is not known."""
    if probe is None or not inputs.received[attribute.name]:
        return report.why_not_flipped(inputs)
    groups = sorted(people.members(attribute), key=lambda each: (-each[0].people, int(each[1].argmax())))
    members = [inside for group, inside in groups if group.is_named][: report.MOST_ALTERNATIVES]
    if len(groups) < 2 or not members:
        return report.ONE_GROUP
    if probe.before.decision is None:
        return report.NO_CUT_OFF
    random, rows, changes = inputs.random(f"flips {attribute.name}"), np.arange(len(people)), []
    for inside in members:
        donors, weights = rows.copy(), people.weights.w * inside
        donors[~inside] = random.choice(len(people), (~inside).sum(), p=weights / weights[inside].sum())
        changes.append(Change(rows, {probe.features.index(name): donors for name in inputs.received[attribute.name]}))
    return list(probe.after(changes))


def nearest(columns: Sequence[Coded], rows: int, neighbours: int) -> Ints:
    """For each of the first `rows` rows, the nearest other rows, in no order.

    The distance is Gower's on ranks: the sum of the gaps in percentile for numbers, and 100 for a different category.
    A blank is 100 from any number. It is counted in whole numbers, so every machine finds the same ties.
    """
    size = len(columns[0].codes)
    scales = [_scale(column) for column in columns]
    found = []
    for start in range(0, rows, _BLOCK):
        block = np.arange(start, min(start + _BLOCK, rows))
        total = np.zeros((len(block), size), np.int32)
        for scale in scales:
            total += np.abs(scale[block, None] - scale).clip(0, _STEPS)
        # Ties go to the rows that follow, so that people who are all alike do not share the same few neighbours.
        keys = (
            total.astype(np.int64) * size + (np.arange(size, dtype=np.int32) - block[:, None].astype(np.int32)) % size
        )
        keys[np.arange(len(block)), block] = np.iinfo(np.int64).max
        found.append(np.sort(np.argpartition(keys, neighbours - 1, axis=1)[:, :neighbours], axis=1))
    return np.concatenate(found)


def _scale(column: Coded) -> Ints:
    """Places on a line, on which any gap over 100 counts as 100."""
    if column.ranks is None or column.codes.max() < 2:
        places = column.codes * float(_STEPS)
    else:
        places = np.nan_to_num(column.ranks * _STEPS, nan=2 * _STEPS).round()
    return np.asarray(places, np.int16 if places.max() < 2**15 else np.int32)
