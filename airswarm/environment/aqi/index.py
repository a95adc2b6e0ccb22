"""From concentrations to index values."""

from collections.abc import Iterable, Mapping
from functools import reduce

import numpy as np
from numpy.typing import ArrayLike

from airswarm.environment.aqi.standards import STANDARDS, Rounding, Scale, Standard
from airswarm.environment.species import BUILT_IN
from airswarm.errors import InputError, suggest


def standard_named(name: str) -> Standard:
    if name not in STANDARDS:
        raise InputError(f"unknown AQI standard '{name}'. {suggest(name, STANDARDS)}")
    return STANDARDS[name]


def scale_name(key: str, standard: Standard) -> str | None:
    """The scale that `o3` or `o3_8h` stands for, or None where the standard has none."""
    return next((name for name in standard.scales if key in (name, name.split("_")[0])), None)


def covers(names: Iterable[str], standard: str = "us") -> bool:
    """Whether the standard has a scale for any of these species. A field of which it has none has no `aqi`."""
    rules = standard_named(standard)
    return any(scale_name(name, rules) for name in names)


def ug_m3_per(unit: str, pollutant: str, standard: Standard) -> float:
    """The size of µg/m³, mg/m³, ppb or ppm, at the standard's reference temperature."""
    size = 1000.0 if unit in ("mg/m³", "ppm") else 1.0
    return size * BUILT_IN[pollutant].ug_m3_per_ppb(standard.temperature_c) if unit in ("ppb", "ppm") else size


def _whole(values: np.ndarray, rounding: Rounding) -> np.ndarray:
    # 40 ppb is 39.999... after a trip through µg/m³, and must not be truncated to 39.
    values = np.round(values, 6)
    match rounding:
        case "down":
            return np.floor(values)
        case "up":
            return np.ceil(values)
        case "half-up":
            return np.floor(values + 0.5)
        case "half-even":
            return np.rint(values)
    return values


def _steps(ug_m3: ArrayLike, name: str, standard: Standard) -> np.ndarray:
    """A concentration in units of its scale's last decimal, rounded as the standard says."""
    scale = standard.scales[name]
    per_ug_m3 = 10**scale.decimals / ug_m3_per(scale.unit, name.split("_")[0], standard)
    return _whole(np.maximum(np.asarray(ug_m3, float), 0) * per_ug_m3, standard.concentration_rounding)


def _edges(scale: Scale) -> np.ndarray:
    return np.rint(np.array(scale.edges) * 10**scale.decimals)


def above_scale(ug_m3: ArrayLike, name: str, standard: Standard) -> np.ndarray:
    """Where a concentration lies past the end of a scale that does not continue."""
    scale = standard.scales[name]
    return (_steps(ug_m3, name, standard) > _edges(scale)[-1]) & (not scale.extends)


def _sub_index(ug_m3: ArrayLike, name: str, standard: Standard) -> np.ndarray:
    """Linear between breakpoints: I = I_lo + (I_hi - I_lo) / (C_hi - C_lo) · (C - C_lo)."""
    scale, steps = standard.scales[name], _steps(ug_m3, name, standard)
    edges, indices = _edges(scale), np.array(scale.indices, float)
    gap = standard.gaps & (edges[:-1] > 0)
    low, index_low = edges[:-1] + gap, indices[:-1] + gap
    slope = (indices[1:] - index_low) / (edges[1:] - low)
    band = np.searchsorted(edges[1:-1], steps)
    index = _whole(index_low[band] + slope[band] * (steps - low[band]), standard.index_rounding)
    # A line flatter than half a point a step would otherwise round back into the band below.
    past = np.maximum(index, indices[-1] + 1) if scale.extends else indices[-1]
    index = np.where(steps > edges[-1], past, index)
    return np.where(steps < low[0], np.nan, np.clip(index, *standard.limits))


def sub_indices(concentrations: Mapping[str, ArrayLike], standard: str = "us") -> dict[str, np.ndarray]:
    """The index of each pollutant (`o3`, or `o3_8h`) in µg/m³, by scale name. NaN where the scale defines none.

    Pollutants that the standard does not cover are left out.
    """
    rules = standard_named(standard)
    given = {name: values for key, values in concentrations.items() if (name := scale_name(key, rules))}
    indices = {name: _sub_index(values, name, rules) for name, values in given.items()}
    for name, values in given.items():
        if other := rules.scales[name].handover:
            handed = _sub_index(given.get(other, values), other, rules)
            indices[name] = np.where(above_scale(values, name, rules) & ~np.isnan(handed), handed, indices[name])
    return indices


def aqi_index(concentrations: Mapping[str, ArrayLike], standard: str = "us") -> np.ndarray:
    """The largest sub-index at each element (for `eu`, a level from 1 to 6); NaN where there is none."""
    nothing = np.full(np.broadcast_shapes(*map(np.shape, concentrations.values())), np.nan)
    return reduce(np.fmax, sub_indices(concentrations, standard).values(), nothing)


def category_of(index: ArrayLike, standard: str = "us") -> np.ndarray:
    """Positions 0 to 5 in the standard's `categories`. Mask NaN first: it counts as the last."""
    uppers = [category.upper for category in standard_named(standard).categories[:-1]]
    return np.searchsorted(uppers, np.floor(np.asarray(index, float) + 0.5))


def nowcast(hourly: ArrayLike) -> float:
    """The US EPA's NowCast of hourly PM values, newest first, NaN for a missing hour.

    Σ wⁱ cᵢ / Σ wⁱ over the age i in hours, with w = max(min c / max c, ½).
    It uses the newest twelve, and is NaN unless two of the newest three are there.
    """
    values = np.asarray(hourly, float)[:12]
    ages = np.flatnonzero(~np.isnan(values))
    if np.count_nonzero(ages < 3) < 2:
        return float("nan")
    values = values[ages]
    weight = max(values.min() / values.max(), 0.5) if values.max() > 0 else 1.0
    return float(np.average(values, weights=weight**ages))
