"""A table as classes of people who look alike on some columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from reportgen.inputs.dataset import Dataset, N
from reportgen.inputs.generalising import Field
from reportgen.stats.anonymity import Mix, combine, one_of_each
from reportgen.stats.mass import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Cells:
    """A table's distinct combinations of some columns. Someone with several rows still counts as one person."""

    frame: pd.DataFrame
    rows: Floats
    person: Ints | None
    """Whose each cell is. None where every row is a different person."""
    heads: Floats
    """The people in each cell."""

    @classmethod
    def of(cls, dataset: Dataset, columns: Sequence[str], id_column: str | None) -> "Cells":
        if not (id_column and dataset.has(id_column) and dataset.count_distinct([id_column]) < dataset.rows):
            frame = dataset.sums(list(dict.fromkeys(columns)))
            return cls(frame, frame[N].to_numpy(float), None, frame[N].to_numpy(float))
        frame = dataset.sums(list(dict.fromkeys([*columns, id_column])))
        rows, person = frame[N].to_numpy(float), pd.factorize(frame[id_column])[0]
        # Rows without an id cannot be told to be one person's.
        strangers = len(frame) + np.arange(len(frame))
        return cls(frame, rows, combine([np.where(person < 0, strangers, person)]), np.where(person < 0, rows, 1.0))

    def field(self, name: str) -> Field:
        return Field.of(self.frame[name], self.rows)

    def sizes(self, classes: Ints) -> Floats:
        """The people in each class."""
        once = slice(None) if self.person is None else one_of_each(combine([classes, self.person]))
        return np.asarray(np.bincount(classes[once], self.heads[once]), float)

    def people(self, among: Bools | None = None) -> int:
        """The people who have a row in any of these cells."""
        heads = self.heads if among is None else self.heads * among
        if self.person is None:
            return int(heads.sum())
        each = np.zeros(self.person.max() + 1)
        np.maximum.at(each, self.person, heads)
        return int(each.sum())

    def mix(self, classes: Ints, values: Ints) -> Mix:
        return Mix.of(classes, values, self.rows)
