"""`airswarm view`."""

from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from airswarm.cli.progress import progress_bar
from airswarm.errors import InputError
from airswarm.progress import silent
from airswarm.viz.choices import Palette, Show

app = typer.Typer()


@app.command()
def view(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A folder written by run or map.")],
    png: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a picture instead.")] = None,
    movie: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a film instead, .mp4 or .gif.")] = None,
    vtk: Annotated[Path | None, typer.Option(metavar="DIR", help="Write files for ParaView instead.")] = None,
    gis: Annotated[Path | None, typer.Option(metavar="DIR", help="Write GeoTIFF, GeoJSON and KML instead.")] = None,
    show: Annotated[Show, typer.Option(help="Truth and error exist only for runs.")] = "estimate",
    pollutant: Annotated[
        str | None,
        typer.Option(
            help="A mapped species, such as pm25 or ch4, or aqi for all.", show_default="aqi, if it shows the plumes"
        ),
    ] = None,
    standard: Annotated[
        str | None, typer.Option(help="us, china, china-2012, india or eu.", show_default="that of the results")
    ] = None,
    palette: Annotated[Palette, typer.Option(help="The AQI colours.")] = "official",
    minute: Annotated[
        float | None, typer.Option(help="Show this moment, with batteries and links.", show_default="the whole map")
    ] = None,
    slices: Annotated[
        list[str] | None, typer.Option("--slice", metavar="AXIS=METRES", help="Cut at x, y or height; repeatable.")
    ] = None,
    frames: Annotated[int, typer.Option(help="Frames in the film, which plays 12 a second.")] = 72,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")] = False,
) -> None:
    """Open a run or a map in a 3D window, or write a picture, a film, VTK files or GIS layers."""
    from airswarm.api.view import view

    with progress_bar() if movie else nullcontext(silent) as progress:
        view(
            folder,
            png=png,
            movie=movie,
            vtk=vtk,
            gis=gis,
            show=show,
            pollutant=pollutant,
            standard=standard,
            palette=palette,
            minute=minute,
            slices=_planes(slices or []),
            frames=frames,
            overwrite=overwrite,
            progress=progress,
        )
    for written in filter(None, (png, movie, vtk, gis)):
        print(f"Wrote {written}")


def _planes(words: list[str]) -> list[tuple[str, float]]:
    planes = []
    for word in words:
        axis, _, metres = word.partition("=")
        try:
            planes.append((axis.strip(), float(metres)))
        except ValueError:
            raise InputError(f"--slice {word}: give an axis and metres, such as height=50 or x=-200.") from None
    return planes
