"""The columns with few values, within each of which groups are compared so that pooling hides no gap."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping

import narwhals as nw
import numpy as np
import pandas as pd

from reportgen.data.coding import in_order, usual
from reportgen.data.dataset import Dataset
from reportgen.data.features import spelt
from reportgen.data.groups import Cells, Segment
from reportgen.data.inputs import Inputs
from reportgen.io.engines import OWN
from reportgen.spec.base import named_columns
from reportgen.stats.weights import Ints
from reportgen.text.values import match_key
from reportgen.text.words import quoted

MOST_COLUMNS = 100
MOST_TEXTS, MOST_NUMBERS = 50, 12
_GLANCE = 5_000
# Columns are summed over together while their values make no more than so many combinations.
_MOST_TOGETHER = 300
_OTHERS = "(other values)"


def few_valued(inputs: Inputs, dataset: Dataset) -> dict[str, int]:
    """With the number of values of each. Those that the model does not receive come first."""
    spec = inputs.spec
    outputs = {name for name, _ in named_columns(spec.model) if name not in inputs.features}
    taken = {
        *spec.data.roles,
        *spec.protected,
        *outputs,
        *(name for name, _ in named_columns(spec.checks.get("oversight"))),
    }
    names = [name for name in dataset.columns if name not in taken and not dataset.schema[name].is_temporal()]
    names = [name for name in names if not dataset.schema[name].is_nested()]
    sizes = dataset.sample(_GLANCE, 0)[names].nunique(dropna=False)
    few = [name for name in names if 1 < sizes[name] <= (MOST_NUMBERS if dataset.is_numeric(name) else MOST_TEXTS)]
    return {name: int(sizes[name]) for name in sorted(few, key=lambda name: name in inputs.features)}


def strata(
    inputs: Inputs, columns: Mapping[str, int], cells_by: Callable[[Mapping[str, nw.Expr]], Cells]
) -> Iterator[tuple[Cells, Ints, list[Segment]]]:
    """For each column: cells that it divides, the segment of each, and the segments."""
    batches: list[list[str]] = []
    for name in list(columns)[:MOST_COLUMNS]:
        if not batches or math.prod(columns[each] for each in (*batches[-1], name)) > _MOST_TOGETHER:
            batches.append([])
        batches[-1].append(name)
    for batch in batches:
        people = cells_by({f"{OWN}stratum{at}": nw.col(name) for at, name in enumerate(batch)})
        for at, name in enumerate(batch):
            yield people, *_segments(inputs, name, people.source[f"{OWN}stratum{at}"].take(people.positions), people)


def _segments(inputs: Inputs, column: str, values: pd.Series, people: Cells) -> tuple[Ints, list[Segment]]:
    """Values that too few people have are pooled, so that they are not named."""
    positions, distinct = pd.factorize(values, use_na_sentinel=False)
    heads, spellings = np.bincount(positions, people.weights.heads), defaultdict[str, Counter[str]](Counter)
    texts = [spelt(value, is_number=False) for value in distinct]
    for text, size in zip(texts, heads, strict=True):
        spellings[match_key(text)][text] += int(size + 1e-6)
    large = in_order(usual(ways) for ways in spellings.values() if ways.total() >= inputs.min_people)
    places = {match_key(text): place for place, text in enumerate(large)}
    codes = np.array([places.get(match_key(text), len(large)) for text in texts], np.int64)[positions]
    words = [*(f"is {quoted(text)}" for text in large), "has a rare value"]
    named = zip([*large, _OTHERS], words, strict=True)
    return codes, [Segment(column, value, f"where {inputs.called(column)} {said}") for value, said in named]
