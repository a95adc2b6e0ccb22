"""A field from a file as the true air."""

import math
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import xarray as xr
from scipy.ndimage import distance_transform_edt, map_coordinates

from airswarm.environment.area import Area, Grid
from airswarm.environment.truth import modelfile
from airswarm.environment.truth.air import Air
from airswarm.environment.truth.background import PM10, PM25, Background
from airswarm.errors import InputError

MAX_VALUES = 100_000_000
AHEAD_S = 6 * 3600  # forecasts are scored against the hours after the run


class _Variable:
    """One species, cut to the area and the run. Linear between nodes, and constant beyond the last."""

    def __init__(
        self,
        dataset: xr.Dataset,
        variable: xr.DataArray,
        unit_size: float,
        area: Area,
        start: datetime,
        duration_s: float,
    ) -> None:
        found = modelfile.find_axes(variable)
        x, y, self._locate = modelfile.horizontal(dataset, variable, found, area.projection)
        z = modelfile.metres(found["z"]) if "z" in found else np.zeros(1)
        t_s = modelfile.seconds(found["t"], start) if "t" in found else np.zeros(1)
        corners = self._locate(*(area.half_m[:, None] * np.array([[-1, 1, 1, -1, 0, 0], [-1, -1, 1, 1, -1, 1]])))
        _check_place(x, y, corners, area)
        _check_time(t_s, start, duration_s)

        spans = np.array([-AHEAD_S, duration_s + AHEAD_S]), np.array([0, np.inf]), corners[1], corners[0]
        self._axes, picks = [], {}
        for name, span, nodes in zip("tzyx", spans, (t_s, z, y, x), strict=True):
            order = np.argsort(nodes)
            if not (np.diff(nodes[order]) > 0).all():
                raise InputError(f"the axis '{found[name].name}' has repeated or missing values.")
            low, high = np.searchsorted(nodes[order], [min(span), max(span)])
            order = order[max(low - 1, 0) : high + 1]
            self._axes.append(nodes[order])
            if name in found:
                picks[found[name].dims[0]] = order
        if (size := math.prod(map(len, self._axes))) > MAX_VALUES:
            raise InputError(
                f"{variable.name} has {size:,} values in the area and the run, over {MAX_VALUES:,}. Thin it."
            )
        values = variable.isel(picks).squeeze([dim for dim in variable.dims if dim not in picks]).transpose(*picks)
        self._values = (values.to_numpy() * unit_size).astype(np.float32).reshape([len(axis) for axis in self._axes])
        for frame in self._values:
            _fill_gaps(frame, str(variable.name))

    def at(self, t_s: float, where: np.ndarray | Grid) -> np.ndarray:
        if isinstance(where, Grid):
            (x, y), z = self._locate(*np.meshgrid(where.x, where.y)), where.z[:, None, None]
        else:
            (x, y), z = self._locate(where[0], where[1]), where[2]
        places = np.asarray(t_s), z, y, x
        indices = [np.interp(at, axis, np.arange(len(axis))) for at, axis in zip(places, self._axes, strict=True)]
        return map_coordinates(self._values, np.broadcast_arrays(*indices), float, order=1, mode="nearest")


class GriddedAir(Air):
    """Species that the file lacks come from the background."""

    def __init__(self, path: Path, area: Area, start: datetime, duration_s: float, background: Background) -> None:
        """`start` has a zone."""
        super().__init__(background.species)
        self._background = background
        if not path.expanduser().is_file():
            raise InputError(f"truth: there is no file {path}. Name a NetCDF file, such as a run's field.nc.")
        try:
            dataset = xr.open_dataset(path, decode_timedelta=False)
        except (OSError, ValueError, TypeError) as error:
            cause = "its dates cannot be read" if "decode time" in str(error) else "it is not a whole NetCDF file"
            raise InputError(f"{path}: {cause}. Save it as NetCDF-4, with times on the standard calendar.") from None
        try:
            with dataset:
                self._variables = {
                    self.species.index(name): _Variable(dataset, variable, unit_size, area, start, duration_s)
                    for name, (variable, unit_size) in modelfile.find_species(dataset, self.species).items()
                }
        except InputError as error:
            raise InputError(f"{path}: {error}") from None

    def at(self, t_s: float, where: np.ndarray | Grid) -> np.ndarray:
        air = self._background.at(t_s, where)
        coarse = air[PM10] - air[PM25]
        for row, variable in self._variables.items():
            air[row] = variable.at(t_s, where)
        if PM10 not in self._variables:
            air[PM10] = air[PM25] + coarse
        elif PM25 not in self._variables:
            air[PM25] = np.minimum(air[PM25], air[PM10])
        return air


def _check_place(x: np.ndarray, y: np.ndarray, corners: tuple[np.ndarray, np.ndarray], area: Area) -> None:
    for name, nodes, needed in ("x or longitude", x, corners[0]), ("y or latitude", y, corners[1]):
        cell = np.abs(np.diff(nodes)).max()
        if not nodes.min() - cell <= needed.min() <= needed.max() <= nodes.max() + cell:
            raise InputError(
                f"its {name} runs from {nodes.min():.7g} to {nodes.max():.7g}, but the area at {area.lat:g}, "
                f"{area.lon:g} needs {needed.min():.7g} to {needed.max():.7g}. "
                "Set area.lat, area.lon, area.width_m and area.length_m to lie within the file."
            )


def _check_time(t_s: np.ndarray, start: datetime, duration_s: float) -> None:
    if len(t_s) > 1:
        step_s = np.abs(np.diff(t_s)).max()
        if t_s.min() - step_s > 0 or t_s.max() + step_s < duration_s:
            first, last = (start + timedelta(seconds=float(end)) for end in (t_s.min(), t_s.max()))
            raise InputError(
                f"it runs from {first:%Y-%m-%d %H:%M} to {last:%Y-%m-%d %H:%M}, but the run takes "
                f"{duration_s / 60:g} minutes from {start:%Y-%m-%d %H:%M}. Set start and duration_min within it."
            )


def _fill_gaps(frame: np.ndarray, name: str) -> None:
    """Give cells without a value, such as those inside buildings, that of the nearest cell with one."""
    gaps = ~(np.abs(frame) < 1e20) | (frame <= -999)  # fill values that the file did not declare
    if gaps.all():
        raise InputError(f"{name} has no values in the area at one of its times. Remove that time, or move the area.")
    if gaps.any():
        frame[:] = frame[tuple(distance_transform_edt(gaps, return_distances=False, return_indices=True))]
    np.maximum(frame, 0, out=frame)
