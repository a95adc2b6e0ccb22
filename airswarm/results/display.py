"""How results show themselves in a notebook. `airswarm.api` supplies the page, as results know nothing of drawing."""

from collections.abc import Callable
from typing import Any, ClassVar


class Displayed:
    html_of: ClassVar[Callable[[Any], str] | None] = None

    def _repr_html_(self) -> str | None:
        return Displayed.html_of(self) if Displayed.html_of else None
