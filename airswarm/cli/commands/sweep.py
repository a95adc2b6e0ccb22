"""`airswarm sweep`"""

from typing import Annotated

import typer

from airswarm.cli.experiments import Workers, print_table, report_failures
from airswarm.cli.options import Address, Changes, Out, Overwrite, ScenarioName
from airswarm.cli.progress import progress_bar
from airswarm.wording import counted

app = typer.Typer()

MOST_USUAL_COLUMNS = 4


@app.command()
def sweep(
    scenario: ScenarioName,
    out: Out,
    vary: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B", help="A scenario key and its values. Repeat it for a grid.")
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Seeds for each setting, counted from the scenario's.")] = 5,
    changes: Changes = None,
    baseline: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="What to take differences from; by default the first setting."),
    ] = None,
    metric: Annotated[
        list[str] | None, typer.Option(metavar="KEY", help="A key of summary.json to show instead of the usual ones.")
    ] = None,
    actors: Workers = "auto",
    address: Address = None,
    overwrite: Overwrite = False,
) -> None:
    """Compare settings on the same seeds, with error bars. The same command resumes an interrupted sweep."""
    from airswarm.api.sweep import sweep as run_sweep
    from airswarm.viz.comparison_blocks import means_table

    with progress_bar() as progress:
        result = run_sweep(
            scenario,
            vary or (),
            seeds,
            changes=changes or (),
            baseline=baseline or (),
            metrics=metric or (),
            actors=actors,
            address=address,
            out=out,
            overwrite=overwrite,
            progress=progress,
        )
    table = means_table(result.comparison)
    print_table(table if metric else table.iloc[:, : len(result.comparison.factors) + MOST_USUAL_COLUMNS])
    interval = " ± is the 95% t-interval." * (seeds > 1)
    print(f"\n{counted(len(result.runs), 'run')}.{interval} Report: {out / 'report.html'}")
    report_failures(result.runs["error"])
