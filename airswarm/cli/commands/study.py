"""`airswarm study`"""

from pathlib import Path
from typing import Annotated

import typer

from airswarm.cli.experiments import Workers, print_table, report_failures
from airswarm.cli.options import Address, Changes, Overwrite
from airswarm.cli.progress import progress_bar
from airswarm.errors import InputError
from airswarm.wording import counted

app = typer.Typer()


@app.command()
def study(
    name: Annotated[str | None, typer.Argument(help="A built-in study or a YAML file. Without it, list them.")] = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Folder for the results.")] = None,
    full: Annotated[bool, typer.Option("--full/--quick", help="The full size may take an hour or more.")] = False,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Folder of real readings, with beijing/ and china_2019/ in it.")
    ] = None,
    part: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Run only this part.")] = None,
    seeds: Annotated[int | None, typer.Option(metavar="N", help="Replaces the study's numbers of seeds.")] = None,
    changes: Changes = None,
    actors: Workers = "auto",
    address: Address = None,
    overwrite: Overwrite = False,
) -> None:
    """Run a saved set of comparisons, such as a paper's. The same command resumes it."""
    if name is None:
        from airswarm.experiments.studies.settings import built_in_studies, load_study

        for known in built_in_studies():
            saved, _ = load_study(known)
            print(f"{known:<20}{saved.description}\n{'':<20}Parts: {', '.join(saved.parts)}")
        return
    if out is None:
        raise InputError("give --out DIR, the folder for the results.")
    from airswarm.api.study import study as run_study
    from airswarm.viz.comparison_blocks import means_table

    with progress_bar() as progress:
        result = run_study(
            name,
            full=full,
            data=data,
            parts=part or (),
            seeds=seeds,
            changes=changes or (),
            actors=actors,
            address=address,
            out=out,
            overwrite=overwrite,
            progress=progress,
        )
    for chapter in result.parts.values():
        print(chapter.title)
        if chapter.comparison is None:
            print(chapter.skipped)
        else:
            print_table(means_table(chapter.comparison))
        print()
    print(f"{counted(len(result.errors), 'run')}. ± is the 95% t-interval. Report: {out / 'report.html'}")
    report_failures(result.errors)
