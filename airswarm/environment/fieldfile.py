"""Gridded fields as CF-compliant, georeferenced datasets."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from airswarm import __version__
from airswarm.environment.aqi import STANDARDS
from airswarm.environment.area import Grid
from airswarm.environment.pollutants import LABELS
from airswarm.environment.projection import Projection

_SPECIES = {
    "pm25": "pm2p5_ambient_aerosol_particles",
    "pm10": "pm10_ambient_aerosol_particles",
    "no2": "nitrogen_dioxide",
    "so2": "sulfur_dioxide",
    "o3": "ozone",
    "co": "carbon_monoxide",
}
STANDARD_NAMES = {pollutant: f"mass_concentration_of_{name}_in_air" for pollutant, name in _SPECIES.items()}


def field_dataset(
    variables: Mapping[str, np.ndarray],
    grid: Grid,
    projection: Projection,
    window: tuple[pd.Timestamp, pd.Timestamp] | None = None,
    standard: str = "us",
    *,
    times: Sequence[pd.Timestamp] | pd.DatetimeIndex | None = None,
    averaging_min: float | None = None,
) -> xr.Dataset:
    """Describe `variables`, named `<pollutant>`, `<pollutant>_sd`, `<pollutant>_true`, `aqi`, `aqi_true` or `known`.

    With `window` they are (height, y, x) means over it. With `times` they are (time, height, y, x), each a mean over
    the `averaging_min` that end at its time. Times with a zone are stored in UTC.
    """
    lat, lon = projection.to_lat_lon(*np.meshgrid(grid.x, grid.y))
    coords: dict[str, Any] = {
        "height": ("height", grid.z, {"standard_name": "height", "units": "m", "positive": "up", "axis": "Z"}),
        "y": ("y", grid.y, {"standard_name": "projection_y_coordinate", "units": "m", "axis": "Y"}),
        "x": ("x", grid.x, {"standard_name": "projection_x_coordinate", "units": "m", "axis": "X"}),
        "lat": (("y", "x"), lat, {"standard_name": "latitude", "units": "degrees_north"}),
        "lon": (("y", "x"), lon, {"standard_name": "longitude", "units": "degrees_east"}),
    }
    attrs: dict[str, Any] = {
        "Conventions": "CF-1.11",
        "title": "Air quality in three dimensions",
        "source": f"airswarm {__version__}",
        "aqi_standard": standard,
        "origin_lat": projection.lat,
        "origin_lon": projection.lon,
    }
    dims: tuple[str, ...] = ("height", "y", "x")
    if times is not None:
        dims = ("time", *dims)
        stamps = pd.DatetimeIndex(times)
        coords["time"] = ("time", stamps.tz_convert(None) if stamps.tz else stamps, {"standard_name": "time"})
    elif window is not None:
        attrs |= {"time_coverage_start": window[0].isoformat(), "time_coverage_end": window[1].isoformat()}
        averaging_min = (window[1] - window[0]).total_seconds() / 60
    attrs["averaging_min"] = float(averaging_min or 0)

    data: dict[str, Any] = {"crs": ((), np.int32(0), projection.crs.to_cf())}
    for name, values in variables.items():
        described = {**_describe(name, standard, attrs["averaging_min"]), "grid_mapping": "crs"}
        data[name] = (dims, np.asarray(values, np.int8 if name == "known" else np.float32), described)
    dataset = xr.Dataset(data, coords, attrs)
    for name in coords:
        dataset[name].encoding["_FillValue"] = None  # CF forbids missing coordinates
    return dataset


def field_grid(field: xr.Dataset) -> tuple[Grid, Projection]:
    """The grid and projection that `field_dataset` was given."""
    grid = Grid(field["x"].to_numpy(), field["y"].to_numpy(), field["height"].to_numpy())
    return grid, Projection(float(field.attrs["origin_lat"]), float(field.attrs["origin_lon"]))


def _describe(name: str, standard: str, averaging_min: float) -> dict[str, Any]:
    if name == "known":
        return {
            "long_name": "whether readings support the estimate",
            "flag_values": np.array([0, 1], np.int8),
            "flag_meanings": "unknown known",
        }
    quantity, _, role = name.partition("_")
    prefix = {"": "", "sd": "standard deviation of ", "true": "true "}[role]
    if quantity == "aqi":
        title = f"{prefix}{STANDARDS[standard].title} of {averaging_min:g}-minute means"
        return {"long_name": title, "units": "1"}
    return {
        "standard_name": STANDARD_NAMES[quantity] + (" standard_error" if role == "sd" else ""),
        "long_name": f"{prefix}{LABELS[quantity]}",
        "units": "ug m-3",
    }
