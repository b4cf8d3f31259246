"""People in coded form, and the groups into which protected attributes divide them."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from reportgen.data.coding import band_of, encode, in_order, spellings, usual
from reportgen.data.dataset import GLIMPSE, Dataset, N, heads_in
from reportgen.data.sums import band_key
from reportgen.errors import InputError, listing, suggest
from reportgen.io.tables.numeric import USUAL_MARKERS
from reportgen.results import joined
from reportgen.spec.root import ProtectedOptions
from reportgen.stats.weights import Bools, Floats, Ints, Weights
from reportgen.text.values import as_text, in_single_precision, match_key
from reportgen.text.words import count, quoted, series

UNKNOWN = "unknown"
SMALL = "(small groups)"
MOST_GROUPS = 100
_MOST_SPELLINGS = 2_000


@dataclass(frozen=True)
class Group:
    """Some of one table's people: a group of one attribute, or the intersection of two."""

    parts: tuple[tuple[str, str], ...]
    """Each attribute, with the group's value."""
    who: str
    """The people, for a sentence: `women`, or `people with sex “F”`."""
    people: int
    share: float
    members: tuple["Group", ...] = ()
    """The groups that were merged to make this one."""

    @property
    def attribute(self) -> str:
        return joined(attribute for attribute, _ in self.parts)

    @property
    def name(self) -> str:
        return joined(value for _, value in self.parts)

    @property
    def is_named(self) -> bool:
        """Whether it is a real group, and so may be the one that others are compared with."""
        return all(value not in (UNKNOWN, SMALL) for _, value in self.parts)


@dataclass(frozen=True)
class Segment:
    """The rows that share one value of a column."""

    column: str
    value: str
    words: str
    """Such as `where “product” is “mortgage”`."""
    made_from: tuple[str, ...] = ()
    """The columns, if it crosses two."""
    is_band: bool = False

    @property
    def name(self) -> str:
        return f"{self.column}={self.value}"


@dataclass(frozen=True, eq=False)
class Attribute:
    name: str
    groups: tuple[str, ...]
    """By code. The last two are always the pool of groups too small to name, and `unknown`."""
    codes: Mapping[str, int]
    """By `match_key` of a value in the data, or of a band's name."""
    options: ProtectedOptions
    notes: tuple[str, ...] = ()
    shares: tuple[float, ...] = ()
    """Each named group's largest share of any table's rows."""

    def encode(self, values: pd.Series) -> Ints:
        unknown = len(self.groups) - 1
        if not self.options.bins:
            return encode(values, self.codes, blank=unknown, other=unknown - 1)
        by_band = [self.codes.get(match_key(band), unknown - 1) for band in band_names(self.options.bins)]
        return np.array([*by_band, unknown], np.int64)[_bands(values, self.options.bins)]

    def with_edges(self, more: Iterable[float]) -> "Attribute":
        """With its bands divided further."""
        edges = sorted({*(self.options.bins or ()), *more})
        names, options = (
            band_names(edges),
            self.options.model_copy(update={"bins": edges, "names": {}, "reference": None}),
        )
        return Attribute(
            self.name, (*names, SMALL, UNKNOWN), {match_key(name): at for at, name in enumerate(names)}, options
        )

    def find(self, typed: str) -> str | None:
        """The group that a spec means, under the name that the pack gives it."""
        code = self.codes.get(match_key(typed))
        return None if code is None else self.groups[code]

    @property
    def reference(self) -> str | None:
        return self.find(self.options.reference) if self.options.reference else None

    def own_name(self, group: str) -> str | None:
        return next((name for typed, name in self.options.names.items() if self.find(typed) == group), None)

    def describe(self, group: str) -> str:
        if group == SMALL:
            return f"a rare {self.name} value"
        return f"{self.name} {group if self.options.bins or group == UNKNOWN else quoted(group)}"


def who(members: Sequence[tuple[Attribute, str]]) -> str:
    """`women with age under 25`."""
    (first, first_group), *rest = members
    noun = first.own_name(first_group)
    traits = " and ".join(attribute.describe(group) for attribute, group in (rest if noun else members))
    return f"{noun or 'people'} with {traits}" if traits else str(noun)


def with_small_groups(people: str) -> str:
    return f"{people} (counted with groups too small to show)"


def band_names(edges: Sequence[float]) -> list[str]:
    ends = [as_text(edge) for edge in edges]
    return [f"under {ends[0]}", *(f"{a} to under {b}" for a, b in pairwise(ends)), f"{ends[-1]} and over"]


def as_numbers(values: pd.Series) -> pd.Series:
    return pd.to_numeric(values if pd.api.types.is_numeric_dtype(values) else values.astype(object), errors="coerce")


def _bands(values: pd.Series, edges: Sequence[float]) -> Ints:
    numbers = as_numbers(values).to_numpy(float, na_value=np.nan)
    edges = [min(edge, in_single_precision(edge)) for edge in edges] if values.dtype == np.float32 else edges
    return band_of(numbers, edges)


