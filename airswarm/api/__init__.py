"""One function for each command."""

from typing import TYPE_CHECKING

from airswarm.results.display import Displayed

if TYPE_CHECKING:
    from airswarm.results.run import Results


def _notebook_html(results: "Results") -> str:
    from airswarm.viz.report import notebook_html  # slow to import, and only a notebook asks

    return notebook_html(results)


Displayed.html_of = _notebook_html
