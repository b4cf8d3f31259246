"""Differentially private counts. Nothing here but the noisy counts may depend on the data."""

import math

import numpy as np
import pandas as pd

from reportgen.analysis.equivalence import OTHER
from reportgen.commands.anonymise import Anonymised, cells_of
from reportgen.data import Dataset
from reportgen.data.coding import band_of, encode
from reportgen.data.groups import band_names
from reportgen.errors import InputError, Problem
from reportgen.spec.anonymise import AnonymiseOptions, Categories
from reportgen.stats.weights import Ints
from reportgen.text.values import match_key
from reportgen.text.words import count

COUNT = "noisy_count"


def _names(categories: Categories) -> list[str]:
    return [*(categories.values or band_names(categories.bins or ())), OTHER]


def _codes(cells: pd.Series, categories: Categories) -> Ints:
    other = categories.size - 1
    if categories.values:
        codes = {match_key(value): code for code, value in enumerate(categories.values)}
        return encode(cells, codes, blank=other, other=other)
    numbers = pd.to_numeric(cells.astype(object), errors="coerce").to_numpy(float, na_value=np.nan)
    return band_of(numbers, categories.bins or [])


def true_counts(dataset: Dataset, options: AnonymiseOptions, id_column: str | None) -> Ints:
    """One for every combination of the categories, to which nobody adds more than `rows_per_person`."""
    found = cells_of(dataset, list(options.counts), id_column)
    cells, rows = found.frame, found.rows
    shape = [categories.size for categories in options.counts.values()]
    places = np.ravel_multi_index([_codes(cells[name], each) for name, each in options.counts.items()], shape)
    if found.person is not None:
        # Which of a person's rows are kept depends on their own rows alone, in the spec's order.
        order = np.argsort(places, kind="stable")
        places, rows, person = places[order], rows[order], pd.factorize(cells[id_column])[0][order]
        earlier = pd.Series(rows).groupby(person).cumsum().to_numpy() - rows
        rows = np.where(person < 0, rows, np.clip(options.rows_per_person - earlier, 0, rows))
    return np.bincount(places, rows, math.prod(shape)).astype(np.int64)


def noisy_counts(dataset: Dataset, options: AnonymiseOptions, id_column: str | None) -> Anonymised:
    try:
        import opendp.prelude as dp
    except ImportError:
        raise InputError("Noisy counts need OpenDP. Install it with: pip install 'reportgen[opendp]'") from None
    if COUNT in options.counts:
        raise InputError(
            Problem(f"The release needs the name {COUNT!r}. `rename` the column.", ("anonymise", "counts"))
        )
    epsilon, reach = options.epsilon or 0.0, options.rows_per_person
    dp.enable_features("contrib")
    space = dp.vector_domain(dp.atom_domain(T="i64")), dp.l1_distance(T="i64")
    scale = reach / epsilon
    # OpenDP rounds its account of the loss upwards, so the scale may need a nudge to stay within the budget.
    while (mechanism := dp.m.make_laplace(*space, scale=scale)).map(reach) > epsilon:  # type: ignore[no-untyped-call]
        scale = math.nextafter(scale, math.inf)
    noisy = np.maximum(mechanism(true_counts(dataset, options, id_column).tolist()), 0)
    margin = math.ceil(dp.discrete_laplacian_scale_to_accuracy(scale, 0.05)) - 1
    index = pd.MultiIndex.from_product([_names(each) for each in options.counts.values()], names=list(options.counts))
    rows = count(reach, "row")
    notes = (
        f"{count(len(index), 'count')} at epsilon = {epsilon:g}. Each is within {margin:,} of the true count at least "
        "95% of the time. Counts that the noise took below zero show as 0.",
        f"Each person counts for at most {rows}, going by {id_column!r}; a row without an id counts as a person."
        if id_column
        else f"The guarantee holds only if nobody has more than {rows}. Set `data.id` to enforce that.",
        "Every run draws new noise and spends the budget again, so publish one run only.",
    )
    return Anonymised(
        index.to_frame(index=False).assign(**{COUNT: noisy}), {"epsilon": epsilon, "margin": margin}, notes
    )
