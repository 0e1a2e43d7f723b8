"""The one error that is the user's to fix."""

from collections.abc import Iterable
from difflib import get_close_matches


class UserError(Exception):
    """A mistake in a file, an option or a request. The message names the cause and the remedy."""


def suggest(typed: str, known: Iterable[str]) -> str:
    """A remedy for a name that does not exist: the nearest one, or else all of them."""
    names = sorted(known)
    if near := get_close_matches(typed.lower(), names, n=1):
        return f"did you mean {near[0]!r}?"
    return f"choose from {', '.join(names)}" if names else "there are none to choose from"
