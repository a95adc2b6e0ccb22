"""Files of readings as a map of the air, with its uncertainty and its sources."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from airswarm import __version__
from airswarm.environment.pollutants import LABELS, POLLUTANTS, plain_name
from airswarm.environment.projection import Projection
from airswarm.environment.readers.files import Paths, find_files
from airswarm.environment.readers.options import ReadOptions, read_options
from airswarm.environment.readers.points import read_points
from airswarm.environment.readers.readings import read_readings
from airswarm.errors import InputError
from airswarm.learning.mapping import framing, lag, validation
from airswarm.learning.mapping.estimate import Estimate
from airswarm.learning.mapping.points import predict_points
from airswarm.learning.mapping.samples import column, usable
from airswarm.learning.mapping.settings import MapSettings
from airswarm.learning.mapping.volume import MappedVolume, grid_bounds, map_volume
from airswarm.progress import Progress, silent
from airswarm.results.folders import result_folder
from airswarm.results.run import FORMAT, Results
from airswarm.results.tables import write_csv


@dataclass(frozen=True, eq=False)
class MapResults(Results):
    points: pd.DataFrame = field(default_factory=pd.DataFrame)
    """The rows of `at`, with each pollutant's estimate, `_sd`, `_lo` and `_hi`, and `known`."""
    estimates: dict[str, Estimate] = field(default_factory=dict)
    """The fitted maps, which can be asked about any point."""


@threadpool_limits.wrap(1)  # the matrices are small, and sums that are split over threads round differently
def map(
    files: Paths,
    out: str | Path | None = None,
    *,
    start: framing.Moment = None,
    end: framing.Moment = None,
    at: str | Path | pd.DataFrame | None = None,
    validate: bool = False,
    method: str = "plume",
    pollutants: Sequence[str] | None = None,
    standard: str = "us",
    effort: str = "normal",
    cell_m: float | None = None,
    seed: int = 0,
    render: bool = True,
    options: ReadOptions | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
    **reading: Any,
) -> MapResults:
    """Map the mean of every pollutant in `files` from `start` to `end`, and write the folder `out` if it is given.

    `at` is a file or table of `lat`, `lon` and perhaps `height_m` and `time`. `validate` scores the method and the
    baselines on flights and stations left out. Each field of `ReadOptions` is also a keyword.
    """
    wanted = [plain_name(name) for name in ([pollutants] if isinstance(pollutants, str) else pollutants or ())]
    settings = MapSettings.from_options(
        {"method": method, "pollutants": wanted or None, "standard": standard, "effort": effort}
    )
    options = read_options(**(options.model_dump() if options else {}) | reading)
    paths = [files] if isinstance(files, str | Path) else list(files)  # type: ignore[arg-type]
    with nullcontext() if out is None else result_folder(out, overwrite) as folder:
        asked = at if at is None or isinstance(at, pd.DataFrame) else read_points(at, options)
        read = read_readings(paths, options, progress)
        table = read.located()
        measured = _measured(table, settings)
        window, notes = framing.choose_window(table.loc[table[measured].notna().any(axis=1), "time"], start, end)
        inside = table["time"].between(*window)
        projection = framing.central_projection(table.loc[inside, "lat"], table.loc[inside, "lon"])
        table = _projected(table, projection)
        shown = table[inside].reset_index(drop=True)
        names = [name for name in measured if len(usable(shown, name))]
        notes += [f"{LABELS[name]} has no readings in the window." for name in measured if name not in names]
        settings = settings.model_copy(update={"pollutants": tuple(names)})
        grid = framing.choose_grid(shown, cell_m)

        volume = map_volume(table, grid, projection, window, settings, seed, progress)
        summary: dict[str, Any] = {
            "format": FORMAT,
            "kind": "map",
            "versions": {"airswarm": __version__},
            "seed": seed,
            "files": [path.name for path in find_files(paths)],
            "window": [moment.isoformat() for moment in window],
            "counts": {"devices": shown["device"].nunique(), "readings": len(shown)},
            "map": {
                "method": method,
                "standard": standard,
                "window_min": volume.field.attrs["averaging_min"],
                "pollutants": names,
            },
            "notes": [*notes, *_method_notes(volume, read.table), *_lag_notes(volume, table), *read.notes],
        }
        if validate:
            summary["validation"] = validation.validate(
                table, names, window, settings, seed, grid_bounds(grid), progress
            )
            if not summary["validation"]:
                summary["notes"].insert(0, "Nothing was validated: that takes at least two flights or stations.")
        points = pd.DataFrame()
        if asked is not None:
            points = predict_points(
                asked, table, volume.estimates, projection, float(grid.z[0]) if len(grid.z) == 1 else 2
            )
        results = MapResults(
            summary, volume.field, readings=shown, sources=volume.sources, points=points, estimates=volume.estimates
        )
        if folder is not None:
            progress("Writing the report", 0)
            _write(results, folder, asked is not None, render)
    return results


