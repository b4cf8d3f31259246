"""A k-anonymous, and optionally l-diverse, copy of a table, by the generalisation that loses least."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import permutations

import numpy as np
import pandas as pd

from reportgen.analysis.equivalence import Combinations, Field, Level
from reportgen.commands.anonymise import Anonymised, cells_of
from reportgen.data import Dataset
from reportgen.data.coding import combine
from reportgen.errors import InputError, Problem, listing
from reportgen.spec.anonymise import AnonymiseOptions
from reportgen.stats.weights import Bools, Ints
from reportgen.text.values import match_key
from reportgen.text.words import count, percent, quoted, series

MOST_ROWS = 20_000_000

# A level for each quasi-identifier, by position.
Choice = tuple[int, ...]
# The cells that may be visited, over all the choices tried, in proving that none is better.
_PROOF_BUDGET = 300_000_000
_MOST_CHOICES = 50_000


def _refuse(message: str, option: str) -> InputError:
    return InputError(Problem(message, ("anonymise", option)))


def _check_roles(options: AnonymiseOptions, id_column: str | None) -> None:
    quasi = options.quasi_identifiers or []
    named = [*quasi, *(options.sensitive or ()), *options.keep]
    if not quasi:
        raise _refuse("List the columns that an outsider could know about a person.", "quasi_identifiers")
    if options.l and not options.sensitive:
        raise _refuse("`l` needs `sensitive`: the columns whose values must vary.", "l")
    if twice := {name for name in named if named.count(name) > 1}:
        raise _refuse(f"Name {listing(sorted(twice))} once, in `quasi_identifiers`, `sensitive` or `keep`.", "keep")
    if id_column in named:
        raise _refuse(f"{id_column!r} identifies people, so it cannot be released. Remove it from the list.", "keep")
    if others := [name for name in options.generalise if name not in quasi]:
        raise _refuse(f"Only quasi-identifiers are generalised. Add {listing(others)} to them.", "generalise")


def _meanings(secret: Field) -> Ints:
    """Codes in which 0 is a blank and spellings of one value are one, since neither makes a class more varied."""
    keys = pd.Series([match_key(value) or None for value in secret.values], dtype=object)
    return np.asarray(np.r_[pd.factorize(keys)[0] + 1, 0][secret.codes], np.int64)


def k_anonymous(dataset: Dataset, options: AnonymiseOptions, id_column: str | None) -> Anonymised:
    _check_roles(options, id_column)
    quasi, sensitive, k = options.quasi_identifiers or [], options.sensitive or [], options.k or 0
    unchanged = [*sensitive, *options.keep]
    if dataset.rows > MOST_ROWS:
        message = f"The table has {dataset.rows:,} rows, and a release holds at most {MOST_ROWS:,}. Filter its rows."
        raise _refuse(message, "table")
    cells = cells_of(dataset, [*quasi, *unchanged], id_column)
    if cells.people() < k:
        raise _refuse(f"The table has only {count(cells.people())}. Lower `k`.", "k")
    secrets = {name: _meanings(cells.field(name)) for name in sensitive if options.l}
    for name, codes in secrets.items():
        if codes.max() < (options.l or 0):
            raise _refuse(f"{name!r} has only {count(codes.max(), 'different value')}. Lower `l`.", "l")
    hierarchies = [
        cells.field(name).levels(options.generalise.get(name), ("anonymise", "generalise", name)) for name in quasi
    ]
    search = Lattice(cells, hierarchies, [*secrets.values()], k, options.l or 0, options.max_suppressed * dataset.rows)
    choice, is_proven = search.best()
    levels, is_released = search.levels(choice), search.released(choice)

    classes = combine(level.codes for level in levels)
    # Sorted on what is released, because the original order could be matched against another table.
    order = np.argsort(combine([classes, *(cells.field(name).codes for name in unchanged)]), kind="stable")
    picked = np.repeat(order, (cells.rows * is_released)[order].astype(int))
    columns = {level.field.name: np.array(level.labels(), object)[level.codes[picked]] for level in levels}
    columns |= {name: cells.frame[name].take(picked).reset_index(drop=True) for name in unchanged}
    table = pd.DataFrame({name: columns[name] for name in dataset.columns if name in columns})

    shown, suppressed, loss = classes[is_released], dataset.rows - len(table), search.cost(choice)[1]
    reached = {"k": int(cells.sizes(classes)[shown].min())}
    if mixes := [cells.mix(classes, codes) for codes in secrets.values()]:
        reached["l"] = int(min(np.bincount(mix.classes, mix.values > 0)[shown].min() for mix in mixes))
    notes = [
        f"{count(len(table), 'row')} with {series(f'{name} = {value:,}' for name, value in reached.items())}.",
        f"Columns: {'; '.join(level.words for level in levels)}.",
        f"Left out: {count(suppressed, 'row')} ({percent(suppressed / dataset.rows)}) and "
        f"{count(len(dataset.columns) - len(columns), 'column')}.",
        f"Information lost from the quasi-identifiers: {percent(loss)}, the least "
        + (
            "that any combination of the allowed steps loses." if is_proven else "found; there are too many to try all."
        ),
        "This does not make the table anonymous"
        + (
            f": someone who knows a person's value of {series(map(quoted, unchanged), 'or')} may find them."
            if unchanged
            else "."
        ),
    ]
    if cells.person is not None:
        notes.append("Some people have several rows. k counts people, but their rows together may still mark them out.")
    return Anonymised(table, {**reached, "suppressed": suppressed, "information_loss": loss}, tuple(notes))


@dataclass
class Lattice:
    cells: Combinations
    hierarchies: Sequence[Sequence[Level]]
    """Each in order of loss."""
    secrets: Sequence[Ints]
    """The codes of the columns that must be diverse, with 0 for a blank."""
    k: int
    diversity: int
    most_suppressed: float
    """In rows."""
    _tried: dict[Choice, tuple[float, float]] = field(default_factory=dict)

    def levels(self, choice: Choice) -> list[Level]:
        return [levels[index] for levels, index in zip(self.hierarchies, choice, strict=True)]

    def released(self, choice: Choice) -> Bools:
        classes = combine(level.codes for level in self.levels(choice))
        is_safe = self.cells.sizes(classes) >= self.k
        for codes in self.secrets:
            mix = self.cells.mix(classes, codes)
            is_safe &= np.bincount(mix.classes, mix.values > 0) >= self.diversity
        return is_safe[classes]

    def cost(self, choice: Choice) -> tuple[float, float]:
        """The rows suppressed beyond the allowance, then the loss. A suppressed row loses all that it held."""
        if choice not in self._tried:
            rows = self.cells.rows * self.released(choice)
            excess = max(self.cells.rows.sum() - rows.sum() - self.most_suppressed, 0)
            kept = np.mean([(level.kept[level.field.codes] * rows).sum() for level in self.levels(choice)])
            self._tried[choice] = float(excess), round(1 - float(kept), 12)
        return self._tried[choice]

    def best(self) -> tuple[Choice, bool]:
        """The best choice found, and whether every other is known to be no better."""
        return self._prove(self._descend())

    def _moved(self, choice: Choice, column: int, step: int) -> Iterator[Choice]:
        if 0 <= choice[column] + step < len(self.hierarchies[column]):
            yield (*choice[:column], choice[column] + step, *choice[column + 1 :])

    def _descend(self) -> Choice:
        """From everything masked, give back detail a step at a time, and trade it between columns when stuck."""
        choice, columns = tuple(len(levels) - 1 for levels in self.hierarchies), range(len(self.hierarchies))
        while True:
            steps = (finer for column in columns for finer in self._moved(choice, column, -1))
            better = min([choice, *steps], key=self.cost)
            if better == choice:
                pairs = permutations(columns, 2)
                trades = (b for up, down in pairs for a in self._moved(choice, up, 1) for b in self._moved(a, down, -1))
                better = min([choice, *trades], key=self.cost)
            if better == choice:
                return choice
            choice = better

    def _prove(self, best: Choice) -> tuple[Choice, bool]:
        """Try choices in order of their loss before suppression, which is a floor on their whole loss."""
        finest = (0,) * len(self.hierarchies)
        queue, seen = [(0.0, finest)], {finest}
        for _ in range(min(_PROOF_BUDGET // (len(self.cells.rows) * len(finest)), _MOST_CHOICES)):
            excess, loss = self.cost(best)
            if not queue or queue[0][0] >= (math.inf if excess else loss):
                return best, True
            _, choice = heapq.heappop(queue)
            best = min(best, choice, key=self.cost)
            for coarser in (each for column in range(len(choice)) for each in self._moved(choice, column, 1)):
                if coarser not in seen:
                    seen.add(coarser)
                    heapq.heappush(queue, (sum(level.loss for level in self.levels(coarser)) / len(choice), coarser))
        return best, False
