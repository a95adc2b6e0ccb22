"""`airswarm size`"""

from typing import Annotated

import typer

from airswarm.cli.experiments import Workers, print_table, report_failures
from airswarm.cli.options import Address, Changes, Out, Overwrite, ScenarioName
from airswarm.cli.progress import progress_bar

app = typer.Typer()


@app.command()
def size(
    scenario: ScenarioName,
    target: Annotated[
        list[str], typer.Option(metavar="EXPR", help="Such as 'coverage.ground>=0.8' or 'map.rmse<=8', in quotes.")
    ],
    out: Out,
    price: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=PRICE", help="Of one drone, dock or sensor; by default 8000, 12000 and 1000."),
    ] = None,
    limits: Annotated[
        list[str] | None,
        typer.Option("--max", metavar="NAME=N", help="The most drones, docks or sensors; by default 16, 4 and 600."),
    ] = None,
    budget: Annotated[float | None, typer.Option(metavar="COST", help="The most that may be spent.")] = None,
    weather: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY=VALUE,...",
            help="A weather to meet the target in, besides the scenario's; by default wind_speed_m_s=6 from any side.",
        ),
    ] = None,
    seeds: Annotated[int, typer.Option(metavar="N", help="Seeds in each weather.")] = 5,
    changes: Changes = None,
    actors: Workers = "auto",
    address: Address = None,
    overwrite: Overwrite = False,
) -> None:
    """Find the cheapest mix of drones, docks and fixed sensors that meets a target. The same command resumes it."""
    from airswarm.api.size import size as find_size
    from airswarm.viz.size_report import verdict_table

    with progress_bar() as progress:
        result = find_size(
            scenario,
            target,
            prices=price or (),
            limits=limits or (),
            budget=budget,
            weathers=weather or (),
            seeds=seeds,
            changes=changes or (),
            actors=actors,
            address=address,
            out=out,
            overwrite=overwrite,
            progress=progress,
        )
    summary = result.summary
    if summary.best:
        print(f"The cheapest mix with {summary.target}: {summary.answer}, for {summary.best.cost:,.0f}.")
    else:
        print(f"Nothing within the limits meets {summary.target}.", *summary.limits, sep="\n")
    print()
    print_table(verdict_table(result.mixes))
    print("", *summary.notes, f"{summary.runs} runs. Report: {out / 'report.html'}", sep="\n")
    report_failures(result.runs["error"])
