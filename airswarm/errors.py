"""The error that users can mend themselves."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, line or key, the cause and the fix."""


def suggest(word: str, valid: Iterable[str]) -> str:
    """A sentence offering the valid name nearest to `word`, or all of them when none is near."""
    names = list(valid)
    nearest = get_close_matches(word.lower(), names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."
