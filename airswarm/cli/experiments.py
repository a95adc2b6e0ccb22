"""What `sweep`, `size` and `study` share on the command line."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    import pandas as pd

Workers = Annotated[
    str, typer.Option("--actors", metavar="auto|N", help="Runs at once, each a Ray task; 0 runs them in this process.")
]
MOST_ROWS = 40


def print_table(table: "pd.DataFrame") -> None:
    """A table of text. A title's unit goes on a second line, to keep the columns narrow."""
    if table.empty:
        return
    heads = [str(name).partition(", ")[::2] for name in table.columns]
    titles = [line for line in zip(*heads, strict=True) if any(line)]
    lines = [*titles, *table.head(MOST_ROWS).astype(str).itertuples(index=False)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        print("  ".join(cell.ljust(width) for cell, width in zip(line, widths, strict=True)).rstrip())
    if len(table) > MOST_ROWS:
        print(f"and {len(table) - MOST_ROWS:,} more rows")


def report_failures(errors: "pd.Series") -> None:
    """Say how many runs have an error, and end with status 1 if all do."""
    if failed := errors.notna().sum():
        first = errors.dropna().iloc[0]
        print(f"airswarm: {failed} of {len(errors)} runs failed. The first: {first}", file=sys.stderr)
        if failed == len(errors):
            raise typer.Exit(1)
