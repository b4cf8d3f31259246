"""Column names: tidying a header, and finding the column that a spec means."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from reportgen.errors import listing, suggest
from reportgen.inputs.engines import OWN
from reportgen.inputs.tables.base import refusal


def name_key(name: str) -> str:
    """Equal for `Hours per week`, `hours_per_week` and `HoursPerWeek`."""
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", name)).casefold()


def distinct_names(names: Sequence[str], *, number: bool) -> list[str]:
    """Refuse repeated names, or number them as pandas does."""
    if reserved := [name for name in names if name.startswith(OWN)]:
        raise refusal(f"names that start with {OWN} are reserved. Rename {listing(reserved)}.")
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated and not number:
        raise refusal(
            f"more than one column is called {listing(repeated)}. "
            f"Set `number_duplicates: true` to read the second as '{repeated[0]}.1'.",
            "number_duplicates",
        )
    taken, result = set(names), dict[str, None]()
    for name in names:
        unused, count = name, 0
        while unused in result or (count and unused in taken):
            count += 1
            unused = f"{name}.{count}"
        result[unused] = None
    return list(result)


def check_case(names: Sequence[str]) -> None:
    """The engines for large tables would take one such column for the other."""
    alike = Counter(name.lower() for name in names)
    if clashes := [name for name in names if alike[name.lower()] > 1]:
        raise refusal(f"in a table this large, names must differ by more than case. Change {listing(clashes)}.")


def spellings(names: Sequence[str], wanted: Collection[str]) -> dict[str, str]:
    """The column for each wanted name that has one. An exact match wins, and is no candidate for another name."""
    candidates = defaultdict(list)
    exact = set(wanted).intersection(names)
    for name in names:
        if name not in exact:
            candidates[name_key(name)].append(name)
    found = {}
    for name in sorted(wanted):
        matches = [name] if name in exact else candidates[name_key(name)]
        if len(matches) > 1:
            raise refusal(f"{name!r} could mean any of {listing(matches)}. Settle it with `rename`.", "rename")
        if matches:
            found[name] = matches[0]
    return found


def find_column(names: Sequence[str], typed: str, *key: str) -> str:
    found = spellings(names, [typed])
    if not found:
        raise refusal(f"`{key[0]}` names {typed!r}, which is not a column. {suggest(typed, names)}", *key)
    return found[typed]
