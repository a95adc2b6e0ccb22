"""Extrapolating a 3D map in time by what the stations under it expect."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from airswarm.environment.area import Grid
from airswarm.learning.forecast.model import Forecaster, Forecasts
from airswarm.learning.forecast.panel import HOUR, Panel
from airswarm.learning.forecast.series import ago


def course(model: Forecaster, panel: Panel, times: Sequence[pd.Timestamp]) -> Forecasts:
    """Each (stations, times, targets): the hourly `panel`'s last readings and the forecast from them, at `times`.

    An hour's mean stands for the hour's middle. A gap among the last readings takes the next value and its interval.
    """
    past = np.stack([panel.values[name][:, -3:] for name in model.design.targets], axis=1)
    middles_h = np.array([-2, -1, 0, *model.design.horizons_h]) - 0.5
    wanted_h = (pd.DatetimeIndex(times) - panel.times()[-1]) / HOUR

    def at_times(ahead: np.ndarray) -> np.ndarray:
        hourly = pd.DataFrame(np.concatenate([past, ahead], axis=-1).reshape(-1, len(middles_h))).bfill(axis=1)
        values = np.array([np.interp(wanted_h, middles_h, row) for row in hourly.to_numpy()])
        return values.reshape(*past.shape[:2], -1).swapaxes(1, 2)

    return Forecasts(*(at_times(part[:, 0]) for part in model.predict(panel, panel.steps - 1)))


def pattern_memory(readings: np.ndarray, leads: Sequence[int]) -> np.ndarray:
    """(leads,) how much of a station's departure from the network's mean is left after so many steps, from 0 to 1.

    It is the regression slope over `readings` (stations, steps). One station shows no pattern, and gives a half.
    """
    read = np.isfinite(readings)
    values = np.where(read, readings, 0)
    mean = values.sum(axis=0) / np.maximum(read.sum(axis=0), 1)
    departure = np.where(read, values / np.maximum(mean, 1e-6) - 1, 0)
    if (variance := np.sum(departure**2)) < 1e-6:
        return np.full(len(leads), 0.5)
    return np.clip([np.sum(departure * ago(departure, lead)) / variance for lead in leads], 0, 1)


def extrapolate(field: np.ndarray, grid: Grid, sites: np.ndarray, ground: np.ndarray, memory: np.ndarray) -> np.ndarray:
    """(horizons, height, y, x) from the present `field` (height, y, x).

    `ground` (stations, 1 + horizons) holds the values at `sites` (stations, 2) now and at each horizon. Each layer
    rises and falls with the stations, weighted by nearness, while its plumes and patches fade to `memory`
    (horizons,) of their strength, as the wind will have moved them.
    """
    reporting = np.isfinite(ground).all(axis=1)
    sites, ground = sites[reporting], ground[reporting]
    ratio = np.ones((len(memory), 1, 1))
    if len(sites):
        x, y = np.meshgrid(grid.x, grid.y)
        # Stations closer than their spacing count alike: one in a plume just now must not rule its whole corner.
        spacing_m2 = np.ptp(grid.x) * np.ptp(grid.y) / len(sites)
        nearness = 1 / ((x[..., None] - sites[:, 0]) ** 2 + (y[..., None] - sites[:, 1]) ** 2 + 4 * spacing_m2)
        expected = np.moveaxis(nearness @ ground, -1, 0)
        ratio = expected[1:] / np.maximum(expected[0], 1e-9)
    layers = field.mean(axis=(1, 2), keepdims=True)
    return ratio[:, None] * layers + memory[:, None, None, None] * (field - layers) * np.minimum(ratio[:, None], 1)
