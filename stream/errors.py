"""Mistakes that a user can mend. Any other exception is a bug, and crashes loudly."""

from collections.abc import Iterable


class InputError(ValueError):
    """Bad usage, config or data. The message names the cause and the fix."""


class RefusedError(InputError):
    """The pipeline refused a message or a request."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The sentence that follows "unknown name": the nearest known one, or else all of them."""
    from difflib import get_close_matches

    choices = list(known)
    if nearest := get_close_matches(name.lower(), choices, n=1):
        return f"Did you mean {nearest[0]!r}?"
    return f"Choose from: {', '.join(choices)}."