def _measured(table: pd.DataFrame, settings: MapSettings) -> list[str]:
    measured = [name for name in POLLUTANTS if name in table and table[name].notna().any()]
    if not measured and "aqi" in table:
        raise InputError(
            "the files hold only an index (aqi), and a map is made from concentrations. "
            "Export those instead; `airswarm forecast` takes an index as it is."
        )
    if not measured:
        raise InputError(f"the files hold none of {', '.join(POLLUTANTS)} to map. Name one with --columns pm25=COLUMN.")
    for name in settings.pollutants or ():
        if name not in measured:
            raise InputError(f"--pollutant {name}: the files hold only {', '.join(measured)}.")
    return [name for name in measured if name in (settings.pollutants or measured)]


def _projected(table: pd.DataFrame, projection: Projection) -> pd.DataFrame:
    """With x and y about the map's origin, to which the far ends of a camera's lines move too."""
    x_m, y_m = projection.to_xy(table["lat"], table["lon"])
    moved = {"x_m": x_m, "y_m": y_m}
    for axis in ("x_m", "y_m"):
        if f"end_{axis}" in table:
            moved[f"end_{axis}"] = table[f"end_{axis}"] - table.get(axis, np.nan) + moved[axis]
    return table.assign(**moved)


def _method_notes(volume: MappedVolume, read: pd.DataFrame) -> list[str]:
    job = next(iter(volume.estimates.values())).job
    if job.settings.method != "plume" or len(volume.sources):
        return []
    if job.step_s:
        return [
            "No sources were sought: that takes readings about every minute or faster, in a window of up to 6 hours."
        ]
    if job.wind is None:
        return [f"No sources were sought: {_why_no_wind(read)}"]
    return ["No source stands out in these readings."]


def _why_no_wind(read: pd.DataFrame) -> str:
    wind = read[np.isfinite(column(read, "wind_speed") + column(read, "wind_dir"))]
    if wind.empty:
        return "the readings have no wind_speed and wind_dir."
    if wind["lat"].isna().all():
        return "the wind's rows have no coordinates. Give them in a --stations file."
    first, last = (f"{time:%Y-%m-%d %H:%M}" for time in (wind["time"].min(), wind["time"].max()))
    return f"the wind was read from {first} to {last}, but not in this window. Are all files on one clock?"


def _lag_notes(volume: MappedVolume, table: pd.DataFrame) -> list[str]:
    if lag.is_stated(table):
        return []
    lags_s = {name: column(fit.job.readings, "lag_s", 0).max(initial=0) for name, fit in volume.estimates.items()}
    return [
        f"The moving {LABELS[name]} sensors were found to lag by {lag_s:.1f} s, which the map allows for."
        for name, lag_s in lags_s.items()
        if lag_s
    ]


def _write(results: MapResults, folder: Path, with_points: bool, render: bool) -> None:
    from airswarm.viz.report import write_pages

    results.save(folder)
    write_csv(
        results.sources.round({name: 2 for name in results.sources if name not in ("lat", "lon")}),
        folder / "sources.csv",
    )
    if with_points:
        write_csv(results.points, folder / "points.csv")
    write_pages(folder, render)
