"""Settle what a model is given: which columns, and in which form."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from reportgen.errors import InputError
from reportgen.inputs.engines import OWN
from reportgen.inputs.models.adapter import Adapter, refusal
from reportgen.inputs.models.base import Model
from reportgen.inputs.models.binding import bind, evenly_spaced
from reportgen.inputs.models.features import Input, match_inputs
from reportgen.inputs.models.reading import Forms, WrittenRows, choose, stated_readings, with_written
from reportgen.inputs.models.steadiness import differs, outputs_of, seeded
from reportgen.inputs.written import WrittenAs
from reportgen.results import InputsBasis
from reportgen.spec.model import ModelOptions

_TRIAL_ROWS = 2_000


def matched(
    adapter: Adapter,
    options: ModelOptions,
    table: pd.DataFrame,
    not_inputs: Collection[str],
    written: Sequence[WrittenRows],
) -> Model:
    if table.empty:
        raise refusal("The table has no rows to give the model.")
    columns = [name for name in table if not name.startswith(OWN)]
    inputs, notes = match_inputs(adapter, columns, options.features, not_inputs)
    forms = _readings(adapter, options, inputs, written)
    table = with_written(table, forms)
    basis: InputsBasis = "measured" if adapter.names is not None else "declared" if options.features else "assumed"
    if basis == "assumed" and adapter.width is None:
        inputs, basis = _needed(adapter, options, inputs, table, forms)
    used = {item.column for item in inputs}
    model = bind(adapter, options, inputs, table, {name: form for name, form in forms.items() if name in used})
    return replace(model, facts=replace(model.facts, notes=(*model.facts.notes, *notes), inputs_basis=basis))


def _readings(
    adapter: Adapter, options: ModelOptions, inputs: Sequence[Input], written: Sequence[WrittenRows]
) -> Forms:
    """The inputs to give as they were written. Each is settled on the first table in which that makes a difference."""
    features = [item.column for item in inputs]
    stated, forms, seen = stated_readings(options, features), dict[str, WrittenAs](), set[str]()
    for table in (each for each in written if set(features) <= set(each.rows)):
        new = {name: table.forms[name] for name in features if name in table.forms and name not in seen}
        forms |= {name: form for name, form in new.items() if form == "nested" or stated.get(name)}
        unsettled = [name for name in new if name not in forms and name not in stated]
        forms |= choose(partial(bind, adapter, options, inputs), table, forms, unsettled, options.recorded)
        seen |= new.keys()
    return forms


def _needed(
    adapter: Adapter,
    options: ModelOptions,
    inputs: list[Input],
    table: pd.DataFrame,
    forms: Forms,
) -> tuple[list[Input], InputsBasis]:
    """For a model that takes a frame and names none of its columns, those that it cannot do without."""
    rows = evenly_spaced(table, _TRIAL_ROWS)

    def outputs(columns: Sequence[str], given: pd.DataFrame = rows) -> np.ndarray:
        chosen = [Input(position, name, name) for position, name in enumerate(columns)]
        model = bind(adapter, options, chosen, given.head(20), forms)
        with seeded(0):
            return outputs_of(model, given)

    def changes(columns: Sequence[str], given: pd.DataFrame = rows) -> bool | None:
        """None if the model fails."""
        try:
            return bool(differs(usual, outputs(columns, given)).any())
        except InputError:
            return None

    needed = [item.column for item in inputs]
    usual = outputs(needed)
    if changes(needed) is not False:  # It is random, so no difference can be put down to a column.
        return inputs, "assumed"
    for name in list(needed):
        if len(needed) > 1 and changes(fewer := [other for other in needed if other != name]) is False:
            needed = fewer
    # It may ask for a column only to drop it.
    order = np.random.default_rng(0).permutation(len(rows))
    all_count = all(changes(needed, rows.assign(**{name: rows[name].array.take(order)})) for name in needed)
    return [Input(position, name, name) for position, name in enumerate(needed)], "measured" if all_count else "assumed"
