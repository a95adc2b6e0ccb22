"""The ground that a field team can reach from home, and what their map knows of it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import shapely

from airswarm.agents.fleet.rehearsal import OPEN_GROUND
from airswarm.agents.flight.performance import Performance
from airswarm.agents.flight.settings import DockSettings, UavSettings
from airswarm.agents.flight.zones import read_zones
from airswarm.agents.missions.mission import MAX_LENGTH_M
from airswarm.agents.missions.settings import HIGHEST_M
from airswarm.agents.planners.view import Prior
from airswarm.environment.area import Area, Grid
from airswarm.environment.city import City
from airswarm.environment.projection import Projection
from airswarm.errors import InputError
from airswarm.learning.mapping.samples import column

_CHIMNEY_M = (20.0, 120.0)


def ground_for(
    settings: UavSettings, home: tuple[float, float], grid: Grid, projection: Projection
) -> tuple[UavSettings, Area]:
    """The part of the map that is within reach of `home`, and the settings with their dock placed in it."""
    at = np.array(projection.to_xy(*home))
    margin_m = np.array([np.diff(axis).mean() / 2 if len(axis) > 1 else 50 for axis in (grid.x, grid.y)])
    low, high = np.array([grid.x[0], grid.y[0]]) - margin_m, np.array([grid.x[-1], grid.y[-1]]) + margin_m
    away_m, performance = float(np.linalg.norm(at - at.clip(low, high))), Performance.of(settings)
    usable_wh = (1 - settings.reserve) * settings.capacity_wh
    limits_m = {
        "--range": settings.range_m,
        "the reach of a battery, out and back": 1800 * usable_wh / performance.cruise_w * performance.cruise_m_s,
        "half the longest mission that DJI aircraft load": MAX_LENGTH_M / 2,
    }
    limit, reach_m = min(limits_m.items(), key=lambda item: item[1])
    if away_m >= reach_m:
        lat, lon = projection.to_lat_lon(*(low + high) / 2)
        raise InputError(
            f"--home is {away_m / 1000:,.1f} km from the map, beyond {limit} ({reach_m / 1000:.1f} km). "
            f"Choose a home nearer to its centre, {lat:.4f},{lon:.4f} (latitude first)."
        )
    low, high = np.maximum(low, at - reach_m), np.minimum(high, at + reach_m)
    lat, lon = projection.to_lat_lon(*(low + high) / 2)
    width_m, length_m = np.maximum(high - low, 100).tolist()
    area = Area(lat=float(lat), lon=float(lon), width_m=width_m, length_m=length_m, height_m=HIGHEST_M, cell_m=1000)
    x_m, y_m = map(float, area.projection.to_xy(*home))
    if settings.no_fly:
        zones = read_zones(settings.no_fly, area.projection)
        if zones.distance(shapely.Point(x_m, y_m)) < 1.5 * settings.clearance_m:
            raise InputError(
                f"--home is inside a no-fly zone of {settings.no_fly}, or within {1.5 * settings.clearance_m:g} m "
                "of one. Choose another home."
            )
    return settings.model_copy(update={"docks": [DockSettings(x_m=x_m, y_m=y_m)]}), area


def moved_to(
    area: Area,
    home: tuple[float, float],
    projection: Projection,
    sources: pd.DataFrame,
    readings: pd.DataFrame,
    buildings: list[list[float]],
) -> tuple[Prior, City]:
    """A map's sources, readings and buildings, taken from its `projection` to the metres of `area`."""

    def moved(xy: np.ndarray) -> np.ndarray:
        return np.column_stack(area.projection.to_xy(*projection.to_lat_lon(*xy.T)))

    sources = sources.reindex(columns=sources.columns.union(["x_m", "y_m", "height_m", "rate_g_s"], sort=False))
    sources[["x_m", "y_m"]] = moved(sources[["x_m", "y_m"]].to_numpy(float))
    surveyed = moved(np.unique(readings.reindex(columns=["x_m", "y_m"]).dropna().to_numpy(float).round(-1), axis=0))
    home_xy = np.array(area.projection.to_xy(*home))
    boxes = np.array(buildings, float).reshape(-1, 5)
    boxes[:, :4] = moved(boxes[:, :4].reshape(-1, 2)).reshape(-1, 4)
    return Prior(sources, surveyed), replace(OPEN_GROUND, buildings=np.vstack([boxes, _chimneys(sources, home_xy)]))


def _chimneys(sources: pd.DataFrame, home_xy: np.ndarray) -> np.ndarray:
    """(k, 5) boxes round the sources, as a chimney may stand at each. One beside home is in the team's own sight."""
    xy = sources[["x_m", "y_m"]].to_numpy(float)
    doubt_m = 2 * np.hypot(column(sources, "x_sd_m", 0), column(sources, "y_sd_m", 0))
    half_m = np.minimum(doubt_m.clip(*_CHIMNEY_M), np.abs(xy - home_xy).max(axis=1) - 60)[:, None]
    height_m = column(sources, "height_m", 0) + column(sources, "height_sd_m", 0).clip(max=_CHIMNEY_M[0])
    return np.column_stack([xy - half_m, xy + half_m, height_m])[half_m[:, 0] >= _CHIMNEY_M[0]]
