"""How long jobs tell their caller where they are."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with the stage's name and the share of it that is done."""


def silent(stage: str, share: float) -> None:
    """The default: tell nobody."""