def _band_sizes(name: str, edges: Sequence[float], dataset: Dataset) -> dict[str, Counter[str]]:
    counts = dataset.sums({name: band_key(dataset, name, edges)})
    values = counts[name]
    words = [
        v
        for v in values[values.notna() & as_numbers(values).isna()]
        if match_key(v) not in ("", *USUAL_MARKERS) and not means_not_known(match_key(v))
    ]
    if words:
        raise InputError(
            f"`bins` needs numbers, but {name!r} in the {dataset.name} table holds {listing(words, 5)}. "
            "Mark them with the table's `missing` option, or remove `bins`.",
            key=("protected", name, "bins"),
        )
    sizes = np.bincount(_bands(values, edges), counts[N], len(edges) + 2)
    return {match_key(band): Counter({band: int(n)}) for band, n in zip(band_names(edges), sizes, strict=False)}


def _too_many(name: str, distinct: int, dataset: Dataset) -> InputError:
    advice = "Cut it into bands with `bins: [...]`" if dataset.is_numeric(name) else "Merge values with `recode`"
    if distinct > 0.9 * (min(dataset.rows, GLIMPSE) if dataset.is_lazy else dataset.rows):
        advice = f"It looks like an identifier, which belongs in `data.id`. If it is not one: {advice.lower()}"
    message = f"{name!r} has {distinct:,} different values, and the limit is {MOST_GROUPS} groups. {advice}."
    return InputError(message, key=("protected", name))


def _refuse_stray_punctuation(name: str, spelt: Mapping[str, Counter[str]]) -> None:
    for key, ways in spelt.items():
        if (bare := key.rstrip(".,;")) != key and bare in spelt:
            odd, plain = usual(ways), usual(spelt[bare])
            message = (
                f"{name!r} holds both {plain!r} and {odd!r}. If they are one group, give the table "
                f'`recode: {{{name}: {{"{odd}": "{plain}"}}}}`; if not, recode one to a clearer name.'
            )
            raise InputError(message, key=("protected", name))


def means_not_known(key: str) -> bool:
    """`key` is a `match_key`. "None" and "other" are real answers, as for a religion."""
    return bool(_NOT_KNOWN.fullmatch(key) or _NOT_KNOWN.fullmatch(re.sub(r"[_-]", " ", key).rstrip(".")))


def _people_with(name: str, dataset: Dataset) -> Counter[str]:
    """By `match_key`."""
    sums = dataset.distinct(name).dropna(subset=[name])
    heads = pd.Series(heads_in(sums)).groupby([match_key(value) for value in sums[name]]).sum()
    return Counter({str(key): int(people + 1e-6) for key, people in heads.items()})


def make_attribute(name: str, options: ProtectedOptions, datasets: Sequence[Dataset], min_people: int) -> Attribute:
    """A group is named if some table has enough of its people. The rest are pooled, so their names go no further."""
    holders = [dataset for dataset in datasets if dataset.has(name)]
    if options.bins:
        tables = [_band_sizes(name, options.bins, dataset) for dataset in holders]
    elif (distinct := max(len(dataset.some_values(name)) for dataset in holders)) > _MOST_SPELLINGS:
        raise _too_many(name, distinct, holders[0])
    else:
        tables = [spellings([dataset], name) for dataset in holders]
    spelt = {key: sum((t.get(key, Counter()) for t in tables), Counter[str]()) for table in tables for key in table}
    kept = set(map(match_key, filter(None, [*options.keep, options.reference, *options.names, *options.population])))
    not_known = {
        key: spelt.pop(key) for key in list(spelt) if key == UNKNOWN or (means_not_known(key) and key not in kept)
    }
    _refuse_stray_punctuation(name, spelt)
    if len(spelt) > MOST_GROUPS:
        raise _too_many(name, len(spelt), holders[0])
    if options.bins:
        # A band's name comes from the spec, so it gives nothing away.
        named = band_names(options.bins)
    else:
        sizes = [_people_with(name, dataset) for dataset in holders]
        large = (key for key in spelt if max(size[key] for size in sizes) >= min_people)
        named = in_order(usual(spelt[key]) for key in large if key != SMALL)
    codes = dict.fromkeys(spelt, len(named)) | {match_key(group): code for code, group in enumerate(named)}
    codes |= dict.fromkeys([UNKNOWN, *not_known], len(named) + 1)
    notes = []
    if marks := [ways for key, ways in not_known.items() if key != UNKNOWN]:
        # An answer may be in someone's own words, so a rare one is not quoted.
        common = [quoted(usual(ways)) for ways in marks if max(s[match_key(usual(ways))] for s in sizes) >= min_people]
        notes.append(
            f"{quoted(name)}: answers that mean not known{f' ({series(common)})' * bool(common)} count as "
            f"{quoted(UNKNOWN)}. If one is a real group, list it in `protected.{name}.keep`."
        )
    if respelt := sum(ways.total() - ways[usual(ways)] for ways in spelt.values() if ways):
        notes.append(
            f"{quoted(name)}: {count(respelt, 'row')} spelt a group in another case or spacing, and count with it."
        )
    if pooled := len(spelt) - len(named):
        notes.append(f"{quoted(name)}: {count(pooled, 'group')} of under {min_people} people shown as {quoted(SMALL)}.")
    shares = tuple(
        max(t.get(match_key(group), Counter()).total() / d.rows for t, d in zip(tables, holders, strict=True))
        for group in named
    )
    attribute = Attribute(name, (*named, SMALL, UNKNOWN), codes, options, tuple(notes), shares)
    _check_named_groups(attribute, named, min_people)
    return attribute


