"""How well a signal tells members from non-members. A higher signal means more likely a member."""

import math
from dataclasses import replace

import numpy as np

from reportgen.stats.estimates import Bounds, Estimate, proportion, undefined, weighted_sum, wilson
from reportgen.stats.mass import Bools, Floats, Ints, Mass
from reportgen.stats.ranking import Ranking, roc_auc

_FEWEST_FALSE_ALARMS = 3
_PRIOR_ROWS = 20


def order_of(signal: Floats, is_member: Bools) -> Ranking:
    return Ranking.of(signal, is_member, Mass.of_rows(np.ones(len(signal))))


def attack_auc(signal: Floats, is_member: Bools) -> Estimate:
    order = order_of(signal, is_member)
    return roc_auc(order) if order.rarer else undefined("it needs both members and non-members", order.people)


def _curve(order: Ranking) -> tuple[Floats, Floats]:
    """The false and true positive rates as the threshold falls."""
    false, true = (np.r_[0, np.cumsum(side.n[::-1])] / side.people for side in (order.negatives, order.positives))
    return false, true


def best_threshold(order: Ranking) -> float:
    """The signal at or above which calling people members is most accurate."""
    false, true = _curve(order)
    return float(order.scores[::-1][np.argmax((true - false)[1:])])


def balanced_accuracy(is_called: Bools, is_member: Bools) -> Estimate:
    sides = [
        proportion(int((is_called[side] == truth).sum()), int(side.sum()))
        for side, truth in ((is_member, True), (~is_member, False))
    ]
    return replace(weighted_sum([(0.5, side) for side in sides], len(is_member)), fewest=min(side.n for side in sides))


def tpr_at(order: Ranking, fpr: float) -> Estimate:
    """Ties are broken at random. The interval allows for doubt about the threshold as well as about the members."""
    members, others = order.positives.people, order.negatives.people
    if others * fpr < _FEWEST_FALSE_ALARMS - 1e-9 or not members:
        return undefined(f"it needs at least {math.ceil(_FEWEST_FALSE_ALARMS / fpr):,} non-members", members)
    false, true = _curve(order)
    value = float(np.interp(fpr, false, true))

    def bounds(z: float) -> Bounds:
        low, high = wilson(value, members, members).interval(z)
        stricter, looser = np.interp(wilson(fpr, others, others).interval(z), false, true)
        return max(value - math.hypot(value - low, value - stricter), 0), min(
            value + math.hypot(high - value, looser - value), 1
        )

    return Estimate(value, members, bounds)


def learnt_odds(bands: Ints, kinds: Ints, is_member: Bools, learn_on: Bools) -> Floats:
    """Each row's odds of membership, from the `learn_on` rows of its band and kind, shrunk towards its band's."""

    def share(codes: Ints, prior: Floats | float) -> Floats:
        hits, rows = (np.bincount(codes, among, codes.max() + 1)[codes] for among in (is_member & learn_on, learn_on))
        return np.asarray((hits + _PRIOR_ROWS * prior) / (rows + _PRIOR_ROWS))

    overall = (float(is_member[learn_on].sum()) + 1) / (float(learn_on.sum()) + 2)
    chance = share(bands * (kinds.max() + 1) + kinds, share(bands, overall))
    return np.asarray(chance / (1 - chance) * (1 - overall) / overall)
