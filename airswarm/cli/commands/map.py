"""`airswarm map`."""

from pathlib import Path
from typing import Annotated

import typer

from airswarm.cli.options import NoRender, Out, Overwrite
from airswarm.cli.progress import progress_bar
from airswarm.cli.reading import Files, with_read_options
from airswarm.environment.pollutants import LABELS
from airswarm.environment.readers import ReadOptions
from airswarm.wording import counted

app = typer.Typer()


@app.command("map")
@with_read_options
def map_files(
    files: Files,
    options: ReadOptions,
    out: Out,
    start: Annotated[
        str | None, typer.Option("--from", metavar="TIME", help="Start of the mean: 2024-03-01T14:30.")
    ] = None,
    end: Annotated[str | None, typer.Option("--to", metavar="TIME", help="Its end; a date includes that day.")] = None,
    at: Annotated[
        Path | None, typer.Option(metavar="POINTS.csv", help="Also estimate at these lat, lon (height_m, time).")
    ] = None,
    validate: Annotated[
        bool, typer.Option("--validate", help="Score on flights and stations left out, beside the baselines.")
    ] = False,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="plume, kriging, log-kriging, idw, ppasi, mean or module:Class.")
    ] = "plume",
    pollutant: Annotated[list[str] | None, typer.Option(metavar="P", help="Map only this; may be repeated.")] = None,
    standard: Annotated[str, typer.Option(metavar="NAME", help="AQI: us, china, china-2012, india or eu.")] = "us",
    effort: Annotated[str, typer.Option(metavar="LEVEL", help="Search for sources: low, normal or high.")] = "normal",
    cell: Annotated[
        float | None, typer.Option(metavar="METRES", help="Width of a voxel; by default 1/70 of the map.")
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", help="Seed of the search.")] = 0,
    no_render: NoRender = False,
    overwrite: Overwrite = False,
) -> None:
    """Map measured air in 3D, with its uncertainty, and find the sources."""
    from airswarm.api.map import map as make_map

    with progress_bar() as progress:
        results = make_map(
            files,
            out,
            start=start,
            end=end,
            at=at,
            validate=validate,
            method=method,
            pollutants=pollutant,
            standard=standard,
            effort=effort,
            cell_m=cell,
            seed=seed,
            render=not no_render,
            options=options,
            overwrite=overwrite,
            progress=progress,
        )
    summary, field = results.summary, results.field
    print(*summary["notes"], "", sep="\n")
    counts, (first, last) = summary["counts"], summary["window"]
    rows = [("Readings", f"{counts['readings']:,} from {counted(counts['devices'], 'device')}, {first} to {last}")]
    rows.append(("Known", f"{float(field['known'].mean()):.0%} of {field['known'].size:,} voxels"))
    for name in summary["map"]["pollutants"]:
        values = field[name].where(field["known"] > 0) if field["known"].any() else field[name]
        rows.append((LABELS[name], f"median {float(values.median()):.1f}, highest {float(values.max()):.1f} µg/m³"))
    for source in results.sources.itertuples():
        doubt_m = (source.x_sd_m**2 + source.y_sd_m**2) ** 0.5
        extent = f"an area {2 * source.radius_m:.0f} m across" if source.radius_m else f"{source.height_m:.0f} m up"
        place = f"{source.lat:.5f}, {source.lon:.5f} ± {doubt_m:.0f} m, {extent}"
        rows.append(("Source", f"{place}, {source.rate_g_s:.3g} ± {source.rate_sd_g_s:.2g} g/s"))
    for name, scores in summary.get("validation", {}).items():
        errors = ", ".join(f"{other} {score['rmse']:.1f}" for other, score in scores.items())
        rows.append(
            ("Held out", f"{LABELS[name]} RMSE: {errors}; {scores[method]['interval_90']:.0%} in the 90% interval")
        )
    for label, text in [*rows, ("Report", str(out / "report.html"))]:
        print(f"{label:<12}{text}")
