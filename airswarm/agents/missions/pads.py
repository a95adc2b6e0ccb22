"""A place of its own for each aircraft to take off and land."""

import math
from typing import NamedTuple

import numpy as np
import shapely

from airswarm.agents.flight.settings import UavSettings
from airswarm.agents.flight.zones import Zone
from airswarm.agents.missions.surface import Surface

_GOLDEN_ANGLE = math.pi * (3 - math.sqrt(5))
_STEP_M = 3.0  # a spot that may be this much higher or lower than home is a worse one


class Pad(NamedTuple):
    xy: np.ndarray
    elevation_m: float
    lowest_m: float
    highest_m: float
    """The limits of its elevation."""


def lay_pads(
    home_xy: np.ndarray, surface: Surface, zones: list[Zone], settings: UavSettings, on_roofs: bool
) -> list[Pad]:
    """Home, and the nearest spots round it on open, level ground.

    With `on_roofs`, a pad within a building's outline is on its roof. Otherwise it may be there or at its foot.
    """

    def pad_at(xy: np.ndarray) -> Pad:
        cell, roof_m = surface.raster.cells(xy), surface.roof_at(xy)
        if on_roofs and roof_m > -np.inf:
            return Pad(xy, roof_m, roof_m, roof_m)
        ground_m = round(float(surface.ground_at(xy[None])[0]), 1)
        lowest_m, highest_m = float(surface.lowest_m[cell]), max(float(surface.highest_m[cell]), roof_m)
        return Pad(xy, ground_m, min(lowest_m, ground_m), max(highest_m, ground_m))

    def faults(pad: Pad) -> int:
        uneven = pad.lowest_m < home.lowest_m - _STEP_M or pad.highest_m > home.highest_m + _STEP_M
        in_zone = shapely.dwithin(low_zones, shapely.Point(pad.xy), 2 * settings.clearance_m).any()
        return int(uneven) + 2 * int(in_zone)

    home = pad_at(home_xy)
    low_zones = np.array([zone.outline for zone in zones if zone.lower.height_m <= settings.floor_m], object)
    turns = np.arange(1, 8 * settings.count - 7)
    seeds = 1.5 * settings.separation_m * np.sqrt(turns) * np.exp(1j * _GOLDEN_ANGLE * turns)
    others = [pad_at(home_xy + np.array([seed.real, seed.imag])) for seed in seeds]
    return [home, *sorted(others, key=faults)[: settings.count - 1]]