def _check_named_groups(attribute: Attribute, named: Sequence[str], min_people: int) -> None:
    options, place = attribute.options, ("protected", attribute.name)
    if options.reference is None or attribute.reference in named:
        return
    if attribute.reference == SMALL:
        message = (
            f"{options.reference!r} has under {min_people} people, too few to compare with. Choose a larger group."
        )
    else:
        message = f"{options.reference!r} is not a group of {attribute.name!r}. {suggest(options.reference, named)}"
    raise InputError(message, key=(*place, "reference"))


@dataclass(frozen=True, eq=False)
class Cells:
    """Each cell holds people who are alike in every array. A part that the table lacks is None."""

    weights: Weights
    label: Floats | None
    """The class's code, or the amount for regression. NaN where the outcome is not known."""
    decision: Ints | None
    score: Floats | None
    """Higher means more likely positive. Multiclass: a column per class."""
    groups: Mapping[str, Ints]
    """Codes into `Attribute.groups`."""
    source: pd.DataFrame
    positions: Ints
    binned: Floats | None = None
    """Where a large table's scores were binned, the middle of each cell's bin, on its side of every cut-off."""

    @property
    def frame(self) -> pd.DataFrame:
        """The columns behind the cells: every column for a sample, and those grouped by for sums."""
        return self.source.take(self.positions).reset_index(drop=True)

    def __len__(self) -> int:
        return len(self.positions)

    def __getitem__(self, index: Any) -> "Cells":
        def part(values: NDArray[Any] | None) -> Any:
            return None if values is None else values[index]

        groups = {name: codes[index] for name, codes in self.groups.items()}
        parts = part(self.label), part(self.decision), part(self.score)
        return Cells(self.weights[index], *parts, groups, self.source, self.positions[index], part(self.binned))

    @property
    def labelled(self) -> "Cells":
        """Those whose outcome is known."""
        if self.label is None:
            return replace(self[:0], label=np.empty(0))
        return self[~np.isnan(self.label)]

    def parts(self, codes: Ints) -> list[tuple[int, "Cells"]]:
        """The cells that share each code, in order of code."""
        order = np.argsort(codes, kind="stable")
        present, starts = np.unique(codes[order], return_index=True)
        return [(int(code), self[cells]) for code, cells in zip(present, np.split(order, starts[1:]), strict=False)]

    def split(self, *attributes: Attribute) -> list[tuple[Group, "Cells"]]:
        """The groups of one attribute, or the intersections of several, that have anyone in them."""
        shape, codes = [len(attribute.groups) for attribute in attributes], self.group_codes(attributes)
        everyone = self.weights.people
        return [
            (_group(attributes, np.unravel_index(code, shape), part.weights.people, everyone), part)
            for code, part in self.parts(codes)
        ]

    def members(self, attribute: Attribute) -> list[tuple[Group, Bools]]:
        """Each group that has anyone in it, and which cells are its."""
        codes = self.groups[attribute.name]
        return [(group, codes == attribute.groups.index(group.name)) for group, _ in self.split(attribute)]

    def group_codes(self, attributes: Sequence[Attribute]) -> Ints:
        """One number for each combination of the attributes' groups."""
        shape = [len(attribute.groups) for attribute in attributes]
        return np.asarray(np.ravel_multi_index([self.groups[attribute.name] for attribute in attributes], shape))


def _group(attributes: Sequence[Attribute], codes: Sequence[Any], people: int, everyone: int) -> Group:
    members = [(attribute, attribute.groups[code]) for attribute, code in zip(attributes, codes, strict=True)]
    return Group(
        tuple((attribute.name, value) for attribute, value in members),
        who(members),
        people,
        min(people / everyone, 1.0),
    )


_NOT_KNOWN = re.compile(
    r"""[-?._–—*/]+ | \#?n\.?/?a\.? | <na> | nan | null | \\n | unk | \(?(blank|missing|empty)\)?
    | no[ ](data|answer|response|reply)
    | (\w+[ ])?(unknown|undisclosed|unspecified|unstated|undeclared|unreported|unrecorded|withheld|missing)
    | (\w+[ ])?not[ ](known|stated|given|provided|recorded|specified|available|applicable|disclosed|declared|reported
        |answered|asked|collected|obtained)\b.*
    | (refused|declined?)([ ]to[ ].*)? | (do[ ]not|don.?t)[ ]know | pnts
    | (i[ ])?(would[ ]|'d[ ])?(prefer(red|s)?|rather|cho(o)?se)[ ]not\b.*
    | (i[ ])?(do|does|did)([ ]not|n.?t)[ ](wish|want|say|answer|disclose)\b.* | i[ ]decline\b.*""",
    re.VERBOSE,
)
