"""A sample of the test table with its columns coded, for the checks that compare columns or people."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from reportgen.checks.base import NotAssessed
from reportgen.deferred import pd
from reportgen.stats.coded import Coded, by_first_appearance, mid_ranks

if TYPE_CHECKING:
    from reportgen.inputs.bundle import Inputs
    from reportgen.inputs.groups import Attribute, Group
    from reportgen.inputs.tally import Tally
    from reportgen.stats.mass import Bools

LEAST_ROWS = 50


def rows_for(inputs: Inputs, asked: int | None, usual: int, cells: int) -> int:
    """What the spec asks for or else the usual number, cut for a wide table so that the cost stays bounded."""
    return asked or min(usual, max(cells // max(len(inputs.features), 1), usual // 5))


def sample_of(inputs: Inputs, rows: int) -> Tally:
    people, least = inputs.sample(inputs.test, rows), max(LEAST_ROWS, inputs.min_people)
    if len(people) < least:
        raise NotAssessed(f"It needs at least {least} test rows.")
    return people


def code_columns(inputs: Inputs, frame: pd.DataFrame, names: Iterable[str]) -> dict[str, Coded]:
    """Numbers that the model reads as categories have no order."""
    categorical = inputs.predictor.model.categorical if inputs.predictor else ()
    return {name: code(frame[name], is_category=name in categorical) for name in names}


def code(values: pd.Series, *, is_category: bool = False) -> Coded:
    if is_category or values.dtype.kind not in "iufmM":
        return Coded(np.asarray(pd.factorize(values, use_na_sentinel=False)[0], np.int64))
    in_order = np.asarray(pd.factorize(values, sort=True)[0], np.int64)
    return Coded(by_first_appearance(in_order), mid_ranks(in_order))


def attributes_in(inputs: Inputs, people: Tally) -> Sequence[Attribute]:
    return [attribute for attribute in inputs.attributes if attribute.name in people.groups]


def memberships(people: Tally, attribute: Attribute) -> list[tuple[Group, Bools]]:
    """Each group that has anyone in it, and which rows are its."""
    codes = people.groups[attribute.name]
    return [(group, codes == attribute.groups.index(group.name)) for group, _ in people.split(attribute)]
