"""Bad input, which stops a build, and missing input, which stops one check. With help in wording them."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from typing import NamedTuple

SpecKey = tuple[str | int, ...]


class Problem(NamedTuple):
    """A cause and its fix. `key` is the place in the spec, from which the file and line are found."""

    message: str
    key: SpecKey = ()


class InputError(Exception):
    """Bad input: a spec, table, model or folder that the user can put right."""

    def __init__(self, *problems: str | Problem, key: SpecKey = ()) -> None:
        self.problems = tuple(Problem(p, key) if isinstance(p, str) else p for p in problems)
        super().__init__(*self.problems)

    def __str__(self) -> str:
        return "\n".join(problem.message for problem in self.problems)


class NotAssessed(Exception):
    """Raised by a check that lacks its inputs, with a sentence that says what to add."""


@contextmanager
def refusing_os_errors(failure: str, fix: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"{failure}: {error.strerror}. {fix}") from None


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


def choices(given: Collection[str] | str, known: Collection[str], noun: str) -> list[str]:
    names = [name.strip().lower() for name in (given.split(",") if isinstance(given, str) else given)]
    if unknown := [f"Unknown {noun} {name!r}. {suggest(name, known)}" for name in names if name not in known]:
        raise InputError(*unknown)
    return names
