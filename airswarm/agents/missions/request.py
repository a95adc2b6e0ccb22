"""What a field team asks for, checked and set on the ground of their map."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely
from pydantic import ValidationError
from ruamel.yaml import YAML, YAMLError

from airswarm.agents.flight.aircraft import AIRCRAFT, Aircraft
from airswarm.agents.flight.performance import Performance
from airswarm.agents.flight.rehearsal import OPEN_GROUND, SteadyWind
from airswarm.agents.flight.settings import DockSettings, UavSettings
from airswarm.agents.flight.zones import read_zones
from airswarm.agents.missions.mission import MAX_LENGTH_M, TOP_SPEED_M_S
from airswarm.agents.missions.settings import HIGHEST_M, MAX_BATTERIES
from airswarm.agents.planners.view import Prior
from airswarm.environment.area import Area, Grid
from airswarm.environment.city import City
from airswarm.environment.projection import Projection
from airswarm.errors import InputError, suggest
from airswarm.learning.mapping.samples import column

_NUMBER = r"\s*([-+−]?\d+(?:\.\d*)?)\s*"
_CHIMNEY_M = (20.0, 50.0)
_OPTIONS = {
    "count": "--uavs",
    "max_sorties": "--batteries",
    "payload_kg": "--payload",
    "floor_m": "--floor",
    "ceiling_m": "--ceiling",
    "range_m": "--range",
    "battery_wh": "--battery-wh",
    "reserve": "--reserve",
}


def read_home(home: str | tuple[float, float]) -> tuple[float, float]:
    """Latitude and longitude, from a pair or from text as maps copy it."""
    text = home if isinstance(home, str) else ",".join(f"{value:f}" for value in home)
    match = re.fullmatch(rf"\s*\(?{_NUMBER}°?[,; ]{_NUMBER}°?\)?\s*", text)
    lat, lon = (float(group.replace("−", "-")) for group in match.groups()) if match else (np.nan, np.nan)
    if not (abs(lat) <= 85 and abs(lon) <= 180):
        raise InputError(f"--home is '{text}'. Give latitude, then longitude, in degrees, such as 30.27,120.15.")
    return lat, lon


def read_wind(wind: str | tuple[float, float]) -> SteadyWind:
    """The wind at 10 m. It is carried upwards as over a city, where it strengthens most."""
    text = wind if isinstance(wind, str) else "@".join(f"{value:f}" for value in wind)
    match = re.fullmatch(rf"{_NUMBER}(?:m/s)?\s*@{_NUMBER}°?\s*", text)
    speed_m_s, from_deg = (float(group.replace("−", "-")) for group in match.groups()) if match else (np.nan, np.nan)
    if not (speed_m_s >= 0 and 0 <= from_deg <= 360):
        raise InputError(f"--wind is '{text}'. Give m/s and the degrees that it comes from, such as 3.5@270.")
    return SteadyWind(speed_m_s, from_deg, "urban")


def read_aircraft(aircraft: str | Path | Mapping[str, Any]) -> Aircraft:
    """A preset by its name, or the figures in a mapping or a YAML file."""
    if isinstance(aircraft, str) and aircraft in AIRCRAFT:
        return AIRCRAFT[aircraft]
    where = "aircraft" if isinstance(aircraft, Mapping) else str(aircraft)
    if not (isinstance(aircraft, Mapping) or Path(aircraft).is_file()):
        raise InputError(f"--aircraft '{aircraft}' is neither a preset nor a YAML file. {suggest(where, AIRCRAFT)}")
    try:
        return Aircraft.model_validate(aircraft if isinstance(aircraft, Mapping) else YAML().load(Path(aircraft)))
    except YAMLError as error:
        raise InputError(f"{where} is not YAML: {error}") from error
    except ValidationError as error:
        raise InputError(f"{where}: {_explain(error)}. Its keys are {', '.join(Aircraft.model_fields)}.") from error


def fleet_settings(**keys: Any) -> UavSettings:
    """The settings, with any fault named by its command-line option."""
    for key, least, most in (("count", 1, 50), ("max_sorties", 1, MAX_BATTERIES), ("ceiling_m", 5, HIGHEST_M)):
        if not least <= keys[key] <= most:
            raise InputError(f"{_OPTIONS[key]} is {keys[key]:g}. Give it from {least} to {most:g}.")
    try:
        return UavSettings(**keys, speed_limit_m_s=TOP_SPEED_M_S)
    except ValidationError as error:
        raise InputError(re.sub(r"\w+", lambda word: _OPTIONS.get(word[0], word[0]), _explain(error)) + ".") from error


def _explain(error: ValidationError) -> str:
    return "; ".join(
        ": ".join([*map(str, fault["loc"]), fault["msg"].removeprefix("Value error, ")]) for fault in error.errors()
    )


def ground_for(
    settings: UavSettings, home: tuple[float, float], grid: Grid, projection: Projection
) -> tuple[UavSettings, Area]:
    """The part of the map that is within reach of `home`, and the settings with their dock placed in it."""
    at = np.array(projection.to_xy(*home))
    margin_m = np.array([np.diff(axis).mean() / 2 if len(axis) > 1 else 50 for axis in (grid.x, grid.y)])
    low, high = np.array([grid.x[0], grid.y[0]]) - margin_m, np.array([grid.x[-1], grid.y[-1]]) + margin_m
    away_m, performance = float(np.linalg.norm(at - at.clip(low, high))), Performance.of(settings)
    usable_wh = (1 - settings.reserve) * (settings.battery_wh or settings.airframe.battery_wh)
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
    half_m = np.hypot(column(sources, "x_sd_m", 0), column(sources, "y_sd_m", 0)).clip(*_CHIMNEY_M)[:, None]
    height_m = column(sources, "height_m", 0) + column(sources, "height_sd_m", 0).clip(max=_CHIMNEY_M[0])
    return np.column_stack([xy - half_m, xy + half_m, height_m])[(np.abs(xy - home_xy) > half_m + 60).any(axis=1)]
