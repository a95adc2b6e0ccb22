"""Sources as listed in a scenario or drawn from its seed."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from airswarm.environment.area import Area
from airswarm.environment.species import CRITERIA, PART_OF, SpeciesSet
from airswarm.environment.truth.drawn import Drawn, draw
from airswarm.environment.truth.settings import SourceSettings
from airswarm.errors import InputError
from airswarm.streams import stream

RATES = {"pm25": "rate_g_s", "pm10": "pm10_g_s", "nox": "nox_g_s", "so2": "so2_g_s", "co": "co_g_s"}
"""What every source has a rate for, in the order of the first rows of every array of emissions."""
FARTHEST_M = 200_000
UG_PER_G = 1e6


class _Kind(NamedTuple):
    height_m: Drawn
    radius_m: float
    per_pm25: dict[str, float]
    """Emission ratios by mass."""


_KINDS = {
    "stack": _Kind((10, 80), 10, {"pm10": 1.4, "nox": 1.5, "so2": 1.2, "co": 3.0, "pm1": 0.75, "bc": 0.1}),
    "leak": _Kind(2, 10, {"pm10": 1.5, "pm1": 0.4}),
    "area": _Kind(2, 250, {"pm10": 2.5, "nox": 0.5, "so2": 0.3, "co": 10.0, "pm1": 0.6, "bc": 0.08}),
}
_COLUMNS = ["name", "kind", "x_m", "y_m", "height_m", "radius_m", "start_s", "end_s", *RATES.values()]


def further_emissions(listed: Sequence[SourceSettings], species: SpeciesSet) -> SpeciesSet:
    """The rows of an array of emissions that follow `RATES`."""
    named = {name for source in listed for name in source.emits}
    return species.only(name for name in species if name not in CRITERIA or (name in named and name not in RATES))


def rate_column(name: str) -> str:
    """Where the table of sources has a species' rate. NOx, the mixture, is a rate of its own."""
    return RATES[name] if name in RATES and name in CRITERIA else f"emits_{name}"


def emission_rates(sources: pd.DataFrame, further: SpeciesSet) -> np.ndarray:
    """(sources, rows) in each species' unit times m³/s, which for µg/m³ is µg/s."""
    sizes = [UG_PER_G] * len(RATES) + [UG_PER_G / one.ug_m3 if one.ug_m3 else 1.0 for one in further.values()]
    return np.ascontiguousarray(sources[[*RATES.values(), *map(rate_column, further)]].to_numpy() * sizes)


def draw_sources(listed: Sequence[SourceSettings], further: SpeciesSet, area: Area, seed: int) -> pd.DataFrame:
    """A row for each source. One that has always been on starts at -inf, and one that never stops ends at inf."""
    rows = []
    so_far: Counter[str] = Counter()
    for entry, settings in enumerate(listed):
        low, high = settings.count if isinstance(settings.count, tuple) else (settings.count, settings.count)
        count = stream(seed, "sources", entry).integers(low, high + 1)
        for number in range(count):
            stem = settings.name or settings.kind
            name = stem if settings.name and high == 1 and not so_far[stem] else f"{stem}-{so_far[stem]}"
            so_far[stem] += 1
            values = _draw_one(settings, area, stream(seed, "sources", entry, number))
            row = dict(zip(_COLUMNS, (name, settings.kind, *values), strict=True))
            emits = {
                key: draw(rate, stream(seed, "sources", entry, number, key)) for key, rate in settings.emits.items()
            }
            rows.append(row | _rates(row, emits, further))
            if (distance_m := math.hypot(*values[:2])) > FARTHEST_M * math.sqrt(2):
                raise InputError(
                    f"sources.{entry} lies {distance_m / 1000:,.0f} km from the area's centre at "
                    f"{area.lat:g}, {area.lon:g}. Check its lat and lon, or set area.lat and area.lon."
                )
    columns = [*_COLUMNS, *map(rate_column, further)]
    return pd.DataFrame(rows, columns=columns).astype(dict.fromkeys(columns[2:], float))


def _rates(row: dict[str, Any], emits: dict[str, float], further: SpeciesSet) -> dict[str, float]:
    """The rates of a source's `row` with what it `emits`. A class of particles is at least each of its parts."""
    per_pm25 = _KINDS[row["kind"]].per_pm25
    rates = {name: row[column] for name, column in RATES.items() if name in CRITERIA}
    for name in further:
        rates[name] = row["rate_g_s"] * per_pm25.get(name, 0) if name in PART_OF and name not in emits else 0.0
    for name, rate in emits.items():
        rates[name] += rate
    for part, whole in PART_OF.items():
        rates[whole] = max(rates[whole], rates.get(part, 0.0))
    return {rate_column(name): rate for name, rate in rates.items()}


def _draw_one(settings: SourceSettings, area: Area, rng: np.random.Generator) -> tuple[float, ...]:
    def drawn(value: Drawn | None, default: Drawn) -> float:
        return draw(default if value is None else value, rng)

    x_m, y_m = rng.uniform(-1, 1, 2) * area.half_m * settings.central
    if settings.x_m is not None and settings.y_m is not None:
        x_m, y_m = settings.x_m, settings.y_m
    if settings.lat is not None and settings.lon is not None:
        x_m, y_m = map(float, area.projection.to_xy(settings.lat, settings.lon))
    height_m, radius_m, per_pm25 = _KINDS[settings.kind]
    height_m, radius_m = drawn(settings.height_m, height_m), drawn(settings.radius_m, radius_m)
    start_s, for_s = 60 * drawn(settings.start_min, 0), 60 * drawn(settings.for_min, 0)
    end_s = start_s + for_s if for_s else math.inf
    if settings.start_min is None and settings.kind != "leak":
        start_s = -math.inf
    pm25 = draw(settings.rate_g_s, rng)
    pm10, *gases = (drawn(getattr(settings, RATES[name]), pm25 * per_pm25.get(name, 0)) for name in list(RATES)[1:])
    return x_m, y_m, height_m, radius_m, start_s, end_s, pm25, max(pm10, pm25), *gases
