"""Every pollutant's map on a grid, with the air-quality index."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import xarray as xr
from scipy.spatial import KDTree

from airswarm.environment.aqi import aqi_index
from airswarm.environment.area import Grid
from airswarm.environment.fieldfile import field_dataset
from airswarm.environment.pollutants import POLLUTANTS
from airswarm.environment.projection import Projection
from airswarm.learning.mapping.estimate import Blank, Estimate
from airswarm.learning.mapping.fit import fit_map
from airswarm.learning.mapping.samples import Window, usable
from airswarm.learning.mapping.settings import MapSettings
from airswarm.progress import Progress, silent


@dataclass(frozen=True, eq=False)
class MappedVolume:
    field: xr.Dataset
    sources: pd.DataFrame
    """Those of the first pollutant, which is PM2.5 if it was measured."""
    estimates: dict[str, Estimate]


def pollutants_to_map(readings: pd.DataFrame, settings: MapSettings) -> list[str]:
    """In their usual order. With no readings at all it is PM2.5, whose map is then unknown everywhere."""
    if settings.pollutants:
        return [name for name in POLLUTANTS if name in settings.pollutants]
    return [name for name in POLLUTANTS if len(usable(readings, name))] or ["pm25"]


def grid_bounds(grid: Grid) -> np.ndarray:
    return np.array([[grid.x[0], grid.y[0]], [grid.x[-1], grid.y[-1]]])


def map_volume(
    readings: pd.DataFrame,
    grid: Grid,
    projection: Projection,
    window: Window,
    settings: MapSettings | None = None,
    seed: int = 0,
    progress: Progress = silent,
    earlier: Estimate | None = None,
) -> MappedVolume:
    """Map each pollutant's mean over `window`. The first starts from `earlier`, and the rest from the first."""
    settings = settings or MapSettings()
    names, points = pollutants_to_map(readings, settings), grid.points()
    estimates: dict[str, Estimate] = {}
    variables = {}
    for done, name in enumerate(names):
        progress("Mapping", done / len(names))
        start = estimates.get(names[0], earlier)
        estimates[name] = fit_map(readings, name, window, settings, seed, grid_bounds(grid), start)
        variables[name], variables[f"{name}_sd"] = estimates[name].predict(_sampled(points, grid, estimates[name]))[:2]
    variables["aqi"] = aqi_index({name: variables[name] for name in names}, settings.standard)
    variables["known"] = estimates[names[0]].known(points)
    shaped = {name: values.reshape(grid.shape) for name, values in variables.items()}
    sources = estimates[names[0]].sources.copy()
    lat, lon = projection.to_lat_lon(sources["x_m"], sources["y_m"])
    sources.insert(0, "lat", lat)
    sources.insert(1, "lon", lon)
    return MappedVolume(field_dataset(shaped, grid, projection, window, settings.standard), sources, estimates)


def _sampled(points: np.ndarray, grid: Grid, estimate: Estimate) -> np.ndarray:
    """Where each voxel is asked about: its centre or, in a long record, the site inside it.

    What is peculiar to a site fades within a wide voxel, and the map would then contradict the station drawn on it.
    """
    if isinstance(estimate, Blank) or not estimate.job.step_s:
        return points
    sites = np.unique(estimate.job.samples.where[:, :3], axis=0)
    size_m = np.array(
        [np.ptp(axis) / (len(axis) - 1) if len(axis) > 1 else np.inf for axis in (grid.x, grid.y, grid.z)]
    )
    sizes_away, voxel = KDTree(points / size_m).query(sites / size_m, p=np.inf)
    sampled = points.copy()
    sampled[voxel[sizes_away <= 0.5]] = sites[sizes_away <= 0.5]
    return sampled
