"""Find the inputs that are a protected attribute in another form: one-hot, banded or recoded."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from reportgen.data.features import Coded, code
from reportgen.data.groups import Attribute, Cells
from reportgen.stats.weights import Ints

ROWS = 6_000
_ERRORS = 0.05
"""Of the disagreements that chance would give, the share put down to errors in the data."""
_LEAST_BY_CHANCE = 15
_SAME_ORDER = 0.995
_VALUES_FOR_EACH_GROUP = 4
_MOST = 0.7


def _fixes(order: Ints, codes: Ints) -> bool:
    """Whether rows that stand side by side in this order all but always share a code."""
    sizes = np.bincount(codes)
    by_chance = len(codes) - sizes @ sizes / len(codes)
    changes = np.count_nonzero(np.diff(codes[order])) - (np.count_nonzero(sizes) - 1)
    return bool(by_chance >= _LEAST_BY_CHANCE * max(np.count_nonzero(sizes) / 5, 1) and changes <= _ERRORS * by_chance)


def _order(column: Coded) -> Ints:
    return np.argsort(column.codes if column.ranks is None else column.ranks, kind="stable")


def _is_copy(column: Coded, attribute: Coded, order: Ints, groups: Ints) -> bool:
    if _fixes(order, column.codes):
        return True
    if column.ranks is not None and attribute.ranks is not None and column.is_continuous and attribute.is_continuous:
        known = column.known & attribute.known
        if known.mean() > 0.5 and abs(np.corrcoef(column.ranks[known], attribute.ranks[known])[0, 1]) > _SAME_ORDER:
            return True
    # It may be finer than the attribute, as an age is than its band. An area that happens to divide them is a proxy.
    if column.ranks is None:
        return bool(column.codes.max() < _VALUES_FOR_EACH_GROUP * len(np.unique(groups))) and _names_groups(
            column, groups
        )
    own = _order(column)
    return _fixes(own, groups) and _are_runs(groups[own])


def _names_groups(column: Coded, groups: Ints) -> bool:
    """Whether most people have a value that gives their group away, as Mr and Ms do though Dr does not."""
    size = groups.max() + 1
    table = np.bincount(column.codes * size + groups, minlength=(column.codes.max() + 1) * size).reshape(-1, size)
    is_telling = (table >= (1 - _ERRORS / 2) * table.sum(axis=1, keepdims=True)) & (table >= _LEAST_BY_CHANCE)
    return bool(is_telling.any(axis=0).sum() > 1 and table[is_telling].sum() > _MOST * len(groups))


def _are_runs(groups: Ints) -> bool:
    """Whether each group has one stretch of the order to itself."""
    places = pd.Series(np.arange(len(groups))).groupby(groups)
    spans = places.quantile(0.9) - places.quantile(0.1)
    return bool(spans.sum() <= 0.9 * len(groups))


def copies_of(attribute: Attribute, people: Cells, features: Sequence[str]) -> tuple[str, ...]:
    """Among the features, the attribute itself and its other forms. The people must be in random order."""
    known = people[people.groups[attribute.name] != len(attribute.groups) - 1]
    if not len(known):
        return tuple(name for name in features if name == attribute.name)
    frame, groups = known.frame, known.groups[attribute.name]
    # Spellings of one group are one value.
    own = code(
        frame[attribute.name] if attribute.options.bins else pd.Series(groups), is_category=not attribute.options.bins
    )
    order = _order(own)
    return tuple(
        name
        for name in features
        if name == attribute.name or (name in frame and _is_copy(code(frame[name]), own, order, groups))
    )
