"""The one error that is the user's to fix, and helpers that keep errors readable."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class UserError(ValueError):
    """A mistake in a file, an option or a request. The message names the cause and the remedy."""


def suggest(typed: str, known: Iterable[str]) -> str:
    """A remedy for a name that does not exist: the nearest one, or else all of them."""
    names = sorted(known)
    folded = {name.lower(): name for name in names}
    if near := get_close_matches(typed.lower()[:100], folded, n=1):
        return f"did you mean {folded[near[0]]!r}?"
    return f"choose from {', '.join(names)}" if names else "there are none to choose from"


@contextmanager
def blaming(prefix: str) -> Iterator[None]:
    """Start each line of a `UserError` with the file or the key that it came from."""
    try:
        yield
    except UserError as error:
        raise UserError("\n".join(prefix + line for line in str(error).splitlines())) from None


@contextmanager
def ungrouped(*kinds: type[Exception]) -> Iterator[None]:
    """Raise the first of a group that holds only these kinds, by itself.

    `except*` cannot: before Python 3.11.4 it wraps whatever it raises in a new group.
    """
    try:
        yield
    except BaseExceptionGroup as group:
        if group.split(kinds)[1] is not None:
            raise
        first: BaseException = group
        while isinstance(first, BaseExceptionGroup):
            first = first.exceptions[0]
        raise first from None
