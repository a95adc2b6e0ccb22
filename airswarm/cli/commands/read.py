"""`airswarm read`."""

from pathlib import Path
from typing import Annotated

import typer

from airswarm.cli.options import Overwrite
from airswarm.cli.progress import progress_bar
from airswarm.cli.reading import Files, with_read_options
from airswarm.environment.readers import ReadOptions
from airswarm.wording import counted

app = typer.Typer()


@app.command()
@with_read_options
def read(
    files: Files,
    options: ReadOptions,
    out: Annotated[Path | None, typer.Option(help="Write the tidy table, as .csv or .parquet.", metavar="FILE")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Show how air-quality files are understood, and write them as one tidy table."""
    from airswarm.api.read import read
    from airswarm.environment.readers.units import tidy_unit
    from airswarm.environment.readers.vocabulary import QUANTITIES
    from airswarm.environment.species import species_in

    with progress_bar() as progress:
        table = read(files, out, options=options, overwrite=overwrite, progress=progress)
    first, last = (time.isoformat(" ", "seconds") for time in table["time"].iloc[[0, -1]])
    print(*table.attrs["notes"], sep="\n")
    print(f"\n{counted(len(table), 'row')} from {counted(table['device'].nunique(), 'device')}, {first} to {last}")
    print(f"{'':<14}{'values':>12}{'lowest':>12}{'mean':>12}{'highest':>12}")
    units = {name: species.unit for name, species in species_in(table).items()}
    units |= {name: tidy_unit(name) for name in QUANTITIES if name in table and name not in units}
    for quantity, unit in units.items():
        values = table[quantity]
        figures = "".join(
            f"{figure:>12,.{1 if values.abs().max() >= 10 else 3}f}"
            for figure in (values.min(), values.mean(), values.max())
        )
        print(f"{quantity:<14}{values.count():>12,}{figures}  {unit}".rstrip())
    print(f"\nWrote {out}" if out else "\nNothing was written; add --out TIDY.csv to keep the table.")
