"""`airswarm init`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from airswarm.cli.options import Overwrite

app = typer.Typer()


@app.command()
def init(
    scenario: Annotated[str | None, typer.Argument(metavar="[SCENARIO]", help="A built-in name.")] = None,
    out: Annotated[Path | None, typer.Option(help="File to write; SCENARIO.yaml by default.", metavar="FILE")] = None,
    overwrite: Overwrite = False,
) -> None:
    """List the built-in scenarios, or write one out with every key explained."""
    from airswarm.api.init import init

    table = init(scenario, out, overwrite=overwrite)
    if scenario is not None:
        print(f"Wrote {table['file'][0]}. Edit it, then: airswarm run {shlex.quote(table['file'][0])}")
        return
    for row in table.itertuples():
        print(f"{row.name:<8}{row.description}")
    print("\nRun one with `airswarm run NAME`, or write it out to edit with `airswarm init NAME`.")
