"""Fields as NetCDF files that other programs read rightly: times in UTC, and no value where nothing is known."""

from pathlib import Path

import h5netcdf
import xarray as xr

from airswarm.environment.fieldfile import in_utc, on_local_clock

EXTRAPOLATED = "extrapolated"
"""The file's group for the mapper's values in unknown cells, which scores and flight planning need."""


def masked(field: xr.Dataset) -> xr.Dataset:
    """With every estimate missing where no reading supports it. The truth stays whole."""
    return field.assign({name: field[name].where(field["known"] > 0) for name in _estimates(field)})


def save_field(field: xr.Dataset, path: Path) -> None:
    in_utc(masked(field)).to_netcdf(path, engine="h5netcdf")
    if names := _estimates(field):
        hidden = {name: (field[name].dims, field[name].where(field["known"] == 0).to_numpy()) for name in names}
        xr.Dataset(hidden).to_netcdf(path, mode="a", group=EXTRAPOLATED, engine="h5netcdf")


def load_field(path: Path) -> xr.Dataset:
    """The field as it was before `save_field`."""
    field = xr.load_dataset(path, engine="h5netcdf")
    with h5netcdf.File(path, "r") as file:
        hidden = file.groups[EXTRAPOLATED].variables if EXTRAPOLATED in file.groups else {}
        for name in hidden.keys() & field.data_vars.keys():
            field[name] = field[name].where(field["known"] > 0, hidden[name][...])
    return on_local_clock(field)


def _estimates(field: xr.Dataset) -> list[str]:
    """The variables that have unknown cells."""
    if "known" not in field or field["known"].all():
        return []
    gridded = (str(name) for name, values in field.data_vars.items() if values.ndim >= field["known"].ndim)
    return [name for name in gridded if name != "known" and not name.endswith("_true")]
