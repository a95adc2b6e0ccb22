"""Gridded fields as CF-compliant, georeferenced datasets."""

from collections.abc import Mapping, Sequence
from datetime import timedelta, timezone
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from airswarm import __version__
from airswarm.environment.aqi import STANDARDS
from airswarm.environment.area import Grid
from airswarm.environment.projection import Projection
from airswarm.environment.species import BUILT_IN, SpeciesSet
from airswarm.errors import InputError

_COVERAGE = "time_coverage_start", "time_coverage_end"


def field_dataset(
    variables: Mapping[str, np.ndarray],
    grid: Grid,
    projection: Projection | None,
    window: tuple[pd.Timestamp, pd.Timestamp] | None = None,
    standard: str = "us",
    *,
    times: Sequence[pd.Timestamp] | pd.DatetimeIndex | None = None,
    averaging_min: float | None = None,
    species: SpeciesSet = BUILT_IN,
    utc_offset_h: float | None = None,
) -> xr.Dataset:
    """Describe `variables`, named `<species>`, `<species>_sd`, `<species>_true`, `aqi`, `aqi_true` or `known`.

    With `window` they are (height, y, x) means over it. With `times` they are (time, height, y, x), each a mean over
    the `averaging_min` that end at its time. Times with a zone are stored in UTC. Others stay on the local clock,
    which is `utc_offset_h` ahead of UTC, until `in_utc` readies them for a file. With no `projection` the
    field is in local metres alone.
    """
    coords: dict[str, Any] = {
        "height": ("height", grid.z, {"standard_name": "height", "units": "m", "positive": "up", "axis": "Z"}),
        "y": ("y", grid.y, {"standard_name": "projection_y_coordinate", "units": "m", "axis": "Y"}),
        "x": ("x", grid.x, {"standard_name": "projection_x_coordinate", "units": "m", "axis": "X"}),
    }
    attrs: dict[str, Any] = {
        "Conventions": "CF-1.11",
        "title": "Air quality in three dimensions",
        "source": f"airswarm {__version__}",
        "aqi_standard": standard,
    }
    data: dict[str, Any] = {}
    if projection is not None:
        lat, lon = projection.to_lat_lon(*np.meshgrid(grid.x, grid.y))
        coords["lat"] = ("y", "x"), lat, {"standard_name": "latitude", "units": "degrees_north"}
        coords["lon"] = ("y", "x"), lon, {"standard_name": "longitude", "units": "degrees_east"}
        attrs |= {"origin_lat": projection.lat, "origin_lon": projection.lon}
        data["crs"] = (), np.int32(0), projection.crs.to_cf()
    dims: tuple[str, ...] = ("height", "y", "x")
    if times is not None:
        dims = ("time", *dims)
        stamps = pd.DatetimeIndex(times)
        coords["time"] = ("time", stamps.tz_convert(None) if stamps.tz else stamps, {"standard_name": "time"})
    elif window is not None:
        attrs |= {"time_coverage_start": window[0].isoformat(), "time_coverage_end": window[1].isoformat()}
        averaging_min = (window[1] - window[0]).total_seconds() / 60
    if utc_offset_h is not None:
        attrs["utc_offset_h"] = float(utc_offset_h)
    attrs["averaging_min"] = float(averaging_min or 0)

    placed = {"grid_mapping": "crs"} if projection else {}
    for name, values in variables.items():
        described = _describe(name, species, standard, attrs["averaging_min"]) | placed
        data[name] = (dims, np.asarray(values, np.int8 if name == "known" else np.float32), described)
    dataset = xr.Dataset(data, coords, attrs)
    for name in coords:
        dataset[name].encoding["_FillValue"] = None  # CF forbids missing coordinates
    return dataset


def grid_of(field: xr.Dataset) -> Grid:
    return Grid(field["x"].to_numpy(), field["y"].to_numpy(), field["height"].to_numpy())


def field_grid(field: xr.Dataset) -> tuple[Grid, Projection]:
    """The grid and projection that `field_dataset` was given."""
    if "origin_lat" not in field.attrs:
        raise InputError("this map is in local metres, with no place on Earth. Map it again with --position LAT,LON.")
    return grid_of(field), Projection(float(field.attrs["origin_lat"]), float(field.attrs["origin_lon"]))


def in_utc(field: xr.Dataset) -> xr.Dataset:
    """A field on the local clock as its file must be, since CF reads times in UTC. It needs `utc_offset_h` in attrs."""
    if "utc_offset_h" not in field.attrs:
        return field
    offset = timedelta(hours=float(field.attrs["utc_offset_h"]))
    ends = {key: pd.Timestamp(field.attrs[key]) for key in _COVERAGE if key in field.attrs}
    field = field.assign_attrs({key: end.tz_localize(timezone(offset)).isoformat() for key, end in ends.items()})
    if "time" in field.coords:
        field = _shifted(field, -offset)
        field["time"].encoding |= {"units": "seconds since 1970-01-01T00:00:00+00:00", "dtype": "float64"}
    return field


def on_local_clock(field: xr.Dataset) -> xr.Dataset:
    """The inverse of `in_utc`. A file without `utc_offset_h` holds its times as they were given."""
    if "utc_offset_h" not in field.attrs:
        return field
    ends = {key: pd.Timestamp(field.attrs[key]) for key in _COVERAGE if key in field.attrs}
    field = field.assign_attrs({key: end.tz_localize(None).isoformat() for key, end in ends.items()})
    return _shifted(field, timedelta(hours=float(field.attrs["utc_offset_h"]))) if "time" in field.coords else field


def _shifted(field: xr.Dataset, by: timedelta) -> xr.Dataset:
    field = field.assign_coords(time=("time", field.indexes["time"] + by, field["time"].attrs))
    field["time"].encoding["_FillValue"] = None
    return field


def _describe(name: str, species: SpeciesSet, standard: str, averaging_min: float) -> dict[str, Any]:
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
    attrs = species[quantity].attrs | {"long_name": prefix + species[quantity].label}
    if role == "sd" and "standard_name" in attrs:
        attrs["standard_name"] += " standard_error"
    return attrs
