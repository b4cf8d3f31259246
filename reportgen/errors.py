"""The one error that users can cause, and help with wording it."""

from collections.abc import Iterable
from difflib import get_close_matches
from typing import NamedTuple

SpecKey = tuple[str | int, ...]


class Problem(NamedTuple):
    """A cause and its fix. `key` is the place in the spec, from which the file and line are found."""

    message: str
    key: SpecKey = ()


class InputError(Exception):
    """Bad input: a spec, table, model or folder that the user can put right."""

    def __init__(self, *problems: str | Problem) -> None:
        self.problems = tuple(Problem(p) if isinstance(p, str) else p for p in problems)
        super().__init__(*self.problems)

    def __str__(self) -> str:
        return "\n".join(problem.message for problem in self.problems)


def listing(values: Iterable[object], most: int = 12) -> str:
    """Quote values for a message, cutting a long list short."""
    quoted = [repr(str(value)[:60]) for value in values]
    more = f" and {len(quoted) - most:,} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + more if quoted else "none"


def suggest(typed: str, known: Iterable[str]) -> str:
    """The nearest known name, or else the list of them."""
    names = {name.casefold(): name for name in known}
    if not names:
        return "There is none to choose from."
    close = get_close_matches(typed.casefold(), names, n=1, cutoff=0.7)
    return f"Did you mean {names[close[0]]!r}?" if close else f"Choose from {listing(names.values(), 30)}."
